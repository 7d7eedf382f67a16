"""Showing games: as text, as pictures, or in a window. Pillow and pygame load on first use."""

from typing import Any

import gymnasium as gym

from solitaire_env.batch import Tables
from solitaire_env.spaces import choice

RENDER_MODES = ("ansi", "rgb_array", "human")
RENDER_FPS = 4


class Renderer:
    def __init__(self, mode: str | None) -> None:
        choice("render_mode", mode, (None, *RENDER_MODES))
        self._mode = mode
        self._window: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self._mode,)  # a copy opens a window of its own

    def render(self, tables: Tables) -> tuple[Any, ...] | None:
        if self._mode is None:
            gym.logger.warn("render() shows nothing unless the env is made with a render_mode")
            return None
        if self._mode == "ansi":
            return tuple(str(tables.board(row)) for row in tables.rows)

        from solitaire_env.rendering.picture import draw_table

        if self._mode == "rgb_array":
            return tuple(
                draw_table(tables.board(row), tables.last_move(row)) for row in tables.rows
            )

        from solitaire_env.rendering.window import Window

        self._window = self._window or Window(tables.game.title, RENDER_FPS)
        self._window.show(draw_table(tables.board(0), tables.last_move(0)))
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None
