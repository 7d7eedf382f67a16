import os
import random
import re
import subprocess

import pytest
import tomli_w
from hypothesis import given
from PIL import Image

import reference
from reference import Rules, position, suit_run
from solitaire_agents import evaluate
from solitaire_agents.networks.weights import PRETRAINED
from solitaire_env import __version__, deal_numbers
from solitaire_env.boards import read_board
from solitaire_env.games import find_game
from solitaire_env.words.refusals import why_refused
from support import (
    COMMAND,
    assert_refused,
    cli,
    played_into,
    positions,
    reshuffled,
    wider_positions,
)


def play(tmp_path, start, *lines):
    (tmp_path / "board").write_text(start.text())
    (tmp_path / "rules").write_text(tomli_w.dumps(find_game(start.game).rules))
    done = cli("play", tmp_path / "rules", "--board", tmp_path / "board", typed="\n".join(lines))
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
        (position("seahaven-towers", "KS QS"), "qs-2", "only a King"),
        (position("bakers-game", "KS QH", "KH KD"), "qh-2", "same suit, and KD"),
        (position("freecell", "QS", reserve="KS KH KD KC"), "qs-r", "fewer than 4"),
        (position(Rules(columns=4, reserve="cells", empty="none"), "KS"), "ks-r", "only gives"),
        (position(Rules(columns=4, empty="none"), "KS"), "ks-2", "takes no card"),
        (position(Rules(columns=4, move="run"), "KS QS"), "ks-f", "top card moves there"),
        (NEEDLE, "foo", "'foo' is not a move or a command.\n.*\nCommands"),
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
    assert bool(re.search(rb"\x1b\[[1-9][\d;]*m", shown)) == colour
    assert ("♠".encode() in shown) == symbols == (not shown.isascii())


def test_watch_shows_the_game_that_eval_plays(game, tmp_path):
    moves = evaluate("pretrained", game, deals=[10001]).games[0]["moves"]
    out = cli("watch", game, "--agent", "pretrained", "--deal", 10001).out
    assert re.findall(r"Move \d+: (\S+) +\(\1 \d+%.* value -?\d", out) == moves


@pytest.mark.parametrize("deal", [1, 46])
def test_watch_writes_a_frame_for_each_position(tmp_path, deal):
    moves = evaluate("heuristic", "simple-simon", deals=[deal]).games[0]["moves"]
    cli(
        "watch", "simple-simon", "--agent", "heuristic", "--deal", deal, "--gif", tmp_path / "a.gif"
    )
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == len(moves) + 1


def test_a_bare_card_plays_its_only_move_and_a_won_game_can_be_finished(tmp_path):
    start = position("beleaguered-castle", "QS KS", "KH")
    out = play(tmp_path, start, "qs", "kh", "rules", "finish", "ks", "finish")
    replies = [
        "QS has no move",
        "Say which move: KH-3",
        "You win when",
        "do not yet win",
        "type finish",
        "You won in 4",
    ]
    assert re.search(".*".join(replies), out, re.DOTALL)


def test_a_board_from_standard_input_may_be_followed_by_moves():
    start = reference.deal("klondike", 1)
    out = cli(
        "play", "klondike", "--board", "-", typed=f"{start.text()}{start.moves()[0]}\nboard"
    ).out
    assert start.play(start.moves()[0]).text(as_seen=True) in out
    assert set(re.search("In reach(.*)", out)[1].split()) == set(start.given())
    assert_refused(cli("play", "klondike", "--board", "-", typed="what"), "standard input")


@pytest.mark.parametrize("game", ["klondike", "yukon"])
def test_play_and_its_hints_show_nothing_unseen(tmp_path, game):
    for rng in map(random.Random, range(4)):
        here = played_into(game, rng)
        lines = [
            "hint",
            "board",
            "moves",
            "finish",
            *here.down,
            *(f"{card}-1" for card in here.down),
        ]
        assert play(tmp_path, here, *lines) == play(tmp_path, reshuffled(here, rng), *lines)
    assert "sees every card" in play(tmp_path, position(game, "<KS> QS"), "winnable")


def test_mistakes_get_one_message(tmp_path):
    (tmp_path / "board").write_text(": KS KS")
    assert_refused(cli("play", "needle", "--board", tmp_path / "board"), "board: line 1: KS")
    assert_refused(cli("eval", "needle"), "Missing option.*--agent")
    assert_refused(cli("play", "pyramid"), "unknown game")
    assert_refused(cli("watch", "needle", "--agent", "random", "--deal", 0), "--deal")


@given(positions() | wider_positions)
def test_every_illegal_move_has_a_reason(here):
    game, legal = find_game(here.game), here.moves()
    board = read_board(game, here.text())
    for action, move in enumerate(game.move_names):
        if move not in legal:
            assert not re.search("earlier position|empty columns", why_refused(board, action))


def test_moves_redo_new_and_save(scratch):
    start = reference.deal("freecell", 1)
    lines = [
        "moves",
        "6s-r",
        "2h-r",
        "restart",
        "redo",
        "save Mine.txt",
        "9c-r",
        "redo",
        "save board",
        "new 7",
        "b",
    ]
    out = play(scratch, start, *lines)
    assert sorted(re.search(r"(?m)^\w\w-\w .*", out)[0].split()) == start.moves()
    assert (scratch / "Mine.txt").read_text() == start.play("6S-R").text()
    assert "no move to redo" in out and "board exists already" in out
    assert reference.deal("freecell", 7).text() in out


def watched(*flags):
    out = cli("watch", "needle", *flags).out
    return re.findall(r"Move \d+: (\S+)", out), out


def test_watch_replays_a_result_starts_from_a_board_and_shows_a_beam(scratch):
    weaker = PRETRAINED / "needle-solver.safetensors"
    deal = deal_numbers("needle", "validation:medium")[0]
    result = evaluate(weaker, "needle", deals=[deal], beam=16)
    result.save("r.json")
    moves, out = watched("--result", "r.json", "--deal", deal)
    assert result.wins and moves == result.games[0]["moves"] and f"Deal {deal}, move 3" in out
    (scratch / "board").write_text(reference.deal("needle", deal).text())
    assert watched("--agent", weaker, "--board", "board", "--beam", 16)[0] == moves
    assert watched("--agent", weaker, "--board", "board")[0] != moves
    assert_refused(cli("watch", "needle", "--result", "r.json", "--deal", 1), "no game of deal 1")
    assert_refused(cli("watch", "needle", "--deal", 1), "either --agent or --result")


def test_the_version_and_the_games():
    assert cli("--version") == (0, f"solitaire-env {__version__}\n", "")
    assert [line.split()[0] for line in cli("games").out.splitlines()[2:]] == list(
        reference.SHIPPED | reference.WIDER | reference.SPIDERS
    )
