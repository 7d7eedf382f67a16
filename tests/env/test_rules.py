import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference
from reference import Rules, position, suit_run
from solitaire_env.games import find_game
from support import (
    deal_numbers,
    examples,
    games,
    legal,
    make,
    make_at,
    play,
    positions,
    wider_games,
    wider_positions,
)


@given(games | wider_games, deal_numbers)
def test_deals_match_the_reference(game, number):
    env = make(game)
    _, info = env.reset(options={"deal": number})
    assert env.board() == reference.deal(game, number).text()
    assert info["deal"] == (number if number < 2**63 else -1)


@pytest.mark.parametrize(
    "number",
    [1, 31999, 32000, 2**32, 2**32 + 5, 2**63 - 1, 2**63, pytest.param(7**9000, id="huge")],
)
def test_deals_at_the_edges(game, number):
    env = make(game, deals=[number])
    env.reset()
    assert env.board() == reference.deal(game, number).text()


@examples(300)
@given(
    positions() | st.builds(reference.deal, games, deal_numbers) | wider_positions,
    st.booleans(),
    st.randoms(use_true_random=True),
)
def test_play_matches_the_reference(here, prune, rng):
    env, seen = make_at(here, prune=prune), {here.key()}
    for _ in range(40):
        moves = here.pruned_moves(seen) if prune else here.moves()
        assert legal(env) == moves
        if not moves:
            break
        move, before = rng.choice(moves), here
        _, reward, terminated, _, info = play(env, move)
        here = here.play(move)
        seen.add(here.key())
        assert env.board() == here.text()
        assert (info["score"], info["is_success"]) == (here.score(), here.won())
        assert reward == here.score() - before.score()
        assert terminated == (not info["action_mask"].any())
    assert make_at(here).board() == here.text()


def simon(*columns):
    return make_at(position("simple-simon", *columns))


def test_simon_moves_any_part_of_a_suited_run():
    moves = legal(simon("KS QS JS TS", suit_run("S", "9")))
    assert {"KS-3", "QS-3", "JS-3", "TS-3", "9S-1", "5S-10"} <= set(moves)


def test_simon_never_moves_a_mixed_run_and_lands_on_any_suit():
    env = simon("KS QH", "KH", suit_run("S", "Q"), suit_run("H", "J"))
    assert not [move for move in legal(env) if move.startswith("KS")]
    assert {"QS-2", "JH-1"} <= set(legal(env))


def test_simon_ranks_do_not_wrap():
    env = simon("KS", suit_run("S", "Q"), "AH", suit_run("H", "K", "2"))
    assert not {"KS-2", "KS-3", "AH-1"} & set(legal(env))


def test_simon_neighbouring_suits_do_not_form_a_run():
    env = simon("AS KC", suit_run("S", "K", "2"), suit_run("C", "Q"))
    assert not [move for move in legal(env) if move.startswith("AS")]


def test_simon_removes_a_full_suit_at_once_and_keeps_what_was_under_it():
    env = simon("AH KS", suit_run("S", "Q"), suit_run("H", "K", "2"))
    _, reward, terminated, _, _ = play(env, "QS-1")
    assert env.board() == position("simple-simon", "AH", "", suit_run("H", "K", "2")).text()
    assert (reward, terminated) == (1, False)


def test_simon_keeps_a_mixed_run_from_king_to_ace():
    env = simon("KH", suit_run("S", "Q"), "KS", suit_run("H", "Q"))
    assert play(env, "QS-1")[4]["score"] == 2


def test_simon_removes_a_full_suit_on_loading():
    assert (
        simon(suit_run("S"), "KH", suit_run("H", "Q"))
        .board()
        .startswith("Foundations: H-0 C-K D-K S-K\n:\n")
    )


def test_a_column_can_reach_twenty_cards():
    env = simon("AH 2H 3H 4H 5H 6H 7H KH", suit_run("S", "Q"), "KS QH JH TH 9H 8H")
    play(env, "QS-1")
    assert len(env.board().splitlines()[1].split()) == 21


def test_needle_builds_down_in_alternate_colours_one_card_at_a_time():
    env = make_at(position("needle", "KS", "KH QS", "KD", reserve="QH"))
    assert {"QS-3", "QH-1", "QH-4"} <= set(legal(env))
    assert not {"QS-1", "QH-3", "KH-4", "QH-R"} & set(legal(env))


def test_needle_reserve_holds_eighteen():
    env = make_at(
        position("needle", "KH", "QH", reserve=f"{suit_run('S')} {suit_run('C', 'K', 'T')}")
    )
    play(env, "KH-R")
    assert "QH-R" not in legal(env)
    assert "KH-1" in legal(env)


def test_needle_foundations_take_the_next_card_only_when_asked_and_keep_it():
    env = make_at(position("needle", "QS", "KS"))
    assert "KS-F" not in legal(env)
    play(env, "QS-F")
    assert not [move for move in legal(env) if move.startswith("QS")]
    _, reward, terminated, _, info = play(env, "KS-F")
    assert (reward, terminated, info["is_success"], info["score"]) == (1, True, True, 52)


def test_a_whole_column_may_move_to_an_empty_one_unless_pruned(game):
    start = position(game, "KS", suit_run("S", "Q", "7"), suit_run("S", "6"))
    assert "KS-5" in legal(make_at(start))
    assert not {"KS-4", "KS-5"} & set(legal(make_at(start, prune=True)))


@pytest.mark.parametrize(
    ("start", "move"),
    [
        (position("needle", "KS"), "KS-F"),
        (position("simple-simon", "KS", suit_run("S", "Q")), "QS-1"),
    ],
)
@pytest.mark.parametrize(("reward", "least"), [("score", 1), ("win", 1), ("shaped", 2.5)])
def test_pruning_keeps_the_winning_move(start, move, reward, least):
    _, earned, terminated, _, info = play(make_at(start, prune=True, reward=reward), move)
    assert terminated and info["is_success"]
    assert least <= earned < least + 0.5


def test_pruning_stays_exact_in_a_long_game():
    here = position("needle", *(suit_run(suit, "K", "T") for suit in "CSHD"))
    path, tried = [(None, here)], {here.key()}
    while len(path) < 700:  # a depth-first walk, which outlasts any step limit
        onward = [move for move in path[-1][1].pruned_moves(tried) if move[-1] != "F"]
        if onward:
            path.append((onward[-1], path[-1][1].play(onward[-1])))
            tried.add(path[-1][1].key())
        else:
            path.pop()
    env, seen = make_at(here, prune=True), {here.key()}
    for move, here in path[1:]:
        play(env, move)
        seen.add(here.key())
        assert legal(env) == here.pruned_moves(seen)


@given(positions() | wider_positions, st.randoms(use_true_random=True))
def test_shaped_reward_is_a_change_in_the_documented_potential(here, rng):
    def worth(p):
        total = len(p.rules.deck()) - len(p.cards()) - 2 * len(p.down)
        is_stack = (p.rules.reserve, p.rules.foundation) == ("stack", "card")
        face_up = ([card for card in pile if card not in p.down] for pile in p.columns)
        for pile in (*face_up, p.reserve if is_stack else ()):
            for depth, card in enumerate(pile[1:], 1):
                if p.rules.foundation == "card":
                    total -= 0.5 * (min(map(reference.rank, pile[:depth])) < reference.rank(card))
                elif reference.is_run(pile[depth - 1 : depth + 1]):
                    total += 1
                elif reference.fits(p.game, card, pile[depth - 1]):
                    total += 0.4
        return 5 * total / len(p.rules.deck()) + 2.5 * p.won()

    env = make_at(here, reward="shaped")
    for _ in range(10):
        if moves := here.moves():
            move, before = rng.choice(moves), here
            here = here.play(move)
            assert play(env, move)[1] == pytest.approx(worth(here) - worth(before))


def test_a_buried_full_suit_leaves_when_it_is_uncovered_and_so_does_one_under_it():
    game = Rules(columns=4, foundation="suit", deal=[1] * 52)
    env = make_at(position(game, f"{suit_run('S')} {suit_run('C')} KH", suit_run("H", "Q")))
    assert play(env, "KH-3")[1] == 2


def test_a_run_moves_from_a_column_to_a_column_only():
    game = Rules(columns=4, move="run", reserve="stack", reserve_limit=9)
    moves = legal(make_at(position(game, "KS QS", reserve="KH QH")))
    assert {"KS-2", "QS-R", "QS-F", "QH-2"} <= set(moves)
    assert not {"KS-R", "KS-F", "KH-2", "QH-R"} & set(moves)


@given(wider_games, deal_numbers, st.data())
def test_head_starts_match_the_reference(game, number, data):
    ahead = data.draw(st.integers(0, find_game(game).score_to_make - 1))
    env = make(game, head_start=ahead)
    env.reset(options={"deal": number})
    assert env.board() == reference.deal(game, number, ahead).text()
    assert make_at(reference.deal(game, number, ahead)).board() == env.board()


def test_playing_a_stock_card_changes_which_others_are_in_reach():
    def in_reach(env):
        return {move[:2] for move in legal(env)}

    game = Rules(columns=4, reserve="stock", deal=["R"] * 8 + [1] * 44)
    env = make_at(position(game, reserve="KS QS JS TS 9S 8S 7S 6S"))
    assert in_reach(env) == {"JS", "8S", "6S"}
    play(env, "JS-1")
    assert in_reach(env) - {"JS"} == {"QS", "8S", "TS", "7S", "6S"}
    assert "Waste: KS QS\nTalon: TS 9S 8S 7S 6S\n" in env.board()


@pytest.mark.parametrize("observation", ["cards", "grid", "features"])
def test_a_pile_move_can_make_a_column_of_the_whole_deck(observation):
    rest = [card for card in reference.DECK if card not in ("KS", "QH")]
    here = position("yukon", " ".join([*rest[:25], "KS"]), " ".join(["QH", *rest[25:]]))
    env = make("yukon", observation=observation, render_mode="rgb_array")
    env.reset(options={"board": f"# every card is face up\n{here.text()}"})
    assert play(env, "QH-1")[0] in env.observation_space
    assert env.board().startswith(here.play("QH-1").text()) and env.render().shape[0] < 1000


def test_a_saved_history_prunes_the_moves_of_cards_that_have_not_moved_since():
    env = make("needle", prune=True)
    env.reset(options={"deal": 10001})
    first = env.get_state()
    move = legal(env)[0]
    play(env, move)
    env.set_state(first | {"seen": env.get_state()["seen"]})
    assert move not in legal(env)
