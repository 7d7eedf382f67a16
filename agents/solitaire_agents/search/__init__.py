"""Compiled searches: the beam, and the solver. They need no torch."""
