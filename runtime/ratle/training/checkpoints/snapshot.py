"""An agent's whole state as plain values and named arrays, and the way back."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from ratle.advice.fit import check_readable
from ratle.advice.linker import Linked
from ratle.envs.task import Description, Task
from ratle.errors import CheckpointError, SettingError
from ratle.learners import learner_class
from ratle.learners.bounds import Bound
from ratle.training.base_agent import A, BaseAgent
from ratle.training.checkpoints.migrations import FORMAT
from ratle.training.history import History
from ratle_ir import Delta

Arrays = dict[str, NDArray[Any]]


class Header(BaseModel, defer_build=True):
    format: int
    seed: int = Field(ge=0)
    learner: str
    settings: dict[str, Any]  # those that the user chose
    defaults: dict[str, Any]  # the rest, as they were
    task: Description
    history: History


@dataclass(frozen=True)
class Snapshot:
    """Each field of a record has its own array, `learner/fitted.updates`, so a migration can add one."""

    header: Header
    advice: Delta
    arrays: Arrays


def capture(agent: BaseAgent, *, copy: bool = True) -> Snapshot:
    """Without `copy`, the arrays are the agent's own, and good only until it next learns."""
    header = Header(
        format=FORMAT,
        seed=agent.seed,
        learner=agent.learner_name,
        settings=agent.settings.model_dump(mode="json", exclude_unset=True),
        defaults=agent.settings.model_dump(mode="json", exclude=agent.settings.model_fields_set),
        task=agent.task.description(),
        history=agent.history.fork(),
    )
    arrays = {name: x.copy() if copy else x for name, x in _arrays(agent).items()}
    return Snapshot(header, agent.advice, arrays)


def rebuild(cls: type[A], snapshot: Snapshot, task: Task, changes: Mapping[str, Any]) -> A:
    """A new agent in that state, but for `changes` to its settings."""
    header, advice = snapshot.header, snapshot.advice
    kind = learner_class(header.learner).Settings
    saved = header.defaults | header.settings
    check_names("setting", saved, kind.model_fields)
    settings = kind.parse({**saved, **changes})
    agent = cls(task, seed=header.seed, learner=header.learner, **dict(settings))
    agent.settings.model_fields_set.intersection_update(
        {*header.settings, *kind.parse(changes).model_fields_set}
    )
    if advice != agent.advice:
        check_readable(advice, task)
        linked = Linked(advice, (-1,) * len(advice.links), tuple(rule.id for rule in advice.rules), ())
        named = snapshot.arrays.get("network/named", agent.network.named)
        agent.adopt(linked, named.astype(np.int64, casting="equiv").reshape(task.slots.size))
    agent.env_state.restore(snapshot.arrays)
    check_names("array", snapshot.arrays, _arrays(agent))
    if misfit := _fill(agent, snapshot.arrays):
        now = settings.model_dump(mode="json")
        if changed := [f"`{key}`" for key, value in saved.items() if now[key] != value]:
            raise SettingError(
                f"a saved agent's {' or '.join(changed)} can't be changed like this: "
                "what it has learned would no longer fit. Start a new run"
            )
        raise CheckpointError(f"`{misfit}` doesn't fit the agent that the checkpoint describes")
    agent.rollout.clock[0]["limit"] = agent.episode_limit
    _check_bounds(agent)
    agent.history = header.history.fork()
    return agent


def check_names(kind: str, saved: Collection[str], needed: Collection[str]) -> None:
    """What a checkpoint lacks, or has to spare, is a migration's job. Nothing is filled in or dropped."""
    for name in needed:
        if name not in saved:
            raise CheckpointError(f"it lacks the {kind} `{name}`")
    for name in saved:
        if name not in needed:
            raise CheckpointError(f"it has the {kind} `{name}`, which this ratle doesn't know")


def _check_bounds(agent: BaseAgent) -> None:
    """Raise CheckpointError unless the agent's arrays are safe to hand to its kernel."""
    rollout, clock, last_action = agent.rollout, agent.rollout.clock, max(len(agent.choices) - 1, 0)
    bounds = [
        Bound("rollout/actions", rollout.current.actions, high=last_action),
        Bound("rollout/action_log", rollout.action_log, high=last_action),
        *(Bound(f"rollout/clock.{count}", clock[count]) for count in ("steps", "episodes", "first_seed")),
        Bound("rollout/clock.seed_lag", clock["seed_lag"], high=1),
        Bound("rollout/clock.cut", clock["cut"], low=1),
        Bound("rollout/clock.length", clock["length"], high=agent.steps),
        *(replace(bound, name=f"learner/{bound.name}") for bound in agent.learner.bounds()),
    ]
    for bound in bounds:
        if not bound.holds():
            raise CheckpointError(f"`{bound.name}` holds a number outside {bound.low} to {bound.high}")


def _arrays(agent: BaseAgent) -> Arrays:
    return {
        "network/layers": agent.network.table,
        "network/named": agent.network.named,
        **dict(_fields(_filled(agent))),
        **agent.env_state.arrays(),
    }


def _whole(agent: BaseAgent) -> Arrays:
    net, rollout, view = agent.network.net, agent.rollout, agent.rollout.current
    return {
        **{f"network/{name}": getattr(net, name) for name in ("links", "numbers", "dense", "standard")},
        **{f"learner/{name}": array for name, array in agent.learner.memory().items()},
        **{f"rollout/{name}": getattr(view, name) for name in ("allowed", "legal", "actions", "random")},
        "rollout/slots": view.batch.slots,
        "rollout/state": view.batch.state,
        "rollout/clock": rollout.clock,
        "rollout/action_log": rollout.action_log,
    }


def _filled(agent: BaseAgent) -> Arrays:
    """The agent's arrays, without the rows that hold nothing yet."""
    arrays = _whole(agent)
    arrays.update(
        {f"learner/{name}": agent.learner.used(name, x) for name, x in agent.learner.memory().items()}
    )
    arrays["rollout/action_log"] = agent.rollout.action_log[: agent.rollout.clock[0]["length"]]
    return arrays


def _fields(arrays: Arrays) -> Iterator[tuple[str, NDArray[Any]]]:
    for name, array in arrays.items():
        if array.dtype.names:
            yield from ((f"{name}.{field}", array[field]) for field in array.dtype.names)
        else:
            yield name, array


def _fill(agent: BaseAgent, saved: Arrays) -> str | None:
    """Copy saved arrays into a new agent. Returns the name of the first that doesn't fit."""
    if not np.array_equal(saved["network/layers"], agent.network.table):
        return "network/layers"
    for name, target in _fields(_whole(agent)):
        source = saved[name]
        if not source.ndim or source.shape[1:] != target.shape[1:] or source.dtype.kind != target.dtype.kind:
            return name
        target[: len(source)] = source[: len(target)]
    filled = _fields({name: x for name, x in _filled(agent).items() if name != "rollout/action_log"})
    return next((name for name, x in filled if len(saved[name]) != len(x)), None)
