"""What a run has been asked to do, and what has happened so far. Checkpoints keep both."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ratle_ir import Delta


class _Fact(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Lesson(_Fact):
    """Advice that is due once the agent has had `at` steps or episodes."""

    delta: Delta
    at: int = Field(default=0, ge=0)
    name: str = ""


class Plan(_Fact):
    """A run's orders. Counts start at the agent's first step, so they hold when a run is resumed.

    With neither `steps` nor `episodes`, it trains until it stops improving.
    """

    model_config = ConfigDict(extra="forbid")

    steps: int | None = Field(default=None, ge=0)
    episodes: int | None = Field(default=None, ge=0)
    lessons: tuple[Lesson, ...] = ()
    target_return: float | None = None
    eval_every: int | None = Field(
        default=None, ge=1, description="by default, at gaps that grow with the run"
    )
    eval_episodes: int | None = Field(
        default=None,
        ge=1,
        le=1_000_000,
        description="by default, as many as luck needs and training pays for",
    )
    eval_seed: int = Field(default=1_000_000, ge=0, description="that of each evaluation's first episode")

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if self.steps is not None and self.episodes is not None:
            raise ValueError("give a budget in steps or in episodes, not both")
        return self

    @property
    def unit(self) -> Literal["steps", "episodes"]:
        """What the budget, the lessons and `eval_every` count."""
        return "steps" if self.episodes is None else "episodes"

    @property
    def budget(self) -> int | None:
        return self.steps if self.episodes is None else self.episodes


class Evaluation(_Fact):
    """The policy's score at one moment, with the time that training had taken by then."""

    step: int
    episode: int
    mean_return: float
    std_return: float
    train_seconds: float
    cpu_seconds: float
    arrivals: int  # how many times advice had arrived
    eval_episodes: int = Field(default=1, ge=1)  # those that the score rests on
    eval_steps: int = 0  # and their steps
    cut_at: int | None = None  # if an episode was too long to play whole, the steps that it was given
    policy: str = ""  # a hash, by which the next evaluation knows that it may keep these episodes
    train_return: float | None = None  # the mean of the training episodes since the last evaluation
    loss: float | None = None  # Q's mean squared error, lately
    policy_changes: int | None = None  # how many times the policy has changed
    changed_at: int | None = None  # and the step at which it last did


class Arrival(_Fact):
    """Advice that changed the agent: when, from which file, and which rules came and went."""

    step: int
    episode: int
    name: str
    added: tuple[str, ...]
    removed: tuple[str, ...]


class History(BaseModel, defer_build=True):
    """An agent's life so far. `plan` holds the lessons that are still to come."""

    plan: Plan | None = None
    evaluations: list[Evaluation] = []
    arrivals: list[Arrival] = []
    inbox: dict[str, tuple[int, int]] = {}  # the time and size of each file taken from one
    train_seconds: float = 0.0
    cpu_seconds: float = 0.0
    reported: tuple[int, float] = (0, 0.0)  # the clock's episodes and total, at the last evaluation
    confirm_from: int = 0  # the step before which a goal that failed its confirmation is not tried again

    @property
    def curve(self) -> list[Evaluation]:
        """The evaluations that can be compared: those of whole episodes, or cut as the last one was."""
        return [row for row in self.evaluations if row.cut_at in (None, self.evaluations[-1].cut_at)]

    def fork(self) -> "History":
        return self.model_copy(
            update={name: getattr(self, name).copy() for name in ("evaluations", "arrivals", "inbox")}
        )
