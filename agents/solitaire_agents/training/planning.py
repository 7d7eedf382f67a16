"""From what `train` was asked, to the recipe that the run follows."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from solitaire_agents.migrations import EARLIER_DEFAULTS
from solitaire_agents.networks.header import MIX
from solitaire_agents.networks.kinds import kind_of
from solitaire_agents.networks.loading import read_any_weights
from solitaire_agents.networks.weights import weights_path
from solitaire_agents.training.recipes.recipe import Recipe, read_recipe
from solitaire_agents.training.recipes.resolving import resolved, with_own_code
from solitaire_agents.training.runs.run import Run
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game, stored_game

if TYPE_CHECKING:
    from solitaire_agents.training.workers.users_code import UsersCode

_MAY_CHANGE = {"steps", "minutes", "workers"}  # when a run is resumed


@dataclass(frozen=True)
class Request:
    """The arguments of `train`. `game` is None for a mix, and `changes` has the flags too."""

    game: Game | None
    run: Run
    config: str | Path | None
    changes: dict[str, Any]
    resume: bool
    reward: Any
    callbacks: list[Any]

    def is_new(self) -> bool:
        """A job that is restarted by its own command cannot know whether it has begun."""
        return not (self.resume and self.run.config.exists())

    def code(self) -> UsersCode:
        from solitaire_agents.training.workers.users_code import UsersCode

        return UsersCode(self.run.network, self.reward)

    def recipe(self) -> Recipe:
        if self.is_new():
            recipe = self._resolved(self.config or self._default_config())
        else:
            recipe = self._resumed(self.run.recipe)
        how = "--network module:name, or network= in Python"
        _check_own_code("network", kind_of(recipe.network).needs_code, self.run.network, how)
        how = "reward= to solitaire_agents.train"
        _check_own_code("reward", recipe.env.reward == "custom", self.reward, how)
        return recipe

    def _resolved(self, config: str | Path, base: str | None = None) -> Recipe:
        changes = with_own_code(self.changes, self.run.network is not None, self.reward is not None)
        return resolved(self.game, read_recipe(config, base=base), changes)

    def _default_config(self) -> str:
        """Weights that know the game get small steps, and those that do not get larger ones."""
        init = self.changes.get("init")
        if self.game is None:
            return "generalist"
        if init is None:
            return "3min"
        start = read_any_weights(weights_path(self.game, init)).header
        return "fine-tune" if start.game != MIX and start.found_game() == self.game else "adapt"

    def _resumed(self, saved: Recipe) -> Recipe:
        """A resumed run may get a new budget and other workers, and nothing else."""
        lead = f"the run in {self.run.folder} is of"
        if (self.game is None) != (saved.mix is not None):
            raise BadValueError(f"{lead} {saved.game}, not {self.game.name if self.game else MIX}")
        if self.game:
            self.game.check_same(stored_game(saved.game, saved.rules), lead)
        differing = _differing(saved, self._asked_of(saved))
        # The same command must resume a run that it began under an earlier release's defaults.
        if differing and _differing(saved, self._asked_of(saved, EARLIER_DEFAULTS)):
            raise _unchangeable(", ".join(differing))
        return saved.changed({key: self.changes[key] for key in _MAY_CHANGE & self.changes.keys()})

    def _asked_of(self, saved: Recipe, base: str | None = None) -> Recipe:
        """The recipe that this request would give the saved run."""
        if self.config:
            asked = self._resolved(self.config, base)
            return asked if "seed" in self.changes else asked.changed({"seed": saved.seed})
        if self.changes.keys() <= {*_MAY_CHANGE, "seed"}:
            return saved.changed(self.changes)
        return resolved(self.game, saved, self.changes)


def _differing(saved: Recipe, asked: Recipe) -> list[str]:
    ignored = {*_MAY_CHANGE, "game", "rules"}
    old = saved.model_dump(exclude=ignored)
    new = asked.model_dump(exclude=ignored)
    return [key for key in old if old[key] != new[key]]


def _check_own_code(name: str, is_own: bool, given: Any, how: str) -> None:
    """A recipe says that a network or a reward is the user's own, and never where it is."""
    if is_own and given is None:
        raise BadValueError(f"this run has a {name} of your own: pass {how}")
    if given is not None and not is_own:
        raise _unchangeable(name)


def _unchangeable(keys: str) -> BadValueError:
    return BadValueError(f"--resume keeps the run's own recipe, and would have to change: {keys}")
