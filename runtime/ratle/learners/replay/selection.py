"""Policy selection, between episodes: who plays the next one, and when the policy changes.

Episodes explore, or test a candidate against the policy. A candidate is the smoothed weights, or the advice
alone with a mutation of its numbers. All of them count as training, and feed the replay.
"""

from typing import Any

import numpy as np

from ratle.envs.task import OPEN_LIMIT
from ratle.kernels.jit import Record, record
from ratle.learners.replay import search
from ratle.learners.replay.paired_test import add_pair, new_test, verdict
from ratle.learners.replay.settings import ReplaySettings
from ratle.learners.replay.state import ADVICE, CANDIDATE, ONLINE, SMOOTHED, TARGET, Replay
from ratle.network import dense
from ratle.network.acting import selection
from ratle.network.forward import POLICY
from ratle.network.model import Network

#: What episodes are spent on.
EXPLORING, LEARNED, SEARCH = range(3)
#: How a copy of the weights chooses: as `advice-only` does, greedily, or by the soft policy.
OBEDIENT, GREEDY, SOFT = range(3)
SELECTIONS = (selection(obey=True, epsilon=1.0), selection(), selection(temperature=1.0))
#: A greedy candidate weighs Q against the advice so many times as much as the soft policy does.
BOLDNESS = 3.0
#: Episodes that may never end are cut after at least so many steps, so that tests do.
FIRST_CUT = 1_000
#: Each activity's steps at the start. Weights that have seen nothing are not worth a test.
_FIRST_TURNS = (0.0, FIRST_CUT, 0.0)


def _status() -> Record:
    return record(
        activity=EXPLORING,  # that of the episode in progress
        candidate_score=0.0,  # in the first episode of a pair
        candidate_choice=OBEDIENT,
        candidate_unit=1.0,  # the factor from rewards to its Q values
        policy_choice=OBEDIENT,
        policy_unit=1.0,
        policy_best=-np.inf,  # its best score
        floor_episodes=0,  # those of the advice as given
        floor_low=np.inf,  # and the range of their scores
        floor_high=-np.inf,
        changes=0,  # of the policy
        changed_at=0,  # the step
        unbeaten=True,  # the policy is the advice as it was given
        untried=False,  # new advice has yet to be tested against the policy
        failures=0,  # of the search, since its last success
        mutations=0,
        mirrored=False,  # its last mutation is the reverse of the one before
        soft_score=0.0,  # of the last episode that explored
        longest=0,  # the steps of the longest episode that was not cut
        worst=np.inf,  # of any
        best=-np.inf,
        stuck=False,  # greedy candidates are, so the next is soft
    )


class Selector:
    """Holds arrays and nothing else, so that a checkpoint can fall anywhere."""

    def __init__(self, settings: ReplaySettings, network: Network, seed: int) -> None:
        self.settings, self.network, self._seed = settings, network, seed
        self.status, self.tests = _status(), new_test().repeat(3)
        self._coordinates = np.zeros(0, np.int64)
        self.spent = np.array(_FIRST_TURNS)  # each activity's steps, divided by its share
        self.mutation = np.zeros(network.net.links.shape[1])  # to try next, if any

    def advised(self, learner: Replay, new: Any, *, withdrawn: bool) -> None:
        """Take on changed advice, with `new` links.

        A policy that won its place gives them no say until they win a test. But if rules are `withdrawn`
        it has changed anyway, and needs whatever replaces them.
        """
        net, now, layout = self.network.net, self.status[0], self.network.layout
        now["unbeaten"] = now["policy_choice"] == OBEDIENT and (withdrawn or now["unbeaten"])
        now["untried"] = not now["unbeaten"] and bool(self.network.advice.links)
        now["floor_episodes"], now["floor_low"], now["floor_high"] = 0, np.inf, -np.inf
        now["policy_best"] = -np.inf
        if now["unbeaten"]:
            net.links[POLICY] = np.where(net.links[POLICY], net.links[POLICY], net.links[ADVICE])
        elif not withdrawn:
            to_action = (layout.nodes >= len(self.network.advice.units)) & (net.wiring.rate_factor > 0)
            net.links[POLICY, new & to_action] = 0
        now["activity"], now["failures"], learner.episode["weights"] = EXPLORING, 0, ONLINE
        self._coordinates = search.coordinates(self.network, np.random.default_rng(self._seed))
        self.tests[:], now["mutations"] = new_test(), 0
        self.spent[:], self.mutation = _FIRST_TURNS, np.zeros(net.links.shape[1] + net.numbers.shape[1])

    def between_episodes(self, learner: Replay, clock: Any) -> None:
        """Take in the episode that has ended, and set up the next."""
        now, episode = self.status[0], learner.episode[0]
        score, played, activity = float(episode["score"]), episode["weights"], now["activity"]
        if (share := self._shares()[activity]) > 0:
            self.spent[activity] += clock["length"] / share
        now["worst"], now["best"] = min(now["worst"], score), max(now["best"], score)
        if clock["length"] < clock["cut"]:
            now["longest"] = max(now["longest"], clock["length"])
        clock["seed_lag"] = paired = played == CANDIDATE and activity != EXPLORING
        if paired:
            now["candidate_score"] = score
            self._play(learner, POLICY, now["policy_choice"])
            return
        if played == POLICY:
            self._note_policy(score)
            self._judge(learner, now["candidate_score"] - score, clock["steps"])
        else:
            now["soft_score"] = score
        self.set_cut(clock)
        self._plan(learner, clock)

    def set_cut(self, clock: Any) -> None:
        """A cut episode's score can mislead, so a task that is known to end gets room to do so."""
        least = FIRST_CUT if clock["episodes"] else 3 * FIRST_CUT
        cut = max(least, self.settings.smoothing * clock["steps"], 2 * self.status[0]["longest"])
        clock["cut"] = OPEN_LIMIT if clock["limit"] < OPEN_LIMIT else cut

    def _note_policy(self, score: float) -> None:
        now = self.status[0]
        now["policy_best"] = max(now["policy_best"], score)
        if now["unbeaten"]:
            now["floor_episodes"] += 1
            now["floor_low"], now["floor_high"] = min(now["floor_low"], score), max(now["floor_high"], score)

    def _is_clear(self, score: float, penalty: float) -> bool:
        """Whether a score is above all the advice's by more than luck explains, or there is no advice."""
        now = self.status[0]
        spread = now["floor_high"] - now["floor_low"]
        known = now["floor_episodes"] >= self.settings.evidence + 1 and spread > 0
        return not self.network.advice.links or bool(
            known and score - now["floor_high"] > max(spread, penalty)
        )

    def _play(self, learner: Replay, copy: int, choice: int) -> None:
        learner.episode["weights"], learner.how[...] = copy, SELECTIONS[choice]

    def _shares(self) -> tuple[float, float, float]:
        """The search gets less as it keeps failing, and nothing where it could only propose the policy."""
        now, settings = self.status[0], self.settings
        useful = bool(self.network.advice.links) and (
            now["policy_choice"] != OBEDIENT or len(self._coordinates) > 0
        )
        useful &= settings.exploring < 1
        return settings.exploring, 1 - settings.exploring, useful * settings.search / (1 + now["failures"])

    def _plan(self, learner: Replay, clock: Any) -> None:
        """The activity that is furthest behind its share goes next.

        But a test that has begun well goes on, and one begins when exploring beats the policy's best score.
        """
        now, shares = self.status[0], self._shares()
        if self.settings.exploring == 1:
            self._propose_learned(learner)
            self._accept(LEARNED, clock["steps"])
        activity = min((x for x in range(3) if shares[x] > 0), key=self.spent.__getitem__)
        for idle in (x for x in range(3) if not shares[x]):
            self.spent[idle] = self.spent[activity]
        if now["untried"] and self.settings.exploring < 1:
            activity = SEARCH
        elif 0 < self.tests[now["activity"]]["pairs"] < 2 * self._evidence():
            activity = now["activity"]
        elif (
            shares[LEARNED]
            and now["activity"] == EXPLORING
            and now["soft_score"] > now["policy_best"] > -np.inf
        ):
            activity = LEARNED
        blind = now["best"] == now["worst"] and not now["untried"]
        if blind and activity == LEARNED:
            activity, self.spent[LEARNED] = EXPLORING, self.spent[EXPLORING]
        if blind and self.settings.noise and clock["episodes"] % 2 == 0:
            self._perturb(learner, clock["episodes"])
            now["activity"] = EXPLORING
            self._play(learner, CANDIDATE, SOFT)
            return
        if activity == LEARNED:
            self._propose_learned(learner)
        elif activity == SEARCH:
            self._propose_advice(learner, clock["episodes"])
        now["activity"] = activity
        self._play(learner, ONLINE if activity == EXPLORING else CANDIDATE, now["candidate_choice"])

    def _evidence(self) -> float:
        """One more pair is asked against the advice as given, below which the policy should never fall."""
        return self.settings.evidence + bool(self.status[0]["unbeaten"])

    def _perturb(self, learner: Replay, episodes: int) -> None:
        """Parameter noise (Plappert et al., 2018): logits that are a random function of the state.

        While every episode scores the same, Q says nothing, and random actions cancel out.
        """
        network, random = self.network, np.random.default_rng([self._seed, episodes])
        network.copy(ONLINE, CANDIDATE)
        weights = random.normal(size=network.layer(-1).shape)
        network.set_layer(-1, weights, CANDIDATE)
        slots, state = search.sample(learner.memory, self.settings.batch, random)
        first = network.table[-1, dense.UNIT]
        logits = network.evaluate(slots, state, CANDIDATE).layers.values[:, first : first + weights.shape[1]]
        weights[-1] -= logits.mean(0)
        network.set_layer(-1, weights * self.settings.noise / (logits.std(0) + 1e-6), CANDIDATE)

    def _propose_learned(self, learner: Replay) -> None:
        """Its outputs are logits. It is greedy, unless that gets stuck where exploring doesn't."""
        now, fitted = self.status[0], learner.fitted[0]
        tau = fitted["tau"] / (1 if now["stuck"] else BOLDNESS)
        self.network.copy(SMOOTHED, CANDIDATE, outputs=1 / tau)
        now["candidate_choice"] = SOFT if now["stuck"] else GREEDY
        now["candidate_unit"] = fitted["unit"] / tau

    def _propose_advice(self, learner: Replay, episodes: int) -> None:
        network, now, net = self.network, self.status[0], self.network.net
        network.copy(ADVICE, CANDIDATE, outputs=0.0)
        now["candidate_choice"], now["candidate_unit"] = OBEDIENT, 1.0
        if not now["untried"] and len(self._coordinates):
            if not self.mutation.any():
                random = np.random.default_rng([self._seed, episodes])
                states = search.sample(learner.memory, self.settings.batch, random)
                size = self.settings.search_step * random.choice((-1, 1)) * 2 ** random.uniform(-1, 1)
                place = self._coordinates[now["mutations"] % len(self._coordinates)]
                self.mutation[:] = search.mutation(network, place, size, *states)
                now["mirrored"], now["mutations"] = False, now["mutations"] + 1
            links, numbers = np.split(self.mutation, [net.links.shape[1]])
            net.links[CANDIDATE] += links
            net.numbers[CANDIDATE] = [
                x.within(value)
                for x, value in zip(network.layout.numbers, net.numbers[ADVICE] + numbers, strict=True)
            ]

    def _judge(self, learner: Replay, lead: float, step: int) -> None:
        now = self.status[0]
        source, test = now["activity"], self.tests[now["activity"]]
        add_pair(test, lead)
        penalty = learner.fitted[0]["penalty"]
        found = verdict(test, self._evidence(), penalty)
        if lead >= 0 and self._is_clear(now["candidate_score"], penalty) and (lead or source == LEARNED):
            found = "accept"  # Little is at stake, and newer weights are usually better.
        if source == LEARNED and now["candidate_choice"] == GREEDY:
            now["stuck"] = now["candidate_score"] <= now["worst"] < now["soft_score"]
        elif source == LEARNED:
            now["stuck"] = found != "reject" and lead != 0
        else:
            failing = found == "reject" or test["pairs"] > 2 * self._evidence()
            now["failures"] = 0 if found == "accept" else now["failures"] + failing
            found = "reject" if found == "continue" and test["pairs"] > 4 * self._evidence() else found
            if found != "continue":  # What helped is tried again, and what didn't is tried in reverse.
                self.mutation *= 1 if found == "accept" else 0 if now["mirrored"] else -1
                now["mirrored"], now["untried"] = True, False
        if found == "accept":
            self._accept(source, step)
        elif found == "reject":
            self.tests[source] = new_test()[0]

    def _accept(self, source: int, step: int) -> None:
        """Make the candidate the policy. Numbers that the search found become the prior's too."""
        net, now = self.network.net, self.status[0]
        self.network.copy(CANDIDATE, POLICY)
        self.tests[:] = new_test()
        now["policy_choice"], now["policy_unit"] = now["candidate_choice"], now["candidate_unit"]
        now["changes"], now["changed_at"], now["unbeaten"] = now["changes"] + 1, step, False
        now["policy_best"] = now["candidate_score"]
        if source == SEARCH:
            copies = [ADVICE, ONLINE, TARGET, SMOOTHED]
            net.links[copies], net.numbers[copies] = net.links[CANDIDATE], net.numbers[CANDIDATE]
