"""Local search: of all the edits proposed, make those that lower regret most for their price, and repeat."""

import enum
import heapq
from collections.abc import Collection, Iterable

from ratle.explain.refining.edits import Edit
from ratle.explain.refining.features import features_of, inputs_in
from ratle.explain.refining.firing import Firing
from ratle.explain.refining.objective import Objective, Proposal
from ratle.explain.refining.program import Program
from ratle.explain.refining.proposals import Proposals, Site
from ratle.explain.refining.regret import Evaluated, Regret
from ratle.explain.refining.splits import Splitter

#: How many of a site's proposals are kept, in case the best can't be made.
ALTERNATIVES = 3
#: How much more an interval must gain than one threshold, as a share of the price.
INTERVAL = 0.5
#: The least gain that counts, as a share of the price.
LEAST_GAIN = 0.02
#: The share of the effort left that looking for edits may take. The rest is for making them.
LOOKING = 0.8


class Edits(enum.Enum):
    """What a fit may change. With AXES it adds no input to a sum, so each new test reads only one."""

    NUMBERS, AXES, ALL = range(3)


def fit(start: Evaluated, objective: Objective, allowed: Edits, overruled: Collection[str] = ()) -> Evaluated:
    """Edit the program until no edit pays, or the effort is spent."""
    regret, effort, now = objective.regret, objective.effort, start
    inputs = inputs_in(start.program, regret)
    features = [] if allowed is Edits.NUMBERS else features_of(start.program, regret, inputs)
    splitter = Splitter(features, len(now.regret), INTERVAL * objective.price)
    while effort.left > 0 and regret.total:
        effort.left -= 2 * regret.work(now.program)
        reserve = (1 - LOOKING) * max(effort.left, 0)
        effort.left -= reserve
        proposals = Proposals(now, objective, splitter, inputs, overruled, oblique=allowed is Edits.ALL)
        sites = proposals.numbers() if allowed is Edits.NUMBERS else proposals.everything()
        queue = _ranked(now.program, objective, sites)
        effort.left = max(effort.left, 0) + reserve
        before, now = now, _after_edits(now, objective, queue)
        if now is before:
            break
    return now


def without_silenced(program: Program, regret: Regret) -> Program:
    """Without the statements that edits have left never firing, as a threshold moved out of reach does."""
    firing = Firing(regret.of(program), regret)
    edited = (x for x in program.statements if program.source(x.extent) not in program.original)
    silenced = [x for x in edited if firing.advises(x) and not firing.fires(x).any()]
    return (silenced and program.edited(program.without(silenced))) or program


def _ranked(program: Program, objective: Objective, sites: Iterable[Site]) -> list[tuple[float, Proposal]]:
    """The best few proposals of each site, with their gains."""
    found: list[tuple[float, Proposal]] = []
    for site in sites:
        real = (
            x._replace(edits=[edit for edit in x.edits if edit.text or edit.end > edit.start]) for x in site
        )
        gains = ((objective.expected_gain(program, x), x) for x in real if x.edits)
        found += heapq.nlargest(ALTERNATIVES, gains, key=lambda pair: pair[0])
        if objective.effort.left <= 0:
            break
    return [pair for pair in found if pair[0] > LEAST_GAIN * objective.price]


def _after_edits(start: Evaluated, objective: Objective, ranked: list[tuple[float, Proposal]]) -> Evaluated:
    """Each proposal is compiled with those before it. If it then gains less than the next, it waits.

    A new rule goes first only if it gains twice what any other edit does.
    """
    now, made, rebate = start, list[Edit](), 0.0
    queue = [(-gain / (1 + x.settles), at, x) for at, (gain, x) in enumerate(ranked)]
    heapq.heapify(queue)
    while queue:
        expected, at, proposal = heapq.heappop(queue)
        # After other edits, a change to structure may do what called for a new rule or a STRENGTH.
        if (made and proposal.settles) or any(x.touches(y) for x in proposal.edits for y in made):
            continue
        found = objective.evaluate(start.program, [*made, *proposal.edits], rebate + proposal.rebate)
        if not found or (proposal.settles and found.overturns(now).any()):
            continue
        gain = objective.gain(now.regret - found.regret, found.program.cost - now.program.cost)
        # One that earlier edits have made far less useful was fitted to another program: it is found anew.
        if gain <= max(LEAST_GAIN * objective.price, -expected / 2 if made else 0):
            continue
        if queue and gain < -queue[0][0] and gain < -expected * 0.99:
            heapq.heappush(queue, (-gain, at, proposal))
        else:
            now, made, rebate = found, [*made, *proposal.edits], rebate + proposal.rebate
    return now
