"""The gradient of `forward`, layer by layer in reverse."""

from solitaire_agents.networks.card_graph import layout
from solitaire_agents.networks.card_graph.compiled import simd
from solitaire_agents.networks.card_graph.compiled import tape as at
from solitaire_agents.networks.card_graph.compiled.arrays import Links, Logits, Matrices, Matrix
from solitaire_agents.networks.card_graph.compiled.forward import movable_share, pile_rows
from solitaire_agents.networks.card_graph.compiled.layers import (
    add_row,
    add_source_gradient,
    add_weight_gradient,
    keep_active,
    zero_rows,
)
from solitaire_agents.networks.card_graph.compiled.tape import Tape
from solitaire_agents.networks.card_graph.layout import ROW_BLOCK, Weights
from solitaire_env.runtime.jit import as_int, helper, large_helper


@large_helper
def backward(
    transposed: Weights,
    gradient: Weights,
    tape: Tape,
    page: int,
    scratch: Tape,
    d_logits: Logits,
    d_value: float,
) -> None:
    """Add one position's share to `gradient`.

    `transposed` is the weights with each matrix transposed. `scratch` is a tape of one page, which
    takes the gradients of the layers.
    """
    d_nodes = scratch.nodes[0, 0]
    zero_rows(d_nodes, 0, at.NODE_ROWS)
    for layer in range(len(scratch.head[0])):
        zero_rows(scratch.head[0, layer], 0, ROW_BLOCK)

    _through_moves(transposed, gradient, tape, page, scratch, d_logits)
    _through_position(transposed, gradient, tape, page, scratch, d_value)
    for index in range(len(transposed.rounds) - 1, -1, -1):
        _through_round(transposed, gradient, tape, page, scratch, index)

    count = tape.card_count[page]
    _through_relu(d_nodes, tape.nodes[page, 0], gradient.embedding_bias, count)
    add_weight_gradient(gradient.embedding, d_nodes, tape.inputs[page], tape.own_rows, count)


@helper
def _through_moves(
    transposed: Weights, gradient: Weights, tape: Tape, page: int, scratch: Tape, d_logits: Logits
) -> None:
    """From the logits back to the cards of each move, and to the position's context."""
    moves = tape.moves[page]
    count = len(d_logits)
    move_layer = tape.move_layer[page]
    choice_layer = tape.choice_layer[page]
    d_move = scratch.move_layer[0]
    d_choice = scratch.choice_layer[0]
    zero_rows(d_move, 0, count)
    zero_rows(d_choice, 0, count)
    for move in range(count):
        add_row(gradient.choice_out, 0, choice_layer, move, d_logits[move])
        add_row(d_choice, move, transposed.choice_out, 0, d_logits[move])
    _through_relu(d_choice, choice_layer, gradient.choice_bias, count)
    _product(gradient.choice, d_move, d_choice, move_layer, tape.own_rows, transposed.choice, count)
    _through_relu(d_move, move_layer, scratch.head[0, at.CONTEXT], count)
    for move in range(count):
        add_row(gradient.move_kind, as_int(moves[move, at.MOVE_KIND]), d_move, move, 1.0)
    nodes = tape.nodes[page, len(transposed.rounds)]
    _product(gradient.move, scratch.nodes[0, 0], d_move, nodes, moves, transposed.move, count)


@helper
def _through_position(
    transposed: Weights, gradient: Weights, tape: Tape, page: int, scratch: Tape, d_value: float
) -> None:
    """From the value and the context back to the cards that they were pooled from."""
    own_rows = tape.own_rows
    hidden = tape.head[page, at.VALUE]
    position = tape.head[page, at.POSITION]
    d_hidden = scratch.head[0, at.VALUE]
    d_context = scratch.head[0, at.CONTEXT]
    d_position = scratch.head[0, at.POSITION]
    add_row(gradient.value_out, 0, hidden, 0, d_value)
    add_row(d_hidden, 0, transposed.value_out, 0, d_value)
    _through_relu(d_hidden, hidden, gradient.value_bias, 1)
    _product(gradient.value, d_position, d_hidden, position, own_rows, transposed.value, 1)
    _product(gradient.context, d_position, d_context, position, own_rows, transposed.context, 1)
    _through_relu(d_position, position, gradient.position_bias, 1)

    rounds = len(transposed.rounds)
    nodes = tape.nodes[page, rounds]
    d_nodes = scratch.nodes[0, 0]
    links = tape.position_links
    _product(gradient.position, d_nodes, d_position, nodes, links, transposed.position, 1)
    cards = tape.cards[page]
    for row in range(tape.card_count[page]):
        add_row(d_nodes, row, d_nodes, at.ALL_CARDS_ROW, layout.POSITION_SCALE)
        add_row(d_nodes, row, d_nodes, at.MOVABLE_CARDS_ROW, movable_share(cards, row))
    add_row(gradient.no_card, rounds, d_nodes, at.NO_CARD_ROW, 1.0)


@helper
def _through_round(
    transposed: Weights, gradient: Weights, tape: Tape, page: int, scratch: Tape, index: int
) -> None:
    """From the cards after one round of message passing, back to the cards before it."""
    cards = tape.cards[page]
    count = tape.card_count[page]
    old = tape.nodes[page, index]
    d_nodes = scratch.nodes[0, 0]
    d_messages = scratch.nodes[0, 1]
    _gather_messages(d_messages, d_nodes, old, tape.nodes[page, index + 1], cards, count)
    for group in range(tape.wiring.groups):
        add_row(gradient.round_bias, index, d_messages, at.GROUP_ROWS + group, 1.0)
    zero_rows(d_nodes, at.NO_CARD_ROW, at.NODE_ROWS)
    # The messages to the cards, to the groups of one rank, and to the piles.
    for first, stop, row, links, rows in (
        (0, layout.RANK_UP, 0, cards, count),
        (layout.RANK_UP, layout.OWN_PILE, at.GROUP_ROWS, tape.rank_links, tape.wiring.groups),
        (layout.OWN_PILE, layout.LINKS, at.PILE_ROWS, tape.pile_links, pile_rows(tape.wiring)),
    ):
        matrices = transposed.rounds[index][first:stop]
        d_matrices = gradient.rounds[index][first:stop]
        _product(d_matrices, d_nodes, d_messages[row:], old, links, matrices, rows)
    for row in range(count):
        add_row(d_nodes, row, d_nodes, as_int(cards[row, at.CARD_GROUP]), layout.GROUP_SCALE)
        add_row(d_nodes, row, d_nodes, as_int(cards[row, at.CARD_PILE]), layout.GROUP_SCALE)
    add_row(gradient.no_card, index, d_nodes, at.NO_CARD_ROW, 1.0)


@large_helper
def _through_relu(d_out: Matrix, out: Matrix, d_bias: Matrix, rows: int) -> None:
    keep_active(d_out, out, rows)
    for row in range(rows):
        add_row(d_bias, 0, d_out, row, 1.0)


@helper
def _product(
    d_weights: Matrices,
    d_source: Matrix,
    d_out: Matrix,
    source: Matrix,
    links: Links,
    transposed: Matrices,
    rows: int,
) -> None:
    add_weight_gradient(d_weights, d_out, source, links, rows)
    add_source_gradient(d_source, d_out, links, transposed, rows)


@helper
def _gather_messages(
    d_messages: Matrix, d_new: Matrix, old: Matrix, new: Matrix, cards: Links, count: int
) -> None:
    """The gradient of a round's messages to each card, group and pile, before the ReLU."""
    zero_rows(d_messages, at.GROUP_ROWS, at.NODE_ROWS)
    for row in range(count):
        for column in range(0, new.shape[1], simd.LANES):
            after = simd.load(new, row, column)
            before = simd.load(old, row, column)
            passed = simd.where_greater(after, before, simd.load(d_new, row, column))
            simd.store(d_messages, row, column, passed)
        add_row(d_messages, as_int(cards[row, at.CARD_GROUP]), d_messages, row, 1.0)
        add_row(d_messages, as_int(cards[row, at.CARD_PILE]), d_messages, row, 1.0)
