"""Training recipes: validated TOML files."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from solitaire_agents.files import describe
from solitaire_agents.migrations import MOST_TAUGHT_SIMULATIONS, current_recipe
from solitaire_agents.networks.header import Network, ObservationName, RewardName
from solitaire_env.deals import DEAL_SETS
from solitaire_env.errors import BadValueError
from solitaire_env.files import MOST_TOML_BYTES, check_version, lowered, read_toml

FORMAT_VERSION = 1

# A wheel carries the folder inside the package; a checkout keeps it at the top.
_PACKAGE = Path(__file__).parents[2]
CONFIGS = (
    _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"
)

_CASED = ("init", "deals", "boards", "game", "rules", "games")  # paths and names
_BUDGETS = {"steps", "minutes"}
_NUMBER = re.compile(  # as Python writes one; TOML alone would refuse .99 and 1.
    r"[-+]?(?:(?P<fraction>(?:\d{1,99}\.\d{0,99}|\.\d{1,99})(?:e[-+]?\d{1,2})?)|\d{1,99})", re.I
)
_MOST_ROLLOUT_STEPS = 2**22
_MOST_LUCK_GUESSES = 64
MOST_WORKERS = 256

Count = Annotated[int, Field(ge=1, lt=2**63)]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]


class Section(BaseModel):
    """A table of a recipe. The manual's page on recipes explains every key."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class EnvSection(Section):
    observation: ObservationName = "features"
    reward: RewardName = "shaped"
    prune: bool = True
    num_envs: Count = 512
    max_episode_steps: Count = 250
    deals: str | Count | list[int] = "train"
    head_start: int | list[int] = 0
    boards: list[str] | None = None
    bootstrap: bool = False
    win_bonus: Annotated[float, Field(ge=0)] = 5.0
    step_cost: Annotated[float, Field(ge=0)] = 0.0
    patience: Annotated[int, Field(ge=0)] = 0
    retry: Annotated[float, Field(ge=0, lt=1)] = 0.0
    openings: Annotated[float, Field(ge=0, lt=1)] = 0.0
    opening_moves: Count = 28
    setbacks: Annotated[float, Field(ge=0, lt=1)] = 0.0
    give_up: Annotated[float, Field(ge=0, lt=1)] = 0.0


class MixSection(Section):
    games: Annotated[list[str | dict[str, Any]], Field(min_length=1)]
    turn_steps: Count = 400


class PpoSection(Section):
    optimizer: Literal["soap", "adam"] = "soap"
    learning_rate: Positive = 7e-3
    weight_decay: Share = 0.25
    warm_up_steps: Annotated[int, Field(ge=0)] = 50_000
    decay_from: Annotated[float, Field(ge=0, lt=1)] = 0.1
    n_steps: Count = 16
    batch_size: Annotated[int, Field(ge=2)] = 256
    n_epochs: Count = 1
    sample_share: Annotated[float, Field(gt=0, le=1)] = 0.375
    luck_guesses: Annotated[int, Field(ge=0, le=_MOST_LUCK_GUESSES)] = 0
    target_kl: Positive | None = None
    gamma: Share = 0.995
    gae_lambda: Share | Literal["auto"] = "auto"
    clip_range: Positive = 0.2
    ent_coef: Annotated[float, Field(ge=0)] = 0.02
    vf_coef: Annotated[float, Field(ge=0)] = 0.3
    max_grad_norm: Positive = 0.5


class TeacherSection(Section):
    share: Annotated[float, Field(gt=0, le=1)] = 0.1
    simulations: Annotated[int, Field(ge=1, le=MOST_TAUGHT_SIMULATIONS)] = 8
    trust: Annotated[float, Field(gt=0, lt=1)] = 0.4
    weight: Positive = 6.0


class ValidationSection(Section):
    times: Count = 10
    deals: Annotated[int, Field(ge=1, le=len(DEAL_SETS["validation"]))] = 500


def _none_if_false(table: Any) -> Any:
    """TOML has no word for nothing."""
    return None if table is False else table


class Recipe(Section):
    """Every key is explained in the manual, under Recipes."""

    format_version: Literal[1] = 1
    game: str | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    steps: Count | None = None
    minutes: Positive | None = None
    init: str | None = None
    deepen: Annotated[int, Field(ge=0)] = 0
    workers: Annotated[int, Field(ge=1, le=MOST_WORKERS)] | Literal["auto"] = "auto"
    threads: Count = 2
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    checkpoint_seconds: Positive = 15.0
    rules: dict[str, Any] | None = None
    mix: MixSection | None = None
    env: EnvSection = EnvSection()
    network: Network = Network()
    ppo: PpoSection = PpoSection()
    teacher: Annotated[TeacherSection | None, BeforeValidator(_none_if_false)] = None
    validation: ValidationSection = ValidationSection()

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.steps is not None and self.minutes is not None:
            raise ValueError("give steps or minutes, not both")
        if self.rollout_size > _MOST_ROLLOUT_STEPS:
            raise ValueError(f"env.num_envs x ppo.n_steps can be at most {_MOST_ROLLOUT_STEPS:,}")
        if self.rollout_size % self.ppo.batch_size:
            raise ValueError(
                f"ppo.batch_size ({self.ppo.batch_size}) must divide "
                f"env.num_envs x ppo.n_steps ({self.rollout_size})"
            )
        if self.env.openings + self.env.setbacks >= 1:
            raise ValueError("env.openings and env.setbacks must leave some envs for whole games")
        if self.env.setbacks and self.env.reward == "win":
            raise ValueError("env.setbacks needs a reward that pays in lost games too")
        if self.mix and len(self.mix.games) > self.env.num_envs:
            raise ValueError("env.num_envs must be at least the length of mix.games")
        if self.teacher and (self.mix or self.env.reward == "custom"):
            raise ValueError("the teacher searches one game, with one of the env's own rewards")
        if self.ppo.luck_guesses and (self.mix or self.env.reward == "custom"):
            raise ValueError("ppo.luck_guesses needs one game, with one of the env's own rewards")
        if self.env.give_up and self.mix:
            raise ValueError("env.give_up needs one game, and not a mix")
        return self

    @property
    def rollout_size(self) -> int:
        return self.env.num_envs * self.ppo.n_steps

    @property
    def most_workers(self) -> int:
        """Each needs two steps of every batch, and an env for each game."""
        return min(
            self.ppo.batch_size // 2, self.env.num_envs // (len(self.mix.games) if self.mix else 1)
        )

    def changed(self, settings: Mapping[str, Any]) -> "Recipe":
        """A checked copy, from keys such as `"ppo.gamma"`. A new budget replaces the old one."""
        document = self.model_dump()
        if settings.keys() & _BUDGETS:
            document |= dict.fromkeys(_BUDGETS)
        for key, value in settings.items():
            *sections, name = str(key).split(".")
            table = document
            for section in sections:
                if table.get(section) is None:
                    table[section] = {}
                if not isinstance(table := table[section], dict):
                    raise BadValueError(f"unknown key {key}")
            is_section = (
                isinstance(value, Mapping) and isinstance(table.get(name), dict) and name != "rules"
            )
            table[name] = table[name] | _plain(value) if is_section else _plain(value)
        return _checked(document, "")


def _plain(value: Any) -> Any:
    """As TOML would hold it. Sweeps hand over NumPy's numbers, tuples and paths."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(one) for key, one in value.items()}
    if isinstance(value, range) and value.step == 1 and value.start > 0 and value[100:]:
        return f"{value[0]}-{value[-1]}"
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    return str(value) if isinstance(value, Path) else value


def read_setting(text: str) -> tuple[str, Any]:
    """`KEY=VALUE`, where the value is TOML, or else text that needs no quotes."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not key or not equals:
        raise BadValueError(f"--set takes KEY=VALUE, such as ppo.learning_rate=1e-3, not {text!r}")
    name = key.lower().rpartition(".")[2]
    if name not in _CASED and (number := _NUMBER.fullmatch(value)):
        value = str(float(value)) if number["fraction"] else str(int(value))
    for attempt in value, value.lower():
        try:
            return key.lower(), lowered({name: tomllib.loads(f"v = {attempt}")["v"]}, _CASED)[name]
        except (ValueError, RecursionError):
            continue
    return key.lower(), lowered({name: value}, _CASED)[name]


def read_recipe(
    source: str | Path, most_bytes: int = MOST_TOML_BYTES, base: str | None = None
) -> Recipe:
    """The recipe in a file, or the shipped one of that name, which may be a stage of an agent.

    `base` is for a file that names none of its own.
    """
    path = Path(source)
    if not path.is_file():
        shipped = _shipped_recipes()
        name = str(source).removeprefix("configs/").removesuffix(".toml")
        if name not in shipped:
            stages = (one for agent in shipped_agents() for one in read_stages(agent))
            if stage := next((one for one in stages if one.name == name), None):
                return stage.recipe
            raise BadValueError(f"no recipe {source}: give a file, or one of {', '.join(shipped)}")
        path = shipped[name]
    document = read_toml(path, _CASED, most_bytes)
    check_version(path, document.get("format_version", FORMAT_VERSION), FORMAT_VERSION)
    return _on_its_base({"base": base} | current_recipe(document), f"{path}: ")


def _shipped_recipes() -> dict[str, Path]:
    return {file.stem: file for file in sorted(CONFIGS.glob("*.toml"))}


def _on_its_base(document: dict[str, Any], lead: str) -> Recipe:
    """A document may name a shipped recipe as its `base`, whose keys then replace the defaults."""
    own = dict(document)
    base = own.pop("base", None)
    if base is None:
        return _checked(own, lead)
    shipped = _shipped_recipes()
    if base not in list(shipped):
        raise BadValueError(f"{lead}base must be one of {', '.join(shipped)}, not {base!r:.40}")
    inherited = read_recipe(shipped[base]).model_dump(exclude_unset=True)
    if own.keys() & _BUDGETS:
        inherited |= dict.fromkeys(_BUDGETS)
    for name, table in own.items():
        if isinstance(table, dict) and isinstance(inherited.get(name), dict):
            own[name] = inherited[name] | table
    return _checked(inherited | own, lead)


class Stage(NamedTuple):
    """One of the runs that made a shipped agent. Each starts from the one before."""

    name: str
    game: Any
    recipe: Recipe
    valued_below: float | None  # it plays the deals whose start the run before values below this


def shipped_agents() -> list[str]:
    return sorted(path.stem for path in CONFIGS.glob("agents/*.toml"))


def read_stages(agent: str) -> list[Stage]:
    document = tomllib.loads((CONFIGS / "agents" / f"{agent}.toml").read_text("utf-8"))
    earlier = read_stages(document["after"]) if "after" in document else []
    stages = earlier[: document.get("after_stages")]
    for keys in document["stage"]:
        name = keys.pop("name")
        below = keys.pop("valued_below", None)
        recipe = _on_its_base(keys, f"{name}: ")
        stages.append(Stage(name, recipe.game or document["game"], recipe, below))
    return stages


def _with_whole_numbers(value: Any) -> Any:
    """A count may be written as 1e6. Keys that want a float take an integer too."""
    if isinstance(value, dict):
        return {
            key: one if key == "rules" else _with_whole_numbers(one) for key, one in value.items()
        }
    if isinstance(value, list):
        return list(map(_with_whole_numbers, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _checked(document: dict[str, Any], lead: str) -> Recipe:
    try:
        return Recipe.model_validate(_with_whole_numbers(document))
    except ValidationError as error:
        raise BadValueError(lead + describe(error)) from None
