"""This checkout's speed beside that of an earlier commit. Usage: beside_release.py COMMIT

Each version runs in a process of its own, and they take turns, so that both meet the same machine.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAIRS, ENVS = 9, 1024
CASES = {
    "Default": {},
    "`features`, pruning, shaped reward": {
        "observation": "features",
        "prune": True,
        "reward": "shaped",
    },
}
IDS = ("SimpleSimon-v0", "Needle-v0")
START = "import gymnasium as gym; e = gym.make('solitaire_env:Needle-v0'); e.reset(); e.step(0)"
SERVE = """from replays import vector_replay
replay = vector_replay({!r}, {}, **{!r})
for _ in open(0): print(replay(), flush=True)"""


def python(tree: Path, code: str) -> subprocess.Popen[str]:
    path = os.pathsep.join(map(str, (tree, tree / "agents", ROOT / "benchmarks")))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    return subprocess.Popen(
        [sys.executable, "-P", "-c", code], env=os.environ | {"PYTHONPATH": path}, **pipes
    )


def rate(server: subprocess.Popen[str]) -> float:
    print(file=server.stdin)
    return float(server.stdout.readline())


def stepping(earlier: Path, env_id: str, options: dict[str, object]) -> str:
    code = SERVE.format(env_id, ENVS, options)
    with python(ROOT, code) as ours, python(earlier, code) as theirs:
        ratios = [rate(ours) / rate(theirs) for _ in range(1 + PAIRS)][1:]
    return f"{statistics.median(ratios):.2f}x"


def start_up(tree: Path) -> float:
    began = time.perf_counter()
    python(tree, START).communicate()
    return time.perf_counter() - began


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", sys.argv[1]], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        print(f"| Times the steps/s of {sys.argv[1]} | {' | '.join(IDS)} |\n|---|---:|---:|")
        for name, options in CASES.items():
            cells = (stepping(Path(folder), env_id, options) for env_id in IDS)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
        pairs = [(start_up(ROOT), start_up(Path(folder))) for _ in range(1 + PAIRS)][1:]
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        print(f"\nWarm start-up takes {ours:.2f} s, against {theirs:.2f} s.")
