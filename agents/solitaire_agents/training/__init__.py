"""Training with Stable-Baselines3. Everything in this package needs the extra `train`."""

from solitaire_env.extras import require

require("train", "torch", "stable_baselines3", "sb3_contrib")
