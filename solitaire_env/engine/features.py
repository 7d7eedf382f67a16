"""The "features" observation: what the card-graph network is told about each card.

After three indices, no field names a suit or a column, so what is learned about one carries over
to all. Most fields depend on the card's own pile alone. Those are kept as small whole numbers in
a cache, where a move rewrites only the piles that it touched. So are the fields that change only
when a card leaves or turns up.
"""

import numpy as np

from solitaire_env.cards import ACE, KING, NO_CARD, RANK, RANKS, SUIT
from solitaire_env.engine import covered_features, suit_features
from solitaire_env.engine import feature_fields as field
from solitaire_env.engine.arrays import FeatureBytes, Observation
from solitaire_env.engine.card_sets import (
    as_set,
    card_rows,
    count_cards,
    first_card,
    holds,
    one_deck_only,
    only,
    sets_by_card,
)
from solitaire_env.engine.moves import carried_cards, movable_cards
from solitaire_env.engine.position import Position, card_above, card_below, depth_of, top_card
from solitaire_env.engine.rewards import LOWER
from solitaire_env.engine.rules import NO_FIELD, NO_PILE, Rules
from solitaire_env.engine.view import unseen_cards
from solitaire_env.runtime.jit import as_int, helper, large_helper
from solitaire_env.runtime.prefetch import prefetch_cells

EVERY_PILE = -1  # as a set of piles
TURNED_UP = 1 << 30  # in such a set, it says that a card has turned up

_LOWER_OF_SUIT = LOWER & sets_by_card(lambda card, other: SUIT[other] == SUIT[card])


@large_helper
def write_features(
    position: Position, rules: Rules, cache: FeatureBytes, changed: int, out: Observation
) -> None:
    """Fill `out` from a view. The `cache` is up to date but for the set of piles `changed`."""
    width = cache.shape[1]
    prefetch_cells(cache, cache.size, 2 * cache.size)  # in a batch, that is the next game's
    _update_cache(position, rules, cache, changed)
    numbers = cache.flat
    scales = rules.feature_scales
    for cell in range(len(out)):
        out[cell] = np.float32(numbers[cell]) * scales[cell]
    _write_shared_fields(position, rules, width, out)
    if rules.stock_feature != NO_FIELD:
        covered_features.write_stock_fields(position, rules, width, out)
    if rules.suit_feature != NO_FIELD:
        suit_features.write_shares(position, rules, width, out)


@helper
def _update_cache(position: Position, rules: Rules, cache: FeatureBytes, changed: int) -> None:
    if changed == EVERY_PILE and (rules.hides or rules.talon != NO_PILE):
        _cache_face_down(position, rules, cache)
    movable = movable_cards(position, rules)
    piles = changed & ((2 << rules.gone) - 1)
    while piles:
        pile = first_card(piles)
        piles &= piles - 1
        if pile == rules.gone:
            _cache_gone(position, rules, cache)
        elif pile == rules.stock:
            _cache_stock(position, rules, cache)
        elif pile == rules.cells:
            cells = position.reserved
            while cells:
                _cache_pile(position, rules, pile, first_card(cells), movable, cache)
                cells &= cells - 1
        else:
            _cache_pile(position, rules, pile, top_card(position, pile), movable, cache)
    if changed & (TURNED_UP | 1 << rules.gone):
        if rules.face_down_feature != NO_FIELD:
            covered_features.cache_counts(position, rules, cache)
        if rules.suit_feature != NO_FIELD:
            suit_features.cache_unseen_neighbours(position, rules, cache)
    if rules.suit_feature != NO_FIELD:
        suit_features.cache_neighbours(position, rules, movable, cache)


@helper
def _write_shared_fields(position: Position, rules: Rules, width: int, out: Observation) -> None:
    """The fields that a move in any pile can change."""
    empty_columns = 0
    landing = as_set(0)
    for column in range(rules.columns):
        top = top_card(position, column)
        empty_columns += top == NO_CARD
        landing |= 0 if top == NO_CARD else rules.lands_on[top]
    has_reserve = rules.reserve != NO_PILE
    reserve_size = as_int(position.height[max(rules.reserve, 0)]) * (
        1 / max(rules.fullest_reserve, 1)
    )
    cards = position.in_play
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        row = np.uint16(card * width)  # unsigned, so no index below needs a check of its sign
        out[row + field.HAS_LANDING] = holds(landing, card)
        out[row + field.EMPTY_COLUMNS] = empty_columns / 4
        out[row + field.HAS_EMPTY_COLUMN] = empty_columns > 0
        if has_reserve:
            out[row + field.RESERVE_SIZE] = reserve_size
        following = len(out) + card * width  # the next game's, bit by bit, so that nothing waits
        prefetch_cells(out, following, following + width)


@large_helper
def _cache_gone(position: Position, rules: Rules, cache: FeatureBytes) -> None:
    """The cards that have left, and how far each of the others is from leaving."""
    first = rules.foundation_feature
    for card in range(card_rows(position)):
        if not holds(position.in_play, card):
            _blank(rules, cache, card, rules.gone)
            cache[card, field.GONE] = 1
        elif rules.foundation != NO_PILE:
            distance = count_cards(position.in_play & _LOWER_OF_SUIT[card])
            cache[card, first + field.FOUNDATION_DISTANCE] = distance
            cache[card, first + field.IS_NEXT] = distance == 0


@helper
def _blank(rules: Rules, cache: FeatureBytes, card: int, pile: int) -> None:
    for column in range(cache.shape[1]):
        cache[card, column] = 0
    cache[card, field.PILE] = pile
    cache[card, field.BELOW] = NO_CARD
    cache[card, field.ABOVE] = NO_CARD
    if rules.suit_feature != NO_FIELD:
        cache[card, rules.suit_feature + field.SUIT_UP] = NO_CARD
        cache[card, rules.suit_feature + field.SUIT_DOWN] = NO_CARD


@large_helper
def _cache_face_down(position: Position, rules: Rules, cache: FeatureBytes) -> None:
    """The unseen cards, which are in no pile; and a talon's, which lack some of a pile's fields."""
    cards = unseen_cards(position, rules) | (0 if rules.talon == NO_PILE else position.reserved)
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        _blank(rules, cache, card, rules.gone + 1)
        cache[card, field.RANK] = 1
        cache[card, field.IS_KING] = RANK[card] == KING
        cache[card, field.IS_ACE] = RANK[card] == ACE


@one_deck_only(inline=False)
def _cache_stock(position: Position, rules: Rules, cache: FeatureBytes) -> None:
    """A stock's cards do not cover each other, so what would say how they do is zero."""
    card = top_card(position, rules.stock)
    above = 0
    while card != NO_CARD:
        row = cache[card]
        for column in range(field.GONE, field.RESERVE_SIZE):
            row[column] = 0
        if rules.foundation != NO_PILE:
            row[rules.foundation_feature + field.COVERS_LOWER] = 0
            row[rules.foundation_feature + field.COVERS_LOWER_OF_SUIT] = 0
        if rules.face_down_feature != NO_FIELD:
            row[rules.face_down_feature + field.FACE_DOWN_BELOW] = 0
            row[rules.face_down_feature + field.TURNS_UP] = 0
        row[field.PILE] = rules.stock
        row[field.RANK] = 1
        row[field.IN_RESERVE] = 1
        row[field.BELOW] = card_below(position, card)
        row[field.ABOVE] = card_above(position, card)
        row[field.IS_KING] = RANK[card] == KING
        row[field.IS_ACE] = RANK[card] == ACE
        row[field.IS_BOTTOM] = row[field.BELOW] == NO_CARD
        row[field.IS_TOP] = above == 0
        row[field.IS_MOVABLE] = holds(position.tops, card)
        row[field.CARDS_ABOVE] = above
        row[field.CARDS_BELOW] = depth_of(position, card)
        card = card_below(position, card)
        above += 1


@large_helper
def _cache_pile(
    position: Position, rules: Rules, pile: int, top: int, movable: int, cache: FeatureBytes
) -> None:
    bottom = _cache_from_above(position, rules, top, cache)
    _cache_from_below(position, rules, pile, bottom, movable, cache)
    if rules.face_down_feature != NO_FIELD:
        covered_features.cache_covering(position, rules, pile, bottom, cache)
    if rules.suit_feature != NO_FIELD and pile < rules.columns:
        suit_features.cache_runs(position, rules, top, bottom, cache)


@helper
def _cache_from_above(position: Position, rules: Rules, card: int, cache: FeatureBytes) -> int:
    """What lies on each card, from the top of the pile downwards. Returns the bottom card."""
    carried = carried_cards(position, rules)
    bottom = NO_CARD
    cards = moves = breaks = 0
    highest = -RANKS
    while card != NO_CARD:
        row = cache[card]
        below = card_below(position, card)
        row[field.CARDS_ABOVE] = cards
        row[field.MOVES_TO_UNCOVER] = moves
        row[field.BREAKS_ABOVE] = breaks
        row[field.HIGHEST_ABOVE] = highest - RANK[card] if cards else 0
        cards += 1
        moves += not holds(carried, card)
        breaks += not holds(rules.parents[card], below)
        highest = max(highest, RANK[card])
        bottom = card
        card = below
    return bottom


@helper
def _cache_from_below(
    position: Position, rules: Rules, pile: int, card: int, movable: int, cache: FeatureBytes
) -> None:
    """Each card by itself and the cards under it, from the bottom of the pile upwards."""
    first = rules.foundation_feature
    has_reserve = rules.reserve != NO_PILE
    has_foundation = rules.foundation != NO_PILE
    below = NO_CARD
    beneath = 0
    breaks = 0
    while card != NO_CARD:
        row = cache[card]
        rank = RANK[card]
        above = card_above(position, card)
        parents = rules.parents[card]
        own_parents = rules.own_parents[card]
        deeper = beneath & ~only(position, below)
        breaks += (below != NO_CARD) & (not holds(parents, below))
        row[field.PILE] = pile
        row[field.BELOW] = below
        row[field.ABOVE] = above
        row[field.GONE] = 0
        row[field.RANK] = 1
        row[field.IS_KING] = rank == KING
        row[field.IS_ACE] = rank == ACE
        row[field.IS_TOP] = above == NO_CARD
        row[field.IS_BOTTOM] = depth_of(position, card) == 0
        row[field.IS_MOVABLE] = holds(movable, card)
        row[field.ON_PARENT] = holds(own_parents, below)
        row[field.ON_NEXT_RANK] = RANK[below] == rank + 1
        row[field.RANK_GAP] = 0 if below == NO_CARD else RANK[below] - rank
        row[field.CARDS_BELOW] = depth_of(position, card)
        row[field.BREAKS_BELOW] = breaks
        row[field.PARENTS_BELOW] = count_cards(parents & deeper)
        row[field.COVERS_OWN_PARENT] = own_parents & deeper != 0
        if has_reserve:
            row[field.IN_RESERVE] = pile == rules.reserve
        if has_foundation:
            row[first + field.COVERS_LOWER] = LOWER[card] & beneath != 0
            row[first + field.COVERS_LOWER_OF_SUIT] = _LOWER_OF_SUIT[card] & beneath != 0
        beneath |= only(position, card)
        below = card
        card = above
