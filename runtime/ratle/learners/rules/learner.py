"""The `rules` learner: Soar's reinforcement learning, in a network that holds nothing but the rules."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ratle.advice.linker import Linked
from ratle.envs.task import Task
from ratle.kernels.jit import Record
from ratle.learners.base import Learner, Settings
from ratle.learners.bounds import Bound
from ratle.learners.rules.step import CREDIT, RULE, SHARE, WAIT, Rules
from ratle.learners.rules.values import with_value
from ratle.network.acting import selection
from ratle.network.forward import POLICY
from ratle.network.model import Architecture, Network
from ratle_ir import ADVICE_WEIGHT, Delta, Link, Rule

# In the order of the kernel's constants.
DecayMode = Literal["normal", "exp", "log"]
Exploration = Literal["epsilon-greedy", "boltzmann", "softmax"]

#: Advice says only which actions are better, so one more value, common to all actions, takes up how
#: good things are in general. It changes no choice. Its links are the biases of the actions' totals.
BASELINE = Rule(id="#baseline", digest="")

_SOARS_NAMES = {
    "discount_rate": "discount",
    "learning_rate": "rate",
    "learning_policy": "policy",
    "eligibility_trace_decay_rate": "trace_decay",
    "eligibility_trace_tolerance": "trace_tolerance",
}


class RulesSettings(Settings):
    learning: bool = Field(True, description="whether the rules' values change")
    discount: float = Field(0.9, ge=0, le=1, description="what a reward is worth one step earlier")
    rate: float = Field(0.3, ge=0, le=1, description="the share of an error that one update removes")
    policy: Literal["sarsa", "q-learning"] = Field(
        "sarsa", description="learn from the next action, or the best"
    )
    trace_decay: float = Field(0.0, ge=0, le=1, description="lambda of the eligibility traces")
    trace_tolerance: float = Field(0.001, gt=0, description="a smaller trace is dropped")
    decay_mode: DecayMode = Field("normal", description="exp and log lower a rule's rate as it is updated")
    temporal_extension: bool = Field(True, description="carry an update across decisions that match no rule")
    temporal_discount: bool = Field(True, description="discount across those decisions")
    baseline: bool = Field(
        True, description="measure the strengths of .rtl advice from a learned level, not 0"
    )
    exploration: Exploration = Field("epsilon-greedy", description="how to choose in training")
    epsilon: float = Field(0.1, ge=0, le=1, description="the chance of a random action, if epsilon-greedy")
    epsilon_factor: float = Field(1.0, ge=0, le=1, description="multiplies epsilon at each step")
    epsilon_drop: float = Field(0.0, ge=0, description="is taken from epsilon at each step")
    temperature: float = Field(25.0, gt=0, description="of Boltzmann choice")
    temperature_factor: float = Field(1.0, ge=0, le=1, description="multiplies the temperature at each step")
    temperature_drop: float = Field(0.0, ge=0, description="is taken from the temperature at each step")

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        return super().parse({_SOARS_NAMES.get(key.replace("-", "_"), key): x for key, x in values.items()})

    def as_record(self, **others: float) -> Record:
        return super().as_record(
            off_policy=self.policy == "q-learning",
            decay_mode=get_args(DecayMode).index(self.decay_mode),
            exploration=get_args(Exploration).index(self.exploration),
        )


class Learned(NamedTuple):
    """A rule's value: a Soar rule's numeric preference, or the STRENGTH of advice."""

    rule: str
    updates: int
    value: float


class RulesLearner(Learner):
    """Its `settings` are those that the user gave, over those that the advice's source asked for."""

    Settings = RulesSettings
    settings: RulesSettings
    state: Rules

    def __init__(self, settings: RulesSettings, task: Task, actions: int, seed: int) -> None:
        super().__init__(settings, task, actions, seed)
        self.network = Network(task.slots, actions, Architecture(crisp=True))
        self._tuned: list[Rule] = []
        self.state = self._new_state()

    def link(self, linked: Linked) -> None:
        chosen = self.settings.model_dump(exclude_unset=True)
        self.settings = RulesSettings.parse({**dict(self.settings), **linked.advice.settings, **chosen})
        self.settings.model_fields_set.intersection_update(chosen)
        old, removed = self.state, set(linked.removed)
        rows = {rule.id: at for at, rule in enumerate(self._tuned) if rule.id not in removed}
        level = self.network.net.links[POLICY, self._biases()[:1]]
        self.network.relink(linked)
        self.state = self._new_state()
        if BASELINE in self._tuned[-1:]:
            self.network.net.links[POLICY, self._biases()] = level
        kept = [(at, rows[rule.id]) for at, rule in enumerate(self._tuned) if rule.id in rows]
        _carry_over(old, self.state, *np.array(kept, np.int64).reshape(-1, 2).T)

    def _biases(self) -> list[int]:
        first = self.network.layout.wiring.totals
        links: list[int] = self.network.layout.wiring.starts[first : first + self.network.actions].tolist()
        return links

    def _new_state(self) -> Rules:
        shares, links = self._shares()
        rules = np.zeros(len(links), RULE)
        rules["link"], rules["updates"] = links, [rule.updates or 0 for rule in self._tuned]
        return Rules(
            rules=rules,
            shares=shares,
            credits=np.zeros((self.task.players, len(rules)), CREDIT),
            waits=np.zeros(self.task.players, WAIT),
            settings=self.settings.as_record(),
            exploring=selection(),
        )

    def _shares(self) -> tuple[Record, list[int]]:
        """The table of links, and a link of each rule that has a value. Those rules become `_tuned`."""
        advice, layout = self.network.advice, self.network.layout
        actions = {f"action:{action.name}": (at, -1) for at, action in enumerate(advice.actions)}
        actions |= {f"set:{control.name}": (-1, at) for at, control in enumerate(advice.controls)}
        rules = {rule.id: rule for rule in advice.rules}
        owned: dict[str, list[tuple[int, tuple[int, int], float]]] = defaultdict(list)
        for link, at in zip(advice.links, layout.link_at.tolist(), strict=True):
            if link.target in actions and link.rules and (share := _share(link, rules[link.rules[0]])):
                owned[link.rules[0]].append((at, actions[link.target], share))
        self._tuned = [rule for rule in advice.rules if rule.id in owned]
        if self.settings.baseline and not all(rule.exact for rule in self._tuned):
            self._tuned.append(BASELINE)
            owned[BASELINE.id] = [
                (link, (action, -1), ADVICE_WEIGHT) for action, link in enumerate(self._biases())
            ]
        table = [(-1, -1, -1, 0.0, 0)] * len(layout.wiring.given)
        for number, rule in enumerate(self._tuned):
            ring = owned[rule.id]
            for place, (at, target, share) in enumerate(ring):
                table[at] = number, *target, share, ring[place - 1][0]
        return np.array(table, SHARE), [owned[rule.id][0][0] for rule in self._tuned]

    def memory(self) -> dict[str, NDArray[Any]]:
        return {
            "updates": self.state.rules["updates"],
            "credits": self.state.credits,
            "waits": self.state.waits,
        }

    def bounds(self) -> list[Bound]:
        state = self.state
        return [
            Bound("updates", state.rules["updates"]),
            Bound("credits.member", state.credits["member"], high=len(state.rules) - 1),
            Bound("waits.count", state.waits["count"], high=len(state.rules)),
        ]

    def values(self) -> list[Learned]:
        """Each rule that advises an action, in the order given, as it now stands."""
        links, updates = self.state.rules["link"], self.state.rules["updates"].tolist()
        values = (self.network.net.links[POLICY, links] / self.state.shares["share"][links] + 0.0).tolist()
        rows = zip(self._tuned, updates, values, strict=True)
        return [Learned(rule.id, count, value) for rule, count, value in rows if rule is not BASELINE]

    def refined(self) -> Delta:
        """The advice with these values in its rules, and the settings that they were learned under."""
        advice, learned = self.network.advice, {row.rule: row[1:] for row in self.values()}
        rules = tuple(with_value(x, *learned[x.id]) if x.id in learned else x for x in advice.rules)
        settings = self.settings.model_dump(exclude={"episode_limit", "baseline"})
        return advice.model_copy(
            update={"rules": rules, "forgets": (), "learner": "rules", "settings": settings}
        )


def _share(link: Link, rule: Rule) -> float:
    """A link's weight for each unit of its rule's value. At STRENGTH 0 only the sign of zero is left."""
    if rule.exact:
        return 1.0
    return link.weight / rule.strength if rule.strength else math.copysign(ADVICE_WEIGHT, link.weight)


def _carry_over(old: Rules, new: Rules, rows: NDArray[np.int64], origins: NDArray[np.int64]) -> None:
    """Give the rules that stay their counts, their traces and their parts in the choices that wait."""
    new.rules["updates"][rows] = old.rules["updates"][origins]
    new.credits[:, rows] = old.credits[:, origins]
    new.waits[...] = old.waits
    for credits, wait in zip(new.credits, new.waits, strict=True):
        members = np.flatnonzero(credits["listed"])
        credits["member"][: len(members)] = members
        wait["count"], wait["waiting"] = len(members), credits["shares"].any()
