"""From flags to a session, and from its first line on the terminal to its last."""

import html
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from ratle.agent import Agent
from ratle.commands.running.main import stopping_on_signals
from ratle.commands.running.options import literal
from ratle.commands.running.progress import Display
from ratle.commands.running.start import named_environment
from ratle.learners import DEFAULT_LEARNER, learner_class
from ratle.sources.reader import shipped_vocabulary
from ratle.teach.editing import Source
from ratle.teach.first_text import for_new_agent, for_saved_agent
from ratle.teach.notebook import TYPED, Notebook, read_text
from ratle.teach.options import PACES, Options
from ratle.teach.server import listen, serving
from ratle.teach.session import Session
from ratle.teach.views import warm_up
from ratle.training.checkpoints.archive import CHECKPOINT
from ratle.training.checkpoints.folder import RunFolder
from ratle.training.history import Lesson
from ratle_ir import Delta, RatleError


def teach(options: Options) -> None:
    with ExitStack() as stack:
        stack.enter_context(Display())
        listener = stack.enter_context(listen(options.port))
        session = open_session(options, stack)
        notebook = session.notebook
        warm_up(session)
        with stopping_on_signals(session.stop), serving(session, listener) as address:
            click.echo(f"Teaching {session.agent.task.name} at {address}")
            if (pace := session.trainer.pace) == "slow":
                click.echo(
                    f"Training is held to {PACES[pace]:g} steps a second until you raise its pace there."
                )
            click.echo(f"Ctrl-C saves the agent in {notebook.folder} and stops.")
            if not options.no_browser:
                stack.enter_context(_browser(address, notebook.folder))
            session.run()
        click.echo(
            f"Saved after {session.agent.steps:,} steps. Go on with: ratle-teach --resume {notebook.folder}"
        )
        if notebook.file and notebook.typed != notebook.in_file:
            click.echo(
                f"{notebook.file} is as you last saved it. Your edits are in {notebook.folder / TYPED}"
            )


@contextmanager
def _browser(address: str, folder: Path) -> Iterator[None]:
    """Open the address through a private file, since other users can read a command's arguments."""
    with tempfile.NamedTemporaryFile("w", dir=folder, prefix="open-", suffix=".html") as file:
        file.write(f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(address)}">')
        file.flush()
        threading.Thread(
            target=webbrowser.open, args=[Path(file.name).resolve().as_uri()], daemon=True
        ).start()
        yield


def open_session(options: Options, stack: ExitStack) -> Session:
    """Make the agent, and take its folder for as long as the stack is open."""
    file, home, folder = options.advice, options.resume, None
    text = read_text(file) if file else None
    if file and text is None and not (file.parent.is_dir() and (options.env or home)):
        raise RatleError(f"there is no `{file}`. To start it afresh, name the environment with --env")
    if home and home.name == CHECKPOINT:
        home = home.parent
    if home and (home / CHECKPOINT).is_file() and (options.out or home).resolve() == home.resolve():
        folder = stack.enter_context(RunFolder(home))
    agent = _saved_agent(options) if home else _new_agent(options, text)
    agent.task.eval_env  # noqa: B018  (making it may fail)
    folder = folder or stack.enter_context(
        RunFolder.create(options.out) if options.out else RunFolder.fresh(agent.task.name)
    )
    place = file or folder.path / "advice.rtl"
    source = Source(
        place.name, place.parent, None if agent.task.arguments else shipped_vocabulary(agent.task.name)
    )
    applied, typed = (
        for_saved_agent(agent, source, home, text) if home else for_new_agent(agent, source, text)
    )
    pace = options.pace or ("full" if agent.steps or agent.advice.rules else "slow")
    return Session(agent, source, applied, Notebook(typed, folder.path, file), folder, pace)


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
