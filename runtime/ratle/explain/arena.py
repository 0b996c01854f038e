"""Real episodes, for the agent's policy and for others that might stand in for it."""

import time
from dataclasses import dataclass, replace

import numpy as np

from ratle.advice.linker import Linked
from ratle.errors import TaskError
from ratle.explain.experience import Experience
from ratle.kernels.jit import Doubles, Record
from ratle.learners.stepping import FixedPolicy, Rollout
from ratle.network.acting import selection
from ratle.network.forward import POLICY
from ratle.network.model import Architecture, Network
from ratle.training.base_agent import BaseAgent
from ratle.training.drivers import FOREVER, driver_for, new_rollout
from ratle_ir import Delta

#: Episodes here take their seeds from this one up: above those of evaluation, and below training's.
FIRST_SEED = 2**29
#: What starting an episode costs, in steps.
RESET_STEPS = 8


@dataclass(frozen=True)
class Contender:
    """A policy: a network, and its manner of choosing."""

    network: Network
    how: Record


def _network(agent: BaseAgent, advice: Delta, architecture: Architecture) -> Network:
    network = Network(agent.task.slots, len(agent.choices), architecture)
    network.relink(Linked(advice, (-1,) * len(advice.links), (), ()))
    return network


def itself(agent: BaseAgent) -> Contender:
    return Contender(agent.network, agent.learner.tested)


def alone(agent: BaseAgent, advice: Delta) -> Contender:
    """This advice as the `advice-only` learner follows it."""
    own = advice.model_copy(update={"links": tuple(link for link in advice.links if not link.added)})
    return Contender(_network(agent, own, Architecture()), selection(obey=True, epsilon=1.0))


def variant(agent: BaseAgent, advice: Delta) -> Contender:
    """The agent's policy, with these units and links in place of its own."""
    network = _network(agent, advice, replace(agent.network.architecture, copies=1, spares=0))
    network.net.dense[POLICY] = agent.network.net.dense[POLICY]
    network.net.standard[POLICY] = agent.network.net.standard[POLICY]
    return Contender(network, agent.learner.tested)


def can_play(agent: BaseAgent) -> bool:
    """An agent that was given one environment has none to spare, unless it was given `eval_env` too."""
    try:
        return bool(agent.choices and agent.task.eval_env)
    except TaskError:
        return False


class Log:
    """Notes what each player sees and does, after each turn of a rollout."""

    def __init__(self, rollout: Rollout) -> None:
        self._view, self._playing = rollout.current, rollout.clock["playing"]
        self._slots: list[bytes] = []
        self._allowed: list[bytes] = []
        self._actions: list[bytes] = []
        self._starts = [0]
        self.times: list[float] = []

    def note(self) -> None:
        self.times.append(time.perf_counter())
        if self._playing[0]:
            self._slots.append(self._view.batch.slots.tobytes())
            self._allowed.append(self._view.allowed.tobytes())
            self._actions.append(self._view.actions.tobytes())
        else:
            self._starts.append(len(self._slots))

    def experience(self) -> Experience:
        view, players = self._view, len(self._view.actions)

        def by_player(parts: list[bytes], like: np.ndarray) -> np.ndarray:
            steps = np.frombuffer(b"".join(parts), like.dtype).reshape(-1, *like.shape)
            return steps.swapaxes(0, 1).reshape(-1, *like.shape[1:])

        starts = np.tile(np.isin(np.arange(len(self._slots)), self._starts), players)
        return Experience(
            by_player(self._slots, view.batch.slots),
            by_player(self._allowed, view.allowed),
            by_player(self._actions, view.actions),
            starts,
            np.arange(len(starts)),
        )


class Match:
    """One contender's episodes. Episode n of every match with the same `series` starts alike."""

    def __init__(self, agent: BaseAgent, contender: Contender, series: int = 0) -> None:
        env, self._seed = agent.task.eval_env, FIRST_SEED + (agent.seed % 1024 * 8 + series) * 2**15
        self._rollout = new_rollout(contender.network, agent.task.players, self._seed, agent.episode_limit)
        self._driver = driver_for(env)(
            env, agent.task, agent.choices, contender.network, self._rollout, FixedPolicy(contender.how)
        )
        self._scores: list[float] = []
        self.log = Log(self._rollout)
        self.cost = 0  # in steps

    @property
    def scores(self) -> Doubles:
        return np.array(self._scores)

    def play(
        self, steps: int = FOREVER, episodes: int = FOREVER, *, limit: int = FOREVER, logged: bool = False
    ) -> "Match":
        """Start episodes until the cost or their count reaches these totals.

        An episode that would take the cost past `limit` is abandoned there, and has no score.
        """
        now = self._rollout.clock[0]
        while self.cost < min(steps, limit) and len(self._scores) < episodes:
            self._rollout.current.random[0] = ~np.uint64(self._seed + len(self._scores))
            before = int(now["steps"])
            last = min(FOREVER, before + limit - self.cost)
            self._driver.run(last, len(self._scores) + 1, self.log.note if logged else None)
            self.cost += int(now["steps"]) - before + RESET_STEPS
            if now["playing"]:
                now["playing"] = False
                self.log.note()
                break
            self._scores.append(float(now["score"]))
        return self


def step_seconds(agent: BaseAgent) -> float:
    """How long one step of the environment takes. A median, so a busy machine barely changes it."""
    for steps in (4, 200):
        match = Match(agent, itself(agent)).play(limit=steps, logged=True)
        seconds = float(np.median(np.diff(match.log.times)))
        if seconds > 2e-4:
            break
    return seconds


def advantage(scores: Doubles, others: Doubles) -> tuple[float, float]:
    """The mean lead in the episodes that both played, and its standard error."""
    count = min(len(scores), len(others))
    leads = scores[:count] - others[:count]
    if count < 2:
        return float(leads.sum()), float("inf")
    return float(leads.mean()), float(leads.std(ddof=1) / np.sqrt(count))
