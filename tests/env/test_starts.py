import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference
from solitaire_env import Simulator
from support import deal_numbers, games, make

BOARDS = [reference.deal("freecell", deal, head_start=deal).text() for deal in (1, 2, 3)]


@given(games, deal_numbers, st.data())
def test_a_head_start_is_the_deal_with_more_score_made(game, deal, data):
    rules = reference.rules_of(game)
    ahead = data.draw(st.integers(0, 3 if rules.foundation == "suit" else len(rules.deal) - 1))
    env = make(game, head_start=ahead)
    position, info = env.reset(options={"deal": deal})
    assert Simulator(game).boards([position]) == [reference.deal(game, deal, ahead).text()]
    assert info["score"] == reference.deal(game, deal).score() + ahead


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_automatic_resets_draw_from_the_head_starts(mode):
    envs = gym.make_vec(
        "SimpleSimon-v0", 50, head_start=[1, 3], max_episode_steps=1, autoreset_mode=mode
    )
    scores = [envs.reset(seed=0)[1]["score"]]
    scores += [envs.step(np.zeros(50, int))[4]["score"] for _ in range(2)]
    assert set(np.ravel(scores)) == {1, 3} and not np.array_equal(scores[0], scores[2])


def test_boards_are_drawn_at_random_or_in_turn():
    env = make("freecell", boards=BOARDS)
    infos = [env.reset(seed=seed)[1] for seed in range(30)]
    assert {(info["score"], info["deal"]) for info in infos} == {(1, -1), (2, -1), (3, -1)}
    envs = gym.make_vec(
        "FreeCell-v0", 2, boards=BOARDS, deal_order="sequential", max_episode_steps=1
    )
    envs.reset(seed=0)
    envs.step([0, 0])
    assert Simulator("freecell").boards(envs.step([0, 0])[0]) == [BOARDS[2], BOARDS[0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"head_start": 52}, "from 0 to 51"),
        ({"head_start": [0, -1]}, "from 0 to 51"),
        ({"head_start": []}, "head_start"),
        ({"head_start": 1.5}, "head_start must be an integer"),
        ({"boards": BOARDS[0]}, "a list of boards"),
        ({"boards": []}, "empty"),
        ({"boards": [BOARDS[0], ": KS"]}, "row 1"),
        ({"boards": BOARDS, "deals": "test"}, "place of deals"),
        ({"boards": BOARDS, "head_start": 1}, "place of deals"),
    ],
)
def test_a_bad_start_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make("freecell", **options)
