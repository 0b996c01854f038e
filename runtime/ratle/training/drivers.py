"""The two drivers, which carry a learner's turns to an environment and back."""

import functools
import math
import reprlib
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from ratle.envs.making import failure
from ratle.envs.task import Env, Task
from ratle.errors import RunError
from ratle.kernels.jit import bind
from ratle.learners.stepping import CONTINUED, STARTED, TERMINATED, TRUNCATED, Rollout, agent_step, clock
from ratle.network.acting import NO_ACTION, View
from ratle.network.model import Network

#: As a count of steps or episodes to stop at: never.
FOREVER = 2**62
#: The longest episode whose actions are kept, so that a checkpoint can fall inside it.
LONGEST_ACTION_LOG = 100_000
_RESULTS = {
    "reset": ("observation", "info"),
    "step": ("observation", "reward", "terminated", "truncated", "info"),
}


def new_rollout(network: Network, players: int, first_seed: int, limit: int) -> Rollout:
    action_log = np.zeros((min(limit, LONGEST_ACTION_LOG), players), np.int32)
    return Rollout(network.view(players, first_seed), clock(first_seed, limit), action_log)


class PythonDriver:
    """Plays any Gymnasium environment. `learner` is a learner's kernel state, or a `FixedPolicy`."""

    def __init__(
        self, env: Env, task: Task, choices: Sequence[Any], network: Network, rollout: Rollout, learner: Any
    ) -> None:
        self.env, self.network, self.rollout, self.learner = env, network, rollout, learner
        self.info: dict[str, Any] = {}
        self._slots, self._write = task.slots, task.slots.writer(rollout.current.batch.slots)
        self._choice = _chooser(rollout.current, choices)
        self._masked = True

    @functools.cached_property
    def _kernel(self) -> Callable[..., int]:
        return bind(agent_step, self.learner, self.network.net, self.rollout, 0.0, STARTED)

    def run(
        self, steps: int = FOREVER, episodes: int = FOREVER, watch: Callable[[], None] | None = None
    ) -> None:
        """Play until the clock reaches either count, calling `watch` after each turn."""
        kernel, learner, net, rollout = self._kernel, self.learner, self.network.net, self.rollout
        now = rollout.clock[0]
        done, ended, playing, length, limit = (
            now[key].item() for key in ("steps", "episodes", "playing", "length", "limit")
        )
        while done < steps and ended < episodes:
            reward, event = self._advance() if playing else self._reset(int(now["first_seed"]) + ended)
            if status := kernel(learner, net, rollout, reward, event):
                raise self._stopped(status, reward)
            done, length = done + playing, length + 1 if playing else 0
            playing = event <= CONTINUED and length < limit
            ended += not playing
            if watch:
                watch()

    def _reset(self, seed: int) -> tuple[float, int]:
        try:
            result = self.env.reset(seed=seed)
        except Exception as error:
            raise self._broken("reset", error) from error
        self._inspect("reset", result)
        observation, self.info = result
        self._see(observation)
        return 0.0, STARTED

    def _advance(self) -> tuple[float, int]:
        try:
            result = self.env.step(self._choice())
        except Exception as error:
            raise self._broken("step", error) from error
        try:
            observation, reward, terminated, truncated, self.info = result
            self._see(observation)
            return float(reward), TERMINATED if terminated else TRUNCATED if truncated else CONTINUED
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
            self._inspect("step", result)
            raise self._broken("step", error) from error

    def _inspect(self, method: str, result: Any) -> None:
        """Stop, saying why, if what the environment returned is not what Gymnasium asks for."""
        names, allowed = _RESULTS[method], self.rollout.current.allowed
        try:
            if (
                not isinstance(result, tuple | list)
                or len(result) != len(names)
                or not hasattr(result[-1], "get")
            ):
                raise ValueError(f"it must be ({', '.join(names)}), where info is a dict")
            self._slots.check_sizes(result[0], len(allowed))
            for name, value in zip(names[1:-1], result[1:-1], strict=True):
                if not np.isscalar(value) or isinstance(value, str):
                    raise ValueError(f"`{name}` is {reprlib.repr(value)}, and one plain value is needed")
            mask = result[-1].get("action_mask")
            if mask is not None and np.shape(mask) not in (allowed.shape, allowed.shape[1:]):
                raise ValueError(
                    f"its action_mask has shape {np.shape(mask)}, for {allowed.shape[1]} actions"
                )
        except ValueError as error:
            raise self._stop(f"the environment's {method}() gave a wrong result: {error}") from None

    def _see(self, observation: Any) -> None:
        self._write(observation)
        mask = self.info.get("action_mask")
        if mask is not None or self._masked:
            self.rollout.current.allowed[...] = True if mask is None else mask
            self._masked = mask is not None

    def rejoin(self) -> bool:
        """Bring a fresh environment to where the rollout is, by playing its episode's actions again.

        If that leads elsewhere, as when an environment ignores its seed, a new episode will start.
        """
        now, view = self.rollout.clock[0], self.rollout.current
        if now["playing"]:
            seen, pending = view.batch.slots.copy(), view.actions.copy()
            _, event = self._reset(int(now["first_seed"] + now["episodes"]))
            for actions in self.rollout.action_log[: now["length"]]:
                if event <= CONTINUED:
                    view.actions[...] = actions
                    _, event = self._advance()
            view.actions[...] = pending
            same = now["length"] <= len(self.rollout.action_log) and np.array_equal(seen, view.batch.slots)
            now["playing"] = same and event <= CONTINUED
        return bool(now["playing"])

    def _broken(self, method: str, error: Exception) -> RunError:
        return self._stop(f"the environment's {method}() failed with {failure(error)}")

    def _stopped(self, status: int, reward: float) -> RunError:
        return self._stop(
            cause(status, self.network, self.rollout.current)
            if math.isfinite(reward)
            else f"the reward is {reward}"
        )

    def _stop(self, why: str) -> RunError:
        now = self.rollout.clock[0]
        now["playing"] = False
        return RunError(f"at step {now['steps']} (step {now['length']} of episode {now['episodes']}), {why}")


class CompiledDriver(PythonDriver):
    """Plays one of our own simulators without leaving compiled code, unless it is watched."""

    @functools.cached_property
    def _drive(self) -> Callable[[int, int], int]:
        from ratle.training.compiled import drive

        parts = (cast(Any, self.env.unwrapped).world, self.learner, self.network.net, self.rollout)
        return functools.partial(bind(drive, *parts, 0, 0), *parts)

    def run(
        self, steps: int = FOREVER, episodes: int = FOREVER, watch: Callable[[], None] | None = None
    ) -> None:
        if watch:
            super().run(steps, episodes, watch)
        elif status := self._drive(steps, episodes):
            raise self._stopped(status, 0.0)


def driver_for(env: Env) -> type[PythonDriver]:
    """The compiled driver, if this is one of our simulators and no wrapper changes it."""
    while type(env) in (OrderEnforcing, PassiveEnvChecker):
        env = cast(Any, env).env
    return CompiledDriver if type(env).__module__.startswith("ratle.simulators.") else PythonDriver


def _chooser(view: View, choices: Sequence[Any]) -> Callable[[], Any]:
    if len(view.actions) > 1:
        return functools.partial(np.array(choices).take, view.actions)
    chosen = view.actions.item
    if all(isinstance(choice, int) for choice in choices):
        return lambda: choices[chosen(0)]
    return lambda: choices[chosen(0)].copy()


def cause(status: int, network: Network, view: View) -> str:
    """Why a view got a status other than FINE."""
    slots, values, cells = view.batch.slots, view.batch.cells.values[:, :, 0], network.layout.cells
    if status == NO_ACTION:
        player = int(np.argmin(view.legal.any(1)))
        if not view.allowed[player].any():
            return "the environment's action_mask allows no action"
        firing = (
            x
            for x in network.advice.links
            if x.target.startswith("forbid:") and values[player, cells[x.source]] > 0.5
        )
        rules = ", ".join(dict.fromkeys(f"`{rule}`" for link in firing for rule in link.rules))
        seen = np.array2string(slots[player], precision=4, threshold=20)
        return f"NEVER forbids every action that is allowed, through {rules}, on the observation {seen}"
    for player, slot in np.argwhere(~np.isfinite(slots)):
        return f"slot {slot} of the observation is {slots[player, slot]}"
    for reference, cell in cells.items():
        if reference.startswith("input:") and not np.isfinite(values[:, cell]).all():
            return f"the derived input `{reference[6:]}` is not a finite number"
    return "the network's values are no longer finite; a lower `rate` may help"
