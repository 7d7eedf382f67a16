"""What a weights file holds of a card-graph network, or of a generalist. It needs no torch."""

from pathlib import Path

from solitaire_agents.networks.card_graph import transfer
from solitaire_agents.networks.card_graph.layout import weight_shapes
from solitaire_agents.networks.header import PREFIX, Header, Shapes, Trained
from solitaire_agents.networks.weights import checked_arrays, read_arrays, weights_path
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game, stored_keys


def fields_of(header: Header) -> tuple[str, ...]:
    """The features that the network reads."""
    return transfer.EVERY_FIELD if _is_generalist(header) else header.found_game().features


def shapes_of(header: Header) -> Shapes:
    weights = weight_shapes(fields_of(header), header.network.rounds, header.network.width)
    shapes = weights._asdict()
    if _is_generalist(header):
        shapes[transfer.CONDITIONING] = transfer.conditioning_shape(weights)
    return {PREFIX + name: shape for name, shape in shapes.items()}


def specialised(generalist: Trained, game: Game) -> Trained:
    """The ordinary network that a generalist is for one game."""
    own = generalist.own_names()
    changes = transfer.rule_inputs(game) @ own[transfer.CONDITIONING]
    arrays = transfer.specialised(own, changes, game)
    network = generalist.header.network.model_copy(update={"kind": "card-graph"})
    header = generalist.header.model_copy(update=stored_keys(game) | {"network": network})
    return Trained(header, {PREFIX + name: array for name, array in arrays.items()})


def read_graph(game: Game, source: str | Path) -> Trained:
    """Weights for a `CardGraph` of this game, or for a subclass of it."""
    path = weights_path(game, source)
    header, arrays = read_arrays(path, Header)
    is_stock = header.network.kind in ("card-graph", "generalist") and not header.edited
    trained = Trained(header, checked_arrays(path, arrays, shapes_of(header) if is_stock else {}))
    if _is_generalist(header):
        trained = specialised(trained, game)
    game.check_same(trained.header.found_game(), f"{path} was trained on")
    rounds = trained.own_names().get("rounds")
    if rounds is None or rounds.ndim != 4:
        raise BadValueError(f"{source} holds no card-graph network")
    return trained


def _is_generalist(header: Header) -> bool:
    return header.network.kind == "generalist"
