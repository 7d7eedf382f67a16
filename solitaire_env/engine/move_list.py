"""The `"moves"` observation: a row for each allowed move, with the largest gain first."""

import functools
from typing import Any, TypeAlias

import numpy as np

from solitaire_env.engine import move_fields as field
from solitaire_env.engine.arrays import Integers, MoveSets, Observation
from solitaire_env.engine.card_sets import first_card
from solitaire_env.engine.move_rows import describe_move, survey_type, take_survey
from solitaire_env.engine.position import Position
from solitaire_env.engine.rules import MOST_TARGETS, Rules
from solitaire_env.engine.view import view_of
from solitaire_env.runtime.jit import as_int, helper, large_helper, record
from solitaire_env.runtime.prefetch import prefetch_cells
from solitaire_env.runtime.stack import scratch_like

NO_MOVE = -1
_INDEX_BITS = 16
_FETCHED_PER_MOVE = 4 * field.WIDTH  # cells of the table, so that it is at hand when it is written


@functools.cache
def _workspace_type(rows: int) -> np.dtype[Any]:
    most = rows * MOST_TARGETS + 1
    return record(
        [
            ("survey", survey_type(rows)),
            ("order", np.int64, (most,)),  # each move's sort key, whose low bits are its index
            ("actions", np.int32, (most,)),
            ("rows", np.float32, (most, field.WIDTH)),
        ]
    )


Workspace: TypeAlias = Any  # one such record
Workspaces: TypeAlias = Any


def new_workspaces(rows: int, threads: int = 1) -> Workspaces:
    return np.zeros(threads, _workspace_type(rows))


@large_helper
def write_move_list(
    position: Position,
    rules: Rules,
    moves: MoveSets,
    blockers: int,
    work: Workspace,
    actions: Integers,
    out: Observation,
) -> None:
    """Write the table of these moves, and each row's action. Those that do not fit are left out."""
    view = view_of(position, rules, scratch_like(position))
    take_survey(view, rules, blockers, work.survey)
    count = 0
    for target in range(rules.targets):
        cards = moves[target]
        while cards:
            card = first_card(cards)
            cards &= cards - 1
            prefetch_cells(out, count * _FETCHED_PER_MOVE, (count + 1) * _FETCHED_PER_MOVE)
            describe_move(view, rules, work.survey, card, target, work.rows[count])
            work.actions[count] = card * rules.targets + target
            count += 1

    for index in range(count):
        work.order[index] = _sort_key(work.rows[index]) << _INDEX_BITS | index
    for place in range(len(actions)):
        actions[place] = NO_MOVE
    for index in range(count):
        place = 0
        for other in range(count):
            place += work.order[other] < work.order[index]
        if place < len(actions):
            actions[place] = work.actions[index]
            _scale(work.rows[index], work.survey.before, out[place * field.WIDTH :])
    unused = out[count * field.WIDTH :]
    for cell in range(len(unused)):
        unused[cell] = 0


@helper
def _sort_key(row: Observation) -> int:
    """The least goes first. That is the largest gain, then what buries least, then opens most."""
    gain = np.floor(10 * row[field.GAIN] + 0.5)
    burying = 2 * row[field.BURIED] + row[field.TO_RESERVE] - row[field.FROM_RESERVE]
    opening = row[field.NEXT_SCORING] + row[field.JOINING] + row[field.BUILDING]
    return as_int(256 * (burying - 1024 * gain) - opening - row[field.EMPTY_COLUMNS])


@helper
def _scale(row: Observation, before: Observation, out: Observation) -> None:
    limit = np.float32(field.LIMIT)
    for column in range(field.WIDTH):
        out[column] = min(max((row[column] - before[column]) * field.SCALES[column], -limit), limit)


@helper
def listed_action(actions: Integers, choice: int) -> int:
    """The action in the row that `choice` plays: with n rows, that is row `choice % n`."""
    if actions[choice] != NO_MOVE:
        return as_int(actions[choice])
    count = 0
    while actions[count] != NO_MOVE:
        count += 1
    return as_int(actions[choice % count]) if count else 0  # with no move, any action ends the game
