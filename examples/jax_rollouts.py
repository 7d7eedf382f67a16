"""Stepping the vector env from compiled JAX code. Usage: jax_rollouts.py [STEPS]"""

import sys

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import io_callback

ENVS, STEPS = 64, int(sys.argv[1]) if len(sys.argv) > 1 else 500
envs = gym.make_vec("solitaire_env:Needle-v0", ENVS, prune=True, autoreset_mode="SameStep")


def host_step(actions):
    _, rewards, terminated, truncated, info = envs.step(np.asarray(actions))
    return info["action_mask"], rewards.astype(np.float32), terminated | truncated


def step(masks, key):
    """Play at random, and to a foundation whenever that is allowed."""
    logits = jnp.where(masks, 20.0 * (jnp.arange(masks.shape[1]) % 11 == 10), -jnp.inf)
    actions = jax.random.categorical(key, logits)
    results = masks, jnp.zeros(ENVS), jnp.zeros(ENVS, bool)  # for their shapes and types
    following, rewards, ended = io_callback(host_step, results, actions, ordered=True)
    return following, (rewards, ended, masks[jnp.arange(ENVS), actions] == 0)


first = jnp.asarray(envs.reset(seed=0)[1]["action_mask"])
_, (rewards, ended, illegal) = jax.lax.scan(step, first, jax.random.split(jax.random.key(0), STEPS))
print(
    f"{ended.sum()} games ended, {rewards.sum():.0f} cards founded, {illegal.sum()} illegal actions"
)
