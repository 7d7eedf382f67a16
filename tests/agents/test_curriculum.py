import numpy as np
import pytest

from solitaire_agents.training.recipes.recipe import EnvSection, Recipe
from solitaire_agents.training.tasks.curriculum import CurriculumVecEnv
from solitaire_env import Simulator
from solitaire_env.games import GAMES
from support import make

NEEDLE = GAMES["needle"]


def test_practice_deals_a_lost_deal_again_and_pays_for_a_win():
    env = CurriculumVecEnv(NEEDLE, EnvSection(num_envs=1, max_episode_steps=1, retry=0.999))
    env.seed(0)
    first = env.reset()
    again, _, done, [info] = env.step(env.action_masks().argmax(axis=1))
    assert np.array_equal(again, first) and done and not info["TimeLimit.truncated"]
    env.set_options({"board": "Foundations: H-K C-K D-K S-Q\n: KS" + "\n:" * 8})
    env.reset()
    assert env.step(np.array([NEEDLE.label_of("KS-F")]))[1] == pytest.approx(5 + 2.5 + 5 / 52)


def test_opening_slots_stop_early_keep_their_value_and_stay_out_of_the_statistics():
    cut, whole = (
        CurriculumVecEnv(NEEDLE, EnvSection(num_envs=2, openings=share, opening_moves=3))
        for share in (0.5, 0.0)
    )
    for env in cut, whole:
        env.seed(0)
        env.reset()
    steps = [
        [env.step(env.action_masks().argmax(axis=1)) for env in (cut, whole)] for _ in range(6)
    ]
    assert [ours[2].tolist() for ours, _ in steps] == [[n % 3 == 2, False] for n in range(6)]
    (observations, rewards, _, [info, _]), (expected, expected_rewards, *_) = steps[2]
    assert info["TimeLimit.truncated"] and info["is_success"] is None
    assert np.array_equal([info["terminal_observation"], observations[1]], expected)
    assert np.array_equal(rewards, expected_rewards)
    dealt = make("needle", observation="features").reset(
        options={"deal": steps[3][0][3][0]["deal"]}
    )
    assert np.array_equal(observations[0], dealt[0]) and dealt[1]["deal"] != info["deal"]


@pytest.mark.parametrize("name", ["klondike", "spider-1-suit"])
def test_setback_slots_start_in_games_that_others_lost_with_the_unseen_cards_dealt_anew(name):
    simulator, options = Simulator(name), EnvSection(num_envs=4, max_episode_steps=12, setbacks=0.5)
    env, lost, starts = CurriculumVecEnv(GAMES[name], options), {}, []
    env.seed(0)
    env.reset()
    for _ in range(60):
        _, rewards, dones, infos = env.step(env.action_masks().argmax(axis=1))
        views = zip(simulator.observe(env.positions(), "cards"), env.positions(), strict=True)
        for slot, (view, position) in enumerate(views):
            if slot < 2 and rewards[slot] > 0 and not dones[slot]:
                lost[bytes(view)] = bytes(position)
            if slot >= 2 and dones[slot]:
                starts.append((bytes(view), bytes(position)))
            assert not dones[slot] or (infos[slot]["is_success"] is None) == (slot >= 2)
    assert len(starts) >= 10
    assert all(lost[view] != position for view, position in starts[-8:])


def test_a_won_game_is_no_setback():
    board = "Foundations: H-K C-K D-K S-J\n: KS QS" + "\n:" * 8
    env = CurriculumVecEnv(NEEDLE, EnvSection(num_envs=2, boards=[board], setbacks=0.5))
    env.seed(0)
    first = env.reset()
    for move in "QS-F", "KS-F":
        observations, _, dones, _ = env.step(np.array([NEEDLE.label_of(move)] * 2))
    assert dones.all() and np.array_equal(observations, first)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"env.openings": 0.5}, "whole games"), ({"env.reward": "win"}, "pays in lost games")],
)
def test_setbacks_that_could_not_work_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        Recipe().changed({"env.setbacks": 0.5} | settings)
