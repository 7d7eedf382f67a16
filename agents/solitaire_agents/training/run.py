"""A training run's folder."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from solitaire_agents.files import check_writable, write_atomically
from solitaire_agents.policies.weights import BEST, LATEST, Header
from solitaire_agents.training.recipe import Recipe, read_recipe

_CURVE_FORMAT = "# solitaire-env learning curve, format 1"


class Point(BaseModel):
    """One validation during training."""

    steps: int
    seconds: float
    training_win_rate: float
    validation_win_rate: float


class Checkpoint(Header):
    curve: list[Point]


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def config(self) -> Path:
        return self.folder / "config.toml"

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.safetensors"

    @property
    def best(self) -> Path:
        return self.folder / BEST

    @property
    def latest(self) -> Path:
        return self.folder / LATEST

    @property
    def curve(self) -> Path:
        return self.folder / "curve.csv"

    def read_recipe(self) -> Recipe:
        if not self.config.is_file():
            raise ValueError(
                f"there is no run to resume in {self.folder}: start one without --resume"
            )
        return read_recipe(self.config)

    def write_recipe(self, recipe: Recipe) -> None:
        import tomli_w

        write_atomically(self.config, tomli_w.dumps(recipe.model_dump(exclude_none=True)))

    def write_curve(self, curve: list[Point]) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, Point.model_fields, lineterminator="\n")
        writer.writeheader()
        writer.writerows(point.model_dump() for point in curve)
        write_atomically(self.curve, f"{_CURVE_FORMAT}\n{text.getvalue()}")

    def check_unused(self) -> None:
        check_writable(self.config)
        if self.folder.exists() and any(
            not file.name.startswith(".") for file in self.folder.iterdir()
        ):
            raise ValueError(
                f"{self.folder} is not empty: go on with its run using --resume, "
                "or choose another folder with --out"
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes from training here. The system frees the lock if we are killed."""
        import filelock

        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(self.folder / ".lock").acquire(timeout=0)
        except filelock.Timeout:
            raise ValueError(f"another process is training in {self.folder}") from None
        with held:
            for draft in self.folder.glob(".*.tmp"):
                draft.unlink()
            yield


def read_curve(path: Path) -> list[Point]:
    header, *lines = path.read_text("utf-8").splitlines()
    if header != _CURVE_FORMAT:
        raise ValueError(f"{path} does not start with {_CURVE_FORMAT!r}")
    return [Point.model_validate(row) for row in csv.DictReader(lines)]
