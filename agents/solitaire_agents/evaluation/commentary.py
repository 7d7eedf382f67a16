"""What an agent makes of each position of a game."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from solitaire_agents.evaluation.replay import reset_options
from solitaire_agents.evaluation.rollouts import Start
from solitaire_agents.policies.policy import Guide, consult, probabilities
from solitaire_env import Simulator, SolitaireEnv
from solitaire_env.games import Game

_TOP_MOVES = 3


class Opinion(NamedTuple):
    value: float
    likeliest: list[tuple[str, float]]  # moves with their probabilities, the one played among them


def opinions_along(
    guide: Guide, game: Game, start: Start, moves: Sequence[str], observation: str, prune: bool
) -> list[Opinion]:
    """One for the position before each of these legal moves, which need not be the guide's."""
    env, simulator = SolitaireEnv(game, observation=observation, prune=prune), Simulator(game)
    shown, info = env.reset(options=reset_options(start))
    observations, masks = [], []
    for action in map(game.move_to_action, moves):
        observations.append(shown)
        masks.append(env.action_masks())
        if info["action_mask"][action]:
            shown, *_, info = env.step(action)
        else:  # another player made a move that pruning hides from this one
            [board] = simulator.boards(simulator.step([env.position()], [action])[0])
            shown, info = env.set_state(env.get_state() | {"board": board})
        if not masks[-1].any():
            masks[-1][action] = True
    if not moves:
        return []
    logits, values = consult(guide, np.array(observations), np.array(masks))
    opinions = []
    for value, shares, allowed, move in zip(
        values.tolist(), probabilities(logits), masks, moves, strict=True
    ):
        likeliest = np.argsort(-shares - allowed, kind="stable")[: min(_TOP_MOVES, allowed.sum())]
        best = dict.fromkeys([*likeliest.tolist(), game.move_to_action(move)])
        opinions.append(
            Opinion(value, [(game.move_names[one], float(shares[one])) for one in best])
        )
    return opinions
