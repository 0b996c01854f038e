"""Generated programs do, step by step, what a plain interpreter says they mean."""

import os
import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import ratle_ir
from ratle.advice.linker import link
from ratle_ir import Delta
from ratle_ir.evaluator import evaluate
from ratlec import compile_text, decompile, rebuild
from tests.compiler.interpreter import ACTIONS, VOCABULARY, Interpreter, observe
from tests.compiler.network import Network
from tests.compiler.plain_arithmetic import RELATIONS
from tests.compiler.programs import NUMBER_TYPES, exact_programs, near_thresholds, programs, text_of


def examples(count):
    return settings(
        max_examples=count, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
    )


def whole(parts):
    return [pair for part in parts for pair in part]


def compiled(program, **options):
    return compile_text(VOCABULARY + text_of(program), **options)


def check_episode(delta, program, steps=10, leak=0.2):
    """The agent mostly takes the advice, and the world often stays as it is, so plans and loops get far."""
    chance, network = random.Random(len(delta.links)), Network(delta)
    interpreters = [Interpreter(program) for _ in range(3)]
    inputs, taken = [observe(chance) for _ in interpreters], [None for _ in interpreters]
    for _ in range(steps):
        for at, (step, interpreter) in enumerate(
            zip(network.steps(inputs, taken), interpreters, strict=True)
        ):
            interpreter.step(inputs[at], taken[at])
            assert all(value < 0.1 or value > 0.9 for value in step.units.values())
            assert step.advised == interpreter.advised
            assert step.forbidden == interpreter.forbidden
            assert all(total < leak for total in step.leaks.values())
            for term in delta.terms:
                assert abs(step.units.get(term.unit, 0) - (term.name in interpreter.terms)) <= 0.01
            advised = sorted(action for action, total in interpreter.advised.items() if total > 0)
            taken[at] = chance.choice(advised if advised and chance.random() < 0.8 else ACTIONS)
            inputs[at] = inputs[at] if chance.random() < 0.3 else observe(chance)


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
    deltas, advice = [], Delta(ir_version=ratle_ir.IR_VERSION)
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
    check_episode(advice, rest, steps=5, leak=0.2 * len(parts))
    check_episode(rebuild(advice), rest, steps=5)
    check_episode(compile_text(decompile(advice.model_copy(update={"forgets": ()}))), rest, steps=5)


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
    # A term that has lost all its definitions is false, as a source that nothing supplies is.
    gone = {f"unit:{term.unit}" for term in delta.terms} - {f"unit:{unit.id}" for unit in units}
    links = tuple(replace(x, source="term:None") if x.source in gone else x for x in links)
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


def check_controls(delta, step, interpreter):
    for control in delta.controls:
        settings, limits = interpreter.settings[control.name], interpreter.limits[control.name]
        assert (control.name in step.targets) == bool(settings)
        if settings:
            clipped = [min(max(value, control.low), control.high) for value, _ in settings]
            mean = np.average(clipped, weights=[weight for _, weight in settings])
            assert step.targets[control.name] == pytest.approx(mean, abs=0.5 * control.integer + 1e-12)
        ends = [x for _, value in limits for x in (value, *np.nextafter(value, [-np.inf, np.inf]))]
        for value in (
            range(int(control.high) + 1) if control.integer else [-1, 1, *(x for x in ends if abs(x) <= 1)]
        ):
            low, high = step.bounds.get(control.name, (control.low, control.high))
            allowed = low <= value <= high and (control.name, value) not in step.forbidden
            assert allowed != any(RELATIONS[relation](value, bound) for relation, bound in limits)


def check_exact_episode(delta, program, number_type, steps=12):
    chance, network, interpreter = random.Random(len(program)), Network(delta), Interpreter(program)
    inputs, action, taken = near_thresholds(chance, number_type), None, set()
    for _ in range(steps):
        step = network.step(inputs, action)
        interpreter.step(inputs, taken)
        assert set(step.units.values()) <= {0, 1}
        assert {term.name for term in delta.terms if step.units[term.unit]} == interpreter.terms
        if delta.controls:
            check_controls(delta, step, interpreter)
            action = {name: value for name, value in step.targets.items() if chance.random() < 0.8}
            taken = {x.name for x in delta.controls if x.name in (action if x.integer else step.targets)}
        else:
            assert (step.advised, step.forbidden) == (interpreter.advised, interpreter.forbidden)
            assert {name: score for name, score in step.scores.items() if score} == step.advised
            advised = sorted(name for name, total in step.advised.items() if total > 0)
            action = taken = chance.choice(advised if advised and chance.random() < 0.8 else [*step.scores])
        inputs = inputs if chance.random() < 0.2 else near_thresholds(chance, number_type)


@examples(int(os.environ.get("EXACT_EXAMPLES", 100)))
@given(exact_programs(), st.sampled_from(NUMBER_TYPES))
def test_exact_programs_do_what_they_say_on_and_next_to_every_threshold(case, number_type):
    plain, delta = compile_text(case.text, optimize=False), compile_text(case.text)
    check_exact_episode(plain, case.program, number_type)
    check_exact_episode(delta, case.program, number_type)

    loaded = ratle_ir.loads(ratle_ir.dumps(delta))
    assert loaded == delta == rebuild(loaded)
    again = compile_text(decompile(loaded.model_copy(update={"declarations": ()})))
    assert (again.inputs, again.parameters, again.controls) == (
        delta.inputs,
        delta.parameters,
        delta.controls,
    )
    assert [rule.digest for rule in again.rules] == [rule.digest for rule in delta.rules]
    assert [unit.test for unit in again.units] == [unit.test for unit in delta.units]


FUZZY = [
    "X > 5 WITHIN 4",
    "Y < 5 WITHIN 4",
    "X >= 7 WITHIN 4",
    "X * Y > 25 WITHIN 9",
    "X > 5",
    "Near",
    "NOT Near",
]
CONDITIONS = st.lists(st.sampled_from(FUZZY), min_size=1, max_size=2).map(" AND ".join)
LADDERS = st.recursive(
    st.sampled_from(["@", "MULTIACTION @ Rest END"]),
    lambda inner: st.tuples(st.lists(st.tuples(CONDITIONS, inner), min_size=1, max_size=4), inner).map(
        lambda x: f"IF {' ELSEIF '.join(f'{test} THEN {then}' for test, then in x[0])} ELSE {x[1]} END"
    ),
    max_leaves=12,
)


@examples(60)
@given(LADDERS, st.booleans())
def test_exactly_one_branch_fires_however_fuzzy_the_conditions_are(ladder, optimize):
    first, *rest = f"IF Y > 5 WITHIN 2 THEN @ ELSE {ladder} END".split("@")
    text = f"INPUT X IN [0, 10]  INPUT Y IN [0, 10]  ACTION Go[{len(rest)}], Rest  {first}"
    text += "".join(f"Go[{at}]{part}" for at, part in enumerate(rest))
    delta = compile_text(f"{text}  IF X < 5 WITHIN 3 THEN INFER Near END", optimize=optimize)
    values = [0, 4, 4.9, np.nextafter(5, 0), 5, np.nextafter(5, 9), 5.001, 5.2, 6, 10]
    x, y = (grid.ravel() for grid in np.meshgrid(values, values))
    assert evaluate(delta, {"X": x, "Y": y}).votes.sum(axis=1).tolist() == [2] * len(x)


@pytest.mark.parametrize("optimize", [False, True])
def test_memory_does_not_drift_in_a_long_episode(optimize):
    text = """
    INPUT X IN [0, 100]  ACTION A
    IF (X > 98.5 OR (Seen AND X > 1.5)) WITHIN 1 THEN REMEMBER Seen END
    WHEN X > 98.5 WITHIN 1 REPEAT A UNTIL X < 1.5 WITHIN 1 END
    """
    delta = compile_text(text, optimize=optimize)
    network, seen = Network(delta), delta.terms[0].unit
    for on in (False, True):
        network.step({"X": 100 if on else 97}, "A")
        for _ in range(2000):
            step = network.step({"X": 3}, "A")
        assert step.units[seen] == pytest.approx(int(on), abs=0.01)
        assert step.scores["A"] == pytest.approx(2 * on, abs=0.2)
