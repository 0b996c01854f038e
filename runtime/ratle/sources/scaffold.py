"""`--scaffold`: a vocabulary for an environment, for its user to rename and add rules to."""

import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

import ratlec
from ratle.envs.making import failure
from ratle.envs.masks import Masks
from ratle.envs.spaces import Part, bounds, choices
from ratle.envs.task import Task
from ratle.errors import RunError
from ratle.kernels.jit import Doubles
from ratle_ir import fold

#: Steps of random play that find the range of a slot whose space gives none.
SAMPLE_STEPS = 3_000
#: A bound this large stands for "none", as float32's largest number does.
UNBOUNDED = 1e9
#: An array with more slots than this gets lines only for its first few.
LARGEST_LISTED, FEW = 256, 4
#: A MultiDiscrete action space with up to this many points gets a name for each.
MOST_POINTS = 32


class _Names:
    """Turns any text into a name that the language takes, and that is not in use."""

    def __init__(self) -> None:
        self._used = set(map(fold, ratlec.Compilation().completions()["keyword"]))

    def new(self, text: str) -> str:
        stem = "".join(word[:1].upper() + word[1:] for word in re.findall(r"[^\W_]+", text))
        stem = stem if stem.isidentifier() else re.sub(r"[^A-Za-z0-9]", "", f"X{stem}")
        numbered = (f"{stem}_{number}" for number in itertools.count(1))
        name = next(name for name in itertools.chain([stem], numbered) if fold(name) not in self._used)
        self._used.add(fold(name))
        return name


def scaffold(task: Task) -> str:
    inputs, actions = list(_inputs(task)), _actions(task)
    width = min(48, max(len(line) for line, _ in inputs))
    name = task.name.replace("\\", "/")
    shipped = ratlec.vocabulary_for(task.name)
    first, *_, last = [action.split()[0] for action in actions * 2]
    lines = [
        f"# Advice for {name}. Give each input and action a name that you would say aloud.",
        *(
            [f"# Ready-made names exist: `USE {shipped}` can replace all these declarations."]
            if shipped
            else []
        ),
        f'ENVIRONMENT "{name}"',
        "",
        "# Inputs take the observation's slots in order. A range says where a value usually lies, and",
        "# sets how sharp comparisons are. ONE_OF (Red, Green) names the values 0, 1 and so on.",
        *(f"{line:{width}}  # {remark}".strip() for line, remark in inputs),
        "",
        "# Actions are in the action space's order."
        if isinstance(task.action_space, spaces.Discrete)
        else "# The agent chooses among these points of the action space. Add, change or remove any.",
        *(f"ACTION {action}" for action in actions),
        "",
        "# Your rules go here. They need not be complete, or even right: the agent refines them.",
        f"# RULE Example: IF {_example(inputs[0][0])} THEN {last} ELSE {first} END",
    ]
    return "\n".join(lines) + "\n"


def _example(declaration: str) -> str:
    """A condition on the input that a line declares."""
    name, ends = declaration.split()[1], re.search(r"\[(.+), (.+)\]", declaration)
    return f"{name} > {_number((float(ends[1]) + float(ends[2])) / 2, 3)}" if ends else name


def _inputs(task: Task) -> Iterator[tuple[str, str]]:
    """Each declaration, and a remark on it."""
    slots, names, expected = task.slots, _Names(), 0
    low, high = slots.low.copy(), slots.high.copy()
    open_low, open_high = np.abs(low) >= UNBOUNDED, np.abs(high) >= UNBOUNDED
    if (sampled := open_low | open_high).any():
        seen = _sample(task)
        low[open_low], high[open_high] = seen[0][open_low], seen[1][open_high]
    for part in slots.parts:
        listed = part.size if part.size <= LARGEST_LISTED else FEW
        for slot, index in zip(range(part.first, part.first + listed), np.ndindex(part.shape), strict=False):
            place = part.name + (str(list(index)) if index else "")
            words = [*map(str, part.path), *map(str, index if part.size > 1 else ())]
            text = " ".join(words) if part.path and isinstance(part.path[0], str) else f"Input{slot}"
            at = "" if slot == expected else f" AT {slot}"
            kind = _kind(part, low[slot], high[slot], sampled[slot])
            yield (
                f"INPUT {names.new(text)}{at} {kind}",
                place + (", as seen in random play" if sampled[slot] else ""),
            )
            expected = slot + 1
        if listed < part.size:
            yield "", f"... and so on, to slot {part.first + part.size - 1}. Declare those you need with AT."


def _kind(part: Part, low: float, high: float, sampled: bool) -> str:
    assert part.space.dtype is not None
    if isinstance(part.space, spaces.MultiBinary) or part.space.dtype.kind == "b":
        return "BOOLEAN"
    high = high if high > low else low + max(1.0, abs(low))
    if part.space.dtype.kind in "iu":
        return f"INTEGER IN [{low:.0f}, {high:.0f}]"
    # Enough digits to tell the ends apart, and two or four more.
    digits = (2 if sampled else 4) + max(0, int(np.log10(max(abs(low), abs(high)) / (high - low))) + 1)
    return f"IN [{_number(low, digits)}, {_number(high, digits)}]"


def _number(value: float, digits: int = 15) -> str:
    return f"{float(f'{value:.{digits}g}') + 0.0:.15g}"


def _sample(task: Task) -> tuple[Doubles, Doubles]:
    """The least and the greatest value of each slot under random actions."""
    env, row = task.env, np.zeros((task.players, task.slots.size))
    write, low, high = task.slots.writer(row), np.full(row.shape[1], np.inf), np.full(row.shape[1], -np.inf)
    env.action_space.seed(0)
    act = _random_actions(task, row)
    length = task.limit
    try:
        for step in range(SAMPLE_STEPS):
            if length >= task.limit:
                (observation, info), length = env.reset(seed=step), 0
            else:
                observation, _, terminated, truncated, info = env.step(act(info))
                length = task.limit if terminated or truncated else length + 1
            write(observation)
            finite = np.where(np.isfinite(row), row, np.nan)
            low, high = np.fmin(low, np.fmin.reduce(finite)), np.fmax(high, np.fmax.reduce(finite))
    except Exception as error:
        raise RunError(f"in random play, the environment failed with {failure(error)}") from error
    return np.where(np.isfinite(low), low, 0.0), np.where(np.isfinite(high), high, 0.0)


def _random_actions(task: Task, slots: Doubles) -> Callable[[dict[str, Any]], Any]:
    """A function from a step's info to a random action, which obeys the masks of a Discrete space."""
    space = task.env.action_space
    if not isinstance(space, spaces.Discrete):
        return lambda _: space.sample()
    masks, allowed = Masks(task, choices(space, ())), np.ones((1, space.n), bool)
    read = masks.reader(task.env)

    def act(info: dict[str, Any]) -> Any:
        masks.fill(allowed, slots, read(info, False))
        return space.sample(allowed[0].astype(np.int8))

    return act


def _actions(task: Task) -> list[str]:
    space: Any = task.action_space
    names = _Names()
    if isinstance(space, spaces.Discrete):
        given = getattr(task.env.unwrapped, "action_names", ())
        numbered = [
            f"Action{'Minus' * (value < 0)}{abs(value)}"
            for value in range(space.start, space.start + space.n)
        ]
        return [names.new(str(text)) for text in (given if len(given) == space.n else numbered)]
    points = dict(_points(space))
    return [f"{names.new(text)} = [{', '.join(point)}]" for point, text in points.items()]


def _points(space: Any) -> Iterator[tuple[tuple[str, ...], str]]:
    """Every point of a small space; else the middle, and both ends of each axis through it."""
    low, high = (np.ravel(bound).astype(float) for bound in bounds(space))
    whole = space.dtype.kind != "f"
    if whole and np.prod(high - low + 1) <= MOST_POINTS:
        ranges = [range(int(least), int(most) + 1) for least, most in zip(low, high, strict=True)]
        for number, values in enumerate(itertools.product(*ranges)):
            yield tuple(map(str, values)), f"Action{number}"
        return
    low = np.where(low > -UNBOUNDED, low, np.minimum(high, 1) - 2)
    high = np.where(high < UNBOUNDED, high, np.maximum(low, -1) + 2)
    middle = (low + high) // 2 if whole else (low + high) / 2
    points = {"Middle": middle}
    for axis, (name, ends) in itertools.product(range(len(low)), (("Low", low), ("High", high))):
        points[f"{name}{axis if len(low) > 1 else ''}"] = np.where(np.arange(len(low)) == axis, ends, middle)
    for name, point in points.items():
        yield tuple(str(value) for value in point.astype(int if whole else space.dtype)), name
