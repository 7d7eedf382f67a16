"""Masked DQN in Tianshou, on a mini game. Usage: tianshou_dqn.py [STEPS]"""

import sys

import gymnasium as gym
import numpy as np
import torch
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

from solitaire_agents import evaluate
from solitaire_env import MaskInObservation


def make_env():
    env = gym.make("NeedleMini-v0", prune=True)
    return MaskInObservation(env, "obs", "mask", mask_dtype=bool)


def greedy(observations, masks):
    return np.where(masks, network(observations)[0].numpy(force=True), -np.inf).argmax(axis=1)


torch.manual_seed(0)
torch.set_num_threads(1)
np.random.seed(0)
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000
envs, one = DummyVectorEnv([make_env] * 8), make_env()
envs.seed(0)
network = Net(
    state_shape=one.observation_space["obs"].shape,
    action_shape=one.action_space.n,
    hidden_sizes=[64],
)
policy = DiscreteQLearningPolicy(model=network, action_space=one.action_space, eps_training=0.2)
algorithm = DQN(
    policy=policy, optim=AdamOptimizerFactory(lr=1e-3), gamma=0.8, target_update_freq=100
)
buffer = VectorReplayBuffer(20_000, len(envs))
algorithm.run_training(
    OffPolicyTrainerParams(
        training_collector=Collector(algorithm, envs, buffer, exploration_noise=True),
        max_epochs=1,
        epoch_num_steps=steps,
        collection_step_num_env_steps=80,
        update_step_num_gradient_steps_per_sample=0.05,
        show_progress=False,
    )
)
played = buffer.sample(0)[0]
print(f"{played.done.sum()} games ended, {played.info.illegal_action.sum()} illegal actions")
print(f"win rate {evaluate(greedy, 'needle-mini', deals='10001-10500', prune=True).win_rate:.1%}")
