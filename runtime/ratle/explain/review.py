"""Everything that the teacher is told at the end of a run, gathered once."""

from dataclasses import dataclass

from ratle.explain.episodes import sample_states
from ratle.explain.policy import AdvisedPolicy
from ratle.explain.refine import Refinement, refine
from ratle.explain.verdicts import Verdict, each_rule, verdict_rows
from ratle.explain.worth import with_worth
from ratle_ir import Delta


@dataclass(frozen=True)
class Review:
    """`given` and `trained` are the advice with its weights as they arrived and as they now are."""

    given: Delta
    trained: Delta
    verdicts: list[Verdict]
    refinement: Refinement
    pruned: tuple[str, ...] = ()  # the ids of rules that were then forgotten


def review(
    policy: AdvisedPolicy, *, worth: bool = False, episodes: int | None = None, care: float = 1.0
) -> Review:
    """Judge and refine the policy's advice. With `worth`, measure each rule's. `episodes` sizes both."""
    experience = sample_states(policy) if policy.advice.rules else None
    verdicts = verdict_rows(policy, experience)
    refinement = refine(
        policy, verdicts=each_rule(verdicts), experience=experience, care=care, episodes=episodes
    )
    if worth:
        verdicts = list(with_worth(policy, verdicts, episodes))
    given = policy.advice.model_copy(update={"forgets": ()})
    return Review(given, policy.trained_advice(), verdicts, refinement)
