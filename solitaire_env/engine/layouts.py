"""Laying out a position from its table of cards."""

from solitaire_env.cards import CARDS, NO_CARD, SECOND_DECK
from solitaire_env.engine.arrays import Table
from solitaire_env.engine.card_sets import (
    as_set,
    card_rows,
    count_cards,
    every_card,
    first_card,
    of_decks,
    only,
)
from solitaire_env.engine.dealing import close_reserve
from solitaire_env.engine.handling import clear, ties
from solitaire_env.engine.keys import find_key
from solitaire_env.engine.position import (
    ABOVE,
    BELOW,
    DEPTH,
    FACE_DOWN,
    Position,
    card_above,
    card_below,
    cards_in,
    cards_with,
    depth_of,
    pile_of,
    top_card,
)
from solitaire_env.engine.rules import NO_PILE, Rules
from solitaire_env.engine.stock import cards_drawn
from solitaire_env.runtime.jit import as_int, helper, large_helper


@large_helper
def set_out(position: Position, rules: Rules, cards: Table) -> bool:
    """Lay out a table of cards, which may hold anything. If it is tangled, lay out no card."""
    clear(position, rules)
    _copy_rows(position, cards)
    is_orderly = _read_sets(position, rules, cards)
    is_orderly = is_orderly and _read_piles(position, rules) and _read_links(position, rules)
    if is_orderly:
        find_key(position, rules)
        close_reserve(position, rules, cards_drawn(position))
    else:
        clear(position, rules)
    return is_orderly


@helper
def _copy_rows(position: Position, cards: Table) -> None:
    ours = position.cards.flat
    theirs = cards.flat
    if cards.shape[1] == FACE_DOWN:
        for cell in range(card_rows(position) * FACE_DOWN):
            ours[cell] = theirs[cell]
        return
    for card in range(card_rows(position)):
        first = card * (FACE_DOWN + 1)
        row = theirs[first], theirs[first + 1], theirs[first + 2], theirs[first + 3]
        first = card * FACE_DOWN
        ours[first], ours[first + 1], ours[first + 2], ours[first + 3] = row


@helper
def _read_sets(position: Position, rules: Rules, cards: Table) -> bool:
    """Returns whether the cards that have no neighbour are those that should have none."""
    every = every_card(position)
    gone = cards_in(position, rules.gone)
    tops = cards_with(position, ABOVE, NO_CARD)
    bottoms = cards_with(position, BELOW, NO_CARD)
    position.in_play = every & ~gone
    position.reserved = 0 if rules.reserve == NO_PILE else cards_in(position, rules.reserve)
    position.tops = tops & ~gone
    position.face_down, is_orderly = marked_face_down(position, cards)

    loose = gone | (0 if rules.cells == NO_PILE else position.reserved)
    is_orderly &= loose & tops & bottoms == loose
    is_orderly &= bottoms == cards_with(position, DEPTH, as_int(0))
    is_orderly &= count_cards(tops) == count_cards(bottoms)
    is_orderly &= position.face_down & gone == 0
    for number in range(CARDS, min(card_rows(position), SECOND_DECK)):  # which are of no card
        for field in range(cards.shape[1]):
            blank = position.cards[card_rows(position), field] if field < FACE_DOWN else 0
            is_orderly &= cards[number, field] == blank
    return bool(is_orderly)


@helper
def marked_face_down(position: Position, cards: Table) -> tuple[int, bool]:
    """The set of the cards that a table marks as face down, and whether each mark is 0 or 1."""
    if cards.shape[1] == FACE_DOWN:
        return only(position, NO_CARD), True
    cells = cards.flat
    marks = first = second = 0
    for card in range(CARDS):
        mark = as_int(cells[card * (FACE_DOWN + 1) + FACE_DOWN])
        marks |= mark
        first |= (mark & 1) << card
    for card in range(card_rows(position) - SECOND_DECK):
        mark = as_int(cells[(SECOND_DECK + card) * (FACE_DOWN + 1) + FACE_DOWN])
        marks |= mark
        second |= (mark & 1) << card
    return of_decks(position, first, second), marks | 1 == 1


@helper
def _read_piles(position: Position, rules: Rules) -> bool:
    """Returns whether each top card is the only one of some pile."""
    tops = position.tops
    while tops:
        card = first_card(tops)
        tops &= tops - 1
        pile = pile_of(position, card)
        if pile >= rules.gone or top_card(position, pile) != NO_CARD:
            return False
        position.top[pile] = NO_CARD if pile == rules.cells else card
        position.height[pile] += depth_of(position, card) + 1
    return True


@helper
def _read_links(position: Position, rules: Rules) -> bool:
    """Returns whether each card and the one below it agree on their pile, depths and links."""
    cards = every_card(position) & ~cards_with(position, BELOW, NO_CARD)
    built = joined = as_set(0)
    differences = 0
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        below = min(card_below(position, card), card_rows(position))
        differences |= card_above(position, below) ^ card
        differences |= pile_of(position, below) ^ pile_of(position, card)
        differences |= (depth_of(position, below) + 1) ^ depth_of(position, card)
        own_built, own_joined = ties(position, rules, card, below)
        built |= own_built
        joined |= own_joined
    position.built = built & ~position.reserved
    position.joined = joined & ~position.reserved
    return differences == 0
