"""Times the compiler: python benchmarks/compiler.py

Times are CPU seconds, the least of several runs. Python's own compiler, on the same rules written as
Python, and a bare interpreter are timed alongside, so that figures from two machines can be compared.
"""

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

import ratle_ir
import ratlec
from ratle_ir.logic import And, Branch, If, Is, Value

EXAMPLE = Path(__file__).parents[1] / "examples" / "mountain_car.rtl"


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


if __name__ == "__main__":
    main()
