"""Offline datasets, in Minari's format."""

import contextlib
import itertools
import os
import re
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import gymnasium as gym
import numpy as np

from solitaire_agents.evaluation.rollouts import Rollouts
from solitaire_agents.files import locked
from solitaire_agents.policies.describing import as_policy
from solitaire_agents.policies.policy import Policy
from solitaire_agents.progress import progress_bar
from solitaire_agents.search.solver import Budget, Solver
from solitaire_agents.steps import steps_along
from solitaire_env import Simulator
from solitaire_env.errors import BadValueError, choice, require
from solitaire_env.games import GAMES, Game
from solitaire_env.spaces import OBSERVATIONS

_SOLVER_BUDGET = Budget(positions=100_000)
_EPISODES_PER_WRITE = 256
_MOST_MISSES = 200  # deals in a row that the solver does not win
# What HDF5 may need besides the arrays.
_BYTES_PER_EPISODE = 100_000
_SPARE_BYTES = 2**20


def write_dataset(
    game: Game,
    agent: str,
    episodes: int,
    name: str,
    observation: str,
    reward: str,
    seed: int,
    network: str | None,
) -> Path:
    """Write a dataset in Minari's folder, whole or not at all, and return where it is."""
    require("minari", "minari", "h5py")
    import minari
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage.datasets_root_dir import get_dataset_path

    choice("observation", observation, OBSERVATIONS)
    if not re.fullmatch(r"([-\w]{2,}/)*[-\w]+-v[0-9]+", name):
        raise BadValueError(f"{name!r} is not a dataset id such as solitaire/needle/games-v0")
    folder = Path(get_dataset_path(name))
    if folder.exists():
        raise BadValueError(f"the dataset {name} exists already, in {folder}: choose another --id")
    is_shipped = GAMES.get(game.name) == game
    env_id, own = (game.env_id, game.name) if is_shipped else ("Solitaire-v0", game.rules)
    env = gym.make(f"solitaire_env:{env_id}", game=own, observation=observation, reward=reward)
    games = (
        _solver_games(game, env, seed)
        if agent == "solver"
        else _agent_games(game, as_policy(game, agent, network=network), env, seed, episodes)
    )
    buffers = (_episode(env, *one) for one in itertools.islice(games, episodes))

    with _draft(Path(get_dataset_path("")), name) as draft:
        _check_room(draft, [])
        with (
            mock.patch.dict(os.environ, MINARI_DATASETS_PATH=str(draft)),
            warnings.catch_warnings(),
        ):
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
                    _check_room(draft, chunk)
                    dataset.update_dataset_from_buffer(chunk)
                    update(dataset.total_episodes / episodes, f"{dataset.total_steps:,} steps")
        namespace = name.rpartition("/")[0]
        if namespace and namespace not in list_local_namespaces():
            create_namespace(namespace)
        Path(draft, name).rename(folder)
    return folder


@contextlib.contextmanager
def _draft(root: Path, name: str) -> Iterator[Path]:
    """A hidden folder to write in. Those that killed runs left behind are removed first."""
    for old in root.glob(".draft-*"):
        with contextlib.suppress(BadValueError), locked(old / ".lock", "it is in use"):
            shutil.rmtree(old, ignore_errors=True)
    draft = root / f".draft-{name.replace('/', '.')}"
    with locked(draft / ".lock", f"another process is writing the dataset {name}"):
        try:
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _check_room(folder: Path, episodes: list[Any]) -> None:
    """HDF5 crashes the process when its disk fills, so look first."""
    sizes = (one.observations.nbytes + one.infos["action_mask"].nbytes for one in episodes)
    needed = _SPARE_BYTES + sum(2 * size + _BYTES_PER_EPISODE for size in sizes)
    if shutil.disk_usage(folder).free < needed:
        raise BadValueError(f"no space is left for the dataset on the disk of {folder.parent}")


def _solver_games(game: Game, env: gym.Env[Any, Any], seed: int) -> Iterator[tuple[int, list[int]]]:
    """The seed and the actions of each deal that the solver wins."""
    solver = Solver(game)
    simulator = Simulator(game)
    last_won = seed
    for own_seed in itertools.count(seed):
        deal = env.reset(seed=own_seed)[1]["deal"]
        [position] = simulator.deal([deal])
        solution = solver.solve(position, _SOLVER_BUDGET)
        if solution.moves:
            last_won = own_seed
            yield own_seed, _actions(game, deal, solution.moves)
        elif own_seed - last_won >= _MOST_MISSES:
            raise BadValueError(
                f"the solver won none of {_MOST_MISSES} deals in a row: try --agent heuristic"
            )


def _agent_games(
    game: Game, policy: Policy, env: gym.Env[Any, Any], seed: int, episodes: int
) -> Iterator[tuple[int, list[int]]]:
    """The seed and the actions of each game, in the order of the seeds."""
    deals = [env.reset(seed=own)[1]["deal"] for own in range(seed, seed + episodes)]
    games = Rollouts(policy, game, policy.pruning, seed).play(deals)
    early: dict[int | str, list[str]] = {}
    for own_seed, deal in enumerate(deals, seed):
        while deal not in early:
            played = next(games)
            early[played.start] = [game.move_names[label] for label in played.labels]
        if not (moves := early.pop(deal)):
            raise BadValueError(f"the agent made no legal move in deal {deal}")
        yield own_seed, _actions(game, deal, moves)


def _actions(game: Game, deal: int, moves: list[str]) -> list[int]:
    *steps, _ = steps_along(game, deal, moves)
    return [step.action for step in steps]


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
