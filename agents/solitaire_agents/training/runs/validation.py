"""Playing `validation` deals during a run, within a share of its time."""

from collections.abc import Sequence

from solitaire_agents.evaluation.rollouts import Rollouts
from solitaire_agents.policies.network_agent import NetworkAgent
from solitaire_agents.policies.policy import Pruning
from solitaire_agents.steps import Start
from solitaire_agents.training.recipes.recipe import EnvSection
from solitaire_env import Simulator, SolitaireVectorEnv
from solitaire_env.deals import DEAL_SETS
from solitaire_env.games import Game
from solitaire_env.starts import checked_head_starts

# Of the time so far. The last validation, which decides the most, may use what the others left.
_SHARE, _LAST_SHARE = 0.055, 0.09
_FEWEST_DEALS, _FEWEST_LAST_DEALS = 100, 20
_TRAINING_STEPS_PER_DEAL = 80  # what a deal is taken to cost, until that has been measured


def starts_of(game: Game, env: EnvSection, count: int) -> Sequence[Start]:
    """The task being learned: its boards, or else `validation` deals with its head starts."""
    if env.boards:
        return env.boards[:count]
    deals = DEAL_SETS["validation"][:count]
    head_starts = checked_head_starts(game, env.head_start)
    if not any(head_starts):
        return deals
    envs = SolitaireVectorEnv(game, len(deals), head_start=head_starts)
    envs.reset(seed=0, options={"deal": deals})
    return Simulator(game).boards(envs.positions())


def greedy_wins(game: Game, agent: NetworkAgent, starts: Sequence[Start]) -> list[bool]:
    """Whether the agent wins each of these starts."""
    rollouts = Rollouts(agent.as_policy(agent.observation), game, Pruning.of(agent.prune))
    won = {played.start for played in rollouts.play(starts) if played.ending == "won"}
    return [start in won for start in starts]


class ValidationBudget:
    """How many deals a validation may play, in a run whose budget is time."""

    def __init__(self, wanted: int, games: int, seconds_before: float) -> None:
        self._wanted = wanted
        self._games = games
        self._spent = _SHARE * seconds_before
        self._seconds_per_deal: float | None = None

    def deals(self, seconds: float, steps: int, is_last: bool) -> int:
        """0 means that this validation is skipped, and its time saved for the next."""
        seconds_per_step = seconds / max(steps, 1)
        cost = self._seconds_per_deal or _TRAINING_STEPS_PER_DEAL * self._games * seconds_per_step
        left = (_LAST_SHARE if is_last else _SHARE) * seconds - self._spent
        deals = int(left / max(cost, 1e-9))
        if is_last:
            deals = max(deals, _FEWEST_LAST_DEALS)
        elif deals < min(_FEWEST_DEALS, self._wanted):
            deals = 0
        return min(deals, self._wanted)

    def spend(self, seconds: float, deals: int) -> None:
        self._spent += seconds
        self._seconds_per_deal = seconds / deals
