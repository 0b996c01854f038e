"""Studies: conditions, each trained from many seeds and tested on one fixed set of episodes.

`file` reads a study, `plan` turns each condition into events, `runs` carries those out, `execute`
spreads them over workers and into the `store`, and `results`, `tables` and `output` present them.
"""

from ratle_ir import RatleError


class StudyError(RatleError):
    """A study that is malformed, or that can't be carried out."""
