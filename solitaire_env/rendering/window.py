"""The window of the `"human"` render mode."""

import os

import numpy as np
from numpy.typing import NDArray

from solitaire_env.errors import require


class Window:
    """Shows frames at a steady pace, until it is closed by the program or by its viewer."""

    def __init__(self, title: str, frames_per_second: int) -> None:
        require("human", "pygame")
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        import pygame

        self._pygame = pygame
        self._title = title
        self._pace = frames_per_second
        self._clock = pygame.time.Clock()
        self._dismissed = False

    def show(self, frame: NDArray[np.uint8]) -> None:
        if self._dismissed:
            return
        pygame = self._pygame
        picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
        pygame.display.init()
        screen = pygame.display.get_surface() or pygame.display.set_mode(picture.get_size())
        pygame.display.set_caption(self._title)
        screen.blit(picture, (0, 0))
        pygame.display.flip()
        self._clock.tick(self._pace)
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self.close()

    def close(self) -> None:
        self._dismissed = True
        self._pygame.display.quit()
