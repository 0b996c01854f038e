"""Advice files and deltas, read with what came before them in scope."""

import hashlib
import os
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import ratle_ir
from ratle.advice.nevers import with_origins
from ratle.envs.task import Task
from ratle.sources.namesakes import named_apart
from ratle_ir import Delta, Rule, fold


def shipped_vocabulary(environment: str) -> Delta | None:
    import ratlec

    name = ratlec.vocabulary_for(environment)
    return ratlec.compile_text(f"USE {name}") if name else None


@dataclass(frozen=True)
class Reader:
    """A source that declares no vocabulary takes the last one given, or else `environment`'s shipped one."""

    use: tuple[str, ...]
    environment: str | None
    warn: Callable[[str], None]

    @classmethod
    def for_task(cls, task: Task, warn: Callable[[str], None], use: tuple[str, ...] = ()) -> Self:
        """Arguments, such as a larger map, may change what a shipped vocabulary's names should mean."""
        return cls(use, None if task.arguments else task.name, warn)

    def read(self, path: Path, earlier: Sequence[Delta]) -> Delta:
        if path.suffix.lower() == ".json":
            own = _origin(path)
            delta = with_origins(ratle_ir.load(path), lambda _: [own])
        else:
            delta = self._compile(path, earlier)
        if earlier:
            from ratlec.earlier import Earlier

            held = list(Earlier(earlier).rules.values())
            if left := _left_behind(delta := named_apart(delta, held), held):
                self.warn(_warning(path, left))
        return delta

    def _compile(self, path: Path, earlier: Sequence[Delta]) -> Delta:
        from ratlec import render_diagnostics
        from ratlec.cli import READERS, Request

        if self.environment and (vocabulary := shipped_vocabulary(self.environment)):
            earlier = (vocabulary, *earlier)
        compile_source = READERS.get(path.suffix.lower(), READERS[".rtl"])
        result = compile_source(path, Request(self.use, tuple(earlier), True))
        delta = result.unwrap()
        if result.diagnostics:
            self.warn(render_diagnostics(result.diagnostics))
        read = [(file.name, _origin(file)) for file in result.paths]

        def origins(rule: Rule) -> set[str]:
            names = {place.file.rpartition("/")[2] for place in rule.places}
            return {origin for name, origin in read if name in names}

        return with_origins(delta, origins)


def _origin(path: Path) -> str:
    """A hash, so that saved advice doesn't tell where its files were."""
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]


def _left_behind(delta: Delta, held: Sequence[Rule]) -> list[Rule]:
    """The agent's rules that came from the delta's own files, and that those no longer have."""
    files = {place.file for rule in delta.rules for place in rule.places}
    mentioned = {*map(fold, delta.forgets), *(fold(rule.id) for rule in delta.rules)}
    return [x for x in held if fold(x.id) not in mentioned and any(place.file in files for place in x.places)]


def _warning(path: Path, left: list[Rule]) -> str:
    lines = [f"  {textwrap.shorten(rule.text or rule.id, 100)}" for rule in left[:5]]
    return "\n".join(
        [
            f"warning: the agent keeps these rules, although `{path.name}` no longer has them:",
            *lines,
            *[f"  and {len(left) - len(lines):,} more"] * (len(left) > len(lines)),
            "Only a rule with a name (RULE Name: ...) is replaced when it is edited, or withdrawn by FORGET.",
        ]
    )
