"""Showing games: as text, as pictures, or in a window. Pillow and pygame load on first use."""

from typing import Any

import gymnasium as gym

from solitaire_env.batch import Batch
from solitaire_env.errors import choice

RENDER_MODES = ("ansi", "rgb_array", "human")
RENDER_FPS = 4


class Renderer:
    """Draws an env's games in one of the render modes."""

    def __init__(self, mode: str | None) -> None:
        choice("render_mode", mode, (None, *RENDER_MODES))
        self._mode = mode
        self._window: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self._mode,)  # a copy opens a window of its own

    def render(self, batch: Batch) -> tuple[Any, ...] | None:
        if self._mode is None:
            gym.logger.warn("render() shows nothing unless the env is made with a render_mode")
            return None
        if self._mode == "ansi":
            return tuple(str(batch.view(row)) for row in batch.rows)

        if self._mode == "rgb_array":
            return tuple(_draw(batch, row) for row in batch.rows)

        from solitaire_env.rendering.window import Window

        self._window = self._window or Window(batch.game.title, RENDER_FPS)
        self._window.show(_draw(batch, 0))
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None


def _draw(batch: Batch, row: int) -> Any:
    from solitaire_env.rendering.picture import caption, draw_board

    deal, steps = (int(batch.slots[name][row]) for name in ("deal", "steps"))
    shown = None if batch.game.has_unseen else deal  # its number would tell where every card is
    return draw_board(batch.view(row), batch.last_move(row), caption(shown, steps))
