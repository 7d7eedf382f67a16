"""Starting or resuming a run."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from solitaire_agents.networks.weights import MIX, read_any_weights, weights_path
from solitaire_agents.policies.loading import as_factory
from solitaire_agents.training.recipes.recipe import Recipe, read_recipe
from solitaire_agents.training.recipes.resolving import resolved, with_own_code
from solitaire_agents.training.runs.run import (
    Run,
    check_resumable,
    check_unused,
    holding,
    write_recipe,
)
from solitaire_env.errors import BadTypeError, BadValueError, require
from solitaire_env.games import Game, GameLike, find_game, stored_game


def train(
    game: GameLike,
    out: str | os.PathLike[str],
    *,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    init: str | Path | None = None,
    resume: bool = False,
    network: Any = None,
    reward: Callable[[Any, Any], Any] | None = None,
    callback: Any = None,
) -> Run:
    """Train an agent with PPO in the folder `out`, as `solitaire-env train` does.

    Args:
        game: A shipped game's name, a rules file or a dict of rules; or `"mix"`, for the games
            that the recipe lists.
        out: The run's folder.
        config: A recipe's file, or the name of a shipped one. By default it is `"3min"`; with
            `init`, `"fine-tune"` for weights of this game and `"adapt"` for others.
        settings: Changes to the recipe, such as `{"ppo.learning_rate": 1e-3}`.
        steps: Train until this many steps in all.
        minutes: Or until this many minutes in all.
        seed: Replaces the recipe's seed.
        init: Start from `"pretrained"`, `"generalist"`, a run's folder or a weights file.
        resume: Go on from the last checkpoint. Give the same `network` and `reward` again.
        network: `network(observation_space, action_space)` makes a torch module whose
            `forward(observations, masks)` gives `(logits, values)`.
        reward: `reward(before, after)` takes two batches of positions, and gives the rewards
            that replace the env's.
        callback: A Stable-Baselines3 callback, or a list of them.
    """
    require("train", "torch", "sb3_contrib", "matplotlib", "tensorboard", "tomli_w")
    found = None if game == MIX else find_game(game)
    run = Run(Path(out), as_factory(network))
    if reward is not None and not callable(reward):
        raise BadTypeError(f"reward must be a function reward(before, after), not {reward!r:.40}")
    flags = {"steps": steps, "minutes": minutes, "seed": seed, "init": init}
    changes: dict[str, Any] = dict(settings or {}) | {
        key: flag for key, flag in flags.items() if flag is not None
    }

    def planned(source: str | Path) -> Recipe:
        own = with_own_code(changes, network is not None, reward is not None)
        return resolved(found, read_recipe(source), own)

    if resume:
        recipe = _resumed(found, run.recipe, changes, planned(config) if config else None, run)
    else:
        recipe = planned(config or _default_recipe(found, changes.get("init")))
    _check_own_code(recipe, network, reward)
    check_folder = check_resumable if resume else check_unused
    check_folder(run)

    from solitaire_agents.training.trainer import Trainer

    trainer = Trainer(found, recipe, run, reward, callback)
    with holding(run, check_folder, is_new=not resume):
        trainer.records.restore()
        write_recipe(run, recipe)
        trainer.train()
    return run


def _default_recipe(game: Game | None, init: str | Path | None) -> str:
    """Weights that know the game get small steps, and those that do not get larger ones."""
    if game is None:
        return "generalist"
    if init is None:
        return "3min"
    start = read_any_weights(weights_path(game, init)).header
    return "fine-tune" if start.game != MIX and start.found_game() == game else "adapt"


def _resumed(
    game: Game | None, saved: Recipe, changes: dict[str, Any], given: Recipe | None, run: Run
) -> Recipe:
    """A resumed run may get a new budget, and nothing else."""
    if (game is None) != (saved.mix is not None):
        raise BadValueError(
            f"the run in {run.folder} is of {saved.game}, not {game.name if game else MIX}"
        )
    if game:
        game.check_same(stored_game(saved.game, saved.rules), f"the run in {run.folder} is of")
    budget: dict[str, Any] = {key: changes[key] for key in ("steps", "minutes") if key in changes}
    if given is None:
        is_plain = changes.keys() <= {"steps", "minutes", "seed"}
        given = saved.changed(changes) if is_plain else resolved(game, saved, changes)
    elif "seed" not in changes:
        given = given.changed({"seed": saved.seed})
    old, new = (
        recipe.model_dump(exclude={"steps", "minutes", "game", "rules"})
        for recipe in (saved, given)
    )
    if differing := [key for key in old if old[key] != new[key]]:
        raise BadValueError(
            f"--resume keeps the run's own recipe, and would have to change: {', '.join(differing)}"
        )
    return saved.changed(budget)


def _check_own_code(recipe: Recipe, network: Any, reward: Any) -> None:
    """A recipe says that a network or a reward is the user's own, and never where it is."""
    for name, is_own, given, how in (
        (
            "network",
            recipe.network.is_custom,
            network,
            "--network module:name, or network= in Python",
        ),
        ("reward", recipe.env.reward == "custom", reward, "reward= to solitaire_agents.train"),
    ):
        if is_own and given is None:
            raise BadValueError(f"this run has a {name} of your own: pass {how}")
        if given is not None and not is_own:
            raise BadValueError(
                f"--resume keeps the run's own recipe, and would have to change: {name}"
            )
