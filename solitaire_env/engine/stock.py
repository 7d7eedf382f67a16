"""The stock: one pile, whose face-up cards are the waste and whose face-down ones are the talon.

Drawing is no move. The cards that some number of draws would bring to the top of the waste are in
`position.tops`, and so can be played like any other top card.
"""

from solitaire_env.cards import NO_CARD
from solitaire_env.engine.card_sets import (
    count_cards,
    holds,
    one_deck_only,
    only,
)
from solitaire_env.engine.handling import flip
from solitaire_env.engine.keys import KEY_WORDS, key_without
from solitaire_env.engine.position import (
    ABOVE,
    BELOW,
    DEPTH,
    Position,
    card_above,
    card_below,
    depth_of,
    support,
    top_card,
)
from solitaire_env.engine.rules import Rules
from solitaire_env.runtime.jit import as_int, helper


@helper
def cards_drawn(position: Position) -> int:
    return count_cards(position.reserved & ~position.face_down)


def reachable_indices(draw_multiples: int, size: int, drawn: int) -> int:
    """The set of indices that come to the top of the waste, in this pass or in a later one."""
    waste_sizes = draw_multiples | draw_multiples << drawn | 1 << size
    return (waste_sizes >> 1) & ((1 << size) - 1)


in_reach = helper(reachable_indices)


@one_deck_only(inline=False)
def set_drawn(position: Position, rules: Rules, drawn: int) -> None:
    """Make the first `drawn` cards the waste, and number the cards from the stock's height."""
    index = as_int(position.height[rules.stock])
    card = top_card(position, rules.stock)
    reachable = in_reach(rules.draw_multiples, index, drawn)
    tops = 0
    talon = 0
    while card != NO_CARD:
        index -= 1
        position.cards[card, DEPTH] = index
        tops |= as_int(holds(reachable, index)) << card
        talon |= as_int(index >= drawn) << card
        card = card_below(position, card)
    position.tops = position.tops & ~position.reserved | tops
    flip(position, position.face_down & position.reserved ^ talon)


@one_deck_only(inline=False)
def take_from_stock(position: Position, rules: Rules, card: int) -> None:
    """Lift a card out, close the gap, and leave the card before it on top of the waste."""
    below = card_below(position, card)
    above = card_above(position, card)
    position.key = key_without(position, rules, card)
    if above == NO_CARD:
        position.top[rules.stock] = below
    else:
        position.key ^= (
            KEY_WORDS[above, card] ^ KEY_WORDS[above, support(rules, rules.stock, below)]
        )
    position.cards[above, BELOW] = below
    position.cards[below, ABOVE] = above
    position.cards[card, ABOVE] = NO_CARD
    position.height[rules.stock] -= 1
    position.reserved ^= only(position, card)
    position.tops ^= only(position, card)
    flip(position, position.face_down & only(position, card))
    set_drawn(position, rules, depth_of(position, card))
