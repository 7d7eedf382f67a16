"""Puzzles: their proofs, their files, and what an answer earns."""

import json
import signal
from collections import Counter

import pytest

import reference
from solitaire_agents import load_puzzles, puzzle_reward
from solitaire_agents.evaluation.replay import check_wins
from solitaire_agents.puzzles import lines, making
from solitaire_env.deals import DEAL_SETS
from solitaire_env.games import find_game
from support import assert_refused, cli, signal_when

SHIPPED = ["simple-simon", "needle", "simple-simon-mini", "needle-mini", "freecell"]


def position_of(rules, puzzle):
    """The board, as the slow reference has it."""
    piles = [line.partition(":") for line in puzzle["board"].splitlines()[1:]]
    reserve = "".join(cards for label, _, cards in piles if label)
    return reference.position(rules, *(c for label, _, c in piles if not label), reserve=reserve)


def check(rules, puzzle, proving):
    here, winning, losing = position_of(rules, puzzle), puzzle["winning"], puzzle["losing"]
    assert sorted(winning + losing) == sorted(here.moves())
    assert len({here.play(move).key() for move in here.moves()}) >= 3
    assert 1 <= len(winning) <= len(losing)
    assert puzzle["line"][0] in winning
    if proving:
        assert reference.replays(here, puzzle["line"])
        for move in losing + [one for one in winning if one != puzzle["line"][0]]:
            assert reference.brute_force(here.play(move), 10**5)[0] is (move in winning)


def rewards(puzzles, reply):
    columns = {key: [puzzle[key] for puzzle in puzzles] for key in puzzles[0]}
    return puzzle_reward([*map(reply, puzzles)], **columns, trainer_state=None)


def listed(puzzle):
    return puzzle["prompt"][-1]["content"].rpartition("Legal moves: ")[2].strip().split(", ")


def make(*more, count=20, game="needle-mini", out="out.jsonl"):
    return cli("puzzles", game, "--count", count, "--out", out, *more)


@pytest.mark.parametrize("game", SHIPPED)
@pytest.mark.slow
def test_the_shipped_puzzles_are_true(game):
    puzzles = load_puzzles(game, "test")
    assert len({one["deal"] for one in puzzles if one["deal"] in DEAL_SETS["test"]}) == 300
    check_wins(find_game(game), [(puzzle["board"], puzzle["line"]) for puzzle in puzzles])
    for puzzle in puzzles:
        check(game, puzzle, proving=game.endswith("mini"))


def test_the_shipped_puzzles_are_small():
    assert sum(path.stat().st_size for path in lines.SHIPPED.iterdir()) < 10**6


def test_no_place_in_the_list_is_better_than_chance():
    puzzles = [puzzle for game in SHIPPED for puzzle in load_puzzles(game)]
    chance = sum(len(one["winning"]) / len(listed(one)) for one in puzzles)
    for place in 0, 1, -1:
        assert abs(sum(rewards(puzzles, lambda one, at=place: listed(one)[at])) - chance) < 60


@pytest.mark.parametrize(
    ("reply", "earned"),
    [
        ("<answer>{win}</answer>", 1),
        ("Not {loss}.\nMove: {win}", 1),
        ("<think>{win}</think><answer>{loss}</answer>", 0),
        ("<answer>{win} or {loss}</answer>", 0),
        ("{all}", 0),
        ("<answer>{all}</answer>", 0),
        ("<think><answer>{win}</answer>", 0),
        ("", 0),
    ],
)
def test_only_one_winning_move_earns(reply, earned):
    def text(one):
        return reply.format(win=one["winning"][0], loss=one["losing"][0], all=" ".join(listed(one)))

    puzzles = load_puzzles("freecell")[:40]
    assert rewards(puzzles, text) == [earned] * 40
    assert (
        rewards(puzzles, lambda one: [{"role": "assistant", "content": text(one)}]) == [earned] * 40
    )


def test_a_missing_column_is_named():
    with pytest.raises(ValueError, match="needs board="):
        puzzle_reward(["QS-R"], game=["needle"], winning=[["QS-R"]])


def test_any_rules_give_true_puzzles_of_train_deals(scratch):
    keys = {"columns": 4, "ranks": 4, "reserve": "cells", "reserve_limit": 1, "build": "same-suit"}
    (scratch / "mine.toml").write_text("\n".join(f"{k} = {v!r}" for k, v in keys.items()))
    assert make(game="mine.toml", count=8).code == 0
    puzzles = load_puzzles("mine.toml", "out.jsonl")
    (scratch / "mine.toml").unlink()
    assert len({one["deal"] for one in puzzles if one["deal"] in DEAL_SETS["train"]}) == 8
    assert rewards(puzzles, lambda one: one["winning"][-1]) == [1] * 8
    for puzzle in puzzles:
        check(reference.Rules(**keys), puzzle, proving=True)


@pytest.mark.slow
def test_the_seed_alone_decides_the_file_even_after_a_kill(scratch):
    journal, count = scratch / "out.jsonl.partial", 60
    arguments = "puzzles", "needle-mini", "--count", count, "--out", "out.jsonl"
    signal_when(
        lambda: journal.exists() and journal.read_text().count("\n") > 2, signal.SIGKILL, *arguments
    )
    assert "Going on" in cli(*arguments).err and not journal.exists()
    make("--threads", 1, count=count, out="again.jsonl")
    make("--seed", 1, count=count, out="other.jsonl")
    assert (scratch / "out.jsonl").read_bytes() == (scratch / "again.jsonl").read_bytes()
    both = load_puzzles("needle-mini", "out.jsonl") + load_puzzles("needle-mini", "other.jsonl")
    assert max(Counter(one["deal"] for one in both).values()) == 1


def test_what_cannot_be_made_is_refused_and_nothing_is_lost(scratch, monkeypatch):
    assert_refused(make(game="klondike"), "unseen cards")
    assert_refused(make("--deals", "10001-10040"), r"ran out.*--count \d")
    assert make("--deals", "10001-10040", count=1).code == 0
    monkeypatch.setattr(making, "MOST_BARREN_DEALS", 5)
    (scratch / "easy.toml").write_text("columns = 13\nranks = 2")
    assert_refused(make(game="easy.toml"), "5 deals of .* gave no puzzle")
    assert len(load_puzzles("needle-mini", "out.jsonl")) == 1
    (scratch / "notes.jsonl").write_text('{"mine": 1}\n')
    assert_refused(make(out="notes.jsonl"), "would be overwritten")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"game": "needle"}, "puzzle of needle, not needle-mini"),
        ({"losing": []}, "share out the legal moves"),
        ({"line": []}, "does not start with a winning move"),
        ({"board": 7}, "board = 7"),
        ({"format_version": 2}, "upgrade"),
    ],
)
def test_a_bad_line_is_named(change, message, scratch):
    good = load_puzzles("needle-mini")[0]
    text = f"{json.dumps(good)}\r\n\r\n{json.dumps(good | {'mine': 1})}\r\n"
    (scratch / "file.jsonl").write_text(text, "utf-16", newline="")
    assert load_puzzles("needle-mini", "file.jsonl") == [good, good | {"mine": 1}]
    (scratch / "file.jsonl").write_text(text + json.dumps(good | change), newline="")
    with pytest.raises(ValueError, match=f"line 4: .*{message}"):
        load_puzzles("needle-mini", "file.jsonl")


def test_a_game_with_no_shipped_puzzles_says_which_have():
    with pytest.raises(ValueError, match="shipped for freecell, needle, "):
        load_puzzles("haystack")


@pytest.mark.parametrize(
    ("reply", "paid"),
    [
        ("<answer>4S-8</answer>\nThe next move: 3H-7", 1.0),
        ("Answer:\n```\n4S-8\n```", 1.0),
        ("3H-7 fails.\n4S-8", 1.0),
        ("First move: 3H-7\nThat fails.\nThe answer is 4S-8.", 0.0),
        ("[THINK]Maybe 4S-8, but let me check whether", 0.0),
        ("[THINK]Maybe 4S-8.", 0.0),
        ("[THINK]Maybe 4S-8", 0.0),
    ],
)
def test_only_an_answer_is_paid(reply, paid):
    puzzle = load_puzzles("needle")[0]
    assert puzzle_reward([reply], **{key: [value] for key, value in puzzle.items()}) == [paid]
