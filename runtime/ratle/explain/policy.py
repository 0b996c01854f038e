"""What verdicts, refinement and the report need of a policy, whichever library trained it.

`AgentPolicy` is the implementation for RATLE's own agents.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from ratle.envs.task import Env, Task
from ratle.envs.wrappers import Statistics
from ratle.errors import TaskError
from ratle.explain.experience import Experience
from ratle.kernels.jit import Doubles, Flags, Integers
from ratle.training.drivers import FOREVER
from ratle.training.history import History
from ratle_ir import Delta


@dataclass(frozen=True)
class Environment:
    """Where a policy acts. An action is an index into `actions`, which holds what the task is sent."""

    task: Task
    actions: list[Any]
    episode_limit: int
    seed: int = 0  # picks the episodes that are played
    statistics: Statistics = field(default_factory=dict)  # of wrappers that normalize, as training left them

    @property
    def playable(self) -> bool:
        """Whether there is an environment to play episodes in without disturbing training."""
        try:
            return bool(self.actions and self.task.eval_env)
        except TaskError:
            return False


@dataclass(frozen=True)
class ActionValues:
    """A policy in some states. Each array is [action, state]."""

    values: Doubles  # what it ranks actions by, such as Q values or logits; -inf where not legal
    probabilities: Doubles  # the chance that it takes each, when it plays greedily
    legal: Flags  # what the environment's mask and NEVER leave
    #: [control, state]: the values that it takes, where the advice's actions are real numbers.
    controls: Doubles = field(default_factory=lambda: np.zeros((0, 0)))


class Step(NamedTuple):
    """What each player sees, and the action that it is about to take."""

    slots: Doubles  # [player, slot]: the observation, flattened by `task.slots`
    allowed: Flags  # [player, action]: the environment's mask
    actions: Integers  # [player]


class Episode(NamedTuple):
    steps: int
    total_reward: float
    ended: bool = True  # False if it was abandoned


#: Called after the reset and after each step, with None once the episode is over. Arrays may be reused.
Watch = Callable[[Step | None], None]


class Policy(Protocol):
    """Something that acts. No method may disturb its training."""

    @property
    def environment(self) -> Environment: ...

    def action_values(self, experience: Experience) -> ActionValues:
        """How it ranks the actions in the states that count, `experience.chosen`."""

    def play(
        self, env: Env, seed: int, *, steps: int = FOREVER, epsilon: float = 0.0, watch: Watch | None = None
    ) -> Episode:
        """Play the episode that starts from this seed, abandoning it after `steps`.

        With probability `epsilon`, an action is drawn at random from the legal ones.
        """


class AdvisedPolicy(Policy, Protocol):
    """A policy that was given advice, and may have been trained since."""

    @property
    def advice(self) -> Delta:
        """The advice as it was given."""

    @property
    def steps(self) -> int:
        """How many steps it has trained for."""

    @property
    def learns(self) -> bool:
        """Whether training can change it."""

    @property
    def obeys_advice(self) -> bool:
        """Whether it is made to follow its advice wherever that speaks, whatever it has learned."""

    @property
    def history(self) -> History:
        """Its evaluations, its training time and when advice arrived, as far as they are known."""

    def trained_advice(self) -> Delta:
        """The same units and links, with their weights as they now are."""

    def learned_rules(self) -> Delta | None:
        """Rules that are the policy exactly, if it has such, so that none need be fitted to it."""

    def remembered(self, most: int) -> Experience | None:
        """Up to so many states from all over its training, if it keeps any."""

    def variant(self, advice: Delta) -> Policy:
        """The policy with these units and links in place of its trained advice, and nothing retrained."""


def best(values: Doubles, legal: Flags) -> Flags:
    """[action, state]: the legal actions that share the highest value."""
    values = np.where(legal, values, -np.inf)
    top = values.max(0)
    found: Flags = legal & (values >= top - 1e-9 * np.abs(np.nan_to_num(top)))
    return found
