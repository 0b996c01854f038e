"""The `replay` learner's step: act, remember, and learn."""

from ratle.kernels.jit import apart, inline
from ratle.learners.memory import CUT, TERMINAL, remember
from ratle.learners.replay.dynamics import note_change
from ratle.learners.replay.scales import note_observation, note_reward
from ratle.learners.replay.soft_policy import random_run, soft_policy
from ratle.learners.replay.state import ONLINE, Replay
from ratle.learners.replay.update import annealed, learn
from ratle.learners.stepping import CONTINUED, STARTED, TERMINATED, Rollout, step
from ratle.network.acting import FINE, View, bonus, choose, commit, draw, perceive
from ratle.network.forward import Net

__all__ = ["Replay"]  # importing it from here registers its step


@apart
def _step(learner: Replay, net: Net, rollout: Rollout, reward: float, event: int) -> int:
    view, episode = rollout.current, learner.episode[0]
    if event == STARTED:
        _start_episode(learner)
    status = perceive(net, episode.weights, view, len(view.actions), event <= CONTINUED)
    if status != FINE:
        return status
    for player in range(len(view.actions)):
        action, random = TERMINAL if event == TERMINATED else CUT, False
        if event <= CONTINUED:
            action, random = _act(learner, net, view, player)
        remember(learner.memory, view, player, action, reward, random)
        note_observation(learner.seen, view.batch.slots[player], learner.memory.marks[0].written)
        if event != STARTED:
            note_change(learner.model, learner.memory)
        if event <= CONTINUED:
            commit(net, view, player, action)
    if event != STARTED:
        note_reward(learner.fitted, reward + bonus(view, 0))
        episode.score += reward + bonus(view, 0)
        learn(learner, net, event > CONTINUED, view.random)
    return FINE


step.register(Replay, _step)


@inline
def _act(learner: Replay, net: Net, view: View, player: int) -> tuple[int, bool]:
    """An action, and whether it is a random one. Only the online weights explore."""
    if learner.episode[0].weights != ONLINE:
        return choose(net, learner.episode[0].weights, view, player, learner.how), False
    epsilon = learner.settings[0].epsilon * annealed(learner, learner.fitted[0].rewards)
    action = random_run(view, player, learner.repeats[player], epsilon)
    if action >= 0:
        return action, True
    soft_policy(net, view.batch, player, view.legal[player], learner.fitted[0].tau, view.odds)
    return draw(view.odds, view.random), False


@inline
def _start_episode(learner: Replay) -> None:
    """If the last one was abandoned, mark its end, so that no return runs on into this one."""
    memory, learner.episode[0].score = learner.memory, 0.0
    for player in range(memory.marks[0].players):
        learner.repeats[player, 1] = 0
        if memory.marks[0].written:
            fact = memory.facts[(memory.marks[0].written - 1 - player) % len(memory.facts)]
            fact.action = CUT if fact.action >= 0 else fact.action
