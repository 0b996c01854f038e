"""Each task's advice as a plain function, as someone without RATLE would write it."""

from collections.abc import Callable, Sequence

Rule = Callable[[Sequence[float]], int]


def push_the_way_the_pole_leans(observation: Sequence[float]) -> int:
    return 1 if observation[2] > 0 else 0


def push_the_way_you_move(observation: Sequence[float]) -> int:
    return 2 if observation[1] > 0 else 0


def torque_along_the_second_joint(observation: Sequence[float]) -> int:
    return 2 if observation[5] > 0 else 0


def brake_and_stay_level(observation: Sequence[float]) -> int:
    _, _, _, climb, angle, spin, left_leg, right_leg = observation
    if left_leg or right_leg:
        return 0
    if climb < -0.35:
        return 2
    if abs(angle + spin) > 0.15:
        return 3 if angle + spin > 0 else 1
    return 0


RULES: dict[str, Rule] = {
    "CartPole-v1": push_the_way_the_pole_leans,
    "MountainCar-v0": push_the_way_you_move,
    "Acrobot-v1": torque_along_the_second_joint,
    "LunarLander-v3": brake_and_stay_level,
}
