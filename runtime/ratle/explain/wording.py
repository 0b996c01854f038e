"""Figures as the closing summary and the report both write them."""

import math
from collections import Counter
from collections.abc import Sequence

from ratle.explain.verdicts import Change, Verdict

#: The verdicts, starting with those that the teacher most needs to hear.
URGENCY = ("overruled", "outvoted", "changed", "unproven", "never fired", "untested", "kept")
#: What the verdicts mean that could be taken for "kept".
CAVEATS = {
    "untested": "learning has not yet had a say in whether it is followed",
    "unproven": "it is followed, but the agent was not shown to score above random play",
}


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{0.0 if abs(value) < 1e-9 else value:.3g}"


def share(value: float | None) -> str:
    """A percentage that is 0 or 100 only if it is exactly so."""
    if value is None:
        return "-"
    return "<1%" if 0 < value < 0.005 else ">99%" if 0.995 <= value < 1 - 1e-9 else f"{value:.0%}"


def strength(verdict: Verdict) -> str:
    then, now = verdict.strength_then, verdict.strength_now
    return f"{figure(then)} → {figure(round(now, 2) if abs(then) >= 0.1 else now)}"


def change(found: Change | None) -> str:
    if found is None:
        return "not tried"
    if found.high is None or found.low is None:
        return f"{found.change:+,.4g}"
    if found.high - found.low < 1e-9 and abs(found.change) < 1e-9:
        return "0"
    half = found.high - found.change
    decimals = max(0, 2 - math.floor(math.log10(max(abs(found.change), half))))
    return f"{round(found.change, decimals) + 0.0:+,.{decimals}f} ± {half:,.{decimals}f}"


def title(verdict: Verdict) -> str:
    return f"{verdict.name} ({len(verdict.members):,} rules)" if verdict.members else verdict.name


def remark(verdict: Verdict) -> str:
    """What a row's verdict leaves unsaid: who outvotes it, and which members fare worse than the whole."""
    remarks = [f"by {', '.join(verdict.outvoted_by)}"] if verdict.outvoted_by else []
    for outcome in URGENCY[: min(URGENCY.index(verdict.verdict), URGENCY.index("unproven"))]:
        names = [member.name for member in verdict.members if member.verdict == outcome]
        if names:
            named = len(names) == 1 and names[0] != verdict.name
            remarks.append(f"{names[0] if named else len(names)} {outcome}")
    return "; ".join(remarks)


def caveats(verdicts: Sequence[Verdict]) -> list[str]:
    given = {verdict.verdict for verdict in verdicts}
    return [f"{outcome.capitalize()}: {meaning}." for outcome, meaning in CAVEATS.items() if outcome in given]


def tally(verdicts: Sequence[Verdict]) -> str:
    counts = Counter[str](verdict.verdict for verdict in verdicts)
    return ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in URGENCY if counts[outcome])


def most_urgent(verdicts: Sequence[Verdict], most: int) -> list[int]:
    """The positions of the verdicts to show where there is no room for all, in their own order."""
    ranks = [(not x.advises, URGENCY.index(x.verdict), -x.fires, at) for at, x in enumerate(verdicts)]
    return sorted(rank[-1] for rank in sorted(ranks)[:most])
