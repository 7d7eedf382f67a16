"""The searches that play, and the solver. They need no torch."""
