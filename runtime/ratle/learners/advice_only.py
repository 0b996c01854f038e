"""The `advice-only` learner: it follows the rules that fire, and learns nothing."""

from ratle.kernels.acting import manner
from ratle.kernels.turns import Player
from ratle.learners.base import Learner, Settings
from ratle.network import Blueprint, Network
from ratle.task import Task


class AdviceOnly(Learner):
    learns = False

    def __init__(self, settings: Settings, task: Task, actions: int, seed: int) -> None:
        super().__init__(settings, task, actions, seed)
        self.network = Network(task.slots, actions, Blueprint())
        self.manners = (manner(obey=True, epsilon=1.0),) * 2
        self.state = Player(self.tested)
