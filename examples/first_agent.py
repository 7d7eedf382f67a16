"""Stock PPO learns Needle from the move list. Usage: first_agent.py [STEPS]"""

import sys

from stable_baselines3 import PPO

from solitaire_agents import SolitaireVecEnv, evaluate

envs = SolitaireVecEnv("needle", 64, observation="moves", prune=True, reward="shaped")
settings = {"n_steps": 64, "batch_size": 512, "n_epochs": 4, "gamma": 0.995, "gae_lambda": 0.7}
model = PPO("MlpPolicy", envs, lambda left: 2e-3 * left, ent_coef=0.01, seed=0, **settings)
model.learn(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
print(f"win rate {evaluate(model, 'needle').win_rate:.1%}")
