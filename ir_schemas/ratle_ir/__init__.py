"""The intermediate representation at which the compiler and the runtime meet."""

from ratle_ir.delta import IR_VERSION, Action, Delta, Input, Link, Place, Rule, Term, Unit, fold
from ratle_ir.errors import DeltaError, RatleError
from ratle_ir.files import dumps, load, loads
from ratle_ir.verify import verify

__all__ = [
    "IR_VERSION",
    "Action",
    "Delta",
    "DeltaError",
    "Input",
    "Link",
    "Place",
    "RatleError",
    "Rule",
    "Term",
    "Unit",
    "dumps",
    "fold",
    "load",
    "loads",
    "verify",
]
