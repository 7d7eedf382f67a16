"""What a task's envs answer to: the rules of its track, and its meter."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from solitaire_agents.evaluation.method_runs import PLAIN_OPTIONS, Track
from solitaire_agents.evaluation.provenance import EnvOptions
from solitaire_agents.methods.meter import Meter
from solitaire_env.boards import Board
from solitaire_env.deals import DEAL_SETS, NO_DEAL, chosen_deals
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.options import reusable
from solitaire_env.starts import checked_head_starts, read_starts


@dataclass(frozen=True)
class Referee:
    """It refuses whatever would make a run's figure unlike the others'."""

    game: Game
    track: Track
    meter: Meter

    def checked_options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The options for an env, if they are allowed."""
        options = {name: reusable(value) for name, value in given.items()}
        if "game" in options:
            raise BadValueError(f"a task plays {self.game.name}, so it takes no option 'game'")
        if "deals" in options:
            numbers = chosen_deals(self.game, options["deals"])
            self.check_deals([numbers[0], numbers[-1]] if isinstance(numbers, range) else numbers)
        if any(checked_head_starts(self.game, options.get("head_start", 0))):
            self.check_open("a head start")
        if options.get("boards") is not None:
            self.check_open("boards")
        for name, allowed in PLAIN_OPTIONS.items():
            if name in options and options[name] not in allowed:
                self.check_open(f"{name}={options[name]!r:.40}")
        return options

    def note_options(self, observation: str, reward: str, prune: bool) -> None:
        self.meter.note_options(EnvOptions(observation=observation, reward=reward, prune=prune))

    def check_reset(self, options: Mapping[str, Any] | None, slots: int) -> None:
        starts = read_starts(self.game, options, slots) or []
        if any(isinstance(start, Board) for start in starts):
            self.check_open("boards")
        self.check_deals(start for start in starts if isinstance(start, int))

    def check_state(self, state: Any) -> None:
        self.check_open("saved states")
        deal = state.get("deal") if isinstance(state, Mapping) else None
        if isinstance(deal, int) and deal != NO_DEAL:
            self.check_deals([deal])

    def check_deals(self, numbers: Iterable[int]) -> None:
        first = DEAL_SETS["train"].start
        if (least := min(numbers, default=first)) < first:
            raise BadValueError(
                f"a task plays only train deals, which start at {first:,}, and not deal {least}"
            )

    def check_open(self, wanted: str) -> None:
        if self.track == "plain":
            raise BadValueError(f"the plain track does not allow {wanted}: use the open track")
