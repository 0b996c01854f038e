"""What we write, real Soar loads, and so do we."""

import json
import random
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from click.testing import CliRunner

import ratle
import ratlec
from benchmarks.peers.soar import Soar
from ratle.commands.run import main as ratle_run
from ratle_ir import RatleError
from ratlec.cli import main as compile_command
from ratlec.soar.export import export

EXAMPLES = Path(__file__).parents[2] / "examples" / "soar"
VOCABULARY = (
    "INPUT X INTEGER IN [0, 5] INPUT BodyHeat IN [-1, 1] INPUT Lit BOOLEAN INPUT Hue ONE_OF (Red, DarkBlue) "
)
VOCABULARY += "ACTION GoLeft, Stay\n"
OFFER = "gp {offer (state <s> ^io.input-link.x <x>) --> (<s> ^operator <o> + =) (<o> ^name [go-left stay])}"


def run(command, *arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def reread(text):
    return ratlec.compile_text(text, name="learned.soar", after=[ratlec.compile_text(VOCABULARY)])


def loaded(folder, text):
    (folder / "learned.soar").write_text(text, encoding="utf-8")
    return Soar(folder / "learned.soar")


def test_soar_walks_the_best_route_with_the_rules_that_we_learned(tmp_path):
    source, out, learned = EXAMPLES / "cliff-walking.soar", tmp_path / "run", tmp_path / "learned.soar"
    summary = json.loads(run(ratle_run, "--apply", source, "--episodes", 200, "--out", out, "--json"))
    run(compile_command, out / "refined.json", "-o", learned)
    env, moves, score = gymnasium.make("CliffWalking-v1"), ["up", "right", "down", "left"], 0
    with Soar(learned) as soar:
        soar.command("decide indifferent-selection --epsilon 0")
        (cell, _), ended = env.reset(), False
        while not ended and score > -50:
            move = soar.decide({"row": int(cell) // 12, "column": int(cell) % 12})
            cell, reward, ended, *_ = env.step(moves.index(move))
            score += reward
    assert score == summary["final_return"] == -13
    again = ratlec.compile_file(learned, use="cliff_walking")
    exported = {link.rules[0]: link.weight for link in again.links if link.target.startswith("action:")}
    assert exported == {row["rule"]: row["value"] for row in summary["rule_values"]}
    assert again.settings.items() >= ratlec.compile_file(source).settings.items()


def test_values_names_and_skipped_rules_come_through(tmp_path):
    rules = {"tiny": "0.00001", "v0": "-2.5", "|two words|": "123456789012345678901234.0"}
    text = "".join(
        f"sp {{{name} (state <s> ^operator <o> + ^x {at}) --> (<s> ^operator <o> = {value})}}\n"
        for at, (name, value) in enumerate(rules.items())
    )
    text += "sp {apply (state <s> ^operator.name stay) -{(<s> ^x 1)} --> (<s> ^x 1 - (+ 1 2)) (write |a}b|)}"
    with loaded(tmp_path, export(reread(text))) as soar:
        assert "(write |a}b|)" in soar.command("print apply")
        printed = soar.command("print --rl")
    assert all(words in printed for words in ("tiny  0.000000 0.000010", "v0*rule", "|two words|"))
    assert [x.weight for x in reread(export(reread(text))).links if x.target == "action:Stay"] == [
        float(value) for value in rules.values()
    ]


def test_rules_with_the_same_conditions_are_merged(tmp_path):
    delta = ratlec.compile_text(
        VOCABULARY + "RULE A: IF Lit THEN Stay END RULE B STRENGTH 0.25: IF Lit THEN Stay END"
    )
    with loaded(tmp_path, export(delta)) as soar:
        assert soar.values() == {"A": (0, 2.5)}


def test_settings_come_through(tmp_path):
    settings = {"learning": True, "rate": 1e-05, "exploration": "boltzmann", "temperature_drop": 0.5}
    text = export(reread("").model_copy(update={"settings": settings}))
    assert reread(text).settings.items() >= settings.items()
    with loaded(tmp_path, text) as soar:
        assert float(soar.command("rl --get learning-rate")) == 1e-05
        assert "temperature Reduction Policy: linear" in soar.command("decide indifferent-selection --stats")


@pytest.mark.parametrize(
    "condition",
    [
        "X >= 2 AND NOT Lit",
        "X = 3 OR Hue IS DarkBlue OR FALSE",
        "-2 * X < -5 AND TRUE",
        "NOT (X IN [1, 2] OR X != 4 AND Lit)",
        "ABS(X - 2) > 1 OR ABS(X - 3) = 0",
        "ABS(BodyHeat) < 0.5",
    ],
)
def test_soar_chooses_as_exported_advice_says(tmp_path, condition):
    delta = ratlec.compile_text(f"{VOCABULARY} IF {condition} THEN GoLeft ELSE PREFER Stay TO GoLeft END")
    space = {
        "observation_space": gymnasium.spaces.Box(-9, 9, (4,)),
        "action_space": gymnasium.spaces.Discrete(2),
    }
    agents = [ratle.Agent(type("Still", (gymnasium.Env,), space), learner="rules") for _ in range(2)]
    agents[0].advise(delta)
    agents[1].advise(reread(export(delta)))
    chance, chosen = random.Random(0), set()
    with loaded(tmp_path, export(delta) + OFFER) as soar:
        for _ in range(60):
            x, heat, lit, hue = (
                chance.randrange(6),
                chance.choice([-0.9, 0.1, 0.8]),
                *chance.choices([0, 1], k=2),
            )
            inputs = {
                "x": x,
                "body-heat": heat,
                "lit": ["false", "true"][lit],
                "hue": ["red", "dark-blue"][hue],
            }
            move = ["go-left", "stay"].index(soar.decide(inputs))
            assert [agent.predict(np.array([x, heat, lit, hue]))[0] for agent in agents] == [move, move]
            chosen.add(move)
    assert chosen == {0, 1}


@pytest.mark.parametrize(
    ("statement", "what"),
    [
        ("IF X + BodyHeat > 1 THEN Stay END", "a sum of inputs"),
        ("IF Lit THEN MULTIACTION Stay GoLeft END END", "a plan or a loop"),
        ("IF Lit THEN INFER Seen END", "a term"),
    ],
)
def test_advice_that_soar_cannot_express_is_refused(statement, what):
    with pytest.raises(RatleError, match=f"rule `Mine` has {what}"):
        export(ratlec.compile_text(f"{VOCABULARY} RULE Mine: {statement}"))


def test_a_delta_cannot_bring_commands_into_the_file():
    delta = reread("sp {r (state <s> ^operator <o> +) --> (<s> ^operator <o> = 1)}")
    with pytest.raises(RatleError, match="a delta's rules cannot hold this"):
        export(delta.model_copy(update={"rules": (replace(delta.rules[0], text="echo hello"),)}))
    text = export(delta.model_copy(update={"notes": ("one\necho two",), "settings": {"policy": "\necho"}}))
    assert text.startswith("# one\n# echo two\n\nsp {r")
