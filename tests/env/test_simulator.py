from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference
from solitaire_env import Simulator
from support import (
    OBSERVATIONS,
    deal_numbers,
    examples,
    games,
    make,
    make_at,
    played_into,
    positions,
    random_actions,
    randoms,
    spider_games,
    wider_games,
)


@given(games, st.lists(deal_numbers, max_size=3))
def test_deals_and_boards(game, numbers):
    simulator, texts = Simulator(game), [reference.deal(game, number).text() for number in numbers]
    assert simulator.boards(simulator.deal(numbers)) == texts
    assert np.array_equal(simulator.read(texts), simulator.deal(numbers))


@given(positions(), st.sampled_from(OBSERVATIONS), st.sampled_from(["score", "win", "shaped"]))
def test_it_plays_as_the_env_does(here, kind, reward):
    simulator, rng = Simulator(here.game, reward), np.random.default_rng(0)
    env, batch = make_at(here, observation=kind, reward=reward), simulator.read([here.text()])
    for _ in range(25):
        masks = simulator.masks(batch)
        assert np.array_equal(masks, [env.action_masks()])
        if not masks.any():
            break
        actions, before = random_actions(masks, rng), batch.copy()
        after, rewards, terminated = simulator.step(batch, actions)
        observation, earned, ended, _, info = env.step(actions[0])
        assert np.array_equal(batch, before)
        batch = after
        assert np.array_equal(simulator.observe(after, kind), [observation])
        assert (rewards[0], terminated[0], simulator.won(after)[0]) == (
            earned,
            ended,
            info["is_success"],
        )


@given(positions(), randoms)
def test_keys_ignore_the_order_of_columns_and_nothing_else(here, rng):
    shuffled = replace(here, columns=tuple(rng.sample(here.columns, len(here.columns))))
    several, simulator = [here, shuffled, *map(here.play, here.moves()[:20])], Simulator(here.game)
    keys = simulator.keys(simulator.read(one.text() for one in several)).tolist()
    assert [keys.index(key) for key in keys] == [
        [one.key() for one in several].index(one.key()) for one in several
    ]


@examples(300)
@given(positions(), st.integers(0, 207), st.integers(-128, 127) | st.integers(0, 52))
def test_a_changed_cell_is_refused_or_is_another_position(here, cell, value):
    simulator = Simulator(here.game)
    batch = simulator.read([here.text()] * 2)
    batch[1, cell] = value
    try:
        boards = simulator.boards(batch)
    except ValueError as error:
        assert "row 1" in str(error)
    else:
        assert np.array_equal(simulator.read(boards), batch)


@pytest.mark.parametrize(
    ("source", "game", "message"),
    [
        (reference.deal("needle", 1).play("6H-R"), "haystack", "reserve holds too many"),
        (
            reference.deal("streets-and-alleys", 1),
            "beleaguered-castle",
            "could not be on the foundations",
        ),
        (
            reference.deal(reference.Rules(columns=10), 1, 5),
            "simple-simon",
            "could not be on the foundations",
        ),
        (
            reference.deal(reference.Rules(columns=8, deal=[1] * 52), 1),
            "streets-and-alleys",
            "sit legally",
        ),
        (
            reference.position(reference.Rules(columns=10), reference.suit_run("S")),
            "simple-simon",
            "full suit",
        ),
    ],
)
def test_another_games_position_is_refused(source, game, message):
    with pytest.raises(ValueError, match=f"row 0.*{message}"):
        Simulator(game).masks(Simulator(source.game).read([source.text()]))


def test_bad_batches_and_actions_are_named():
    simulator = Simulator("needle")
    batch = simulator.deal([1, 2])
    first = simulator.masks(batch).argmax(axis=1)
    for given_batch, actions, message in [
        (batch, [first[0], 0], r"illegal action 0 \(AC-1\) in row 1"),
        (batch, [first[0], 572], "row 1 is outside"),
        (batch, first[:1], "shape"),
        (batch[0], first, r"shape \(n, 208\)"),
        (batch + np.array([[0], [256]]), first, "row 1"),
        (batch + 0.5, first, "row 0"),
        (np.zeros_like(batch), first, "row 0"),
    ]:
        with pytest.raises(ValueError, match=message):
            simulator.step(given_batch, actions)


def test_any_array_of_positions_will_do():
    simulator = Simulator("freecell")
    batch = simulator.deal(np.arange(1, 5))
    for same in (
        batch.astype(np.float32),
        np.asfortranarray(batch),
        np.broadcast_to(batch, batch.shape),
        batch.tolist(),
    ):
        assert np.array_equal(simulator.keys(same), simulator.keys(batch))
    assert [len(part) for part in simulator.step(batch[:0], [])] == [0, 0, 0]


def test_a_batch_that_was_changed_in_place_is_checked_again():
    simulator = Simulator("needle")
    first = simulator.deal([1, 2])
    following = simulator.step(first, simulator.masks(first).argmax(axis=1))[0]
    assert np.array_equal(simulator.masks(following), Simulator("needle").masks(following))
    following[0] = first[1]
    assert np.array_equal(simulator.masks(following)[0], Simulator("needle").masks(first)[1])
    simulator.masks(following)
    following[1, -1] += 1
    with pytest.raises(ValueError, match="row 1 is no position"):
        simulator.observe(following, "features")


@given(games | wider_games | spider_games, randoms)
def test_cached_features_equal_those_worked_out_afresh(game, rng):
    env = make(game, observation="features")
    simulator = Simulator(game)
    observation, info = env.reset(options={"deal": rng.randint(1, 10**6)})
    for _ in range(80):
        assert np.array_equal(observation, simulator.observe([env.position()], "features")[0])
        if not info["action_mask"].any():
            break
        observation, _, _, _, info = env.step(rng.choice(np.flatnonzero(info["action_mask"])))


@given(games | wider_games | spider_games, randoms)
def test_a_tampered_table_is_taken_only_if_it_is_some_boards(game, rng):
    simulator = Simulator(game)
    position = simulator.read([played_into(game, rng).text()])
    for _ in range(30):
        tampered = position.copy()
        for _ in range(rng.randint(1, 3)):
            cell, other = (rng.randrange(position.size) for _ in range(2))
            tampered[0, cell] = rng.choice([position[0, other], 0, 52, 53, rng.randint(-128, 127)])
        try:
            boards = simulator.boards(tampered)
        except ValueError as error:
            assert "row 0 is no position" in str(error)
        else:
            assert np.array_equal(simulator.read(boards), tampered)


@given(st.sampled_from(["needle", "spider"]), st.lists(deal_numbers, max_size=12))
def test_deals_that_are_shuffled_together_are_as_each_is_alone(game, numbers):
    simulator = Simulator(game)
    alone = [simulator.deal([number])[0].tolist() for number in numbers]
    assert simulator.deal(numbers).tolist() == alone
