"""The exception that every command reports without a traceback."""


class RatleError(Exception):
    """A fault in what the user gave us. Its message names the place and the cause."""


class DeltaError(RatleError):
    """A delta that is malformed, or that doesn't fit the agent."""
