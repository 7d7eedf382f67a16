"""Letting a policy play many deals at once."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field

import numpy as np

from solitaire_agents.evaluation.asking import Asker, MemoryAsker, TextAsker, TextOptions
from solitaire_agents.evaluation.games_in_play import GamesInPlay, Played, Recorded
from solitaire_agents.policies.policy import Policy, Pruning
from solitaire_agents.steps import NO_ACTION, Start
from solitaire_env.games import Game

BATCH = 512

NoteMoves = Callable[[list[Start], list[int]], None]


@dataclass(frozen=True)
class Rollouts:
    """A policy, and how its games are played."""

    policy: Policy
    game: Game
    pruning: Pruning
    seed: int = 0
    text_options: TextOptions = field(default_factory=TextOptions)
    recorded: Recorded = field(default_factory=dict)

    def play(
        self, starts: Sequence[Start], note: NoteMoves | None = None
    ) -> Generator[Played, None, None]:
        """Yield each game as it ends. `note` is told of moves as soon as they are chosen."""
        if not starts:
            return
        games = self.begin(starts, self.slots_for(starts))
        asker = self.asker()
        while games.is_busy.any():
            actions = games.recorded_actions()
            undecided = np.flatnonzero(games.can_move & (actions == NO_ACTION))
            for rows, chosen in asker.answers_in(games, undecided):
                actions[rows] = games.within_space(rows, chosen)
                if note:
                    note(games.starts_in(rows), actions[rows].tolist())
            yield from games.step(actions)

    def slots_for(self, starts: Sequence[Start]) -> int:
        return max(min(BATCH, len(starts)), 1)

    def begin(self, starts: Sequence[Start], slots: int) -> GamesInPlay:
        observation = "cards" if self.policy.observation == "text" else self.policy.observation
        pruning = self.pruning
        if pruning is Pruning.NEVER and self.policy.avoids_repeats:
            pruning = Pruning.AUTO
        return GamesInPlay(self.game, starts, slots, observation, pruning, self.recorded)

    def asker(self) -> Asker:
        policy = self.policy
        if policy.observation == "text":
            prune = self.pruning is Pruning.ALWAYS
            return TextAsker(policy.choose, self.game, prune, self.text_options)
        if policy.start_games:
            return MemoryAsker(policy.choose, policy.start_games, self.game, self.seed)
        return Asker(policy.choose)
