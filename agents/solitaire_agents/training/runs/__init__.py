"""A run's folder: its lock, checkpoints, curves and logs, and the signals that stop it."""
