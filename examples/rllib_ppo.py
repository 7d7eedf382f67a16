"""Masked PPO in RLlib, with remote env runners. Usage: rllib_ppo.py [STEPS] [RAY_ADDRESS]"""

import sys

import gymnasium as gym
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune import register_env

from solitaire_agents import ray_cluster
from solitaire_env import MaskInObservation


def make_env(_config):
    # Workers do not see the driver's registrations; the id's prefix makes them import the package.
    env = gym.make("solitaire_env:Needle-v0", observation="features", reward="shaped", prune=True)
    return MaskInObservation(env, "observations", "action_mask", mask_dtype="float32")


steps = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000
with ray_cluster(sys.argv[2] if len(sys.argv) > 2 else "local"):
    register_env("needle", make_env)
    algorithm = (
        PPOConfig()
        .environment("needle")
        .env_runners(num_env_runners=2, num_envs_per_env_runner=4, num_cpus_per_env_runner=0.5)
        .rl_module(rl_module_spec=RLModuleSpec(ActionMaskingTorchRLModule))
        .training(train_batch_size_per_learner=1024, num_epochs=2, lr=3e-4)
        .debugging(seed=0)
        .build_algo()
    )
    for _ in range(0, steps, 1024):
        sampled = algorithm.train()["env_runners"]
        print(
            f"{sampled['num_env_steps_sampled_lifetime']:.0f} steps, "
            f"mean game length {sampled['episode_len_mean']:.1f}"
        )
    algorithm.stop()
