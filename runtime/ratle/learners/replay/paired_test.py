"""The one test by which the policy changes: a candidate against it, on pairs of episodes from shared seeds.

With d the candidate's lead in each pair, the statistic is Σd / √Σd² (Efron, 1969). Between two policies
that are alike, d is symmetric about 0 whether or not the environment heeds its seed, and whatever its
luck is like. That is all that the statistic needs: shared seeds only make it quicker.
"""

from typing import Any, Literal

from ratle.kernels.jit import Record, record


def new_test() -> Record:
    return record(pairs=0, total=0.0, squares=0.0)


def add_pair(test: Any, lead: float) -> None:
    test["pairs"] += 1
    test["total"] += lead
    test["squares"] += lead * lead


def verdict(test: Any, evidence: float, penalty: float) -> Literal["accept", "reject", "continue"]:
    """A candidate goes as soon as it is not ahead, since a newer one costs nothing, as in Page's CUSUM.

    A few episodes can miss a rare disaster, so its lead must also cover the largest `penalty` ever seen.
    The statistic's square is at most the number of pairs, so `evidence` is also the fewest that can do.
    """
    if test["total"] <= 0:
        return "reject"
    return "accept" if test["total"] ** 2 >= max(evidence * test["squares"], penalty**2) else "continue"
