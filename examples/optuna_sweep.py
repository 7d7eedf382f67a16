"""Tune two keys of the recipe with Optuna. Usage: optuna_sweep.py [TRIALS] [STEPS]"""

import sys

import optuna

from solitaire_agents import train

TRIALS = int(sys.argv[1]) if len(sys.argv) > 1 else 12
STEPS = int(sys.argv[2]) if len(sys.argv) > 2 else 100_000


def objective(trial):
    settings = {
        "ppo.learning_rate": trial.suggest_float("learning_rate", 1e-3, 1e-2, log=True),
        "network.rounds": trial.suggest_int("rounds", 1, 3),
        "validation": {"times": 1, "deals": 200},
    }
    run = train("needle", f"runs/sweep/{trial.number}", steps=STEPS, settings=settings)
    return run.curve[-1].validation_win_rate


study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
study.optimize(objective, n_trials=TRIALS)
print(f"best win rate {study.best_value:.1%} with {study.best_params}")
