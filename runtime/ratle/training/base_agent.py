"""The part of an agent that takes deltas, learns and acts."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self, TypeVar

import numpy as np

import ratle_ir
from ratle.advice.fit import check_fit
from ratle.advice.linker import Linked, link
from ratle.advice.nevers import describe_lifting, forbidding
from ratle.advice.slots import named_values
from ratle.envs.controls import choices_for
from ratle.envs.sharing import EnvState
from ratle.envs.spaces import choices
from ratle.envs.task import Env, Source, Task
from ratle.envs.wrappers import StatefulWrappers
from ratle.errors import SettingError, TaskError
from ratle.kernels.jit import Doubles, Integers, Record
from ratle.kernels.random import stream
from ratle.learners import DEFAULT_LEARNER, learner_class
from ratle.learners.stepping import FixedPolicy
from ratle.network.model import Network
from ratle.training.drivers import FOREVER, PythonDriver, driver_for, new_rollout
from ratle.training.history import Arrival, History
from ratle.training.policy import Policy, forbids
from ratle_ir import Delta, DeltaError

#: Training episodes take their seeds from this one up, so smaller seeds are always unseen.
FIRST_TRAINING_SEED = 2**30


class BaseAgent:
    """An environment, a learner, the episode in progress, and the deltas linked so far.

    It knows only the IR. `ratle.Agent` adds source files, checkpoints, explanations and exports.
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
        self._predict_random = stream(self.seed)  # `predict` has its own, and leaves training's alone
        self.env_state = EnvState(self.task.first_statistics, self.task.first_statistics)
        self._start(choices(self.task.action_space, ()))

    def _start(self, actions: list[Any]) -> None:
        self.choices = actions
        self.learner = learner_class(self.learner_name)(self.settings, self.task, len(actions), self.seed)
        first_seed = FIRST_TRAINING_SEED + int(np.random.SeedSequence(self.seed).generate_state(1)[0] >> 3)
        self.rollout = new_rollout(self.network, self.task.players, first_seed, self.episode_limit)
        self.learner.begin(self.rollout)
        self._rewire()

    def _rewire(self) -> None:
        self._policy: Policy | None = None
        self._trainer: PythonDriver | None = None

    @property
    def driver(self) -> PythonDriver:
        """The driver of training."""
        if self._trainer is None:
            self._trainer = self._driver(self.task.env, self.rollout, self.learner.state)
            self._trainer.between_episodes = self.learner.between_episodes
        return self._trainer

    def _driver(self, env: Env, rollout: Any, learner: Any) -> PythonDriver:
        own = self.env_state
        state = own if rollout is self.rollout else EnvState.for_evaluation(own.statistics)
        return driver_for(env)(env, self.task, self.choices, self.network, rollout, learner, state)

    def synchronize(self, env: Env) -> Env:
        """Give an environment's wrappers the agent's running statistics, frozen as in evaluation."""
        self.task.check_same_shape(env)
        StatefulWrappers(env).freeze(self.env_state.statistics)
        return env

    @property
    def network(self) -> Network:
        return self.learner.network

    @property
    def advice(self) -> Delta:
        """All the advice that the agent holds, with the weights that it arrived with."""
        return self.network.advice

    @property
    def steps(self) -> int:
        return int(self.rollout.clock[0]["steps"])

    @property
    def episodes(self) -> int:
        return int(self.rollout.clock[0]["episodes"])

    @property
    def episode_limit(self) -> int:
        return int(self.settings.episode_limit or self.task.limit)

    def advise(self, delta: Delta, *, name: str = "") -> Linked:
        """Link a delta, at any time. One that doesn't fit changes nothing."""
        ratle_ir.verify(delta)
        check_fit(delta, self.task)
        if (delta.learner or delta.settings) and not (
            self.steps or self.advice.rules or self.advice.actions or self.advice.controls
        ):
            self._follow(delta)
        architecture = self.network.architecture
        linked = link(self.advice, delta, architecture.extra_links, inner=architecture.inner_links)
        self.adopt(linked, named_values(delta.inputs, self.task.slots))
        if not forbidding(linked.advice).isdisjoint(linked.added):
            self._drop_forbidden_choice()
        for rule in linked.lifted:
            logging.getLogger("ratle").warning(
                "warning: at step %s, %s %s", f"{self.steps:,}", name or "advice", describe_lifting(rule)
            )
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

    def _drop_forbidden_choice(self) -> None:
        """The next action is chosen already. If NEVER now rules it out, the episode starts again."""
        view, clock = self.rollout.current, self.rollout.clock[0]
        if clock["playing"] and forbids(self.network, view):
            clock["playing"] = False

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

    def adopt(self, linked: Linked, named: Integers | None = None) -> None:
        """Take on advice that has been joined to the agent's own, even in the middle of an episode.

        `named` says how many values of each slot the learner is to read one-hot.
        """
        if not self.choices:
            if linked.advice.is_continuous and self.learner.learns:
                raise DeltaError(
                    f"`{linked.advice.controls[0].name}` is a real number, and the `{self.learner_name}` "
                    "learner chooses among listed actions. Follow the advice with the `advice-only` "
                    "learner, or name the points to choose among"
                )
            self._start(choices_for(self.task.action_space, linked.advice))
        old, states = self.rollout.current, self.network.layout.states
        if named is not None:
            self.learner.encode(named)
        self.learner.link(linked)
        self.settings = self.learner.settings
        view = self.network.view(self.task.players)
        view = view._replace(allowed=old.allowed, legal=old.legal, actions=old.actions, random=old.random)
        view.batch.slots[...], view.batch.state[:, 0] = old.batch.slots, old.batch.state[:, 0]
        before = {state: at for at, state in enumerate(states, 1)}
        for at, state in enumerate(self.network.layout.states, 1):
            if state in before:
                view.batch.state[:, at] = old.batch.state[:, before[state]]
        self.rollout = self.rollout._replace(current=view)
        self._rewire()

    def learn(self, steps: int | None = None, *, episodes: int | None = None) -> Self:
        """Train for this many more steps or episodes; with both, until either is reached.

        Training picks up where it stopped, so two calls of 500 steps equal one of 1,000.
        """
        if steps is None and episodes is None:
            raise TypeError("learn() needs `steps` or `episodes`")
        last_step = FOREVER if steps is None else self.steps + int(steps)
        last_episode = FOREVER if episodes is None else self.episodes + int(episodes)
        stride = 100  # Compiled code can't hear Ctrl-C, so it returns several times a second.
        with self.task.borrowed():
            while self.steps < last_step and self.episodes < last_episode:
                start = time.perf_counter()
                self.advance(min(last_step, self.steps + stride), last_episode)
                stride = stride * 2 if time.perf_counter() - start < 0.05 else max(1, stride // 2)
        return self

    def advance(self, last_step: int, last_episode: int) -> None:
        """Train without a pause until the agent's own count of steps or of episodes reaches these."""
        self.require_actions()
        self.driver.run(last_step, last_episode)

    def play(
        self,
        episodes: int,
        seed: int = 0,
        *,
        env: Env | None = None,
        how: Record | None = None,
        watch: Callable[[PythonDriver], None] | None = None,
        horizon: int = FOREVER,
    ) -> Iterator[PythonDriver]:
        """Play the policy without learning, from seeds `seed`, `seed + 1`, ..., leaving training as it is.

        Yields the driver after each episode, and shows it to `watch` after each turn. The score is in
        its rollout's clock. `how` is an `acting.selection` to use in place of the learner's. Episodes are
        cut after `horizon` steps.
        """
        self.require_actions()
        rollout = new_rollout(self.network, self.task.players, seed, min(horizon, self.episode_limit))
        driver = self._driver(
            self.task.eval_env if env is None else env,
            rollout,
            FixedPolicy(self.learner.tested if how is None else how),
        )
        for episode in range(episodes):
            rollout.current.random[0] = ~np.uint64(seed + episode)
            driver.run(FOREVER, episode + 1, watch and (lambda: watch(driver)))
            yield driver

    def evaluate(self, episodes: int = 20, seed: int = 0) -> Doubles:
        """The policy's return, in the environment's own rewards, in each of these episodes."""
        return np.array([driver.rollout.clock[0]["score"] for driver in self.play(episodes, seed)])

    def predict(
        self,
        observation: Any,
        state: Doubles | None = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_mask: Any = None,
        action_masks: Any = None,
    ) -> tuple[Any, Doubles | None]:
        """The action for an observation, or for each of a stack, as in Stable-Baselines3.

        Pass the state that comes back to the next call: plans, loops and memory live in it. There is
        one policy, the one that is evaluated, so `deterministic` changes nothing.
        """
        try:
            stack, policy = self.task.slots.stack(observation), self._policy
            if policy is None or policy.stack != stack:
                self.require_actions()
                policy = self._policy = Policy(self.learner, self.choices, stack, self._predict_random)
            return policy(observation, state, episode_start, action_mask, action_masks)
        except (ValueError, LookupError, TypeError) as error:
            raise TaskError(f"the observation doesn't fit {self.task.observation_space}: {error}") from error

    def require_actions(self) -> None:
        if not self.choices:
            raise TaskError(
                f"the action space is {self.task.action_space}, so the agent needs advice that names "
                "some of its points first, such as `ACTION Push = [1.0]`"
            )


A = TypeVar("A", bound=BaseAgent)
