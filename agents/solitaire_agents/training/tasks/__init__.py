"""What is played: the `VecEnv`, its curriculum, mixtures of games and random rules."""
