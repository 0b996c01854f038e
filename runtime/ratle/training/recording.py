"""One episode as an animated GIF."""

import io
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from ratle.envs.making import failure
from ratle.envs.sharing import claim
from ratle.envs.task import Env, Task
from ratle.errors import TaskError

#: A longer episode is sped up to fit, and a larger picture is shrunk.
MOST_FRAMES, WIDEST = 300, 640
#: Milliseconds: browsers slow down any shorter frame, and the last one stays for a while.
SHORTEST, LAST = 20, 1_000


def camera(task: Task) -> Env:
    """An environment that has just drawn itself, or else a TaskError that says what is missing."""
    env = task.eval_env
    if env.render_mode != "rgb_array":
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            raise TaskError(
                f'{task.name} can\'t be filmed: its metadata lists no "rgb_array" in "render_modes"'
            )
        env = _drawing(task)
    claim(env, None)
    try:
        env.reset(seed=0)
    except Exception as error:
        raise TaskError(f"the environment's reset() failed with {failure(error)}") from error
    with _headless():
        _picture(env, WIDEST)
    return env


def _drawing(task: Task) -> Env:
    """A new environment that draws, where one can be made, and else that of evaluation, told to draw."""
    env = task.eval_env
    if not task.single:
        with suppress(TaskError):  # A user's factory often takes no arguments.
            return task.make(render_mode="rgb_array")
        with suppress(TaskError):
            env = task.make()
    env.unwrapped.render_mode = "rgb_array"
    return env


@contextmanager
def _headless() -> Iterator[None]:
    """Keep pygame, as it starts, from looking for a screen and speakers, and from greeting us."""
    unset = {"SDL_VIDEODRIVER", "SDL_AUDIODRIVER", "PYGAME_HIDE_SUPPORT_PROMPT"} - os.environ.keys()
    os.environ.update(dict.fromkeys(unset, "dummy"))
    try:
        yield
    finally:
        for name in unset:
            del os.environ[name]


def _picture(env: Env, widest: int) -> Image.Image:
    try:
        picture = Image.fromarray(np.asarray(env.render(), np.uint8)).convert("RGB")
    except Exception as error:
        raise TaskError(f"the environment's render() gave no picture: {failure(error)}") from error
    picture.thumbnail((widest, widest))
    return picture.quantize(64, Image.Quantize.FASTOCTREE)


class _OutOfTime(Exception):
    pass


@dataclass
class _Reel:
    """Keeps every `stride`th frame, and doubles the stride whenever it has too many."""

    env: Env
    most: int
    widest: int
    stride: int
    deadline: float
    turns: int = 0
    frames: list[Image.Image] = field(default_factory=list)

    def watch(self, _: object) -> None:
        if self.turns % self.stride == 0:
            self.frames.append(_picture(self.env, self.widest))
            if len(self.frames) > self.most:
                self.frames, self.stride = self.frames[::2], 2 * self.stride
        self.turns += 1
        if time.perf_counter() > self.deadline:
            raise _OutOfTime


def film(
    task: Task,
    play: Callable[[Env, Callable[[Any], None]], object],
    *,
    most_frames: int = MOST_FRAMES,
    widest: int = WIDEST,
    stride: int = 1,
    seconds: float = math.inf,
) -> bytes:
    """The GIF of an episode, or of as much as `seconds` of work allow.

    `play(env, watch)` plays it, calling `watch` after the reset and each step. A frame is drawn every
    `stride` steps, or less often.
    """
    env = camera(task)
    reel = _Reel(env, most_frames, widest, stride, time.perf_counter() + seconds)
    with suppress(_OutOfTime):
        play(env, reel.watch)
    frames = [*reel.frames, _picture(env, widest)]  # Closing it would end pygame for the whole process.
    real_time = 1000 * min(reel.stride, 2) // (env.metadata.get("render_fps") or 10)
    durations = [max(SHORTEST, int(real_time))] * len(reel.frames) + [LAST]
    frames[0].save(
        file := io.BytesIO(), "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0
    )
    return file.getvalue()
