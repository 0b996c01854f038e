import pytest

from ratle.explain.refining import rewriting
from ratle.explain.refining.edits import apply
from ratle.explain.refining.numbers import numbers_of, with_values
from ratle.explain.refining.program import Program

WORDS = """INPUT P BOOLEAN INPUT Q BOOLEAN INPUT R BOOLEAN INPUT X IN [0, 1] INPUT N[3] INTEGER IN [0, 16]
ACTION A, B, C
"""
LADDER = "IF P THEN A  # one\n  ELSEIF Q THEN B  # two\n  ELSE C\nEND"


def after(program, made):
    assert program.edited(made)
    return apply(program.text, made).removeprefix(WORDS)


@pytest.mark.parametrize(
    ("text", "part", "method", "argument", "expected"),
    [
        ("IF P OR Q THEN A END", "P OR Q", "narrowed", "R", "IF (P OR Q) AND R THEN A END"),
        ("IF (P OR Q) THEN A END", "(P OR Q)", "narrowed", "R", "IF (P OR Q) AND R THEN A END"),
        ("IF (P) OR (Q) THEN A END", "(P) OR (Q)", "narrowed", "R", "IF ((P) OR (Q)) AND R THEN A END"),
        ("IF P AND Q THEN A END", "Q", "widened", "R", "IF P AND (Q OR R) THEN A END"),
        (
            "IF P AND (Q OR R) THEN A END",
            "(Q OR R)",
            "widened",
            "X > 0",
            "IF P AND (Q OR R OR X > 0) THEN A END",
        ),
        ("IF TRUE THEN A END", "TRUE", "narrowed", "R", "IF R THEN A END"),
        ("IF P AND Q AND R THEN A END", "P", "dropped", True, "IF Q AND R THEN A END"),
        ("IF (P OR Q) AND R THEN A END", "Q", "dropped", False, "IF P AND R THEN A END"),
        ("IF P  # one\n  AND Q\nTHEN A END", "Q", "dropped", True, "IF P  # one\nTHEN A END"),
        ("IF P  # one\n  AND Q\nTHEN A END", "P", "dropped", True, "IF # one\n  Q\nTHEN A END"),
        ("IF P THEN A ELSE B END", "P", "dropped", False, "IF TRUE THEN B END"),
        ("IF P THEN A ELSEIF Q THEN B END", "P", "dropped", False, "IF Q THEN B END"),
        (LADDER, "Q", "dropped", True, "IF P THEN A  # one\n  ELSE B  # two\nEND"),
    ],
)
def test_a_condition_is_edited_in_place(text, part, method, argument, expected):
    program = Program.compile(WORDS + text)
    found = rewriting.antecedents(program, program.statements[0].copies[0])
    antecedent = next(x for x in found if program.source(x.extent) == part)
    assert after(program, getattr(antecedent, method)(argument)) == expected


@pytest.mark.parametrize(
    ("text", "place", "expected"),
    [
        (LADDER, rewriting.with_first_branch, LADDER.replace("IF P", "IF R THEN C\n  ELSEIF P")),
        (LADDER, rewriting.with_last_branch, LADDER.replace("ELSE C", "ELSEIF R THEN C\n  ELSE C")),
        ("IF TRUE THEN A END", rewriting.with_first_branch, "IF R THEN C ELSE A END"),
    ],
)
def test_a_branch_is_added_in_the_statements_layout(text, place, expected):
    program = Program.compile(WORDS + text)
    assert after(program, place(program, program.statements[0].copies[0], "R", "C")) == expected


def test_only_parameters_and_bare_numbers_of_rules_are_tuned():
    text = """PARAM Low = 2 IN [0, 8]  PARAM Guard = 3  PARAM Inner = 4  PARAM Unused = 5  CONST Top = 6
INPUT Gap ::= 7 * X - Inner
DESCRIPTOR Large ::= X > 0.8
FOREACH (i, t) IN {(0, 9), (1, 10)} IF N[?(i)] > ?(t) AND N[?(i) + 1] - 11 < Low THEN A END END
IF ANY(N[i] > 12 FOR i IN 0..1) AND Gap > Top AND X IN [0.13, 0.14] WITHIN 0.15 AND N[0] > Guard THEN B END
IF N[2] > Guard OR X > 0.16 THEN NEVER C END
"""
    program = Program.compile(WORDS + text)
    numbers = numbers_of(program)
    assert [program.source(x.extent) for x in numbers] == ["2", "4", "11", "12", "0.13", "0.14"]
    assert [x.dimension.whole for x in numbers] == [True, False, True, True, False, False]
    assert (numbers[0].dimension.low, numbers[0].dimension.high) == (0, 8)
    edited = after(program, with_values(program, numbers, [1, 4, -3, 12, 0.13, 0.14]))
    assert edited == text.replace("Low = 2", "Low = 1").replace("- 11", "+ 3")
