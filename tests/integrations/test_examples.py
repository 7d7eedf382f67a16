"""Each example, for a few steps, with the real library. `scripts/test integrations` runs these."""

import os
import re
import subprocess
import sys

import pytest

from support import ROOT, cli


def example(name, *arguments, folder):
    command = [sys.executable, ROOT / "examples" / f"{name}.py", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("name", "argument", "expected"),
    [
        ("benchmark_your_policy", "10001-10050", r"foundations_first +pretrained +50 "),
        ("sb3_fast", 8192, r"win rate \d"),
        ("sb3_plain", 512, r"best mean reward -?\d"),
        ("cleanrl_ppo", 8192, r"8192 steps, mean score \d.*, 0 illegal"),
        ("torchrl_rollouts", 1024, r"[1-9]\d* games ended, 0 illegal"),
        # Illegal actions are ignored, so without the mask games would last to the step limit.
        ("rllib_ppo", 1024, r"10\d\d steps, mean game length \d\d\.\d"),
    ],
)
def test_example(name, argument, expected, tmp_path):
    assert re.search(expected, example(name, argument, folder=tmp_path))


@pytest.mark.parametrize(("agent", "wins"), [("solver", "6"), ("heuristic", r"\d")])
def test_minari_datasets_replay(game, agent, wins, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", os.fspath(tmp_path))
    arguments = ("dataset", game, "--agent", agent, "--episodes", 6)
    assert cli(*arguments).code == 0
    assert "exists already" in cli(*arguments).err
    replayed = example("minari_replay", f"solitaire/{game}/games-v0", folder=tmp_path)
    assert re.search(f"replayed 6 episodes, {wins} won", replayed)
    assert not list(tmp_path.glob(".draft*"))
