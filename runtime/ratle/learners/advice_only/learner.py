"""The `advice-only` learner: it follows the rules that fire, and learns nothing."""

from ratle.envs.task import Task
from ratle.kernels.jit import Record
from ratle.learners.base import Learner, Settings
from ratle.learners.stepping import FixedPolicy
from ratle.network.acting import selection
from ratle.network.model import Architecture, Network


class AdviceOnly(Learner):
    learns = False
    state: FixedPolicy

    def __init__(self, settings: Settings, task: Task, actions: int, seed: int) -> None:
        super().__init__(settings, task, actions, seed)
        self.network = Network(task.slots, actions, Architecture())
        self.state = FixedPolicy(selection(obey=True, epsilon=1.0))

    @property
    def tested(self) -> Record:
        return self.state.how
