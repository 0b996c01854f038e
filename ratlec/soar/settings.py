"""Soar's `rl` and `decide` commands as settings of the `rules` learner, and back."""

import math
from collections.abc import Iterator, Mapping

from ratle_ir.delta import Scalar
from ratlec.report import Fault
from ratlec.soar.script import Token

#: Where Soar's defaults are not the learner's own.
SOARS_DEFAULTS: dict[str, Scalar] = {"learning": False, "exploration": "softmax"}

_SWITCH: dict[str, Scalar] = {"on": True, "off": False}
_SHARE, _POSITIVE, _ANY = "from 0 to 1", "above 0", "from 0 up"
#: For each parameter of `rl`: our setting, and its values or their range.
_RL: dict[str, tuple[str, str | Mapping[str, Scalar]]] = {
    "learning": ("learning", _SWITCH),
    "learning-rate": ("rate", _SHARE),
    "discount-rate": ("discount", _SHARE),
    "learning-policy": ("policy", {name: name for name in ("sarsa", "q-learning")}),
    "eligibility-trace-decay-rate": ("trace_decay", _SHARE),
    "eligibility-trace-tolerance": ("trace_tolerance", _POSITIVE),
    "decay-mode": ("decay_mode", {name: name for name in ("normal", "exp", "log")}),
    "temporal-extension": ("temporal_extension", _SWITCH),
    "temporal-discount": ("temporal_discount", _SWITCH),
}
#: Parameters of `rl` that change no value here, with the values that they may have, if not any.
_IDLE = {
    **dict.fromkeys(("hrl-discount", "chunk-stop", "meta", "meta-learning-rate", "update-log-path"), ""),
    **dict.fromkeys(("trace", "step-size-parameter", "apoptosis-decay", "apoptosis-thresh"), ""),
    "apoptosis": "none",
}
_POLICIES = {"-g": "epsilon-greedy", "-b": "boltzmann", "-x": "softmax"}
_PARAMETERS = {"epsilon": _SHARE, "temperature": _POSITIVE}
_OPTIONS = {
    **{short: f"--{name}" for short, name in _POLICIES.items()},
    **{"-e": "--epsilon", "-t": "--temperature", "-s": "--stats"},
    **{"-a": "--auto-reduce", "-p": "--reduction-policy", "-r": "--reduction-rate"},
}
#: For each way of reducing a parameter: the end of our setting's name, and the range of its rate.
_REDUCTIONS = {"exponential": ("factor", _SHARE), "linear": ("drop", _ANY)}


class _Arguments:
    def __init__(self, command: Token, words: list[Token]) -> None:
        self.last, self.left = command, words[::-1]

    def word(self, wanted: str) -> Token:
        if not self.left:
            raise Fault("E605", f"expected {wanted} after this", self.last, "finish the command")
        self.last = self.left.pop()
        return self.last

    def choice(self, known: Mapping[str, object]) -> str:
        word = self.word(" or ".join(known) if len(known) < 4 else "more")
        if word.text.lower() not in known:
            hint = f"choose from {', '.join(known)}"
            raise Fault("E605", f"`{word.text}` cannot be used here", word, hint, name=word.text, known=known)
        return word.text.lower()

    def number(self, bounds: str) -> float:
        word = self.word("a number")
        try:
            value = float(word.text)
        except ValueError:
            value = math.nan
        if not {_SHARE: 0 <= value <= 1, _POSITIVE: 0 < value < math.inf, _ANY: 0 <= value < math.inf}[
            bounds
        ]:
            raise Fault("E605", f"`{word.text}` cannot be used here", word, f"write a number {bounds}")
        return value

    def end(self) -> None:
        if self.left:
            raise Fault("E605", f"`{self.left[-1].text}` is one word too many", self.left[-1], "remove it")


class Settings:
    """What the commands have said so far."""

    def __init__(self) -> None:
        self._stated: dict[str, Scalar] = {}
        self._reducing: Scalar | None = None
        self._ways = dict.fromkeys(_PARAMETERS, "exponential")
        self._rates: dict[tuple[str, str], float] = {}

    def stated(self) -> dict[str, Scalar]:
        reductions: dict[str, Scalar] = {}
        for name in _PARAMETERS if self._reducing is not None else ():
            for way, idle in (("exponential", 1.0), ("linear", 0.0)):
                used = self._reducing and self._ways[name] == way
                reductions[f"{name}_{_REDUCTIONS[way][0]}"] = (
                    self._rates.get((name, way), idle) if used else idle
                )
        return self._stated | reductions

    def rl(self, command: Token, words: list[Token]) -> None:
        arguments = _Arguments(command, words)
        queries = dict.fromkeys(("--set", "-s", "--get", "-g", "--stats", "--trace", "-t"))
        if not words or arguments.choice(queries) not in ("--set", "-s") or words[0].text == "-S":
            return
        name = arguments.choice({**_RL, **_IDLE})
        if name in _IDLE:
            arguments.choice({_IDLE[name]: None}) if _IDLE[name] else arguments.word("a value")
        else:
            key, values = _RL[name]
            self._stated[key] = (
                arguments.number(values) if isinstance(values, str) else values[arguments.choice(values)]
            )
        arguments.end()

    def selection(self, command: Token, words: list[Token]) -> None:
        arguments = _Arguments(command, words)
        while arguments.left:
            option = arguments.choice({**dict.fromkeys(_OPTIONS.values()), **_OPTIONS})
            name = _OPTIONS.get(option, option)[2:]
            if name in _POLICIES.values():
                self._stated["exploration"] = name
            elif name in _PARAMETERS:
                self._stated[name] = arguments.number(_PARAMETERS[name])
            elif name == "auto-reduce":
                self._reducing = _SWITCH[arguments.choice(_SWITCH)]
            elif name != "stats":
                parameter, way = arguments.choice(_PARAMETERS), arguments.choice(_REDUCTIONS)
                if name == "reduction-policy":
                    self._ways[parameter] = way
                else:
                    self._rates[parameter, way] = arguments.number(_REDUCTIONS[way][1])


def commands_for(settings: Mapping[str, Scalar]) -> Iterator[str]:
    """The commands that give Soar these settings. What it has no word for is left out."""
    for name, (key, values) in _RL.items():
        if isinstance(values, str) and isinstance(settings.get(key), int | float):
            yield f"rl --set {name} {float(settings[key])!r}"
        elif not isinstance(values, str):
            yield from (f"rl --set {name} {word}" for word, x in values.items() if settings.get(key) == x)
    decide, reducing = "decide indifferent-selection", False
    if settings.get("exploration") in _POLICIES.values():
        yield f"{decide} --{settings['exploration']}"
    numbers = {key: float(value) for key, value in settings.items() if not isinstance(value, str)}
    for name in _PARAMETERS:
        if name in numbers:
            yield f"{decide} --{name} {numbers[name]!r}"
        for way, idle in (("exponential", 1.0), ("linear", 0.0)):
            if (rate := numbers.get(f"{name}_{_REDUCTIONS[way][0]}", idle)) != idle:
                yield f"{decide} --reduction-policy {name} {way}"
                yield f"{decide} --reduction-rate {name} {way} {rate!r}"
                reducing = True
    if reducing:
        yield f"{decide} --auto-reduce on"
