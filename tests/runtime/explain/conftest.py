import pytest

import ratle
import ratlec
from benchmarks import known_rules


@pytest.fixture(scope="session")
def sorter():
    """Makes an agent for a task of `known_rules`, with this advice and this much training."""

    def make(pay, advice, steps=0, **options):
        agent = ratle.Agent(lambda: known_rules.Sorter(getattr(known_rules, pay)), **options)
        agent.advise(ratlec.compile_text(known_rules.VOCABULARY + advice))
        return agent.learn(steps)

    return make


@pytest.fixture(scope="session")
def mixed(sorter):
    """Trained on three good rules, a harmful one, and one that can't fire. Tests must not change it."""
    return sorter("three_ways", known_rules.MIXED_ADVICE, 5_000, discount=0.5)
