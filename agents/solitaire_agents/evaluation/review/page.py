"""A review as one HTML file. Every position is worked out here, so the page knows no rules."""

import itertools
import math
import string
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2

from solitaire_agents.evaluation.commentary import Opinion
from solitaire_agents.evaluation.results import (
    ENDINGS,
    NOT_STATED,
    Evaluation,
    GameRecord,
    caveats_of,
    game_of,
    names_of,
    search_of,
    start_of,
)
from solitaire_agents.evaluation.review.analysis import KINDS, Loss
from solitaire_agents.files import PAGE, write_sealed
from solitaire_agents.steps import Start, steps_along
from solitaire_env import Simulator
from solitaire_env.boards import Board
from solitaire_env.cards import CARD_NAMES
from solitaire_env.games import Game

MOST_SHOWN = 300

Commentator = Callable[[Start, Sequence[str]], list[Opinion]]

_LETTERS = string.ascii_letters  # one for each card
_RESERVE_TITLES = {"stack": "Reserve", "cells": "Cells", "stock": "Stock", "talon": "Talon"}


def write_page(
    path: Path,
    result: Evaluation,
    losses: Sequence[Loss],
    positions: int | None,
    commentator: Commentator | None,
    commentator_name: str | None = None,
) -> None:
    game = game_of(result)
    counts = Counter(loss.kind for loss in losses)
    names = names_of(result)
    data = {
        "cards": dict(zip(_LETTERS, CARD_NAMES, strict=True)),
        "columns": game.columns,
        "reserve": _RESERVE_TITLES.get(game.reserve),
        "room": game.reserve_limit,
        "moveLimit": game.move_limit,
        "hasUnseen": game.has_unseen,
        "hasOpinions": commentator is not None,
        "games": [
            _shown(game, loss, result.prune, commentator) | {"name": names[start_of(loss.record)]}
            for loss in _games_to_show(result, losses)
        ],
    }
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = templates.get_template("page.html").render(
        title=game.title,
        result=result,
        search=None if search_of(result) == NOT_STATED else search_of(result),
        caveats=caveats_of(result),
        commentator=commentator_name,
        has_unseen=game.has_unseen,
        has_face_down=any(game.face_down or ()) or game.has_talon,
        counts={"won": result.wins} | {kind: counts[kind] for kind in KINDS},
        captions={"won": "won"} | KINDS,
        positions=positions,
        most_shown=MOST_SHOWN,
        data=data,
    )
    write_sealed(path, PAGE, page.encode())


def _games_to_show(result: Evaluation, losses: Sequence[Loss]) -> list[Loss]:
    """The kinds of loss take turns, so that each is shown. Wins fill what room is left."""
    by_kind = [[loss for loss in losses if loss.kind == kind] for kind in KINDS]
    in_turn = [loss for turn in itertools.zip_longest(*by_kind) for loss in turn if loss]
    wins = [Loss(record, "winnable") for record in result.games if record["won"]]
    return (in_turn + wins)[:MOST_SHOWN]


def _shown(game: Game, loss: Loss, prune: bool, commentator: Commentator | None) -> dict[str, Any]:
    record: GameRecord = loss.record
    start = start_of(record)
    fatal = loss.fatal_move
    moves = [game.move_names[game.label_of(move)] for move in record["moves"]]
    shown = {
        # As text, since a deal's number may be too large for JavaScript.
        "deal": "" if "board" in record else str(record["deal"]),
        "kind": "won" if record["won"] else loss.kind,
        "verdict": loss.verdict,
        "fatal": fatal,
        "ending": _ending(game, record, prune),
        "played": _line(game, start, moves, 0, commentator),
    }
    if fatal is not None and loss.better is not None:
        shown["better"] = _line(game, start, moves[:fatal] + loss.better, fatal, commentator)
    return shown


def _ending(game: Game, record: GameRecord, prune: bool) -> str:
    """How a game ended, which a result file tells only for all of them together."""
    if record["won"]:
        return ENDINGS["won"]
    *_, end = steps_along(game, start_of(record), record["moves"], prune=prune)
    if not Simulator(game).masks([end.position]).any():
        return ENDINGS["dead_end"]
    if not end.mask.any():
        return ENDINGS["dead_end"] + " that leads anywhere new"
    if len(record["moves"]) >= game.move_limit:
        return "step limit reached"
    return "the player stopped, or chose an illegal move"


def _line(
    game: Game, start: Start, moves: list[str], skipped: int, commentator: Commentator | None
) -> dict[str, Any]:
    """The moves after the first `skipped`, the positions around them, and the agent's opinions."""
    opinions = commentator(start, moves)[skipped:] if commentator else []
    steps = list(steps_along(game, start, moves))[skipped:]
    return {
        "moves": moves[skipped:],
        "frames": [_frame(Board.of(game, step.position)) for step in steps],
        "values": [round(one.value, 2) if math.isfinite(one.value) else None for one in opinions],
        "likeliest": [
            " ".join(f"{move}={share:.0%}" for move, share in opinion.likeliest)
            for opinion in opinions
        ],
    }


def _frame(board: Board) -> str:
    """The foundations' top cards, and then each pile, with commas between.

    A dot goes before a card that is face down or out of reach, and a bar after a stock's waste.
    """
    held_back = board.held_back

    def letter(card: int | None) -> str:
        if card is None:
            return "-"
        mark = "." if card in held_back else ""
        return mark + _LETTERS[board.game.faces[card]]

    def letters(cards: Iterable[int | None]) -> str:
        return "".join(map(letter, cards))

    piles = [letters(pile) for pile in (board.foundation_tops, *board.piles)]
    if board.game.reserve == "stock":
        piles[-1] = f"{letters(board.waste)}|{letters(board.talon)}"
    elif board.game.has_talon:
        piles[-1] = letters(board.talon)
    return ",".join(piles)
