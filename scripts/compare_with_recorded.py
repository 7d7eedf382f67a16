"""Check that this machine plays the games that were recorded on Linux on x86. It needs no torch.

It repeats the releases' pins of the envs, and lets shipped agents play their first wins of the
leaderboard again. It fails if an env differs. An agent's move may differ where two logits round
the other way, so it fails only if more than a tenth of an agent's games do.
"""

import json
import platform
import sys
from pathlib import Path

from solitaire_agents import Evaluation, evaluate

ROOT = Path(__file__).resolve().parents[1]
ENV_PROBES = ("trajectories", "simulation", "starts", "texts", "saved_state")
AGENTS = {"needle": 50, "simple-simon": 50, "klondike": 50, "spider": 10}  # and how many games


def envs_agree() -> bool:
    sys.path.append(str(ROOT / "tests" / "release"))
    import probes

    results = []
    for path in sorted(ROOT.glob("tests/data/releases/*/pins.json")):
        for probe, arguments, value in json.loads(path.read_text("utf-8"))["calls"]:
            if probe in ENV_PROBES:
                results.append(getattr(probes, probe)(*arguments) == value)
    print(f"The envs: {sum(results)} of {len(results)} recordings are the same, bit for bit.")
    return bool(results) and all(results)


def agent_agrees(game: str, count: int) -> bool:
    recorded = Evaluation.load(ROOT / "leaderboard" / game / "pretrained.json.xz")
    wins = [record for record in recorded.games if record["won"]][:count]
    played = evaluate("pretrained", game, deals=[record["deal"] for record in wins]).games
    same = sum(now == before for now, before in zip(played, wins, strict=True))
    print(f"{game}: {same} of {len(wins)} recorded wins are played again, move for move.")
    return same >= 0.9 * len(wins)


if __name__ == "__main__":
    print(platform.platform(), platform.machine(), "Python", platform.python_version())
    agreed = [envs_agree(), *(agent_agrees(game, count) for game, count in AGENTS.items())]
    sys.exit(not all(agreed))
