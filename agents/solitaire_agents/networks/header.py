"""What a weights file says of itself."""

from typing import Annotated, Any, Literal, NamedTuple

from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from solitaire_agents import migrations
from solitaire_env.deals.sets import DealRuns
from solitaire_env.games import Game, stored_game

MIX = "mix"  # in place of a game's name
PREFIX = "graph."

Arrays = dict[str, NDArray[Any]]
Shapes = dict[str, tuple[int, ...]]
ObservationName = Literal["cards", "grid", "features"]
RewardName = Literal["score", "win", "shaped", "custom"]


class Network(BaseModel):
    """A network's kind and size."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    kind: Literal["card-graph", "mlp", "generalist", "custom"] = "card-graph"
    rounds: Annotated[int, Field(ge=1, le=64)] = 4
    width: Annotated[int, Field(ge=32, le=4096, multiple_of=32)] = 32


class TrainedEnv(BaseModel):
    """The options that an agent needs. A run stores the rest of its recipe's `[env]` here too."""

    model_config = ConfigDict(extra="allow", frozen=True, strict=True)

    observation: ObservationName = "features"
    reward: RewardName = "shaped"
    prune: bool = True


class Header(BaseModel):
    """What a weights file says of its weights: their game, their network and their training."""

    format_version: Literal[1] = 1
    game: str
    rules: dict[str, Any] | None = None
    env: TrainedEnv
    network: Network
    edited: bool | None = None  # trained with a `CardGraph` whose code had been changed
    trained_on: DealRuns | None = None  # the deals that it or an earlier run was given to play
    steps: int
    seconds: float
    cpu_seconds: float | None = None  # of all the workers together
    hardware: str
    # What the weights that the run started from had already been through.
    earlier_steps: int = 0
    earlier_seconds: float = 0.0
    earlier_cpu_seconds: float | None = None

    def cpu_time(self) -> tuple[float, float]:
        """The CPU seconds of the runs that it started from, and of this one."""
        if self.cpu_seconds is None:
            return migrations.cpu_time(self.earlier_seconds, self.seconds, self.hardware)
        return self.earlier_cpu_seconds or 0.0, self.cpu_seconds

    def total_training(self) -> tuple[int, float, float]:
        """The steps, seconds and CPU seconds of this run and of all that it started from."""
        seconds = round(self.earlier_seconds + self.seconds, 3)
        return self.earlier_steps + self.steps, seconds, round(sum(self.cpu_time()), 3)

    def found_game(self) -> Game:
        return stored_game(self.game, self.rules)


class Trained(NamedTuple):
    """A network's weights, with their header."""

    header: Header
    arrays: Arrays

    def own_names(self) -> Arrays:
        """The arrays, as their torch module names them."""
        return {name.removeprefix(PREFIX): array for name, array in self.arrays.items()}
