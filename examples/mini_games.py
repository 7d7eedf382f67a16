"""Stock MaskablePPO learns a mini game. Usage: mini_games.py [ENV_ID] [STEPS] [SEED]"""

import sys

import gymnasium as gym
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

name, steps, seed = sys.argv[1:] + ["NeedleMini-v0", 150_000, 0][len(sys.argv) - 1 :]

envs = make_vec_env(lambda: gym.make(f"solitaire_env:{name}", prune=True), n_envs=16)
ppo = {"n_steps": 128, "batch_size": 256, "n_epochs": 6, "gamma": 0.95, "gae_lambda": 0.8}
network = {"net_arch": [256, 256]}
model = MaskablePPO("MlpPolicy", envs, 2e-4, policy_kwargs=network, seed=int(seed), **ppo)
model.learn(int(steps))

env, wins = gym.make(name, prune=True), 0
for deal in range(10001, 10501):  # validation deals, which training never draws
    (observation, info), done = env.reset(options={"deal": deal}), False
    while not done:
        action, _ = model.predict(observation, action_masks=info["action_mask"], deterministic=True)
        observation, _, terminated, truncated, info = env.step(action)
        done = terminated or truncated
    wins += info["is_success"]
print(f"win rate {wins / 500:.1%}")
