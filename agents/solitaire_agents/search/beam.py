"""Beam searches of many deals at once, guided by any agent that scores moves."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from solitaire_agents.evaluation.rollouts import Played
from solitaire_agents.policies.network_agents import NetworkAgent
from solitaire_agents.search import beam
from solitaire_agents.search.beam import Beams, kernel
from solitaire_env.batch import Tables
from solitaire_env.engine import moves as rules
from solitaire_env.engine.episode import REWARDS
from solitaire_env.engine.observe import OBSERVATIONS, write_mask, write_observation
from solitaire_env.games.game import MOVE_LIMIT, Game

_POSITIONS_PER_CALL = 1024


def search_deals(
    agent: NetworkAgent, game: Game, deals: Sequence[int], width: int
) -> Iterator[Played]:
    """Yield each deal's winning line, or else its most promising longest one, as it is found."""
    count = min(len(deals), max(_POSITIONS_PER_CALL // width, 1))
    beams, dealer = beam.new_beams(count, width), Tables(game, 1, observation=agent.observation)
    observations = np.empty((count * width, *dealer.space.shape), dealer.space.dtype)
    masks = np.empty((count * width, game.actions), np.int8)
    kind, reward = OBSERVATIONS.index(agent.observation), REWARDS.index(agent.reward)
    waiting, searching, free = iter(deals), dict[int, int](), list(range(count))
    beams.progress["status"] = beam.FAILED

    while True:
        for row, deal in zip(free, waiting, strict=False):
            dealer.start_deals(dealer.rows, [deal])
            beam.begin(beams, row, dealer.slots["position"], 0)
            searching[row] = deal
        if not searching:
            return
        if shown := _show_levels(beams, kind, observations, masks):
            _, scores = agent.score(observations[:shown], masks[:shown].view(np.bool_))
            _advance_all(beams, reward, *scores)
        statuses = beams.progress["status"].tolist()
        free = [row for row in searching if statuses[row] != beam.SEARCHING]
        for row in free:
            line, deal = beam.best_line(beams, row), searching.pop(row)
            score = _best_score(beams, row)
            if statuses[row] == beam.WON:
                yield Played(deal, line, score, "won")
            else:
                yield Played(
                    deal, line, score, "move_limit" if len(line) == MOVE_LIMIT else "dead_end"
                )


@kernel
def _show_levels(beams: Beams, kind: int, observations: Any, masks: Any) -> int:
    shown = 0
    for row in range(len(beams.progress)):
        progress = beams.progress[row]
        for index in range(progress.size if progress.status == beam.SEARCHING else 0):
            node = beam.node_at(beams, row, index)
            write_observation(node.position, kind, observations[shown])
            write_mask(node.position, node.moves, masks[shown])
            shown += 1
    return shown


@kernel
def _advance_all(beams: Beams, reward: int, logits: Any, values: Any) -> None:
    shown = 0
    for row in range(len(beams.progress)):
        if beams.progress[row].status != beam.SEARCHING:
            continue
        for index in range(beams.progress[row].size):
            node = beam.node_at(beams, row, index)
            node.value = values[shown]
            for move in range(node.count):
                node.logits[move] = logits[shown, move]
            shown += 1
        beam.advance(beams, row, reward)


@kernel
def _best_score(beams: Beams, row: int) -> int:
    return rules.score(beam.node_at(beams, row, 0).position)
