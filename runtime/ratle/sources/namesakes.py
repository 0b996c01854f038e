"""Keeps apart two files of one name, whose texts and expectations an agent would take for one file's."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath

from ratle_ir import Delta, Place, Rule, fold


def named_apart(delta: Delta, held: Iterable[Rule]) -> Delta:
    """The delta, with its `advice.rtl` called `advice-2.rtl` if the agent has rules from another such file.

    A file that repeats one of those rules counts as the same, wherever it has moved.
    """
    own = next((source.name for source in delta.sources if not source.used), "")
    if not (marks := _marks(delta.rules).get(own)):
        return delta
    taken, path = _marks(rule for rule in held if rule.origins), PurePosixPath(own)
    numbered = (str(path.with_stem(f"{path.stem}-{number}")) for number in itertools.count(2))
    names = itertools.chain([own], numbered)
    name = next(name for name in names if name not in taken or taken[name] & marks)
    return delta if name == own else _renamed(delta, own, name)


def _marks(rules: Iterable[Rule]) -> dict[str, set[str]]:
    """By file, the ids and the origins of its rules."""
    marks: dict[str, set[str]] = defaultdict(set)
    for rule in rules:
        for place in rule.places:
            marks[place.file].update((fold(rule.id), *rule.origins))
    return marks


def _renamed(delta: Delta, old: str, new: str) -> Delta:
    def moved(place: Place) -> Place:
        return replace(place, file=new) if place.file == old else place

    parts = {
        "sources": tuple(replace(x, name=new) if x.name == old else x for x in delta.sources),
        "rules": tuple(replace(x, places=tuple(map(moved, x.places))) for x in delta.rules),
        "expectations": tuple(replace(x, place=x.place and moved(x.place)) for x in delta.expectations),
    }
    return delta.model_copy(update=parts)
