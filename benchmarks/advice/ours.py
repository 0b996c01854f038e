"""Our own runs: each condition on each task, under the peers' protocol and with default settings."""

import dataclasses
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.wrappers import TransformObservation, TransformReward

import ratle
import ratlec
from benchmarks import protocol
from benchmarks.advice import commute
from ratle.training import Lesson, Plan, Training
from ratle_ir import Delta
from ratle_ir.logic import Compare

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
#: The episodes that score a saved agent and the advice alone. No evaluation plays them.
FRESH_EPISODES, FRESH_SEED = 100, 5_000_000


@dataclass(frozen=True)
class Case:
    """A task with its advice, the steps that it should be solved in, and the most that any run gets."""

    advice: str
    target: int
    cap: int
    midway: int  # about half of what the learner needs without advice


CASES = {
    "CartPole-v1": Case("cart_pole.rtl", 4_000, 30_000, 500),
    "MountainCar-v0": Case("mountain_car.rtl", 10_000, 60_000, 1_250),
    "Acrobot-v1": Case("acrobot.rtl", 2_000, 40_000, 1_500),
    "LunarLander-v3": Case("lunar_lander.rtl", 30_000, 150_000, 7_500),
}
#: Factors on the rewards and on the inputs.
SCALES = {"rewards-x1000": (1e3, 1.0), "rewards-x0.001": (1e-3, 1.0), "inputs-x1000": (1.0, 1e3)}
CONDITIONS = ("advice", "none", "reversed", "midway", *SCALES)
#: Tasks with no threshold to solve: the environment, its advice, and the steps to train for.
OTHERS = {
    "CliffWalking": ("CliffWalking-v1", "cliff_walking.rtl", 10_000),
    "FrozenLake": ("FrozenLake-v1", "frozen_lake.rtl", 30_000),
    "Pendulum": ("Pendulum-v1", "pendulum.rtl", 15_000),
    "Soccer": ("ratle/Soccer-v0", "soccer/basics.rtl", 60_000),
}
PENGO_ADVICE = ("simple_moves", "non_local_moves", "elim_enemies", "surrounded")


@functools.cache
def _advice(path: Path) -> Delta:
    return ratlec.compile_file(path)


def _train(agent: ratle.Agent, task: protocol.Task, cap: int, least: int = 0, **plan: Any) -> Training:
    """Train until the task is solved and `least` steps have passed, or to the cap."""
    first = protocol.evaluation_seeds(agent.seed)[0]
    training = Training(
        agent,
        Plan(steps=cap, eval_episodes=protocol.EPISODES, eval_seed=first, **plan),
        schedule=functools.partial(protocol.next_evaluation, task),
    )
    while training.advance() and (agent.steps <= least or not protocol.solved(task, _curve(agent))):
        pass
    return training


def _curve(agent: ratle.Agent) -> list[protocol.Evaluation]:
    return [
        {"step": row.step, "mean_return": row.mean_return, "train_seconds": row.cpu_seconds}
        for row in agent.history.evaluations
    ]


def _alone(env: Any, seed: int, *advice: Delta) -> ratle.Agent:
    agent = ratle.Agent(env, seed=seed, learner="advice-only")
    for delta in advice:
        agent.advise(delta)
    return agent


def _fresh(agent: ratle.Agent, episodes: int = FRESH_EPISODES) -> float:
    return float(agent.evaluate(episodes, FRESH_SEED).mean())


def solve(condition: str, task_id: str, seed: int) -> dict[str, Any]:
    """One run on one of the four tasks that the peers play too."""
    task, case, extra = protocol.TASKS[task_id], CASES[task_id], {}
    delta = _advice((HERE / "reversed" if condition == "reversed" else EXAMPLES) / case.advice)
    rewards, inputs = SCALES.get(condition, (1.0, 1.0))
    task = dataclasses.replace(task, threshold=task.threshold * rewards)
    agent = ratle.Agent(functools.partial(_scaled, task_id, rewards, inputs), seed=seed)
    if condition not in ("none", "midway"):
        agent.advise(delta if inputs == 1 else _in_other_units(delta, inputs))
    if condition == "advice":
        first, alone = protocol.evaluation_seeds(seed)[0], _alone(task_id, seed, delta)
        extra["alone"] = alone.evaluate(protocol.EPISODES, first).mean()
        extra["random"] = _alone(task_id, seed).evaluate(protocol.EPISODES, first).mean()
        extra["alone_fresh"] = _fresh(alone)
        for name, steps in (("saved", case.target), ("saved_late", 5 * case.target)):
            _train(agent, task, steps, steps)
            extra[name] = _fresh(agent)
    lessons = (Lesson(delta=delta, at=case.midway),) if condition == "midway" else ()
    _train(agent, task, max(case.cap, agent.steps), lessons=lessons)
    result = protocol.result(condition, task, seed, case.cap, _curve(agent))
    if condition == "none":  # Then advice arrives, for an agent that no longer needs it.
        extra["before_advice"] = _fresh(agent)
        agent.advise(delta)
        extra["after_advice"] = _fresh(agent.learn(case.midway))
    return {**result, **extra}


def _scaled(task_id: str, rewards: float, inputs: float) -> gymnasium.Env[Any, Any]:
    env = gymnasium.make(task_id, disable_env_checker=True)
    if rewards != 1:
        env = TransformReward(env, lambda reward: reward * rewards)
    if inputs != 1:
        space = gymnasium.spaces.Box(env.observation_space.low * inputs, env.observation_space.high * inputs)
        env = TransformObservation(env, lambda observation: observation * inputs, space)
    return env


def _in_other_units(delta: Delta, factor: float) -> Delta:
    """The advice as its teacher would write it if every input were so many times larger."""

    def scale(node: Any) -> Any:
        if isinstance(node, Compare):
            return dataclasses.replace(node, value=node.value * factor)
        if getattr(node, "kind", None) == "flag":
            return Compare(((node.input, 1.0),), ">", factor / 2)
        if isinstance(node, tuple):
            return tuple(map(scale, node))
        if dataclasses.is_dataclass(node):
            return type(node)(*(scale(getattr(node, field.name)) for field in dataclasses.fields(node)))
        return node

    inputs = [
        dataclasses.replace(x, low=x.low * factor, high=x.high * factor, type="real") for x in delta.inputs
    ]
    rules = [dataclasses.replace(rule, body=scale(rule.body)) for rule in delta.rules]
    return ratlec.rebuild(delta.model_copy(update={"inputs": tuple(inputs), "rules": tuple(rules)}))


def other(condition: str, name: str, seed: int) -> dict[str, Any]:
    """Scores a fifth of the way and at the end, on a task that has no peer."""
    env, advice, steps = OTHERS[name]
    delta, agent = _advice(EXAMPLES / advice), ratle.Agent(env, seed=seed)
    agent.advise(
        delta if condition == "advice" else Delta(ir_version=delta.ir_version, actions=delta.actions)
    )
    scores = [_fresh(agent.learn(mark - agent.steps), 50) for mark in (steps // 5, steps)]
    return {"scores": scores, "alone": _fresh(_alone(env, seed, delta), 50)}


def pengo(condition: str, name: str, seed: int) -> dict[str, Any]:
    """Scores after 0, 1,000 and 3,000 episodes."""
    agent = ratle.Agent("ratle/Pengo-v0", seed=seed)
    for advice in PENGO_ADVICE if condition == "advice" else ():
        agent.advise(_advice(EXAMPLES / "pengo" / f"{advice}.rtl"))
    return {"scores": [_fresh(agent.learn(episodes=mark - agent.episodes), 500) for mark in (0, 1000, 3000)]}


def hidden_route(condition: str, name: str, seed: int) -> dict[str, Any]:
    task, agent, cap = protocol.Task(name, 1.0, 25), ratle.Agent(commute.Commute, seed=seed), 10_000
    if condition == "advice":
        agent.advise(ratlec.compile_text(commute.ADVICE))
    _train(agent, task, cap)
    return {**protocol.result(condition, task, seed, cap, _curve(agent))}
