"""Generated programs do, step by step, what a plain interpreter says they mean."""

import random
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import ratle_ir
from ratle.advice.linker import link
from ratle_ir import Delta
from ratlec import compile_text, decompile, rebuild
from tests.compiler.interpreter import ACTIONS, VOCABULARY, Interpreter, observe
from tests.compiler.network import Network
from tests.compiler.programs import programs, text_of


def examples(count):
    return settings(
        max_examples=count, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
    )


def whole(parts):
    return [pair for part in parts for pair in part]


def compiled(program, **options):
    return compile_text(VOCABULARY + text_of(program), **options)


def check_episode(delta, program, steps=30, leak=0.2):
    """The agent mostly takes the advice, and the world often stays as it is, so plans and loops get far."""
    chance = random.Random(len(delta.links))
    network, interpreter = Network(delta), Interpreter(program)
    inputs, taken = observe(chance), None
    for _ in range(steps):
        step = network.step(inputs, taken)
        interpreter.step(inputs, taken)
        assert all(value < 0.1 or value > 0.9 for value in step.units.values())
        assert step.advised == interpreter.advised
        assert step.forbidden == interpreter.forbidden
        assert all(total < leak for total in step.leaks.values())
        for term in delta.terms:
            assert step.units.get(term.unit, 0) == pytest.approx(
                int(term.name in interpreter.terms), abs=0.01
            )
        advised = [action for action, total in interpreter.advised.items() if total > 0]
        taken = chance.choice(advised if advised and chance.random() < 0.8 else ACTIONS)
        inputs = inputs if chance.random() < 0.3 else observe(chance)


@examples(120)
@given(programs())
def test_the_network_does_what_the_logic_says(parts):
    program = whole(parts)
    plain, optimized = compiled(program, optimize=False), compiled(program)
    check_episode(plain, program)
    check_episode(optimized, program)
    assert plain.rules == optimized.rules


@examples(50)
@given(programs(never_reads_terms=False), st.booleans())
def test_a_program_split_across_deltas_means_the_same_and_can_be_forgotten(parts, optimize):
    deltas, advice = [], Delta(ir_version=1)
    for part in parts:
        text = text_of(part) if deltas else VOCABULARY + text_of(part)
        deltas.append(ratle_ir.loads(ratle_ir.dumps(compile_text(text, after=deltas, optimize=optimize))))
        advice = link(advice, deltas[-1]).advice
    ratle_ir.verify(advice)
    check_episode(advice, whole(parts), leak=0.2 * len(parts))

    gone = {rule for rule, _ in parts[0][::2] + parts[1]}
    advice = link(
        advice, compile_text(" ".join(f"FORGET {rule}" for rule in sorted(gone)), after=deltas)
    ).advice
    rest = [(rule, statement) for rule, statement in whole(parts) if rule not in gone]
    check_episode(advice, rest, steps=15, leak=0.2 * len(parts))
    check_episode(rebuild(advice), rest, steps=15)
    check_episode(compile_text(decompile(advice.model_copy(update={"forgets": ()}))), rest, steps=15)


@examples(50)
@given(programs(never_reads_terms=False), st.booleans(), st.randoms(use_true_random=True))
def test_what_lists_some_rules_is_the_network_of_those_rules(parts, optimize, chance):
    delta = compiled(whole(parts), optimize=optimize)
    assert all(part.rules for part in delta.units + delta.links)
    assert all(len(x.rules) == 1 for x in delta.links if not x.target.startswith("unit:"))
    for term in delta.terms:
        definitions = [x for x in delta.links if x.target == f"unit:{term.unit}"]
        owners = next(unit.rules for unit in delta.units if unit.id == term.unit)
        assert [x.rules for x in definitions if x.weight > 0] == [(rule,) for rule in owners]

    kept = {rule.id for rule in delta.rules if chance.random() < 0.6}
    units = tuple(unit for unit in delta.units if kept.intersection(unit.rules))
    links = tuple(x for x in delta.links if kept.intersection(x.rules))
    subset = delta.model_copy(update={"units": units, "links": links})
    check_episode(subset, [pair for pair in whole(parts) if pair[0] in kept])


@examples(50)
@given(programs(), st.booleans())
def test_saving_rebuilding_and_decompiling_lose_nothing(parts, named):
    text = text_of(whole(parts))
    text = text if named else "\n".join(line.partition(": ")[2] for line in text.splitlines())
    delta = compile_text(VOCABULARY + text)
    loaded = ratle_ir.loads(ratle_ir.dumps(delta))
    assert loaded == delta
    assert rebuild(loaded) == delta

    again = compile_text(decompile(loaded))
    assert (again.units, again.links, again.terms) == (delta.units, delta.links, delta.terms)
    assert [replace(rule, places=()) for rule in again.rules] == [replace(r, places=()) for r in delta.rules]


@pytest.mark.parametrize("optimize", [False, True])
def test_memory_does_not_drift_in_a_long_episode(optimize):
    text = """
    INPUT X IN [0, 100]  ACTION A
    IF X > 98.5 OR (Seen AND X > 1.5) THEN REMEMBER Seen END
    WHEN X > 98.5 REPEAT A UNTIL X < 1.5 END
    """
    delta = compile_text(text, optimize=optimize)
    network, seen = Network(delta), delta.terms[0].unit
    for on in (False, True):
        network.step({"X": 100 if on else 97}, "A")
        for _ in range(2000):
            step = network.step({"X": 3}, "A")
        assert step.units[seen] == pytest.approx(int(on), abs=0.01)
        assert step.totals["action:A"] == pytest.approx(2 * on, abs=0.2)
