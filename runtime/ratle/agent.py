"""The agent that users call. Slow imports happen in the methods that need them."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from ratle.advice.linker import Linked
from ratle.envs.task import Source
from ratle.sources.reader import Reader
from ratle.training.base_agent import BaseAgent
from ratle.training.checkpoints import archive
from ratle.training.checkpoints.folder import RunFolder, write_file
from ratle.training.checkpoints.snapshot import Snapshot, capture, rebuild
from ratle_ir import Delta

if TYPE_CHECKING:
    from ratle.explain.explanation import Explanation
    from ratle.explain.verdicts import Verdict


class Agent(BaseAgent):
    """A reinforcement learner that takes advice.

    `env` is a Gymnasium id, a function that makes an environment, or an environment. `eval_env` is
    a second one to evaluate in. Other keywords are the learner's settings. The first
    advice may name a learner and settings of its own, which count wherever none were given.
    """

    def advise(self, delta: Delta | str | os.PathLike[str], *, name: str = "") -> Linked:
        """Link a source file, a delta's file or a delta, at any time. One that doesn't fit changes nothing.

        A source file is compiled with the agent's earlier advice in scope, as `ratle-run --apply` does.
        """
        if not isinstance(delta, Delta):
            reader = Reader.for_task(self.task, warn=logging.getLogger("ratle").warning)
            name, delta = name or Path(delta).name, reader.read(Path(delta), [self.advice])
        return super().advise(delta, name=name)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the agent's whole state into a folder, which `load` and `ratle-run --resume` take."""

        with RunFolder(path) as folder:
            folder.save(self)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        env: Source | None = None,
        *,
        eval_env: Source | None = None,
        env_args: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> "Agent":
        """A saved agent, which can predict at once. Other keywords change its settings.

        To train or evaluate, it needs `env` unless it was made from a plain Gymnasium id.
        """
        return archive.load(cls, Path(path), env, eval_env, env_args, settings)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the policy as an ONNX model. This needs the `onnx` extra."""
        from ratle.integrations.onnx import to_onnx

        self.require_actions()
        write_file(
            path,
            to_onnx(self.learner, self.choices, self.steps, self.env_state.statistics).SerializeToString(),
        )

    def record(self, path: str | os.PathLike[str], seed: int = 0) -> None:
        """Write one episode of the policy as an animated GIF."""
        from ratle.training.recording import film

        write_file(path, film(self.task, lambda env, watch: next(self.play(1, seed, env=env, watch=watch))))

    def snapshot(self) -> Snapshot:
        """A copy of the agent's whole state, in memory."""
        return capture(self)

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot: weights, advice, replay, history and the episode in progress."""
        self.__dict__ = rebuild(type(self), snapshot, self.task, {}).__dict__

    def copy(self, **settings: Any) -> "Agent":
        """An agent in the same state, to try something on. The two take turns in the same environments."""
        return rebuild(type(self), capture(self, copy=False), self.task, settings)

    @overload
    def explain(self) -> "list[Verdict]": ...
    @overload
    def explain(self, observation: Any, state: Any = None, action_mask: Any = None) -> "Explanation": ...
    def explain(self, observation: Any = None, state: Any = None, action_mask: Any = None) -> Any:
        """A verdict on each rule; or for an observation, each Q value split among the rules and the rest."""
        from ratle.explain import network_policy, verdicts, why

        if observation is None:
            return verdicts.verdict_rows(network_policy.AgentPolicy(self))
        return why.why(self.learner, observation, state, action_mask, self.history.arrivals)

    def prune(self, episodes: int | None = None) -> "list[Verdict]":
        """Forget the rules that are overruled, outvoted or have faded, and return the verdicts on them."""
        from ratle.explain import network_policy, prune, worth

        if gone := prune.dispensable(network_policy.AgentPolicy(self), episodes):
            self.advise(worth.forgetting(verdict.rule for verdict in gone), name="pruning")
        return gone

    def refined(self) -> str:
        """The advice as it would now be written: the teacher's own text, with the fewest edits."""
        from ratle.explain.refine import refine

        return refine(self).text
