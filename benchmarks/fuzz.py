"""Feeds damaged or random advice to the compiler, or damaged deltas to the loader.

    python benchmarks/fuzz.py advice --minutes 10
    python benchmarks/fuzz.py delta --minutes 10

Anything but a RatleError is a failure, and so is an input that takes two seconds. What is accepted
must survive saving, loading, evaluating, rebuilding and decompiling. Minutes are of CPU time.
"""

import json
import random
import re
import signal
import sys
import time
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import click
import numpy as np

import ratle_ir
import ratlec
from ratle_ir.evaluator import evaluate
from ratlec.resolve.expressions import AGGREGATES, functions
from ratlec.syntax.tokens import TYPES

ROOT = Path(__file__).parents[1]
SAMPLES = [ROOT / "tests/ir/fixtures/format1.rtl", *ROOT.glob("tests/compiler/samples/*.rtl")]
SOURCES = [*ROOT.glob("examples/*.rtl"), *SAMPLES * 8]
ODD_WORDS = [
    *TYPES,
    *functions(),
    *(
        "?(n)",
        "?(Object)",
        "?(",
        '"',
        '"x.rtl"',
        "\u201c",
        "==",
        "&&",
        "#",
        ";",
        "\n",
        "\0",
        "\ud800",
    ),
    *("0", "-0", "1e99", "1e-320", "1e999", "1_0", ".", "é", "ǅ", "ß", "\u0301", "\u00a0", "名", "²"),
]
ODD_VALUES = [
    None,
    True,
    0,
    -1,
    0.5,
    1e308,
    -1e308,
    1e-320,
    10**400,
    float("nan"),
    "",
    "\n",
    "term:X",
    [],
    {},
    [[]],
]


def damaged_advice(chance: random.Random, texts: list[str]) -> str:
    words = re.findall(
        r"\s+|\d+\.\d+|\w+|\.\.|\?\(\w+\)|::=|[<>!]=|.", re.sub("#.*", "", chance.choice(texts))
    )
    for _ in range(chance.choice([1, 1, 1, 2, 3, 10])):
        at, other = chance.randrange(len(words)), chance.randrange(len(words))
        alike = [word for word in words if _sort(word) == _sort(words[at])]
        edits = [
            [],
            [chance.choice(alike)],
            [chance.choice(alike)],
            [chance.choice(ODD_WORDS)],
            [words[at], " ", chance.choice(ODD_WORDS), " "],
            [words[at][:-1]],
            words[other : other + chance.randrange(40)] * chance.choice([1, 1, 1, 2, 150]),
        ]
        words[at : at + 1] = chance.choice(edits) or [""]
    return "".join(words[: chance.randrange(len(words))] if chance.random() < 0.05 else words)


#: A grammar over the names of the samples. It knows no types, so much of what it writes is wrong.
GRAMMAR = {
    "S": [
        *("IF <T> THEN <C> END", "IF <T> THEN <C> ELSEIF <T> THEN <C> ELSE <C> END", "WHILE <T> DO <A> END"),
        *("INPUT Made ::= <E> IF Made > <E> THEN <C> END", "INPUT Made ::= <T> IF Made THEN <C> END"),
        *("DESCRIPTOR So ::= <T> AND ?(Object) < <E> IF <V> IS So THEN <C> END", "CONST Made = <E>"),
        *("FOREACH i IN <N>..<N> IF <V> > ?(i) THEN <C> END END", "EXPECT <V> = <N> THEN <X>"),
        *("INPUT Made[<N>, <N>] IN [<N>, <N>] IF SUM(Made) > <E> THEN <C> END", "EXPECT <T> THEN NEVER <X>"),
    ],
    "C": [
        "<A>",
        "<A> <C>",
        "NEVER <L>",
        "IF <T> THEN <C> ELSE <C> END",
        "REMEMBER Busy",
        "MULTIACTION <A> <A> END",
    ],
    "T": [
        *("<E> <R> <E>", "<V> <R> <N>", "<V> <R> <N>", "<E> IN [<E>, <E>]", "<V> IN [0, 1], [2, 3]", "TRUE"),
        *(
            "(<T> AND <T>)",
            "(<T> OR <T>)",
            "NOT <T>",
            "(<T>) WITHIN <N>",
            "ABS(<E>) <R> <E>",
            "ALL(<T> FOR <F>)",
        ),
    ],
    "E": [
        *("<V>", "<V>", "<V>", "<N>", "<N>", "<E> <O> <E>", "(<E> <O> <E>)", "-<E>", "(<T>)", "<G>(<W>)"),
        *("<U>(<E>)", "<U>(<E>, <E>)", "CLIP(<E>, <E>, <E>)", "<G>(<E> FOR <F>)", "<G>(i FOR <F> WHERE <T>)"),
    ],
    "F": ["i IN <N>..<N>", "i IN 0..2", "i IN <W>", "j IN 0..1", "i IN 0..1, j IN <W>"],
    "N": ["0", "1", "2", "-1", "3", "0.5", "1", "2", "1e100", "1e-300", "40"],
    "R": ["<", "<=", ">", ">=", "=", "!="],
    "O": ["+", "-", "*", "/", "DIV", "MOD"],
    "G": list(AGGREGATES),
    "U": [name for name in functions() if name not in AGGREGATES or name.startswith("M")],
}
WORDS = {
    "named.rtl": {
        "V": [
            "Speed",
            "Gap",
            "Lanes",
            "Nearest",
            "Room",
            "Ego.Lit",
            "Queue[<I>]",
            "View[<I>, <I>].Kind",
            "Ahead",
        ],
        "I": ["0", "1", "Nearest", "ROUND(<E>)", "Queue[0]"],
        "W": ["Queue", "Cars.X", "Cars.Present", "View.Color", "Cars"],
        "A": ["Wait", "Send[<I>]", "DO_NOT (Look[<I>, <I>] OR Wait)", "PREFER Send[<I>] TO Send[<I>]"],
        "L": ["Wait", "Send[<I>]"],
        "X": ["Wait", "Send[<I>]"],
    },
    "numeric.rtl": {
        "V": ["OnHand", "Angle", "Level", "Capacity", "Short", "Due[<I>]"],
        "I": ["0", "2", "OnHand", "SIGN(<E>)"],
        "W": ["Due"],
        "A": ["SET Order = <E>", "SET Torque = <E>", "SET Joint[<I>] = <E>"],
        "L": ["Order <R> <E>", "Joint[<I>] < <E>"],
        "X": ["Order <R> <N>", "Torque <R> <N>"],
    },
}


def random_advice(chance: random.Random) -> str:
    """A sample's declarations, and a statement from the grammar."""
    sample = chance.choice(sorted(WORDS))
    grammar = GRAMMAR | WORDS[sample]

    def expand(text: str, depth: int) -> str:
        def choose(symbol: re.Match[str]) -> str:
            options = grammar[symbol[1]]
            return expand(chance.choice(options) if depth < 6 else min(options, key=len), depth + 1)

        return re.sub("<([A-Z])>", choose, text)

    head = (ROOT / "tests/compiler/samples" / sample).read_text(encoding="utf-8").partition("\n\n")[0]
    return f"{head}\n{expand('<S>', 0)}"


def _sort(word: str) -> tuple[bool, bool, bool]:
    return word.isupper(), word.isidentifier(), word[-1:].isdigit()


def damaged_delta(chance: random.Random, texts: list[str]) -> bytes:
    text = chance.choice(texts)
    if chance.random() < 0.15:
        at = chance.randrange(len(text))
        return text[:at].encode() + chance.choice([b"", chance.randbytes(1) + text[at + 1 :].encode()])
    data = json.loads(text)
    slots = _slots(data)
    for _ in range(chance.choice([1, 1, 2, 4])):
        holder, key = chance.choice(slots)
        with suppress(LookupError):
            alike = [h[k] for h, k in slots if k == key]
            if chance.random() < 0.2:
                del holder[key]
            else:
                holder[key] = json.loads(json.dumps(chance.choice(chance.choice([alike, ODD_VALUES]))))
    return json.dumps(data).encode()


def _slots(holder: Any) -> list[tuple[Any, Any]]:
    keys = holder if isinstance(holder, dict) else range(len(holder)) if isinstance(holder, list) else ()
    return [slot for key in keys for slot in [(holder, key), *_slots(holder[key])]]


def try_advice(text: str) -> bool:
    result = ratlec.check_text(text, confine=ROOT / "examples")
    ratlec.render_diagnostics(result.diagnostics).encode()
    if result.delta is None:
        assert any(found.severity == "error" for found in result.diagnostics)
        return False
    delta = ratle_ir.loads(ratle_ir.dumps(result.delta).encode())
    assert ratlec.rebuild(delta) == result.delta
    evaluate(delta, {x.name: np.full((1, *x.shape), x.low) for x in delta.inputs if x.formula is None})
    again = ratlec.compile_text(ratlec.decompile(delta.model_copy(update={"forgets": ()})))
    assert [rule.digest for rule in again.rules] == [rule.digest for rule in delta.rules]
    return True


def try_delta(data: bytes) -> bool:
    try:
        delta = ratle_ir.loads(data)
    except ratle_ir.DeltaError:
        return False
    assert ratle_ir.loads(ratle_ir.dumps(delta).encode()) == delta
    for use in (ratlec.rebuild, ratlec.decompile, lambda earlier: ratlec.compile_text("", after=[earlier])):
        with suppress(ratle_ir.RatleError):
            use(delta)
    return True


def _too_slow(*_: object) -> NoReturn:
    raise TimeoutError


@click.command()
@click.argument("target", type=click.Choice(["advice", "delta"]))
@click.option("--minutes", default=10.0)
@click.option("--seed", default=0)
def main(target: str, minutes: float, seed: int) -> None:
    texts = [path.read_text(encoding="utf-8") for path in sorted(SOURCES)]
    if target == "delta":
        texts = [ratle_ir.dumps(ratlec.compile_text(text)) for text in texts]
    chance, counts, failures = random.Random(seed), Counter[str](), set()
    signal.signal(signal.SIGVTALRM, _too_slow)
    while time.process_time() < 60 * minutes:
        case: str | bytes
        if target == "delta":
            case = damaged_delta(chance, texts)
        else:
            case = damaged_advice(chance, texts) if chance.random() < 0.5 else random_advice(chance)
        signal.setitimer(signal.ITIMER_VIRTUAL, 2)
        try:
            accepted = try_advice(case) if isinstance(case, str) else try_delta(case)
            counts["accepted" if accepted else "refused"] += 1
        except KeyboardInterrupt:
            break
        except Exception as error:
            counts["failed"] += 1
            where = traceback.extract_tb(error.__traceback__)[-1]
            if (where.filename, where.lineno) not in failures:
                failures.add((where.filename, where.lineno))
                print(f"{case!r}\n{traceback.format_exc(-4)}", flush=True)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    print(
        f"After {time.process_time() / 60:.1f} minutes:",
        ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in ("accepted", "refused", "failed")),
    )
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
