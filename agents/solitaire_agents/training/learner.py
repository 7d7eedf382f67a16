"""One worker's model, with the envs that it learns from and the games that validate it."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from solitaire_agents.hardware import processor_name
from solitaire_agents.networks.header import Header, Trained
from solitaire_agents.networks.kinds import kind_of
from solitaire_agents.networks.loading import for_game
from solitaire_agents.networks.random_state import RandomState
from solitaire_agents.networks.scorers import module_scorer
from solitaire_agents.networks.stored_modules import arrays_of
from solitaire_agents.policies.loading import agent_of
from solitaire_agents.policies.network_agent import NetworkAgent
from solitaire_agents.training.giving_up import GivingUp
from solitaire_agents.training.luck import Luck
from solitaire_agents.training.model import build_model, derived_seed
from solitaire_agents.training.recipes.recipe import Recipe
from solitaire_agents.training.recipes.resolving import RANDOM, listed_deals
from solitaire_agents.training.runs import validation
from solitaire_agents.training.runs.best import Wins
from solitaire_agents.training.tasks.curriculum import CurriculumVecEnv
from solitaire_agents.training.tasks.mixture import MixedVecEnv
from solitaire_agents.training.teacher import Stop, Teacher, compile_search
from solitaire_agents.training.workers.team import Team
from solitaire_agents.training.workers.users_code import UsersCode
from solitaire_env.games import GAMES, Game, find_game, stored_game
from solitaire_env.runtime.threads import usable_cores


class Learner:
    """Making one finds every mistake that it can, and writes nothing.

    Attributes:
        game: The game that it learns, or None for a mix.
        validated: The games that validate it.
    """

    def __init__(self, recipe: Recipe, team: Team, code: UsersCode) -> None:
        self.recipe = recipe
        self.team = team
        self.game = None if recipe.mix else stored_game(recipe.game, recipe.rules)
        self.validated = [self.game] if self.game else _validated_in_mix(recipe)
        self.kind = kind_of(recipe.network, code.network)
        self._reward = code.reward
        self._threads = min(recipe.threads, max(usable_cores() // team.on_machine, 1))
        self._users_generators = RandomState(derived_seed(recipe.seed))
        self._is_edited = self.kind.is_edited()
        self._is_compiled = self.kind.has_compiled_copy and not self._is_edited
        self._trained_on = listed_deals(self.validated, recipe.env)
        self._env, games = self._new_env()
        with _torch_threads(1):
            self.model = build_model(self._env, games, recipe, self.kind, self._threads, team)

    def _new_env(self) -> tuple[CurriculumVecEnv | MixedVecEnv, list[Game]]:
        """The env, and the list of the games that it plays, to which a mix may add."""
        part = self.team.rank, self.team.size
        if self.game:
            reward = self._seeded_reward if self._reward else None
            return CurriculumVecEnv(self.game, self.recipe.env, reward, part), [self.game]
        assert self.recipe.mix is not None
        mixed = MixedVecEnv(self.recipe.mix, self.recipe.env, part)
        return mixed, mixed.games

    def own_callbacks(self, stop: Stop) -> list[BaseCallback]:
        """What the recipe adds to PPO. A teacher cuts its search short once `stop()`."""
        recipe = self.recipe
        env = self._env
        if self.game is None or isinstance(env, MixedVecEnv):
            return []
        callbacks: list[BaseCallback] = []
        if recipe.ppo.luck_guesses and self.game.has_unseen:
            callbacks.append(Luck(self.game, env, recipe))
        if recipe.teacher:
            agent = self._live_agent(self.game)
            callbacks.append(Teacher(self.game, env, agent, recipe.teacher, stop))
        if recipe.env.give_up:
            callbacks.append(GivingUp(env, recipe.env.give_up))
        return callbacks

    def header(self, **fields: Any) -> Header:
        recipe = self.recipe
        own = {
            "game": recipe.game,
            "rules": recipe.rules,
            "env": recipe.env.model_dump(exclude={"deals", "boards"}),
            "network": recipe.network,
            "edited": self._is_edited or None,
            "trained_on": self._trained_on,
            "steps": self.model.num_timesteps,
            "seconds": 0.0,
            "earlier_cpu_seconds": 0.0,
            "hardware": self._hardware(),
        }
        return Header.model_validate(own | fields)

    def weights(self, **fields: Any) -> Trained:
        """A copy of the model's weights, with these fields in their header."""
        arrays = arrays_of(self.model.policy.graph, self.kind.prefix)
        return Trained(self.header(**fields), {name: one.copy() for name, one in arrays.items()})

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Compile the kernels, so that the clock counts training alone, and meet the others."""
        # The compiled network runs its own threads, which torch's would only get in the way of.
        with _torch_threads(1 if self._is_compiled else self._threads):
            self._play_share(1, Team())
            if self.game and self.recipe.teacher:
                compile_search(self.game, self.recipe.env)
            self.team.connect()
            yield

    def start(self, steps: int) -> None:
        """Take the leader's weights and deal the first games. A resumed run gets new deals."""
        model = self.model
        self.team.broadcast(model.policy.state_dict().values())
        model.num_timesteps = steps
        # Slot i of an env has the seed plus i, so no two workers' slots have the same.
        offset = self.team.rank * self.recipe.env.num_envs
        seed = (derived_seed(self.recipe.seed, steps) + offset) % 2**32
        model.set_random_seed(seed)
        self._users_generators = RandomState(seed)
        model.policy.module_state = None if self._is_compiled else self._users_generators
        model.learn(0, reset_num_timesteps=False)  # sets the model up, and plays no step
        model.masks()

    def validate(self, deals: int) -> Wins:
        """Play the first `deals` of each game with the leader's weights, shared among the team."""
        self.team.broadcast(self.model.policy.state_dict().values())
        wins = self._play_share(deals, self.team)
        return np.array(self.team.all_reduce(wins.ravel().tolist()), np.bool_).reshape(wins.shape)

    def _play_share(self, deals: int, team: Team) -> Wins:
        wins = np.zeros((len(self.validated), deals), np.bool_)
        agents = [self._agent(game) for game in self.validated]
        with contextlib.nullcontext() if self._is_compiled else self._users_generators.in_use():
            for row, game, agent in zip(wins, self.validated, agents, strict=True):
                starts = team.share_of(validation.starts_of(game, self.recipe.env, deals))
                row[team.rank :: team.size] = validation.greedy_wins(game, agent, starts)
        return wins

    def _agent(self, game: Game) -> NetworkAgent:
        """The weights as they will play once they are saved."""
        if self.kind.needs_code:
            return self._live_agent(game)
        return agent_of(game, for_game(self.weights(), game), "the run", threads=self._threads)

    def _live_agent(self, game: Game) -> NetworkAgent:
        """An agent that runs the very module which is being trained."""
        scorer = module_scorer(game, self.model.policy.graph)
        return NetworkAgent(game, self.header().env, "the run", scorer)

    def _seeded_reward(self, before: Any, after: Any) -> Any:
        with self._users_generators.in_use():
            return self._reward(before, after)

    def _hardware(self) -> str:
        if self.model.device.type == "cuda":
            return torch.cuda.get_device_name(self.model.device)
        if self.team.size > 1:
            return f"{processor_name()}, {self.team.size} workers"
        unit = "threads" if self._threads > 1 else "thread"
        return f"{processor_name()}, {self._threads} {unit}"


def _validated_in_mix(recipe: Recipe) -> list[Game]:
    """The games that the mix names or, if it is all random rules, the shipped open games."""
    assert recipe.mix is not None
    named = [find_game(one) for one in recipe.mix.games if one != RANDOM]
    full_open = [game for game in GAMES.values() if game.is_open and game.has_full_deck]
    return list(dict.fromkeys(named or full_open))


@contextlib.contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    previous = torch.get_num_threads()
    torch.set_num_threads(count)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(previous)
