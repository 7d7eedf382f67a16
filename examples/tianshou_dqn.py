"""Masked DQN in Tianshou, to show the wiring. Usage: tianshou_dqn.py [STEPS]"""

import sys

import gymnasium as gym
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

from solitaire_env import MaskInObservation


def make_env():
    env = gym.make("Needle-v0", observation="features", reward="shaped", prune=True)
    return MaskInObservation(env, "obs", "mask", mask_dtype=bool)


steps, envs, one = (
    int(sys.argv[1]) if len(sys.argv) > 1 else 10_000,
    DummyVectorEnv([make_env] * 8),
    make_env(),
)
envs.seed(0)
network = Net(state_shape=one.observation_space["obs"].shape, action_shape=572, hidden_sizes=[64])
policy = DiscreteQLearningPolicy(model=network, action_space=one.action_space, eps_training=0.2)
algorithm = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), target_update_freq=100)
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
