"""What Stable-Baselines3's own learners win on the move list, after a million steps.

Each run is kept in runs/move-list and used again, so several copies of this can share the work.
"""

import argparse
import contextlib
import itertools
import json
import statistics
import time
from pathlib import Path
from typing import Any

import filelock
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

from solitaire_agents import MoveListPolicy, SolitaireVecEnv, evaluate
from solitaire_agents.evaluation.tables import Table
from solitaire_env.files import write_atomically

WORK = Path(__file__).parents[1] / "runs" / "move-list"
GAMES = ("simple-simon", "needle")
SEEDS = range(3)
STEPS = 1_000_000
ENVS = 64
SETTINGS = {
    "n_steps": 64,
    "batch_size": 512,
    "n_epochs": 4,
    "gamma": 0.995,
    "gae_lambda": 0.7,
    "ent_coef": 0.01,
}
LEARNERS = {
    "ppo": ("`PPO`, its MLP, no mask", PPO, "MlpPolicy", 2e-3),
    "maskable": ("`MaskablePPO`, its MLP", MaskablePPO, "MlpPolicy", 2e-3),
    "rows": ("`MaskablePPO`, `MoveListPolicy`", MaskablePPO, MoveListPolicy, 2e-3),
}


def trained(learner: str, game: Any, seed: int, steps: int = STEPS) -> Any:
    _, algorithm, policy, rate = LEARNERS[learner]
    envs = SolitaireVecEnv(game, ENVS, observation="moves", prune=True, reward="shaped")
    # Slot i of the envs gets the seed plus i, so the seeds are spread out.
    model = algorithm(policy, envs, lambda left: rate * left, seed=1000 * seed, **SETTINGS)
    return model.learn(steps // (ENVS * SETTINGS["n_steps"]) * ENVS * SETTINGS["n_steps"])


def measure(learner: str, game: str, seed: int, deals: str) -> dict[str, float]:
    path = WORK / deals / f"{learner}-{game}-{seed}.json"
    if not path.exists():
        began = time.process_time()
        model = trained(learner, game, seed)
        seconds = time.process_time() - began
        rate = evaluate(model, game, deals=deals).win_rate
        write_atomically(path, json.dumps({"win_rate": rate, "cpu_seconds": seconds}))
    return json.loads(path.read_text())


def row(learner: str, deals: str) -> list[str]:
    runs = {game: [measure(learner, game, seed, deals) for seed in SEEDS] for game in GAMES}
    cells = []
    for game in GAMES:
        rates = [run["win_rate"] for run in runs[game]]
        each = ", ".join(f"{100 * rate:.1f}" for rate in rates)
        cells.append(f"{statistics.mean(rates):.1%} ({each})")
    seconds = statistics.mean(run["cpu_seconds"] for game in GAMES for run in runs[game])
    return [LEARNERS[learner][0], *cells, f"{seconds:.0f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("deals", nargs="?", default="validation")
    deals = parser.parse_args().deals
    torch.set_num_threads(1)
    WORK.mkdir(parents=True, exist_ok=True)
    runs = list(itertools.product(LEARNERS, GAMES, SEEDS))
    for timeout in 0, -1:  # first the runs that no other copy has taken; then wait for the rest
        for run in runs:
            lock = filelock.FileLock(WORK / "{}-{}-{}.lock".format(*run), timeout)
            with contextlib.suppress(filelock.Timeout), lock:
                measure(*run, deals)
    rows = [row(learner, deals) for learner in LEARNERS]
    print(Table(["Learner", "Simple Simon", "Needle", "CPU s"], rows).markdown(as_text=False))
