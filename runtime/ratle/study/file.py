"""The study file, as TOML and as values."""

import difflib
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ratle.study import StudyError

MOST_BYTES, MOST_SEEDS, MOST_POINTS = 1_000_000, 100_000, 10_000

Count = Annotated[int, Field(ge=0, lt=2**53)]
#: A point of training, or a summary of the whole curve.
Moment = int | Literal["final", "best", "mean"]


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _counted(value: Any) -> Any:
    if type(value) is not int:
        return value
    if not 1 <= value <= MOST_SEEDS:
        raise ValueError(f"it should be from 1 to {MOST_SEEDS:,}")
    return list(range(value))


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


class Recipe(_Table):
    """The keys that a condition takes from the top of the file, unless it has its own."""

    env: str | None = None
    env_args: dict[str, Any] = {}
    learner: str | None = None
    settings: dict[str, Any] = {}
    advice: Annotated[list[str], BeforeValidator(_listed)] = []
    seeds: Annotated[list[Count], BeforeValidator(_counted), Field(min_length=1)] = list(range(10))
    steps: Count | None = None
    episodes: Count | None = None
    eval_every: Count | None = None
    eval_at: Annotated[list[Count], BeforeValidator(_listed)] = []
    baseline: str | None = None


class Condition(Recipe):
    name: str = Field(min_length=1, max_length=200)


class Comparison(_Table):
    """A test of `condition` minus `against`. With no `against_at`, both are taken `at` one moment."""

    condition: str
    against: str
    statistic: str = "return"
    at: Moment = "final"
    against_at: Moment | None = None

    @property
    def other_at(self) -> Moment:
        return self.at if self.against_at is None else self.against_at


class Study(Recipe):
    title: str = ""
    eval_episodes: int | None = Field(None, ge=1, le=1_000_000)
    eval_seed: int = Field(0, ge=0, le=10**9)  # training episodes have larger seeds
    confidence: float = Field(0.95, gt=0, lt=1)
    condition: list[Condition] = Field(min_length=1)
    comparison: list[Comparison] = []

    def conditions(self) -> Iterator[Condition]:
        """Each condition, with what it leaves unsaid filled in."""
        shared = {key: getattr(self, key) for key in Recipe.model_fields}
        shared["baseline"] = self.baseline or self.condition[0].name
        for condition in self.condition:
            own = {key: getattr(condition, key) for key in condition.model_fields_set}
            if "steps" in own or "episodes" in own:
                own = {"steps": None, "episodes": None} | own
            if condition.env in (None, self.env) or self.env is None:
                own["env_args"] = self.env_args | condition.env_args
            if condition.learner in (None, self.learner or "replay"):
                own["settings"] = self.settings | condition.settings
            yield condition.model_copy(
                update=shared | {"env_args": condition.env_args, "settings": condition.settings} | own
            )


def read_study(path: Path) -> Study:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MOST_BYTES + 1)
        if len(text) > MOST_BYTES:
            raise StudyError(f"{path}: a study file can have at most {MOST_BYTES:,} characters")
        return parse_study(tomllib.loads(text), str(path))
    except OSError as error:
        raise StudyError(f"can't read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise StudyError(f"{path} isn't UTF-8 text; save it again as UTF-8") from None
    except RecursionError:
        raise StudyError(f"{path}: its arrays or tables are nested too deeply") from None
    except ValueError as error:
        raise StudyError(f"{path} isn't valid TOML: {error}{_quote(text, str(error))}") from None


def _quote(text: str, message: str) -> str:
    """The line that a TOML error names, and the likely cause if it is one that is hard to see."""
    found = re.search(r"at line (\d+)", message)
    line = text.split("\n")[int(found[1]) - 1][:200] if found else ""
    causes = {
        "[\u201c\u201d\u2018\u2019]": "use straight quotes, not curly ones",
        "[\u00a0\u202f]": "it has a non-breaking space; type a plain one",
        r"\\": "write paths with /, on Windows too",
        r"\d,\d{3}": "write large numbers as 20000 or 20_000",
    }
    hints = [f"\n  hint: {hint}" for pattern, hint in causes.items() if re.search(pattern, line)]
    return f"\n    {line}{''.join(hints)}" if line else ""


def parse_study(values: Mapping[str, Any], source: str = "the study") -> Study:
    """A study from the values of its file, or a StudyError with a line for each fault."""
    try:
        study = Study.model_validate(values)
        faults = list(_contradictions(study))
    except ValidationError as error:
        faults = [_explain(fault, values) for fault in error.errors()]
    if faults:
        raise StudyError("\n".join(f"{source}: {fault}" for fault in list(dict.fromkeys(faults))[:20]))
    return study


def suggest(name: str, names: Iterable[str]) -> str:
    known = {other.casefold(): other for other in names}
    near = difflib.get_close_matches(name.casefold(), known, 1)
    return f"did you mean `{known[near[0]]}`?" if near else f"choose from {', '.join(known.values())}"


def _explain(fault: Mapping[str, Any], values: Mapping[str, Any]) -> str:
    key, *inside = fault["loc"]
    place, keys = "", Study.model_fields
    if key in ("condition", "comparison") and fault["type"] != "extra_forbidden" and len(inside) < 2:
        needed = "; a study needs one" if key == "condition" else ""
        return f"write each {key} under a line `[[{key}]]`{needed}"
    if key in ("condition", "comparison"):
        name = values[key][inside[0]].get("name")
        place = f"{key} `{name}`: " if name else f"{key} {inside[0] + 1}: "
        key, keys = inside[1], (Condition if key == "condition" else Comparison).model_fields
    if fault["type"] == "missing":
        return f"{place}`{key}` is missing"
    if fault["type"] == "extra_forbidden" and key in Study.model_fields:
        return f"{place}`{key}` belongs at the top of the file, above any line in [brackets]"
    if fault["type"] == "extra_forbidden":
        return f"{place}there is no key `{key}`; {suggest(key, keys)}"
    why: str = fault["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
    if key in ("at", "against_at"):
        why = 'it should be a whole number, "final", "best" or "mean"'
    elif key == "seeds" and fault["type"] in ("list_type", "too_short"):
        why = "it should be a count, or a list of seeds"
    return f"{place}`{key}` can't be {fault['input']!r:.80}: {why}"


def _contradictions(study: Study) -> Iterator[str]:
    names = Counter(condition.name for condition in study.condition)
    yield from (f"two conditions are called `{name}`" for name, count in names.items() if count > 1)
    named = [("baseline", x.baseline) for x in (study, *study.condition) if x.baseline]
    for number, pair in enumerate(study.comparison, 1):
        named += [(f"comparison {number}", name) for name in (pair.condition, pair.against)]
    for place, name in named:
        if name not in names:
            yield f"{place}: there is no condition `{name}`; {suggest(name, names)}"
    for x in study.conditions():
        if (x.steps is None) == (x.episodes is None):
            yield f"condition `{x.name}`: give it a budget of either `steps` or `episodes`"
        elif x.eval_every and (x.steps or x.episodes or 0) // x.eval_every > MOST_POINTS:
            yield f"condition `{x.name}`: `eval_every` makes more than {MOST_POINTS:,} evaluations"
        if len(set(x.seeds)) < len(x.seeds):
            yield f"condition `{x.name}`: `seeds` lists a seed twice"
