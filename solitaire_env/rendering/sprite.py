"""A small picture that is quick to put on a frame."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image


class Sprite:
    """It is copied whole, and only its see-through pixels are blended: a card's corners."""

    def __init__(self, image: Image.Image) -> None:
        self._colours = np.array(image.convert("RGB"))
        alpha = np.broadcast_to(np.array(image.getchannel("A"))[..., None], self._colours.shape)
        self._see_through = np.nonzero(alpha < 255)
        opacity = (alpha[self._see_through] / 255).astype(np.float32)
        self._own = self._colours[self._see_through] * opacity + 0.5  # the cast rounds down
        self._clearness = 1 - opacity

    def put(self, frame: NDArray[np.uint8], place: tuple[int, int]) -> None:
        x, y = place
        height, width = self._colours.shape[:2]
        area = frame[y : y + height, x : x + width]
        blended = area[self._see_through] * self._clearness + self._own
        area[:] = self._colours
        area[self._see_through] = blended
