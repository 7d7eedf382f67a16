"""An agent's game, in the terminal or as a GIF."""

import io
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from solitaire_agents.cli.screen import draw, new_console
from solitaire_agents.evaluation.commentary import Opinion, opinions_along
from solitaire_agents.evaluation.evaluator import evaluate
from solitaire_agents.evaluation.results import ENDINGS, Evaluation, game_of, start_of
from solitaire_agents.files import GIF, write_sealed
from solitaire_agents.policies.describing import as_policy
from solitaire_agents.steps import Start, name_of, steps_along
from solitaire_env.boards import Board
from solitaire_env.deals import NO_DEAL
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.rendering.picture import caption, draw_board, height_for

_GIF_COLOURS = 48
_GIF_SCALE = 2 / 3
_LAST_FRAME_MS = 2500


class Turn(NamedTuple):
    """One frame of a game that is watched."""

    board: Board  # as the player sees it
    last_move: tuple[int, int] | None  # the card, and the pile that it came from
    caption: str
    comment: str  # on the move that comes next


class Shown(NamedTuple):
    """A whole game, ready to be watched."""

    turns: list[Turn]
    ending: str


def played(
    game: Game,
    start: Start,
    agent: str,
    network: str | None,
    prune: bool | None,
    options: dict[str, Any],
) -> Shown:
    """The game that `eval` would play."""
    policy = as_policy(game, agent, network, options["observation"])
    starts: dict[str, Any] = {"boards" if isinstance(start, str) else "deals": [start]}
    result = evaluate(policy, game, prune=prune, **starts, **options)
    moves = result.games[0]["moves"]
    opinions = list[Opinion]()
    if policy.guide:
        opinions = opinions_along(policy.guide, game, start, moves, result.prune)
    return Shown(_turns(game, start, moves, opinions), ENDINGS[next(iter(result.losses), "won")])


def recorded(game: Game, start: Start, path: Path) -> Shown:
    result = Evaluation.load(path)
    game.check_same(game_of(result), f"{path} is of")
    record = next((record for record in result.games if start_of(record) == start), None)
    if record is None:
        raise BadValueError(
            f"{path} holds no game of {name_of(start).replace('a board', 'that board')}"
        )
    return Shown(_turns(game, start, record["moves"], []), "won" if record["won"] else "lost")


def _turns(
    game: Game, start: Start, moves: Sequence[str], opinions: Sequence[Opinion]
) -> list[Turn]:
    steps = list(steps_along(game, start, moves))
    boards = [Board.of(game, step.observation) for step in steps]
    deal: int | None = NO_DEAL if isinstance(start, str) else start
    if game.has_unseen:
        deal = None  # its number would give the unseen cards away
    turns = []
    last_move = None
    for made, (step, board) in enumerate(zip(steps[:-1], boards, strict=False)):
        comment = f"Move {made + 1}: {board.move_name(step.action)}"
        if opinions:
            likeliest = ", ".join(f"{one} {share:.0%}" for one, share in opinions[made].likeliest)
            comment += f"    ({likeliest})    value {opinions[made].value:.2f}"
        turns.append(Turn(board, last_move, caption(deal, made), comment))
        card = board.arrival(step.action, boards[made + 1])
        source = board.pile_of(step.action // game.targets) or 0
        last_move = None if card is None else (card, source)
    return [*turns, Turn(boards[-1], last_move, caption(deal, len(moves)), comment="")]


def show(turns: list[Turn], delay: float) -> None:
    console = new_console()
    for turn in turns:
        console.clear()
        console.print(turn.caption)
        console.print(
            draw(console, turn.board, turn.last_move and turn.last_move[0]), soft_wrap=True
        )
        if turn.comment:
            console.print(turn.comment, end="\n\n")
            time.sleep(delay if console.is_terminal else 0)


def write_gif(path: Path, turns: list[Turn], delay: float) -> None:
    """The frames are cut to the game's longest column, and share one palette."""
    height = height_for(max(len(column) for turn in turns for column in turn.board.columns))

    def frame(turn: Turn) -> Image.Image:
        image = Image.fromarray(draw_board(turn.board, turn.last_move, turn.caption)[:height])
        size = round(image.width * _GIF_SCALE), round(image.height * _GIF_SCALE)
        return image.resize(size, Image.Resampling.HAMMING)

    samples = np.vstack([np.asarray(frame(turn)) for turn in turns[:: len(turns) // 4 + 1]])
    palette = Image.fromarray(samples).quantize(_GIF_COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=2)
    first, *rest = (
        frame(turn).quantize(palette=palette, dither=Image.Dither.NONE) for turn in turns
    )
    durations = [max(round(1000 * delay), 20)] * len(rest) + [_LAST_FRAME_MS]
    data = io.BytesIO()
    first.save(data, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    write_sealed(path, GIF, data.getvalue())
