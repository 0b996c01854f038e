"""rejax's DQN. It trains in gymnax's compiled copy of a task, and is evaluated in Gymnasium's."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
from rejax import DQN

from benchmarks.peers.referee import Referee
from benchmarks.peers.settings import Settings

warnings.filterwarnings("ignore", "Explicitly requested dtype")  # gymnax asks for int64, harmlessly


def compiled(dqn: DQN, seed: int) -> tuple[Any, Callable[[Any, int], Any]]:
    """The first state, and rejax's own training loop, compiled ahead: (state, steps) -> state."""

    def loop(state: Any, iterations: int) -> Any:
        return jax.lax.fori_loop(0, iterations, lambda _, state: dqn.train_iteration(state), state)

    first = dqn.init_state(jax.random.PRNGKey(seed))
    executable = jax.jit(loop).lower(first, 0).compile()
    return first, lambda state, steps: jax.block_until_ready(executable(state, -(-steps // dqn.num_envs)))


def train(method: str, settings: Settings, referee: Referee) -> None:
    options = dict(settings)
    steps = options.pop("steps")
    dqn = DQN.create(env=referee.task.id, total_timesteps=steps, **options)
    state, advance = compiled(dqn, referee.seed)
    greedy = jax.jit(lambda weights, observations: dqn.agent.apply(weights, observations).argmax(axis=1))
    while True:
        step = int(state.global_step)
        referee.evaluate(step, partial(greedy, state.q_ts.params))
        if referee.finished:
            return
        state = advance(state, referee.due - step)


def seconds_for(task: str, steps: int, *, warm_up: int, batch: int, steps_per_update: int) -> float:
    """CPU seconds for `steps` of DQN at 64x64, after `warm_up` untimed ones.

    rejax updates after each step of all its environments, so it needs one for each step of an update.
    """
    dqn = DQN.create(
        env=task,
        agent_kwargs={"activation": "relu"},
        batch_size=batch,
        num_envs=steps_per_update,
        buffer_size=warm_up + steps,
        fill_buffer=warm_up // 2,
        eps_start=0.05,
    )
    state, advance = compiled(dqn, 0)
    state = advance(state, warm_up)
    start = time.process_time()
    advance(state, steps)
    return time.process_time() - start
