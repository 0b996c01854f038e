"""Whatever the advice, a review ends in rules that compile and in shares that add up."""

import random

import gymnasium
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import ratle
import ratlec
from ratle.explain.activations import activations
from ratle.explain.episodes import sample_states
from ratle.explain.network_policy import AgentPolicy, advice_only
from ratle.explain.refining.fitting import Edits, fit
from ratle.explain.refining.objective import Effort, Objective
from ratle.explain.refining.regret import Regret
from ratle.explain.refining.source import source_of
from ratle.explain.review import review
from tests.compiler.interpreter import VOCABULARY, observe
from tests.compiler.programs import programs, text_of

NAMES = ("P", "Q", "N", "M", "Color", "X", "Y", "Zero", "Pines", "Oaks")


class Lottery(gymnasium.Env):
    """It has a fourth action, which no generated NEVER forbids."""

    observation_space = gymnasium.spaces.Box(-1, 100, (len(NAMES),))
    action_space = gymnasium.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        self.chance, self.left = random.Random(seed), 10
        return self._draw(), {}

    def _draw(self):
        self.seen = observe(self.chance)
        return np.float32([self.seen[name] for name in NAMES])

    def step(self, action):
        reward = float(action == (self.seen["P"] if self.seen["X"] > 4 else 2))
        self.left -= 1
        return self._draw(), reward, not self.left, False, {}


@settings(max_examples=6, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(programs(never_reads_terms=False), st.sampled_from(["replay", "thesis", "rules"]), st.booleans())
def test_any_advice_can_be_reviewed(parts, learner, forget):
    agent, deltas = ratle.Agent(Lottery, learner=learner), []
    for part in parts:
        vocabulary = "" if deltas else VOCABULARY.replace("ACTION A, B, C", "ACTION A, B, C, D")
        deltas.append(ratlec.compile_text(vocabulary + text_of(part[:4] if deltas else part), after=deltas))
        agent.advise(deltas[-1])
    if forget:
        agent.advise(ratlec.compile_text(f"FORGET {parts[0][0][0]}", after=deltas))
    policy = AgentPolicy(agent.learn(400))
    found = review(policy, worth=True, episodes=2, care=0.05)

    assert sorted(rule for x in found.verdicts for rule in x.rules) == sorted(
        x.id for x in agent.advice.rules
    )
    assert all(0 <= (x.followed_weighted or 0) <= 1 + 1e-9 and 0 <= x.fires <= 1 for x in found.verdicts)
    printed = ratlec.compile_text(ratlec.decompile(found.refinement.advice))
    assert {rule.id for rule in printed.rules} >= {rule.id for rule in found.refinement.advice.rules}
    explained = agent.explain(Lottery().reset(seed=0)[0])
    assert explained.rest + sum(explained.rules.values()) == pytest.approx(explained.q)

    # Edits that cost next to nothing try every kind, and none may touch what is forbidden.
    program, states = source_of(agent.advice), sample_states(policy, 300)
    regret = Regret.against(policy, agent.advice, states, 0.9)
    edited = fit(regret.of(program), Objective(regret, 1e-4 * regret.total, Effort(1_000)), Edits.ALL).program
    before, after = (
        activations(advice_only(policy.environment, advice).network, states).legal
        for advice in (agent.advice, ratlec.compile_text(edited.text))
    )
    assert np.array_equal(before, after)
