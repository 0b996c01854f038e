"""Keeps a NEVER from being lifted by accident: only FORGET can do that, or the file that gave it.

A file is known by its `Rule.origins`, which whoever reads it supplies. A delta made in memory has none.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from ratle.advice.vocabulary import meanings
from ratle_ir import Delta, DeltaError, Link, Rule, fold
from ratle_ir.expressions import Expression, renamed
from ratle_ir.logic import Holds, Phrase
from ratle_ir.verify_rules import parts_of

#: The origin of a rule that came from no file.
_UNKNOWN = ""


def is_never(link: Link) -> bool:
    return link.target.startswith(("forbid:", "limit:"))


def forbidding(delta: Delta) -> set[str]:
    """The ids of the rules that hold a NEVER."""
    return {rule for link in delta.links if is_never(link) for rule in link.rules}


def with_origins(delta: Delta, origins: Callable[[Rule], Iterable[str]]) -> Delta:
    """The delta, with each rule marked as coming from those files."""
    rules = tuple(replace(rule, origins=tuple(sorted(origins(rule)))) for rule in delta.rules)
    return delta.model_copy(update={"rules": rules})


def as_owner(delta: Delta, advice: Delta, owned: Collection[str]) -> Delta:
    """The delta, with the right to replace the agent's rules that have these folded ids."""
    held = {fold(rule.id): _origins(rule) for rule in advice.rules if fold(rule.id) in owned}
    return with_origins(delta, lambda rule: held.get(fold(rule.id), rule.origins))


def shared_origins(old: Rule, new: Rule) -> tuple[str, ...]:
    """A NEVER that two files give is lifted by neither alone."""
    return old.origins if old.origins == new.origins else tuple(sorted(_origins(old) | _origins(new)))


def _origins(rule: Rule) -> set[str]:
    return set(rule.origins or (_UNKNOWN,))


def lifted(old: Delta, delta: Delta, gone: Collection[str]) -> list[Rule]:
    """Of the rules that go, those with a NEVER that the delta's rule of that name doesn't repeat."""
    if not (going := forbidding(old).intersection(gone)):
        return []
    before, after = (_Prohibitions(advice) for advice in (old, delta))
    return [x for x in old.rules if x.id in going and not before.of(x.id) <= after.of(x.id)]


def describe_lifting(rule: Rule) -> str:
    return f"lifts or changes the NEVER of `{rule.text or rule.id if rule.id.startswith('#') else rule.id}`"


def _says_the_same(old: Rule, new: Rule) -> bool:
    """As a rule does that another release compiled. An unnamed one's id covers its terms and phrases."""
    plain = not any(isinstance(part, Holds | Phrase) for part in parts_of(old.body))
    return old.id.startswith("#") or bool(old.body and plain and old.text == new.text)


def check_replacement(old: Rule, new: Rule, *, same_names: bool) -> None:
    """Raise DeltaError unless the new rule may change the old one's NEVER.

    With `same_names`, every input and parameter means what it did.
    """
    if _origins(old) <= set(new.origins) or (same_names and _says_the_same(old, new)):
        return
    source = f", from `{old.places[0].file}`," if old.places else ""
    if old.id.startswith("#"):
        raise DeltaError(
            f"the agent's rule `{old.text or old.id}`{source} holds a NEVER, and this advice would change "
            "what it forbids, through a name that it reads. Only the file that gave it may do that: "
            "give what has changed another name"
        )
    raise DeltaError(
        f"the agent's rule `{old.id}`{source} holds a NEVER, which this rule of the same name would lift. "
        "Only the file that gave it may do that, from the same path. "
        f"Give the new rule another name, or write `FORGET {old.id}` above it"
    )


class _Prohibitions:
    """What each rule forbids, and when, in a form that two deltas share if their NEVERs compute the same."""

    def __init__(self, delta: Delta) -> None:
        self._units, self._meanings = {unit.id: unit for unit in delta.units}, meanings(delta)
        self._into: dict[str, list[Link]] = defaultdict(list)
        self._nevers: dict[str, list[Link]] = defaultdict(list)
        for link in delta.links:
            self._into[link.target].append(link)
            for rule in link.rules if is_never(link) else ():
                self._nevers[fold(rule)].append(link)

    def of(self, rule: str) -> set[tuple[object, ...]]:
        return {(x.target, x.relation, self._read(x.value), *self._cone(x)) for x in self._nevers[fold(rule)]}

    def _read(self, expression: Expression | None) -> Expression | None:
        return None if expression is None else renamed(expression, lambda x: self._meanings.get(x, x))

    def _cone(self, last: Link) -> list[object]:
        """The links and units behind a link, with the units numbered in the order that they are met."""
        links, numbers, found = [last], dict[str, int](), list[object]()
        for link in links:
            kind, _, name = link.source.partition(":")
            if kind in ("unit", "previous") and name not in numbers:
                unit, into, numbers[name] = self._units[name], self._into[f"unit:{name}"], len(numbers)
                found.append((unit.activation, unit.bias, unit.slope, self._read(unit.test), len(into)))
                links += into
            source = numbers[name] if kind in ("unit", "previous") else self._read(link.source)
            found.append((kind, source, link.weight))
        return found
