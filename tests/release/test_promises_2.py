"""The same promises, for what 0.2.0 added."""

import json
import shutil

import numpy as np
import pytest
from sb3_contrib import MaskablePPO

import pins
import pins_2
from pins_2 import GAMES, OWN
from solitaire_agents import CardGraph, Evaluation, evaluate, train
from solitaire_env import deal_numbers
from support import DATA, cli, make

RELEASE = DATA / "releases" / "2"
PINS = json.loads((RELEASE / "pins.json").read_text())


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASE, tmp_path / "stored"))
    return tmp_path / "stored"


@pytest.mark.parametrize("name", GAMES)
def test_the_envs_and_the_simulator_are_the_same_bit_for_bit(name):
    for options in pins_2.OPTIONS:
        found = pins_2.trajectories(name, options, PINS["solutions"][name])
        assert found == PINS["trajectories"][f"{name} {options}"], options
    assert pins_2.simulation(name) == PINS["simulations"][name]
    assert pins_2.starts(name) == PINS["starts"][name]


@pytest.mark.parametrize("case", PINS["baselines"])
def test_the_baselines_play_the_same_games(case):
    name, agent = case.split()
    assert pins.baseline_games(GAMES[name], agent) == PINS["baselines"][case]


def test_the_sets_and_tiers_hold_the_same_deals():
    found = {case: pins.digest(np.array(deal_numbers(*case.split()))) for case in PINS["sets"]}
    assert found == PINS["sets"]


@pytest.mark.parametrize("name", GAMES)
def test_a_saved_state_keeps_its_history(name):
    saved, env = PINS["states"][name], make(GAMES[name], prune=True)
    mask = env.set_state(saved["state"])[1]["action_mask"]
    assert np.flatnonzero(mask).tolist() == saved["allowed"]
    assert env.get_state() == saved["state"]


@pytest.mark.parametrize("agent", PINS["scores"])
def test_weights_give_the_same_scores(stored, agent):
    assert pins.scores(OWN, agent) == pytest.approx(PINS["scores"][agent], abs=1e-4)


class Overriding(CardGraph):
    """The steps that the manual lets a subclass override, with their arguments."""

    def embed(self, inputs):
        return super().embed(inputs)

    def hear(self, index, cards, in_play, pile, below, above):
        return super().hear(index, cards, in_play, pile, below, above)

    def pool(self, cards, in_play, movable):
        return super().pool(cards, in_play, movable)

    def score_moves(self, rows, actions, cards, position, tops, below):
        return super().score_moves(rows, actions, cards, position, tops, below)


@pytest.mark.parametrize("kind", [CardGraph, Overriding])
def test_a_saved_card_graph_gives_the_same_outputs(stored, kind):
    outputs = pins_2.graph_outputs(kind.load(OWN, "graph.safetensors"))
    assert outputs == pytest.approx(PINS["graph"], abs=1e-5)


@pytest.mark.parametrize(
    ("game", "folder", "network"),
    [(OWN, "ladder", None), ("freecell", "custom", pins_2.PerCard), ("mix", "mix", None)],
)
def test_a_run_goes_on_as_its_recipe_meant(stored, game, folder, network):
    from safetensors.numpy import load_file

    run = train(game, folder, resume=True, steps=256, network=network)
    assert [point.steps for point in run.curve] == [128, 256]
    arrays = load_file(run.checkpoint)
    assert {float(arrays[name]) for name in arrays if name.endswith("/step")} == {256 / 64}
    assert run.agent("freecell" if game == "mix" else None).prune


def test_the_settings_of_a_released_program_train(stored):
    assert train("needle", "new", settings=pins_2.TINY, steps=128).curve[-1].steps == 128


@pytest.mark.parametrize("name", ["result.json", "boards.json"])
def test_a_result_opens_whole(stored, name):
    Evaluation.load(name).save("again.json")
    old, new = (json.loads((stored / one).read_text()) for one in (name, "again.json"))
    assert new == old


def test_reviews_and_verdicts_keep_their_form(stored):
    assert cli("review", "result.json", "--positions", 5000, "--json", "new.json").code == 0
    solve = ("solve", "ladder.toml", "--positions", 2000, "--deals", "10001-10004")
    assert cli(*solve, "--json", "solved.json").code == 0
    for names in ("review.json", "new.json"), ("verdicts.json", "solved.json"):
        old, new = (json.loads((stored / name).read_text()) for name in names)
        assert old | {"games": None} == new | {"games": None}
        for before, now in zip(old["games"], new["games"], strict=True):
            assert before.keys() == now.keys() and before["verdict"] in (now["verdict"], "unknown")


@pytest.mark.skipif(np.__version__ < "2", reason="the model holds pickles of NumPy 2")
def test_a_model_saved_by_stable_baselines3_loads(stored):
    result = evaluate(MaskablePPO.load("model.zip"), OWN, deals=[10001])
    assert result.games[0]["moves"] == PINS["model_moves"]
