"""Starting or resuming a run."""

import contextlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from solitaire_agents.networks.header import MIX
from solitaire_agents.networks.kinds import kind_of
from solitaire_agents.networks.loading import read_any_weights
from solitaire_agents.networks.weights import weights_path
from solitaire_agents.policies.importing import as_factory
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
from solitaire_env.runtime.threads import usable_cores

# By default. A run must be this long, to gain more from workers than starting them takes.
_MOST_WORKERS, _FEWEST_ENVS, _FEWEST_MINUTES, _FEWEST_STEPS = 4, 64, 0.5, 400_000
_MAY_CHANGE = {"steps", "minutes", "workers"}  # when a run is resumed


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
    workers: int | None = None,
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
        callback: A Stable-Baselines3 callback, or a list of them. They run in this process.
        workers: How many processes train. By default a long run takes one for each core, up to 4.
            More than one need a `network` and a `reward` that can be imported.

    Returns:
        The run, whose `agent()` plays its best weights.
    """
    require("train", "torch", "sb3_contrib", "matplotlib", "tensorboard", "tomli_w")
    from solitaire_agents.training.learner import follow
    from solitaire_agents.training.workers.processes import torchrun_team

    run, team = Run(Path(out), as_factory(network)), torchrun_team()
    if reward is not None and not callable(reward):
        raise BadTypeError(f"reward must be a function reward(before, after), not {reward!r:.40}")
    flags = {"steps": steps, "minutes": minutes, "seed": seed, "init": init, "workers": workers}
    changes: dict[str, Any] = dict(settings or {}) | {
        key: flag for key, flag in flags.items() if flag is not None
    }
    with team.reporting() if team else contextlib.nullcontext():
        if team and not team.leads:
            follow(team, run.network, reward)
        else:
            found = None if game == MIX else find_game(game)
            _lead(
                _planned(found, run, config, changes, resume, reward),
                team,
                run,
                resume,
                reward,
                callback,
            )
    return run


def _planned(
    game: Game | None, run: Run, config: Any, changes: dict[str, Any], resume: bool, reward: Any
) -> Recipe:
    def planned(source: str | Path) -> Recipe:
        own = with_own_code(changes, run.network is not None, reward is not None)
        return resolved(game, read_recipe(source), own)

    if resume:
        recipe = _resumed(game, run.recipe, changes, planned(config) if config else None, run)
    else:
        recipe = planned(config or _default_recipe(game, changes.get("init")))
    _check_own_code(recipe, run.network, reward)
    return recipe


def _lead(recipe: Recipe, team: Any, run: Run, resume: bool, reward: Any, callback: Any) -> None:
    from solitaire_agents.training.trainer import Trainer
    from solitaire_agents.training.workers.processes import importable_name, own_team

    check_folder = check_resumable if resume else check_unused
    check_folder(run)
    code = [importable_name(one) for one in (run.network, reward)]
    size = team.size if team else _workers(recipe, None not in code, callback is not None)
    if size > 1 and (size > recipe.most_workers or recipe.device.startswith("cuda")):
        raise BadValueError(
            f"{size} workers cannot share this recipe: they train on the CPU, and each needs two "
            "steps of ppo.batch_size, and one of env.num_envs for each game"
        )
    with contextlib.nullcontext(team) if team else own_team(size, *map(str, code)) as team:
        team.tell("recipe", recipe.model_dump_json())
        trainer = Trainer(recipe, team, run, reward, callback)
        with holding(run, check_folder, is_new=not resume):
            trainer.records.restore()
            write_recipe(run, recipe)
            trainer.train()


def _workers(recipe: Recipe, is_importable: bool, has_callback: bool) -> int:
    """By default, only a run that gains from workers and cannot tell the difference gets them."""
    if recipe.workers != "auto":
        if recipe.workers > 1 and not is_importable:
            raise BadValueError(
                "other workers must import your network and reward: define them at the top of a "
                "module other than the main script, or start the script with torchrun"
            )
        return recipe.workers
    is_long = (recipe.minutes or 0) >= _FEWEST_MINUTES or (recipe.steps or 0) >= _FEWEST_STEPS
    is_own = kind_of(recipe.network).needs_code or recipe.env.reward == "custom" or has_callback
    if is_own or not is_long or recipe.threads == 1 or recipe.device.startswith("cuda"):
        return 1
    fitting = min(recipe.env.num_envs // _FEWEST_ENVS, recipe.most_workers)
    return max(min(usable_cores(), _MOST_WORKERS, fitting), 1)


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
    """A resumed run may get a new budget and other workers, and nothing else."""
    if (game is None) != (saved.mix is not None):
        raise BadValueError(
            f"the run in {run.folder} is of {saved.game}, not {game.name if game else MIX}"
        )
    if game:
        game.check_same(stored_game(saved.game, saved.rules), f"the run in {run.folder} is of")
    budget: dict[str, Any] = {key: changes[key] for key in _MAY_CHANGE if key in changes}
    if given is None:
        is_plain = changes.keys() <= {*_MAY_CHANGE, "seed"}
        given = saved.changed(changes) if is_plain else resolved(game, saved, changes)
    elif "seed" not in changes:
        given = given.changed({"seed": saved.seed})
    old, new = (
        recipe.model_dump(exclude={*_MAY_CHANGE, "game", "rules"}) for recipe in (saved, given)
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
            kind_of(recipe.network).needs_code,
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
