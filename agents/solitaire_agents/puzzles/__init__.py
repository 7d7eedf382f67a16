"""Proved puzzles: positions in which every legal move is known to keep the win, or to lose it."""
