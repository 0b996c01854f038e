"""Large programs below the limits compile, and those past them are refused."""

import pytest

import ratle_ir
from ratlec import check_file, check_text, compile_text, decompile, rebuild
from ratlec.limits import MAX_BYTES, MAX_ERRORS, MAX_FAULTY_TOKENS, MAX_NESTING
from tests.compiler.network import Network

HEAD = "INPUT P BOOLEAN  INPUT X IN [0, 100]  ACTION A, B\n"


def nested(levels):
    return "".join(f"P {('AND', 'OR NOT P AND')[n % 2]} (" for n in range(levels)) + "X > 5" + ")" * levels


def chain(length, extra=""):
    links = "".join(f"IF T{n + 1} THEN INFER T{n} {extra} END\n" for n in range(length))
    return f"{links}IF P THEN INFER T{length} END\n"


def doubling(levels):
    steps = "".join(f"DESCRIPTOR D{n} ::= X IS D{n + 1} AND X IS D{n + 1}\n" for n in range(levels))
    return f"{steps}DESCRIPTOR D{levels} ::= X > 0\nIF X IS D0 THEN A END"


def test_an_and_of_5000_terms():
    terms = "".join(f"IF X > {n / 100} THEN INFER T{n} END\n" for n in range(4999))
    wide = " AND ".join(f"T{n}" for n in range(5000))
    network = Network(compile_text(f"{HEAD}{terms}IF P THEN INFER T4999 END IF {wide} THEN A NEVER B END"))
    for true in (0, 1):
        step = network.step({"P": true, "X": 51.5})
        assert step.scores["A"] == pytest.approx(2 * true, abs=0.2)
        assert step.forbidden == ({"B"} if true else set())


def test_an_aggregate_that_no_loop_changes_is_computed_once():
    delta = compile_text("INPUT V[10000]  ACTION A  IF COUNT(v = MIN(V) FOR v IN V) > 9998 THEN A END")
    assert Network(delta).step({"V": [1, *[0] * 9999]}).advised == {"A": 2}


def test_a_chain_of_2000_infers():
    network = Network(compile_text(HEAD + chain(2000) + "IF T0 THEN A NEVER B END"))
    for true in (0, 1):
        step = network.step({"P": true, "X": 0})
        assert step.scores["A"] == pytest.approx(2 * true, abs=0.2)
        assert step.forbidden == ({"B"} if true else set())


@pytest.mark.parametrize(
    "text",
    [
        "IF " + "NOT " * MAX_NESTING + "P THEN A END",
        "IF " + "P AND (" * MAX_NESTING + "X > 5" + ")" * MAX_NESTING + " THEN A END",
        "IF P THEN " * MAX_NESTING + "MULTIACTION A B END" + " END" * MAX_NESTING,
        f"IF {nested(60)} THEN A END",
        "IF " + "1 - (" * 98 + "X" + ")" * 98 + " > 5 THEN A END",
        "IF " + "(" * 99 + "X" + " > 0)" * 99 + " THEN A END",
    ],
    ids=["not", "and", "if", "mixed", "differences", "comparisons"],
)
def test_the_deepest_program_passes_through_every_stage(text):
    delta = ratle_ir.loads(ratle_ir.dumps(compile_text(HEAD + text)))
    assert rebuild(delta).units == compile_text(decompile(delta)).units == delta.units
    assert Network(delta).step({"P": 1, "X": 9}).advised == {"A": 2}


PAST = {
    "size": ("E501", "#" * MAX_BYTES),
    "conditions": ("E502", "IF " + "NOT " * (MAX_NESTING + 1) + "P THEN A END"),
    "parentheses": ("E502", "IF " + "(" * 100_000),
    "statements": ("E502", "IF P THEN " * (MAX_NESTING + 1) + "A" + " END" * (MAX_NESTING + 1)),
    "signs": ("E502", "IF " + "-" * 500 + "X > 0 THEN A END"),
    "comparisons": ("E502", "IF " + "(" * 500 + "X" + " > 0)" * 500 + " THEN A END"),
    "deep index": (
        "E502",
        "ACTION Go[2] " + "IF P THEN " * 60 + "Go[" + "1 - (" * 60 + "P" + ")" * 60 + "]" + " END" * 60,
    ),
    "factors": ("E502", "IF X" + " * 1" * 500 + " > 0 THEN A END"),
    "formula": ("E502", "INPUT Y ::= " + "-" * 500 + "X"),
    "descriptors": ("E502", doubling(200)),
    "foreach": ("E503", "".join(f"FOREACH v{n} IN {{0, 1, 2}} " for n in range(30)) + "END " * 30),
    "name": ("E504", "INPUT " + "x" * 500),
    "spliced name": ("E504", f"FOREACH v IN {{{'x' * 150}}} INPUT ?(v)?(v) END"),
    "phrase": ("E506", doubling(25)),
    "pattern": ("E506", f"DESCRIPTOR {'?(a)?(b)?(c)?(d)?(e)'}z ::= P IF X IS {'a' * 150} THEN A END"),
    "count": ("E503", "FOREACH i IN 0..999 FOREACH j IN 0..999 IF P THEN A END END END"),
    "array": ("E508", "INPUT Image[1000, 1001]"),
    "fields": ("E508", "INPUT Image[1000, 1000] FIELDS (Red, Green)"),
    "actions": ("E508", "ACTION Send[1000000000]"),
    "comprehension": ("E508", "IF SUM(i FOR i IN 0..2000000000) > 0 THEN A END"),
    "nest": ("E508", "INPUT V[1001] IF ANY(ALL(a > b FOR a IN V) FOR b IN V) THEN A END"),
    "loops": ("E508", f"IF ANY(P FOR {', '.join(f'v{n} IN 0..0' for n in range(17))}) THEN A END"),
    "work": ("E508", "INPUT V[1000000] FOREACH i IN 0..99 IF SUM(v + ?(i) FOR v IN V) > 0 THEN A END END"),
    "ranges": ("E508", "IF " + "(" * 40 + "X" + " IN [0, 1], [2, 3])" * 40 + " THEN A END"),
    "indices": ("E502", "INPUT V[2] INTEGER IF " + "V[" * 500 + "0" + "]" * 500 + " > 0 THEN A END"),
    "given values": (
        "E507",
        "PARAM K = 1 INPUT D0 ::= K "
        + "".join(f"INPUT D{n + 1} ::= D{n} + D{n} " for n in range(40))
        + "IF D40 > 1 THEN NEVER A END",
    ),
    "copies": ("E507", chain(1500, "NEVER B")),
}


@pytest.mark.parametrize("case", PAST)
def test_a_program_past_a_limit_is_refused(case):
    code, text = PAST[case]
    result = check_text(HEAD + text)
    assert result.delta is None
    assert [found.code for found in result.diagnostics if found.severity == "error"] == [code]


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "large.rtl").open("wb") as file:
        file.truncate(2**32)
    assert [found.code for found in check_file(tmp_path / "large.rtl").diagnostics] == ["E501"]


def test_errors_stop_at_a_limit():
    codes = [found.code for found in check_text(HEAD + "IF P A END\n" * 500).diagnostics]
    assert codes == ["E104"] * MAX_ERRORS + ["E505"]


@pytest.mark.parametrize(
    ("fault", "codes"),
    [
        ("IF P A END", ["E104", "E505"]),
        ("IF X == 1 THEN A END", ["E102", "E505"]),
        ("IF " + "NOT " * (MAX_NESTING + 1) + "P THEN A END", ["E502"]),
    ],
)
def test_a_long_file_with_a_fault_at_its_end_is_refused_before_it_is_resolved(fault, codes):
    result = check_text(HEAD + "IF Unknown THEN A END\n" * (MAX_FAULTY_TOKENS // 5) + fault)
    assert [found.code for found in result.diagnostics] == codes
    assert result.diagnostics[0].span.line == MAX_FAULTY_TOKENS // 5 + 2
