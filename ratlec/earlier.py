"""What advice given earlier leaves in scope."""

from collections.abc import Collection, Iterable

from ratle_ir import Delta, Rule, fold


class Earlier:
    """The rules and terms that an agent has after these deltas, given in order."""

    def __init__(self, deltas: Iterable[Delta]) -> None:
        self.rules: dict[str, Rule] = {}
        #: Rules that were withdrawn. A file that is applied again may forget them again.
        self.forgotten: list[str] = []
        #: For each term, its spelling and the folded ids of the rules that define it.
        self._terms: dict[str, tuple[str, set[str]]] = {}
        #: The last delta that has a vocabulary.
        self.vocabulary: Delta | None = None
        for delta in deltas:
            self._add(delta)

    def _add(self, delta: Delta) -> None:
        gone = {*map(fold, delta.forgets), *(fold(rule.id) for rule in delta.rules)}
        self.rules = {key: rule for key, rule in self.rules.items() if key not in gone}
        self.forgotten += delta.forgets
        self.rules |= {fold(rule.id): rule for rule in delta.rules}
        self._terms = {key: (name, ids - gone) for key, (name, ids) in self._terms.items()}
        owners = {unit.id: unit.rules for unit in delta.units}
        for term in delta.terms:
            _, ids = self._terms.setdefault(fold(term.name), (term.name, set()))
            ids.update(map(fold, owners[term.unit] or ("",)))
        if delta.inputs or delta.actions:
            self.vocabulary = delta

    def terms(self, without: Collection[str] = ()) -> dict[str, str]:
        """The terms, by folded name, that still have a definition once some rules are withdrawn."""
        gone = set(map(fold, without))
        return {key: name for key, (name, ids) in self._terms.items() if ids - gone}
