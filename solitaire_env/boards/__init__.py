"""Positions and states as text."""

from solitaire_env.boards.board import Board
from solitaire_env.boards.reader import as_stored, read_board, read_board_file

__all__ = ["Board", "as_stored", "read_board", "read_board_file"]
