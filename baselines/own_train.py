"""This package's own `train`, with its default recipe, on one core."""

import tempfile

from solitaire_agents import train

# It always validates at its end. With no earlier validation, that chooses nothing.
SETTINGS = {"threads": 1, "validation.times": 1, "validation.deals": 1}


def learn(task, seed):
    with tempfile.TemporaryDirectory() as folder:
        run = train(task.game, folder, steps=task.steps, seed=seed, workers=1, settings=SETTINGS)
        task.spend(run.curve[-1].steps)
        return run.agent()
