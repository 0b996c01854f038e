"""What Gymnasium's wrappers carry from one episode to the next, as arrays that can be shared and saved.

Its other wrappers start afresh at a reset, or keep only counts and films that the agent never sees.
"""

import functools
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from gymnasium.wrappers import MaxAndSkipObservation, NormalizeObservation, NormalizeReward
from numpy.typing import NDArray

from ratle.envs.making import Env, layers
from ratle.errors import TaskError

#: Arrays by names such as `NormalizeObservation.0.obs_rms.mean`, where 0 is the outermost of its class.
Statistics = Mapping[str, NDArray[Any]]

#: Training stops updating NormalizeObservation at the first reset after this many observations. In units
#: that kept moving, the replay and the best policy so far would go stale.
WARM_UP = 1_000

_CARRIED = {
    NormalizeObservation: ("obs_rms.mean", "obs_rms.var", "obs_rms.count", "epsilon", "update_running_mean"),
    NormalizeReward: ("return_rms.mean", "return_rms.var", "return_rms.count", "discounted_reward"),
    MaxAndSkipObservation: ("_obs_buffer",),
}


def normalizes(env: Env) -> bool:
    """Whether the units of this environment's observations follow those that it has given so far."""
    return any(isinstance(layer, NormalizeObservation) for layer in layers(env))


class StatefulWrappers:
    """Those of one environment. Most have none, and then nothing here costs anything."""

    def __init__(self, env: Env) -> None:
        self._normalizers = [x for x in layers(env) if isinstance(x, NormalizeObservation | NormalizeReward)]
        self._places: dict[str, tuple[Any, list[str]]] = {}
        counts = Counter[type]()
        for layer in layers(env):
            for kind in (kind for kind in _CARRIED if isinstance(layer, kind)):
                for path in _CARRIED[kind]:
                    self._places[f"{kind.__name__}.{counts[kind]}.{path}"] = layer, path.split(".")
                counts[kind] += 1

    def read(self) -> Statistics:
        return {
            name: np.array(functools.reduce(getattr, path, layer), ndmin=1)
            for name, (layer, path) in self._places.items()
        }

    def load(self, statistics: Statistics) -> None:
        for name in self._places.keys() & statistics.keys():
            layer, (*path, attribute) = self._places[name]
            owner, saved = functools.reduce(getattr, path, layer), statistics[name]
            old = getattr(owner, attribute)
            if saved.size != np.size(old):
                raise TaskError(f"the agent's {name} has {saved.size} numbers, and not {np.size(old)}")
            # A numpy scalar in place of a Python one would widen the float32 sums that it enters.
            new = saved.item() if type(old) in (bool, int, float) else saved.reshape(np.shape(old)).copy()
            setattr(owner, attribute, new)

    def end_warm_up_if_due(self) -> None:
        for layer in self._normalizers:
            if isinstance(layer, NormalizeObservation) and layer.obs_rms.count >= WARM_UP:
                layer.update_running_mean = False

    def freeze(self, statistics: Statistics) -> None:
        """Fix observations' units at these statistics, and leave rewards unscaled so that scores compare."""
        self.load(statistics)
        for layer in self._normalizers:
            layer.update_running_mean = False
            if isinstance(layer, NormalizeReward):
                layer.return_rms.var = np.array(1 - layer.epsilon)

    @contextmanager
    def frozen(self, statistics: Statistics) -> Iterator[None]:
        """`freeze`, and then put the wrappers back as they were."""
        before, updating = self.read(), [layer.update_running_mean for layer in self._normalizers]
        try:
            self.freeze(statistics)
            yield
        finally:
            self.load(before)
            for layer, was in zip(self._normalizers, updating, strict=True):
                layer.update_running_mean = was
