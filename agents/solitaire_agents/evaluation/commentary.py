"""What an agent makes of each position of a game."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from solitaire_agents.evaluation.games_in_play import Start
from solitaire_agents.evaluation.replay import reset_options
from solitaire_agents.policies.guide import Guide, probabilities
from solitaire_env import Simulator, SolitaireEnv
from solitaire_env.boards import Board
from solitaire_env.games import Game

_TOP_MOVES = 3


class Opinion(NamedTuple):
    value: float
    likeliest: list[tuple[str, float]]  # moves with their probabilities, the one played among them


def opinions_along(
    guide: Guide, game: Game, start: Start, moves: Sequence[str], prune: bool
) -> list[Opinion]:
    """One for the position before each of these legal moves, which need not be the guide's."""
    env, simulator = SolitaireEnv(game, observation=guide.observation, prune=prune), Simulator(game)
    shown, info = env.reset(options=reset_options(start))
    observations, masks, boards, actions = [], [], [], list[int]()
    for move in moves:
        boards.append(Board.of(game, env.position()))
        actions.append(
            action := boards[-1].action_of(
                game.read_move(move), simulator.masks([env.position()])[0]
            )
        )
        observations.append(shown)
        masks.append(env.action_masks())
        if info["action_mask"][action]:
            shown, *_, info = env.step(action)
        else:  # another player made a move that pruning hides from this one
            [text] = simulator.boards(simulator.step([env.position()], [action])[0])
            shown, info = env.set_state(env.get_state() | {"board": text})
        if not masks[-1].any():
            masks[-1][action] = True
    if not moves:
        return []
    logits, values = guide.consult(np.array(observations), np.array(masks))
    opinions = []
    for value, shares, allowed, board, action in zip(
        values.tolist(), probabilities(logits), masks, boards, actions, strict=True
    ):
        likeliest = np.argsort(-shares - allowed, kind="stable")[: min(_TOP_MOVES, allowed.sum())]
        best = dict.fromkeys([*likeliest.tolist(), action])
        opinions.append(
            Opinion(value, [(board.move_name(one), float(shares[one])) for one in best])
        )
    return opinions
