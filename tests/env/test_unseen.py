"""Nothing tells a player where an unseen card is."""

import random
from collections import Counter

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st

import reference
from reference import position
from solitaire_env import Simulator, SolitaireTextEnv, observation_layout
from solitaire_env.batch import Batch
from support import (
    OBSERVATIONS,
    examples,
    make,
    make_at,
    played_into,
    randoms,
    reshuffled,
    wider_positions,
    wider_rules,
)

hiding_games = st.sampled_from(["klondike", "yukon"]) | randoms.map(
    lambda rng: wider_rules(rng, thoughtful=False)
)


def all_that_is_shown(here, moves):
    """What every kind of env gives along these moves."""
    shown, simulator = [], Simulator(here.game)
    for kind, reward, mode in zip(
        OBSERVATIONS, ("score", "win", "shaped"), ("ansi", "rgb_array", "ansi"), strict=True
    ):
        for prune in False, True:
            env = make(here.game, observation=kind, reward=reward, prune=prune, render_mode=mode)
            shown.append(env.reset(options={"board": here.text()}))
            shown += [env.step(env.move_to_action(move)) for move in moves]
            shown += [env.render(), simulator.observe([env.position()], kind)]
    text = SolitaireTextEnv(here.game)
    shown.append(text.reset(options={"board": here.text()}))
    tries = [f"{card}-1" for card in sorted(here.down)] + [
        f"KS-{card}" for card in sorted(here.down)
    ]
    return shown + [text.step(move) for move in moves + tries]


def check_no_leak(game, rng):
    start = here = played_into(game, rng)
    moves = []
    for _ in range(6):
        if quiet := [move for move in here.moves() if here.play(move).down == here.down]:
            moves.append(rng.choice(quiet))
            here = here.play(moves[-1])
    twins = (all_that_is_shown(one, moves) for one in (start, reshuffled(start, rng)))
    assert all(data_equivalence(a, b, exact=True) for a, b in zip(*twins, strict=True))


@examples(60)
@given(hiding_games, randoms)
def test_positions_that_differ_in_unseen_cards_look_the_same(game, rng):
    check_no_leak(game, rng)


def test_that_check_finds_a_leak(monkeypatch):
    monkeypatch.setattr(Batch, "view", Batch.board)
    with pytest.raises(AssertionError):
        check_no_leak("klondike", random.Random(0))


def test_that_check_finds_a_game_that_shows_its_cards():
    with pytest.raises(AssertionError):
        check_no_leak(
            reference.Rules(**reference.WIDER["yukon"], thoughtful=True), random.Random(0)
        )


@given(wider_positions, randoms)
def test_the_env_shows_what_the_simulator_does_and_the_reference_sees(here, rng):
    simulator = Simulator(here.game)
    envs = {kind: make_at(here, observation=kind, render_mode="ansi") for kind in OBSERVATIONS}
    for _ in range(12):
        if moves := here.moves():
            here = here.play(move := rng.choice(moves))
            for kind, env in envs.items():
                shown = env.step(env.move_to_action(move))[0]
                assert shown in env.observation_space
                assert np.array_equal(shown, simulator.observe([env.position()], kind)[0])
    assert envs["cards"].render() == here.text(as_seen=True)


def test_the_cards_observation_of_klondike():
    here = position("klondike", "<KS> <KH> QS", reserve="KC KD QD", drawn=1)
    simulator, layout = Simulator("klondike"), observation_layout("klondike")
    table = simulator.observe(simulator.read([here.text()]), "cards").reshape(layout.shape)
    rows = dict(zip(reference.DECK, table.tolist(), strict=True))
    assert layout.fields == ("pile", "depth", "below", "above", "face_down")
    assert rows["KS"] == rows["KH"] == [9, 0, 52, 52, 1] and rows["AS"] == [8, 0, 52, 52, 0]
    assert rows["QS"] == [0, 2, 52, 52, 0]
    assert [rows[card][1::3] for card in here.reserve] == [[0, 0], [1, 1], [2, 1]]


@given(wider_positions)
def test_a_guess_looks_like_what_was_seen(here):
    simulator = Simulator(here.game)
    truth = simulator.read([here.text()] * 3)
    seen = simulator.observe(truth, "cards")
    guessed = simulator.guess(seen, 1)
    assert np.array_equal(simulator.observe(guessed, "cards"), seen)
    assert np.array_equal(guessed, simulator.guess(seen, 1))
    assert np.array_equal(simulator.guess(truth, 1), truth)


def test_guesses_are_uniform():
    simulator = Simulator("yukon")
    truth = simulator.read([position("yukon", "<KS> <KH> QS", "<KC> QH").text()] * 3000)
    seen = simulator.observe(truth, "cards")
    counts = Counter(simulator.boards(simulator.guess(seen, 0)))
    assert len(counts) == 6 and min(counts.values()) > 430
    with pytest.raises(ValueError, match=r"unseen cards.*guess"):
        simulator.masks(seen)
