"""The agent: an environment, a learner, and the advice that it has been given."""

import os
import uuid
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np

import ratle_ir
from ratle.checkpoints import archive
from ratle.checkpoints.snapshot import Snapshot, capture, rebuild
from ratle.drivers import FOREVER, PythonDriver, driver_for, new_scene
from ratle.errors import SettingError, TaskError
from ratle.history import Arrival, History
from ratle.kernels.chance import stream
from ratle.kernels.jit import Doubles, Record
from ratle.kernels.turns import Player
from ratle.learners import DEFAULT_LEARNER, learner_class
from ratle.linking.linker import Linked, link
from ratle.linking.vocabulary import check_fit
from ratle.network import Network
from ratle.policy import Policy
from ratle.spaces import choices
from ratle.task import Env, Source, Task
from ratle_ir import Delta, DeltaError

if TYPE_CHECKING:
    from ratle.explain.verdicts import Verdict
    from ratle.explain.why import Explanation

#: Training episodes take their seeds from this one up, so smaller seeds are always unseen.
FIRST_TRAINING_SEED = 2**30


class Agent:
    """A reinforcement learner that takes advice.

    `env` is a Gymnasium id, a function that makes an environment, or an environment (then pass a
    second one as `eval_env` to evaluate in). Other keywords are the learner's settings. The first
    advice may name a learner and settings of its own, which count wherever none were given.
    """

    def __init__(
        self,
        env: Source | Task,
        *,
        seed: int = 0,
        learner: str | None = None,
        eval_env: Source | None = None,
        env_args: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
            raise SettingError(f"`seed` must be a whole number from 0 to 2**63 - 1, not {seed!r}")
        self.seed, self.learner_name, self._named_learner = int(seed), learner or DEFAULT_LEARNER, learner
        self.settings = learner_class(self.learner_name).Settings.parse(settings)
        self.task = env if isinstance(env, Task) else Task(env, eval_env, env_args)
        self.history = History()
        self._whims = stream(self.seed)  # `predict` has its own, and leaves training's alone
        self._mark = uuid.uuid4().hex  # left on the environment while it stands where our scene does
        self._start(choices(self.task.action_space, ()))

    def _start(self, actions: list[Any]) -> None:
        self.choices = actions
        self.learner = learner_class(self.learner_name)(self.settings, self.task, len(actions), self.seed)
        first_seed = FIRST_TRAINING_SEED + int(np.random.SeedSequence(self.seed).generate_state(1)[0] >> 3)
        self.scene = new_scene(self.network, self.task.players, first_seed, self.episode_limit)
        self._rewire()

    def _rewire(self) -> None:
        self._policy: Policy | None = None
        self._trainer: PythonDriver | None = None

    @property
    def driver(self) -> PythonDriver:
        """The driver of training, with the environment brought to where the episode stands."""
        if self._trainer is None:
            self._trainer = self._driver(self.task.env, self.scene, self.learner.state)
        if not self.task.claim(self._mark):
            self._trainer.rejoin()
        return self._trainer

    def _driver(self, env: Env, scene: Any, learner: Any) -> PythonDriver:
        return driver_for(env)(env, self.task, self.choices, self.network, scene, learner)

    @property
    def network(self) -> Network:
        return self.learner.network

    @property
    def advice(self) -> Delta:
        """All the advice that the agent holds, with the weights that it arrived with."""
        return self.network.advice

    @property
    def steps(self) -> int:
        return int(self.scene.clock[0]["steps"])

    @property
    def episodes(self) -> int:
        return int(self.scene.clock[0]["episodes"])

    @property
    def episode_limit(self) -> int:
        return int(self.settings.episode_limit or self.task.limit)

    def advise(self, delta: Delta | str | os.PathLike[str], *, name: str = "") -> Linked:
        """Link a delta, or a delta's file, at any time. One that doesn't fit changes nothing."""
        if isinstance(delta, Delta):
            ratle_ir.verify(delta)
        elif Path(delta).suffix.lower() in (".rtl", ".soar"):
            raise DeltaError(f"`{delta}` is source: pass what `ratlec.compile_file` makes of it")
        else:
            name, delta = name or Path(delta).name, ratle_ir.load(os.fspath(delta))
        check_fit(delta, self.task)
        if (delta.learner or delta.settings) and not (self.steps or self.advice.rules or self.advice.actions):
            self._follow(delta)
        blueprint = self.network.blueprint
        linked = link(self.advice, delta, blueprint.extra_links, inner=blueprint.inner_links)
        self.adopt(linked)
        if linked.added or linked.removed:
            self.history.arrivals.append(
                Arrival(
                    step=self.steps,
                    episode=self.episodes,
                    name=name,
                    added=linked.added,
                    removed=linked.removed,
                )
            )
        return linked

    def _follow(self, delta: Delta) -> None:
        """Start again as the learner that the first advice asks for."""
        link(self.advice, delta)  # so that a refusal changes nothing
        name = self._named_learner or delta.learner or DEFAULT_LEARNER
        if delta.learner in (None, name):
            chosen = self.settings.model_dump(exclude_unset=True)
            self.settings = learner_class(name).Settings.parse({**delta.settings, **chosen})
            self.settings.model_fields_set.intersection_update(chosen)
            self.learner_name = name
            self._start(self.choices)

    def adopt(self, linked: Linked) -> None:
        """Take on advice that has been joined to the agent's own, even in the middle of an episode."""
        if not self.choices:
            self._start(choices(self.task.action_space, linked.advice.actions))
        old, states = self.scene.sight, self.network.layout.states
        self.learner.link(linked)
        self.settings = self.learner.settings
        view = self.network.view(self.task.players)
        view = view._replace(allowed=old.allowed, legal=old.legal, actions=old.actions, random=old.random)
        view.batch.slots[...], view.batch.state[:, 0] = old.batch.slots, old.batch.state[:, 0]
        before = {state: at for at, state in enumerate(states, 1)}
        for at, state in enumerate(self.network.layout.states, 1):
            if state in before:
                view.batch.state[:, at] = old.batch.state[:, before[state]]
        self.scene = self.scene._replace(sight=view)
        self._rewire()

    def learn(self, steps: int | None = None, *, episodes: int | None = None) -> "Agent":
        """Train for this many more steps or episodes; with both, until either is reached.

        Training picks up where it stopped, so two calls of 500 steps equal one of 1,000.
        """
        if steps is None and episodes is None:
            raise TypeError("learn() needs `steps` or `episodes`")
        last_step = FOREVER if steps is None else self.steps + int(steps)
        last_episode = FOREVER if episodes is None else self.episodes + int(episodes)
        with self.task.borrowed():
            while self.steps < last_step and self.episodes < last_episode:
                # Compiled code can't hear Ctrl-C, so it comes up for air.
                self.advance(min(last_step, self.steps + 5_000), last_episode)
        return self

    def advance(self, last_step: int, last_episode: int) -> None:
        """Train without a pause until the agent's own count of steps or of episodes reaches these."""
        self._need_actions()
        try:
            self.driver.run(last_step, last_episode)
        except KeyboardInterrupt:
            self.task.claim(None)  # The environment may be one step ahead.
            raise

    def play(
        self,
        episodes: int,
        seed: int = 0,
        *,
        env: Env | None = None,
        how: Record | None = None,
        watch: Callable[[PythonDriver], None] | None = None,
    ) -> Iterator[PythonDriver]:
        """Play the policy without learning, from seeds `seed`, `seed + 1`, ..., leaving training as it is.

        Yields the driver after each episode, and shows it to `watch` after each turn. The score is in
        its scene's clock. `how` is an `acting.manner` to use in place of the learner's.
        """
        self._need_actions()
        scene = new_scene(self.network, self.task.players, seed, self.episode_limit)
        driver = self._driver(
            self.task.eval_env if env is None else env,
            scene,
            Player(self.learner.tested if how is None else how),
        )
        for episode in range(episodes):
            scene.sight.random[0] = ~np.uint64(seed + episode)
            driver.run(FOREVER, episode + 1, watch and (lambda: watch(driver)))
            yield driver

    def evaluate(self, episodes: int = 20, seed: int = 0) -> Doubles:
        """The policy's return, in the environment's own rewards, in each of these episodes."""
        return np.array([driver.scene.clock[0]["score"] for driver in self.play(episodes, seed)])

    def predict(
        self,
        observation: Any,
        state: Doubles | None = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_mask: Any = None,
    ) -> tuple[Any, Doubles | None]:
        """The action for an observation, or for each of a stack, as in Stable-Baselines3.

        Pass the state that comes back to the next call: plans, loops and memory live in it.
        """
        try:
            stack, policy = self.task.slots.stack(observation), self._policy
            if policy is None or policy.stack != stack:
                self._need_actions()
                policy = self._policy = Policy(self.learner, self.choices, stack, self._whims)
            return policy(observation, state, episode_start, deterministic, action_mask)
        except (ValueError, LookupError, TypeError) as error:
            raise TaskError(f"the observation doesn't fit {self.task.observation_space}: {error}") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the agent's whole state into a folder, which `load` and `ratle-run --resume` take."""
        from ratle.checkpoints.folder import RunFolder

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
        from ratle.checkpoints.folder import write_file
        from ratle.export import to_onnx

        self._need_actions()
        write_file(path, to_onnx(self).SerializeToString())

    def record(self, path: str | os.PathLike[str], seed: int = 0) -> None:
        """Write one episode of the policy as an animated GIF."""
        from ratle.checkpoints.folder import write_file
        from ratle.recording import film

        write_file(path, film(self, seed))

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
        from ratle.explain import verdicts, why

        return verdicts.judge(self) if observation is None else why.why(self, observation, state, action_mask)

    def prune(self) -> "list[Verdict]":
        """Forget the rules that are overruled or have faded, and return the verdicts on them."""
        from ratle.explain.prune import prune

        return prune(self)

    def _need_actions(self) -> None:
        if not self.choices:
            raise TaskError(
                f"the action space is {self.task.action_space}, so the agent needs advice that names "
                "some of its points first, such as `ACTION Push = [1.0]`"
            )
