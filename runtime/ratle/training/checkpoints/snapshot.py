"""An agent's whole state as plain values and named arrays, and the way back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from ratle.advice.fit import check_fit
from ratle.advice.linker import Linked
from ratle.envs.task import Description, Task
from ratle.errors import CheckpointError, SettingError
from ratle.learners import learner_class
from ratle.training.base_agent import A, BaseAgent
from ratle.training.checkpoints.bounds import check_bounds
from ratle.training.history import History
from ratle_ir import Delta

FORMAT = 1
Arrays = dict[str, NDArray[Any]]


class Header(BaseModel, defer_build=True):
    format: int = FORMAT
    seed: int = Field(ge=0)
    learner: str
    settings: dict[str, Any]  # those that the user chose
    defaults: dict[str, Any]  # the rest, as they were
    task: Description
    history: History


@dataclass(frozen=True)
class Snapshot:
    """Each field of a record has its own array, `learner/tally.updates`, so a release can add one."""

    header: Header
    advice: Delta
    arrays: Arrays


def capture(agent: BaseAgent, *, copy: bool = True) -> Snapshot:
    """Without `copy`, the arrays are the agent's own, and good only until it next learns."""
    header = Header(
        seed=agent.seed,
        learner=agent.learner_name,
        settings=agent.settings.model_dump(mode="json", exclude_unset=True),
        defaults=agent.settings.model_dump(mode="json", exclude=agent.settings.model_fields_set),
        task=agent.task.description(),
        history=agent.history.fork(),
    )
    arrays = {"network/layers": agent.network.table, **dict(_fields(_filled(agent)))}
    return Snapshot(header, agent.advice, {name: x.copy() if copy else x for name, x in arrays.items()})


def rebuild(cls: type[A], snapshot: Snapshot, task: Task, changes: Mapping[str, Any]) -> A:
    """A new agent in that state, but for `changes` to its settings."""
    header, advice = snapshot.header, snapshot.advice
    kind = learner_class(header.learner).Settings
    saved = {
        key: value for key, value in header.defaults.items() if key in kind.model_fields
    } | header.settings
    settings = kind.parse({**saved, **changes})
    agent = cls(task, seed=header.seed, learner=header.learner, **dict(settings))
    agent.settings.model_fields_set.intersection_update(
        {*header.settings, *kind.parse(changes).model_fields_set}
    )
    if advice != agent.advice:
        check_fit(advice.model_copy(update={"environment": None}), task)
        agent.adopt(Linked(advice, (-1,) * len(advice.links), tuple(rule.id for rule in advice.rules), ()))
    if misfit := _fill(agent, snapshot.arrays):
        now = settings.model_dump(mode="json")
        if changed := [f"`{key}`" for key, value in saved.items() if now[key] != value]:
            raise SettingError(
                f"a saved agent's {' or '.join(changed)} can't be changed like this: "
                "what it has learned would no longer fit. Start a new run"
            )
        raise CheckpointError(f"`{misfit}` doesn't fit the agent that the checkpoint describes")
    agent.rollout.clock[0]["limit"] = agent.episode_limit
    check_bounds(agent, dict(_fields(_filled(agent))))
    agent.history = header.history.fork()
    return agent


def _whole(agent: BaseAgent) -> Arrays:
    net, rollout, view = agent.network.net, agent.rollout, agent.rollout.current
    return {
        **{f"network/{name}": getattr(net, name) for name in ("links", "dense", "standard")},
        **{f"learner/{name}": array for name, array in agent.learner.memory().items()},
        **{f"scene/{name}": getattr(view, name) for name in ("allowed", "legal", "actions", "random")},
        "scene/slots": view.batch.slots,
        "scene/state": view.batch.state,
        "scene/clock": rollout.clock,
        "scene/trail": rollout.action_log,
    }


def _filled(agent: BaseAgent) -> Arrays:
    """The agent's arrays, without the rows that hold nothing yet."""
    arrays = _whole(agent)
    arrays.update(
        {f"learner/{name}": agent.learner.used(name, x) for name, x in agent.learner.memory().items()}
    )
    arrays["scene/trail"] = agent.rollout.action_log[: agent.rollout.clock[0]["length"]]
    return arrays


def _fields(arrays: Arrays) -> Iterator[tuple[str, NDArray[Any]]]:
    for name, array in arrays.items():
        if array.dtype.names:
            yield from ((f"{name}.{field}", array[field]) for field in array.dtype.names)
        else:
            yield name, array


def _fill(agent: BaseAgent, saved: Arrays) -> str | None:
    """Copy saved arrays into a new agent. Returns the name of the first that doesn't fit."""
    if not np.array_equal(saved.get("network/layers", ()), agent.network.table):
        return "network/layers"
    for name, target in _fields(_whole(agent)):
        if (source := saved.get(name)) is None:
            if "." not in name:  # A field that the file lacks keeps a new agent's value.
                return name
        elif (
            not source.ndim or source.shape[1:] != target.shape[1:] or source.dtype.kind != target.dtype.kind
        ):
            return name
        else:
            target[: len(source)] = source[: len(target)]
    filled = _fields({name: x for name, x in _filled(agent).items() if name != "scene/trail"})
    return next((name for name, x in filled if name in saved and len(saved[name]) != len(x)), None)
