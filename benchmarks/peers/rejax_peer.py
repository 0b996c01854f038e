"""rejax's PPO, DQN and PQN. They train in gymnax's compiled copy of a task, and are scored in the suite's."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import rejax

from benchmarks.peers.scoring import Scorer
from benchmarks.peers.settings import Settings
from benchmarks.protocol import Referee
from benchmarks.suite.tasks import Task

warnings.filterwarnings("ignore", "Explicitly requested dtype")  # gymnax asks for int64, harmlessly

#: For each method and task: its first state, training loop and its policy, compiled once for all seeds.
_COMPILED: dict[tuple[str, str], Any] = {}


def _loop(algorithm: Any) -> tuple[Callable[[int], Any], Callable[[Any, int], Any]]:
    """seed -> state, and rejax's own training loop, compiled ahead: (state, steps) -> state."""
    first = algorithm.init_state(jax.random.PRNGKey(0))

    def start(seed: int) -> Any:
        # rejax makes a new class for each state, and the compiled loop takes only the first one's.
        leaves = jax.tree.leaves(algorithm.init_state(jax.random.PRNGKey(seed)))
        return jax.tree.unflatten(jax.tree.structure(first), leaves)

    def loop(state: Any, iterations: int) -> Any:
        return jax.lax.fori_loop(0, iterations, lambda _, state: algorithm.train_iteration(state), state)

    executable = jax.jit(loop).lower(first, 0).compile()
    each = algorithm.num_envs * getattr(algorithm, "num_steps", 1)
    return start, lambda state, steps: jax.block_until_ready(executable(state, -(-steps // each)))


def _greedy(algorithm: Any, state: Any, inputs: Any) -> Any:
    if isinstance(algorithm, rejax.PPO):
        return algorithm.actor.apply(state.actor_ts.params, inputs, method="_action_dist").mode()
    return algorithm.agent.apply(state.q_ts.params, inputs).argmax(axis=1)


def train(task: Task, settings: Settings, referee: Referee) -> None:
    if (key := (referee.run.method, task.name)) not in _COMPILED:
        options = dict(settings)
        physics = options.pop("env_params", {})
        algorithm = rejax.get_algo(referee.run.method.removeprefix("rejax-")).create(**options)
        algorithm = algorithm.replace(env_params=algorithm.env_params.replace(**physics))
        _COMPILED[key] = *_loop(algorithm), jax.jit(partial(_greedy, algorithm))
    start, advance, greedy = _COMPILED[key]
    state, scorer = start(referee.run.seed), Scorer(task, referee)
    while not referee.finished:
        if referee.is_due():
            scorer.evaluate(partial(greedy, state))
        else:
            state = advance(state, min(5_000, referee.due - referee.experience.steps))
            referee.experience.steps = int(state.global_step)


def seconds_for(task: str, steps: int, *, warm_up: int, batch: int) -> float:
    """CPU seconds for `steps` of DQN at 64x64 in one environment, after `warm_up` untimed ones."""
    dqn = rejax.DQN.create(
        env=task,
        agent_kwargs={"activation": "relu"},
        batch_size=batch,
        num_envs=1,
        buffer_size=warm_up + steps,
        fill_buffer=warm_up // 2,
        eps_start=0.05,
    )
    start, advance = _loop(dqn)
    state = advance(start(0), warm_up)
    began = time.process_time()
    advance(state, steps)
    return time.process_time() - began
