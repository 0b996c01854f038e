import re

import pytest

from benchmarks.thesis import claims
from benchmarks.thesis.report import PAGE, fill
from benchmarks.thesis.run import STUDIES, study_file
from benchmarks.thesis.tables import TABLES
from ratle.study.file import read_study
from ratle.study.results import Finding
from ratle.training.evaluation import Estimate


def test_every_claim_compares_conditions_that_its_study_has():
    names = {name: {x.name for x in read_study(study_file(name)).conditions()} for name in STUDIES}
    for claim in claims.CLAIMS:
        for comparison in claim.comparisons.values():
            assert {comparison.condition, comparison.against} <= names[claim.study]


class Canned:
    """Results in which each comparison has a given difference, significant if it is 1 or more."""

    def __init__(self, *differences):
        self.differences = differences

    def compare(self, comparisons):
        pairs = zip(comparisons, self.differences, strict=True)
        return [Finding(x, Estimate(mean, 1, 0), "", 0, abs(mean) >= 1) for x, mean in pairs]


@pytest.mark.parametrize(
    ("passes", "differences", "verdict"),
    [
        (claims.better, (2, 2), "Holds"),
        (claims.better, (2, 0.5), "Holds in 1 of 2"),
        (claims.better, (-2, 0.5), "Does not hold"),
        (claims.no_better, (-2, 0.5), "Holds"),
        (claims.no_worse, (-2, -0.5), "Holds in 1 of 2"),
        (claims.alike, (-2, 2), "Does not hold"),
    ],
)
def test_a_verdict_follows_the_findings(passes, differences, verdict):
    claim = claims.Claim("", "", passes, {"one": None, "two": None})
    assert claim.verdict(Canned(*differences)) == verdict


def test_filling_replaces_one_table_and_keeps_the_prose():
    page = "Before.\n<!-- a -->\n| old |\n|---|\n\nAfter.\n<!-- b -->\n| kept |\n"
    assert fill(page, "a", [("x", "y"), ("1", "2")]) == page.replace(
        "| old |\n|---|", "| x | y |\n|---|---|\n| 1 | 2 |"
    )
    with pytest.raises(LookupError):
        fill(page, "c", [("x",)])


def test_the_page_has_every_table():
    page = PAGE.read_text("utf-8")
    assert sorted(re.findall(r"<!-- (\w+) -->\n\|", page)) == sorted(table.__name__ for table in TABLES)
