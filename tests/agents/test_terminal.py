import os
import re
import subprocess

import pytest
from PIL import Image

import reference
from reference import position, suit_run
from solitaire_agents import evaluate
from support import COMMAND, assert_refused, cli


def play(tmp_path, start, *lines):
    (tmp_path / "board").write_text(start.text())
    done = cli("play", start.game, "--board", tmp_path / "board", typed="\n".join(lines))
    assert done.code == 0
    return done.out


def test_moves_undo_and_restart(tmp_path):
    start = reference.deal("simple-simon", 1)
    out = play(
        tmp_path, start, "u", "9c-6", "8♣ 6", "2S4", "UNDO", "board", "restart", "b", "q", "9c-6"
    )
    assert "no move to undo" in out
    assert out.index(start.play("9C-6").play("8C-6").text()) < out.index(start.text())
    assert re.findall(r"Moves: (\d)", out) == list("012320")
    assert out.isascii() and "\x1b" not in out


def test_hints_win_the_game(tmp_path):
    start, lines = position("needle", "JS KS QS", "QH KH"), []
    while "You won" not in (out := play(tmp_path, start, *lines, "hint")):
        lines += ["hint", re.findall(r"Hint: (\S+)", out)[-1]]
        assert len(lines) < 40


def test_it_says_whether_the_position_can_be_won(tmp_path):
    assert "Yes, it can" in play(tmp_path, reference.deal("simple-simon", 1), "winnable")
    lost = play(tmp_path, reference.deal("simple-simon", 6), "w", "hint")
    assert "No, this position" in lost and "though this position cannot be won" in lost


NEEDLE = position("needle", "KH QH", "KD", reserve=f"{suit_run('S')} {suit_run('C', 'K', '9')}")


@pytest.mark.parametrize(
    ("start", "move", "rule"),
    [
        (NEEDLE, "ah-3", "nothing comes back"),
        (NEEDLE, "qh-1", "there already"),
        (NEEDLE, "kh-3", "Only a top card moves, and QH"),
        (NEEDLE, "qh-2", "other colour, and KD"),
        (NEEDLE, "9c-2", "one rank higher, and KD"),
        (NEEDLE, "qh-r", "reserve is full"),
        (position("needle", "QS", "KS"), "ks-f", "QS comes next"),
        (reference.deal("simple-simon", 1), "7d-10", "run of one suit.*8D lies on 7D"),
        (reference.deal("simple-simon", 1), "10c-f", "targets are 1, 2"),
        (NEEDLE, "zz-1", "must start with a card"),
        (NEEDLE, "[/bold] é", "not a move or a command"),
    ],
)
def test_a_refused_move_names_its_rule(tmp_path, start, move, rule):
    assert re.search(rule, play(tmp_path, start, move))


@pytest.mark.parametrize(
    ("settings", "colour", "symbols"),
    [({}, True, True), ({"NO_COLOR": "1"}, False, True), ({"LC_ALL": "C"}, True, False)],
)
def test_in_a_terminal(settings, colour, symbols):
    ours, theirs = pytest.importorskip("pty").openpty()
    plain = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    environment = plain | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"} | settings
    subprocess.run(
        [*COMMAND, "play", "needle", "--deal", "1"], input=b"", stdout=theirs, env=environment
    )
    os.close(theirs)
    shown = b""
    while b"quit" not in shown:
        shown += os.read(ours, 65536)
    os.close(ours)
    assert bool(re.search(rb"\x1b\[[\d;]+m", shown)) == colour
    assert ("♠".encode() in shown) == symbols == (not shown.isascii())


def test_watch_shows_the_game_that_eval_plays(game, tmp_path):
    moves = evaluate("pretrained", game, deals=[10001]).games[0]["moves"]
    out = cli("watch", game, "--agent", "pretrained", "--deal", 10001).out
    assert re.findall(r"Move \d+: (\S+) +\(\1 \d+%", out) == moves


@pytest.mark.parametrize("deal", [1, 46])
def test_watch_writes_a_frame_for_each_position(tmp_path, deal):
    moves = evaluate("heuristic", "simple-simon", deals=[deal]).games[0]["moves"]
    cli(
        "watch", "simple-simon", "--agent", "heuristic", "--deal", deal, "--gif", tmp_path / "a.gif"
    )
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == len(moves) + 1


def test_mistakes_get_one_message(tmp_path):
    (tmp_path / "board").write_text(": KS KS")
    assert_refused(cli("play", "needle", "--board", tmp_path / "board"), "board: line 1: KS")
    assert_refused(cli("play", "klondike"), "unknown game")
    assert_refused(cli("watch", "needle", "--agent", "random", "--deal", 0), "--deal")
