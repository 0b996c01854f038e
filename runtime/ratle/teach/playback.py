"""The episode on the screen. It plays the agent's policy as it is now."""

import base64
import io
from contextlib import suppress
from typing import Any

import click
import numpy as np
from PIL import Image

from ratle.agent import Agent
from ratle.envs.making import failure
from ratle.envs.task import Env, Task
from ratle.errors import RunError, TaskError
from ratle.explain.explanation import Explanation
from ratle.kernels.jit import Doubles
from ratle.teach.input_values import input_values
from ratle.teach.playback_env import PlaybackEnv
from ratle.training.recording import WIDEST, camera
from ratle_ir import Delta, RatleError, fold

#: Episodes on the screen start from this seed, which is below training's and apart from evaluation's.
FIRST_SEED = 500_000
#: Of the combinations of numeric actions, the chosen one is shown, and the best of the others.
MOST_COMBINATIONS = 24


class Playback:
    """Stands at an observation, for which the agent's action is chosen but not yet taken."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        env, self.blank = _open(agent.task)
        self.env = PlaybackEnv(env, agent)
        self.episode, self.length, self.score, self.over = 0, 0, 0.0, True
        self.last_score: float | None = None
        self._observation: Any = None
        self._mask: Any = None
        self._action: Any = None
        self._state: Doubles | None = None  # plans and memory before the choice, and after it
        self._next_state: Doubles | None = None

    def choose_again(self) -> None:
        """The advice has changed: plans and memory start afresh, and the action is chosen again."""
        self._state = self._action = None

    def advance(self, steps: int) -> None:
        """Take some steps, but stop at an episode's last observation and at its first."""
        try:
            if self.over and (self._action is None or (steps and self.env.ready)):
                self._reset()
                return
            for _ in range(steps):
                if not self.over:
                    self._step()
            if self._action is None:
                self._choose()
        except Exception as error:
            self.over, self._action = True, None
            cause = str(error) if isinstance(error, RatleError) else failure(error)
            raise RunError(f"the episode on the screen stopped at step {self.length}: {cause}") from error

    def _reset(self) -> None:
        self.episode, self.length, self.score, self.over = self.episode + 1, 0, 0.0, False
        self._state = None
        self._see(*self.env.reset(seed=FIRST_SEED + self.episode))

    def _step(self) -> None:
        if self._action is None:
            self._choose()
        observation, reward, terminated, truncated, info = self.env.step(self._action)
        self.length, self.score = self.length + 1, self.score + float(reward)
        if not np.isfinite(self.score):
            raise RunError(f"the reward is {reward}")
        self.over = bool(terminated or truncated)
        self._state, self.last_score = self._next_state, self.score if self.over else self.last_score
        self._see(observation, info)

    def _see(self, observation: Any, info: dict[str, Any]) -> None:
        self._observation, self._mask = observation, info["action_mask"]
        if not self.over:
            self._choose()

    def _choose(self) -> None:
        action, self._next_state = self.agent.predict(self._observation, self._state, None, False, self._mask)
        self._action = action.item() if np.ndim(action) == 0 else action

    def show(self, vocabulary: Delta, player: int = 0) -> dict[str, Any]:
        """The picture, and what one player sees and makes of it, in the vocabulary's names."""
        agent, team = self.agent, self.agent.task.players > 1
        observation = self._observation[player] if team else self._observation
        mask = self._mask[player] if team else self._mask
        state = None if self._state is None else self._state[player]
        why = agent.explain(observation, state, mask)
        slots = np.zeros((1, agent.task.slots.size))
        agent.task.slots.writer(slots)(observation)
        values, cells = agent.network.evaluate(slots, state).cells.values[0, :, 0], agent.network.layout.cells
        return self._picture() | {
            **{key: getattr(self, key) for key in ("episode", "length", "score", "last_score", "over")},
            **input_values(vocabulary, agent.task.slots, slots),
            "actions": self._actions(vocabulary, why, self._action[player] if team else self._action, mask),
            "rules": [fold(rule) for rule in why.firing],
            "units": [at for at, x in enumerate(agent.advice.units) if values[cells[f"unit:{x.id}"]] > 0.5],
        }

    def _actions(self, vocabulary: Delta, why: Explanation, action: Any, mask: Any) -> list[dict[str, Any]]:
        """A row for each action; or for each real control, with the value that it is given."""
        controls, advised = self.agent.advice.controls, sum(why.rules.values(), 0 * why.q)
        if self.agent.advice.is_continuous:
            names = (f"{x.name} = {value:.3g}" for x, value in zip(controls, np.ravel(action), strict=True))
            return [{"name": x, "q": 0, "advice": 0, "legal": True, "chosen": not self.over} for x in names]
        own = [x.name for x in vocabulary.actions if x.point is None]
        choices = np.reshape(self.agent.choices, (len(why.actions), -1))
        chosen = (choices == np.ravel(action)).all(1) & (not self.over)
        best = np.lexsort((-why.q, ~chosen))[: MOST_COMBINATIONS if controls else None]
        return [
            {
                "name": (own or why.actions)[at],
                "q": float(why.q[at]),
                "advice": float(advised[at]),
                "legal": why.actions[at] not in why.forbidden and bool(mask[at]),
                "chosen": bool(chosen[at]),
            }
            for at in sorted(best)
        ]

    def _picture(self) -> dict[str, str]:
        if self.blank:
            return {"text": self.blank}
        try:
            drawn: Any = self.env.render()
            if self.env.render_mode == "ansi":
                return {"text": click.unstyle(str(drawn))}
            picture = Image.fromarray(np.asarray(drawn, np.uint8)).convert("RGB")
        except Exception as error:
            return {"text": f"The environment's render() failed with {failure(error)}"}
        picture.thumbnail((WIDEST, WIDEST))
        kind = "png" if picture.width < 200 else "jpeg"  # A small one is enlarged, and JPEG's blur with it.
        picture.save(file := io.BytesIO(), kind, quality=88)
        return {"image": f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"}


def _open(task: Task) -> tuple[Env, str]:
    """An environment that draws itself, or prints itself, or else a plain one and why."""
    try:
        env, blank = camera(task), ""
    except TaskError as error:
        env, blank = task.eval_env, str(error)
    if env is task.eval_env and not task.single:
        with suppress(TaskError):  # If there can't be a third, it takes turns with evaluation.
            if blank and "ansi" in env.metadata.get("render_modes", ()):
                return task.make(render_mode="ansi"), ""
            return task.make(), blank
    return env, blank
