"""Says why a name, or a part of an expression, can't stand where it does."""

from collections.abc import Collection, Iterable, Sequence

from ratle_ir import Input, fold
from ratle_ir.expressions import Expression, Loop
from ratle_ir.operators import OPERATORS
from ratlec.expression_printer import as_value
from ratlec.report import Fault
from ratlec.resolve.scope import Scope
from ratlec.resolve.vocabulary import Array, Vocabulary
from ratlec.syntax import tree
from ratlec.syntax.tree import Node, Token

_EXAMPLES = {"ATAN2": "y, x", "CLIP": "x, low, high"}


def check_readable(name: str, at: Token, scope: Scope) -> None:
    if name.upper() in ("NOT", "TRUE", "FALSE"):
        message = f"in a condition, `{name}` would be read as a keyword"
        raise scope.fault("E206", message, at, "choose another name")


def unknown(
    word: str,
    at: Node,
    vocabulary: Vocabulary,
    scope: Scope,
    loops: Iterable[Loop] = (),
    declaring: bool = False,
) -> Fault:
    """The word is no number, no parameter and no input that is one number."""
    key = fold(word)
    if array := vocabulary.arrays.get(key):
        hint = f"pick one, as in `{_example(array)}`" + ", or use an aggregate such as SUM" * bool(
            array.shape
        )
        return scope.fault("E308", f"`{array.name}` holds several values", at, hint)
    if key in vocabulary.terms:
        hint = f"write `{word}` or `NOT {word}` by itself, outside any comparison or aggregate"
        return scope.fault("E302", f"`{word}` is a term, which an expression cannot read", at, hint)
    if key in vocabulary.actions or key in vocabulary.controls or key in vocabulary.action_arrays:
        hint = "an action goes after THEN; a condition tests inputs and terms"
        return scope.fault("E301", f"`{word}` is an action, not a condition", at, hint)
    for found in vocabulary.inputs.values():
        if key in map(fold, found.values):
            hint = f"write `{_subject(found)} IS {word}`"
            return scope.fault("E301", f"`{word}` is a value, not an input", at, hint)
    known = [*vocabulary.names(), *(loop.name for loop in loops)]
    message = f"no input or term is called `{word}`"
    hint = "declare it with INPUT, define it with INFER, or name earlier advice with --after"
    if declaring:
        message, hint = (
            f"no earlier input or parameter is called `{word}`",
            "a declaration reads what is declared above it",
        )
    if owner := next((x for x in vocabulary.arrays.values() if key in map(fold, x.fields)), None):
        known, hint = [], f"it is a field: write `{_example(owner).partition('.')[0]}.{word}`"
    if key in scope.bindings:
        known, hint = [], f"write `?({word})` to splice in its value"
    return Fault("E201", message, at, hint, scope.related, word, known)


def not_an_array(word: str, at: Node, vocabulary: Vocabulary, scope: Scope, loops: Collection[str]) -> Fault:
    key = fold(word)
    if key in loops or key in vocabulary.inputs or key in vocabulary.parameters:
        hint = "an array is declared with its size: `INPUT Name[8]`"
        return scope.fault("E308", f"`{word}` is not an array", at, hint)
    return unknown(word, at, vocabulary, scope)


def wrong_indices(node: Node, array: Array, scope: Scope) -> Fault:
    count = {0: "no index", 1: "one index"}.get(len(array.shape), f"{len(array.shape)} indices")
    return scope.fault("E308", f"`{array.name}` takes {count}", node, f"as in `{_example(array)}`")


def no_field(word: str, at: Node, array: str, vocabulary: Vocabulary, scope: Scope) -> Fault:
    fields = found.fields if (found := vocabulary.arrays.get(fold(array))) else ()
    hint = f"its fields are {', '.join(fields[:12])}" if fields else "it has no fields"
    if not word:
        return scope.fault("E308", f"say which field of `{array}` this is, as in `.{fields[0]}`", at, hint)
    return Fault("E203", f"`{array}` has no field called `{word}`", at, hint, scope.related, word, fields)


def no_value(word: str, at: Node, found: Input, scope: Scope) -> Fault:
    message, hint = f"`{found.name}` has no value called `{word}`", f"it is one of {', '.join(found.values)}"
    return Fault("E203", message, at, hint, scope.related, word, found.values)


def not_a_truth(expression: Expression, at: Node, found: Input | None, scope: Scope) -> Fault:
    if not isinstance(at, Token | tree.Element):
        return scope.fault("E302", "expected a condition here, not a number", at, "compare it: `... > 0`")
    text = as_value(expression)
    example = f"{text} IS {found.values[0]}" if found and found.values else f"{text} > 0"
    return scope.fault("E302", f"`{text}` is not true or false", at, f"test it, as in `{example}`")


def not_exact(at: Node, scope: Scope) -> Fault:
    what = "WITHIN" if isinstance(at, tree.Within) else "a descriptor or a quantifier"
    hint = "an expression is exact: write the comparison out, or test this outside it"
    return scope.fault("E306", f"{what} cannot be part of an expression", at, hint)


def not_a_quality(at: Node, scope: Scope) -> Fault:
    hint = "move this out of the parentheses"
    return scope.fault("E306", "IS takes names, joined by NOT, AND and OR", at, hint)


def function(token: Token, functions: Sequence[str], scope: Scope) -> str:
    word = scope.word(token)
    if word.upper() not in functions:
        hint = f"there are {', '.join(functions)}"
        raise Fault("E203", f"no function is called `{word}`", token, hint, scope.related, word, functions)
    return word.upper()


def wrong_arguments(name: str, at: Node, scope: Scope) -> Fault:
    arguments = _EXAMPLES.get(name) or (
        ", ".join("xyzw"[: OPERATORS[name].arity]) if name in OPERATORS else "Array"
    )
    return scope.fault(
        "E305", f"{name} has the wrong number of arguments", at, f"write `{name}({arguments})`"
    )


def _example(array: Array) -> str:
    indices = f"[{', '.join('0' * len(array.shape))}]" if array.shape else ""
    return array.name + indices + (f".{array.fields[0]}" if array.fields else "")


def _subject(found: Input) -> str:
    array, _, field = found.name.partition(".")
    return _example(Array(array, found.shape, (field,) if field else ()))
