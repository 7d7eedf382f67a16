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
from solitaire_agents.evaluation.games_in_play import Start
from solitaire_agents.evaluation.replay import positions_along, reset_options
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
from solitaire_env import Simulator, SolitaireEnv
from solitaire_env.boards import Board
from solitaire_env.cards import CARD_NAMES
from solitaire_env.games import Game

MOST_SHOWN = 300

Commentator = Callable[[Start, Sequence[str]], list[Opinion]]

_LETTERS = string.ascii_letters  # one for each card


def write_page(
    path: Path,
    result: Evaluation,
    losses: Sequence[Loss],
    positions: int | None,
    commentator: Commentator | None,
    commentator_name: str | None = None,
) -> None:
    game, counts = game_of(result), Counter(loss.kind for loss in losses)
    names = names_of(result)
    # The kinds of loss take turns, so that each is shown. Wins fill what room is left.
    turns = itertools.zip_longest(
        *([loss for loss in losses if loss.kind == kind] for kind in KINDS)
    )
    wins = (Loss(record, "winnable") for record in result.games if record["won"])
    chosen = itertools.islice(
        itertools.chain(filter(None, itertools.chain(*turns)), wins), MOST_SHOWN
    )
    data = {
        "cards": dict(zip(_LETTERS, CARD_NAMES, strict=True)),
        "columns": game.columns,
        "reserve": {"stack": "Reserve", "cells": "Cells", "stock": "Stock", "talon": "Talon"}.get(
            game.reserve
        ),
        "room": game.reserve_limit,
        "moveLimit": game.move_limit,
        "hasUnseen": game.has_unseen,
        "hasOpinions": commentator is not None,
        "games": [
            _shown(game, loss, result.prune, commentator) | {"name": names[start_of(loss.record)]}
            for loss in chosen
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
        labels={"won": "won"} | KINDS,
        positions=positions,
        most_shown=MOST_SHOWN,
        data=data,
    )
    write_sealed(path, PAGE, page.encode())


def _shown(game: Game, loss: Loss, prune: bool, commentator: Commentator | None) -> dict[str, Any]:
    record: GameRecord = loss.record
    start, fatal = start_of(record), loss.fatal_move
    moves = [game.move_names[game.label_of(move)] for move in record["moves"]]
    shown = {
        "deal": ""
        if "board" in record
        else str(record["deal"]),  # too large for JavaScript's numbers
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
    env = SolitaireEnv(game, prune=prune)
    env.reset(options=reset_options(start_of(record)))
    for move in record["moves"]:
        env.step(env.move_to_action(move))
    if not env.action_masks().any():
        return ENDINGS["dead_end"] + " that leads anywhere new" * bool(
            Simulator(game).masks([env.position()]).any()
        )
    if len(record["moves"]) >= game.move_limit:
        return "step limit reached"
    return "the player stopped, or chose an illegal move"


def _line(
    game: Game, start: Start, moves: list[str], skipped: int, commentator: Commentator | None
) -> dict[str, Any]:
    """The moves after the first `skipped`, the positions around them, and the agent's opinions."""
    opinions = commentator(start, moves)[skipped:] if commentator else []
    return {
        "moves": moves[skipped:],
        "frames": [
            _frame(Board.of(game, one)) for one in positions_along(game, start, moves)[skipped:]
        ],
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

    def letters(cards: Iterable[int | None]) -> str:
        return "".join(
            "-" if card is None else "." * (card in held_back) + _LETTERS[board.game.faces[card]]
            for card in cards
        )

    piles = [letters(pile) for pile in (board.foundation_tops, *board.piles)]
    if board.game.reserve == "stock":
        piles[-1] = f"{letters(board.waste)}|{letters(board.talon)}"
    elif board.game.has_talon:
        piles[-1] = letters(board.talon)
    return ",".join(piles)
