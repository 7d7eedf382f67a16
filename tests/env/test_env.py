import copy
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st

import reference
from reference import DECK, ENV_IDS, position
from solitaire_env import Simulator, deal_numbers, observation_layout
from support import (
    DATA,
    OBSERVATIONS,
    legal,
    make,
    make_at,
    play,
    positions,
    python,
    random_actions,
)


def test_make_needs_no_import_and_loads_no_heavy_package():
    code = """import sys, gymnasium as gym
env = gym.make("solitaire_env:Needle-v0", render_mode="rgb_array"); env.reset(); env.step(0)
print([m for m in ("torch", "solitaire_agents", "pygame", "PIL") if m in sys.modules])"""
    assert python(code) == "[]"


@given(positions(), st.sampled_from(OBSERVATIONS))
def test_each_observation_determines_the_position(here, kind):
    env = make(here.game, observation=kind)
    observation, _ = env.reset(options={"board": here.text()})
    assert observation in env.observation_space
    shape, fields = observation_layout(here.game, kind)
    count = len(here.columns) + (here.rules.reserve != "none")
    table, piles = observation.reshape(shape).astype(int), [[] for _ in range(count)]
    if kind == "grid":
        assert shape == (count, max(here.rules.depth() + 12, here.rules.fullest()))
        piles = [[DECK[card] for card in row if card != 52] for row in table]
    else:
        pile, below, above = (table[:, fields.index(name)] for name in ("pile", "below", "above"))
        for card in np.flatnonzero((below == 52) & (pile != count)):
            while card != 52:
                piles[pile[card]].append(DECK[card])
                card = above[card]
    assert list(map(tuple, piles)) == [*here.columns, here.reserve][:count]


@given(positions(), st.sampled_from(OBSERVATIONS), st.integers(0, 99))
def test_an_observation_does_not_depend_on_the_path_to_it(here, kind, seed):
    env, rng = make_at(here, observation=kind), np.random.default_rng(seed)
    for _ in range(30):
        observation, *_ = env.step(random_actions(env.action_masks(), rng))
    assert observation in env.observation_space
    assert np.array_equal(observation, env.reset(options={"board": env.board()})[0])


def test_features_of_one_card():
    env = make("needle", observation="features")
    start = position("needle", "KD JS QH KS QS", "KH", reserve="QD")
    shape, fields = observation_layout("needle", "features")
    table = env.reset(options={"board": start.text()})[0].reshape(shape)
    found = dict(zip(fields, table[DECK.index("QH")].tolist(), strict=True))
    expected = dict.fromkeys(fields, 0) | {
        "below": DECK.index("JS"),
        "above": DECK.index("KS"),
        "rank": 11 / 12,
        "rank_gap": -1 / 8,
        "cards_above": 2 / 8,
        "cards_below": 2 / 8,
        "moves_to_uncover": 2 / 4,
        "breaks_above": 2 / 4,
        "breaks_below": 2 / 4,
        "highest_above": 1 / 8,
        "empty_columns": 7 / 4,
        "has_empty_column": 1,
        "reserve_size": 1 / 18,
        "is_next": 1,
        "covers_lower": 1,
    }
    assert found == pytest.approx(expected)


def test_step_returns_python_values_and_fresh_arrays(game):
    env = make(game)
    first, reset_info = env.reset(seed=0)
    second, reward, terminated, truncated, info = env.step(reset_info["action_mask"].argmax())
    assert [type(value) for value in (reward, terminated, truncated)] == [float, bool, bool]
    assert {k: type(v) for k, v in info.items()} == {k: type(v) for k, v in reset_info.items()}
    assert list(info) == ["action_mask", "is_success", "illegal_action", "score", "deal"]
    assert (info["action_mask"].dtype, env.action_masks().dtype) == (np.int8, np.bool_)
    assert not np.shares_memory(first, second)
    assert env.action_masks()[env.action_space.sample(mask=info["action_mask"])]


@pytest.mark.parametrize("mode", ["ignore", "terminate"])
def test_an_illegal_action_leaves_the_position(game, mode):
    env = make(game, illegal_action=mode, reward="shaped")
    before, _ = env.reset(options={"deal": 1})
    after, reward, terminated, _, info = play(env, "JD-1")
    assert np.array_equal(before, after)
    assert (reward, terminated, info["illegal_action"]) == (0, mode == "terminate", True)


def test_an_illegal_action_can_raise(game):
    with pytest.raises(ValueError, match="JD-1"):
        play(make_at(reference.deal(game, 1), illegal_action="raise"), "JD-1")


@pytest.mark.parametrize("action", [-1, 572, 2**70, 1.0, "3", None, True, np.True_, np.array([3])])
def test_a_bad_action_always_raises(game, action):
    with pytest.raises((TypeError, ValueError)):
        make_at(reference.deal(game, 1)).step(action)


@pytest.mark.parametrize("kind", [int, np.int16, np.uint64, np.array])
def test_any_integer_is_an_action(kind):
    env = make_at(position("needle", "KS"))
    assert env.step(kind(env.move_to_action("ks-f")))[4]["is_success"]


def test_the_step_limit_truncates(game):
    env = gym.make(ENV_IDS[game])
    env.reset(options={"deal": 1})
    ends = [env.step(env.unwrapped.move_to_action("JD-1"))[2:4] for _ in range(500)]
    assert ends == [(False, False)] * 499 + [(False, True)]


@pytest.mark.parametrize("mode", ["ignore", "raise"])
def test_a_start_with_no_move_ends_at_the_next_step(mode):
    env = make("simple-simon", illegal_action=mode)
    for options, won in ({"deal": 46}, False), ({"board": position("simple-simon").text()}, True):
        _, info = env.reset(options=options)
        assert (info["action_mask"].any(), info["is_success"]) == (False, won)
        _, reward, terminated, _, info = env.step(7)
        assert (reward, terminated, info["is_success"]) == (0, True, won)


def test_train_deals_are_large_and_have_a_first_move():
    env = make("simple-simon")
    env.reset(seed=0)
    infos = [env.reset()[1] for _ in range(3000)]
    assert all(info["action_mask"].any() and info["deal"] >= 10**6 for info in infos)
    assert len({info["deal"] for info in infos}) == 3000


def test_deals_in_turn_start_again_after_a_seeded_reset(game):
    env = make(game, deals=[5, 46, 9], deal_order="sequential")
    seeds = [None, None, None, None, 3, None]
    assert [env.reset(seed=seed)[1]["deal"] for seed in seeds] == [5, 46, 9, 5, 5, 46]


@pytest.mark.parametrize("deals", ["test", "validation", "test:winnable", "validation:hard"])
def test_deals_come_from_the_chosen_set(game, deals):
    env = make(game, deals=deals)
    assert {env.reset(seed=seed)[1]["deal"] for seed in range(50)} <= set(deal_numbers(game, deals))


def test_the_deal_follows_np_random(game):
    env, dealt = make(game), []
    for seed in (1, 1, 2):
        env.np_random = np.random.default_rng(seed)
        dealt.append(env.reset()[1]["deal"])
    assert dealt[0] == dealt[1] != dealt[2]


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("observation", "pixels", "observation must be"),
        ("reward", "dense", "reward must be"),
        ("prune", "no", "prune must be"),
        ("illegal_action", "skip", "illegal_action must be"),
        ("deal_order", "sorted", "deal_order must be"),
        ("deals", "dev", "cannot find the deals"),
        ("deals", "train:easy", "unknown deal set"),
        ("deals", [], "empty"),
        ("deals", [0], "start at 1"),
        ("deals", [1.5], "integer"),
        ("deals", range(1, 10**30), "at most"),
    ],
)
def test_a_bad_option_is_named(option, value, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make("needle", **{option: value})


@pytest.mark.parametrize(
    "options", [{"deal": 0}, {"deal": "1"}, {"deals": 1}, {"board": "KS"}, {"deal": 1, "board": ""}]
)
def test_a_refused_reset_changes_nothing(game, options):
    env = make(game)
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    with pytest.raises((TypeError, ValueError)):
        env.reset(seed=1, options=options)
    assert env.board() == twin.board()
    assert env.reset()[1]["deal"] == twin.reset()[1]["deal"]


def test_stepping_before_reset_raises(game):
    with pytest.raises(gym.error.ResetNeeded):
        make(game).step(0)


def test_moves_and_actions_correspond(game):
    env = make(game)
    actions = range(env.action_space.n)
    assert [env.move_to_action(env.action_to_move(action)) for action in actions] == list(actions)
    assert env.move_to_action("9S-3") == 21 * (10 if game == "simple-simon" else 11) + 2
    for move in ("9S-11", "9S-0", "1S-3", "9S", ""):
        with pytest.raises(ValueError, match="not a move"):
            env.move_to_action(move)


def run_on(env, seed):
    rng = np.random.default_rng(seed)
    return [env.step(random_actions(env.action_masks(), rng)) for _ in range(20)]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_the_game_and_the_random_stream(game, clone):
    env = make(game, prune=True, reward="shaped", render_mode="ansi")
    env.reset(seed=3)
    run_on(env, 0)
    twin = clone(env)
    assert data_equivalence(run_on(env, 1), run_on(twin, 1))
    assert data_equivalence(env.reset(), twin.reset())


def test_a_state_carries_the_pruning_history_through_json(game):
    env, other = (make(game, prune=True, reward="shaped") for _ in range(2))
    env.reset(options={"deal": 3})
    observation, *_, info = run_on(env, 0)[-1]
    assert data_equivalence(
        other.set_state(json.loads(json.dumps(env.get_state()))), (observation, info)
    )
    assert other.get_state() == env.get_state()
    assert data_equivalence(run_on(env, 1), run_on(other, 1))


def test_a_state_of_format_1_opens():
    saved = json.loads((DATA / "state-1.json").read_text())
    env = make("needle", prune=True)
    assert env.set_state(saved["state"])[1]["deal"] == 7
    assert legal(env) == saved["pruned_moves"] != legal(make_board(saved["state"]["board"]))


def make_board(text):
    env = make("needle", prune=True)
    env.reset(options={"board": text})
    return env


junk = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=9), lambda inner: st.lists(inner)
)
long_histories = st.integers(0, 3000).map(lambda size: list(range(-size, size, 2)))


@given(st.sampled_from(["format_version", "game", "board", "deal", "seen"]), junk | long_histories)
def test_a_damaged_state_is_refused_or_harmless(key, value):
    env = make_at(reference.deal("needle", 1), prune=True)
    before = env.get_state()
    try:
        env.set_state(before | {key: value})
    except (TypeError, ValueError):
        assert env.get_state() == before
    assert env.board() == before["board"]
    assert all(step[0] in env.observation_space for step in run_on(env, 0))


def test_a_state_holds_the_rules_of_a_game_of_ones_own():
    rules = {"base": "needle", "reserve_limit": 12}
    env, other = make(rules, prune=True), make(make(rules).rules, prune=True)
    env.reset(seed=0)
    state = json.loads(json.dumps(env.get_state()))
    other.set_state(state)
    assert other.get_state() == state
    with pytest.raises(ValueError, match="reserve_limit = 12, not 11"):
        make(rules | {"reserve_limit": 11}).set_state(state)
    with pytest.raises(ValueError, match="of custom, not needle"):
        make("needle").set_state(state)


NEW_OPTIONS = {
    "game": "freecell",
    "observation": "grid",
    "reward": "win",
    "prune": True,
    "illegal_action": "raise",
    "deals": [1],
    "deal_order": "sequential",
    "head_start": 3,
    "boards": [],
    "render_mode": "ansi",
    "max_episode_steps": 7,
    "autoreset_mode": "Disabled",
    "num_threads": 2,
    "list_moves": False,
}


@pytest.mark.parametrize("name", NEW_OPTIONS)
def test_an_option_is_never_changed_in_name_alone(name):
    text = gym.make("SolitaireText-v0").unwrapped
    for env in make("needle"), gym.make_vec("Needle-v0", 2), text, Simulator("needle"):
        with pytest.raises(AttributeError, match=f"cannot set {name}"):
            setattr(env, name, NEW_OPTIONS[name])


@pytest.mark.parametrize("name", ["reward", "deals", "head_start", "illegal_action"])
def test_nor_is_it_through_gymnasiums_setters(name):
    envs = gym.make_vec("Needle-v0", 1, "sync")
    with pytest.raises(AttributeError, match=f"cannot set {name}"):
        envs.set_attr(name, [NEW_OPTIONS[name]])
    envs.set_attr("reward", "score")  # which it is already
