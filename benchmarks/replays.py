"""Random games, recorded once, whose replay is what the benchmarks time."""

import random
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

import solitaire_env  # noqa: F401

WARM_UP_STEPS = 100  # so that the games of a batch are at all stages
AS_IN_TRAINING = {
    "observation": "features",
    "prune": True,
    "reward": "shaped",
    "autoreset_mode": "SameStep",
}

Replay = Callable[[], float]  # plays recorded moves again, and returns its steps per second


def open_spiel_replay(steps: int = 5_000) -> Replay:
    import pyspiel

    game, rng, plan = pyspiel.load_game("solitaire"), random.Random(0), []
    state, moves = game.new_initial_state(), 0
    while moves < steps:
        moves += not state.is_chance_node()
        plan.append(rng.choice(state.legal_actions()))
        state.apply_action(plan[-1])
        state = game.new_initial_state() if state.is_terminal() else state

    def run() -> float:
        began, state = time.perf_counter(), game.new_initial_state()
        for action in plan:
            if not state.is_chance_node():
                state.observation_tensor(0)
                state.legal_actions()
            state.apply_action(action)
            state = game.new_initial_state() if state.is_terminal() else state
        return steps / (time.perf_counter() - began)

    return run


def chooser(env: Any) -> Callable[[dict[str, Any]], Any]:
    rng = np.random.default_rng(0)
    env.action_space.seed(0)

    def choose(info: dict[str, Any]) -> Any:
        if not info:
            return env.action_space.sample()
        masks = info["action_mask"]
        return (rng.integers(1, 2**15, masks.shape, np.int16) * masks).argmax(axis=-1)

    return choose


def single_replay(env_id: str, steps: int = 30_000, **options: Any) -> Replay:
    """Record a random game after another, then time playing them again."""
    env, plan = gym.make(env_id, **options), []
    choose, info = chooser(env), env.reset(seed=0)[1]
    for _ in range(steps):
        plan.append(int(choose(info)))
        *_, terminated, truncated, info = env.step(plan[-1])
        info = env.reset()[1] if terminated or truncated else info
    return _replay_of(env, plan)


def text_replay(game: str, steps: int = 2_000) -> Replay:
    env, rng, plan = gym.make("SolitaireText-v0", game=game), random.Random(0), []
    info = env.reset(seed=0)[1]
    for _ in range(steps):
        plan.append(f"<answer>{rng.choice(info['legal_moves'])}</answer>")
        *_, terminated, truncated, info = env.step(plan[-1])
        info = env.reset()[1] if terminated or truncated else info
    return _replay_of(env, plan)


def _replay_of(env: Any, plan: list[Any]) -> Replay:
    def run() -> float:
        env.reset(seed=0)
        began = time.perf_counter()
        for action in plan:
            _, _, terminated, truncated, _info = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(plan) / (time.perf_counter() - began)

    return run


def vector_replay(env_id: str, count: int, steps: int | None = None, **options: Any) -> Replay:
    env, plan = gym.make_vec(env_id, count, "vector_entry_point", **options), []
    choose, info = chooser(env), env.reset(seed=0)[1]
    for _ in range(WARM_UP_STEPS + (steps or int(np.clip(250_000 // count, 50, 2000)))):
        plan.append(choose(info))
        info = env.step(plan[-1])[4]

    def run() -> float:
        env.reset(seed=0)
        for index, actions in enumerate(plan):
            if index == WARM_UP_STEPS:
                began = time.perf_counter()
            _held = env.step(actions)
        return count * len(plan[WARM_UP_STEPS:]) / (time.perf_counter() - began)

    return run
