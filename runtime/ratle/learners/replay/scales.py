"""Running statistics that free learning from the units of the inputs and of the rewards."""

from ratle.kernels.jit import Doubles, Record, inline, kernel
from ratle.learners.replay.adam import AVERAGE, ONLINE
from ratle.network.forward import Net

#: The rows of `seen`: each slot's mean, its summed distance from the mean, and its largest distance.
CENTRE, DISTANCE, FARTHEST = range(3)
#: A feature's mean distance from its mean, and how many times that it may ever be.
SPREAD, RARITY = 0.16, 12.0
#: In the network's units: the most that the mean size of a reward may be, and that any may be.
USUAL_REWARD, LARGEST_REWARD = 0.1, 10.0


@inline
def clipped(number: float, limit: float) -> float:
    return min(max(number, -limit), limit)


@inline
def note_observation(seen: Doubles, slots: Doubles, count: int) -> None:
    """Take in the `count`th observation."""
    for slot in range(len(slots)):
        seen[CENTRE, slot] += (slots[slot] - seen[CENTRE, slot]) / count
        distance = abs(slots[slot] - seen[CENTRE, slot])
        seen[DISTANCE, slot] += distance
        seen[FARTHEST, slot] = max(seen[FARTHEST, slot], distance)


@inline
def note_reward(tally: Record, reward: float) -> None:
    now = tally[0]
    now.rewards += 1
    now.reward_total += abs(reward)
    now.reward_most = max(now.reward_most, abs(reward))


@kernel
def rescale(net: Net, seen: Doubles, count: int, tally: Record) -> None:
    """Standardize the learning copies' features, and set the unit of reward, from all seen so far.

    Mean distances, not variances, so that one wild episode doesn't flatten an input for good; and
    the largest ones too, so that a rare input or reward isn't blown up.
    """
    now = tally[0]
    for slot in range(seen.shape[1]):
        size = max(seen[DISTANCE, slot] / count, seen[FARTHEST, slot] / RARITY)
        for copy in (ONLINE, AVERAGE):
            net.standard[copy, 0, slot] = seen[CENTRE, slot]
            net.standard[copy, 1, slot] = SPREAD / size if size > 1e-30 else 0.0
    for at in range(len(net.classes)):
        if not net.classes[at, 4]:
            net.standard[ONLINE, 1, net.classes[at, 0]] = net.standard[AVERAGE, 1, net.classes[at, 0]] = 0.0
    if now.reward_most > 0:
        now.unit = 1 / max(now.reward_total / now.rewards / USUAL_REWARD, now.reward_most / LARGEST_REWARD)
