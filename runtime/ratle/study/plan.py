"""Turns conditions into events, finding every fault that can be found before training starts."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import ratle_ir
from ratle.envs.controls import choices_for
from ratle.envs.making import runs_code
from ratle.envs.spaces import choices
from ratle.envs.task import Task, stated_limit
from ratle.learners import learner_class
from ratle.study import StudyError
from ratle.study.file import Condition, Study
from ratle.study.runs import Branch, Event, Setup, code_digest, digest
from ratle.study.tasks import open_task
from ratle.training.drivers import FOREVER, CompiledDriver, driver_for
from ratle.training.evaluation import allowance
from ratle_ir import Delta, RatleError

#: The fewest test episodes of a run that is scored at each tenth of its budget.
USUAL_EPISODES = 20
#: Reads a file of advice, given the deltas that come before it and the condition's `env`.
Reader = Callable[[Path, Sequence[Delta], str | None], Delta]
#: A condition's advice in order of arrival, with when each arrives.
Schedule = list[tuple[int, Delta]]


@dataclass(frozen=True)
class Plan:
    """A condition, ready to run. `advice` holds each delta's JSON by digest.

    `restartable` says that an episode depends on its seed alone, as in our own simulators.
    """

    name: str
    baseline: str
    seeds: tuple[int, ...]
    setup: Setup
    events: tuple[Event, ...]
    advice: dict[str, str]
    restartable: bool
    single: bool = False  # the environment can exist only once

    @functools.cached_property
    def branch(self) -> Branch:
        return Branch(digest([vars(self.setup), self.events]), self.name, self.events)

    @functools.cached_property
    def points(self) -> list[int]:
        """When each score is taken. A point is there twice if advice arrives at it."""
        return [event.at for event in self.events if not event.advice]

    @property
    def budget(self) -> int:
        return self.events[-1].at

    def index(self, at: int) -> int:
        """Which of a run's scores is the last one at this point."""
        if at not in self.points:
            raise StudyError(f"condition `{self.name}` isn't scored at {at:,}; add that to its `eval_at`")
        return len(self.points) - 1 - self.points[::-1].index(at)


def plan_study(study: Study, folder: Path, read: Reader) -> dict[str, Plan]:
    """A plan for each condition. Paths are relative to `folder`."""
    conditions, schedules = list(study.conditions()), []

    @functools.cache
    def deltas(files: tuple[str, ...], env: str | None) -> tuple[Delta, ...]:
        if not files:
            return ()
        earlier = deltas(files[:-1], env)
        return (*earlier, read(folder / files[-1], earlier, env))

    for condition in conditions:
        with blame(condition.name):
            arrivals = sorted(map(_arrival, condition.advice), key=lambda arrival: arrival[0])
            files = tuple(file for _, file in arrivals)
            given = deltas(files, condition.env)
            schedules.append([(at, delta) for (at, _), delta in zip(arrivals, given, strict=True)])
    named = {delta.environment for schedule in schedules for _, delta in schedule if delta.environment}
    plans, given_anywhere = {}, [delta for schedule in schedules for _, delta in schedule]
    for condition, schedule in zip(conditions, schedules, strict=True):
        with blame(condition.name):
            env = _environment(condition, schedule, named, folder)
            plans[condition.name] = _plan(study, condition, env, schedule, given_anywhere)
    for x in study.comparison:
        for name, at in ((x.condition, x.at), (x.against, x.other_at)):
            if isinstance(at, int):
                plans[name].index(at)
    return plans


@contextmanager
def blame(condition: str) -> Iterator[None]:
    try:
        yield
    except RatleError as error:
        gap = "\n" if "\n" in str(error) else " "
        raise StudyError(f"condition `{condition}`:{gap}{error}") from None


def _arrival(text: str) -> tuple[int, str]:
    found = re.fullmatch(r"(.*?)\s*@\s*(\d[\d_,]{0,20})\s*", text)
    return (int(re.sub("[_,]", "", found[2])), found[1]) if found else (0, text)


def _environment(condition: Condition, schedule: Schedule, named: set[str], folder: Path) -> str:
    if condition.env:
        file, colon, maker = condition.env.rpartition(":")
        return f"{(folder / file).resolve()}{colon}{maker}" if file.endswith(".py") else condition.env
    named = {delta.environment for _, delta in schedule if delta.environment} or named
    if len(named) != 1:
        raise StudyError("give it an `env`, since the advice doesn't name exactly one environment")
    (env,) = named
    if runs_code(env):
        raise StudyError(f"the advice names `{env}`, which would run code. If you trust it, give it as `env`")
    return env


def _plan(study: Study, condition: Condition, env: str, schedule: Schedule, others: list[Delta]) -> Plan:
    asked = next((delta for _, delta in schedule if delta.learner), None)
    learner = condition.learner or (asked and asked.learner) or "replay"
    given = (asked.settings if asked and asked.learner == learner else {}) | condition.settings
    with open_task(env, condition.env_args) as task:
        settings = learner_class(learner).Settings.parse(given)
        setup = Setup(
            env=env,
            env_args=condition.env_args,
            learner=learner,
            settings=settings.model_dump(),
            unit="episodes" if condition.steps is None else "steps",
            eval_episodes=study.eval_episodes,
            eval_seed=study.eval_seed,
            horizon=FOREVER if settings.episode_limit else _horizon(study, task),
            actions=_actions(task, schedule, others),
            code=code_digest(task),
        )
    written = [(at, *_written(delta)) for at, delta in schedule]
    return Plan(
        name=condition.name,
        baseline=condition.baseline or condition.name,
        seeds=tuple(condition.seeds),
        setup=setup,
        events=_events(
            condition, [Event(at, key) for at, key, _ in written], sized=study.eval_episodes is None
        ),
        advice={key: text for _, key, text in written},
        restartable=driver_for(task.env) is CompiledDriver,
        single=task.single,
    )


def _horizon(study: Study, task: Task) -> int:
    """Episodes with no time limit may never end, so by default they are cut where training pays for them.

    That is the same for every score, so that they can be compared.
    """
    budgets = [condition.steps for condition in study.conditions()]
    if study.eval_episodes or stated_limit(task.env) or None in budgets:
        return FOREVER
    return min(task.limit, allowance(max(steps or 0 for steps in budgets) // USUAL_EPISODES))


def _actions(task: Task, schedule: Schedule, others: list[Delta]) -> str:
    """For a condition that starts with no actions to choose among: those of its later advice, or another's.

    Of another's, real controls come last, since only `advice-only` can take them.
    """
    if choices(task.action_space, ()) or any(x.actions or x.controls for at, x in schedule if not at):
        return ""
    for delta in (*(delta for _, delta in schedule), *sorted(others, key=lambda x: x.is_continuous)):
        with suppress(RatleError):  # It may be for another condition's environment.
            if choices_for(task.action_space, delta):
                parts = Delta(ir_version=ratle_ir.IR_VERSION, actions=delta.actions, controls=delta.controls)
                return ratle_ir.dumps(parts)
    return ""


def _written(delta: Delta) -> tuple[str, str]:
    """The delta's digest and its JSON. Where its rules came from is no part of the digest."""
    content = delta.model_dump_json(
        exclude={"rules": {"__all__": {"places", "origins"}}, "expectations": True, "sources": True}
    )
    return digest(content), ratle_ir.dumps(delta)


def _events(condition: Condition, advice: list[Event], sized: bool) -> tuple[Event, ...]:
    budget = condition.steps or condition.episodes or 0
    if advice and advice[-1].at > budget:
        raise StudyError(f"advice arrives at {advice[-1].at:,}, which is past the budget of {budget:,}")
    every = condition.eval_every
    tenths = [budget * tenth // 10 for tenth in range(10)]
    regular = tenths if every is None else range(0, budget, every) if every else ()
    events: list[Event] = []
    for at in sorted({*regular, *condition.eval_at, *(event.at for event in advice), budget}):
        arriving = [event for event in advice if event.at == at]
        if at <= budget:
            events += (
                [Event(at)] * bool(arriving and at) + arriving + [Event(at, final=sized and at == budget)]
            )
    return tuple(events)
