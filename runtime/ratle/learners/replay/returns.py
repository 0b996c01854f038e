"""Cached λ-returns (Daley and Amato, 2019), renewed by a sweep that runs backward through the replay.

The sweep covers half a batch for each update, so one late reward reaches a whole episode at once.
"""

from ratle.kernels.jit import apart, inline
from ratle.kernels.random import Stream, uniform
from ratle.learners.memory import TERMINAL, Memory, fetch, oldest
from ratle.learners.replay.scales import USUAL_REWARD
from ratle.learners.replay.soft_policy import soft_policy
from ratle.learners.replay.state import TARGET, Replay
from ratle.network.forward import Net, evaluate, layer_output

#: The weight of one sample in a running mean over the replay.
RUNNING = 1e-3


@inline
def recall(memory: Memory, random: Stream) -> int:
    """A random row among those with targets. The newest come up four times as often as the oldest."""
    last, age = memory.marks[0].swept - 1, uniform(random)
    age *= (1 + age * age) / 2
    return int((last - int(age * (last + 1 - oldest(memory)))) % len(memory.facts))


@apart
def sweep(learner: Replay, net: Net, end: int, count: int) -> int:
    """Renew the targets of up to `count` rows before `end`. Returns the first row's number."""
    memory, batch, now = learner.memory, learner.batch, learner.fitted[0]
    size, marks, tau = len(memory.facts), memory.marks[0], learner.fitted[0].tau
    start, lookahead = max(oldest(memory), end - count), learner.settings[0].lookahead
    for number in range(start, end):
        fetch(memory, number % size, batch, number - start)
    evaluate(net, TARGET, batch, end - start)
    for number in range(end - 1, start - 1, -1):
        fact = memory.facts[number % size]
        value = soft_policy(net, batch, number - start, memory.legal[number % size], tau, learner.odds[0])
        fact.tail = 0.0 if fact.action == TERMINAL else value
        if fact.action >= 0 and number + marks.players < marks.written:
            after = memory.facts[(number + marks.players) % size]
            q = layer_output(batch, number - start, fact.action)
            reward = (after.reward + after.bonus) * now.unit
            fact.target = reward + now.discount * after.tail
            # A trace is cut at a random action, and halved at one that loses a usual reward.
            if not fact.explored:
                fact.tail += lookahead * (fact.target - value) / (1 + max(value - q, 0.0) / USUAL_REWARD)
    return int(start)
