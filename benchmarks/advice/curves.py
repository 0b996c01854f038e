"""The headline plot: each method's median learning curve on each task."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.advice.tables import NAMES, Results
from benchmarks.protocol import TASKS

COLOURS = dict(zip(NAMES, ("#d1361f", "#1f1f1f", "#2f7fc1", "#56a764", "#9a7bc4", "#d9a62e"), strict=True))
#: Scores below these are cut off, so that the climb to the threshold fills the panel.
BOTTOMS = {"CartPole-v1": 0, "MountainCar-v0": -205, "Acrobot-v1": -510, "LunarLander-v3": -300}


def draw(results: Results, path: Path) -> None:
    """A run that has stopped keeps its last score, until half of the method's runs have stopped."""
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    for axes, task in zip(figure.subplots(1, len(TASKS)), TASKS.values(), strict=True):
        for method, name in NAMES.items():
            if runs := results[method, task.id]:
                curves = [
                    np.array([(x["step"], x["mean_return"]) for x in run["evaluations"]]) for run in runs
                ]
                steps = np.geomspace(task.interval, np.median([curve[-1, 0] for curve in curves]), 80)
                scores = np.median([np.interp(steps, *curve.T) for curve in curves], 0)
                width, layer = (2.6, 3) if method == "advice" else (1.3, 2)
                axes.plot(steps, scores, color=COLOURS[method], label=name, linewidth=width, zorder=layer)
        axes.axhline(task.threshold, color="grey", linestyle=":", linewidth=1, label="Solved")
        axes.set(title=task.id, xscale="log", xlabel="training steps", ylim=(BOTTOMS[task.id], None))
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("mean return")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    figure.savefig(path, dpi=110)
