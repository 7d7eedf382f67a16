"""Agreement with what PySolFC, Freecell Solver and Solvitaire recorded."""

import json

from support import CONFORMANCE, conformance, legal, make, needs_conformance, play

pytestmark = needs_conformance


def started(row):
    env = make(row["game"], illegal_action="raise")
    env.reset(options={"deal": row["deal"]})
    return env


def test_deals():
    for row in conformance("deals"):
        assert started(row).board() == row["board"]


def test_playouts():
    for row in conformance("playouts"):
        env = started(row)
        for step in row["steps"]:
            assert legal(env) == step["legal"]
            if step["move"]:
                play(env, step["move"])
        assert env.board() == row["final_board"]


def test_wins():
    for row in conformance("wins"):
        env = started(row)
        infos = [play(env, move)[4] for move in row["moves"]]
        assert infos[-1]["is_success"]


def test_boards():
    env = make("simple-simon")
    for name, board in json.loads((CONFORMANCE / "boards/expected.json").read_text()).items():
        env.reset(options={"board": (CONFORMANCE / "boards" / name).read_text()})
        assert env.board() == board
