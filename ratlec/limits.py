"""How large a program may be. Past any of these it is refused before the work is done."""

from ratle_ir import verify_expressions
from ratle_ir.verify import MAX_OPTIONS as _OPTIONS

#: Bytes of source text, over all the files of one program.
MAX_BYTES = 4_000_000
#: Levels of IF, FOREACH, USE, operators and descriptors inside one another.
MAX_NESTING = 100
#: Characters of source text once every FOREACH is written out.
MAX_EXPANSION = 8_000_000
#: Characters in a name, before and after splicing.
MAX_NAME = 200
#: The size of one phrase, and of all together. An input counts 1, and a descriptor's test 5 or more.
MAX_PHRASE = 100_000
MAX_PHRASES = 1_000_000
#: Units that NEVER rules may copy from the definitions of terms, all together.
MAX_COPIES = 1_000_000
#: The slots of one array, and the times that loops inside one another run their body.
MAX_ELEMENTS = verify_expressions.MAX_ELEMENTS
#: The axes of an array, and loops inside one another.
MAX_LOOPS = verify_expressions.MAX_LOOPS
#: The values that all loops compute at one step, together.
MAX_WORK = verify_expressions.MAX_WORK
#: Parts of expressions that are written once and needed again: for each range of an IN, value of an IS,
#: or action that an index may pick.
MAX_REPEATED = 500_000
#: Actions, counting each value of an INTEGER action.
MAX_ACTIONS = _OPTIONS
#: The magnitude of a number.
MAX_NUMBER = 1e100
#: Errors reported in one go.
MAX_ERRORS = 50
#: Tokens in a file whose names are still checked after a syntax error.
MAX_FAULTY_TOKENS = 50_000
#: Bytes of `.soar` source. A file of learned values is longer than the `gp` that it came from.
MAX_SOAR_BYTES = 8_000_000
#: Soar productions and their tokens once every `gp` is written out, and the tokens of any one.
MAX_SOAR_RULES = 100_000
MAX_SOAR_TOKENS = 2_000_000
MAX_SOAR_PRODUCTION = 100_000
#: Levels of `-{ }` inside one another. Each can be three levels of logic.
MAX_SOAR_NESTING = 30
#: Combinations of the values of attributes that have several, over all productions.
MAX_SOAR_MATCHES = 400_000
