"""Everything that the teacher is told at the end of a run, gathered once."""

from dataclasses import dataclass

from ratle.explain.choices import gather
from ratle.explain.refine import Rebuild, Refinement, refine
from ratle.explain.verdicts import Verdict, judge
from ratle.explain.worth import with_worth
from ratle.training.base_agent import BaseAgent
from ratle_ir import Delta


@dataclass(frozen=True)
class Review:
    """`given` and `trained` are the advice with its weights as they arrived and as they now are."""

    given: Delta
    trained: Delta
    verdicts: list[Verdict]
    refinement: Refinement
    pruned: tuple[str, ...] = ()  # the ids of rules that were then forgotten


def review(agent: BaseAgent, rebuild: Rebuild, *, worth_episodes: int = 0, care: float = 1.0) -> Review:
    """Judge and refine the agent's advice. With `worth_episodes`, each rule's worth is measured too."""
    experience = gather(agent) if agent.advice.rules else None
    verdicts = judge(agent, experience)
    refinement = refine(agent, rebuild, verdicts, experience, care=care)
    if worth_episodes:
        verdicts = list(with_worth(agent, verdicts, worth_episodes))
    given = agent.advice.model_copy(update={"forgets": ()})
    return Review(given, agent.network.trained(), verdicts, refinement)
