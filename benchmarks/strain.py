"""Short training and play under strain: on a busy machine, and on a processor without FMA."""

import os
import subprocess
import sys
import tempfile
import time
from unittest import mock

from solitaire_agents import evaluate, train
from solitaire_agents.training.trainer import Trainer

MINUTES = 0.5
SCORE = """import timeit, gymnasium as gym, solitaire_agents
shown, info = gym.make_vec("solitaire_env:Needle-v0", 256, observation="features").reset(seed=0)
agent = solitaire_agents.load_agent("needle")
print(256 / min(timeit.repeat(lambda: agent(shown, info["action_mask"]), number=1, repeat=9)))"""


def training(others: int) -> str:
    """Beside this many processes that never rest."""
    spent, validate = [], Trainer._validate

    def timed(*arguments: object, **options: object) -> None:
        began = time.perf_counter()
        validate(*arguments, **options)
        spent.append(time.perf_counter() - began)

    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(others)]
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(Trainer, "_validate", timed):
        try:
            run = train("needle", folder, config="every-step", minutes=MINUTES, workers=1)
        finally:
            for process in busy:
                process.kill()
        wins = evaluate(run.agent(), "needle", deals="11001-11500").win_rate
        return f"{run.curve[-1].steps:,} | {sum(spent) / (60 * MINUTES):.0%} | {wins:.0%}"


def scoring(**settings: str) -> float:
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | settings
    return float(subprocess.check_output([sys.executable, "-c", SCORE], env=environment))


if __name__ == "__main__":
    print("| Needle | Steps | Time in validation | Wins |\n|---|---:|---:|---:|")
    print(f"| Alone | {training(0)} |")
    print(f"| With a busy process on each core | {training(os.cpu_count())} |")
    slower = scoring() / scoring(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")
    print(
        f"\nCompiled for a processor with no FMA or AVX, the network is {slower:.1f} times slower."
    )
