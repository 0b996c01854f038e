"""The compiled driver's loop, which runs a learner in one of our simulators without Python."""

from typing import Any

from ratle.kernels.acting import FINE
from ratle.kernels.jit import kernel
from ratle.kernels.network import Net
from ratle.kernels.turns import CONTINUED, STARTED, TERMINATED, TRUNCATED, Scene, turn
from ratle.simulators.world import advance, reset, sense


@kernel
def drive(world: Any, learner: Any, net: Net, scene: Scene, steps: int, episodes: int) -> int:
    """Play until the clock reaches either count, or a turn fails. Returns the last status."""
    now, status = scene.clock[0], FINE
    while status == FINE and now.steps < steps and now.episodes < episodes:
        if now.playing:
            reward, terminated, truncated = advance(world, scene.sight.actions)
            event = TERMINATED if terminated else TRUNCATED if truncated else CONTINUED
        else:
            reset(world, now.first_seed + now.episodes)
            reward, event = 0.0, STARTED
        sense(world, scene.sight.batch.slots)
        status = turn(learner, net, scene, reward, event)
    return status
