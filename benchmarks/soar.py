"""Decisions per CPU second of the `rules` learner, as a ratio to real Soar's on the same rules.

    python -m benchmarks.soar

Both learn as they go. Each figure is the best of several rounds, which alternate between the two.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import ratle
import ratlec
from benchmarks.peers.soar import Soar

EXAMPLES = Path(__file__).parents[1] / "examples" / "soar"
ROUNDS = 5

#: For the demos, Soar simulates the world in its own rules and never returns to Python: its fastest way.
LEFT_RIGHT = """
sp {world*begin (state <s> ^superstate nil) --> (<s> ^name left-right)}
sp {world*start (state <s> ^superstate nil -^location) --> (<s> ^operator <o> +) (<o> ^name start)}
sp {world*place (state <s> ^operator.name start) --> (<s> ^location start ^direction left right)}
sp {world*offer (state <s> ^location start ^direction <d>)
    --> (<s> ^operator <o> +) (<o> ^name move ^dir <d>)}
sp {world*move (state <s> ^operator.dir <d>) --> (<s> ^location start - <d>)}
sp {world*again (state <s> ^location <> start) --> (<s> ^operator <o> +) (<o> ^name again)}
sp {world*back (state <s> ^operator.name again ^location {<d> <> start}) --> (<s> ^location <d> - start)}
"""
JUNCTION = """
sp {world*begin (state <s> ^superstate nil) --> (<s> ^name line-follower ^direction north south east west)}
sp {world*start (state <s> ^superstate nil -^junction-color) --> (<s> ^operator <o> +) (<o> ^name start)}
sp {world*place (state <s> ^operator.name start) --> (<s> ^junction-color green)}
sp {world*any (state <s> ^operator <o> + ^junction-color yellow) --> (<s> ^operator <o> =)}
"""


def junction_moves() -> str:
    env: Any = gymnasium.make("ratle/Junction-v0").unwrapped
    colours, exits = list(env.places.values()), [*env.world.exits.tolist(), [0] * 4]
    return "\n".join(
        f"sp {{world*{colour}*{move} (state <s> ^operator <o> ^junction-color {colour}) "
        f"(<o> ^direction {move.lower()} -^done) "
        f"--> (<s> ^junction-color {colour} - {colours[place]}) (<o> ^done t)}}"
        for colour, row in zip(colours, exits, strict=True)
        for move, place in zip(env.action_names, row, strict=True)
    )


def rate(work: Callable[[], int]) -> float:
    start = time.process_time()
    return work() / (time.process_time() - start)


def ours(source: Path, env: Any, steps: int) -> tuple[Callable[[], int], Any]:
    delta = ratlec.compile_file(source)
    agent = ratle.Agent(env or delta.environment)
    agent.advise(delta)
    agent.learn(1)
    return lambda: agent.learn(steps) and steps, agent


def through_gymnasium(soar: Soar, env: Any, inputs: Callable[[Any], dict[str, Any]], steps: int) -> int:
    """Soar is sent only what has changed, and the row if nothing has, to renew its proposals."""
    moves = {name: at for at, name in enumerate(("up", "right", "down", "left"))}
    (observation, _), reward, sent = env.reset(seed=0), 0.0, dict[str, Any]()
    for _ in range(steps):
        seen = {**inputs(observation), "reward": float(reward)}
        news = dict(seen.items() - sent.items())
        chosen, sent = soar.decide(news if news.keys() - {"reward"} else news | {"row": seen["row"]}), seen
        observation, reward, ended, _, _ = env.step(moves[chosen or ""])
        if ended:
            soar.decide({**inputs(observation), "reward": float(reward), "done": "true"})
            soar.restart()
            (observation, _), reward, sent = env.reset(), 0.0, {}
    return steps


def compare(name: str, own: Callable[[], int], peer: Callable[[], int]) -> None:
    best, soars = np.max([(rate(own), rate(peer)) for _ in range(ROUNDS)], axis=0)
    print(f"| {name} | {best:,.0f} | {soars:,.0f} | {best / soars:.1f} |", flush=True)


def cliff() -> None:
    source, env = EXAMPLES / "cliff-walking.soar", gymnasium.make("CliffWalking-v1", disable_env_checker=True)

    def inputs(cell: int) -> dict[str, int]:
        return {"row": int(cell) // 12, "column": int(cell) % 12}

    with Soar(source) as soar:
        own, _ = ours(source, None, 30_000)
        compare("CliffWalking, through Gymnasium", own, lambda: through_gymnasium(soar, env, inputs, 15_000))


def demo(name: str, world: str, folder: Path) -> None:
    source, whole = EXAMPLES / f"{name}.soar", folder / f"{name}.soar"
    whole.write_text(source.read_text().replace("indiff ", "decide indifferent-selection ") + world)
    with Soar(whole, harness=False) as soar:
        compare(name, ours(source, None, 500_000)[0], lambda: soar.agent.RunSelf(30_000) is None or 30_000)
        assert sum(updates for updates, _ in soar.values().values()) > 10_000 * ROUNDS, "Soar did not learn"


class Scatter(gymnasium.Env[Any, int]):
    """Jumps about a grid at random, so that nothing is gained by remembering the last step."""

    def __init__(self, rows: int = 1, columns: int = 1) -> None:
        self.observation_space = gymnasium.spaces.MultiDiscrete([rows, columns])
        self.action_space = gymnasium.spaces.Discrete(4)  # type: ignore[assignment]
        self._cells = list(np.random.default_rng(0).integers([rows, columns], size=(50_000, 2)))
        self._at = 0

    def reset(self, **_: Any) -> tuple[Any, dict[str, Any]]:
        return self._cells[self._at], {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._at = (self._at + 1) % len(self._cells)
        return self._cells[self._at], -1.0, False, False, {}


def grid(rows: int, columns: int, folder: Path) -> str:
    """CliffWalking's rules, with traces, for a grid of another size. Returns a row of our other costs."""
    source, text = folder / "grid.soar", (EXAMPLES / "cliff-walking.soar").read_text()
    for old, size in ((4, rows), (12, columns)):
        text = text.replace(*(f"[{' '.join(map(str, range(count)))}]" for count in (old, size)))
    source.write_text(text + "rl --set eligibility-trace-decay-rate 0.5\n")
    source.with_suffix(".rtl").write_text(
        f"INPUT Row INTEGER IN [0, {rows}] INPUT Column INTEGER IN [0, {columns}] "
        "ACTION Up, Right, Down, Left"
    )
    env, start = Scatter(rows, columns), time.process_time()
    delta = ratlec.compile_file(source)
    compiled = time.process_time()
    ratle.Agent(env).advise(delta)
    linked = time.process_time()
    own, agent = ours(source, lambda: Scatter(rows, columns), 30_000)

    def inputs(cell: Any) -> dict[str, int]:
        return {"row": int(cell[0]), "column": int(cell[1])}

    with Soar(source) as soar:
        compare(
            f"A grid of {len(delta.rules):,} rules", own, lambda: through_gymnasium(soar, env, inputs, 10_000)
        )
    cells = [env.step(0)[0] for _ in range(10_000)]
    played = max(rate(lambda: len(agent.evaluate(20)) * agent.episode_limit) for _ in range(ROUNDS))
    predicted = max(rate(lambda: len([agent.predict(cell) for cell in cells])) for _ in range(ROUNDS))
    figures = f"{compiled - start:.2f} | {linked - compiled:.2f} | {played:,.0f} | {predicted:,.0f}"
    return f"| {len(delta.rules):,} | {figures} |"


def main() -> None:
    print("| Decisions a second | RATLE | Soar | Ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        cliff()
        demo("left-right", LEFT_RIGHT, Path(name))
        demo("junction", JUNCTION + junction_moves(), Path(name))
        rows = [grid(*size, Path(name)) for size in ((5, 10), (20, 25), (50, 100))]
    print("\n| Rules | Compile (s) | Link (s) | Evaluation steps a second | `predict` calls a second |")
    print("|--:|--:|--:|--:|--:|", *rows, sep="\n")


if __name__ == "__main__":
    main()
