"""Programs written against a release keep working, and what they stored still opens."""

import json
import shutil

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO

import pins
from solitaire_agents import evaluate
from solitaire_env import deal_numbers
from support import DATA, cli

RELEASE = DATA / "releases" / "1"
PINS = json.loads((RELEASE / "pins.json").read_text())
EVERY_RELEASE = pytest.mark.parametrize(
    "pinned", [json.loads(path.read_text()) for path in sorted(DATA.glob("releases/*/pins.json"))]
)


@pytest.fixture
def stored(tmp_path, monkeypatch):
    folder = shutil.copytree(RELEASE, tmp_path / "stored")
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.parametrize("case", PINS["trajectories"])
def test_the_envs_are_the_same_bit_for_bit(case):
    assert pins.trajectories(case, PINS["solutions"]) == PINS["trajectories"][case]


@pytest.mark.parametrize("case", PINS["baselines"])
def test_the_baselines_play_the_same_games(case):
    assert pins.baseline_games(*case.split()) == PINS["baselines"][case]


def test_the_sets_and_tiers_hold_the_same_deals():
    found = {case: pins.digest(list(deal_numbers(*case.split()))) for case in PINS["sets"]}
    assert found == PINS["sets"]


@EVERY_RELEASE
def test_every_public_name_takes_what_it_took(pinned):
    names = pins.public_names()
    for name, old in pinned["names"].items():
        new = names[name]
        positional = [one for one in old if one[1] == "POSITIONAL_OR_KEYWORD"]
        assert new[: len(positional)] == positional, name
        assert all(one in new for one in old), name
        added = [one for one in new if one not in old and one[1] != "VAR_POSITIONAL"]
        assert all(one[2] != "required" for one in added), name


@EVERY_RELEASE
def test_every_command_takes_the_flags_that_it_took(pinned):
    commands = pins.commands()
    for name, old in pinned["commands"].items():
        new = commands[name]
        assert all(default in (new[flag], "required") for flag, default in old.items()), name
        assert all(old.get(flag) == "required" for flag in new if new[flag] == "required"), name


@pytest.mark.parametrize("game", PINS["states"])
def test_a_saved_state_keeps_its_history(game):
    saved, env = PINS["states"][game], gym.make(pins.IDS[game], prune=True).unwrapped
    mask = env.set_state(saved["state"])[1]["action_mask"]
    assert np.flatnonzero(mask).tolist() == saved["allowed"]
    assert env.get_state() == saved["state"]


@pytest.mark.parametrize("case", PINS["scores"])
def test_the_weights_of_both_networks_give_the_same_scores(stored, case):
    assert pins.scores(*case.split()) == pytest.approx(PINS["scores"][case], abs=1e-5)


@pytest.mark.parametrize(("game", "run"), [("needle", "interrupted"), ("simple-simon", "finished")])
def test_a_run_goes_on(stored, game, run):
    from safetensors import safe_open

    def progress():
        with safe_open(stored / run / "checkpoint.safetensors", "numpy") as file:
            header, names = json.loads(file.metadata()["solitaire_env"]), file.keys()
            updates = {float(file.get_tensor(name)) for name in names if name.endswith("/step")}
        return header["steps"], updates, header["curve"]

    steps, [updates], curve = progress()
    assert cli("train", game, "--out", run, "--resume", "--steps", steps + 128).code == 0
    assert progress()[:2] == (steps + 128, {updates + 2})
    assert progress()[2][:-1] == curve


def test_a_recipe_trains(stored):
    assert cli("train", "needle", "--config", "recipe.toml", "--steps", 128).code == 0
    assert evaluate("runs/needle", "needle", deals=[10001]).observation == "features"


@pytest.mark.parametrize("game", pins.IDS)
def test_a_result_opens(stored, game):
    wins = json.loads((stored / f"result-{game}.json").read_text())["wins"]
    assert f" {wins}/6 " in cli("compare", f"result-{game}.json").out


def test_verdicts_keep_their_form_and_a_journal_goes_on(stored):
    solve = ("solve", "simple-simon", "--positions", 2000, "--deals", "10001-10400")
    kept = list(map(json.loads, (stored / "stopped.json.partial").read_text().splitlines()[1:]))
    assert cli(*solve, "--json", "stopped.json").code == 0
    old, new = (
        json.loads((stored / name).read_text()) for name in ("verdicts.json", "stopped.json")
    )
    assert all(decision in new["games"] for decision in kept)
    assert old | {"games": None} == new | {"games": None}
    assert old["games"][0].keys() == new["games"][0].keys()


@pytest.mark.skipif(np.__version__ < "2", reason="the model holds pickles of NumPy 2")
def test_a_model_saved_by_stable_baselines3_loads(stored):
    result = evaluate(MaskablePPO.load("model.zip"), "needle", deals=[10001], prune=True)
    assert result.games[0]["moves"] == PINS["model_moves"]
