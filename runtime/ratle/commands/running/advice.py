"""Advice files and deltas, read with what came before them in scope."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import ratle_ir
from ratle_ir import Delta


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

    def read(self, path: Path, earlier: Sequence[Delta]) -> Delta:
        if path.suffix.lower() == ".json":
            return ratle_ir.load(path)
        from ratlec import render_diagnostics
        from ratlec.cli import READERS, Request

        if self.environment and (vocabulary := shipped_vocabulary(self.environment)):
            earlier = (vocabulary, *earlier)
        compile_source = READERS.get(path.suffix.lower(), READERS[".rtl"])
        result = compile_source(path, Request(self.use, tuple(earlier), True))
        delta = result.unwrap()
        if result.diagnostics:
            self.warn(render_diagnostics(result.diagnostics))
        return delta
