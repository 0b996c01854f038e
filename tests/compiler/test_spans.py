"""The source that a delta carries, and where in it each part of a rule stands."""

from ratle_ir import Source
from ratle_ir.expressions import nodes
from ratlec import check_file, check_text

TEXT = """\ufeffPARAM Level = 2 * 15 IN [10, 40]\r
INPUT X IN [-9, 9]  INPUT P BOOLEAN  ACTION Order INTEGER IN [0, 14]\r
DESCRIPTOR High ::= ?(Object) > 7\r
RULE Fill STRENGTH 0.5:  # é\r
  IF (X > -1.50 WITHIN 2) AND NOT X IS High THEN SET Order = Level - 3 * X\r
  ELSEIF P THEN NEVER Order > 4 END\r
FOREACH n IN 1..2 IF X < ?(n) + 0.5 THEN SET Order = 0 END END\r
"""


def test_every_part_of_a_rule_has_its_place_in_the_text_as_it_was_given():
    result = check_text(TEXT)
    spans, (rule, *copies) = result.resolved.spans, result.delta.rules

    def text(part):
        found = spans.of(part)
        return TEXT[found.start : found.end]

    (statement,) = rule.body
    first, second = statement.branches
    test, negation = first.condition.parts
    assert text(statement) == TEXT[TEXT.index("IF (") : TEXT.index("\r\nFOREACH")]
    assert spans.item(statement)[:2] == ("advice.rtl", TEXT.index("RULE"))
    assert [text(rule.strength), text(result.delta.parameters[0].value)] == ["0.5", "2 * 15"]
    assert [text(second), text(second.conclusions[0])] == ["P THEN NEVER Order > 4", "NEVER Order > 4"]
    assert [text(test), text(negation), text(negation.part)] == [
        "(X > -1.50 WITHIN 2)",
        "NOT X IS High",
        "X IS High",
    ]
    expressions = (test.expression, first.conclusions[0].value, second.conclusions[0].value)
    assert [text(x) for each in expressions for x in nodes(each) if isinstance(x, float)] == [
        "-1.50",
        "3",
        "4",
    ]

    sums = [copy.body[0].branches[0].condition.expression.arguments[1].arguments for copy in copies]
    assert [[text(number) for number in numbers] for numbers in sums] == [["?(n)", "0.5"]] * 2
    assert spans.of(sums[0][1]) == spans.of(sums[1][1])
    assert spans.of(copies[0].strength) is None


def test_a_delta_carries_the_exact_text_of_the_users_files(tmp_path):
    texts = {"main.rtl": '\ufeffUSE "words.rtl"\r\n', "words.rtl": "\ufeffUSE cart_pole # mine\r"}
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text.encode())
    assert check_file(tmp_path / "main.rtl").delta.sources == tuple(
        Source(name=name, text=text, used=name == "words.rtl") for name, text in texts.items()
    )
