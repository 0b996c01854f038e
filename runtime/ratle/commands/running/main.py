"""One `ratle-run`, from its flags to its last line."""

import json
import sys
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import replace

import click

from ratle.agent import Agent
from ratle.commands import INTERRUPTED
from ratle.commands.running import start
from ratle.commands.running.options import Options
from ratle.commands.running.progress import Display
from ratle.commands.running.summary import Summary, sum_up
from ratle.envs.task import Task
from ratle.errors import CheckpointError, RunError
from ratle.sources.reader import Reader
from ratle.training import Outcome, Training
from ratle.training.checkpoints.archive import CHECKPOINT
from ratle.training.checkpoints.folder import RunFolder
from ratle.training.history import Plan
from ratle.training.interrupts import Stopped, interruptible, stopping_on_signals
from ratle_ir import RatleError


def run(options: Options) -> int:
    """Returns the exit status. Whatever an environment prints goes to standard error."""
    stdout = sys.stdout
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))
        display = stack.enter_context(Display())
        if options.scaffold:
            from ratle.sources.scaffold import scaffold

            text = scaffold(Task(options.env or "", None, options.arguments))
            click.echo(text.encode(), file=stdout, nl=False)
            return 0
        if options.only_reads:
            agent, _ = start.resumed_run(options, display.say)
            written = _write_extras(agent, options)
            click.echo(
                json.dumps(written) if options.as_json else f"Wrote {' and '.join(written.values())}", stdout
            )
            return 0
        training = _prepare(options, display, stack)
        stack.enter_context(stopping_on_signals(training.stop))
        summary = _conclude(training, _train(training, options, display), options)
        summary.show(sys.stderr if options.as_json else stdout)
        if options.as_json:
            click.echo(json.dumps(summary.data), stdout)
        return INTERRUPTED if summary.data["stopped_by"] == "stopped" else 0


def _prepare(options: Options, display: Display, stack: ExitStack) -> Training[Agent]:
    """Check all that can be checked, and only then make a folder."""
    folder, home = None, options.resume
    if home and home.name == CHECKPOINT and home.is_file():
        home = home.parent
    if home and (home / CHECKPOINT).is_file() and (options.out or home).resolve() == home.resolve():
        folder = stack.enter_context(RunFolder(home))  # before reading it, so that no other run can add to it
    agent, plan = (start.resumed_run if options.resume else start.new_run)(options, display.say)
    stack.callback(agent.task.close)
    only_evaluate = options.budget is not None and not options.budget.count
    training = Training(agent, plan, only_evaluate=only_evaluate)
    agent.task.eval_env  # noqa: B018  (making it may fail)
    _check_extras(agent, options)
    _warn_of_idle_flags(training, plan, options, display)
    training.folder = folder or stack.enter_context(
        RunFolder.create(options.out) if options.out else RunFolder.fresh(agent.task.name)
    )
    return training


def _warn_of_idle_flags(training: Training[Agent], plan: Plan, options: Options, display: Display) -> None:
    if options.budget and 0 < (plan.budget or 0) <= training.count:
        display.say(
            f"note: the run has had {training.count:,} {plan.unit} already. "
            f"To add {options.budget.count:,} more, say --{plan.unit} +{options.budget.count}"
        )
    for lesson in training.plan.lessons:
        if plan.budget is not None and lesson.at > plan.budget:
            display.say(
                f"warning: `{lesson.name}` is due after {lesson.at:,} {plan.unit}, which is past the budget"
            )


def _train(training: Training[Agent], options: Options, display: Display) -> Outcome:
    watchers = [display.update]
    if options.inbox:
        from ratle.commands.running.inbox import Inbox, warm_up

        inbox = Inbox(
            options.inbox, Reader.for_task(training.agent.task, display.say, options.use), display.say
        )
        training.save()
        with suppress(Stopped), interruptible():
            warm_up(training.agent.learner_name)
        inbox.deliver(training)
        watchers.insert(0, inbox.deliver)

    def watch(_: Training[Agent]) -> None:
        for watcher in watchers:
            watcher(training)

    try:
        with display.following(training):
            return training.run(watch)
    except (RunError, CheckpointError, KeyboardInterrupt) as error:
        assert training.folder
        cause = "stopped at once" if isinstance(error, KeyboardInterrupt) else error
        if not (training.folder.path / CHECKPOINT).exists():
            raise RunError(str(cause)) from error
        when = "" if training.saved_step is None else f", from step {training.saved_step:,},"
        raise RunError(f"{cause}\nThe last good checkpoint{when} is in {training.folder.path}") from error


def _conclude(training: Training[Agent], outcome: Outcome, options: Options) -> Summary:
    """The agent is saved, so Ctrl-C may cut short all that is left: verdicts, refinement, films."""
    if outcome.reason != "stopped":
        with suppress(Stopped), interruptible():
            from ratle.commands.running.explaining import look_back, tell

            found, outcome = look_back(training, outcome, options)
            if outcome.reason != "stopped":
                summary = sum_up(training, outcome, lambda x: tell(x, found, training, outcome, options))
                summary.add_files(_write_extras(training.agent, options))
                return summary
    return sum_up(training, replace(outcome, reason="stopped", final_returns=(), final_cut_at=None))


def _check_extras(agent: Agent, options: Options) -> None:
    """What would fail after training had better fail before it."""
    for path in (options.record, options.export):
        if path and not path.parent.is_dir() and path.parent.resolve() != (options.out or path).resolve():
            raise RatleError(f"can't write `{path}`: there is no folder `{path.parent}`")
    if options.export:
        import ratle.integrations.onnx  # noqa: F401  (it says what to install)
    if options.record:
        from ratle.training.recording import camera

        camera(agent.task)


def _write_extras(agent: Agent, options: Options) -> dict[str, str]:
    written = {}
    if options.export:
        agent.export(options.export)
        written["export"] = str(options.export)
    if options.record:
        agent.record(options.record)
        written["record"] = str(options.record)
    return written
