"""The suite's own operations tasks, and a model of Gymnasium's Blackjack."""

import functools
import math
from collections import Counter
from collections.abc import Iterator

from benchmarks.suite.tabular import Model, Outcome, vector


def replacement() -> Model:
    """A machine wears as it runs, and may break. Stopping it costs more when the plant is busy."""
    run, repair = 0, 1  # or replace

    def outcomes(state: tuple[int, int], action: int) -> Iterator[Outcome]:
        wear, load = state
        for next_load in range(3):
            chance, lost = 0.8 if next_load == load else 0.1, 4.0 * load
            if action == run:
                breaks, cost = 0.3 * (wear / 20) ** 2, 0.15 * wear
                yield chance * breaks, (0, next_load), -30 - lost
                for more in range(3):
                    yield chance * (1 - breaks) / 3, (min(20, wear + more), next_load), -cost
            elif action == repair:
                yield chance, (wear // 2, next_load), -4 - lost
            else:
                yield chance, (0, next_load), -10 - lost

    return Model([(1 / 3, (0, load)) for load in range(3)], outcomes, 3, 100, vector)


def admission() -> Model:
    """Accept or reject each job. It pays its fee at once, and costs 0.25 for each step that it stays."""
    fees, room, service = (1, 2, 4, 8), 15, 0.5

    def outcomes(state: tuple[int, int], accept: int) -> Iterator[Outcome]:
        queue, fee = state
        admitted = accept and queue < room
        queue += admitted
        for chance, left in ((service, max(0, queue - 1)), (1 - service, queue)):
            for next_fee in fees:
                yield chance / len(fees), (left, next_fee), fee * admitted - 0.25 * left

    return Model([(1 / len(fees), (0, fee)) for fee in fees], outcomes, 2, 100, vector)


def pricing() -> Model:
    """Sell 20 seats in 25 days, at one of five prices. Demand is Poisson, and falls as the price rises."""
    prices, seats, days = (4, 6, 8, 10, 12), 20, 25

    def outcomes(state: tuple[int, int], action: int) -> Iterator[Outcome]:
        stock, left = state
        mean = 6 * math.exp(-prices[action] / 4)
        chances = [math.exp(-mean) * mean**sold / math.factorial(sold) for sold in range(stock)]
        for sold, chance in enumerate([*chances, 1 - sum(chances)]):
            yield (
                chance,
                (stock - sold, left - 1) if sold < stock and left > 1 else None,
                sold * prices[action],
            )

    return Model([(1.0, (seats, days))], outcomes, len(prices), days, vector)


def disaster() -> Model:
    """Producing pays more as pressure builds. From 7 up, one step in 40 ends in an explosion."""

    def outcomes(state: tuple[int], vent: int) -> Iterator[Outcome]:
        (pressure,) = state
        if vent:
            yield 1.0, (0,), -1.0
            return
        explodes = 1 / 40 if pressure >= 7 else 0
        yield explodes, None, -200.0
        for more in range(3):
            yield (1 - explodes) / 3, (min(10, pressure + more),), 1 + 0.1 * pressure

    return Model([(1.0, (0,))], outcomes, 2, 50, vector)


#: The chance of each card from an endless deck, where an ace is 1.
_CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}
_BUST, _NATURAL = 0, 22


def _hand(points: int, ace: bool) -> tuple[int, int]:
    """A hand's total, and whether an ace counts 11 in it."""
    return (points + 10, 1) if ace and points <= 11 else (points, 0)


@functools.cache
def _dealer(points: int, ace: bool, cards: int) -> Counter[int]:
    """The chance of each total that the dealer ends with."""
    total, _ = _hand(points, ace)
    if total >= 17:
        return Counter({_BUST if total > 21 else _NATURAL if (total, cards) == (21, 2) else total: 1.0})
    ends: Counter[int] = Counter()
    for card, chance in _CARDS.items():
        ends.update(
            {end: chance * p for end, p in _dealer(points + card, ace or card == 1, cards + 1).items()}
        )
    return ends


def blackjack() -> Model:
    """Blackjack-v1. The player's natural beats any other 21, and the dealer's doesn't."""

    def outcomes(state: tuple[int, bool, bool, int], hit: int) -> Iterator[Outcome]:
        points, ace, natural, shown = state
        if hit:
            for card, chance in _CARDS.items():
                after = (points + card, ace or card == 1, False, shown)
                yield (chance, None, -1.0) if points + card > 21 else (chance, after, 0.0)
            return
        for end, chance in _dealer(shown, shown == 1, 1).items():
            lead = _NATURAL - end if natural else _hand(points, ace)[0] - min(end, 21)
            yield chance, None, float((lead > 0) - (lead < 0))

    def observe(state: tuple[int, bool, bool, int]) -> tuple[int, int, int]:
        total, usable = _hand(*state[:2])
        return total, state[3], usable

    starts = [
        (_CARDS[a] * _CARDS[b] * _CARDS[shown], (a + b, 1 in (a, b), {a, b} == {1, 10}, shown))
        for a in _CARDS
        for b in _CARDS
        for shown in _CARDS
    ]
    return Model(starts, outcomes, 2, 21, observe)
