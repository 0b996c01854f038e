"""Stable-Baselines3's own `evaluate_policy` must score our agents as they score themselves.

It needs torch, so `make test-sb3` runs it in the peers' venv, apart from the suite.
"""

import gymnasium
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from examples.greenhouse.greenhouse import make_env
from tests.runtime.support import EXAMPLES, STATEFUL, advised

COPIES, EACH, SEED = 4, 2, 100
CASES = {
    "plans and memory": (lambda: gymnasium.make("MountainCar-v0"), STATEFUL),
    "a Discrete observation": (
        lambda: gymnasium.make("FrozenLake-v1"),
        (EXAMPLES / "frozen_lake.rtl").read_text(),
    ),
    "a Tuple observation": (
        lambda: gymnasium.make("Blackjack-v1"),
        "INPUT Sum INTEGER IN [0, 31] ACTION Stick, Hit IF Sum < 17 THEN Hit END",
    ),
    "a Dict observation": (make_env, (EXAMPLES / "greenhouse" / "advice.rtl").read_text()),
    "named points": (lambda: gymnasium.make("Pendulum-v1"), (EXAMPLES / "pendulum.rtl").read_text()),
}


class InTurn(gymnasium.Wrapper):
    """Starts its episodes from given seeds, so that they are those that the agent plays by itself."""

    def __init__(self, env, first):
        super().__init__(env)
        self.next_seed = first

    def reset(self, *, seed=None, options=None):
        self.next_seed += COPIES
        return self.env.reset(seed=self.next_seed - COPIES)


def check(name, make, text):
    agent = advised(make, text).learn(2000)
    envs = DummyVecEnv([lambda at=at: Monitor(InTurn(make(), SEED + at)) for at in range(COPIES)])
    theirs, _ = evaluate_policy(agent, envs, n_eval_episodes=COPIES * EACH, return_episode_rewards=True)
    ours = agent.evaluate(COPIES * EACH, SEED)
    gap = max(abs(one - other) for one, other in zip(sorted(theirs), sorted(ours), strict=True))
    assert gap < 1e-3, (name, theirs, ours)
    print(f"{name}: the same {len(ours)} returns, with a mean of {ours.mean():.1f}")


if __name__ == "__main__":
    for name, case in CASES.items():
        check(name, *case)
