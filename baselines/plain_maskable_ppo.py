"""sb3-contrib's MaskablePPO and its MLP on the plain track."""

import torch
from sb3_contrib import MaskablePPO

OPTIONS = {"observation": "grid", "reward": "score", "prune": True}
SETTINGS = {
    "learning_rate": lambda left: 1e-3 * left,
    "n_steps": 32,
    "batch_size": 512,
    "n_epochs": 2,
    "gamma": 0.995,
    "gae_lambda": 0.9,
    "ent_coef": 0.01,
}


def learn(task, seed):
    torch.set_num_threads(1)
    envs = task.vec_env(128, **OPTIONS)
    model = MaskablePPO("MlpPolicy", envs, seed=1000 * seed, **SETTINGS)
    return model.learn(task.steps // 4096 * 4096)  # whole rollouts
