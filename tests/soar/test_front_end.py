"""What `.soar` files come to, and what is said of those that can't be read."""

import contextlib
import random
from pathlib import Path

import pytest

import ratle_ir
import ratlec
from ratle_ir import logic
from ratlec.soar.export import export

EXAMPLES = Path(__file__).parents[2] / "examples" / "soar"
VOCABULARY = ratlec.compile_text("""
INPUT PosX INTEGER IN [0, 9] INPUT Facing ONE_OF (North, South) INPUT AtGoal BOOLEAN
ATTRIBUTE name = "robot"
ATTRIBUTE direction = "north", "south"
FOREACH d IN {North, South} ACTION Go?(d) WITH name = "move", direction = ?(d) END
ACTION StayPut
""")
ON = "rl --set learning on\n"


def check(text, *after):
    return ratlec.check_text(ON + text, name="rules.soar", after=[VOCABULARY, *after])


def rl(tests="", operator="^name stay-put", value="= 1", name="r"):
    conditions = f"(state <s> ^operator <o> + {tests}) (<o> {operator})"
    return f"sp {{{name} {conditions} --> (<s> ^operator <o> {value})}}\n"


def offer(name, tests, operator):
    return f"sp {{{name} (state <s> {tests}) --> (<s> ^operator <o> +) (<o> {operator})}}\n"


def branches(rule):
    return [(branch.condition, *branch.conclusions) for part in rule.body for branch in part.branches]


def test_the_junction_robot_has_sixteen_rules_in_soars_order():
    result = ratlec.check_file(EXAMPLES / "junction.soar")
    assert not result.diagnostics
    *generated, reward = result.delta.rules
    assert [rule.id for rule in generated] == [
        f"Stage1*propose*select-direction*RL*{n}" for n in range(1, 17)
    ]
    assert branches(generated[6]) == [(logic.Is("JunctionColor", "Blue"), logic.Value(("GoSouth",), 0))]
    assert branches(reward) == [(logic.Is("JunctionColor", "Yellow"), logic.Reward(-10))]
    assert all(unit.frozen and unit.activation == "step" for unit in result.delta.units)
    assert result.delta.settings == {"learning": True, "exploration": "epsilon-greedy", "epsilon": 0.001}
    assert ratle_ir.loads(ratle_ir.dumps(result.delta)) == result.delta


@pytest.mark.parametrize(
    "tests",
    ["^pos-x 3", "^POS_X 3", "^io.input-link.pos.x 3", "^io <io>) (<io> ^input-link.pos <p>) (<p> ^x 3"],
)
def test_an_input_goes_by_several_paths(tests):
    [(condition, _)] = branches(check(rl(tests)).unwrap().rules[0])
    assert condition == logic.Compare((("PosX", 1),), "=", 3)


def test_an_operator_can_be_compared_with_an_input():
    assert branches(check(rl("^facing <d>", "^direction <d>")).unwrap().rules[0]) == [
        (logic.Is("Facing", side), logic.Value((f"Go{side}",), 1)) for side in ("North", "South")
    ]


def test_proposals_forbid_what_they_do_not_offer():
    first = check(offer("ahead", "^facing <d>", "^name move ^direction <d>"))
    assert "no rule proposes `StayPut`" in str(first.diagnostics[0])
    second = check(offer("rest", "^at-goal true", "^name stay-put"), first.delta)
    assert branches(second.unwrap().rules[0]) == [
        (logic.Not(logic.Is("Facing", "North")), logic.Never(("GoNorth",))),
        (logic.Not(logic.Is("Facing", "South")), logic.Never(("GoSouth",))),
        (logic.Not(logic.Flag("AtGoal")), logic.Never(("StayPut",))),
    ]
    assert second.delta.rules[0].id == first.delta.rules[0].id


def test_each_rule_that_the_environment_stands_in_for_is_listed():
    result = check("""
    sp {begin (state <s> ^superstate nil -^name) --> (<s> ^operator <o> +) (<o> ^name begin)}
    sp {apply (state <s> ^operator <o> ^anything <a>) (<o> ^name move) --> (<s> ^anything <a> - (+ <a> 1))}
    sp {copy (state <s> ^io.input-link.compass <c>) --> (<s> ^facing <c>)}
    sp {relay (state <s> ^io.input-link.reward <r> ^reward-link <l>) --> (<l> ^reward.value <r>)}
    sp {stop (state <s> ^at-goal true) --> (write |done| (crlf)) (halt)}""")
    assert [found.message for found in result.diagnostics] == [
        "`begin` is skipped: it can never match",
        "`apply` is skipped: it applies an operator",
        "`copy` is skipped: what it makes is given",
        "`relay` is skipped: it passes on the environment's reward",
        "`stop` is skipped: it only calls functions",
    ]
    assert (len(result.delta.rules), len(result.delta.productions)) == (0, 5)


FAULTS = [
    (rl("^superstate <ss>) (<ss> ^name robot"), "E603", "substates", "superstate"),
    (rl("^impasse tie"), "E603", "substates", "impasse"),
    ("sp {r (impasse <i> ^choices none) --> (halt)}", "E603", "substates", "<i>"),
    (
        "sp {r (state <s> ^operator.name a ^superstate <up>) --> (<up> ^x 1)}",
        "E603",
        "substates",
        "superstate",
    ),
    (offer("p", "-^operator <p> +", "^name stay-put"), "E603", "which others", "operator"),
    (rl("^pos-x 1 +"), "E603", "only an operator", "pos-x"),
    (rl("^pos-x " + "1 " * 100_000), "E604", "100,000 words", "sp {"),
    ("chunk always", "E603", "chunking", "chunk"),
    ("learn --on", "E603", "chunking", "learn"),
    (rl(name="r :template"), "E603", "templates", ":template"),
    (rl("^io <a> ^pos <a>) (<a> ^x 1"), "E603", "joins on identifiers", "<a>"),
    (rl("^operator <p> +"), "E603", "joins on identifiers", "<p>"),
    (rl("^<any> 1"), "E603", "a variable cannot name", "<any>"),
    (rl("^direction <d>"), "E603", "matches in 2 ways", "r"),
    (rl(value=">"), "E603", "the preference `>`", "<o>"),
    (rl(value="= 1) (write x"), "E603", "second action", "write"),
    (rl("^pos-x <x>", value="= <x>"), "E603", "is a constant", "<x>"),
    (rl("^operator.name move"), "E603", "the selected operator", "operator.name"),
    ("sp {e (state <s> ^pos-x 1) --> (<s> ^near true)}", "E603", "cannot add `near`", "near"),
    ("smem --add {\n(<a> ^b c)\n}", "E603", "`smem`", "smem"),
    ("decide numeric-indifferent-mode --avg", "E603", "summed", "--avg"),
    (rl("^pos-xx 1"), "E602", "did you mean `pos-x`?", "pos-xx"),
    (rl("^facing nort"), "E602", "did you mean `north`?", "nort"),
    (rl("^facing > north"), "E602", "no order", "north"),
    (rl("^pos-x far"), "E602", "is a number", "far"),
    (rl(value="= 1e-05"), "E602", "`1.0e-05`", "1e-05"),
    (rl(operator="^direction east"), "E602", "there are north, south", "east"),
    (offer("p", "^name robot", "^name fly"), "E602", "no action has the operator", "<o>"),
    (rl("^pos-x > <x>"), "E601", "has no value", "<x>"),
    (rl(") (<lost> ^x 1"), "E601", "nothing leads", "<lost>"),
    (rl("^pos-x [1 2]"), "E601", "only `gp`", "["),
    (rl().replace("-->", ""), "E601", "or `-->`", "}"),
    (rl().replace("}", ""), "E601", "never closed", "sp {"),
    (rl("^facing \u201cnorth\u201d"), "E601", "cannot stand here", "\u201c"),
    (rl(value="= 1.0e999"), "E207", "too large", "1.0e999"),
    (rl() + rl("^pos-x 1", name="R"), "E204", "only in case", "R"),
    ("rl --set learning-rate 2", "E605", "from 0 to 1", "2"),
    ("rl --set lerning on", "E605", "did you mean `learning`?", "lerning"),
    ("indiff --first", "E605", "cannot be used", "--first"),
    ("sorce other.soar", "E605", "did you mean `source`?", "sorce"),
    ("source missing.soar", "E002", "cannot read", "missing.soar"),
    ("gp" + rl(f"^pos-x [{'1 ' * 150}] ^pos-x [{'1 ' * 150}]")[2:], "E604", "22,500 rules", "gp {"),
    (
        "soar max-gp 0\ngp" + rl(f"^pos-x [{'1 ' * 300}] " * 2 + "^name robot " * 30)[2:],
        "E604",
        "words",
        "gp {",
    ),
    (rl("^direction <a> " * 30), "E604", "ways", "direction"),
    (rl(") " + "-{" * 500 + "(<s> ^pos-x 1)" + "}" * 500 + " (<s>"), "E502", "nests", "-"),
    (rl("^pos-x 1") + rl("^pos-x +1", value="= 2", name="s"), "W602", "duplicate of `r`", "s"),
    (rl("^pos-x 1") + rl("^pos-x 2"), "W602", "replaces", "r"),
    (rl("-^at-goal"), "W603", "can never match", "r"),
    (rl("-^at-gaol true"), "W603", "did you mean `at-goal`?", "at-gaol"),
    ("srand 5", "W604", "--seed", "srand"),
]


@pytest.mark.parametrize(("text", "code", "words", "place"), FAULTS, ids=[f"{x[1]} {x[2]}" for x in FAULTS])
def test_a_fault_is_told_with_its_place_and_reason(text, code, words, place):
    [found] = check(text).diagnostics
    span = found.span
    assert (found.code, (ON + text).splitlines()[span.line - 1][span.column - 1 : span.end_column - 1]) == (
        code,
        place,
    )
    assert words in f"{found.message} {found.hint}"


def test_all_errors_come_in_one_go():
    text = rl().replace("}", "") + rl("^a 1 ^b 2", name="s") + "rl -s x 1\ngp" + rl("^facing [up down]")[2:]
    assert [found.span.line for found in check(text).diagnostics] == [2, 3, 3, 4, 5, 5]


def test_a_file_that_leaves_learning_off_is_told_so():
    result = ratlec.check_text(rl(), name="rules.soar", after=[VOCABULARY])
    assert [found.code for found in result.diagnostics] == ["W605"]
    assert result.delta.settings == {"learning": False, "exploration": "softmax"}


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\xa0").replace("-10", "\u221210"),
        lambda text: text.replace("   ", "\t").replace(")\n", ") # why {\n").rstrip(),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_rules(tmp_path, change):
    clean, path = EXAMPLES / "junction.soar", tmp_path / "Junction.SOAR"
    path.write_bytes(change(clean.read_text()).encode())
    assert export(ratlec.compile_file(path, use=clean.with_suffix(".rtl"))) == export(
        ratlec.compile_file(clean)
    )


def test_source_follows_folders_and_refuses_circles_and_escapes(tmp_path):
    home = tmp_path / "agent"
    (home / "my rules").mkdir(parents=True)
    (home / "main.soar").write_text(ON + 'pushd "my rules"; source a.soar; popd\nload file b.soar')
    (home / "my rules" / "a.soar").write_text(rl("^pos-x 1", name="a") + "source ../../outside.soar")
    (home / "b.soar").write_text(rl("^pos-x 2", name="b"))
    (tmp_path / "outside.soar").write_text(rl("^pos-x 3", name="c"))

    def result(**options):
        return ratlec.check_file(home / "main.soar", after=[VOCABULARY], **options)

    places = [(rule.id, rule.places[0].file) for rule in result().unwrap().rules]
    assert places == [("a", "my rules/a.soar"), ("c", "my rules/../../outside.soar"), ("b", "b.soar")]
    assert [found.code for found in result(confine=home).diagnostics] == ["E003"]
    (home / "b.soar").write_text("source main.soar")
    assert [found.code for found in result().diagnostics] == ["E004"]


def test_the_file_beside_the_rules_gives_only_its_declarations(tmp_path):
    (tmp_path / "rules.soar").write_text(ON + rl())
    assert "needs a vocabulary" in str(ratlec.check_file(tmp_path / "rules.soar").diagnostics[0])
    (tmp_path / "rules.rtl").write_text("ACTION StayPut RULE Advice: IF TRUE THEN StayPut END")
    assert [rule.id for rule in ratlec.compile_file(tmp_path / "rules.soar").rules] == ["r"]
    used = ratlec.compile_file(tmp_path / "rules.soar", use=tmp_path / "rules.rtl")
    assert [rule.id for rule in used.rules] == ["Advice", "r"]


def mutants(count, seed=0):
    chance, texts = random.Random(seed), [text[:400] for text, *_ in FAULTS]
    texts += [
        offer("p", "^direction <d> -^at-goal true", "^name move ^direction <d>"),
        rl("^facing << north >>"),
    ] * 20
    words = " ".join(texts).replace("(", " ( ").replace(")", " ) ").split() + list('{}[]^.|-+="\n')
    for _ in range(count):
        text = chance.choice(texts).replace("(", " ( ").replace(")", " ) ").split(" ")
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text) + 1)
            text[at : at + chance.randrange(3)] = chance.choices(words, k=chance.randrange(3))
        yield " ".join(text)


def test_damaged_text_never_gives_a_traceback():
    compiled = 0
    for text in mutants(400):
        with contextlib.suppress(ratlec.CompileError):
            compiled += bool(export(check(text).unwrap()))
    assert compiled > 10
