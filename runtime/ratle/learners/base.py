"""What every learner has: settings, a network, and the state that its kernel steps."""

import difflib
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ratle.advice.linker import Linked
from ratle.envs.task import Task
from ratle.errors import SettingError
from ratle.kernels.jit import Doubles, Integers, Record, record
from ratle.learners.bounds import Bound
from ratle.learners.stepping import Rollout
from ratle.network.acting import selection
from ratle.network.model import Network
from ratle_ir import Delta

_BEST = selection()


class Settings(BaseModel):
    """What `--set` can change. Each field's description is its help."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)

    episode_limit: int | None = Field(None, ge=1, description="cut episodes after this many steps")

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Settings from Python values or from text, or a SettingError that names each fault."""
        try:
            return cls.model_validate({key.replace("-", "_"): value for key, value in values.items()})
        except ValidationError as error:
            raise SettingError("\n".join(cls._explain(fault) for fault in error.errors())) from None

    @classmethod
    def _explain(cls, fault: Mapping[str, Any]) -> str:
        key = str(fault["loc"][0]) if fault["loc"] else "settings"
        if fault["type"] != "extra_forbidden":
            return f"`{key}` can't be {fault['input']!r}: {fault['msg'][0].lower()}{fault['msg'][1:]}"
        near = difflib.get_close_matches(key, cls.model_fields, 1)
        hint = f"did you mean `{near[0]}`?" if near else f"it has {', '.join(cls.model_fields)}"
        return f"this learner has no setting `{key}`; {hint}"

    def as_record(self, **others: float) -> Record:
        """The numeric settings, for a kernel, with `others` beside them or in their place."""
        fields = type(self).model_fields
        return record(
            **{key: value for key, value in self if fields[key].annotation in (bool, int, float)} | others
        )


class Learner:
    """A subclass sets these attributes, and registers a kernel for its state's class with `stepping.step`."""

    Settings: ClassVar[type[Settings]] = Settings
    #: Whether the agent's policy can change with experience.
    learns: ClassVar[bool] = True

    network: Network
    state: Any  # a NamedTuple of arrays; `link` may replace it

    def __init__(self, settings: Any, task: Task, actions: int, seed: int) -> None:
        self.settings, self.task = settings, task

    @property
    def tested(self) -> Record:
        """The `acting.selection` of the policy: in evaluation, in `predict` and in exports."""
        return _BEST

    @property
    def greedy(self) -> Record:
        """The same without Boltzmann's rule, for explanations of what the agent thinks best."""
        how = self.tested.copy()
        how["temperature"] = 0
        return how

    def begin(self, rollout: Rollout) -> None:
        """Set up the first episode of training."""

    def between_episodes(self, rollout: Rollout) -> None:
        """Take in the training episode that has ended. This may set the next one's `seed_lag` and `cut`."""

    def metrics(self) -> dict[str, Any]:
        """The columns of `metrics.csv` that only the learner knows, as they now stand."""
        return {}

    def encode(self, named: Integers) -> None:
        """Read so many values of each slot one-hot, keeping all that has been learned. `link` comes next."""
        self.network.encode(named)

    def link(self, linked: Linked) -> None:
        """Take on joined advice, keeping all that has been learned."""
        self.network.relink(linked)

    def memory(self) -> dict[str, NDArray[Any]]:
        """The arrays, besides the network's, that a checkpoint must hold, by name."""
        return {}

    def used(self, name: str, array: NDArray[Any]) -> NDArray[Any]:
        """The leading rows of one of those arrays that hold anything yet."""
        return array

    def bounds(self) -> list[Bound]:
        """The range of each number in them that a kernel uses as an index or a count."""
        return []

    def in_reward_units(self, q: Doubles) -> Doubles:
        """Q values as the network gives them, turned into expected returns."""
        return q

    def refined(self) -> Delta | None:
        """The rules with their learned values, from a learner that needs none fitted to its choices."""
        return None
