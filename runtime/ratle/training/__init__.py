"""Training under a plan, with evaluations and checkpoints."""

from ratle.training.checkpoints.folder import RunFolder
from ratle.training.history import Evaluation, Lesson, Plan
from ratle.training.loop import Outcome, Training

__all__ = ["Evaluation", "Lesson", "Outcome", "Plan", "RunFolder", "Training"]
