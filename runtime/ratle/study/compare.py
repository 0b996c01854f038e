"""The study that asks whether one file of advice helps, and its answer in words."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ratle.study.file import Study, parse_study
from ratle.study.results import Results
from ratle.study.tables import show

NONE, ALONE, REFINED = "No advice", "Advice alone", "Advice refined"
STEPS = 30_000


def advice_study(advice: Path, keys: Mapping[str, Any], learner: str | None = None) -> Study:
    """`keys` are those at the top of a study file, and `learner` is the one that the advice asks for."""
    given = [f"{advice}@0"]
    limit = {
        key: value
        for key, value in keys.get("settings", {}).items()
        if key.replace("-", "_") == "episode_limit"
    }
    values: dict[str, Any] = {"title": f"Does {advice.name} help?"}
    values |= {"learner": learner} if "episodes" in keys else {"learner": learner, "steps": STEPS}
    values["condition"] = [
        {"name": NONE},
        {"name": ALONE, "advice": given, "learner": "advice-only", "settings": limit},
        {"name": REFINED, "advice": given},
    ]
    values["comparison"] = [{"condition": REFINED, "against": ALONE}]
    return parse_study(values | dict(keys), "--compare")


def answer(results: Results) -> list[str]:
    """Whether the advice helps during training and after it, and whether learning improves on it."""
    questions = {
        "training": ("Over all of training, the advice", "helps", "hurts"),
        "return": ("After training, the advice", "helps", "hurts"),
        "comparisons": ("Learning", "improves on the advice alone", "does worse than the advice alone"),
    }
    sentences = []
    for family, (subject, better, worse) in questions.items():
        for found in results.findings[family]:
            if found.comparison.condition == REFINED:
                verb = better if found.difference.mean > 0 else worse
                verb = verb if found.significant else "makes no clear difference"
                sentences.append(f"{subject} {verb}: {show(found.difference, '+')} in return.")
    return sentences
