"""Running statistics that free learning from the units of the inputs and of the rewards.

They are mean distances, not variances, so that one wild episode doesn't flatten an input for good; and
the largest ones too, so that a rare input or reward isn't blown up.
"""

from ratle.kernels.jit import Doubles, Record, inline, kernel
from ratle.learners.replay.state import ONLINE, TARGET
from ratle.network.forward import Net

#: The rows of a slot's statistics: its mean, its summed distance from that, and its largest distance.
CENTRE, DISTANCE, FARTHEST = range(3)
#: The network's units. A feature's mean distance from its mean, and how many times that it may ever be;
#: the most that the mean size of a reward may be, and that any may be.
SPREAD, RARITY, USUAL_REWARD, LARGEST_REWARD = 0.16, 12.0, 0.1, 10.0


@inline
def note_distance(seen: Doubles, slot: int, distance: float) -> None:
    seen[DISTANCE, slot] += distance
    seen[FARTHEST, slot] = max(seen[FARTHEST, slot], distance)


@inline
def usual_distance(seen: Doubles, slot: int, count: int) -> float:
    return float(max(seen[DISTANCE, slot] / max(count, 1), seen[FARTHEST, slot] / RARITY))


@inline
def note_observation(seen: Doubles, slots: Doubles, count: int) -> None:
    """Take in the `count`th observation."""
    for slot in range(len(slots)):
        seen[CENTRE, slot] += (slots[slot] - seen[CENTRE, slot]) / count
        note_distance(seen, slot, abs(slots[slot] - seen[CENTRE, slot]))


@inline
def note_reward(fitted: Record, reward: float) -> None:
    now = fitted[0]
    now.rewards += 1
    now.reward_total += abs(reward)
    now.reward_most = max(now.reward_most, abs(reward))
    now.penalty = max(now.penalty, min(now.last_reward, 0.0) - reward)
    now.last_reward = reward


@kernel
def rescale(net: Net, seen: Doubles, count: int, fitted: Record) -> None:
    """Standardize the learning copies' features, and set the unit of reward, from all seen so far."""
    now = fitted[0]
    for slot in range(seen.shape[1]):
        size = usual_distance(seen, slot, count)
        for copy in (ONLINE, TARGET):
            net.standard[copy, 0, slot] = seen[CENTRE, slot]
            net.standard[copy, 1, slot] = SPREAD / size if size > 1e-30 else 0.0
    for at in range(len(net.classes)):
        for copy in (ONLINE, TARGET):
            net.standard[copy, 1, net.classes[at, 0]] *= net.classes[at, 4]
    if now.reward_most > 0:
        now.unit = 1 / max(now.reward_total / now.rewards / USUAL_REWARD, now.reward_most / LARGEST_REWARD)
