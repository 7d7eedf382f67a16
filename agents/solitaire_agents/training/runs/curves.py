"""A run's learning curve, as a picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from solitaire_agents.evaluation.plots import save_figure
from solitaire_agents.training.runs.run import Point


def plot_curve(path: Path, title: str, curve: Sequence[Point]) -> None:
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    steps = [point.steps for point in curve]
    validation = [point.validation_win_rate for point in curve]
    training = np.array([point.training_win_rate for point in curve], float)  # None leaves a gap
    axes.plot(steps, validation, "o-", label="validation, greedy")
    axes.plot(steps, training, "--", label="training, sampled")
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="steps", ylabel="games won", ylim=(0, 1.02), xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    save_figure(path, figure)
