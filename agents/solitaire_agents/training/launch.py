"""Starting or resuming a run. Mistakes are caught here, before torch takes its time to load."""

from pathlib import Path

from solitaire_agents.policies.weights import read_weights
from solitaire_agents.training.recipe import Recipe, read_recipe
from solitaire_agents.training.run import Point, Run
from solitaire_env.extras import require
from solitaire_env.games.game import Game

DEFAULT_RECIPE, FINE_TUNING_RECIPE = "3min", "fine-tune"
DEFAULT_MINUTES = 3.0


def train(
    game: Game,
    out: Path,
    *,
    config: str | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    init: str | None = None,
    resume: bool = False,
) -> list[Point]:
    """Train in the folder `out`, and return the learning curve."""
    require("train", "torch", "sb3_contrib", "filelock", "matplotlib", "tensorboard", "tomli_w")
    run = Run(out)
    flags = {"steps": steps, "minutes": minutes, "seed": seed, "init": init}
    if resume:
        saved = run.read_recipe()
        if saved.game != game.name:
            raise ValueError(f"the run in {out} is of {saved.game}, not of {game.name}")
        recipe = saved.changed(**flags)
        given = _resolved(game, read_recipe(config).changed(**flags)) if config else recipe
        _check_same(saved, given if seed is not None else given.changed(seed=saved.seed))
    else:
        source = config or (FINE_TUNING_RECIPE if init else DEFAULT_RECIPE)
        recipe = _resolved(game, read_recipe(source).changed(**flags))
        run.check_unused()

    with run.locked():
        if not resume:
            run.check_unused()  # another process may have got here first
        run.write_recipe(recipe)
        from solitaire_agents.training.trainer import Trainer

        return Trainer(game, recipe, run).train()


def _resolved(game: Game, recipe: Recipe) -> Recipe:
    if recipe.game not in (None, game.name):
        raise ValueError(f"the recipe is for {recipe.game}, not for {game.name}")
    if recipe.steps is None and recipe.minutes is None:
        recipe = recipe.changed(minutes=DEFAULT_MINUTES)
    if recipe.init is not None:
        start = read_weights(game, recipe.init).header
        env = recipe.env.model_dump() | {"observation": start.env.observation}
        network = start.network.model_dump() | {"rounds": start.network.rounds + recipe.deepen}
        recipe = recipe.changed(network=network, env=env)
    if recipe.deepen and (recipe.init is None or recipe.network.kind != "card-graph"):
        raise ValueError("deepen adds rounds to the weights of a card-graph: give them with --init")
    return recipe.changed(game=game.name)


def _check_same(saved: Recipe, given: Recipe) -> None:
    """A resumed run may get a new budget, and nothing else."""
    old, new = (recipe.model_dump(exclude={"steps", "minutes"}) for recipe in (saved, given))
    if differing := [key for key in old if old[key] != new[key]]:
        raise ValueError(
            f"--resume keeps the run's own recipe, and would have to change: {', '.join(differing)}"
        )
