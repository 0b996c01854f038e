"""A learned model of one step, which says what each other action would have done (after Dyna; Sutton, 1990).

Experience shows one action in each state, yet a policy needs the differences among all of them, which
are tiny beside the noise in returns. An imagined step is a real one, shifted by the difference that the
model sees between two actions, so whatever it gets wrong about both cancels. Imagined steps teach only
the differences among Q values, and count only as far as the model predicts steps that it has not seen.
"""

from ratle.kernels.jit import Doubles, Flags, apart, inline
from ratle.kernels.random import Stream
from ratle.learners.memory import TERMINAL, Memory, fetch
from ratle.learners.replay.returns import recall
from ratle.learners.replay.scales import USUAL_REWARD, note_distance, usual_distance
from ratle.learners.replay.soft_policy import soft_policy
from ratle.learners.replay.state import GRADIENT, ONLINE, TARGET, Model, Replay
from ratle.network.acting import finite
from ratle.network.adam import descend
from ratle.network.forward import Net, backpropagate_layers, evaluate, layer_output

#: The model's errors are clipped to so many usual changes.
CLIP = 2.0
#: Its targets stand still, so it learns so many times as fast as Q, and its weights are averaged longer.
PACE, AVERAGING = 2.0, 0.02


@inline
def trust(learner: Replay) -> float:
    """From 1 for a model that has lately made no error on new steps, to 0 for one no better than none."""
    now = learner.model.errors[0]
    if now.slots_naive == 0:
        return 0.0
    error = max(now.slots / now.slots_naive, now.reward / (now.reward_naive + USUAL_REWARD))
    return float(max(1 - error**4, 0.0))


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
def note_change(model: Model, memory: Memory) -> None:
    """Take in the step that led to the newest row."""
    row = _newest(memory)
    model.errors[0].steps += 1
    for slot in range(model.changes.shape[1]):
        note_distance(
            model.changes, slot, abs(memory.slots[_next(memory, row), slot] - memory.slots[row, slot])
        )


@inline
def _usual_change(model: Model, slot: int) -> float:
    return usual_distance(model.changes, slot, model.errors[0].steps) + 1e-30


@inline
def _ask(model: Model, memory: Memory, row: int, action: int, sample: int) -> None:
    slots = memory.slots.shape[1]
    for slot in range(slots):
        model.batch.slots[sample, slot] = memory.slots[row, slot]
    model.batch.slots[sample, slots] = action


@inline
def _clipped(error: float) -> float:
    return min(max(error, -CLIP), CLIP)


@apart
def fit_model(learner: Replay, net: Net, annealed: float, random: Stream, fresh: bool) -> None:
    """Update the model once. A `fresh` newest step is in the batch, and the model is judged by it."""
    model, memory, rows = learner.model, learner.memory, learner.rows
    batch, now, slots, count = model.batch, model.errors[0], memory.slots.shape[1], len(rows)
    for slot in range(slots):
        for part in range(2):
            for copy in (ONLINE, TARGET):
                model.net.standard[copy, part, slot] = net.standard[TARGET, part, slot]
    for sample in range(count):
        rows[sample] = recall(memory, random) if sample or not fresh else _newest(memory)
        _ask(model, memory, rows[sample], memory.facts[rows[sample]].action, sample)
    evaluate(model.net, ONLINE, batch, count)
    for sample in range(count):
        row, after, errors = rows[sample], _next(memory, rows[sample]), batch.q[sample]
        real, missed, moved = memory.facts[row].action >= 0, 0.0, 0.0
        for slot in range(slots):
            change = (memory.slots[after, slot] - memory.slots[row, slot]) / _usual_change(model, slot)
            error = _clipped(errors[slot] - change)
            errors[slot] = real * error / count
            missed, moved = missed + abs(error), moved + abs(_clipped(change))
        reward = memory.facts[after].reward * learner.fitted[0].unit / USUAL_REWARD * _goes_on(memory, row)
        error = _clipped(errors[slots] - reward) * _goes_on(memory, row)
        errors[slots] = error / count
        if real and sample == 0 and fresh:  # running means over about a batch of steps
            now.slots += (missed - now.slots) / count
            now.slots_naive += (moved - now.slots_naive) / count
            now.reward += (abs(error) - now.reward) / count
            now.reward_naive += (abs(_clipped(reward)) - now.reward_naive) / count
    backpropagate_layers(model.net, ONLINE, GRADIENT, batch, count)
    now.updates += 1
    descend(model.net, model.strides, PACE * learner.settings[0].rate * annealed, AVERAGING, now.updates)


@apart
def imagine(learner: Replay, net: Net) -> None:
    """Fill the model's `returns`, for each action from the first of the batch's rows."""
    model, memory, batch, rows = learner.model, learner.memory, learner.batch, learner.rows
    (cases, actions), slots, said = model.returns.shape, memory.slots.shape[1], model.batch.q
    now = learner.fitted[0]
    for sample in range(cases * actions):
        _ask(model, memory, rows[sample // actions], sample % actions, sample)
    evaluate(model.net, TARGET, model.batch, cases * actions)
    for case in range(cases):
        taken = case * actions + max(memory.facts[rows[case]].action, 0)
        for action in range(actions):
            sample = case * actions + action
            fetch(memory, _next(memory, rows[case]), batch, sample)
            batch.state[sample, 0] = action + 1
            for slot in range(slots):
                shift = said[sample, slot] - said[taken, slot]
                batch.slots[sample, slot] += shift * _usual_change(model, slot)
    evaluate(net, TARGET, batch, cases * actions)
    for case in range(cases):
        legal = memory.legal[_next(memory, rows[case])]
        for action in range(actions):
            sample, lanes = case * actions + action, batch.cells.values.shape[2]
            bonus = batch.cells.values[sample // lanes, -1, sample % lanes]
            value = soft_policy(net, batch, sample, legal, now.tau, learner.odds[0])
            model.returns[case, action] = (
                said[sample, slots] * USUAL_REWARD + bonus * now.unit + now.discount * value
            )


@inline
def final_value(memory: Memory, row: int) -> float:
    """What an episode's last observation is worth: how much more its step paid than the one before.

    Real returns never ask. But the model knows nothing of endings, so imagined steps walk into them.
    """
    return float(memory.facts[row].reward - memory.facts[row - memory.marks[0].players].reward)


@inline
def contrast(learner: Replay, sample: int) -> None:
    """Turn a sample's `returns` into slopes that bring the differences among its Qs closer to theirs."""
    returns, row = learner.model.returns[sample], learner.rows[sample]
    counts = _goes_on(learner.memory, row)
    for action in range(len(returns)):
        counts &= finite(returns[action])  # a derived input may have no value where nothing real has been
    for action in range(len(returns)):
        returns[action] = layer_output(learner.batch, sample, action) - returns[action] if counts else 0.0
    _centre(returns, learner.memory.legal[row])


@inline
def _centre(numbers: Doubles, legal: Flags) -> None:
    whole, count = 0.0, 0
    for action in range(len(numbers)):
        whole, count = whole + legal[action] * numbers[action], count + legal[action]
    for action in range(len(numbers)):
        numbers[action] = numbers[action] - whole / count if legal[action] else 0.0
