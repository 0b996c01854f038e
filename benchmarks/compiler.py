"""Times the compiler: python benchmarks/compiler.py [CHECKOUT]

Times are CPU seconds, the least of several runs. Python's own compiler, on the same rules written as
Python, and a bare interpreter are timed alongside, so that figures from two machines can be compared.
Given the folder of another checkout, such as the last release, its compiler is timed on the same rules.
"""

import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import ratle_ir
import ratlec
from ratle_ir.logic import And, Branch, If, Is, Value

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = ROOT / "examples" / "mountain_car.rtl"


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best(job: Callable[[], object], runs: int = 5) -> float:
    times = []
    for _ in range(runs):
        start = cpu_seconds()
        job()
        times.append(cpu_seconds() - start)
    return min(times)


def conditions(count: int) -> list[str]:
    """Conditions of three comparisons each, hardly any two alike, that read as advice and as Python."""
    chance = random.Random(count)

    def test() -> str:
        return f"X{chance.randrange(20)} {chance.choice('<>')} {chance.uniform(-0.9, 0.9):.4f}"

    return [f"{test()} and ({test()} or not {test()})" for _ in range(count)]


def advice(count: int) -> str:
    head = [f"INPUT X{n} IN [-1, 1]" for n in range(20)] + ["ACTION A0, A1, A2, A3"]
    rules = [f"RULE R{n}: IF {test} THEN A{n % 4} END" for n, test in enumerate(conditions(count))]
    return "\n".join(head + rules)


def pengo_advice(count: int) -> str:
    ways, ranges = ("East", "North", "West", "South"), ("NextTo", "Near", "Medium", "Far")
    phrases = [f"An {k} IS ({r} AND {w})" for k in ("Food", "Enemy", "Wall") for r in ranges for w in ways]
    pick = partial(random.Random(0).choice, phrases)
    rules = [f"RULE R{n}: IF {pick()} AND NOT {pick()} THEN Move{ways[n % 4]} END" for n in range(count)]
    return "\n".join(["USE pengo", *rules])


def soar_rules() -> ratle_ir.Delta:
    """20,000 exact rules, the most that one `gp` makes."""
    values = [f"V{n}" for n in range(10)]
    inputs = "".join(f"INPUT S{n} ONE_OF ({', '.join(values)}) " for n in range(4))
    rules = []
    for *state, action in product(values, values, values, values, "AB"):
        test = And(tuple(Is(f"S{n}", value) for n, value in enumerate(state)))
        body = (If((Branch(test, (Value((action,), 0.0),)),)),)
        rules.append(ratle_ir.Rule(id=f"r*{len(rules)}", digest="", exact=True, body=body))
    return ratlec.compile_text(inputs + "ACTION A, B").model_copy(update={"rules": tuple(rules)})


AGGREGATES = """
INPUT Queue[10000] INTEGER IN [0, 20]  INPUT Cars[10000] FIELDS (Present BOOLEAN, X IN [-1, 1])
INPUT Nearest ::= ARGMIN(Cars[i].X FOR i IN 1..9999 WHERE Cars[i].Present AND Cars[i].X > 0)
ACTION Wait, Go
IF SUM(Queue) > 50 OR COUNT(c.Present AND c.X > 0 FOR c IN Cars) > 3 THEN Wait END
IF ALL(q < MAX(Queue) FOR q IN Queue WHERE q > 2) AND Cars[Nearest].X > 0.1 THEN Go ELSE NEVER Go END
EXPECT Queue[0] = 20, Queue[1] = 20, Queue[9999] = 20 THEN Wait
"""
DISPATCH = "INPUT Queue[10000] INTEGER  ACTION Send[10000]  IF TRUE THEN Send[ARGMIN(Queue)] END"
PAST_A_LIMIT = {
    "an array": "INPUT Image[100000, 100000]",
    "an array of actions": "ACTION Send[1000000000]",
    "a comprehension": "IF SUM(i FOR i IN 0..2000000000) > 0 THEN Go END",
    "a nest of comprehensions": "INPUT V[10000] IF ANY(ALL(a > b FOR a IN V) FOR b IN V) THEN Go END",
    "many aggregates": "INPUT V[1000] FOREACH i IN 0..9999 IF SUM(v + ?(i) FOR v IN V) > 0 THEN Go END END",
    "a nest of FOREACH": "FOREACH i IN 0..99999 FOREACH j IN 0..99999 IF TRUE THEN Go END END END",
    "FOREACH up to an outer one": "FOREACH i IN 0..9999 FOREACH j IN 0..?(i) IF TRUE THEN Go END END END",
    "computed indices": "INPUT N INTEGER ACTION A[9999] FOREACH i IN 0..999 IF N > ?(i) THEN A[N] END END",
}
_TIMER = """
import sys, time, ratlec
text, times = sys.stdin.read(), []
for _ in range(int(sys.argv[1])):
    start = time.process_time()
    ratlec.compile_text(text)
    times.append(time.process_time() - start)
print(min(times))
"""


def in_checkout(checkout: Path, code: str, *arguments: str | Path, text: str = "") -> str:
    paths = os.pathsep.join(map(str, (checkout, checkout / "ir_schemas")))
    command = [sys.executable, "-c", code, *arguments]
    options: dict[str, Any] = {"cwd": checkout, "env": os.environ | {"PYTHONPATH": paths}, "input": text}
    return str(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout)


def compare_with(checkout: Path) -> None:
    both = ROOT, checkout.resolve()
    command = "from ratlec.cli import main; main()"
    runs = [[best(partial(in_checkout, x, command, EXAMPLE), 1) for x in both] for _ in range(10)]
    ours, theirs = map(min, zip(*runs, strict=True))
    show("whole process, beside the other checkout", ours, f"{ours / theirs:.2f}x its {theirs:.3f} s")
    texts = {
        "1,000 rules": advice(1_000),
        "10,000 rules": advice(10_000),
        "1,000 Pengo rules": pengo_advice(1_000),
    }
    for what, text in texts.items():
        runs = [[float(in_checkout(x, _TIMER, "3", text=text)) for x in both] for _ in range(2)]
        ours, theirs = map(min, zip(*runs, strict=True))
        show(f"{what}, beside it", ours, f"{ours / theirs:.2f}x its {theirs:.3f} s")


def refuse(text: str) -> None:
    codes = [
        found.code
        for found in ratlec.check_text(f"ACTION Go {text}").diagnostics
        if found.severity == "error"
    ]
    if codes not in (["E503"], ["E508"]):
        raise SystemExit(f"expected a limit's error, not {codes}, for: {text}")


def show(what: str, seconds: float, remark: str = "") -> None:
    print(f"{what:44} {seconds:7.3f} s   {remark}".rstrip(), flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("ratlec"), EXAMPLE, "-o", Path(folder) / "delta.json"]
        whole = best(lambda: subprocess.run(command, check=True))
    bare = best(
        lambda: subprocess.run([sys.executable, "-c", "import click, lark, pydantic.main"], check=True)
    )
    show(
        "ratlec on a small file, whole process",
        whole,
        f"target 0.3; {whole / bare:.1f}x importing its libraries",
    )

    small, large = advice(1_000), advice(10_000)
    python = "\n".join(f"if {test}: A()" for test in conditions(1_000))
    thousand, peer = best(lambda: ratlec.compile_text(small)), best(lambda: compile(python, "-", "exec"))
    show("1,000 rules", thousand, f"target 0.25; {thousand / peer:.1f}x Python's compile()")
    ten_thousand = best(lambda: ratlec.compile_text(large), 3)
    show("10,000 rules", ten_thousand, f"{ten_thousand / thousand:.1f}x 1,000 rules; target 12x")
    show("1,000 Pengo rules of two phrases", best(partial(ratlec.compile_text, pengo_advice(1_000))))

    delta = ratlec.compile_text(small)
    show("write the delta of 1,000 rules", best(lambda: ratle_ir.dumps(delta)))
    show("load and verify it", best(partial(ratle_ir.loads, ratle_ir.dumps(delta))))
    show("decompile it", best(lambda: ratlec.decompile(delta)))
    show("rebuild 20,000 exact rules", best(partial(ratlec.rebuild, soar_rules()), 2))

    show("aggregates over 10,000, with an EXPECT", best(partial(ratlec.compile_text, AGGREGATES)), "target 1")
    show("the shortest of 10,000 queues", best(partial(ratlec.compile_text, DISPATCH), 2), "target 1")
    for what, text in PAST_A_LIMIT.items():
        show(f"refuse {what}", best(partial(refuse, text), 1), "target 2")
    for checkout in sys.argv[1:]:
        compare_with(Path(checkout))


if __name__ == "__main__":
    main()
