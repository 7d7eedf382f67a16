"""Training with PPO. All but recipes, runs and launching need the extra `train`."""
