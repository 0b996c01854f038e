"""From flags to an agent and a plan: new ones, or saved ones with changes."""

from collections.abc import Callable, Sequence
from typing import Any

from ratle.agent import Agent
from ratle.commands.running.options import Options
from ratle.envs.making import runs_code
from ratle.errors import SettingError, TaskError
from ratle.learners import DEFAULT_LEARNER, learner_class
from ratle.sources.reader import Reader, shipped_vocabulary
from ratle.training.history import Lesson, Plan
from ratle_ir import Delta

Say = Callable[[str], None]


def new_run(options: Options, say: Say) -> tuple[Agent, Plan]:
    lessons = _lessons(options, Reader(options.use, None if options.env_args else options.env, say), [])
    learner = options.learner or next((x.delta.learner for x in lessons if x.delta.learner), DEFAULT_LEARNER)
    learner_class(learner).Settings.parse(settings := dict(options.settings))
    agent = Agent(
        options.env or named_environment(lessons),
        seed=options.seed or 0,
        learner=learner,
        eval_env=None,
        env_args=options.arguments,
        **settings,
    )
    if not agent.choices and not lessons:
        if vocabulary := shipped_vocabulary(agent.task.name):
            agent.advise(vocabulary)
        else:
            raise TaskError(
                f"the action space is {agent.task.action_space}, and the agent chooses among named points "
                "of it. Get some with --scaffold, and give that file to --apply"
            )
    return agent, _plan(options, agent, Plan(), lessons)


def resumed_run(options: Options, say: Say) -> tuple[Agent, Plan]:
    assert options.resume
    settings: dict[str, Any] = dict(options.settings)
    if taken := settings.keys() & {"cls", "path", "env", "eval_env", "env_args"}:
        raise SettingError(f"this learner has no setting `{min(taken)}`")
    agent = Agent.load(options.resume, options.env, env_args=options.arguments, **settings)
    for flag, given, saved in (
        ("learner", options.learner, agent.learner_name),
        ("seed", options.seed, agent.seed),
    ):
        if given not in (None, saved):
            raise SettingError(f"the saved run's {flag} is {saved}, which --resume can't change")
    old = agent.history.plan or Plan()
    lessons = _lessons(
        options, Reader.for_task(agent.task, say, options.use), [Lesson(delta=agent.advice), *old.lessons]
    )
    plan = _plan(options, agent, _unfinished(old, agent, options), lessons)
    if old.lessons and plan.unit != old.unit:
        raise SettingError(
            f"the saved run has advice waiting, timed in {old.unit}: give its budget in {old.unit}"
        )
    return agent, plan


def _lessons(options: Options, reader: Reader, given: Sequence[Lesson]) -> list[Lesson]:
    lessons: list[Lesson] = []
    for path, at in sorted(options.apply, key=lambda pair: pair[1]):
        earlier = sorted((x for x in (*given, *lessons) if x.at <= at), key=lambda x: x.at)
        delta: Delta = reader.read(path, [lesson.delta for lesson in earlier])
        lessons.append(Lesson(delta=delta, at=at, name=path.name))
    return lessons


def named_environment(lessons: Sequence[Lesson]) -> str:
    for lesson in lessons:
        if name := lesson.delta.environment:
            if runs_code(name):
                raise TaskError(
                    f"`{lesson.name}` is for `{name}`, and making that runs its code. "
                    f"If you trust it, pass --env {name}"
                )
            return name
    raise TaskError(f"`{lessons[0].name}` names no ENVIRONMENT, so say which to use with --env")


def _unfinished(plan: Plan, agent: Agent, options: Options) -> Plan:
    """The saved plan, less any goal that it has met, if the flags ask for more work."""
    asked = options.apply or options.inbox or options.target_return is not None
    if not (options.budget.count if options.budget else asked):
        return plan
    done, evaluations = agent.steps if plan.unit == "steps" else agent.episodes, agent.history.evaluations
    if plan.budget is not None and done >= plan.budget and not (plan.lessons and plan.unit == "episodes"):
        plan = plan.model_copy(
            update={"steps": None, "episodes": None}
            | ({"eval_every": None} if plan.unit == "episodes" and not options.episodes else {})
        )
    reached = (
        evaluations[-1].mean_return if evaluations and agent.history.confirm_from <= agent.steps else None
    )
    if plan.target_return is not None and reached is not None and reached >= plan.target_return:
        plan = plan.model_copy(update={"target_return": None})
    return plan


def _plan(options: Options, agent: Agent, old: Plan, lessons: Sequence[Lesson]) -> Plan:
    """The flags, laid over a plan. A budget of 0 leaves a saved run's own as it is, for later."""
    changes: dict[str, Any] = {"lessons": (*old.lessons, *lessons)}
    if options.budget and (options.budget.count or not options.resume):
        changes["steps"] = options.steps and options.steps.after(agent.steps)
        changes["episodes"] = options.episodes and options.episodes.after(agent.episodes)
        if old.budget is not None and bool(options.steps) != (old.unit == "steps"):
            changes["eval_every"] = None
    for flag in ("target_return", "eval_every", "eval_episodes"):
        if (value := getattr(options, flag)) is not None:
            changes[flag] = value
    return old.model_copy(update=changes)
