"""Feeds damaged advice to the compiler, or damaged deltas to the loader.

    python benchmarks/fuzz.py advice --minutes 10
    python benchmarks/fuzz.py delta --minutes 10

Anything but a RatleError is a failure, and so is an input that takes two seconds. What is accepted
must survive saving, loading, rebuilding and decompiling. Minutes are of CPU time.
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

import ratle_ir
import ratlec
from ratlec.syntax.tokens import TYPES

ROOT = Path(__file__).parents[1]
SOURCES = [*ROOT.glob("examples/*.rtl"), *[ROOT / "tests/ir/fixtures/format1.rtl"] * 8]
ODD_WORDS = [
    *TYPES,
    *(
        "ABS",
        "SQRT",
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
    words = re.findall(r"\s+|[\w.]+|\?\(\w+\)|::=|[<>!]=|.", re.sub("#.*", "", chance.choice(texts)))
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
        case = damaged_advice(chance, texts) if target == "advice" else damaged_delta(chance, texts)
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
