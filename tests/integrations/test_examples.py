"""Each example, for a few steps, with the real library. `scripts/test integrations` runs these."""

import os
import re
import subprocess
import sys
from types import SimpleNamespace

import datasets
import minari
import nbclient
import nbformat
import pytest
import transformers

from solitaire_agents import Evaluation, load_puzzles
from support import ROOT, assert_refused, cli


def example(name, *arguments, folder):
    command = [sys.executable, ROOT / "examples" / f"{name}.py", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("name", "arguments", "figure", "least"),
    [
        # Random play wins no game of Needle, and 25% of Needle Mini, which the last five play.
        ("sb3_fast", [100_000], r"win rate (\S+)%", 10),
        ("optuna_sweep", [2, 50_000], r"best win rate (\S+)%", 10),
        ("cleanrl_ppo", [], r"0 illegal actions\nwin rate (\S+)%", 70),
        ("own_network", [], r"win rate (\S+)%", 70),
        ("rllib_ppo", [], r"win rate (\S+)%", 70),
        ("torchrl_ppo", [], r"0 illegal actions\nwin rate (\S+)%", 70),
        ("tianshou_dqn", [], r"0 illegal actions\nwin rate (\S+)%", 60),
        ("tree_search", ["freecell", 10], r"won (\d+) of 10", 8),
        (
            "benchmark_your_policy",
            ["10001-10050"],
            r"foundations_first +pretrained +50 +0 +(\d+)",
            40,
        ),
        ("sb3_plain", [512], r"(\d+) steps, 0 illegal", 512),
        ("jax_ppo", [50_000], r"win rate (\S+)%", 4),
        ("jax_mctx", [20_000], r"win rate (\S+)%", 3),
        ("first_agent", [50_000], r"win rate (\S+)%", 2),
    ],
)
def test_example(name, arguments, figure, least, tmp_path):
    out = example(name, *arguments, folder=tmp_path)
    print(out[-200:])  # for `-rP`, which shows what each reached
    assert float(re.search(figure, out)[1]) >= least, out


def test_the_notebook_draws_its_curve_and_a_game(scratch, monkeypatch):
    monkeypatch.setenv("STEPS", "256")
    notebook = nbformat.read(ROOT / "examples" / "first_agent.ipynb", 4)
    nbclient.execute(notebook)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert {"image/png", "image/gif"} <= {kind for one in outputs for kind in one.get("data", ())}


def test_a_language_model_plays_and_its_result_is_compared(scratch):
    example("language_model", "needle-mini", "--deals", "10001", folder=scratch)
    result = Evaluation.load("language-model.json")
    assert result.observation == "text" and result.games[0]["moves"]
    assert "SmolLM2" in cli("compare", "language-model.json", "--against", "random").out


@pytest.mark.parametrize("game", ["simple-simon", "needle", "klondike"])
@pytest.mark.parametrize(("agent", "wins"), [("solver", "6"), ("heuristic", r"\d")])
def test_minari_datasets_replay(game, agent, wins, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", os.fspath(tmp_path))
    arguments = ("dataset", game, "--agent", agent, "--episodes", 6)
    assert cli(*arguments).code == 0
    assert "exists already" in cli(*arguments).err
    replayed = example("minari_replay", f"solitaire/{game}/games-v0", folder=tmp_path)
    assert re.search(f"replayed 6 episodes, {wins} won", replayed)
    assert not list(tmp_path.glob(".draft*"))


def test_a_dataset_of_any_rules_has_its_episodes_in_the_order_of_their_seeds(scratch, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", os.fspath(scratch / "data"))
    (scratch / "data/.draft-of-a-killed-run").mkdir(parents=True)
    (scratch / "mine.toml").write_text('base = "freecell"\nreserve_limit = 5')
    assert (
        cli("dataset", "mine.toml", "--agent", "heuristic", "--episodes", 5, "--seed", 3).code == 0
    )
    (scratch / "mine.toml").unlink()
    dataset = minari.load_dataset("solitaire/mine/games-v0")
    assert [one["seed"] for one in dataset.storage.get_episode_metadata(range(5))] == [
        3,
        4,
        5,
        6,
        7,
    ]
    assert "replayed 5 episodes" in example("minari_replay", dataset.id, folder=scratch)
    assert not list(scratch.glob("data/.draft*"))


def test_a_full_disk_is_named_and_leaves_nothing(scratch, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", os.fspath(scratch))
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1_100_000))
    assert_refused(cli("dataset", "needle", "--episodes", 3), "no space is left")
    assert not list(scratch.iterdir())


def test_trl_trains_on_a_file_of_puzzles_that_datasets_opens_too(scratch):
    assert cli("puzzles", "needle-mini", "--count", 8, "--out", "train.jsonl").code == 0
    opened = datasets.load_dataset("json", data_files="train.jsonl", cache_dir="cache")["train"]
    assert opened.to_list() == load_puzzles("needle-mini", "train.jsonl")

    # The real model's tokenizer, with a network so small that its steps take no time.
    name, sizes = "HuggingFaceTB/SmolLM2-135M-Instruct", {"hidden_size": 18, "num_hidden_layers": 1}
    config = transformers.AutoConfig.from_pretrained(name, **sizes)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained("tiny")
    transformers.AutoTokenizer.from_pretrained(name).save_pretrained("tiny")
    brief = "--model", "tiny", "--sft-steps", 2, "--grpo-steps", 2, "--tested", 2
    out = example("trl_puzzles", "needle-mini", "train.jsonl", *brief, folder=scratch)
    assert "rewards/puzzle_reward/mean" in out
    assert re.search(r"After GRPO: \d legal and \d winning, of 2", out)
