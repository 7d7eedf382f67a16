"""An agent's game, in the terminal or as a GIF."""

import io
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from solitaire_agents.cli.screen import draw, new_console
from solitaire_agents.evaluation.rollouts import Ending, play_deals
from solitaire_agents.files import write_atomically
from solitaire_agents.policies.loading import as_policy, env_options
from solitaire_agents.policies.network_agents import NetworkAgent
from solitaire_env.batch import Tables
from solitaire_env.boards.board import Board
from solitaire_env.games.game import Game
from solitaire_env.rendering.picture import draw_table, height_for

_TOP_MOVES = 3
_GIF_COLOURS, _GIF_SCALE, _LAST_FRAME_MS = 48, 2 / 3, 2500


class Turn(NamedTuple):
    board: Board
    last_move: tuple[int, int] | None
    comment: str  # on the move that comes next


def record(
    game: Game, agent: str, deal: int, observation: str | None, prune: bool | None, seed: int
) -> tuple[list[Turn], Ending]:
    """Every position of the game that `eval` would play."""
    policy = as_policy(game, agent)
    observation, prune = env_options(policy, observation, prune)
    [played] = play_deals(policy, game, [deal], observation, prune, seed)
    tables, turns = Tables(game, 1, observation=observation, prune=prune), []
    tables.start_deals(tables.rows, [deal])
    for number, action in enumerate(played.actions, 1):
        comment = f"Move {number}: {game.move_names[action]}"
        if isinstance(policy, NetworkAgent):
            comment += f"    ({_top_moves(policy, tables)})"
        turns.append(Turn(tables.board(0), tables.last_move(0), comment))
        tables.step([action])
    return [*turns, Turn(tables.board(0), tables.last_move(0), "")], played.ending


def _top_moves(agent: NetworkAgent, tables: Tables) -> str:
    moves, scores = agent.score(*tables.observe(tables.rows)[:2])
    odds = np.exp(scores.logits[0] - scores.logits[0].max())
    return ", ".join(
        f"{tables.game.move_names[moves.actions[0, move]]} {odds[move] / odds.sum():.0%}"
        for move in np.argsort(-odds, kind="stable")[:_TOP_MOVES]
    )


def show(turns: list[Turn], delay: float) -> None:
    console = new_console()
    for turn in turns:
        console.clear()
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
        image = Image.fromarray(draw_table(turn.board, turn.last_move)[:height])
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
    write_atomically(path, data.getvalue())
