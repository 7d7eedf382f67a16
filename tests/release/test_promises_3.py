"""The same promises, for what 0.3.0 added."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file

import pins
import pins_2
import pins_3
from pins_3 import GAMES
from solitaire_agents import Evaluation, train
from solitaire_env import deal_numbers
from support import DATA, cli, make

RELEASE = DATA / "releases" / "3"
PINS = json.loads((RELEASE / "pins.json").read_text())


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASE, tmp_path / "stored"))
    return tmp_path / "stored"


@pytest.mark.parametrize("name", GAMES)
def test_the_envs_and_the_simulator_are_the_same_bit_for_bit(name):
    solution = PINS["solutions"][name]
    for options in pins_2.OPTIONS:
        found = pins_3.trajectories(name, options, solution)
        assert found == PINS["trajectories"][f"{name} {options}"], options
    assert pins_3.simulation(name) == PINS["simulations"][name]
    assert pins_3.texts(name, solution) == PINS["texts"][name]


@pytest.mark.parametrize("case", PINS["baselines"])
def test_the_baselines_play_the_same_games(case):
    assert pins.baseline_games(*case.split()) == PINS["baselines"][case]


def test_the_sets_and_tiers_hold_the_same_deals():
    found = {case: pins.digest(np.array(deal_numbers(*case.split()))) for case in PINS["sets"]}
    assert found == PINS["sets"]


@pytest.mark.parametrize("name", GAMES)
def test_a_saved_state_keeps_its_history(name):
    saved, env = PINS["states"][name], make(GAMES[name], prune=True)
    mask = env.set_state(saved["state"])[1]["action_mask"]
    assert np.flatnonzero(mask).tolist() == saved["allowed"]
    assert env.get_state() == saved["state"]


def test_a_board_reads_as_it_was_written():
    env, text = make("klondike"), (RELEASE / "board.txt").read_text()
    env.reset(options={"board": text})
    assert env.board() == text


@pytest.mark.parametrize("name", PINS["scores"])
def test_weights_give_the_same_scores(stored, name):
    assert pins.scores(name, name) == pytest.approx(PINS["scores"][name], abs=1e-4)


@pytest.mark.parametrize("way", PINS["played"])
def test_weights_play_the_same_games(stored, way):
    assert pins_3.played(way) == PINS["played"][way]


@pytest.mark.parametrize(
    ("game", "folder", "network"),
    [
        ("klondike",) * 2 + (None,),
        ("yukon",) * 2 + (None,),
        ("needle-mini", "custom", pins_2.PerCard),
    ],
)
def test_a_run_goes_on_as_its_recipe_meant(stored, game, folder, network):
    run = train(game, folder, resume=True, steps=256, network=network)
    assert [point.steps for point in run.curve] == [128, 256]
    arrays = load_file(run.checkpoint)
    assert {float(arrays[name]) for name in arrays if name.endswith("/step")} == {2}


@pytest.mark.parametrize("name", ["boards.json", "text.json"])
def test_a_result_opens_whole(stored, name):
    Evaluation.load(name).save("again.json")
    old, new = (json.loads((stored / one).read_text()) for one in (name, "again.json"))
    assert new == old


def test_a_packed_result_and_an_entry_open(stored):
    assert pins.digest(Evaluation.load("result.json.xz").games) == PINS["packed"]
    assert "every win replays" in cli("check-entry", "entry.toml").out


def test_reviews_and_verdicts_keep_their_form(stored):
    commands = {
        "review.json": ("review", "result.json.xz"),
        "solved.json": ("solve", "yukon", "--deals", "10001-10004"),
    }
    for name, command in commands.items():
        old = json.loads((stored / name).read_text())
        assert cli(*command, "--positions", 5000, "--json", name).code == 0
        new = json.loads((stored / name).read_text())
        assert old | {"games": None} == new | {"games": None}
        for before, now in zip(old["games"], new["games"], strict=True):
            assert before.keys() == now.keys()
            assert {before["verdict"], now["verdict"]} != {"winnable", "unwinnable"}
