"""The two drivers, which carry a learner's turns to an environment and back."""

import functools
import math
import reprlib
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any, cast

import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from ratle.envs.controls import real_actions
from ratle.envs.making import failure
from ratle.envs.masks import KEY, Masks
from ratle.envs.sharing import EnvState, claim, holder
from ratle.envs.spaces import Misfit
from ratle.envs.task import Env, Task
from ratle.envs.wrappers import StatefulWrappers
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
    """Plays any Gymnasium environment. `learner` is a learner's kernel state, or a `FixedPolicy`.

    Others may play in the same environment between two calls of `run`.
    """

    def __init__(
        self,
        env: Env,
        task: Task,
        choices: Sequence[Any],
        network: Network,
        rollout: Rollout,
        learner: Any,
        state: EnvState,
    ) -> None:
        self.env, self.network, self.rollout, self.learner = env, network, rollout, learner
        self.info: dict[str, Any] = {}
        self.between_episodes: Callable[[Rollout], None] | None = None
        self._task, self._state, self._wrappers = task, state, StatefulWrappers(env)
        self._slots, self._allowed = rollout.current.batch.slots, rollout.current.allowed
        self._write, self._continuous = task.slots.writer(self._slots), network.advice.is_continuous
        self._choice = _chooser(rollout.current, choices, self._continuous)
        self._masks = Masks(task, choices)
        self._read_mask, self._masked = self._masks.reader(env), True

    @functools.cached_property
    def _kernel(self) -> Callable[..., int]:
        return bind(agent_step, self.learner, self.network.net, self.rollout, 0.0, STARTED)

    def run(
        self, steps: int = FOREVER, episodes: int = FOREVER, watch: Callable[[], None] | None = None
    ) -> None:
        """Play until the clock reaches either count, calling `watch` after each turn."""
        state = self._state
        with self._wrappers.frozen(state.statistics) if state.frozen else nullcontext():
            held = holder(self.env) == state.mark
            claim(self.env, None)  # If this is interrupted, the environment may be one step ahead.
            if not held:
                self._rejoin()
            try:
                self._play(steps, episodes, watch)
            finally:
                if not state.frozen:
                    state.statistics = self._wrappers.read()
            claim(self.env, state.mark)

    def _play(self, steps: int, episodes: int, watch: Callable[[], None] | None) -> None:
        kernel, learner, net, rollout = self._kernel, self.learner, self.network.net, self.rollout
        now = rollout.clock[0]
        done, ended, playing, length = (now[key].item() for key in ("steps", "episodes", "playing", "length"))
        limit = int(min(now["limit"], now["cut"]))
        while done < steps and ended < episodes:
            reward, event = self._advance(self._choice()) if playing else self._reset()
            if status := kernel(learner, net, rollout, reward, event):
                raise self._stopped(status, reward)
            done, length = done + playing, length + 1 if playing else 0
            playing = event <= CONTINUED and length < limit
            ended += not playing
            if not playing and self.between_episodes:
                self.between_episodes(rollout)
                limit = int(min(now["limit"], now["cut"]))
            if watch:
                watch()

    def _reset(self) -> tuple[float, int]:
        now = self.rollout.clock[0]
        seed = int(now["first_seed"] + now["episodes"] - now["seed_lag"])
        self._wrappers.end_warm_up_if_due()
        self._state.at_reset, self._state.checksums, self._state.reals = self._wrappers.read(), [], []
        try:
            result = self.env.reset(seed=seed)
        except Exception as error:
            raise self._broken("reset", error) from error
        self._inspect("reset", result)
        observation, self.info = result
        try:
            if isinstance(observation, Mapping) and KEY in observation and not self._masks.observed:
                raise Misfit(f"the observation has an {KEY!r}, and its space has none")
            self._see(observation, False)
        except (ValueError, TypeError) as error:
            raise self._wrong("reset", error) from None
        return 0.0, STARTED

    def _advance(self, action: Any) -> tuple[float, int]:
        if self._continuous and len(self._state.reals) < len(self.rollout.action_log):
            self._state.reals.append(action.copy())
        try:
            result = self.env.step(action)
        except Exception as error:
            raise self._broken("step", error) from error
        try:
            observation, reward, terminated, truncated, self.info = result
            self._see(observation, terminated)
            return float(reward), TERMINATED if terminated else TRUNCATED if truncated else CONTINUED
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
            self._inspect("step", result)
            raise self._wrong("step", error) from error

    def _inspect(self, method: str, result: Any) -> None:
        """Stop, saying why, if what the environment returned is not what Gymnasium asks for."""
        names = _RESULTS[method]
        if (
            not isinstance(result, tuple | list)
            or len(result) != len(names)
            or not hasattr(result[-1], "get")
        ):
            raise self._wrong(method, f"it must be ({', '.join(names)}), where info is a dict")
        for name, value in zip(names[1:-1], result[1:-1], strict=True):
            if not np.isscalar(value) or isinstance(value, str):
                raise self._wrong(method, f"`{name}` is {reprlib.repr(value)}, and one plain value is needed")

    def _see(self, observation: Any, terminated: bool) -> None:
        self._write(observation)
        if len(checksums := self._state.checksums) <= LONGEST_ACTION_LOG:
            checksums.append(zlib.crc32(self._slots.tobytes()))
        given = self._read_mask(self.info, terminated)
        if given is not None or self._masked:
            self._masks.fill(self._allowed, self._slots, given)
            self._masked = given is not None or self._masks.observed is not None

    def _rejoin(self) -> None:
        """Bring the environment to where the rollout is, by playing its episode's actions again.

        If that leads elsewhere, as when an environment ignores its seed, a new episode will start.
        """
        now, view, state = self.rollout.clock[0], self.rollout.current, self._state
        logged = len(state.reals if self._continuous else self.rollout.action_log)
        if now["playing"] and now["length"] <= logged:
            seen, pending, logs = self._slots.copy(), view.actions.copy(), (state.checksums, state.reals)
            try:
                same = self._repeat_episode(*logs) and np.array_equal(seen, self._slots)
                if same and view.allowed[np.arange(len(pending)), pending].all():
                    return
            except BaseException:
                self._slots[...], (state.checksums, state.reals) = seen, logs
                raise
            finally:
                view.actions[...] = pending
        self._task.repeats &= not now["playing"]
        now["playing"] = False
        if not state.frozen:
            self._wrappers.load(state.statistics)

    def _repeat_episode(self, checksums: list[int], reals: list[Any]) -> bool:
        """Stops at the first observation that differs: there, a mask or a NEVER may forbid the old action."""
        now, view, state = self.rollout.clock[0], self.rollout.current, self._state
        if not state.frozen:
            self._wrappers.load(state.at_reset)
        self._reset()
        players = np.arange(len(view.actions))
        for at, actions in enumerate(self.rollout.action_log[: now["length"]]):
            differs = at < len(checksums) and checksums[at] != state.checksums[at]
            if differs or not view.allowed[players, actions].all():
                return False
            view.actions[...] = actions
            if self._advance(reals[at] if reals else self._choice())[1] > CONTINUED:
                return False
        return True

    def _wrong(self, method: str, cause: object) -> RunError:
        return self._stop(f"the environment's {method}() gave a wrong result: {cause}")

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

    def _play(self, steps: int, episodes: int, watch: Callable[[], None] | None) -> None:
        if watch:
            super()._play(steps, episodes, watch)
            return
        self._state.checksums = []  # Compiled code keeps none, and our simulators always repeat.
        now = self.rollout.clock[0]
        while now["steps"] < steps and (ended := int(now["episodes"])) < episodes:
            if status := self._drive(steps, ended + 1 if self.between_episodes else episodes):
                raise self._stopped(status, 0.0)
            if self.between_episodes and now["episodes"] > ended:
                self.between_episodes(self.rollout)


def driver_for(env: Env) -> type[PythonDriver]:
    """The compiled driver, if this is one of our simulators and no wrapper changes it."""
    while type(env) in (OrderEnforcing, PassiveEnvChecker):
        env = cast(Any, env).env
    return CompiledDriver if type(env).__module__.startswith("ratle.simulators.") else PythonDriver


def _chooser(view: View, choices: Sequence[Any], continuous: bool) -> Callable[[], Any]:
    if continuous:
        return lambda: real_actions(view.batch.state, choices[0])[0]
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
            if x.target.startswith(("forbid:", "limit:")) and values[player, cells[x.source]] > 0.5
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
