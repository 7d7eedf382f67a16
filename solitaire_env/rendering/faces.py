"""The faces of the cards, drawn large and scaled down. The lettering is Pillow's built-in font."""

import functools
import itertools
import math

from PIL import Image, ImageDraw, ImageFont

from solitaire_env.cards import IS_RED, RANK_NAMES, RANKS, SUIT_NAMES, UNSEEN
from solitaire_env.rendering.sprite import Sprite

WIDTH, HEIGHT = 76, 104
GOLD = (255, 200, 40)

_ZOOM = 4
_CORNER = 7
_JACK = 10
_PAPER = (253, 252, 247)
_MARKED_PAPER = (255, 238, 160)
_EDGE = (120, 124, 120)
_GREY_PAPER = (178, 188, 198)
_BACK = (36, 72, 148)
_BACK_PATTERN = (110, 146, 212)
_RED = (200, 24, 40)
_BLACK = (24, 26, 34)
_ON_FELT = (88, 160, 120)

Colour = tuple[int, int, int]
Points = list[tuple[float, float]]


class _Canvas:
    """A card's rectangle, with coordinates in the pixels of the finished picture."""

    def __init__(self, paper: Colour | None, edge: Colour, edge_width: float) -> None:
        self._image = Image.new("RGBA", (WIDTH * _ZOOM, HEIGHT * _ZOOM), (*edge, 0))
        self._draw = ImageDraw.Draw(self._image)
        box = (0, 0, WIDTH * _ZOOM - 1, HEIGHT * _ZOOM - 1)
        self._draw.rounded_rectangle(box, _CORNER * _ZOOM, paper, edge, round(edge_width * _ZOOM))

    def shape(self, points: Points, x: float, y: float, size: float, colour: Colour) -> None:
        placed = [((x + size * dx) * _ZOOM, (y + size * dy) * _ZOOM) for dx, dy in points]
        self._draw.polygon(placed, colour)

    def suit(self, suit: int, x: float, y: float, size: float, colour: Colour) -> None:
        for points in _SUIT_SHAPES[SUIT_NAMES[suit]]:
            self.shape(points, x, y, size, colour)

    def text(self, text: str, x: float, y: float, size: int, colour: Colour) -> None:
        font = ImageFont.load_default(size * _ZOOM)
        self._draw.text((x * _ZOOM, y * _ZOOM), text, colour, font, "mm", stroke_width=2)

    def finish(self) -> Sprite:
        return Sprite(self._image.reduce(_ZOOM))


@functools.cache
def face(card: int, marked: bool, held_back: bool = False) -> Sprite:
    """Rank and suit show in the top strip and in the left strip, whichever way a pile is fanned.

    A card that is seen but `held_back`, face down or out of reach in a stock, is grey.
    """
    if card == UNSEEN:
        return _back()
    suit, rank = divmod(card, RANKS)
    ink = _RED if IS_RED[card] else _BLACK
    canvas = (
        _Canvas(_MARKED_PAPER, GOLD, 2)
        if marked
        else _Canvas(_GREY_PAPER if held_back else _PAPER, _EDGE, 1)
    )
    name = RANK_NAMES[rank].replace("T", "10")
    canvas.text(name, 13, 13, 20 if len(name) == 1 else 18, ink)
    canvas.suit(suit, WIDTH - 14, 13, 8.5, ink)
    canvas.suit(suit, 13, 35, 7, ink)
    if rank < _JACK:
        canvas.suit(suit, 47, 70, 21, ink)
    else:
        canvas.shape(_crown(rank - _JACK + 3), 47, 50, 17, (214, 160, 30))
        canvas.suit(suit, 47, 80, 16, ink)
    return canvas.finish()


def _back() -> Sprite:
    canvas = _Canvas(_BACK, _PAPER, 2)
    for x, y in itertools.product(range(14, WIDTH - 10, 12), range(13, HEIGHT - 10, 13)):
        canvas.suit(SUIT_NAMES.index("D"), x, y, 5, _BACK_PATTERN)
    return canvas.finish()


@functools.cache
def outline(suit: int | None = None, marked: bool = False) -> Sprite:
    """An empty place, which shows its suit if it is a foundation."""
    canvas = _Canvas(None, GOLD if marked else _ON_FELT, 2)
    if suit is not None:
        canvas.suit(suit, WIDTH / 2, HEIGHT / 2, 19, _ON_FELT)
    return canvas.finish()


def _curve(start: tuple[float, float], *bends: tuple[float, ...]) -> Points:
    """A shape that is the same on both sides of x = 0, from the cubic Béziers of its right half."""
    points = [start]
    for x1, y1, x2, y2, x3, y3 in bends:
        x0, y0 = points[-1]
        for t in (step / 16 for step in range(1, 17)):
            a = (1 - t) ** 3
            b = 3 * t * (1 - t) ** 2
            c = 3 * t * t * (1 - t)
            d = t**3
            points.append((a * x0 + b * x1 + c * x2 + d * x3, a * y0 + b * y1 + c * y2 + d * y3))
    return points + [(-x, y) for x, y in reversed(points)]


def _disc(x: float, y: float, radius: float) -> Points:
    angles = (step * math.tau / 40 for step in range(40))
    return [(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in angles]


def _crown(peaks: int) -> Points:
    zigzag = [(step / (peaks - 1) - 1, 0.0 if step % 2 else -0.7) for step in range(2 * peaks - 1)]
    return [*zigzag, (0.8, 0.55), (-0.8, 0.55)]


_STEM = _curve((0.06, -0.1), (0.06, 0.6, 0.2, 0.85, 0.4, 1))
_SUIT_SHAPES = {
    "C": [
        _disc(0, -0.55, 0.43),
        _disc(-0.53, 0.2, 0.43),
        _disc(0.53, 0.2, 0.43),
        _disc(0, 0, 0.22),
        _STEM,
    ],
    "S": [
        _curve((0, -1), (0.3, -0.5, 0.88, -0.25, 0.88, 0.25), (0.88, 0.75, 0.2, 0.8, 0, 0.3)),
        _STEM,
    ],
    "H": [_curve((0, -0.45), (0.15, -1.1, 0.95, -1.05, 0.95, -0.35), (0.95, 0.15, 0.3, 0.5, 0, 1))],
    "D": [_curve((0, -1), (0.2, -0.65, 0.5, -0.25, 0.78, 0), (0.5, 0.25, 0.2, 0.65, 0, 1))],
}
