"""A policy on the `"moves"` observation, as the rest of the code plays it: from `"cards"`.

The list follows from what the player sees and from the mask. So rollouts, journals and searches
need know nothing of rows: they show cards, and get actions.
"""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.guide import Floats, Guide
from solitaire_agents.policies.policy import Policy, checked_answer
from solitaire_agents.steps import NO_ACTION
from solitaire_env import Simulator
from solitaire_env.games import Game

_LEFT_OUT = -1e30  # the logit of a move that did not fit into the list


def played_from_cards(game: Game, policy: Policy) -> Policy:
    translator = _Translator(game, policy)
    guide = None
    if policy.guide:
        guide = Guide(translator.logits_and_values, "cards", policy.guide.reward)
    return dataclasses.replace(
        policy, choose=translator.choose, observation="cards", reads_move_list=True, guide=guide
    )


class _Translator:
    def __init__(self, game: Game, policy: Policy) -> None:
        self._simulator = Simulator(game)
        self._policy = policy

    def choose(self, cards: NDArray[np.int8], masks: NDArray[np.bool_]) -> NDArray[np.int64]:
        observations, moves = self._list(cards, masks)
        counts = (moves >= 0).sum(axis=1).clip(1)
        choices = checked_answer(self._policy.choose(observations, moves >= 0), len(moves))
        actions = moves[np.arange(len(moves)), choices % counts].astype(np.int64)
        return np.where((choices >= 0) & (choices < moves.shape[1]), actions, NO_ACTION)

    def logits_and_values(
        self, cards: NDArray[np.int8], masks: NDArray[np.bool_]
    ) -> tuple[Floats, Floats]:
        assert self._policy.guide is not None
        observations, moves = self._list(cards, masks)
        listed_logits, values = self._policy.guide.consult(observations, moves >= 0)
        logits = np.full(masks.shape, _LEFT_OUT, np.float32)
        positions, rows = np.nonzero(moves >= 0)
        logits[positions, moves[positions, rows]] = listed_logits[positions, rows]
        return logits, values

    def _list(self, cards: NDArray[np.int8], masks: NDArray[np.bool_]) -> tuple[Any, Any]:
        """Any guess of the unseen cards gives the same list."""
        return self._simulator.list_moves(self._simulator.guess(cards, seed=0), masks)
