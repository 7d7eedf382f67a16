"""What each worker does: play its games, learn from them, and validate on its share of deals."""

import contextlib
import enum
import json
from collections.abc import Callable, Iterator
from typing import Any

import torch
from stable_baselines3.common.callbacks import CallbackList
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from solitaire_agents.networks.header import Header, Trained
from solitaire_agents.networks.kinds import kind_of
from solitaire_agents.networks.loading import for_game
from solitaire_agents.networks.random_state import RandomState
from solitaire_agents.networks.scorers import module_scorer
from solitaire_agents.networks.stored_modules import arrays_of
from solitaire_agents.policies.loading import agent_of
from solitaire_agents.policies.network_agent import NetworkAgent
from solitaire_agents.training.ppo.model import build_model, derived_seed
from solitaire_agents.training.ppo.teacher import Teacher
from solitaire_agents.training.recipes.recipe import Recipe
from solitaire_agents.training.recipes.resolving import RANDOM
from solitaire_agents.training.runs import validation
from solitaire_agents.training.runs.signals import deferred_signals
from solitaire_agents.training.tasks.curriculum import CurriculumVecEnv, Reward
from solitaire_agents.training.tasks.mixture import MixedVecEnv
from solitaire_agents.training.workers.team import Team
from solitaire_env.games import GAMES, Game, find_game, stored_game
from solitaire_env.runtime.threads import usable_cores


class Order(enum.IntEnum):
    """What the leader tells the others to do next."""

    END, START, LEARN, VALIDATE = range(4)


def follow(team: Team, network: Any, reward: Reward | None) -> None:
    """Be a worker other than the first, until the run ends."""
    learner = Learner(Recipe.model_validate(json.loads(team.hear("recipe"))), team, network, reward)
    learner.model.set_logger(Logger(None, []))
    with learner.running(), deferred_signals() as learner.signals:
        while (order := learner.order())[0] != Order.END:
            learner.obey(*order)
        learner.signals.clear()  # the leader answers them


class Learner:
    """Making one finds every mistake that it can, and writes nothing."""

    def __init__(self, recipe: Recipe, team: Team, network: Any, reward: Reward | None) -> None:
        self.recipe, self.team, self._reward = recipe, team, reward
        self.game = None if recipe.mix else stored_game(recipe.game, recipe.rules)
        self.kind = kind_of(recipe.network, network)
        self.validated = [self.game] if self.game else _validated_in_mix(recipe)
        self.threads = min(recipe.threads, max(usable_cores() // team.on_machine, 1))
        self.callback, self.signals = CallbackList([]), list[int]()
        self.is_out_of_time: Callable[[], bool] = bool
        self._user_state = RandomState(derived_seed(recipe.seed))
        env: VecEnv
        if self.game:
            own_reward = reward and self._seeded_reward
            env = CurriculumVecEnv(self.game, recipe.env, own_reward, (team.rank, team.size))
        else:
            assert recipe.mix is not None
            env = MixedVecEnv(recipe.mix, recipe.env, (team.rank, team.size))
        games = getattr(env, "games", self.validated)
        self._edited = self.kind.is_edited() or None
        self._is_compiled = self.kind.has_compiled_copy and not self._edited
        with _torch_threads(1):
            self.model = build_model(env, games, recipe, self.kind, self.threads, team)
        if recipe.teacher:
            assert self.game and isinstance(env, CurriculumVecEnv)
            agent = NetworkAgent(
                self.game,
                self.header().env,
                "the run",
                module_scorer(self.game, self.model.policy.graph),
            )
            teacher = Teacher(self.game, env, agent, recipe.teacher, self._is_stopping)
            self.callback.callbacks.append(teacher)

    def header(self, **progress: Any) -> Header:
        recipe, env = self.recipe, self.recipe.env.model_dump(exclude={"deals", "boards"})
        return Header.model_validate(
            {"game": recipe.game, "rules": recipe.rules, "env": env, "network": recipe.network}
            | {"edited": self._edited, "steps": self.model.num_timesteps}
            | {"seconds": 0.0, "hardware": ""}
            | progress
        )

    def trained(self, header: Header) -> Trained:
        return Trained(header, arrays_of(self.model.policy.graph, self.kind.prefix))

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Compile the kernels, so that the clock counts training alone, and meet the others."""
        # The compiled network runs its own threads, which torch's would only get in the way of.
        with _torch_threads(1 if self._is_compiled else self.threads):
            self._wins(1, Team())
            self.team.connect()
            yield

    def order(self, order: Order = Order.END, number: int = 0) -> tuple[Order, int]:
        """Give an order if this is the leader, and else hear it."""
        given = self.team.announce([order, number])
        return Order(int(given[0])), int(given[1])

    def obey(self, order: Order, number: int) -> float:
        """Returns a validation's win rate; or else whether the run may go on."""
        if order == Order.LEARN:
            return self._learn()
        self.team.copy_leaders(self.model.policy.state_dict().values())
        if order == Order.START:
            return self._start(number)
        wins, played = self.team.add_up(self._wins(number, self.team))
        return wins / played

    def _start(self, steps: int) -> bool:
        """Streams that depend on the step count give a resumed run deals of its own."""
        model, team = self.model, self.team
        model.num_timesteps = steps
        # Slot i of an env has the seed plus i, so no two workers' slots have the same.
        seed = derived_seed(self.recipe.seed, steps) + team.rank * self.recipe.env.num_envs
        model.set_random_seed(seed % 2**32)
        self._user_state = RandomState(seed % 2**32)
        model.policy.module_state = None if self._is_compiled else self._user_state
        model.learn(0, reset_num_timesteps=False)  # sets the model up, and plays no step
        model.masks()
        if not team.leads:
            self.callback.init_callback(model)
        return True

    def _learn(self) -> bool:
        """Play a rollout, during which callbacks see the figures of the last, and learn from it."""
        model, steps = self.model, self.model.num_timesteps
        assert model.env is not None
        going = model.collect_rollouts(
            model.env, self.callback, model.rollout_buffer, model.n_steps
        )
        self.on_rollout(steps)
        signals = [0] * self.team.size
        signals[self.team.rank] = self.signals[0] if self.signals else 0
        stopped, *received = self.team.add_up([not going, *signals])
        self.signals += [int(number) for number in received if number]
        if not stopped:
            model.train()
        return not stopped

    def on_rollout(self, steps: int) -> None:
        """Called between a rollout that began after `steps`, and its update."""

    def _is_stopping(self) -> bool:
        return self.team.is_stopping(bool(self.signals) or self.is_out_of_time())

    def _seeded_reward(self, before: Any, after: Any) -> Any:
        assert self._reward is not None
        with self._user_state.in_use():
            return self._reward(before, after)

    def _wins(self, deals: int, team: Team) -> tuple[int, int]:
        """The greedy wins and the games of this worker's share of a validation."""
        trained, graph = self.trained(self.header()), self.model.policy.graph
        agents = {
            game: NetworkAgent(game, trained.header.env, "the run", module_scorer(game, graph))
            if self.kind.needs_code
            else agent_of(game, for_game(trained, game), "the run", threads=self.threads)
            for game in self.validated
        }
        with contextlib.nullcontext() if self._is_compiled else self._user_state.in_use():
            return validation.wins(agents, self.recipe.env, deals, team.share_of)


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
