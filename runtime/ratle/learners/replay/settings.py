"""The `replay` learner's settings. docs/learners.md has the formulas that they stand in."""

from pydantic import Field

from ratle.kernels.simd import WIDTH
from ratle.learners.base import Settings


class ReplaySettings(Settings):
    hidden: int = Field(64, ge=1, le=4096, description="units in each hidden layer")
    layers: int = Field(2, ge=1, le=8, description="hidden layers")
    capacity: int = Field(100_000, ge=1000, description="steps kept for replay, within 100 MB")
    batch: int = Field(64, ge=WIDTH, le=4096, multiple_of=WIDTH, description="old steps in each update")
    updates: float | None = Field(
        None, ge=0, le=1000, description="updates for each step; if unset, from 4 to 1"
    )
    rate: float = Field(1e-3, ge=0, description="Adam's first rate")
    annealing: int = Field(10_000, ge=1, description="the steps over which rates, ε and updates fall")
    weight_decay: float = Field(0.3, ge=0, description="the weights' decay, as a share of the rate")
    averaging: float = Field(0.1, gt=0, le=1, description="how fast the target weights follow, at first")
    discount: float | None = Field(None, ge=0, le=1, description="the discount; if unset, it rises to 0.99")
    lookahead: float = Field(0.85, ge=0, le=1, description="the largest λ of the returns")
    imagining: float = Field(0.6, ge=0, description="the weight of the dynamics model's steps")

    prior: float = Field(3.0, ge=0, description="the logit that a rule of STRENGTH 1 gives its action")
    temperature: float = Field(0.25, gt=0, description="the first temperature, in usual action gaps")
    cooling: int = Field(3_000, ge=1, description="the steps over which the temperature falls")
    epsilon: float = Field(0.04, ge=0, le=1, description="the first chance of a run of one random action")
    noise: float = Field(4.0, ge=0, description="the spread of random logits, while all scores are equal")
    condition_rate: float = Field(0.4, ge=0, description="how fast the advice learns, as a share of `rate`")
    extra_links: int = Field(8, ge=0, description="the most near-zero links into, and out of, a new unit")
    advice_decay: float = Field(0.0, ge=0, lt=1, description="the share of a link lost in an update")

    exploring: float = Field(0.5, ge=0, le=1, description="the share of steps that explore; 1 tests nothing")
    smoothing: float = Field(
        0.1, ge=0, le=1, description="the share of all updates that a candidate averages"
    )
    evidence: float = Field(1.5, gt=0, description="the squared test statistic that a candidate needs")
    search: float = Field(0.5, ge=0, description="the steps of search for each other step, while it succeeds")
    search_step: float = Field(0.7, gt=0, description="the size of its mutations, in standard deviations")
