"""The learners, by the names that `--learner` takes."""

import importlib

from ratle.errors import SettingError
from ratle.learners.base import Learner

DEFAULT_LEARNER = "replay"
LEARNERS = {
    "replay": "ratle.learners.replay.learner:ReplayLearner",
    "thesis": "ratle.learners.thesis.learner:ThesisLearner",
    "rules": "ratle.learners.rules.learner:RulesLearner",
    "advice-only": "ratle.learners.advice_only.learner:AdviceOnly",
}


def learner_class(name: str) -> type[Learner]:
    if name not in LEARNERS:
        raise SettingError(f"there is no learner called `{name}`; choose one of {', '.join(LEARNERS)}")
    module, attribute = LEARNERS[name].split(":")
    found: type[Learner] = getattr(importlib.import_module(module), attribute)
    return found
