"""The "moves" observation."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from hypothesis import given
from hypothesis import strategies as st

from solitaire_env import Simulator, observation_layout
from solitaire_env.games import GAMES, find_game
from support import (
    any_rules,
    examples,
    make,
    played_into,
    randoms,
    reshuffled,
    spider_rules,
    wider_rules,
)

FIELDS = observation_layout("needle", "moves").fields
FAMILIES = ["SimpleSimonMoves-v0", "FreeCellMoves-v0", "KlondikeMoves-v0", "SpiderMoves-v0"]
all_rules = st.one_of(*(randoms.map(rules) for rules in (any_rules, wider_rules, spider_rules)))
hiding_rules = st.sampled_from(["klondike", "yukon", "spiderette", "spider"]) | st.one_of(
    randoms.map(lambda rng: wider_rules(rng, thoughtful=False)),
    randoms.map(lambda rng: spider_rules(rng, thoughtful=False)),
)


def by_name(observation):
    return dict(zip(FIELDS, observation.reshape(-1, len(FIELDS)).T, strict=True))


def test_each_game_has_an_id():
    for game in GAMES.values():
        env = gym.make(game.env_id.replace("-v0", "Moves-v0"))
        own = env.unwrapped
        assert (own.game, own.observation, own.prune, own.reward) == (
            game.name,
            "moves",
            True,
            "shaped",
        )
        assert env.action_space.n == (64 if len(game.deck) > 52 else 32)
        assert env.spec.max_episode_steps == game.move_limit


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("env_id", FAMILIES)
def test_gymnasium_checker_is_silent(env_id):
    check_env(gym.make(env_id).unwrapped, skip_render_check=True)


@examples(60)
@given(all_rules, randoms, st.booleans())
def test_it_lists_the_allowed_moves_and_plays_the_same_game(rules, rng, prune):
    listed = make(rules, observation="moves", prune=prune, reward="shaped", illegal_action="raise")
    plain = make(rules, prune=prune, reward="shaped")
    deal, game, size = {"deal": rng.randrange(1, 10**6)}, find_game(rules), listed.action_space.n
    shown, info = listed.reset(options=deal)
    plain.reset(options=deal)
    for _ in range(40):
        allowed = np.flatnonzero(plain.action_masks())
        count, fields = min(len(allowed), size), by_name(shown)
        assert shown in listed.observation_space and not shown.reshape(size, -1)[count:].any()
        assert len(set(info["moves"][:count]) & set(allowed)) == count
        assert (info["moves"][count:] == -1).all()
        for marks in info["action_mask"], listed.action_masks(), fields["is_move"]:
            assert np.array_equal(marks, np.arange(size) < count)
        assert (np.diff(fields["gain"][:count]) < 0.1).all()
        again = Simulator(rules).list_moves([plain.position()], [plain.action_masks()])
        assert data_equivalence((again[0][0], again[1][0]), (shown, info["moves"]), exact=True)
        if not count:
            break
        choice = rng.randrange(size)
        row = choice % count
        move = plain.action_to_move(info["moves"][row])
        assert (listed.action_to_move(choice), listed.move_to_action(move)) == (move, row)
        _, reward, ended, _, _ = plain.step(info["moves"][row])
        shown, *outcome, info = listed.step(choice)
        assert outcome == [reward, ended, False] and listed.board() == plain.board()
        gain = (reward - 2.5 * info["is_success"]) * len(game.deck) / 5
        if move != "deal" and fields["scores"][row] <= (game.foundation == "card"):
            assert fields["gain"][row] == pytest.approx(np.clip(gain, -4, 4), abs=1e-4), move


@examples(150)
@given(hiding_rules, randoms)
def test_no_row_and_no_order_tells_of_an_unseen_card(rules, rng):
    """Twins differ in their unseen cards, and are compared until one of those turns up."""
    simulator = Simulator(rules)
    position = simulator.deal([rng.randrange(1, 10**6)])
    for _ in range(60):
        twins = simulator.guess(simulator.observe(position, "cards").repeat(3, axis=0), seed=0)
        observations, moves = simulator.list_moves(np.concatenate([position, twins]))
        assert (observations == observations[0]).all() and (moves == moves[0]).all()
        if moves[0, 0] < 0:
            break
        position = simulator.step(position, [rng.choice(moves[0][moves[0] >= 0][:4])])[0]


@examples(30)
@given(st.sampled_from(["klondike", "yukon"]), randoms)
def test_nor_does_an_env_show_one(game, rng):
    here = played_into(game, rng)
    env = make(game, observation="moves", prune=True)
    shown = [env.reset(options={"board": one.text()}) for one in (here, reshuffled(here, rng))]
    assert data_equivalence(*shown, exact=True)


def test_the_fields_of_a_known_position():
    board = "Foundations: H-T C-K D-K S-J\nFreecells: QS\n: KS JH\n: KH\n: QH" + "\n:" * 5
    env = make("freecell", observation="moves", prune=True)
    fields = by_name(env.reset(options={"board": board})[0])

    def row(move, names):
        return [round(float(fields[name][env.move_to_action(move)]), 3) for name in names.split()]

    assert row("JH-F", "gain scores rank source_cards next_scoring") == [1, 1, 0.833, 0.125, 2]
    assert row("QS-2", "from_reserve reserve_fullness target_cards buried_change") == [
        1,
        0,
        0.125,
        0,
    ]
    assert row("QH-R", "to_reserve empties_column empty_columns urgency") == [1, 1, 3, 0.5]
    assert row("JH-4", "to_empty uncovered_takes empty_columns") == [1, 1, 2]
    with pytest.raises(ValueError, match="KS-2 is not in the list"):
        env.move_to_action("KS-2")


def test_moves_that_do_not_fit_are_the_last():
    board = (
        "Foundations: H-J C-J D-J S-J\n: KS\n: KH\n: KC\n: KD\n: QS\n: QH\n: QC\n: QD" + "\n:" * 5
    )
    env = make({"columns": 13}, observation="moves")
    env.reset(options={"board": board})
    assert (
        Simulator({"columns": 13}).masks([env.position()]).sum() == 60 and env.action_masks().all()
    )
    assert {env.action_to_move(row) for row in range(4)} == {"QS-F", "QH-F", "QC-F", "QD-F"}


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("env_id", ["NeedleMiniMoves-v0", "SpiderMoves-v0"])
def test_the_vector_env_equals_single_ones(env_id, mode):
    native = gym.make_vec(env_id, 5, autoreset_mode=mode, max_episode_steps=30, num_threads=2)
    singles = gym.make_vec(env_id, 5, "sync", {"autoreset_mode": mode}, max_episode_steps=30)
    assert data_equivalence(native.reset(seed=3), singles.reset(seed=3), exact=True)
    for turn, actions in enumerate(np.random.default_rng(0).integers(32, size=(100, 5))):
        native = copy.deepcopy(native) if turn == 50 else native
        assert data_equivalence(native.step(actions), singles.step(actions), exact=True)


def test_a_saved_state_gives_its_list_again_and_an_action_outside_is_refused():
    env, other = gym.make("NeedleMoves-v0").unwrapped, gym.make("NeedleMoves-v0").unwrapped
    env.reset(seed=0)
    shown, *_, info = [env.step(3) for _ in range(9)][-1]
    assert data_equivalence(other.set_state(env.get_state()), (shown, info), exact=True)
    with pytest.raises(ValueError, match="0 to 31"):
        env.step(32)
