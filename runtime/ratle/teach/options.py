"""What `ratle-teach` was asked to do."""

import math
from dataclasses import dataclass
from pathlib import Path

import click

#: Training[Agent] steps a second.
PACES = {"paused": 0.0, "slow": 30.0, "brisk": 1000.0, "full": math.inf}


@dataclass(frozen=True)
class Options:
    advice: Path | None = None
    env: str | None = None
    env_args: tuple[tuple[str, str], ...] = ()
    learner: str | None = None
    settings: tuple[tuple[str, str], ...] = ()
    seed: int | None = None
    resume: Path | None = None
    out: Path | None = None
    pace: str | None = None
    port: int = 0
    no_browser: bool = False

    @property
    def home(self) -> Path | None:
        """The folder of the run that is resumed."""
        return self.resume.parent if self.resume and self.resume.is_file() else self.resume

    def check(self) -> None:
        if not (self.advice or self.env or self.resume):
            raise click.UsageError("say what to teach, with an advice file, --env or --resume")
        if self.resume and (self.learner or self.seed is not None):
            raise click.UsageError("a saved agent keeps its learner and its seed")
        if self.advice and self.advice.suffix.lower() in (".json", ".soar"):
            raise click.UsageError(
                f"the page edits advice text. Give {self.advice} to ratle-run --apply, and --resume that run"
            )
