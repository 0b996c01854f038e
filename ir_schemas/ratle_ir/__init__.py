"""The intermediate representation at which the compiler and the runtime meet."""

from ratle_ir.delta import (
    ADVICE_WEIGHT,
    IR_VERSION,
    Action,
    Control,
    Delta,
    Expectation,
    Input,
    Link,
    Parameter,
    Place,
    Rule,
    Source,
    Term,
    Unit,
    fold,
)
from ratle_ir.errors import DeltaError, RatleError
from ratle_ir.files import dumps, load, loads
from ratle_ir.verify import verify

__all__ = [
    "ADVICE_WEIGHT",
    "IR_VERSION",
    "Action",
    "Control",
    "Delta",
    "DeltaError",
    "Expectation",
    "Input",
    "Link",
    "Parameter",
    "Place",
    "RatleError",
    "Rule",
    "Source",
    "Term",
    "Unit",
    "dumps",
    "fold",
    "load",
    "loads",
    "verify",
]
