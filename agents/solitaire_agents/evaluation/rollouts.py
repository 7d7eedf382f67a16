"""Letting a policy play many deals at once, each exactly once."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.baselines import RandomAgent
from solitaire_agents.policies.loading import Policy
from solitaire_env.batch import Rows, Tables
from solitaire_env.games.game import MOVE_LIMIT, Game

BATCH = 512

Ending = Literal["won", "dead_end", "move_limit", "illegal_move"]


class Played(NamedTuple):
    deal: int
    actions: list[int]
    score: int
    ending: Ending


def play_deals(
    policy: Policy, game: Game, deals: Sequence[int], observation: str, prune: bool, seed: int
) -> Iterator[Played]:
    """Yield each game as it ends."""
    tables = Tables(
        game,
        min(BATCH, len(deals)),
        observation=observation,
        prune=prune,
        illegal_action="terminate",
        step_limit=MOVE_LIMIT,
    )
    count = len(tables.rows)
    rows_stay_put = hasattr(policy, "reset") or isinstance(policy, RandomAgent)
    waiting, playing = iter(deals), dict[int, int]()  # the deal in each busy slot
    live = np.zeros(count, np.bool_)
    history = np.zeros((count, MOVE_LIMIT), np.int64)
    # A slot with nothing to play goes on showing a position that has moves.
    tables.start_deals(tables.rows, [1] * count)
    observations, masks = tables.observe(tables.rows)[:2]
    free = tables.rows

    while True:
        yield from _fill(tables, free, waiting, playing)
        live[:] = False
        live[list(playing)] = True
        if not playing:
            return
        if len(started := free[live[free]]):
            observations[started], masks[started] = tables.observe(started)[:2]
            if isinstance(policy, RandomAgent):
                policy.follow(started, [playing[slot] for slot in started.tolist()], seed)
            elif hasattr(policy, "reset"):
                policy.reset(started)

        shown = tables.rows if rows_stay_put else np.flatnonzero(live)
        actions = np.zeros(count, np.int64)
        actions[shown] = ask(policy, game, observations[shown], masks[shown].view(np.bool_))
        history[live, tables.slots["steps"][live]] = actions[live]
        outcome = tables.step(actions)
        info, ended = outcome.info(), outcome.terminated | outcome.truncated
        going = live & ~ended
        observations[going], masks[going] = outcome.observations[going], outcome.masks[going]

        free = np.flatnonzero(live & ended)
        for slot in free.tolist():
            illegal = info["illegal_action"][slot]
            ending: Ending = "dead_end" if outcome.terminated[slot] else "move_limit"
            ending = "won" if info["is_success"][slot] else "illegal_move" if illegal else ending
            made = history[slot, : tables.slots["steps"][slot] - illegal].tolist()
            yield Played(playing.pop(slot), made, int(info["score"][slot]), ending)


def _fill(
    tables: Tables, free: Rows, waiting: Iterator[int], playing: dict[int, int]
) -> Iterator[Played]:
    """Start waiting deals in the free slots. A deal with no first move is lost at once."""
    while dealt := list(zip(free.tolist(), waiting, strict=False)):
        free = free[: len(dealt)]
        tables.start_deals(free, [deal for _, deal in dealt])
        for slot, deal in dealt:
            if tables.slots["can_move"][slot]:
                playing[slot] = deal
            else:
                yield Played(deal, [], 0, "dead_end")
        free = free[~tables.slots["can_move"][free]]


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
        raise ValueError(
            f"the policy must return one integer for each of its {len(masks)} rows, "
            f"not {actions.dtype} of shape {actions.shape}"
        )
    return np.where((actions >= 0) & (actions < game.actions), actions.astype(np.int64), illegal)
