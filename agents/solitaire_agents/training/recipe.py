"""Training recipes: validated TOML files."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from solitaire_agents.files import check_version, describe
from solitaire_env.deals.sets import DEAL_SETS
from solitaire_env.text import clean, read_text

FORMAT_VERSION = 1

# A wheel carries the folder inside the package; a checkout keeps it at the top.
_PACKAGE = Path(__file__).parents[1]
CONFIGS = (
    _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"
)

GameName = Literal["simple-simon", "needle"]
ObservationName = Literal["cards", "grid", "features"]
Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class EnvSection(Section):
    observation: ObservationName = "features"
    reward: Literal["score", "win", "shaped"] = "shaped"
    prune: bool = True
    num_envs: Count = 256
    max_episode_steps: Count = 250
    bootstrap: bool = False
    win_bonus: Annotated[float, Field(ge=0)] = 5.0
    retry: Annotated[float, Field(ge=0, lt=1)] = 0.0
    openings: Annotated[float, Field(ge=0, lt=1)] = 0.0
    opening_moves: Count = 28


class NetworkSection(Section):
    kind: Literal["card-graph", "mlp"] = "card-graph"
    rounds: Annotated[int, Field(ge=1, le=64)] = 4
    width: Annotated[int, Field(ge=32, le=4096, multiple_of=32)] = 32


class PpoSection(Section):
    optimizer: Literal["soap", "adam"] = "soap"
    learning_rate: Positive = 4e-3
    decay_from: Annotated[float, Field(ge=0, lt=1)] = 0.2
    n_steps: Count = 16
    batch_size: Annotated[int, Field(ge=2)] = 512
    n_epochs: Count = 1
    gamma: Share = 0.995
    gae_lambda: Share = 0.9
    clip_range: Positive = 0.2
    ent_coef: Annotated[float, Field(ge=0)] = 0.01
    vf_coef: Annotated[float, Field(ge=0)] = 0.5
    max_grad_norm: Positive = 0.5


class ValidationSection(Section):
    times: Count = 10
    deals: Annotated[int, Field(ge=1, le=len(DEAL_SETS["validation"]))] = 500


class Recipe(Section):
    """Every key is explained in docs/training.md."""

    format_version: Literal[1] = 1
    game: GameName | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    steps: Count | None = None
    minutes: Positive | None = None
    init: str | None = None
    deepen: Annotated[int, Field(ge=0)] = 0
    threads: Count = 2
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    checkpoint_seconds: Positive = 15.0
    env: EnvSection = EnvSection()
    network: NetworkSection = NetworkSection()
    ppo: PpoSection = PpoSection()
    validation: ValidationSection = ValidationSection()

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.steps is not None and self.minutes is not None:
            raise ValueError("give steps or minutes, not both")
        if self.network.kind == "card-graph" and self.env.observation != "features":
            raise ValueError("the card-graph network needs env.observation = 'features'")
        if self.rollout_size % self.ppo.batch_size:
            raise ValueError(
                f"ppo.batch_size ({self.ppo.batch_size}) must divide "
                f"env.num_envs x ppo.n_steps ({self.rollout_size})"
            )
        return self

    @property
    def rollout_size(self) -> int:
        return self.env.num_envs * self.ppo.n_steps

    def changed(self, **changes: Any) -> "Recipe":
        """A checked copy. None changes nothing, and a new budget replaces the old one."""
        changes = {key: value for key, value in changes.items() if value is not None}
        if changes.keys() & {"steps", "minutes"}:
            changes = {"steps": None, "minutes": None} | changes
        try:
            return Recipe.model_validate(self.model_dump() | changes)
        except ValidationError as error:
            raise ValueError(describe(error)) from None


def read_recipe(source: str | Path) -> Recipe:
    """The recipe in a file, or the shipped one of that name."""
    path = Path(source)
    if not path.is_file():
        shipped = {file.stem: file for file in sorted(CONFIGS.glob("*.toml"))}
        name = str(source).removeprefix("configs/").removesuffix(".toml")
        if name not in shipped:
            raise ValueError(f"no recipe {source}: give a file, or one of {', '.join(shipped)}")
        path = shipped[name]
    text = "\n".join(read_text(path, 64 * 1024).splitlines())
    if not text.strip():
        raise ValueError(f"{path} is empty")
    try:
        try:
            document = tomllib.loads(text)
        except tomllib.TOMLDecodeError:
            document = tomllib.loads(clean(text))  # only now, since cleaning could alter a path
        document = _lowered(document)
        check_version(path, document.get("format_version", FORMAT_VERSION), FORMAT_VERSION)
        return Recipe.model_validate(document)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        raise ValueError(f"{path}: {describe(error)}") from None


def _lowered(table: dict[str, Any]) -> dict[str, Any]:
    """Letter case matters only in `init`, a path. A key given twice is left to be refused."""
    lowered: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            value = _lowered(value)
        elif isinstance(value, str) and key.lower() != "init":
            value = value.lower()
        lowered[key if key.lower() in table.keys() | lowered.keys() else key.lower()] = value
    return lowered
