"""sb3-contrib's MaskablePPO and its MLP on the move list."""

import torch
from sb3_contrib import MaskablePPO


def learn(task, seed):
    torch.set_num_threads(1)
    envs = task.vec_env(64, observation="moves", reward="shaped", prune=True)
    model = MaskablePPO(
        "MlpPolicy",
        envs,
        learning_rate=lambda left: 2e-3 * left,
        n_steps=64,
        batch_size=512,
        n_epochs=4,
        gamma=0.995,
        gae_lambda=0.7,
        ent_coef=0.01,
        seed=1000 * seed,  # slot i gets this plus i, and no two runs should share their deals
    )
    return model.learn(task.steps // 4096 * 4096)  # whole rollouts
