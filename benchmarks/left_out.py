"""How often the move list has no room for every move, in the shipped agents' own games."""

import numpy as np

from solitaire_agents import evaluate
from solitaire_agents.evaluation.tables import Table
from solitaire_env import Simulator
from solitaire_env.games import GAMES, Game

DEALS = "10001-10100"


def row(game: Game) -> list[str]:
    played = evaluate("pretrained", game, deals=DEALS).arrays("cards")
    is_full = played["masks"].sum(axis=1) > game.listed_moves
    simulator = Simulator(game)
    positions = simulator.guess(played["observations"][is_full], seed=0)
    _, moves = simulator.list_moves(positions, played["masks"][is_full])
    is_missed = np.all(moves != played["actions"][is_full, None], axis=1)
    return [game.title, *(f"{count:,}" for count in (len(is_full), is_full.sum(), is_missed.sum()))]


if __name__ == "__main__":
    rows = [row(game) for game in GAMES.values()]
    print(Table(["Game", "Positions", "Too many moves", "Its move left out"], rows).markdown())
