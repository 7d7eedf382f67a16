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
    cards, count, nodes = tape.cards[page], tape.card_count[page], tape.nodes[page]
    rounds, own_rows = len(transposed.rounds), tape.own_rows
    groups, piles = tape.wiring.groups, pile_rows(tape.wiring)
    last, head, d_head = nodes[rounds], tape.head[page], scratch.head[0]
    d_nodes, d_messages = scratch.nodes[0, 0], scratch.nodes[0, 1]
    d_position, d_hidden, d_context = d_head[at.POSITION], d_head[at.VALUE], d_head[at.CONTEXT]
    zero_rows(d_nodes, 0, at.NODE_ROWS)
    for layer in range(len(d_head)):
        zero_rows(d_head[layer], 0, ROW_BLOCK)

    moves, move_count = tape.moves[page], len(d_logits)
    move_layer, choice_layer = tape.move_layer[page], tape.choice_layer[page]
    d_move, d_choice = scratch.move_layer[0], scratch.choice_layer[0]
    zero_rows(d_move, 0, move_count)
    zero_rows(d_choice, 0, move_count)
    for move in range(move_count):
        add_row(gradient.choice_out, 0, choice_layer, move, d_logits[move])
        add_row(d_choice, move, transposed.choice_out, 0, d_logits[move])
    _through_relu(d_choice, choice_layer, gradient.choice_bias, move_count)
    _product(gradient.choice, d_move, d_choice, move_layer, own_rows, transposed.choice, move_count)
    _through_relu(d_move, move_layer, d_context, move_count)
    for move in range(move_count):
        add_row(gradient.move_kind, as_int(moves[move, at.MOVE_KIND]), d_move, move, 1.0)
    _product(gradient.move, d_nodes, d_move, last, moves, transposed.move, move_count)

    position = head[at.POSITION]
    add_row(gradient.value_out, 0, head[at.VALUE], 0, d_value)
    add_row(d_hidden, 0, transposed.value_out, 0, d_value)
    _through_relu(d_hidden, head[at.VALUE], gradient.value_bias, 1)
    _product(gradient.value, d_position, d_hidden, position, own_rows, transposed.value, 1)
    _product(gradient.context, d_position, d_context, position, own_rows, transposed.context, 1)
    _through_relu(d_position, position, gradient.position_bias, 1)
    _product(
        gradient.position, d_nodes, d_position, last, tape.position_links, transposed.position, 1
    )
    for row in range(count):
        add_row(d_nodes, row, d_nodes, at.ALL_CARDS_ROW, layout.POSITION_SCALE)
        add_row(d_nodes, row, d_nodes, at.MOVABLE_CARDS_ROW, movable_share(cards, row))
    add_row(gradient.no_card, rounds, d_nodes, at.NO_CARD_ROW, 1.0)

    for index in range(rounds - 1, -1, -1):
        old, matrices, d_matrices = nodes[index], transposed.rounds[index], gradient.rounds[index]
        _gather_messages(d_messages, d_nodes, old, nodes[index + 1], cards, count)
        for group in range(groups):
            add_row(gradient.round_bias, index, d_messages, at.GROUP_ROWS + group, 1.0)
        zero_rows(d_nodes, at.NO_CARD_ROW, at.NODE_ROWS)
        for first, stop, row, links, rows in (
            (0, layout.RANK_UP, 0, cards, count),
            (layout.RANK_UP, layout.OWN_PILE, at.GROUP_ROWS, tape.rank_links, groups),
            (layout.OWN_PILE, layout.LINKS, at.PILE_ROWS, tape.pile_links, piles),
        ):
            d_out = d_messages[row:]
            _product(d_matrices[first:stop], d_nodes, d_out, old, links, matrices[first:stop], rows)
        for row in range(count):
            add_row(d_nodes, row, d_nodes, as_int(cards[row, at.CARD_GROUP]), layout.GROUP_SCALE)
            add_row(d_nodes, row, d_nodes, as_int(cards[row, at.CARD_PILE]), layout.GROUP_SCALE)
        add_row(gradient.no_card, index, d_nodes, at.NO_CARD_ROW, 1.0)

    _through_relu(d_nodes, nodes[0], gradient.embedding_bias, count)
    add_weight_gradient(gradient.embedding, d_nodes, tape.inputs[page], own_rows, count)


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
            after, before = simd.load(new, row, column), simd.load(old, row, column)
            passed = simd.where_greater(after, before, simd.load(d_new, row, column))
            simd.store(d_messages, row, column, passed)
        add_row(d_messages, as_int(cards[row, at.CARD_GROUP]), d_messages, row, 1.0)
        add_row(d_messages, as_int(cards[row, at.CARD_PILE]), d_messages, row, 1.0)
