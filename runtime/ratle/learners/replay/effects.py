"""What each other action would have done: a learned model of one step, and the lesson that it teaches.

Experience shows one action in each state, yet a policy needs the differences among all of them,
which are tiny beside the noise in returns. So a small network learns how an action changes the
observation and the reward. An imagined step is a real one, shifted by the difference that the model
sees between two actions: whatever it gets wrong about both cancels out. Imagined steps teach only
the differences among Q values. Their level comes from real returns.
"""

from typing import NamedTuple

from ratle.kernels.jit import Doubles, Flags, Integers, Record, apart, inline, record
from ratle.kernels.random import Stream
from ratle.kernels.simd import WIDTH
from ratle.learners.memory import TERMINAL, Memory, fetch, recall
from ratle.learners.replay.adam import AVERAGE, GRADIENT, ONLINE, Strides, cooling, descend
from ratle.learners.replay.scales import RARITY, USUAL_REWARD, clipped
from ratle.network.acting import finite
from ratle.network.forward import Batch, Net, action_cell, backpropagate, evaluate

#: Adam's first rate, the updates over which it falls, and how fast the averaged weights follow.
RATE, YOUTH, AVERAGING = 2e-3, 2_000, 0.02
#: The clip on errors, in usual changes.
CLIP = 2.0
#: The errors that earn full credit and none, as shares of the error of saying that nothing changes.
#: Where each observation is drawn afresh, the best model's is about 0.7.
SOUND, USELESS = 0.45, 0.65
#: Below these errors, the model counts as exact, and as likely to become so.
EXACT, HOPEFUL = 0.2, 0.5
#: Rewards are allowed so much more, since their luck averages out and shifts no imagined state.
NOISIER = 0.15
#: The weight of one step in those errors, and the error in usual rewards that is too small to count.
JUDGING, PITTANCE = 0.015, 0.1
#: The rows of `changes`.
SUMMED, LARGEST, USUAL = range(3)


class Effects(NamedTuple):
    """The model reads the slots and the action. It gives each slot's change, and then the reward."""

    net: Net
    batch: Batch
    strides: Strides
    changes: Doubles  # [row, slot]: sizes of the change in one step
    worth: Doubles  # [sample, action]: the imagined returns; no rows if there is no model
    tally: Record


def tally() -> Record:
    return record(
        steps=0,
        updates=0,
        missed=0.0,  # the running mean of the model's error on new steps' observations
        moved=0.0,  # and of the error of saying that nothing changes
        mispaid=0.0,  # the same for their rewards
        paid=0.0,
    )


@inline
def _error(effects: Effects, spared: float) -> float:
    """The larger of the model's errors on new steps: of observations, and of rewards less `spared`."""
    now = effects.tally[0]
    if now.moved == 0:
        return 1.0
    return float(max(now.missed / now.moved, now.mispaid / (now.paid + PITTANCE) - spared))


@inline
def credit(effects: Effects) -> float:
    """From 0 to 1: how well the model has lately foretold new steps."""
    return min(max((USELESS - _error(effects, NOISIER)) / (USELESS - SOUND), 0.0), 1.0)


@inline
def exact(effects: Effects) -> bool:
    """Whether it has foretold them so well that one imagined step can follow another."""
    return _error(effects, 0.0) < EXACT


@inline
def rough(effects: Effects) -> float:
    """Its `credit`, unless it is exact."""
    return credit(effects) * (not exact(effects))


@inline
def hopeful(effects: Effects) -> bool:
    return _error(effects, 0.0) < HOPEFUL


@inline
def _next(memory: Memory, row: int) -> int:
    return int((row + memory.marks[0].players) % len(memory.facts))


@inline
def _newest(memory: Memory) -> int:
    """The row where the step that led to the last row began."""
    return int((memory.marks[0].written - 1 - memory.marks[0].players) % len(memory.facts))


@inline
def _goes_on(memory: Memory, row: int) -> bool:
    """Whether an action was taken here, and didn't end the task. The model knows nothing of endings."""
    return bool(memory.facts[row].action >= 0 and memory.facts[_next(memory, row)].action != TERMINAL)


@inline
def note_change(effects: Effects, memory: Memory) -> None:
    """Take in the step that led to the newest row."""
    now, changes, row = effects.tally[0], effects.changes, _newest(memory)
    now.steps += 1
    for slot in range(changes.shape[1]):
        size = abs(memory.slots[_next(memory, row), slot] - memory.slots[row, slot])
        changes[SUMMED, slot] += size
        changes[LARGEST, slot] = max(changes[LARGEST, slot], size)
        changes[USUAL, slot] = max(changes[SUMMED, slot] / now.steps, changes[LARGEST, slot] / RARITY)


@inline
def _ask(effects: Effects, memory: Memory, row: int, action: int, sample: int) -> None:
    slots = memory.slots.shape[1]
    for slot in range(slots):
        effects.batch.slots[sample, slot] = memory.slots[row, slot]
    effects.batch.slots[sample, slots] = action


@apart
def study(
    effects: Effects, memory: Memory, net: Net, rows: Integers, unit: float, random: Stream, judged: bool
) -> None:
    """Update the model once, on old steps and, to be `judged` by it, the newest. `rows` is working space."""
    model, batch, now = effects.net, effects.batch, effects.tally[0]
    slots, count = memory.slots.shape[1], len(rows)
    for slot in range(slots):
        for part in range(2):
            for copy in (ONLINE, AVERAGE):
                model.standard[copy, part, slot] = net.standard[AVERAGE, part, slot]
    for sample in range(count):
        rows[sample] = recall(memory, random) if sample or not judged else _newest(memory)
        _ask(effects, memory, rows[sample], memory.facts[rows[sample]].action, sample)
    evaluate(model, ONLINE, batch, count)
    for sample in range(count):
        row, after, errors = rows[sample], _next(memory, rows[sample]), batch.q[sample]
        real, missed, moved = memory.facts[row].action >= 0, 0.0, 0.0
        for slot in range(slots):
            usual = effects.changes[USUAL, slot] + 1e-30
            change = (memory.slots[after, slot] - memory.slots[row, slot]) / usual
            error = clipped(errors[slot] - change, CLIP)
            errors[slot] = real * error / count
            missed, moved = missed + abs(error), moved + min(abs(change), CLIP)
        reward = memory.facts[after].reward * unit / USUAL_REWARD * _goes_on(memory, row)
        error = clipped(errors[slots] - reward, CLIP) * _goes_on(memory, row)
        errors[slots] = error / count
        if real and sample == 0 and judged:
            now.missed += JUDGING * (missed - now.missed)
            now.moved += JUDGING * (moved - now.moved)
            now.mispaid += JUDGING * (abs(error) - now.mispaid)
            now.paid += JUDGING * (min(abs(reward), CLIP) - now.paid)
    backpropagate(model, ONLINE, GRADIENT, batch, count)
    now.updates += 1
    calm = cooling(now.updates, YOUTH)
    descend(model, effects.strides, RATE * calm, max(AVERAGING, 1 / now.updates), now.updates, 0.0, 0.0)


@apart
def imagine(effects: Effects, memory: Memory, net: Net, batch: Batch, rows: Integers, tally: Record) -> None:
    """Fill `worth` for the first of these rows. `tally` has the `discount` and the `unit` of reward."""
    (cases, actions), slots, said = effects.worth.shape, memory.slots.shape[1], effects.batch.q
    for case in range(cases):
        for action in range(actions):
            _ask(effects, memory, rows[case], action, case * actions + action)
    evaluate(effects.net, AVERAGE, effects.batch, cases * actions)
    for case in range(cases):
        taken = case * actions + max(memory.facts[rows[case]].action, 0)
        for action in range(actions):
            sample = case * actions + action
            fetch(memory, _next(memory, rows[case]), batch, sample)
            batch.state[sample, 0] = action + 1
            for slot in range(slots):
                shift = said[sample, slot] - said[taken, slot]
                batch.slots[sample, slot] += shift * effects.changes[USUAL, slot]
    evaluate(net, AVERAGE, batch, cases * actions)
    for case in range(cases):
        for action in range(actions):
            sample = case * actions + action
            bonus = batch.cells.values[sample // WIDTH, -1, sample % WIDTH]
            reward = said[sample, slots] * USUAL_REWARD + bonus * tally[0].unit
            value = batch.q[sample, favourite(net, batch, sample, memory.allowed[_next(memory, rows[case])])]
            effects.worth[case, action] = reward + tally[0].discount * value


@inline
def favourite(net: Net, batch: Batch, sample: int, allowed: Flags) -> int:
    """The best action that neither the mask nor NEVER rules out; or the worst, if they leave none."""
    q, masks = batch.q[sample], action_cell(net) + net.wiring.actions
    best, worst = -1, 0
    for action in range(len(q)):
        worst = action if q[action] < q[worst] else worst
        if allowed[action] and batch.cells.values[sample // WIDTH, masks + action, sample % WIDTH] <= 0.5:
            best = action if best < 0 or q[action] > q[best] else best
    return best if best >= 0 else worst


@inline
def parting_gift(memory: Memory, row: int) -> float:
    """What an episode's last observation is worth: how much more its step paid than the one before.

    Real returns never ask. But the model knows nothing of endings, so imagined steps walk into them.
    """
    return float(memory.facts[row].reward - memory.facts[row - memory.marks[0].players].reward)


@inline
def contrast(worth: Doubles, q: Doubles, memory: Memory, row: int, limit: float) -> None:
    """Turn one row's `worth` into the slopes that bring the differences among its legal Qs closer to it."""
    legal, counts = memory.legal[row], _goes_on(memory, row)
    for action in range(len(q)):
        counts &= finite(worth[action])  # a derived input may have no value where nothing real has been
    for action in range(len(q)):
        worth[action] = q[action] - worth[action] if counts else 0.0
    _centre(worth, legal)
    for action in range(len(q)):
        worth[action] = clipped(worth[action], limit)
    _centre(worth, legal)


@inline
def _centre(numbers: Doubles, legal: Flags) -> None:
    whole, count = 0.0, 0
    for action in range(len(numbers)):
        whole, count = whole + legal[action] * numbers[action], count + legal[action]
    for action in range(len(numbers)):
        numbers[action] = numbers[action] - whole / count if legal[action] else 0.0
