"""This package's own `train`, with its default recipe, on one core."""

import math
import tempfile

from solitaire_agents import train

# It always validates at its end. With no earlier validation, that chooses nothing.
SETTINGS = {"workers": 1, "threads": 1, "validation.times": 1, "validation.deals": 1}
SHORTEST = SETTINGS | {"env.num_envs": 2, "ppo.n_steps": 1, "ppo.batch_size": 2}


def cost_of_a_step(task):
    """A teacher's simulations count as steps. The shortest run shows if the game has one."""
    with tempfile.TemporaryDirectory() as folder:
        run = train(task.game, folder, steps=1, settings=SHORTEST)
        task.spend(run.curve[-1].steps)
        teacher = run.recipe.teacher
    return 1 + teacher.share * teacher.simulations if teacher else 1


def learn(task, seed):
    cost = cost_of_a_step(task)
    with tempfile.TemporaryDirectory() as folder:
        run = train(task.game, folder, steps=int(task.steps / cost), seed=seed, settings=SETTINGS)
        task.spend(math.ceil(cost * run.curve[-1].steps))
        return run.agent()
