"""The PPO model, its buffer and its optimizer."""
