"""Plots. They need Matplotlib, which the extras `plot` and `train` bring."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from solitaire_agents.evaluation.method_comparison import Bar
from solitaire_agents.files import PLOT, write_sealed
from solitaire_env.errors import BadValueError


def plot_win_rates(path: Path, panels: Mapping[str, Sequence[Bar]]) -> None:
    """A chart under each title. Each bar is a caption, a win rate and its interval."""
    height = sum(1.2 + 0.35 * len(bars) for bars in panels.values())
    figure = Figure(figsize=(7, height), layout="constrained")
    for place, (title, bars) in enumerate(panels.items(), 1):
        _draw_bars(figure.add_subplot(len(panels), 1, place), title, bars)
    save_figure(path, figure)


def _draw_bars(axes: Axes, title: str, bars: Sequence[Bar]) -> None:
    captions, rates, intervals = zip(*bars, strict=True)
    rows = range(len(bars))
    errors = np.abs(np.transpose(intervals) - rates)
    drawn = axes.barh(rows, rates, xerr=errors, capsize=3)
    axes.bar_label(drawn, [f"{rate:.1%}" for rate in rates], padding=4)
    axes.set_yticks(rows, captions, parse_math=False)
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="games won, with 95% intervals", xlim=(0, 1.15), xticks=[0, 0.25, 0.5, 0.75, 1])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.invert_yaxis()


def save_figure(path: Path, figure: Figure) -> None:
    image = io.BytesIO()
    kind = path.suffix.removeprefix(".").lower() or "png"
    if kind not in ("png", "svg", "pdf", "jpg", "jpeg", "webp", "tif", "tiff"):
        raise BadValueError(f"cannot draw {path}: end its name with .png, .svg or .pdf")
    figure.savefig(image, format=kind, dpi=110)
    write_sealed(path, PLOT, image.getvalue())
