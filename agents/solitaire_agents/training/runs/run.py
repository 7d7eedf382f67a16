"""A training run's folder."""

import contextlib
import csv
import io
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from solitaire_agents.files import check_writable, holds_files, locked
from solitaire_agents.networks.header import Header
from solitaire_agents.networks.weights import BEST, LATEST, check_name, read_arrays
from solitaire_agents.policies.loading import load_agent
from solitaire_agents.policies.policy import Choose
from solitaire_agents.training.recipes.recipe import Recipe, read_recipe
from solitaire_env.errors import BadValueError
from solitaire_env.files import remove_drafts, write_atomically
from solitaire_env.games import GameLike, stored_game

_CURVE_FORMAT = "# solitaire-env learning curve, format 1"
_MOST_RECIPE_BYTES = 256 * 2**20  # a run's recipe holds its deals and boards


class Point(BaseModel):
    """One validation during training.

    Attributes:
        steps: How many steps had been made, by all workers together.
        seconds: How long that had taken.
        training_win_rate: The share won of the training games that ended since the point before,
            or None if none did.
        validation_win_rate: The share of the `validation` deals that were won greedily.
        validation_deals: How many of those were played.
    """

    steps: int
    seconds: float
    training_win_rate: float | None = None
    validation_win_rate: float
    validation_deals: int | None = None


class Checkpoint(Header):
    curve: list[Point]
    champion: Header | None = None  # of the weights that validated best, which the file holds too
    is_champion_better: bool = False


@dataclass(frozen=True)
class Run:
    """A run's folder, as `train` returns it.

    Attributes:
        folder: Its path.
        network: The network of your own that it was given, or None.
    """

    folder: Path
    network: Any = field(default=None, repr=False, compare=False)

    def agent(self, game: GameLike | None = None) -> Choose:
        """The agent with the best weights. After training on a mix, say which `game` it plays."""
        recipe = self.recipe
        if game is None and recipe.mix:
            raise BadValueError("this run trained on a mix of games: say which one, as agent(game)")
        return load_agent(
            game or stored_game(recipe.game, recipe.rules), self.folder, network=self.network
        )

    @property
    def curve(self) -> list[Point]:
        """A `Point` for each validation so far."""
        return read_arrays(self.checkpoint, Checkpoint)[0].curve

    @property
    def recipe(self) -> Recipe:
        """Its recipe, with the keys as attributes, such as `recipe.ppo.gamma`."""
        if not self.config.is_file():
            raise BadValueError(f"there is no run in {self.folder}")
        return read_recipe(self.config, _MOST_RECIPE_BYTES)

    @property
    def config(self) -> Path:
        """The file of its recipe."""
        return self.folder / "config.toml"

    @property
    def checkpoint(self) -> Path:
        """The file from which it is resumed."""
        return self.folder / "checkpoint.safetensors"

    @property
    def best(self) -> Path:
        """The file of its last weights, or of earlier ones that validated clearly better."""
        return self.folder / BEST

    @property
    def latest(self) -> Path:
        """The file of its last weights."""
        return self.folder / LATEST


def write_recipe(run: Run, recipe: Recipe) -> None:
    import tomli_w

    write_atomically(
        run.config, tomli_w.dumps(recipe.model_dump(exclude_none=True), multiline_strings=True)
    )


def check_folder(run: Run, is_new: bool) -> None:
    """Refuse a folder in which training would overwrite something."""
    if not is_new:
        if not run.checkpoint.exists() and (run.best.exists() or run.latest.exists()):
            raise BadValueError(
                f"{run.checkpoint} is gone, so the run would start again over its own weights: "
                f"train on from them with --init {run.folder} and another --out"
            )
        return
    check_name(run.folder)
    check_writable(run.config)
    if holds_files(run.folder):
        resume = "go on with its run using --resume, or " if run.config.exists() else ""
        raise BadValueError(f"{run.folder} is not empty: {resume}choose another folder with --out")


@contextlib.contextmanager
def holding(run: Run, is_new: bool) -> Iterator[None]:
    """Hold the run's folder. A new run that fails before it has saved leaves nothing behind."""
    existed = run.folder.exists()
    with locked(run.folder / ".lock", f"another process is training in {run.folder}"):
        check_folder(run, is_new)  # another process may have got here first
        for name in run.config.name, run.checkpoint.name, BEST, LATEST, "curve.csv", "curve.png":
            remove_drafts(run.folder / name)
        try:
            yield
        except Exception:
            if is_new and not run.checkpoint.exists():
                run.config.unlink(missing_ok=True)
                unwanted = run.folder / "tensorboard" if existed else run.folder
                shutil.rmtree(unwanted, ignore_errors=True)
            raise


def write_curve(path: Path, curve: list[Point]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, Point.model_fields, lineterminator="\n")
    writer.writeheader()
    writer.writerows(point.model_dump() for point in curve)
    write_atomically(path, f"{_CURVE_FORMAT}\n{text.getvalue()}")


def read_curve(path: Path) -> list[Point]:
    header, *lines = path.read_text("utf-8").splitlines()
    if header != _CURVE_FORMAT:
        raise BadValueError(f"{path} does not start with {_CURVE_FORMAT!r}")
    rows = ({key: cell for key, cell in row.items() if cell} for row in csv.DictReader(lines))
    return list(map(Point.model_validate, rows))
