"""Offline datasets, in Minari's format."""

import itertools
import os
import re
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import gymnasium as gym
import numpy as np

from solitaire_agents.evaluation.rollouts import play_deals
from solitaire_agents.policies.loading import as_policy, env_options
from solitaire_agents.progress import progress_bar
from solitaire_agents.search.solver import Budget, Solver
from solitaire_env.extras import require
from solitaire_env.games.game import Game

_SOLVER_BUDGET = Budget(positions=100_000)
_EPISODES_PER_WRITE = 256


def write_dataset(
    game: Game, agent: str, episodes: int, name: str, observation: str, reward: str, seed: int
) -> Path:
    """Write a dataset in Minari's folder, whole or not at all, and return where it is."""
    require("minari", "minari", "h5py")
    import minari
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage.datasets_root_dir import get_dataset_path

    if not re.fullmatch(r"([-\w]{2,}/)*[-\w]+-v[0-9]+", name):
        raise ValueError(f"{name!r} is not a dataset id such as solitaire/needle/games-v0")
    if (folder := Path(get_dataset_path(name))).exists():
        raise ValueError(f"the dataset {name} exists already, in {folder}: choose another --id")
    env = gym.make(f"solitaire_env:{game.env_id}", observation=observation, reward=reward)
    games = (
        _solver_games(game, env, seed)
        if agent == "solver"
        else _agent_games(game, agent, env, seed, episodes)
    )
    buffers = (_episode(env, *one) for one in itertools.islice(games, episodes))

    with tempfile.TemporaryDirectory(prefix=".draft-", dir=get_dataset_path("")) as draft:
        with mock.patch.dict(os.environ, MINARI_DATASETS_PATH=draft), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "`.*` is set to None")  # an author, a code link
            dataset = minari.create_dataset_from_buffers(
                name,
                [],
                env,
                algorithm_name=agent,
                description=f"{game.title} on train deals. The infos hold the action masks.",
            )
            with progress_bar("Recording") as update:
                while chunk := list(itertools.islice(buffers, _EPISODES_PER_WRITE)):
                    dataset.update_dataset_from_buffer(chunk)
                    update(dataset.total_episodes / episodes, f"{dataset.total_steps:,} steps")
        namespace = name.rpartition("/")[0]
        if namespace and namespace not in list_local_namespaces():
            create_namespace(namespace)
        Path(draft, name).rename(folder)
    return folder


def _solver_games(game: Game, env: gym.Env[Any, Any], seed: int) -> Iterator[tuple[int, list[int]]]:
    """The seed and the actions of each deal that the solver wins."""
    solver = Solver(game)
    for own_seed in itertools.count(seed):
        if moves := solver.solve(env.reset(seed=own_seed)[1]["deal"], _SOLVER_BUDGET).moves:
            yield own_seed, list(map(game.move_to_action, moves))


def _agent_games(
    game: Game, agent: str, env: gym.Env[Any, Any], seed: int, episodes: int
) -> Iterator[tuple[int, list[int]]]:
    policy = as_policy(game, agent)
    seeds = {env.reset(seed=own)[1]["deal"]: own for own in range(seed, seed + episodes)}
    for played in play_deals(policy, game, list(seeds), *env_options(policy, None, None), seed):
        if not played.actions:
            raise ValueError(f"{agent} made no legal move in deal {played.deal}")
        yield seeds[played.deal], played.actions


def _episode(env: gym.Env[Any, Any], seed: int, actions: list[int]) -> Any:
    from minari.data_collector import EpisodeBuffer

    first, first_info = env.reset(seed=seed)
    observations, rewards, terminated, truncated, infos = zip(*map(env.step, actions), strict=True)
    # Under pruning an agent can run out of moves while the plain game, which is stored, has some.
    cut_short = truncated[-1] or not terminated[-1]
    return EpisodeBuffer(
        seed=seed,
        observations=np.array([first, *observations]),
        actions=np.array(actions),
        rewards=list(rewards),
        terminations=list(terminated),
        truncations=[*truncated[:-1], cut_short],
        infos={key: np.array([info[key] for info in (first_info, *infos)]) for key in first_info},
    )
