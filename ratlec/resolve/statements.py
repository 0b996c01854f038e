"""Resolves statements, and gathers them into rules."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ratle_ir import Place, Rule, fold, logic
from ratlec.limits import MAX_NESTING
from ratlec.report import Fault, Report
from ratlec.resolve.conditions import Conditions
from ratlec.resolve.expand import Entry
from ratlec.resolve.expect import Expectations, Expected
from ratlec.resolve.expressions import Expressions
from ratlec.resolve.names import check_readable
from ratlec.resolve.scope import Scope
from ratlec.resolve.spans import Spans
from ratlec.resolve.targets import Targets
from ratlec.resolve.vocabulary import Vocabulary
from ratlec.syntax import tree
from ratlec.syntax.tokens import STARTERS
from ratlec.syntax.tree import Node, Token


@dataclass(slots=True)
class Draft:
    """A rule, with the entry that each statement of its body came from."""

    name: str
    strength: float | None = None
    body: list[logic.Statement] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    has_phrases: bool = False

    def rule(self, places: tuple[Place, ...] = ()) -> Rule:
        strength = 1.0 if self.strength is None else self.strength
        return Rule(id=self.name, digest="", places=places, strength=strength, body=tuple(self.body))


@dataclass
class Advice:
    """`defined` says where each term, by folded name, first is. `conditions` works the phrases out."""

    drafts: list[Draft]
    forgets: list[str]
    defined: dict[str, tuple[Token, Scope]]
    conditions: Conditions
    expected: list[Expected]


def resolve_statements(
    entries: list[Entry],
    vocabulary: Vocabulary,
    expressions: Expressions,
    earlier: Iterable[str],
    report: Report,
    spans: Spans,
) -> Advice:
    """Resolve the statements. `earlier` are the ids of earlier rules. New terms join the vocabulary."""
    resolver = _Resolver(vocabulary, expressions, earlier, report, spans)
    for entry in entries:
        if isinstance(entry.node, tree.If):
            resolver.declare_terms(entry.node, entry.scope)
    for entry in entries:
        try:
            resolver.add(entry)
        except Fault as fault:
            report.add_fault(fault)
    forgets = list(dict.fromkeys(resolver.forgets))
    return Advice(
        list(resolver.drafts.values()), forgets, resolver.defined, resolver.conditions, resolver.expected
    )


class _Resolver:
    def __init__(
        self,
        vocabulary: Vocabulary,
        expressions: Expressions,
        earlier: Iterable[str],
        report: Report,
        spans: Spans,
    ) -> None:
        self.vocabulary, self.report, self.spans = vocabulary, report, spans
        self.conditions = Conditions(vocabulary, expressions, report, spans)
        self.targets, self.expectations = (
            Targets(vocabulary, expressions),
            Expectations(vocabulary, expressions, report),
        )
        self.expected: list[Expected] = []
        self.drafts: dict[str | int, Draft] = {}
        self.forgets: list[str] = []
        self.defined: dict[str, tuple[Token, Scope]] = {}
        self._rule_names = {fold(name): name for name in earlier if not name.startswith("#")}
        self._earlier = set(self._rule_names)

    def declare_terms(self, statement: tree.If, scope: Scope) -> None:
        pending: list[Node] = [statement]
        while pending:
            node = pending.pop()
            if isinstance(node, tree.If):
                pending += reversed([*(c for _, branch in node.branches for c in branch), *node.otherwise])
            elif isinstance(node, tree.Conclusion) and node.keyword in ("INFER", "REMEMBER"):
                try:
                    self._declare_term(_first_word(node), scope)
                except Fault as fault:
                    self.report.add_fault(fault)

    def _declare_term(self, token: Token, scope: Scope) -> None:
        name = scope.new_name(token)
        check_readable(name, token, scope)
        if self.vocabulary.declares(fold(name)):
            what = "a parameter" if fold(name) in self.vocabulary.parameters else "an input"
            hint = "inputs, parameters and terms share their names: call the term something else"
            raise scope.fault("E204", f"`{name}` is already {what}", token, hint)
        self.vocabulary.terms.setdefault(fold(name), name)
        self.defined.setdefault(fold(name), (token, scope))

    def add(self, entry: Entry) -> None:
        node, scope = entry.node, entry.scope
        if isinstance(node, tree.Forget):
            self._forget(node.name, scope)
            return
        if isinstance(node, tree.Expect):
            self.expected += self.expectations.resolve(node, scope)
            return
        phrases = self.conditions.unexpanded
        statement = self._loop(node, scope) if isinstance(node, tree.Loop) else self._if(node, scope, 0)
        draft = self._draft(*entry.rule) if entry.rule else self.drafts.setdefault(id(entry), Draft(""))
        draft.has_phrases |= self.conditions.unexpanded > phrases
        if entry.rule:
            self.spans.add_item(statement, entry.rule[0])
        draft.body.append(self.spans.add(statement, node))
        draft.entries.append(entry)

    def _forget(self, token: Token, scope: Scope) -> None:
        word = scope.word(token)
        if fold(word) not in self._rule_names:
            hint = "name the delta that holds it with --after"
            known = self._rule_names.values()
            raise Fault(
                "E203", f"no earlier rule is called `{word}`", token, hint, scope.related, word, known
            )
        self.drafts.pop(fold(word), None)
        if fold(word) in self._earlier:
            self.forgets.append(self._rule_names[fold(word)])
        else:
            hint = "to withdraw it from an agent too, name the delta that gave it with --after"
            self.report.add(
                "W108", f"this only leaves `{word}` out of this delta", token, hint, scope.related
            )

    def _draft(self, rule: tree.Named, scope: Scope) -> Draft:
        name = scope.new_name(rule.name)
        draft = self.drafts.setdefault(fold(name), Draft(self._rule_names.setdefault(fold(name), name)))
        if rule.strength:
            strength = scope.number(rule.strength)
            if strength < 0:
                raise scope.fault("E207", "a strength cannot be negative", rule.strength, "use DO_NOT")
            if draft.strength not in (None, strength):
                hint = f"statements with one name form one rule, and this one has STRENGTH {draft.strength:g}"
                raise scope.fault("E210", f"`{name}` is given two strengths", rule.strength, hint)
            draft.strength = self.spans.add(strength, rule.strength)
        return draft

    def _loop(self, node: tree.Loop, scope: Scope) -> logic.Statement:
        condition = self.conditions.resolve(node.condition, scope) if node.condition else None
        action, then = self._act(node.action, scope), self._act(node.then, scope) if node.then else None
        if node.until:
            return logic.Repeat(condition, action, self.conditions.resolve(node.until, scope), then)
        assert condition is not None
        return logic.While(condition, action, then)

    def _if(self, node: Node, scope: Scope, depth: int) -> logic.If:
        assert isinstance(node, tree.If)
        if depth >= MAX_NESTING:
            message = f"this nests more than {MAX_NESTING} levels deep"
            self.report.abandon("E502", message, node, "join the conditions with AND, or use ELSEIF")
        branches = [
            self.spans.add(
                logic.Branch(
                    self.conditions.resolve(test, scope, depth), self._conclusions(nodes, scope, depth)
                ),
                Node(test.start, nodes[-1].end),
            )
            for test, nodes in node.branches
        ]
        return logic.If(tuple(branches), self._conclusions(node.otherwise, scope, depth))

    def _conclusions(self, nodes: list[Node], scope: Scope, depth: int) -> tuple[logic.Conclusion, ...]:
        conclusions: list[logic.Conclusion] = []
        for node in nodes:
            if self._is_statement(node, scope):
                break
            try:
                if conclusion := self._conclusion(node, scope, depth):
                    conclusions.append(self.spans.add(conclusion, node))
            except Fault as fault:
                self.report.add_fault(fault)
        return tuple(conclusions)

    def _conclusion(self, node: Node, scope: Scope, depth: int) -> logic.Conclusion | None:
        if not isinstance(node, tree.Conclusion | tree.Assignment | tree.Plan):
            return self._if(node, scope, depth + 1)
        if isinstance(node, tree.Plan) or node.keyword not in ("NEVER", "INFER", "REMEMBER"):
            return self._act(node, scope, depth)
        if isinstance(node, tree.Assignment):
            return self.targets.limit(node, scope, depth)
        if node.keyword == "NEVER":
            return logic.Never(self._actions(node.names, scope, depth))
        if term := self.vocabulary.terms.get(fold(scope.fill(_first_word(node).text))):
            return logic.Infer(term) if node.keyword == "INFER" else logic.Remember(term)
        return None

    def _is_statement(self, node: Node, scope: Scope) -> bool:
        """Report a statement's keyword that was read as an action, as the words after it were."""
        word = _first_word(node).text if isinstance(node, tree.Conclusion) and node.keyword == "DO" else ""
        if (
            word.upper() not in STARTERS
            or fold(word) in self.vocabulary.actions.keys() | self.vocabulary.action_arrays
        ):
            return False
        hint = "only an IF can stand inside an IF; is an `END` missing before this?"
        self.report.add_fault(scope.fault("E108", f"`{word}` cannot be part of an IF", node, hint))
        return True

    def _act(self, node: tree.Step | tree.Plan, scope: Scope, depth: int = 0) -> logic.Act:
        if isinstance(node, tree.Plan):
            return self.spans.add(
                logic.Plan(tuple(self._step(step, scope, depth) for step in node.steps)), node
            )
        return self._step(node, scope, depth)

    def _step(self, node: tree.Step, scope: Scope, depth: int) -> logic.Step:
        step: logic.Step
        if isinstance(node, tree.Assignment):
            step = self.targets.setting(node, scope, depth)
        elif node.keyword == "PREFER":
            step = logic.Prefer(
                self._actions(node.names, scope, depth), self._actions(node.worse, scope, depth)
            )
        else:
            step = (logic.Do if node.keyword == "DO" else logic.DoNot)(
                self._actions(node.names, scope, depth)
            )
        return self.spans.add(step, node)

    def _actions(self, nodes: list[tree.Target], scope: Scope, depth: int) -> tuple[logic.Target, ...]:
        targets = []
        for node in nodes:
            try:
                targets.append(self.targets.action(node, scope, depth))
            except Fault as fault:
                self.report.add_fault(fault)
        return tuple(dict.fromkeys(targets))


def _first_word(node: tree.Conclusion) -> Token:
    first = node.names[0]
    return first if isinstance(first, Token) else first.name
