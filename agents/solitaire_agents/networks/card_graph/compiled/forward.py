"""The network's value and move logits for one position."""

from solitaire_agents.networks.card_graph import layout
from solitaire_agents.networks.card_graph.compiled import simd
from solitaire_agents.networks.card_graph.compiled import tape as at
from solitaire_agents.networks.card_graph.compiled.arrays import (
    Actions,
    Features,
    Links,
    Logits,
    Matrices,
    Matrix,
    RowOf,
)
from solitaire_agents.networks.card_graph.compiled.layers import (
    add_row,
    dot,
    keep_active,
    linked_product,
    padded_rows,
    set_row,
    zero_rows,
    zero_spare_rows,
)
from solitaire_agents.networks.card_graph.compiled.tape import Tape
from solitaire_agents.networks.card_graph.layout import ROW_BLOCK, Weights, Wiring
from solitaire_env.cards import NO_CARD, TWO_DECKS
from solitaire_env.runtime.jit import as_int, helper, large_helper

_TOPS = TWO_DECKS + 1  # where the piles start in `Tape.row_of`


@large_helper
def forward(
    weights: Weights, tape: Tape, page: int, table: Features, actions: Actions, logits: Logits
) -> float:
    """Write a logit for each of `actions`, and return the value. `table` holds the features."""
    cards = tape.cards[page]
    nodes = tape.nodes[page]
    head = tape.head[page]
    count = _read_cards(tape.wiring, table, cards, tape.row_of[page], tape.inputs[page])
    tape.card_count[page] = count

    _dense(
        nodes[0], tape.inputs[page], tape.own_rows, weights.embedding, weights.embedding_bias, count
    )
    for index in range(len(weights.rounds)):
        _round(weights, tape, index, cards, count, nodes[index], nodes[index + 1])

    last = nodes[len(weights.rounds)]
    set_row(last, at.NO_CARD_ROW, weights.no_card, len(weights.rounds))
    zero_rows(last, at.ALL_CARDS_ROW, at.MOVABLE_CARDS_ROW + 1)
    for row in range(count):
        add_row(last, at.ALL_CARDS_ROW, last, row, layout.POSITION_SCALE)
        add_row(last, at.MOVABLE_CARDS_ROW, last, row, movable_share(cards, row))
    position = head[at.POSITION]
    value = head[at.VALUE]
    context = head[at.CONTEXT]
    _dense(position, last, tape.position_links, weights.position, weights.position_bias, 1)
    _dense(value, position, tape.own_rows, weights.value, weights.value_bias, 1)
    zero_rows(context, 0, ROW_BLOCK)
    linked_product(context, position, tape.own_rows, weights.context, 1)

    moves = tape.moves[page]
    move_layer = tape.move_layer[page]
    choice_layer = tape.choice_layer[page]
    move_count = len(actions)
    _read_moves(tape.wiring, table, tape.row_of[page], actions, moves)
    zero_spare_rows(move_layer, move_count)
    for move in range(move_count):
        set_row(move_layer, move, context, 0)
        add_row(move_layer, move, weights.move_kind, as_int(moves[move, at.MOVE_KIND]), 1.0)
    linked_product(move_layer, last, moves, weights.move, move_count)
    keep_active(move_layer, move_layer, move_count)
    _dense(choice_layer, move_layer, tape.own_rows, weights.choice, weights.choice_bias, move_count)
    for move in range(move_count):
        logits[move] = dot(choice_layer, move, weights.choice_out)
        logits[move] -= layout.SPLIT_COST * as_int(moves[move, at.MOVE_SPLITS])
    return dot(value, 0, weights.value_out)


@large_helper
def _dense(
    out: Matrix, source: Matrix, links: Links, weights: Matrices, bias: Matrix, rows: int
) -> None:
    for row in range(rows):
        set_row(out, row, bias, 0)
    zero_spare_rows(out, rows)
    linked_product(out, source, links, weights, rows)
    keep_active(out, out, rows)


@helper
def _round(
    weights: Weights,
    tape: Tape,
    index: int,
    cards: Links,
    count: int,
    old: Matrix,
    new: Matrix,
) -> None:
    matrices = weights.rounds[index]
    groups = tape.wiring.groups
    set_row(old, at.NO_CARD_ROW, weights.no_card, index)
    zero_rows(old, at.GROUP_ROWS, at.NODE_ROWS)
    for row in range(count):
        add_row(old, as_int(cards[row, at.CARD_GROUP]), old, row, layout.GROUP_SCALE)
        add_row(old, as_int(cards[row, at.CARD_PILE]), old, row, layout.GROUP_SCALE)

    # A group's or a pile's message to its cards is worked out once, in rows that `new` has free.
    zero_rows(new, at.GROUP_ROWS, at.NODE_ROWS)
    for group in range(groups):
        set_row(new, at.GROUP_ROWS + group, weights.round_bias, index)
    rank_matrices = matrices[layout.RANK_UP : layout.OWN_PILE]
    linked_product(new[at.GROUP_ROWS :], old, tape.rank_links, rank_matrices, groups)
    pile_matrices = matrices[layout.OWN_PILE :]
    linked_product(new[at.PILE_ROWS :], old, tape.pile_links, pile_matrices, pile_rows(tape.wiring))
    for row in range(count):
        set_row(new, row, new, as_int(cards[row, at.CARD_GROUP]))
        add_row(new, row, new, as_int(cards[row, at.CARD_PILE]), 1.0)
    zero_spare_rows(new, count)
    linked_product(new, old, cards, matrices[: layout.RANK_UP], count)

    for row in range(count):
        for column in range(0, new.shape[1], simd.LANES):
            messages = simd.load(new, row, column)
            active = simd.where_greater(messages, simd.constant(0.0), messages)
            simd.store(new, row, column, simd.load(old, row, column) + active)


@helper
def pile_rows(wiring: Wiring) -> int:
    """How many piles send messages. The unseen cards' is the one after those that have left."""
    return wiring.last_pile + (wiring.last_pile != wiring.piles)


@helper
def movable_share(cards: Links, row: int) -> float:
    return layout.GROUP_SCALE * as_int(cards[row, at.CARD_MOVABLE])


@helper
def _index(table: Features, card: int, field: int, highest: int) -> int:
    """An index field, kept in range whatever the observation holds."""
    value = table[card, field]
    return int(value) if 0 <= value <= highest else highest


@large_helper
def _read_cards(
    wiring: Wiring, table: Features, cards: Links, row_of: RowOf, inputs: Matrix
) -> int:
    """Give each card in play a row, with its inputs and links. Returns how many there are."""
    for cell in range(len(row_of)):
        row_of[cell] = at.NO_CARD_ROW if cell < _TOPS else NO_CARD
    count = 0
    for card in range(len(table)):
        if _index(table, card, layout.PILE_FIELD, wiring.last_pile) != wiring.piles:
            row_of[card] = count
            count += 1
    fields = wiring.inputs
    after_inputs = layout.FIRST_INPUT + wiring.inputs
    for card in range(len(table)):
        row = as_int(row_of[card])
        if row == at.NO_CARD_ROW:
            continue
        for field in range(fields):
            inputs[row, field] = table[card, layout.FIRST_INPUT + field]
        for field in range(fields, inputs.shape[1]):
            inputs[row, field] = 0
        pile = _index(table, card, layout.PILE_FIELD, wiring.last_pile)
        above = _index(table, card, layout.ABOVE_FIELD, len(table))
        links = cards[row]
        links[layout.ITSELF] = row
        links[layout.CARD_BELOW] = row_of[_index(table, card, layout.BELOW_FIELD, len(table))]
        links[layout.CARD_ABOVE] = row_of[above]
        for way in range(2):
            links[layout.SUIT_UP + way] = row_of[
                _index(table, card, after_inputs + way, len(table))
                if wiring.run_field
                else wiring.suit_links[way, card]
            ]
        links[at.CARD_GROUP] = at.GROUP_ROWS + wiring.group_of[card]
        links[at.CARD_PILE] = at.PILE_ROWS + pile
        links[at.CARD_MOVABLE] = table[card, layout.MOVABLE_FIELD] > 0
        is_top = (above == NO_CARD) & (pile < wiring.stacks)
        row_of[_TOPS + pile if is_top else len(row_of) - 1] = card  # the last cell is a spare
    for row in range(count, padded_rows(count)):
        for field in range(inputs.shape[1]):
            inputs[row, field] = 0
    return count


@large_helper
def _read_moves(
    wiring: Wiring, table: Features, row_of: RowOf, actions: Actions, moves: Links
) -> None:
    for move in range(len(actions)):
        card, target = divmod(as_int(actions[move]), wiring.targets)
        is_deal = card == len(table)  # which moves no card onto no card
        top = NO_CARD if is_deal else as_int(row_of[_TOPS + target])
        below = NO_CARD if is_deal else _index(table, card, layout.BELOW_FIELD, len(table))
        if is_deal or target >= wiring.columns:
            kind = layout.TO_FOUNDATION if target == wiring.foundation else layout.TO_RESERVE
        elif top == NO_CARD:
            kind = layout.EMPTY_COLUMN
        else:
            kind = (
                layout.SAME_SUIT
                if wiring.suit_of[top] == wiring.suit_of[card]
                else layout.OTHER_SUIT
            )
        moves[move, layout.MOVED] = row_of[card]
        moves[move, layout.LANDED_ON] = row_of[top]
        moves[move, layout.UNCOVERED] = row_of[below]
        moves[move, at.MOVE_KIND] = kind
        moves[move, at.MOVE_SPLITS] = False
        if wiring.run_field and not is_deal:
            joined = table[top, wiring.run_field] if kind == layout.SAME_SUIT else 0
            moves[move, at.MOVE_SPLITS] = table[card, wiring.run_field] > joined
