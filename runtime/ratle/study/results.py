"""A finished study's scores, and the estimates and tests that follow from them."""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ratle.learners import learner_class
from ratle.study import StudyError
from ratle.study.file import Comparison, Moment, Study, suggest
from ratle.study.plan import Plan
from ratle.study.runs import Score
from ratle.study.statistics import Sample, combine, difference, estimate, holm, paired
from ratle.training.evaluation import Estimate


@dataclass(frozen=True)
class Finding:
    """A comparison's outcome. `p` is corrected for the other comparisons that were made with it."""

    comparison: Comparison
    difference: Estimate
    test: str
    p: float
    significant: bool


@dataclass(frozen=True)
class Results:
    """`plans` and `scores` go by the condition's name, and each one's scores by seed."""

    study: Study
    plans: dict[str, Plan]
    scores: dict[str, dict[int, list[Score]]]

    @functools.cached_property
    def statistics(self) -> list[str]:
        runs = (run for condition in self.scores.values() for run in condition.values())
        return list(dict.fromkeys(name for run in runs for score in run for name in score.means))

    def curve(self, condition: str, statistic: str = "return") -> list[tuple[int, Estimate]]:
        """Each point of training with its estimate. Where advice arrived there is one on either side."""
        return [
            (at, estimate(self._column(condition, statistic, index), self.study.confidence))
            for index, at in enumerate(self.plans[condition].points)
        ]

    def best(self, condition: str) -> int:
        """The first point at which the return, averaged over the seeds, is highest."""
        return max(
            dict.fromkeys(self.plans[condition].points),
            key=lambda at: math.fsum(self.sample(condition, at=at).values()),
        )

    def sample(self, condition: str, statistic: str = "return", at: Moment = "final") -> dict[int, float]:
        """Each seed's score at a moment. At a point where advice arrives, that is just after it."""
        found = self._sample(condition, statistic, at)
        return dict(zip(found.seeds, found.means.tolist(), strict=True))

    def _sample(self, condition: str, statistic: str, at: Moment) -> Sample:
        if statistic not in self.statistics:
            raise StudyError(f"there is no statistic `{statistic}`; {suggest(statistic, self.statistics)}")
        plan = self.plans[condition]
        if at == "mean" and plan.budget:
            edges = np.array([plan.points[0], *plan.points, plan.points[-1]])
            weights = (edges[2:] - edges[:-2]) / (2 * plan.budget)  # of the trapezoid rule
            columns = [self._column(condition, statistic, index) for index in range(len(weights))]
            return combine(columns, weights.tolist())
        point = self.best(condition) if at == "best" else plan.budget if isinstance(at, str) else at
        return self._column(condition, statistic, plan.index(point))

    def _column(self, condition: str, statistic: str, index: int) -> Sample:
        scores = {seed: run[index] for seed, run in self.scores[condition].items()}
        return Sample.of(
            {
                seed: (x.means[statistic], x.luck[statistic])
                for seed, x in scores.items()
                if statistic in x.means
            },
            learner_class(self.plans[condition].setup.learner).learns,
        )

    def estimate(self, condition: str, statistic: str = "return", at: Moment = "final") -> Estimate:
        return estimate(self._sample(condition, statistic, at), self.study.confidence)

    def compare(self, comparisons: Iterable[Comparison]) -> list[Finding]:
        """Test these comparisons as one family."""
        tests = []
        for x in comparisons:
            one = self._sample(x.condition, x.statistic, x.at)
            other = self._sample(x.against, x.statistic, x.other_at)
            test = "paired t" if paired(one, other) else "Welch t"
            tests.append((x, difference(one, other, self.study.confidence), test))
        corrected = holm([found.p for _, found, _ in tests])
        return [
            Finding(*test, p, p < 1 - self.study.confidence) for test, p in zip(tests, corrected, strict=True)
        ]

    def against_baseline(
        self, statistics: Iterable[str] = ("return",), at: Moment = "final"
    ) -> list[Finding]:
        """Test each condition against its baseline, on each of these statistics, as one family."""
        return self.compare(
            Comparison(condition=name, against=plan.baseline, statistic=statistic, at=at)
            for statistic in statistics
            for name, plan in self.plans.items()
            if plan.baseline != name
        )

    @functools.cached_property
    def findings(self) -> dict[str, list[Finding]]:
        """Every test that the report shows, by family."""
        curves = any(len(plan.points) > 1 for plan in self.plans.values())
        return {
            "return": self.against_baseline(),
            "statistics": self.against_baseline(self.statistics[1:]),
            "training": self.against_baseline(at="mean") if curves else [],
            "comparisons": self.compare(self.study.comparison),
        }
