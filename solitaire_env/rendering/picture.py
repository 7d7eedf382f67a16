"""A picture of the whole table. Every picture has the same size."""

import functools

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from solitaire_env.boards.board import Board
from solitaire_env.cards import RANKS, SUITS
from solitaire_env.engine.position import LONGEST_PILE, PILES
from solitaire_env.games.game import Game
from solitaire_env.rendering import faces

_MARGIN, _PITCH, _FAN, _COLUMNS_TOP = 14, 88, 25, 156
_FELT, _LETTERING = (24, 104, 68), (170, 215, 185)


def height_for(cards: int) -> int:
    """How much of the picture a column of this many cards needs."""
    return _COLUMNS_TOP + _FAN * max(cards - 1, 0) + faces.HEIGHT + _MARGIN


# Video encoders want multiples of 16.
FRAME_WIDTH = 2 * _MARGIN + (PILES - 1) * _PITCH + faces.WIDTH
FRAME_HEIGHT = -(-height_for(LONGEST_PILE) // 16) * 16


def draw_table(board: Board, last_move: tuple[int, int] | None) -> NDArray[np.uint8]:
    """The cards that moved last are gold, and so is the outline of where they were."""
    frame, game = _felt(board.game).copy(), board.game
    moved, source = last_move or (-1, None)
    for index, pile in enumerate(board.piles):
        if index == source:
            faces.outline(marked=True).put(frame, _place(game, index, len(pile)))
        for depth, card in enumerate(pile):
            faces.face(card, moved in pile[: depth + 1]).put(frame, _place(game, index, depth))
    for suit, count in enumerate(board.foundations):
        if count:
            gone = range(suit * RANKS, suit * RANKS + count)
            faces.face(gone[-1], moved in gone).put(frame, _foundation_place(suit))
    return frame


def _place(game: Game, pile: int, depth: int) -> tuple[int, int]:
    if pile == game.columns:
        return _MARGIN + depth * _FAN, _MARGIN  # the reserve fans out to the right
    return _MARGIN + pile * _PITCH + (
        PILES - game.columns
    ) * _PITCH // 2, _COLUMNS_TOP + depth * _FAN


def _foundation_place(suit: int) -> tuple[int, int]:
    return _MARGIN + (PILES - SUITS + suit) * _PITCH, _MARGIN


@functools.cache
def _felt(game: Game) -> NDArray[np.uint8]:
    image = Image.new("RGB", (FRAME_WIDTH, FRAME_HEIGHT), _FELT)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(15)
    for column in range(game.columns):
        x, y = _place(game, column, 0)
        draw.text((x + faces.WIDTH // 2, y - 12), str(column + 1), _LETTERING, font, "mm")
    if not game.has_reserve:
        place = (2 * _MARGIN, _MARGIN + faces.HEIGHT // 2)
        draw.text(place, game.title, _LETTERING, ImageFont.load_default(34), "lm")
    frame = np.array(image)
    for pile in range(PILES):
        faces.outline().put(frame, _place(game, pile, 0))
    for suit in range(SUITS):
        faces.outline(suit).put(frame, _foundation_place(suit))
    return frame
