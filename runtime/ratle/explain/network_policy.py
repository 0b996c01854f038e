"""Policies that run on RATLE's own network: an agent's, its variants, and advice on its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ratle.advice.linker import Linked
from ratle.envs.sharing import EnvState
from ratle.envs.task import Env
from ratle.explain.activations import Activations, activations, has_state, real_controls
from ratle.explain.conclusions import Conclusions
from ratle.explain.experience import Experience, sample_replay
from ratle.explain.parts import is_advice
from ratle.explain.policy import ActionValues, Environment, Episode, Step, Watch, best
from ratle.kernels.jit import Doubles, Record
from ratle.learners.memory import Memory
from ratle.learners.stepping import FixedPolicy
from ratle.network.acting import selection
from ratle.network.forward import POLICY
from ratle.network.model import Architecture, Network
from ratle.training.base_agent import BaseAgent
from ratle.training.drivers import FOREVER, PythonDriver, driver_for, new_rollout
from ratle_ir import Delta, Link


class NetworkPolicy:
    """A network, with the `acting.selection` by which it plays and that by which it ranks actions."""

    def __init__(self, environment: Environment, network: Network, played: Record, greedy: Record) -> None:
        self.environment, self.network, self._played, self._greedy = environment, network, played, greedy
        self._drivers: dict[tuple[int, float], PythonDriver] = {}

    def action_values(self, experience: Experience) -> ActionValues:
        network, way = self.network, self._greedy[0]
        links = [link for link in network.trained().links if is_advice(link)] if way.obey else []
        found = activations(network, experience, [link.source for link in links])
        values, options, blind = found.q, found.legal, way.epsilon == 1
        if way.obey:
            totals = advised(network, found, links)
            options = best(totals, options)
            values = totals if blind else values
        top = best(values, options)
        values = np.where(found.legal, values, -np.inf)
        ranked = ActionValues(values, top / np.maximum(top.sum(0), 1), found.legal)
        if network.advice.is_continuous:
            return replace(ranked, controls=real_controls(network, experience, self._greedy))
        return ranked

    def play(
        self, env: Env, seed: int, *, steps: int = FOREVER, epsilon: float = 0.0, watch: Watch | None = None
    ) -> Episode:
        """An action that `watch` writes into its step is the one that is taken."""
        driver = self._driver(env, epsilon)
        view, now = driver.rollout.current, driver.rollout.clock[0]
        now["steps"], now["episodes"], now["playing"], now["first_seed"] = 0, 0, False, seed
        view.random[0] = ~np.uint64(seed)
        step = Step(view.batch.slots, view.allowed, view.actions)
        driver.run(steps, 1, watch and (lambda: watch(step if now["playing"] else None)))
        return Episode(int(now["steps"]), float(now["score"]), not now["playing"])

    def _driver(self, env: Env, epsilon: float) -> PythonDriver:
        if (key := (id(env), epsilon)) not in self._drivers:
            place, network = self.environment, self.network
            how = selection(epsilon=epsilon, obey=self._played[0].obey) if epsilon else self._played
            rollout = new_rollout(network, place.task.players, 0, place.episode_limit)
            state = EnvState.for_evaluation(place.statistics)
            self._drivers[key] = driver_for(env)(
                env, place.task, place.actions, network, rollout, FixedPolicy(how), state
            )
        return self._drivers[key]


class AgentPolicy(NetworkPolicy):
    """An agent as an `AdvisedPolicy`. It holds until the agent next learns or is advised."""

    def __init__(self, agent: BaseAgent) -> None:
        environment = Environment(
            agent.task, agent.choices, agent.episode_limit, agent.seed, agent.env_state.statistics
        )
        super().__init__(environment, agent.network, agent.learner.tested, agent.learner.greedy)
        self.advice, self.steps, self.history = agent.advice, agent.steps, agent.history
        self.learns, self._learner = agent.learner.learns, agent.learner
        self.obeys_advice = bool(agent.learner.tested[0].obey)

    def trained_advice(self) -> Delta:
        return self.network.trained()

    def learned_rules(self) -> Delta | None:
        return self._learner.refined()

    def remembered(self, most: int) -> Experience | None:
        memory = getattr(self._learner.state, "memory", None)
        if isinstance(memory, Memory) and memory.marks[0].written:
            return sample_replay(memory, most, whole_episodes=has_state(self.network))
        return None

    def variant(self, advice: Delta) -> NetworkPolicy:
        own = self.network
        network = network_of(self.environment, advice, replace(own.architecture, copies=1, spares=0))
        network.encode(own.named)
        network.net.dense[POLICY] = own.net.dense[POLICY]
        network.net.standard[POLICY] = own.net.standard[POLICY]
        return NetworkPolicy(self.environment, network, self._played, self._greedy)


def network_of(environment: Environment, advice: Delta, architecture: Architecture | None = None) -> Network:
    """A network with exactly these units and links, and by default nothing else."""
    network = Network(environment.task.slots, len(environment.actions), architecture or Architecture())
    network.relink(Linked(advice, (-1,) * len(advice.links), (), ()))
    return network


def advice_only(environment: Environment, advice: Delta) -> NetworkPolicy:
    """This advice as the `advice-only` learner follows it."""
    own = advice.model_copy(update={"links": tuple(link for link in advice.links if not link.added)})
    how = selection(obey=True, epsilon=1.0)
    return NetworkPolicy(environment, network_of(environment, own), how, how)


def advised(network: Network, found: Activations, links: Sequence[Link]) -> Doubles:
    """[action, row]: how much these links favour each action, from the sources that fire."""
    return Conclusions(network, found.experience.observations, found.cells).of(links).votes
