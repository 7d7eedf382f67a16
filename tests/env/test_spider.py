"""The talon, and copies of cards."""

import itertools
import json
import re

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given

import reference
from solitaire_env import Simulator, SolitaireVectorEnv, observation_layout
from solitaire_env.games import find_game
from solitaire_env.players import PositionReader
from support import (
    CONFORMANCE,
    OBSERVATIONS,
    conformance,
    deal_numbers,
    examples,
    legal,
    make,
    make_at,
    needs_conformance,
    play,
    played_into,
    python,
    randoms,
    reshuffled,
    spider_games,
)

SMALL = {
    "columns": 4,
    "copies": 4,
    "suits": 1,
    "ranks": 2,
    "foundation": "suit",
    "reserve": "talon",
}


def board_of(env):
    return env.board().removesuffix("# every card is face up\n")


@needs_conformance
def test_deals_moves_and_wins_are_those_of_pysol():
    for recorded in conformance("playouts", CONFORMANCE / "spider"):
        env = make(CONFORMANCE / "spider" / f"{recorded['game']}.toml")
        info = env.reset(options={"deal": recorded["deal"]})[1]
        assert env.board().partition("\n")[2] == recorded["board"]
        for step in recorded["steps"]:
            assert legal(env) == step["legal"]
            info = play(env, step["move"])[4] if step["move"] else info
        assert info["is_success"] == recorded["won"]


@pytest.mark.parametrize("name", reference.SPIDERS)
def test_the_shipped_rules_are_the_references(name):
    assert find_game(name) == find_game(reference.SPIDERS[name])


@examples(60)
@given(spider_games, deal_numbers, randoms)
def test_play_matches_the_reference(game, number, rng):
    prune, kind = rng.random() < 0.5, rng.choice(OBSERVATIONS)
    ahead = rng.choice([0, rng.randrange(find_game(game).score_to_make)])
    env = make(game, prune=prune, observation=kind, reward="shaped", head_start=ahead)
    simulator, player = Simulator(game, "shaped"), PositionReader(find_game(game))
    here, (shown, info) = reference.deal(game, number, ahead), env.reset(options={"deal": number})
    seen = {here.key()}
    for _ in range(30):
        moves, position = here.pruned_moves(seen) if prune else here.moves(), env.position()[None]
        assert (board_of(env), legal(env), info["score"]) == (here.text(), moves, here.score())
        assert shown in env.observation_space
        assert np.array_equal(simulator.observe(position, kind)[0], shown)
        guessed = player.positions(shown[None], kind).reshape(1, -1)
        assert np.array_equal(simulator.observe(guessed, kind)[0], shown)
        if not moves:
            break
        action = env.move_to_action(move := rng.choice(moves))
        following, rewards, _ = simulator.step(position, [action])
        shown, reward, *_, info = env.step(action)
        assert np.array_equal(following[0], env.position()) and rewards[0] == pytest.approx(reward)
        seen.add((here := here.play(move)).key())
    assert np.array_equal(simulator.read([env.board()])[0], env.position())


@examples(40)
@given(spider_games, randoms)
def test_shuffling_the_unseen_cards_changes_nothing_until_one_turns_up(game, rng):
    here = played_into(game, rng)
    if here.rules.thoughtful:
        return
    options = {"observation": rng.choice(OBSERVATIONS), "reward": "shaped", "prune": True}
    options["render_mode"] = rng.choice(["ansi", "ansi", "rgb_array"])
    envs = [make(game, **options) for _ in range(2)]
    pairs = zip(envs, (here, reshuffled(here, rng)), strict=True)
    steps = [
        env.reset(options={"board": f"{one.text()}# every card is face up"}) for env, one in pairs
    ]
    for _ in range(8):
        first, second = (
            [*step[:-1], *step[-1].values(), env.render()]
            for env, step in zip(envs, steps, strict=True)
        )
        assert all(map(np.array_equal, first, second))
        if not (moves := legal(envs[0])):
            break
        after = here.play(move := rng.choice(moves))
        if (after.down, after.reserve) != (here.down, here.reserve):
            break
        here, steps = after, [play(env, move) for env in envs]


def test_a_guess_fills_the_columns_and_the_talon_evenly():
    simulator = Simulator("spider-2-suits")
    seen = simulator.observe(simulator.deal([10001]), "cards").repeat(400, axis=0)
    guesses = simulator.guess(seen, seed=0)
    assert np.array_equal(simulator.observe(guesses, "cards"), seen)
    next_cards = [board.splitlines()[1].split()[1] for board in simulator.boards(guesses)]
    assert len(set(next_cards)) == 26 and max(map(next_cards.count, next_cards)) < 35


def test_a_move_needs_its_column_only_where_copies_compete():
    env = make(SMALL | {"ranks": 3, "deal": [1, 2, 3, 4] * 3})
    env.reset(options={"board": ": KC JC QC\n: JC QC\n: KC\n:\n"})
    with pytest.raises(ValueError, match="1:QC-3 or 2:QC-3"):
        env.move_to_action("QC-3")
    with pytest.raises(ValueError, match="No QC can be seen in column 4"):
        env.move_to_action("4:QC-3")
    for text, move in (
        ("kc-4", "3:KC-4"),
        ("2: qc to 3", "2:QC-3"),
        ("QC from column 1 to KC", "1:QC-3"),
    ):
        assert env.action_to_move(env.move_to_action(text)) == move


@pytest.mark.parametrize(
    ("reply", "played"),
    [("<answer>deal</answer>", True), ("Hm.\nDeal.", True), ("I hate this deal.", False)],
)
def test_a_reply_deals_only_if_it_says_just_that(reply, played):
    env = gym.make("SolitaireText-v0", game="spider")
    assert env.reset(options={"deal": 10001})[1]["legal_moves"][-1] == "deal"
    assert env.step(reply)[4]["illegal_action"] != played


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"copies": 3}, "1, 2, 4 or 8"),
        ({"copies": 4}, "suits of at most 2, not 4"),
        ({"foundation": "card"}, "needs foundation = 'suit'"),
        ({"reserve": "stock"}, "needs reserve = 'talon' or 'none'"),
        ({"move": "pile"}, "other than 'pile'"),
        ({"reserve_limit": 2}, "needs reserve = 'stack'"),
        ({"deal": "R " * 65 + "1 " * 39}, "the most is 64"),
        ({"base": "needle", "deal_on_empty": True}, "needs reserve = 'talon'"),
    ],
)
def test_keys_that_do_not_go_together_are_named(keys, message):
    with pytest.raises(ValueError, match=message):
        find_game({"base": "spider"} | keys)


def test_a_third_copy_is_named_and_a_state_comes_back():
    env = make_at(here := reference.deal("spider", 10001), prune=True)
    card, other = (here.columns[column][-1][:2] for column in (0, 9))
    with pytest.raises(ValueError, match=f"{card} is already on line.* 2 copies"):
        env.reset(options={"board": here.text().removesuffix(f"{other}\n") + card})
    shown, moves = play(env, "deal")[0], legal(env)
    state = json.loads(json.dumps(env.get_state()))
    env.reset()
    assert np.array_equal(env.set_state(state)[0], shown) and legal(env) == moves


def test_two_decks_have_twice_the_moves_under_every_id():
    for name in "Solitaire-v0", "SolitaireText-v0":
        for game, limit in ("spider", 1000), ("spiderette", 500):
            assert gym.make(name, game=game).spec.max_episode_steps == limit
        assert gym.make(name, game="spider", max_episode_steps=500).spec.max_episode_steps == 500
    for envs in (
        gym.make_vec("Spider-v0", 1),
        gym.make_vec("Solitaire-v0", 1, game="spider"),
        SolitaireVectorEnv("spider", 1),
    ):
        idle = [envs.reset(seed=0)[1]["action_mask"].argmin()]
        assert [envs.step(idle)[3][0] for _ in range(1000)].index(True) == 999


def test_two_decks_play_the_same_without_the_compiler():
    code = """import gymnasium as gym, zlib
env = gym.make("solitaire_env:Spider1Suit-v0", prune=True, observation="features", reward="shaped")
info = env.reset(options={"deal": 40000})[1]
for turn in range(30):
    shown, reward, *_, info = env.step(info["action_mask"].nonzero()[0][-(turn % 9 == 8)])
    print(zlib.crc32(shown), round(reward, 6), env.unwrapped.get_state()["seen"])"""
    assert python(code) == python(code, NUMBA_DISABLE_JIT="1")


def test_the_features_tell_of_runs_of_unseen_cards_and_of_the_easiest_copy():
    env = make(
        {"base": "spider-2-suits", "suits": 2, "copies": 2, "ranks": 3, "columns": 4}
        | {"face_down": [1, 0, 0, 0], "deal": [1, 2, 3, 4] * 2 + ["R"] * 4},
        observation="features",
    )
    board = "Talon: <KH> <QH> <JH> <JH>\n: <KH> KC QH JC\n: QC JC\n: QC KC\n:\n"
    shape, fields = observation_layout(env.rules, "features")
    table = env.reset(options={"board": board})[0].reshape(shape)
    rows = [dict(zip(fields, row.tolist(), strict=True)) for row in table]
    at = {(row["pile"], 8 * row["cards_below"]): row for row in rows}
    king, loose_jack, queen, joined_jack = at[0, 1], at[0, 3], at[1, 0], at[1, 1]
    assert (queen["run_above"], joined_jack["run_below"], loose_jack["runs_below"]) == (
        1 / 8,
        1 / 8,
        2 / 8,
    )
    assert (king["can_shift"], at[0, 2]["can_shift"]) == (0, 1)
    assert (queen["landings"], queen["has_own_landing"], queen["takers"]) == (1 / 4, 1, 1 / 4)
    assert (queen["unseen_parents"], queen["unseen_own_parents"]) == (2 / 4, 0)
    assert (queen["is_suit_seen"], at[0, 2]["is_suit_seen"]) == (1, 0)
    assert rows[int(queen["suit_up"])] is at[2, 1] and rows[int(queen["suit_down"])] is loose_jack
    assert rows[int(loose_jack["suit_up"])] is at[2, 0] and king["suit_up"] == 52


@pytest.mark.parametrize(
    ("game", "ours", "theirs", "said"),
    [
        ("spider-1-suit", "C", "S", "spades as clubs"),
        ("spider-2-suits", "C", "S", "spades as clubs"),
        ("spider-2-suits", "CH", "SD", "diamonds as hearts and spades as clubs"),
        ("simple-simon-mini", "CSHD", "SCHD", "spades as clubs"),
    ],
)
def test_a_board_in_other_suits_is_read_in_ours(game, ours, theirs, said):
    env = make(game, head_start=int("spider" in game))
    env.reset(options={"deal": 1})
    board, letters = env.board(), str.maketrans(ours, theirs)
    other = re.sub(r"\b([A2-9TJQK][CSHD]|[CSHD]-)", lambda word: word[0].translate(letters), board)
    with pytest.warns(UserWarning, match=said):
        env.reset(options={"board": other})
    assert env.board() == board


def test_suits_that_the_rules_can_tell_apart_are_not_renamed():
    rules = {"columns": 4, "ranks": 2, "suits": 2}
    board = ": KC QS\n: KS\n: QC\n:\n"
    with pytest.warns(UserWarning, match="spades as hearts"):
        make(rules).reset(options={"board": board})
    with pytest.raises(ValueError, match="QS is already out of"):
        make(rules | {"build": "alternate-colour"}).reset(options={"board": board})


@pytest.mark.parametrize("talon", ["Talon: {}", "{}", "Talon:\n{}"])
def test_a_deal_typed_as_rows_of_ten_is_named(talon):
    deal = reference.deal("spider", 1)
    by_depth = itertools.zip_longest(*deal.columns, fillvalue="")
    *rows, cards = (" ".join(card[:2] for card in row) for row in [*by_depth, deal.reserve])
    text = "\n".join([*rows, talon.format(cards), ""])
    with pytest.raises(ValueError, match="by rows"):
        make("spider").reset(options={"board": text})
