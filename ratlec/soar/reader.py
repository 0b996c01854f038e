"""Runs a `.soar` file's commands, as Soar's `source` would, and keeps the productions and settings."""

from collections.abc import Callable
from pathlib import Path

from ratlec import files
from ratlec.files import File
from ratlec.limits import MAX_NESTING, MAX_SOAR_BYTES, MAX_SOAR_RULES, MAX_SOAR_TOKENS
from ratlec.report import Abandon, Fault, Report
from ratlec.soar import parser
from ratlec.soar.script import Command, Token, commands
from ratlec.soar.settings import Settings

#: The most productions from one `gp`, until `soar max-gp` says otherwise.
MOST_GENERATED = 20_000
#: Commands that only concern a session of Soar's own.
_IDLE = (
    *("alias", "echo", "init-soar", "max-elaborations", "multi-attributes", "output", "print", "run"),
    *("stats", "step", "timers", "trace", "waitsnc", "watch", "soar", "srand", "set-random-seed"),
)
_MEMORIES = ("smem", "epmem", "svs", "wm", "wma")


class Reader:
    """`productions` are the `sp` and `gp` commands, with their lists: counted, but not yet parsed."""

    def __init__(self, report: Report, confine: Path | None) -> None:
        self.report, self.confine = report, confine
        self.productions: list[tuple[Command, list[tuple[int, int]]]] = []
        self.settings = Settings()
        self._open: list[File] = []
        self._folders: list[File] = []  # relative names are read as if they stood in the last of these
        self._most, self._rules, self._tokens = MOST_GENERATED, 0, 0
        self._handlers: dict[str, Callable[[Token, list[Token]], None]] = {
            "rl": self.settings.rl,
            **dict.fromkeys(("indiff", "indifferent-selection"), self.settings.selection),
            **dict.fromkeys(("decide", "load", "production"), self._subcommand),
            **dict.fromkeys(("source", "file"), self._source),
            **dict.fromkeys(("cd", "pushd", "popd"), self._move),
            **dict.fromkeys(("chunk", "learn"), self._chunk),
            **dict.fromkeys(("gp-max", "max-gp"), self._limit),
            "numeric-indifferent-mode": self._mode,
            **dict.fromkeys(_IDLE, self._idle),
        }

    def read(self, file: File, text: str, at: Token | None = None) -> None:
        if sum(len(source.text) for source in self.report.sources) + len(text) > MAX_SOAR_BYTES:
            self.report.add_fault(files.too_large(file.name, at, MAX_SOAR_BYTES))
            raise Abandon
        outer, self._folders = self._folders, [file]
        self._open.append(file)
        for command in commands(self.report.add_source(file.name, file.label, text), self.report):
            try:
                if command.name.text in ("sp", "gp"):
                    self._productions(command)
                else:
                    self._run(command.name, command.words)
            except Fault as fault:
                self.report.add_fault(fault)
        self._open.pop()
        self._folders = outer

    def _productions(self, command: Command) -> None:
        lists = parser.lists_of(command)
        count = parser.count(lists)
        if count > self._most:
            many = f"{count:,}" if count < 10**12 else "too many"
            hint = f"the limit is {self._most:,}, which `soar max-gp N` changes"
            raise Fault("E604", f"this `gp` makes {many} rules", command.name, hint)
        self._rules += count
        self._tokens += count * (len(command.words) - sum(end - start for start, end in lists))
        if self._rules > MAX_SOAR_RULES or self._tokens > MAX_SOAR_TOKENS:
            message = f"this takes the program past {MAX_SOAR_RULES:,} rules or {MAX_SOAR_TOKENS:,} words"
            self.report.abandon("E604", message, command.name, "let each rule test fewer attributes")
        self.productions.append((command, lists))

    def _run(self, name: Token, words: list[Token]) -> None:
        key = name.text.lower()
        if key in _MEMORIES:
            raise Fault("E603", f"`{name.text}` cannot be read", name, "only rules and their settings can")
        if key not in self._handlers:
            known = ["sp", "gp", *self._handlers]
            hint = "a file holds `sp`, `gp`, `rl`, `decide` and `source`"
            raise Fault("E605", f"there is no command `{name.text[:40]}`", name, hint, name=key, known=known)
        self._handlers[key](name, words)

    def _subcommand(self, name: Token, words: list[Token]) -> None:
        if not words or words[0].text in ("decide", "load", "production"):
            raise Fault("E605", f"`{name.text}` needs a subcommand", name, "finish the command")
        self._run(words[0], words[1:])

    def _idle(self, name: Token, words: list[Token]) -> None:
        if name.text == "soar" and words and words[0].text == "max-gp":
            self._limit(words[0], words[1:])
        else:
            seeds = name.text in ("srand", "set-random-seed")
            hint = "give ratle-run a --seed" if seeds else "it concerns only a session of Soar"
            self.report.add("W604", f"`{name.text}` is left out", name, hint)

    def _limit(self, name: Token, words: list[Token]) -> None:
        if len(words) != 1 or not (words[0].text.isdecimal() and len(words[0].text) < 19):
            raise Fault("E605", f"`{name.text}` takes a whole number", name, "write `soar max-gp 50000`")
        self._most = int(words[0].text) or MAX_SOAR_RULES

    def _chunk(self, name: Token, words: list[Token]) -> None:
        if any(word.text.lstrip("-") not in ("never", "off", "disable", "d") for word in words):
            raise Fault(
                "E603", "chunking cannot be read", name, "only rules' values are learned: remove this"
            )

    def _mode(self, name: Token, words: list[Token]) -> None:
        if any(word.text not in ("--sum", "-s") for word in words):
            raise Fault("E603", "numeric preferences can only be summed", words[0], "remove this command")

    def _move(self, name: Token, words: list[Token]) -> None:
        if name.text.lower() == "popd":
            if len(self._folders) == 1:
                raise Fault("E605", "this `popd` follows no `pushd`", name, "remove it")
            self._folders.pop()
            return
        target = self._target(name, words)
        inside = files.beside(self._folders[-1], f"{target.text}/-", self.confine, target)
        self._folders[len(self._folders) - (name.text.lower() == "cd") :] = [inside]

    def _target(self, name: Token, words: list[Token]) -> Token:
        targets = [word for word in words if not word.text.startswith("-")]
        if len(targets) != 1:
            raise Fault("E605", f"`{name.text}` takes one name", name, "put a name with spaces in quotes")
        return targets[0]

    def _source(self, name: Token, words: list[Token]) -> None:
        at = self._target(name, words)
        file = files.beside(self._folders[-1], at.text, self.confine, at)
        opened = [other.path.resolve() for other in self._open]
        if file.path.resolve() in opened:
            names = [other.name for other in self._open[opened.index(file.path.resolve()) :]]
            raise Fault("E004", f"`{file.name}` sources itself", at, " → ".join([*names, file.name]))
        if len(self._open) > MAX_NESTING or len(self.report.sources) > 10 * MAX_NESTING:
            message = f"files nest more than {MAX_NESTING} deep, or number more than {10 * MAX_NESTING:,}"
            self.report.abandon("E502", message, at, "join some of them")
        if file.path.exists() and not file.path.is_file():
            raise Fault("E002", f"cannot read `{file.name}`", at, "it is not an ordinary file")
        self.report.paths.append(file.path)
        self.read(file, files.read(file.path, file.name, at), at)
