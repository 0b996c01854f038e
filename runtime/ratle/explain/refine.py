"""Refined advice: the teacher's own text, with the fewest edits that episodes show to score better."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import ratlec
from ratle.errors import RunError
from ratle.explain.episodes import sample_states
from ratle.explain.experience import Experience
from ratle.explain.network_policy import AgentPolicy, advice_only
from ratle.explain.policy import AdvisedPolicy, best
from ratle.explain.refining.comparing import Comparisons, Score
from ratle.explain.refining.header import with_header
from ratle.explain.refining.program import NAME, Program
from ratle.explain.refining.search import Search
from ratle.explain.refining.source import source_of
from ratle.explain.refining.strengths import with_strengths, with_updates
from ratle.explain.refining.vocabulary import vocabulary_for
from ratle.explain.verdicts import Verdict, judge
from ratle.training.base_agent import BaseAgent
from ratle.training.evaluation import Estimate
from ratle_ir import Delta, RatleError, Source
from ratlec.declarations import declarations_of

SOAR_NAME = "refined.soar"


@dataclass(frozen=True)
class Refinement:
    """Refined advice, with its header in `advice.notes` and its files in `advice.sources`.

    `agreement` is the share of states in which the advice alone chooses as the agent does, and in
    `weighted_agreement` each counts by what is at stake. The returns are means over `episodes` episodes
    of `advice-only`, and None if there was no environment to play in. Each margin is half the width of a
    95% interval; `gain_margin` is that of the difference. Episodes were stopped after `cut_at` steps, if any.
    """

    advice: Delta
    changed: bool = False
    agreement: float | None = None
    weighted_agreement: float | None = None
    mean_return: float | None = None
    original_return: float | None = None
    episodes: int = 0
    margin: float | None = None
    original_margin: float | None = None
    gain_margin: float | None = None
    cut_at: int | None = None
    #: The advice as it was given, in the same form as `text` but with no header.
    original_text: str = ""

    @property
    def text(self) -> str:
        """The source text, which for Soar's rules is Soar's."""
        if self.advice.links and not self.advice.sources:
            raise RatleError("this advice has no source text: its delta lacks the rules that it came from")
        return next((source.text for source in self.advice.sources), "")

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("advice", "original_text")}


@dataclass(frozen=True)
class _Version:
    """Some advice, and its text if the advice language has words for it."""

    delta: Delta
    program: Program | None

    @staticmethod
    def of(program: Program | None, otherwise: Callable[[], Delta]) -> "_Version":
        return _Version(program.delta if program else otherwise(), program)


def refine(
    agent: BaseAgent | AdvisedPolicy,
    rebuild: Callable[[Delta], Delta] = ratlec.rebuild,
    verdicts: Sequence[Verdict] | None = None,
    experience: Experience | None = None,
    *,
    care: float = 1.0,
    episodes: int | None = None,
) -> Refinement:
    """The best short advice found, which is the teacher's own if nothing scored better.

    `rebuild` compiles Soar's rules with their learned values. `care` multiplies the time that is spent.
    The final score takes `episodes` if that is given, and no other comparison takes more.
    """
    policy = AgentPolicy(agent) if isinstance(agent, BaseAgent) else agent
    given, environment = policy.advice.model_copy(update={"forgets": (), "notes": ()}), policy.environment
    named = bool(given.actions or given.controls or given.rules)
    program = source_of(given) if named else vocabulary_for(environment) if policy.steps else None
    if not given.rules and not (program and policy.steps and policy.learns and environment.playable):
        return Refinement(program.delta if program else given.model_copy(update={"sources": ()}))
    experience = sample_states(policy) if experience is None else experience
    original = _Version.of(program, lambda: advice_only(environment, given).network.advice)
    learned = policy.learned_rules() if given.rules else None
    own = None
    if learned:
        own = _Version.of(program and with_strengths(program, given, learned), lambda: rebuild(learned))

    def search(comparisons: Comparisons) -> _Version:
        if not (program and policy.steps):
            return original
        overruled = _overruled(policy, experience, verdicts)
        found = Search(policy, program, comparisons, care, overruled).best(experience)
        return original if found is program else _Version(found.delta, found)

    refined = own or original
    score: Score | str = "It was not scored alone."
    try:
        if environment.playable:
            refined, score = _scored(Comparisons(policy, care, episodes), original, own, search)
    except RunError as error:
        score = f"It could not be played alone: {error}."
    result = _measured(policy, refined.delta, experience, score, changed=refined is not original)
    advice = _written(refined, tuple(_header(policy, result, score)), given)
    advice = with_updates(advice, learned) if learned and refined.program else advice
    text = program.text if program else next((x.text for x in _soar_files(given)), "")
    return replace(result, advice=advice, original_text=text)


def _scored(
    comparisons: Comparisons,
    original: _Version,
    own: _Version | None,
    search: Callable[[Comparisons], _Version],
) -> tuple[_Version, Score]:
    """The learner's `own` rules stand whatever they score. What search finds must beat the original."""
    refined = own or search(comparisons)
    score = comparisons.score(refined.delta, original.delta)
    if own or score.is_better(simpler=bool(refined.program and refined.program.cost <= 0)):
        return refined, score
    return original, score.of_original()


def _overruled(policy: AdvisedPolicy, experience: Experience, verdicts: Sequence[Verdict] | None) -> set[str]:
    if verdicts is None:
        verdicts = judge(policy, experience) if policy.learns and policy.advice.rules else ()
    return {verdict.rule for verdict in verdicts if verdict.verdict == "overruled"}


def _measured(
    policy: AdvisedPolicy, advice: Delta, experience: Experience, score: Score | str, *, changed: bool
) -> Refinement:
    found = Refinement(advice, changed, *_agreement(policy, advice, experience))
    if isinstance(score, str):
        return found
    own, original, gain = score.estimates()
    return replace(
        found,
        mean_return=own.mean,
        original_return=original.mean,
        episodes=len(score.returns),
        margin=_known(own.margin),
        original_margin=_known(original.margin),
        gain_margin=_known(gain.margin),
        cut_at=score.cut_at,
    )


def _known(margin: float) -> float | None:
    return None if math.isnan(margin) else margin


def _agreement(
    policy: AdvisedPolicy, advice: Delta, experience: Experience
) -> tuple[float, float] | tuple[None, None]:
    """How often the advice takes one of the agent's best actions: plainly, and weighted by the stakes."""
    if advice.is_continuous:
        return None, None
    own, advised = (x.action_values(experience) for x in (policy, advice_only(policy.environment, advice)))
    legal, values = own.legal, np.where(own.legal, own.values, 0.0)
    right = (own.probabilities > 0) | best(values, legal)
    regret = np.where(legal & ~right, np.abs((values * own.probabilities).sum(0) - values), np.inf)
    nearest = np.where(np.isfinite(regret).any(0), regret.min(0), 0.0)
    stakes = advised.probabilities * np.where(np.isfinite(regret), regret, nearest)
    plain = float((advised.probabilities * right).sum(0).mean())
    return plain, float((stakes * right).sum() / stakes.sum()) if stakes.any() else plain


def _header(policy: AdvisedPolicy, found: Refinement, score: Score | str) -> Iterator[str]:
    """`header.without_header` knows these lines by how they start."""
    after = f"after {policy.steps:,} steps"
    if found.changed:
        yield f"Refined from an agent {after}."
    else:
        yield f"The advice as it was given: {after}, no change was shown to score better."
    if found.agreement is not None:
        weighted = f"{found.weighted_agreement:.0%} weighted by the stakes"
        yield f"It agrees with the agent in {found.agreement:.0%} of states, or {weighted}."
    if isinstance(score, str):
        yield score
        return
    own, original, gain = map(_interval, score.estimates())
    other = f", and {'the original' if policy.advice.rules else 'random play'} {original}" * found.changed
    cut = f" of at most {score.cut_at:,} steps" if score.cut_at else ""
    yield f"Alone it scores {own}{other}, over {found.episodes:,} episode{'s' * (found.episodes > 1)}{cut}."
    if found.changed and found.gain_margin is not None:
        yield f"That is a gain of {gain} from the same seeds. Each ± is a 95% interval."


def _interval(found: Estimate) -> str:
    margin = np.format_float_positional(found.margin, 2, fractional=False, trim="-")
    return f"{found.mean:.4g}" + f" ± {margin}" * (not math.isnan(found.margin))


def _written(version: _Version, header: tuple[str, ...], given: Delta) -> Delta:
    """The delta of the text under its header."""
    if version.program:
        advice = ratlec.compile_text(with_header(version.program.text, header), name=NAME)
        return advice.model_copy(
            update={"notes": header, "learner": given.learner, "settings": given.settings}
        )
    advice = version.delta.model_copy(update={"notes": header})
    return advice.model_copy(update={"sources": _soar_files(advice)})


def _soar_files(advice: Delta) -> tuple[Source, ...]:
    """Soar's rules find their vocabulary in a file beside them. A hand-written delta has no files."""
    from ratlec.soar.export import export

    try:
        text, vocabulary = export(advice), "".join(f"{line}\n" for line in declarations_of(advice)[0])
    except RatleError:
        return ()
    return Source(name=SOAR_NAME, text=text), Source(name=NAME, text=vocabulary, used=True)
