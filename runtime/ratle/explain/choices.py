"""What the agent would now choose in each state, and how much that matters to it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ratle.errors import RunError
from ratle.explain.arena import Contender, Match, can_play, itself, step_seconds
from ratle.explain.experience import Experience, Reading, has_state, joined, read, recalled
from ratle.kernels.jit import Doubles, Flags
from ratle.learners.memory import Memory
from ratle.network.acting import selection
from ratle.network.forward import POLICY
from ratle.network.model import Network
from ratle.training.base_agent import BaseAgent
from ratle_ir import Link

#: How many states advice is judged on: fewer where each has so many links that they would pass READINGS.
STATES, FEWEST_STATES, READINGS = 4_000, 500, 60_000_000
#: The longest that fresh episodes may take when states are gathered, in seconds.
GATHERING = 0.25
#: The chance of a random action in the episodes that stand in for memory.
STRAYING = 0.3


def gather(agent: BaseAgent, states: int | None = None) -> Experience:
    """States from the agent's memory, and as many from fresh episodes of its present policy.

    Memory holds the states that a harmful rule once led to, and that the policy has learned to avoid.
    For a learner that keeps none, episodes with some random actions stand in for it.
    """
    states = states or min(STATES, max(FEWEST_STATES, READINGS // (1 + len(agent.advice.links))))
    memory = getattr(agent.learner.state, "memory", None)
    parts = []
    if isinstance(memory, Memory) and memory.marks[0].written:
        parts.append(recalled(memory, states // 2, whole_episodes=has_state(agent.network)))
    remembered = sum(map(len, parts))
    try:
        if not remembered or can_play(agent):
            for match in _matches(agent, states - remembered, remembered < min(agent.steps, states) // 4):
                parts.append(match.log.experience())
    except RunError:  # Training and evaluation report such faults; a verdict can do with the states it has.
        if not parts:
            raise
    return joined(parts)


def _matches(agent: BaseAgent, states: int, straying: bool) -> Iterator[Match]:
    policies = [itself(agent)]
    if straying and agent.learner.learns:
        policies.append(
            Contender(agent.network, selection(epsilon=STRAYING, obey=agent.learner.tested[0].obey))
        )
    steps = min(states // agent.task.players, max(8, int(GATHERING / step_seconds(agent))))
    for policy in policies:
        yield Match(agent, policy).play(limit=max(1, steps // len(policies)), logged=True)


@dataclass(frozen=True)
class Choices:
    """A policy on some rows. Each array is [action, row]."""

    values: Doubles  # what it ranks actions by; -inf for one that is not legal
    odds: Doubles  # the chance that it takes each, when it plays greedily
    reading: Reading


def action_links(links: Iterable[Link]) -> list[Link]:
    return [link for link in links if link.target.startswith("action:")]


def advised(network: Network, reading: Reading, links: Sequence[Link]) -> Doubles:
    """[action, row]: the total of these links to actions, from the sources that fire."""
    totals, index = np.zeros(reading.q.shape), action_index(network)
    for link in links:
        totals[index[link.target]] += link.weight * (reading.cells[link.source] > 0.5)
    return totals


def action_index(network: Network) -> dict[str, int]:
    return {f"action:{action.name}": at for at, action in enumerate(network.advice.actions)}


def best(values: Doubles, legal: Flags) -> Flags:
    """[action, row]: the legal actions that share the highest value."""
    values = np.where(legal, values, -np.inf)
    top = values.max(0)
    found: Flags = legal & (values >= top - 1e-9 * np.abs(np.nan_to_num(top)))
    return found


def choices_of(policy: Contender, experience: Experience, references: Sequence[str] = ()) -> Choices:
    network, way = policy.network, policy.how[0]
    links = action_links(network.trained(POLICY).links) if way.obey else []
    reading = read(network, experience, [*references, *(link.source for link in links)])
    values, options, blind = reading.q, reading.legal, way.epsilon == 1 or way.hunches
    if way.obey:
        totals = advised(network, reading, links)
        options = best(totals, options)
        values = totals if blind else values
    top = best(values, options)
    if not (way.random_ties or blind):
        top &= np.cumsum(top, 0) == 1
    return Choices(np.where(reading.legal, values, -np.inf), top / np.maximum(top.sum(0), 1), reading)


def greedy(agent: BaseAgent) -> Contender:
    return Contender(agent.network, agent.learner.greedy)
