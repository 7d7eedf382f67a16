"""Reading the weights of any kind of network, checked against what their header says."""

from pathlib import Path

from solitaire_agents.networks.header import Arrays, Header, Trained
from solitaire_agents.networks.kinds import kind_of
from solitaire_agents.networks.weights import checked_arrays, read_arrays, weights_path
from solitaire_env.games import Game


def read_weights(game: Game, source: str | Path) -> Trained:
    """Weights that play this game."""
    path = weights_path(game, source)
    trained = for_game(read_any_weights(path), game)
    game.check_same(trained.header.found_game(), f"{path} was trained on")
    return trained


def read_any_weights(path: Path) -> Trained:
    header, arrays = read_arrays(path, Header)
    return Trained(header, checked_weights(path, header, arrays))


def for_game(trained: Trained, game: Game) -> Trained:
    """A generalist's weights for this game; any others as they are."""
    return kind_of(trained.header.network).for_game(trained, game)


def checked_weights(path: Path, header: Header, arrays: Arrays) -> Arrays:
    """The network's own arrays, if they are what the header describes."""
    shapes = {} if header.edited else kind_of(header.network).shapes(header)
    return checked_arrays(path, arrays, shapes)
