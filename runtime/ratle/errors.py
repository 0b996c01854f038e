"""What can go wrong in a run, through no fault of ours."""

from ratle_ir import RatleError


class TaskError(RatleError):
    """An environment that we can't make or can't work with."""


class SettingError(RatleError):
    """A learner or a setting that doesn't exist, or a value that it can't take."""


class RunError(RatleError):
    """Something that stopped a run: a NaN, a failing environment, or a state with no legal action."""


class CheckpointError(RatleError):
    """A checkpoint or a run's folder that can't be read, written or used."""
