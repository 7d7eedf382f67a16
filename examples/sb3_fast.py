"""Our policy class and our VecEnv in your own MaskablePPO. Usage: sb3_fast.py [STEPS]"""

import sys

from sb3_contrib import MaskablePPO

from solitaire_agents import CardGraphPolicy, SolitaireVecEnv, evaluate

env = SolitaireVecEnv("needle", 256, observation="features", reward="shaped", prune=True)
settings = {"n_steps": 16, "batch_size": 256, "n_epochs": 1, "learning_rate": 1.5e-3}
model = MaskablePPO(CardGraphPolicy, env, gae_lambda=0.9, ent_coef=0.01, seed=0, **settings)
model.learn(int(sys.argv[1]) if len(sys.argv) > 1 else 400_000)
print(f"win rate {evaluate(model, 'needle', deals='10001-10500').win_rate:.1%}")
