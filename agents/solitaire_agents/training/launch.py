"""Starting or resuming a run, alone or with other workers."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from solitaire_agents.networks.header import MIX
from solitaire_agents.networks.kinds import kind_of
from solitaire_agents.plotting import load_matplotlib
from solitaire_agents.policies.importing import as_factory
from solitaire_agents.training.planning import Request
from solitaire_agents.training.recipes.recipe import Recipe, read_recipe
from solitaire_agents.training.runs.run import Run, check_folder, holding, write_recipe
from solitaire_env.errors import BadTypeError, BadValueError, UserError, require
from solitaire_env.games import GameLike, find_game
from solitaire_env.runtime.threads import usable_cores

if TYPE_CHECKING:
    from solitaire_agents.training.workers.team import Team

# By default. A run must be this long, to gain more from workers than starting them takes.
_MOST_WORKERS = 4
_FEWEST_ENVS = 64
_FEWEST_MINUTES = 0.5
_FEWEST_STEPS = 400_000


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
        resume: Go on from the last checkpoint, or start the run if `out` holds none. Give the same
            `network` and `reward` again.
        network: `network(observation_space, action_space)` makes a torch module whose
            `forward(observations, masks)` gives `(logits, values)`.
        reward: `reward(before, after)` takes two batches of positions, and gives the rewards
            that replace the env's.
        callback: A Stable-Baselines3 callback, or a list of them. They run in this process.
        workers: How many processes train. By default a long run on Linux takes one for each core,
            up to 4. More than one need a `network` and a `reward` that can be imported. Under
            `torchrun`, 1 means that this process trains alone.

    Returns:
        The run, whose `agent()` plays its best weights.
    """
    require("train", "torch", "sb3_contrib", "matplotlib", "tensorboard", "tomli_w")
    load_matplotlib()
    from solitaire_agents.training.workers.torchrun import is_under_torchrun

    if reward is not None and not callable(reward):
        raise BadTypeError(f"reward must be a function reward(before, after), not {reward!r:.40}")
    flags = {"steps": steps, "minutes": minutes, "seed": seed, "init": init, "workers": workers}
    given = {key: flag for key, flag in flags.items() if flag is not None}
    request = Request(
        game=None if game == MIX else find_game(game),
        run=Run(Path(out), as_factory(network)),
        config=config,
        changes={**(settings or {}), **given},
        resume=resume,
        reward=reward,
        callbacks=_checked_callbacks(callback),
    )
    if is_under_torchrun() and not _asks_for_one_worker(request):
        _train_under_torchrun(request)
    else:
        _train_with_own_workers(request)
    return request.run


def _checked_callbacks(given: Any) -> list[Any]:
    from stable_baselines3.common.callbacks import BaseCallback

    if given is None:
        return []
    callbacks = list(given) if isinstance(given, list | tuple) else [given]
    for callback in callbacks:
        if not isinstance(callback, BaseCallback):
            raise BadTypeError(
                f"a callback must be a BaseCallback of Stable-Baselines3, not {callback!r:.60}"
            )
    return callbacks


def _asks_for_one_worker(request: Request) -> bool:
    """It goes by the call alone, since only the first machine may have the run's folder."""
    if "workers" in request.changes or request.config is None:
        return bool(request.changes.get("workers") == 1)
    with contextlib.suppress(UserError):  # which the leader reports, if it meets it too
        return read_recipe(request.config).workers == 1
    return False


def _train_under_torchrun(request: Request) -> None:
    from solitaire_agents.training.trainer import train_with_leader
    from solitaire_agents.training.workers.torchrun import torchrun_team

    team = torchrun_team()
    with team.at_work():
        if team.leads:
            recipe = request.recipe()
            _check_team_size(recipe, team.size)
            _lead(request, recipe, team)
        else:
            train_with_leader(team, request.code())


def _train_with_own_workers(request: Request) -> None:
    from solitaire_agents.training.workers.processes import own_team

    recipe = request.recipe()
    size = _team_size(request, recipe)
    _check_team_size(recipe, size)
    with own_team(size) as team:
        if size > 1:
            team.broadcast_text("code", request.code().packed())
        _lead(request, recipe, team)


def _lead(request: Request, recipe: Recipe, team: Team) -> None:
    from solitaire_agents.training.learner import Learner
    from solitaire_agents.training.records import Records
    from solitaire_agents.training.trainer import Trainer

    run = request.run
    is_new = request.is_new()
    check_folder(run, is_new)
    team.broadcast_text("recipe", recipe.model_dump_json())
    learner = Learner(recipe, team, request.code())
    records = Records(run, learner)
    with holding(run, is_new):
        records.restore()
        write_recipe(run, recipe)
        Trainer(learner, records, request.callbacks).train()


def _team_size(request: Request, recipe: Recipe) -> int:
    """By default, only a run that gains from workers and cannot tell the difference gets them."""
    is_patched = kind_of(recipe.network).is_patched()
    if recipe.workers == "auto":
        is_own = any((*request.code(), *request.callbacks, is_patched))
        return 1 if is_own else _default_team_size(recipe)
    if recipe.workers > 1 and not request.code().is_importable():
        raise BadValueError(
            "other workers must import your network and reward: define them at the top of a "
            "module other than the main script, or start the script with torchrun"
        )
    if recipe.workers > 1 and is_patched:
        raise BadValueError(
            "other workers would not have your changes to CardGraph: put them in a subclass, or "
            "train with workers=1"
        )
    return recipe.workers


def _default_team_size(recipe: Recipe) -> int:
    """Processes are tested on Linux alone. Elsewhere the one process has the recipe's threads."""
    is_long = (recipe.minutes or 0) >= _FEWEST_MINUTES or (recipe.steps or 0) >= _FEWEST_STEPS
    is_on_gpu = recipe.device.startswith("cuda")
    if sys.platform != "linux" or not is_long or recipe.threads == 1 or is_on_gpu:
        return 1
    fitting = min(recipe.env.num_envs // _FEWEST_ENVS, recipe.most_workers)
    return max(min(usable_cores(), _MOST_WORKERS, fitting), 1)


def _check_team_size(recipe: Recipe, size: int) -> None:
    if size > 1 and (size > recipe.most_workers or recipe.device.startswith("cuda")):
        raise BadValueError(
            f"{size} workers cannot share this recipe: they train on the CPU, and each needs two "
            "steps of ppo.batch_size, and one of env.num_envs for each game"
        )
