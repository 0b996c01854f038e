import io

import numpy as np
from PIL import Image, ImageSequence

from ratle.training import recording
from tests.runtime.own_environments import BOAT, Boat
from tests.runtime.support import STATEFUL, advised, differences


def film(agent, seed=0, **options):
    return recording.film(
        agent.task, lambda env, watch: next(agent.play(1, seed, env=env, watch=watch)), **options
    )


def frames(content):
    with Image.open(io.BytesIO(content)) as gif:
        return [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]


def test_the_film_shows_the_policys_episode_and_leaves_training_alone():
    agent = advised(Boat, BOAT).learn(10)
    shown = frames(film(agent, seed=3))
    start, end = (np.argwhere(frame[..., 0] < 100).min(0)[::-1] for frame in (shown[0], shown[-1]))
    assert start.tolist() == (30 + 8 * Boat().reset(seed=3)[0][0]).astype(int).tolist()
    assert np.abs(end - 30).max() <= 5 < np.abs(start - 30).max()
    assert differences(agent.learn(50), advised(Boat, BOAT).learn(60)) == []


def test_a_long_episode_and_a_large_picture_are_shrunk():
    shown = frames(film(advised("MountainCar-v0", STATEFUL), most_frames=10, widest=150))
    assert 5 <= len(shown) <= 11
    assert shown[0].shape == (100, 150, 3)


def test_a_film_out_of_time_ends_where_it_is():
    assert len(frames(film(advised("MountainCar-v0", STATEFUL), seconds=0))) == 1


def test_a_factory_need_not_take_a_render_mode():
    assert frames(film(advised(lambda: Boat(), BOAT)))


def test_a_given_environment_is_told_to_draw():
    assert frames(film(advised(Boat(), BOAT, eval_env=Boat())))
    assert frames(film(advised(Boat(), BOAT, eval_env=Boat(render_mode="rgb_array"))))
