"""What simple players score on the shipped puzzles, and how fast puzzles are found on one core."""

import argparse
import time

import numpy as np

from solitaire_agents import load_agent, load_puzzles
from solitaire_agents.evaluation.intervals import wilson_interval
from solitaire_agents.evaluation.journal import Journal
from solitaire_agents.evaluation.tables import Table
from solitaire_agents.puzzles.making import make_puzzles
from solitaire_env import Simulator
from solitaire_env.games import find_game

GAMES = ("simple-simon", "needle", "simple-simon-mini", "needle-mini", "freecell")


def scores(game):
    """How many puzzles each player solves. For random play, that is the expected number."""
    puzzles, simulator = load_puzzles(game, "test"), Simulator(game)
    lists = [one["prompt"][0]["content"].rpartition("moves: ")[2].split(", ") for one in puzzles]
    moves = {"First listed": [listed[0] for listed in lists]}
    positions = simulator.read([one["board"] for one in puzzles])
    for name in "heuristic", "pretrained":
        actions = load_agent(game, name)(positions, simulator.masks(positions))
        moves[name.title()] = np.array(game.move_names)[actions]
    chances = (len(one["winning"]) / len(one["winning"] + one["losing"]) for one in puzzles)
    solved = {"Random": sum(chances)} | {
        name: sum(move in one["winning"] for move, one in zip(chosen, puzzles, strict=True))
        for name, chosen in moves.items()
    }
    return {
        name: "{:.1%} ({:.0%} to {:.0%})".format(
            count / len(puzzles), *wilson_interval(count, len(puzzles))
        )
        for name, count in solved.items()
    }


def rate(game, count):
    make_puzzles(game, 1, "train", 1, 1, Journal(None))  # which compiles
    began = time.process_time()
    make_puzzles(game, count, "train", 0, 1, Journal(None))
    return count / (time.process_time() - began)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="how many puzzles to time")
    count = parser.parse_args().count
    rows = [
        {"Game": game.title, **scores(game), "Found a CPU second": f"{rate(game, count):.1f}"}
        for game in map(find_game, GAMES)
    ]
    print(Table(list(rows[0]), [list(row.values()) for row in rows]).markdown())
