"""Stable-Baselines3's DQN and its MLP on the move list, with no mask."""

import torch
from stable_baselines3 import DQN

SETTINGS = {
    "learning_rate": lambda left: 2e-3 * left,
    "buffer_size": 50_000,
    "learning_starts": 5_000,
    "batch_size": 128,
    "train_freq": 1,
    "gamma": 0.97,
    "n_steps": 3,
    "target_update_interval": 2_000,
    "exploration_fraction": 0.3,
    "exploration_final_eps": 0.03,
}


def learn(task, seed):
    torch.set_num_threads(1)
    envs = task.vec_env(64, observation="moves", reward="shaped", prune=True)
    model = DQN("MlpPolicy", envs, seed=1000 * seed, **SETTINGS)
    return model.learn(task.steps)
