"""Masked rollouts with TorchRL. Usage: torchrl_rollouts.py [STEPS]"""

import sys

import gymnasium as gym
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import ExplorationType, GymWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor

from solitaire_env import VectorMaskInObservation

# TorchRL resets the ended games itself, and looks for a bool mask called action_mask.
games = gym.make_vec("Needle-v0", 8, observation="features", prune=True, autoreset_mode="Disabled")
env = GymWrapper(VectorMaskInObservation(games, mask_dtype=bool), categorical_action_encoding=True)
env.set_seed(0)

network = torch.nn.Linear(games.single_observation_space.shape[0], games.single_action_space.n)
actor = ProbabilisticActor(
    TensorDictModule(network, in_keys=["observation"], out_keys=["logits"]),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=MaskedCategorical,
    default_interaction_type=ExplorationType.RANDOM,
)
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 4096
for batch in Collector(env, actor, frames_per_batch=1024, total_frames=steps):
    illegal = (~batch["action_mask"].gather(-1, batch["action"][..., None])).sum()
    print(f"{batch['next', 'done'].sum()} games ended, {illegal} illegal actions")
