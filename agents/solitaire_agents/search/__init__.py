"""The beam and the solver. They need no torch."""
