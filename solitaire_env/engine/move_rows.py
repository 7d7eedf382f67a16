"""What one row of the move list says about its move.

Each move is played on a copy of the player's view, so a row cannot tell of an unseen card. Where
a move would turn one up, the copy's column is left with a height and no top card.
"""

import functools
from typing import Any, TypeAlias

import numpy as np

from solitaire_env.cards import ACES, NO_CARD, RANK
from solitaire_env.engine import move_fields as field
from solitaire_env.engine.arrays import Observation
from solitaire_env.engine.card_sets import (
    as_set,
    card_rows,
    count_cards,
    first_card,
    holds,
    one_deck_only,
    only,
    set_dtype,
)
from solitaire_env.engine.moves import (
    carried_cards,
    movable_cards,
    move_cards,
    next_for_foundations,
)
from solitaire_env.engine.position import (
    Position,
    card_above,
    card_below,
    cards_in,
    depth_of,
    pile_of,
    top_card,
)
from solitaire_env.engine.rewards import FACE_DOWN_COST, blockers_after, progress
from solitaire_env.engine.rules import MOST_TARGETS, NO_PILE, Rules
from solitaire_env.runtime.jit import as_int, helper, record
from solitaire_env.runtime.stack import copy_into, scratch_like

_MANY_STUCK = 8
_URGENT_RANKS = 4  # a card this many ranks from its foundation's top has no urgency


@functools.cache
def survey_type(rows: int) -> np.dtype[Any]:
    cards = set_dtype(rows)
    return record(
        [
            ("piles", cards, (MOST_TARGETS + 1,)),  # the cards that can be seen in each pile
            ("unseen", np.int64, (MOST_TARGETS,)),  # and how many cannot
            ("landing", cards),  # the cards that have a parent on top of a column
            ("blockers", np.int64),
            ("progress", np.float64),
            ("present", np.float32, (field.WIDTH,)),  # a row with the fields of the position itself
            ("before", np.float32, (field.WIDTH,)),  # what a row's changes start from; else 0
        ]
    )


Survey: TypeAlias = Any  # one such record: what all the rows of one position start from


@helper
def take_survey(view: Position, rules: Rules, blockers: int, survey: Survey) -> None:
    for pile in range(rules.gone):
        survey.piles[pile] = cards = cards_in(view, pile)
        survey.unseen[pile] = as_int(view.height[pile]) - count_cards(cards)
    survey.landing, joining = _landing_cards(view, rules)
    survey.blockers = blockers
    survey.progress = progress(view, rules, blockers)
    _clear(survey.present)
    _describe_position(view, rules, survey, survey.landing, joining, survey.present)
    survey.present[field.PROGRESS] = survey.progress
    for column in range(field.FIRST_CHANGE, field.WIDTH):
        survey.before[column] = survey.present[column]


@helper
def _clear(row: Observation) -> None:
    for column in range(field.WIDTH):
        row[column] = 0
    row[field.IS_MOVE] = 1


@helper
def describe_move(
    view: Position, rules: Rules, survey: Survey, card: int, target: int, row: Observation
) -> None:
    """Fill in a row, with counts in place of changes. The row of a deal shows the present."""
    if card == card_rows(view):
        for column in range(field.WIDTH):
            row[column] = survey.present[column]
        row[field.IS_DEAL] = 1
    else:
        _clear(row)
        _play_and_describe(view, rules, survey, card, target, row)


@helper
def _play_and_describe(
    view: Position, rules: Rules, survey: Survey, card: int, target: int, row: Observation
) -> None:
    after = scratch_like(view)
    copy_into(after, view)
    move_cards(after, rules, card, target)
    landing, joining = _landing_cards(after, rules)
    source = pile_of(view, card)
    moved = _moved_cards(view, rules, card)
    _describe_cards(view, after, rules, card, target, moved, row)
    if target != rules.foundation:
        _describe_target(view, rules, survey, target, row)

    survey.piles[source] ^= moved  # as they are after the move, until they are put back below
    survey.piles[target] ^= moved
    if source != rules.stock and source != rules.cells:
        _describe_source(view, after, rules, survey.piles[source], landing, card, row)
    _describe_position(after, rules, survey, landing, joining, row)
    survey.piles[source] ^= moved
    survey.piles[target] ^= moved

    blockers = blockers_after(after, rules, survey.blockers, card, survey.piles[target])
    deck = count_cards(rules.deck)
    reached = progress(after, rules, blockers)
    if rules.hides:
        unturned = _unturned_cards(after, rules)
        reached += FACE_DOWN_COST * unturned / deck
        row[field.FACE_DOWN] -= unturned
    row[field.COVERS_LOWER] = holds(blockers, card)
    row[field.GAIN] = (reached - survey.progress) * deck
    row[field.PROGRESS] = reached


@helper
def _unturned_cards(after: Position, rules: Rules) -> int:
    """How many unseen cards the move would have turned up, had it been played in the real game."""
    count = 0
    for column in range(rules.columns):
        count += top_card(after, column) == NO_CARD and after.height[column] > 0
    return count


@helper
def _moved_cards(view: Position, rules: Rules, card: int) -> int:
    cards = only(view, card)
    if pile_of(view, card) < rules.columns:
        while card_above(view, card) != NO_CARD:
            card = card_above(view, card)
            cards |= only(view, card)
    return cards


@helper
def _landing_cards(position: Position, rules: Rules) -> tuple[int, int]:
    """The cards that could land on some column's top card, and those that would join its suit."""
    landing = joining = as_set(0)
    tops = position.tops & ~position.reserved
    while tops:
        landing |= rules.lands_on[first_card(tops)]
        joining |= rules.joins[first_card(tops)]
        tops &= tops - 1
    return landing, joining


@helper
def _describe_cards(
    view: Position,
    after: Position,
    rules: Rules,
    card: int,
    target: int,
    moved: int,
    row: Observation,
) -> None:
    row[field.SCORES] = after.in_play != view.in_play
    row[field.TO_RESERVE] = target == rules.reserve and rules.talon == NO_PILE
    row[field.TO_EMPTY] = target < rules.columns and view.height[target] == 0
    row[field.JOINS_SUIT] = holds(after.joined, card)
    row[field.FROM_RESERVE] = holds(view.reserved, card)
    row[field.LEAVES_PARENT] = holds(view.built, card)
    row[field.SPLITS_SUIT] = holds(view.joined, card)
    row[field.RANK] = RANK[card]
    row[field.CARDS] = count_cards(moved)
    row[field.URGENCY] = _urgency(view, rules, moved)


@helper
def _describe_source(
    view: Position,
    after: Position,
    rules: Rules,
    left: int,
    landing: int,
    card: int,
    row: Observation,
) -> None:
    """`left` is the set of the cards that can still be seen in the pile."""
    below = card_below(view, card)
    depth = depth_of(view, card)
    is_face_down = below == NO_CARD or holds(view.face_down, below)
    row[field.TURNS_UP] = depth > 0 and is_face_down
    row[field.EMPTIES_COLUMN] = depth == 0 and not holds(view.reserved, card)
    row[field.SOURCE_CARDS] = depth
    row[field.SOURCE_BREAKS] = count_cards(left & ~after.built)
    row[field.SOURCE_STUCK] = count_cards(left & ~carried_cards(after, rules) & ~landing)
    row[field.SOURCE_URGENCY] = _urgency(after, rules, left)
    if below != NO_CARD:
        movable = movable_cards(after, rules)
        row[field.UNCOVERED_CAN_MOVE] = left & movable & ~after.built & landing != 0
        row[field.UNCOVERED_TAKES] = rules.lands_on[below] & movable & ~after.built != 0


@helper
def _describe_target(
    view: Position, rules: Rules, survey: Survey, target: int, row: Observation
) -> None:
    cards = survey.piles[target]
    heads = cards & ~carried_cards(view, rules)
    row[field.TARGET_CARDS] = view.height[target]
    row[field.TARGET_BREAKS] = count_cards(cards & ~view.built)
    row[field.TARGET_STUCK] = count_cards(heads & ~survey.landing)
    row[field.TARGET_URGENCY] = _urgency(view, rules, cards)
    row[field.COVERED_COULD_MOVE] = heads & movable_cards(view, rules) & survey.landing != 0


@helper
def _describe_position(
    after: Position, rules: Rules, survey: Survey, landing: int, joining: int, row: Observation
) -> None:
    """A column's *stuck* cards head a unit that has nowhere to land."""
    stuck = after.in_play & ~carried_cards(after, rules) & ~landing
    empty_columns = free_columns = 0
    fewest_stuck = _MANY_STUCK
    columns = (1 << rules.columns) - 1
    while columns:
        column = first_card(columns)
        columns &= columns - 1
        is_empty = after.height[column] == 0
        count = count_cards(survey.piles[column] & stuck) + survey.unseen[column]
        count += _MANY_STUCK * is_empty
        empty_columns += is_empty
        free_columns += count == 0
        fewest_stuck = min(fewest_stuck, count)

    can_land = movable_cards(after, rules) & landing
    in_columns = after.in_play & ~after.reserved & ~after.face_down
    row[field.JOINING] = count_cards(can_land & joining & ~after.joined)
    row[field.BUILDING] = count_cards(can_land & ~after.built)
    row[field.SHIFTING] = count_cards(can_land & after.built)
    row[field.EMPTY_COLUMNS] = empty_columns
    row[field.FREE_COLUMNS] = free_columns
    row[field.FEWEST_STUCK] = fewest_stuck
    row[field.WITH_LANDING] = count_cards(landing & in_columns & ~after.built)
    row[field.BREAKS] = count_cards(in_columns & ~after.built)
    row[field.FACE_DOWN] = count_cards(after.face_down & ~after.reserved)
    if rules.reserve != NO_PILE:
        held = np.float32(after.height[rules.reserve])
        row[field.RESERVE_FULLNESS] = held / np.float32(max(rules.fullest_reserve, 1))
    if rules.foundation != NO_PILE:
        _describe_foundations(after, rules, row)


@one_deck_only()
def _describe_foundations(after: Position, rules: Rules, row: Observation) -> None:
    """How near the cards are that the foundations want next. Unseen ones are left out."""
    wanted = next_for_foundations(after)
    row[field.NEXT_SCORING] = count_cards(wanted & after.tops)
    buried = 0
    while wanted:
        card = first_card(wanted)
        wanted &= wanted - 1
        pile = pile_of(after, card)
        if pile < rules.gone and pile != rules.stock and pile != rules.cells:
            buried += as_int(after.height[pile]) - 1 - depth_of(after, card)
    row[field.BURIED] = buried


@one_deck_only(0.0)
def _urgency(position: Position, rules: Rules, cards: int) -> float:
    """1 for each of these cards that is next for a foundation, 0.5 for the one after, and so on."""
    if rules.foundation == NO_PILE:
        return 0.0
    wanted = next_for_foundations(position)
    total = 0
    for _ in range(_URGENT_RANKS):
        total = 2 * total + count_cards(cards & wanted)
        wanted = (wanted << 1) & ~ACES
    return total / (1 << (_URGENT_RANKS - 1))
