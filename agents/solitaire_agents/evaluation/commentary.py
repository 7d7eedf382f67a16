"""What an agent makes of each position of a game."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from solitaire_agents.policies.guide import Guide, probabilities
from solitaire_agents.steps import Start, steps_along
from solitaire_env.boards import Board
from solitaire_env.games import Game

_TOP_MOVES = 3


class Opinion(NamedTuple):
    """What an agent makes of one position."""

    value: float
    likeliest: list[tuple[str, float]]  # moves with their probabilities, the one played among them


def opinions_along(
    guide: Guide, game: Game, start: Start, moves: Sequence[str], prune: bool
) -> list[Opinion]:
    """One for the position before each of these legal moves, which need not be the guide's."""
    *steps, _ = steps_along(game, start, moves, observation=guide.observation, prune=prune)
    if not steps:
        return []
    masks = np.array([step.mask for step in steps])
    for row in np.flatnonzero(~masks.any(axis=1)):  # pruning hid every move, even the one played
        masks[row, steps[row].action] = True
    logits, values = guide.consult(np.array([step.observation for step in steps]), masks)

    opinions = []
    for step, mask, shares, value in zip(steps, masks, probabilities(logits), values, strict=True):
        allowed = np.flatnonzero(mask)
        actions = allowed[np.argsort(-shares[allowed], kind="stable")][:_TOP_MOVES].tolist()
        if step.action not in actions:
            actions.append(step.action)
        board = Board.of(game, step.position)
        likeliest = [(board.move_name(action), float(shares[action])) for action in actions]
        opinions.append(Opinion(float(value), likeliest))
    return opinions
