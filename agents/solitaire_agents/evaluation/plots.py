"""Plots. They need Matplotlib, which the extras `plot` and `train` bring."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from solitaire_agents.evaluation.comparison import labels_of
from solitaire_agents.evaluation.results import Evaluation
from solitaire_agents.files import write_atomically
from solitaire_agents.training.run import Point
from solitaire_env.games.game import find_game


def plot_curve(path: Path, title: str, curve: Sequence[Point]) -> None:
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes, steps = figure.subplots(), [point.steps for point in curve]
    axes.plot(
        steps, [point.validation_win_rate for point in curve], "o-", label="validation, greedy"
    )
    axes.plot(steps, [point.training_win_rate for point in curve], "--", label="training, sampled")
    axes.set(title=title, xlabel="steps", ylabel="games won", ylim=(0, 1.02), xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    save_figure(path, figure)


def plot_win_rates(path: Path, results: Sequence[Evaluation]) -> None:
    rates, rows = [result.win_rate for result in results], range(len(results))
    errors = np.abs(np.transpose([result.ci95 for result in results]) - rates)
    figure = Figure(figsize=(7, 1.2 + 0.35 * len(results)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(rows, rates, xerr=errors, capsize=3)
    axes.bar_label(bars, [f"{rate:.1%}" for rate in rates], padding=4)
    axes.set_yticks(rows, labels_of(results), parse_math=False)
    axes.set(title=find_game(results[0].game).title, xlabel="games won, with 95% intervals")
    axes.set(xlim=(0, 1.15), xticks=[0, 0.25, 0.5, 0.75, 1])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.invert_yaxis()
    save_figure(path, figure)


def save_figure(path: Path, figure: Figure) -> None:
    image = io.BytesIO()
    figure.savefig(image, format=path.suffix.removeprefix(".") or "png", dpi=110)
    write_atomically(path, image.getvalue())
