"""The compiled driver's loop, which runs a learner in one of our simulators without Python."""

from typing import Any

from ratle.kernels.jit import kernel
from ratle.learners.stepping import CONTINUED, STARTED, TERMINATED, TRUNCATED, Rollout, agent_step
from ratle.network.acting import FINE
from ratle.network.forward import Net
from ratle.simulators.world import advance, reset, sense


@kernel
def drive(world: Any, learner: Any, net: Net, rollout: Rollout, steps: int, episodes: int) -> int:
    """Play until the clock reaches either count, or a turn fails. Returns the last status."""
    now, status = rollout.clock[0], FINE
    while status == FINE and now.steps < steps and now.episodes < episodes:
        if now.playing:
            reward, terminated, truncated = advance(world, rollout.current.actions)
            event = TERMINATED if terminated else TRUNCATED if truncated else CONTINUED
        else:
            reset(world, now.first_seed + now.episodes - now.seed_lag)
            reward, event = 0.0, STARTED
        sense(world, rollout.current.batch.slots)
        status = agent_step(learner, net, rollout, reward, event)
    return status
