"""What `ratle-run` was asked to do, and which requests make no sense together."""

import ast
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

_WORDS = {"true": True, "false": False, "none": None, "null": None}
_MOST = 10**15


def _count(text: str) -> int | None:
    """A whole number as people type one: 20000, 20_000, 20,000, 20k or 2e4."""
    match = re.fullmatch(r"(\d{1,3}(?:[,_]\d{3})+|\d+(?:\.\d+)?(?:e\d\d?)?)([km]?)", text.strip().lower())
    if not match:
        return None
    number = round(float(match[1].replace(",", "")) * {"": 1, "k": 1e3, "m": 1e6}[match[2]], 6)
    return int(number) if number <= _MOST and number.is_integer() else None


@dataclass(frozen=True)
class Amount:
    count: int
    more: bool

    def after(self, done: int) -> int:
        return self.count + self.more * done


class Budget(click.ParamType[Amount]):
    name = "N"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Amount:
        if (count := _count(value.removeprefix("+"))) is None:
            self.fail(f"{value!r} is not a count, such as 20000 or +5000", param, ctx)
        return Amount(count, value.startswith("+"))


class Scheduled(click.ParamType[tuple[Path, int]]):
    name = "FILE[@N]"

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[Path, int]:
        file, at, when = value.rpartition("@")
        if not at or Path(value).exists():
            return Path(value), 0
        if (count := _count(when)) is not None:
            return Path(file), count
        if Path(file).is_file():
            self.fail(f"{when!r} is not a count, as in {file}@5000", param, ctx)
        return Path(value), 0


class Pair(click.ParamType[tuple[str, Any]]):
    name = "KEY=VALUE"

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, Any]:
        key, equals, text = (part.strip() for part in value.partition("="))
        if not equals or not key:
            self.fail(f"{value!r} is not KEY=VALUE", param, ctx)
        return key, text


def literal(text: str) -> Any:
    """A Python literal if the text reads as one, with `false` for False; else the text itself."""
    try:
        return _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


@dataclass(frozen=True)
class Options:
    apply: tuple[tuple[Path, int], ...]
    use: tuple[str, ...]
    env: str | None
    env_args: tuple[tuple[str, str], ...]
    learner: str | None
    settings: tuple[tuple[str, str], ...]
    steps: Amount | None
    episodes: Amount | None
    target_return: float | None
    eval_every: int | None
    eval_episodes: int | None
    seed: int | None
    out: Path | None
    resume: Path | None
    inbox: Path | None
    record: Path | None
    export: Path | None
    explain: bool
    prune: bool
    scaffold: bool
    as_json: bool

    @property
    def arguments(self) -> dict[str, Any]:
        """The environment's."""
        return {key: literal(text) for key, text in self.env_args}

    @property
    def budget(self) -> Amount | None:
        return self.steps or self.episodes

    @property
    def only_reads(self) -> bool:
        """Whether all that is wanted is a film or an export of a saved agent."""
        changes = self.budget or self.apply or self.inbox or self.out or self.target_return is not None
        changes = changes or self.explain or self.prune
        return bool(self.resume and (self.record or self.export) and not changes)

    def check(self) -> None:
        """Raise click.UsageError for flags that make no sense together."""
        faults = {
            "say what to run, with --apply, --env or --resume": not (self.apply or self.env or self.resume),
            "give --steps or --episodes, not both": self.steps and self.episodes,
            "--scaffold needs --env, and takes no --apply or --resume": (
                self.scaffold and (not self.env or self.apply or self.resume)
            ),
            "--target-return must be a finite number": not math.isfinite(self.target_return or 0),
            "--record writes a .gif file": self.record and self.record.suffix.lower() != ".gif",
            "--export writes an .onnx file": self.export and self.export.suffix.lower() != ".onnx",
            "--inbox needs a folder of its own, apart from the run's": (
                self.inbox and self.inbox.resolve() == (self.out or self.resume or Path("runs")).resolve()
            ),
        }
        for message, found in faults.items():
            if found:
                raise click.UsageError(message)
