"""A picture of a whole board. All the pictures of one game have the same size."""

import functools
import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from solitaire_env.boards import Board
from solitaire_env.cards import CARDS, KING, RANKS
from solitaire_env.deals import NO_DEAL
from solitaire_env.games import Game
from solitaire_env.rendering import faces

_MARGIN = 14
_PITCH = 88
_FAN = 25
_COLUMNS_TOP = 156
_TALON_GAP = faces.WIDTH - _FAN + 10  # so that the top of the waste shows whole
_LONGEST_PILE = 28  # where piles move or a talon deals, a longer column is fanned more tightly
_FEWEST_PLACES = 10  # side by side
_CAPTION_TOP, _CAPTION_HEIGHT = 120, 17
_FELT = (24, 104, 68)
_LETTERING = (170, 215, 185)


def height_for(cards: int) -> int:
    """How much of the picture a column of this many cards needs."""
    return _COLUMNS_TOP + _FAN * max(cards - 1, 0) + faces.HEIGHT + _MARGIN


def caption(deal: int | None, moves: int) -> str:
    if deal is None:
        return f"Move {moves}"
    return f"{'Board' if deal == NO_DEAL else f'Deal {deal}'}, move {moves}"


def draw_board(board: Board, last_move: tuple[int, int] | None, text: str) -> NDArray[np.uint8]:
    """The cards that moved last are gold, and so is the outline of where they were."""
    frame = _felt(board.game).copy()
    game = board.game
    moved, source = last_move or (-1, None)
    held_back = board.held_back
    for index, pile in enumerate(board.piles):
        if index == game.columns and game.has_talon and game.has_unseen:
            pile = pile[:: game.columns]  # a back for each deal that is left
        if index == source and (index < game.columns or game.reserve != "stock"):
            faces.outline(marked=True).put(frame, _place_on(board, index, len(pile)))
        for depth, card in enumerate(pile):
            marked = moved in pile[: depth + 1] if index < game.columns else moved == card
            faces.face(game.faces[card], marked, card in held_back).put(
                frame, _place_on(board, index, depth)
            )
    for suit, top in enumerate(board.foundation_tops):
        if top is not None:
            faces.face(game.faces[top], game.aces_at[suit] <= moved <= top).put(
                frame, _foundation_place(game, suit)
            )
    strip = np.hstack([_letter(letter) for letter in text])[:, : frame.shape[1] - _MARGIN]
    frame[_CAPTION_TOP : _CAPTION_TOP + _CAPTION_HEIGHT, _MARGIN : _MARGIN + strip.shape[1]] = strip
    return frame


@functools.lru_cache(maxsize=16)
def _places(game: Game) -> int:
    """How many cards fit side by side: the columns, or the fanned reserve and the foundations."""
    fanned = game.deals if game.has_talon and game.has_unseen else game.fullest_reserve
    gap = _TALON_GAP if game.reserve == "stock" else 0
    reserve = math.ceil(((fanned - 1) * _FAN + faces.WIDTH + gap) / _PITCH)
    return max(_FEWEST_PLACES, game.columns, reserve + len(game.aces_at))


def _longest_fanned(game: Game) -> int:
    return _LONGEST_PILE if game.move == "pile" or game.has_talon else 2 * CARDS + 1


def _has_spread_cells(game: Game) -> bool:
    return game.reserve == "cells" and game.fullest_reserve + len(game.aces_at) < _places(game)


def _place(game: Game, pile: int, depth: int) -> tuple[int, int]:
    if pile == game.columns:
        return _MARGIN + depth * (_PITCH if _has_spread_cells(game) else _FAN), _MARGIN
    indent = (_places(game) - game.columns) * _PITCH // 2
    return _MARGIN + indent + pile * _PITCH, _COLUMNS_TOP + depth * _FAN


def _place_on(board: Board, pile: int, depth: int) -> tuple[int, int]:
    game = board.game
    x, y = _place(board.game, pile, depth)
    if pile == game.columns:
        is_in_talon = game.reserve == "stock" and depth >= len(board.waste)
        return (x + _TALON_GAP, y) if is_in_talon else (x, y)
    if len(board.piles[pile]) >= _longest_fanned(game):
        y = _COLUMNS_TOP + depth * _FAN * (_longest_fanned(game) - 1) // len(board.piles[pile])
    return x, y


def _foundation_place(game: Game, suit: int) -> tuple[int, int]:
    return _MARGIN + (_places(game) - len(game.aces_at) + suit) * _PITCH, _MARGIN


@functools.cache
def _letter(letter: str) -> NDArray[np.uint8]:
    font = ImageFont.load_default(14)
    image = Image.new("RGB", (round(font.getlength(letter)), _CAPTION_HEIGHT), _FELT)
    ImageDraw.Draw(image).text((0, 0), letter, _LETTERING, font)
    return np.array(image)


def _felt(game: Game) -> NDArray[np.uint8]:
    return _titled_felt(game, game.title)  # equal games may differ in their titles


@functools.lru_cache(maxsize=16)
def _titled_felt(game: Game, title: str) -> NDArray[np.uint8]:
    width = 2 * _MARGIN + (_places(game) - 1) * _PITCH + faces.WIDTH
    height = height_for(min(game.longest_column, _longest_fanned(game)))
    size = 16 * math.ceil(width / 16), 16 * math.ceil(height / 16)  # as video encoders want it
    image = Image.new("RGB", size, _FELT)
    draw = ImageDraw.Draw(image)
    font = ImageFont.load_default(15)
    for column in range(game.columns):
        x, y = _place(game, column, 0)
        draw.text((x + faces.WIDTH // 2, y - 12), str(column + 1), _LETTERING, font, "mm")
    if game.reserve == "none":
        place = (2 * _MARGIN, _MARGIN + faces.HEIGHT // 2)
        draw.text(place, title[:26], _LETTERING, ImageFont.load_default(34), "lm")
    frame = np.array(image)
    for pile in range(game.piles):
        cells = pile == game.columns and _has_spread_cells(game)
        for depth in range(game.reserve_limit if cells else 1):
            faces.outline().put(frame, _place(game, pile, depth))
    for suit, ace in enumerate(game.aces_at):
        if ace + KING in game.deck:
            faces.outline(game.faces[ace] // RANKS).put(frame, _foundation_place(game, suit))
    return frame
