"""Letting a policy play many deals at once, each exactly once."""

import zlib
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.policy import Policy
from solitaire_agents.policies.sampling import Sampler
from solitaire_env import Simulator, SolitaireVectorEnv
from solitaire_env.errors import BadValueError
from solitaire_env.games import MOVE_LIMIT, Game

BATCH = 512

Start = int | str  # a deal's number, or a board
Ending = Literal["won", "dead_end", "move_limit", "illegal_move"]


class Played(NamedTuple):
    start: Start
    actions: list[int]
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


def play_games(
    policy: Policy, game: Game, starts: Sequence[Start], observation: str, prune: bool, seed: int
) -> Iterator[Played]:
    """Yield each game as it ends."""
    count = min(BATCH, len(starts))
    options = {"illegal_action": "terminate", "autoreset_mode": "SameStep"}
    envs = envs_in_turn(game, starts, count, observation=observation, prune=prune, **options)
    observations, info = envs.reset(seed=0)
    slots = np.arange(count)
    turns, lengths = slots.copy(), np.zeros(count, np.int64)
    history = np.zeros((count, MOVE_LIMIT), np.int64)
    steady = _SteadyRows(policy, game, seed) if hasattr(policy, "reset") else None

    while (busy := turns < len(starts)).any():
        masks = info["action_mask"].view(np.bool_)
        live = busy & masks.any(axis=1)  # a start with no move ends whatever is played
        actions = np.zeros(count, np.int64)
        if live.any() and steady:
            new = np.flatnonzero(live & (lengths == 0))
            steady.begin(new, [starts[turn] for turn in turns[new].tolist()], observations[new])
            actions = steady.ask(observations, masks, live)
        elif live.any():
            actions[live] = ask(policy, game, observations[live], masks[live])
        history[slots, lengths] = actions
        lengths += live
        observations, _, terminated, truncated, info = envs.step(actions)

        ended = terminated | truncated
        for slot in np.flatnonzero(busy & ended).tolist():
            won, illegal, score = (
                info["final_info"][key][slot] for key in ("is_success", "illegal_action", "score")
            )
            ending: Ending = "dead_end" if terminated[slot] else "move_limit"
            ending = "won" if won else "illegal_move" if illegal else ending
            made = history[slot, : lengths[slot] - illegal].tolist()
            yield Played(starts[turns[slot]], made, int(score), ending)
        turns[ended] += count
        lengths[ended] = 0


class _SteadyRows:
    """Asks a policy with memory. Each slot keeps its row, and an idle one repeats a position."""

    def __init__(self, policy: Any, game: Game, seed: int) -> None:
        self._policy, self._game, self._seed = policy, game, seed
        self._shown: list[NDArray[Any]] = []

    def begin(self, rows: NDArray[np.int64], starts: list[Start], shown: NDArray[Any]) -> None:
        if starts and isinstance(self._policy, Sampler):
            numbers = [zlib.crc32(one.encode()) if isinstance(one, str) else one for one in starts]
            if self._game.has_unseen:  # the draws must not depend on those cards
                numbers = [zlib.crc32(one.tobytes()) for one in shown]
            self._policy.follow(rows, numbers, self._seed)
        if starts and hasattr(self._policy, "reset"):
            self._policy.reset(rows)

    def ask(
        self, observations: NDArray[Any], masks: NDArray[Any], live: NDArray[np.bool_]
    ) -> NDArray[np.int64]:
        given = observations, masks
        self._shown = self._shown or [
            np.repeat(part[live][:1], len(live), axis=0) for part in given
        ]
        for shown, part in zip(self._shown, given, strict=True):
            shown[live] = part[live]
        return ask(self._policy, self._game, *(shown.copy() for shown in self._shown))


def ask(
    policy: Policy, game: Game, observations: NDArray[Any], masks: NDArray[np.bool_]
) -> NDArray[np.int64]:
    """The policy's actions, with any that is outside the space turned into an illegal one."""
    illegal = masks.argmin(axis=1)  # taken first, in case the policy writes to the masks
    answer = policy(observations, masks)
    try:
        actions = np.asarray(answer.cpu() if hasattr(answer, "cpu") else answer)
    except ValueError:
        actions = np.asarray(None)
    if actions.shape != illegal.shape or actions.dtype.kind not in "iu":
        raise BadValueError(
            f"the policy must return one integer for each of its {len(masks)} rows, "
            f"not {actions.dtype} of shape {actions.shape}"
        )
    return np.where((actions >= 0) & (actions < game.actions), actions.astype(np.int64), illegal)
