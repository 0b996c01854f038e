"""From flags to a session, and from its first line on the terminal to its last."""

import html
import os
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import click

from ratle.agent import Agent
from ratle.commands.running.options import literal
from ratle.commands.running.progress import Display
from ratle.commands.running.start import named_environment
from ratle.envs.making import runs_code
from ratle.learners import DEFAULT_LEARNER, learner_class
from ratle.sources.reader import shipped_vocabulary
from ratle.teach.draft import Draft
from ratle.teach.editing import Source
from ratle.teach.first_text import for_new_agent, for_saved_agent
from ratle.teach.folder import APPLIED, RECORD, TYPED, Record, TeachingFolder
from ratle.teach.options import PACES, Options
from ratle.teach.server import listen, serving
from ratle.teach.session import Session
from ratle.teach.texts import read_source
from ratle.teach.views import warm_up
from ratle.training.checkpoints.archive import CHECKPOINT
from ratle.training.checkpoints.folder import RunFolder
from ratle.training.history import Lesson
from ratle.training.interrupts import stopping_on_signals
from ratle_ir import Delta, RatleError


def teach(options: Options) -> None:
    with ExitStack() as stack:
        stack.enter_context(Display())
        last_port = Record.read(options.home).port if options.home else 0
        listener = stack.enter_context(listen(options.port, last_port))
        session = open_session(options, stack)
        draft, folder = session.draft, session.folder
        draft.record.port = listener.getsockname()[1]
        warm_up(session)
        with stopping_on_signals(session.stop), serving(session, listener) as address:
            click.echo(f"Teaching {session.agent.task.name} at {address}")
            if (pace := session.trainer.pace) == "slow":
                click.echo(
                    f"Training is held to {PACES[pace]:g} steps a second until you raise its pace there."
                )
            if draft.file and not options.advice:
                click.echo(f"Save writes the text to {draft.file}, as it did before.")
            click.echo(f"Ctrl-C saves the agent in {folder.path} and stops.")
            if not options.no_browser:
                stack.enter_context(_browser(address, folder.path))
            session.run()
        draft.keep()  # The page could type until the server stopped.
        click.echo(f"Saved after {session.agent.steps:,} steps. Go on with: {session.resume_command}")
        if draft.unsaved:
            click.echo(f"{draft.file} lacks your latest edits. They are in {folder.path / TYPED}")


@contextmanager
def _browser(address: str, folder: Path) -> Iterator[None]:
    """Open the address through a private file, since other users can read a command's arguments."""
    handle, name = tempfile.mkstemp(dir=folder, prefix="open-", suffix=".html")
    try:
        with os.fdopen(handle, "w", encoding="utf-8") as file:
            file.write(f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(address)}">')
        threading.Thread(target=webbrowser.open, args=[Path(name).resolve().as_uri()], daemon=True).start()
        yield
    finally:
        Path(name).unlink(missing_ok=True)


def open_session(options: Options, stack: ExitStack) -> Session:
    """Make the agent, and take its folder for as long as the stack is open."""
    home, folder = options.home, None
    if home and (home / CHECKPOINT).is_file() and (options.out or home).resolve() == home.resolve():
        folder = stack.enter_context(RunFolder(home))
    record = Record.read(home) if home else Record()
    file = options.advice or (record.advice_file(home) if home else None)
    text = read_source(file) if file else None
    if file and text is None and not (file.parent.is_dir() and (options.env or home)):
        raise RatleError(f"there is no `{file}`. To start it afresh, name the environment with --env")
    agent = _saved_agent(options) if home else _new_agent(options, text)
    agent.task.eval_env  # noqa: B018  (making it may fail)
    folder = folder or stack.enter_context(_new_folder(options.out, agent))
    place = file or folder.path / "advice.rtl"
    if place.resolve() in {(folder.path / name).resolve() for name in (TYPED, APPLIED)}:
        raise RatleError(f"`{file}` is the page's own copy of the text. Give your advice file another name")
    source = Source(
        place.name, place.parent, None if agent.task.arguments else shipped_vocabulary(agent.task.name)
    )
    applied, typed = (
        for_saved_agent(agent, source, home, text, record)
        if home
        else for_new_agent(agent, source, text, record)
    )
    draft = Draft(typed, stack.enter_context(closing(TeachingFolder(folder))), file, record)
    pace = options.pace or ("full" if agent.steps or agent.advice.rules else "slow")
    session = Session(agent, source, applied, draft, pace, _environment_flags(options, agent))
    session.checkpoint()
    return session


def _new_folder(out: Path | None, agent: Agent) -> RunFolder:
    if out is None:
        return RunFolder.fresh(agent.task.name)
    if not (out / CHECKPOINT).exists():
        for name in (TYPED, APPLIED, RECORD):
            if (out / name).exists():
                raise RatleError(f"`{out}` already holds a run's {name}. Choose another folder")
    return RunFolder.create(out)


def _environment_flags(options: Options, agent: Agent) -> list[str]:
    """A checkpoint never runs code by itself, and keeps only those arguments that are plain data."""
    saved = agent.task.description().source
    if saved is not None:
        return ["--env", saved] if runs_code(saved) else []
    arguments = [word for key, value in options.env_args for word in ("--env-arg", f"{key}={value}")]
    return ["--env", options.env or agent.task.name, *arguments]


def _new_agent(options: Options, text: str | None) -> Agent:
    env, settings = options.env, dict(options.settings)
    learner_class(options.learner or DEFAULT_LEARNER).Settings.parse(settings)
    if env is None:
        assert options.advice and text is not None
        result = Source(options.advice.name, options.advice.parent, None).compile(text)
        named = result.vocabulary.environment  # Even advice with errors can be opened, and mended there.
        delta = Delta(ir_version=1, environment=named) if named else result.unwrap()
        env = named_environment([Lesson(delta=delta, name=options.advice.name)])
    arguments = {key: literal(value) for key, value in options.env_args}
    return Agent(env, seed=options.seed or 0, learner=options.learner, env_args=arguments, **settings)


def _saved_agent(options: Options) -> Agent:
    assert options.resume
    arguments = {key: literal(value) for key, value in options.env_args}
    agent = Agent.load(options.resume, options.env, env_args=arguments, **dict(options.settings))
    if agent.history.plan and agent.history.plan.lessons:
        raise RatleError(
            f"the run still has `{agent.history.plan.lessons[0].name}` to come. "
            f"Let it take that first, with ratle-run --resume {options.resume}"
        )
    return agent
