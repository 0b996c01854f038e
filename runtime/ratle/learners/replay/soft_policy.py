"""The policy that explores and is bootstrapped from: π(a|s) ∝ exp(prior(s, a) + Q(s, a) / τ).

The prior is the advice's logit, and Q is what the dense layers give. Until Q tells actions apart, π
follows the advice and explores around it. This is the policy of KL-regularized reinforcement learning.
"""

import math

from ratle.kernels.jit import Doubles, Flags, Integers, inline, kernel
from ratle.kernels.random import uniform
from ratle.network.acting import View, draw
from ratle.network.dense import exponential
from ratle.network.forward import Batch, Net, advice_total, layer_output

#: The most steps for which a random action is repeated.
LONGEST_RUN = 12


@kernel
def soft_policy(net: Net, batch: Batch, sample: int, legal: Flags, tau: float, odds: Doubles) -> float:
    """Write π for an evaluated sample into `odds`, and return the expectation of Q under it.

    If later advice has left no action legal, all count. An infinite τ gives the prior alone.
    """
    top, whole, value, options = -math.inf, 0.0, 0.0, 0
    for action in range(len(odds)):
        options += legal[action]
    for action in range(len(odds)):
        logit = advice_total(net, batch, sample, action) + layer_output(batch, sample, action) / tau
        odds[action] = logit if legal[action] or not options else -math.inf
        top = max(top, odds[action])
    for action in range(len(odds)):
        odds[action] = exponential(odds[action] - top) if odds[action] > -math.inf else 0.0
        whole += odds[action]
    for action in range(len(odds)):
        odds[action] /= whole
        value += odds[action] * layer_output(batch, sample, action)
    return value


@inline
def action_gap(batch: Batch, sample: int, legal: Flags) -> float:
    """How far the best legal Q value is above the mean of the others, or 0 if there is no choice."""
    best, whole, count = -math.inf, 0.0, 0
    for action in range(len(legal)):
        if legal[action]:
            q = layer_output(batch, sample, action)
            best, whole, count = max(best, q), whole + q, count + 1
    return (count * best - whole) / (count - 1) if count > 1 else 0.0


@inline
def random_run(view: View, player: int, current: Integers, epsilon: float) -> int:
    """εz-greedy (Dabney et al., 2021): a random action, repeated n times with odds of about 1 / n²; or -1.

    `current` holds the action, and the steps that it has left.
    """
    if current[1] <= 0 or not view.legal[player, current[0]]:
        current[1] = 0
        if uniform(view.random) >= epsilon:
            return -1
        for action in range(len(view.odds)):
            view.odds[action] = view.legal[player, action]
        current[0] = draw(view.odds, view.random)
        current[1] = min(1 / (1 - uniform(view.random)), LONGEST_RUN)
    current[1] -= 1
    return int(current[0])
