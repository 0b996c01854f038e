"""What the Gymnasium environments of all our simulators share."""

import abc
import numbers
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ratle.kernels.jit import Doubles, Integers, Singles, bind, kernel
from ratle.simulators.world import advance, reset, sense
from ratle_ir import RatleError

RENDER_MODES = ["rgb_array", "ansi"]


@kernel
def _start(world: Any, seed: int, slots: Doubles) -> None:
    reset(world, seed)
    sense(world, slots)


@kernel
def _step(world: Any, actions: Integers, slots: Doubles) -> tuple[float, bool, bool]:
    outcome: tuple[float, bool, bool] = advance(world, actions)
    sense(world, slots)
    return outcome


# Their machine code for each class of world. Kept here, environments can be copied and pickled.
_STARTS: dict[type, Any] = {}
_STEPS: dict[type, Any] = {}


def whole(name: str, value: Any, low: int, high: int) -> int:
    """A keyword argument that must be a whole number in a range. Kernels check no bounds."""
    if not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise RatleError(f"`{name}` must be a whole number from {low} to {high:,}, not {value!r}")
    return int(value)


def real(name: str, value: Any, low: float, high: float) -> float:
    if not isinstance(value, numbers.Real) or not low <= float(value) <= high:
        raise RatleError(f"`{name}` must be a number from {low} to {high:,}, not {value!r}")
    return float(value)


class Simulator(gymnasium.Env[Singles, Any], abc.ABC):
    """A world as a Gymnasium environment. Subclasses set the two spaces first, and draw it."""

    def __init__(self, world: Any, action_names: tuple[str, ...], render_mode: str | None) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise RatleError(f"`render_mode` must be {' or '.join(RENDER_MODES)}, not {render_mode!r}")
        self.world = world
        self.action_names = action_names
        self.render_mode = render_mode
        self._shape = self.observation_space.shape or ()
        self._slots = np.zeros((self.metadata.get("players", 1), max(self._shape[-1:], default=1)))
        self._actions = np.zeros(len(self._slots), np.int64)
        self._playing = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Singles, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is None:
            seed = int(self.np_random.integers(2**63))
        kind = type(self.world)
        if kind not in _STARTS:
            _STEPS[kind] = bind(_step, self.world, self._actions, self._slots)
            _STARTS[kind] = bind(_start, self.world, 0, self._slots)
        _STARTS[kind](self.world, seed % 2**63, self._slots)
        self._playing = True
        return self._observation(), self._tally()

    def step(self, action: Any) -> tuple[Singles, float, bool, bool, dict[str, Any]]:
        if not self._playing:
            raise gymnasium.error.ResetNeeded("no episode is under way: call reset() first")
        self._take(action)
        reward, terminated, truncated = _STEPS[type(self.world)](self.world, self._actions, self._slots)
        self._playing = not terminated
        reward = float(reward) + 0.0  # Kernels don't keep the sign of zero.
        return self._observation(), reward, bool(terminated), bool(truncated), self._tally()

    def _take(self, action: Any) -> None:
        chosen = np.asarray(action).ravel().tolist()
        legal = range(len(self.action_names))
        if len(chosen) != len(self._actions) or not all(choice in legal for choice in chosen):
            raise RatleError(f"{action!r} is not an action of {self.action_space}")
        self._actions[:] = chosen

    def _observation(self) -> Singles:
        return self._slots.astype(np.float32).reshape(self._shape)

    def _tally(self) -> dict[str, Any]:
        return dict(zip(self.world.tally.dtype.names, self.world.tally.item(), strict=True))

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return self.text() if self.render_mode == "ansi" else self.picture()

    @abc.abstractmethod
    def text(self) -> str: ...

    @abc.abstractmethod
    def picture(self) -> NDArray[np.uint8]: ...
