"""Letting a policy play many deals at once, each exactly once."""

import zlib
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.policy import Agent, Policy
from solitaire_agents.policies.sampling import Sampler
from solitaire_agents.policies.text_player import TextPlayer
from solitaire_env import Simulator, SolitaireVectorEnv
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.games.labels import labels_of
from solitaire_env.players import Player

BATCH = 512

Start = int | str  # a deal's number, or a board
Ending = Literal["won", "dead_end", "move_limit", "illegal_move"]


class Played(NamedTuple):
    start: Start
    labels: list[int]  # of its moves
    score: int
    ending: Ending


def positions_of(game: Game, starts: Sequence[Any]) -> NDArray[np.int8]:
    """The first positions of starts that are all deals, or all boards."""
    return (
        Simulator(game).read(starts) if isinstance(starts[0], str) else Simulator(game).deal(starts)
    )


def envs_in_turn(
    game: Game, starts: Sequence[Start], count: int, **options: Any
) -> SolitaireVectorEnv:
    """`count` envs, of which slot i plays every `count`-th start, from the i-th."""
    listed: dict[str, Any] = {"boards" if isinstance(starts[0], str) else "deals": starts}
    return SolitaireVectorEnv(game, count, deal_order="sequential", **listed, **options)


def own_pruning(policy: Any) -> bool | None:
    """What `Rollouts.prune` is by default. Random play cannot go in circles, so it needs none."""
    if isinstance(policy, Sampler) and policy.guide is None:
        return False
    return True if getattr(policy, "prune", None) else None


@dataclass(frozen=True)
class Rollouts:
    """How games are played. With `prune=None`, repeats are masked only while another move is left.

    They stay legal then, so a policy wins at least what it would with pruning.
    """

    policy: Any
    game: Game
    observation: str
    prune: bool | None
    seed: int = 0
    begun: Mapping[Start, Sequence[int]] = field(default_factory=dict)  # moves already made

    def play(
        self, starts: Sequence[Start], note: Callable[[list[Start], list[int]], None] | None = None
    ) -> Generator[Played, None, None]:
        """Yield each game as it ends. `note` is told of moves as soon as they are chosen."""
        if not (count := min(BATCH, len(starts))):
            return
        policy, avoids = self.policy, self.prune is None
        if isinstance(policy, Agent) and policy.observation == self.observation:
            policy, avoids = policy.best, not self.prune  # its own memory, kept where rows stay put
        options = {"illegal_action": "terminate", "autoreset_mode": "SameStep"}
        envs = envs_in_turn(
            self.game,
            starts,
            count,
            observation=self.observation,
            prune=bool(self.prune),
            **options,
        )
        observations, info = envs.reset(seed=0)
        slots, player = np.arange(count), Player(self.game)
        turns, lengths, known = slots.copy(), np.zeros(count, np.int64), np.zeros(count, np.int64)
        history, labels = np.zeros((2, count, self.game.move_limit), np.int64)
        steady = _SteadyRows(policy, self.game, self.seed) if hasattr(policy, "reset") else None

        while (busy := turns < len(starts)).any():
            legal = masks = info["action_mask"].view(np.bool_)
            if avoids:
                masks = player.fresh_moves(
                    envs.positions().reshape(count, self.game.rows, -1), legal
                )
            live = busy & legal.any(axis=1)  # a start with no move ends whatever is played
            new = np.flatnonzero(busy & (lengths == 0))
            for slot in new.tolist() if self.begun else ():
                made = self.begun.get(starts[turns[slot]], ())
                history[slot, : len(made)], known[slot] = made, len(made)
            asked = np.flatnonzero(live & (lengths >= known))
            if steady:
                steady.begin(new, [starts[turn] for turn in turns[new].tolist()], observations[new])
                answers = steady.answers(observations, masks, live, asked)
            else:
                answers = _answers(policy, observations[asked], masks[asked])
            for some, chosen in answers:
                rows, actions = asked[some], np.array(chosen, np.int64)
                if (outside := (actions < 0) | (actions >= self.game.actions)).any():
                    actions[outside] = legal[rows[outside]].argmin(axis=1)
                history[rows, lengths[rows]] = actions
                if note:
                    note([starts[turn] for turn in turns[rows].tolist()], actions.tolist())
            labels[slots, lengths] = labels_of(self.game, envs.positions, history[slots, lengths])
            observations, _, terminated, truncated, info = envs.step(history[slots, lengths])
            lengths += live

            ended = terminated | truncated
            for slot in np.flatnonzero(busy & ended).tolist():
                won, illegal, score = (
                    info["final_info"][key][slot]
                    for key in ("is_success", "illegal_action", "score")
                )
                ending: Ending = "dead_end" if terminated[slot] else "move_limit"
                ending = "won" if won else "illegal_move" if illegal else ending
                made = labels[slot, : lengths[slot] - illegal].tolist()
                yield Played(starts[turns[slot]], made, int(score), ending)
            turns[ended] += count
            lengths[ended] = 0


Answers = Iterator[tuple[Any, Any]]  # some of the rows that were asked, and their actions


class _SteadyRows:
    """Asks a policy with memory. Each slot keeps its row, and an idle one repeats a position.

    It is also shown the moves that were already made, so that its memory is that of the whole game.
    """

    def __init__(self, policy: Any, game: Game, seed: int) -> None:
        self._policy, self._game, self._seed = policy, game, seed
        self._shown: list[NDArray[Any]] = []

    def begin(self, rows: NDArray[np.int64], starts: list[Start], shown: NDArray[Any]) -> None:
        if starts and isinstance(self._policy, Sampler):
            numbers = [zlib.crc32(one.encode()) if isinstance(one, str) else one for one in starts]
            if self._game.has_unseen:  # the draws must not depend on those cards
                numbers = [zlib.crc32(one.tobytes()) for one in shown]
            self._policy.follow(rows, numbers, self._seed)
        if starts:
            self._policy.reset(rows)

    def answers(
        self, observations: NDArray[Any], masks: NDArray[Any], live: Any, asked: NDArray[Any]
    ) -> Answers:
        if live.any():
            given = observations, masks
            self._shown = self._shown or [part[live][:1].repeat(len(live), 0) for part in given]
            for shown, part in zip(self._shown, given, strict=True):
                shown[live] = part[live]
            yield slice(None), _ask(self._policy, *(shown.copy() for shown in self._shown))[asked]


def _answers(policy: Any, observations: NDArray[Any], masks: NDArray[np.bool_]) -> Answers:
    if isinstance(policy, TextPlayer):
        yield from policy.answers(observations, masks)
    elif len(masks):
        yield slice(None), _ask(policy, observations, masks)


def _ask(policy: Policy, observations: NDArray[Any], masks: NDArray[np.bool_]) -> NDArray[Any]:
    answer = policy(observations, masks)
    try:
        actions = np.asarray(answer.cpu() if hasattr(answer, "cpu") else answer)
    except ValueError:
        actions = np.asarray(None)
    if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
        raise BadValueError(
            f"the policy must return one integer for each of its {len(masks)} rows, "
            f"not {actions.dtype} of shape {actions.shape}"
        )
    return actions.astype(np.int64)
