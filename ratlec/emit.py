"""Each stage's result as text, for `--emit`."""

import ratle_ir
from ratle_ir import RatleError
from ratlec.pipeline import Compilation
from ratlec.printer import Printer
from ratlec.syntax.tree import outline

STAGES = ("parse", "resolve", "operationalize", "lower", "optimize")


def emit(stage: str, result: Compilation) -> str:
    """A circuit is shown with its weights, as a delta. To show `lower`, compile without optimization."""
    delta = result.unwrap()
    if stage in ("lower", "optimize"):
        return ratle_ir.dumps(delta)
    if not (result.parsed and result.resolved and result.operationalized):
        raise RatleError(f"a delta is past the stage `{stage}`: to see its rules, write a .rtl file")
    if result.resolved.header.learner:
        from ratlec.soar.export import export

        return export(delta)
    if stage == "parse":
        return outline(result.parsed.items)
    if stage == "resolve":
        lines, rules = list(delta.declarations), [draft.rule() for draft in result.resolved.advice.drafts]
        lines += [f"FORGET {name}" for name in delta.forgets]
    else:
        lines, rules = [], result.operationalized.rules
    printer = Printer(lambda _: stage == "resolve", result.vocabulary.analysis.band)
    lines += [printer.rule("" if r.id.startswith("#") else r.id, r.strength, r.body) for r in rules]
    lines += [expected.text for expected in delta.expectations] if stage == "resolve" else []
    return "".join(f"{line}\n" for line in lines)
