"""Agreement with what PySolFC, Freecell Solver and Solvitaire recorded."""

import json

import pytest

from solitaire_env.games import GAMES, find_game
from support import CONFORMANCE, DATA, ROOT, conformance, legal, make, needs_conformance, play

HELD_OUT = {path.stem: path for path in (ROOT / "benchmarks" / "held_out").glob("*.toml")}
WIDER = {
    path.stem: path for path in (CONFORMANCE / "wider").glob("*.toml") if path.stem not in GAMES
}


@pytest.fixture(
    params=[
        pytest.param(DATA / "conformance", id="sample"),
        pytest.param(CONFORMANCE, id="all", marks=needs_conformance),
    ]
)
def folder(request):
    return request.param


def started(row):
    env = make((HELD_OUT | WIDER).get(row["game"], row["game"]), illegal_action="raise")
    env.reset(options={"deal": row["deal"]})
    return env


def test_deals(folder):
    for row in conformance("deals", folder) + conformance("games/playouts", folder):
        assert started(row).board() == row["board"]


@pytest.mark.parametrize("name", ["playouts", "games/playouts", "wider/playouts"])
def test_playouts(folder, name):
    for row in conformance(name, folder):
        env = started(row)
        assert env.board() == row.get("board", env.board())
        for step in row["steps"]:
            assert legal(env) == step["legal"]
            if step["move"]:
                play(env, step["move"])
        assert env.board() == row["final_board"]


def test_wins(folder):
    for row in conformance("wins", folder):
        env = started(row)
        infos = [play(env, move)[4] for move in row["moves"]]
        assert infos[-1]["is_success"]


@needs_conformance
def test_rules_files():
    files = {path.stem: find_game(path) for path in (CONFORMANCE / "games").glob("*.toml")}
    assert len(files) == 11
    for name, game in files.items():
        assert game.rules == (GAMES.get(name) or find_game(HELD_OUT[name])).rules


@needs_conformance
@pytest.mark.parametrize("name", ["klondike", "klondike-draw-1", "yukon"])
def test_the_wider_rules_files(name):
    assert find_game(CONFORMANCE / "wider" / f"{name}.toml") == GAMES[name]


@needs_conformance
def test_boards():
    env = make("simple-simon")
    for name, board in json.loads((CONFORMANCE / "boards/expected.json").read_text()).items():
        env.reset(options={"board": (CONFORMANCE / "boards" / name).read_text()})
        assert env.board() == board
