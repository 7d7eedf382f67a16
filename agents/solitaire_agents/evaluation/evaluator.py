"""Evaluating a policy on a set of deals."""

import contextlib
import functools
import numbers
from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from typing import Any

from solitaire_agents.evaluation.intervals import wilson_interval
from solitaire_agents.evaluation.replay import first_false_win
from solitaire_agents.evaluation.results import (
    Evaluation,
    GameRecord,
    moves_per_win,
    tally_by_class,
)
from solitaire_agents.evaluation.rollouts import BATCH, Played, play_deals
from solitaire_agents.integrations.ray_cluster import spread
from solitaire_agents.policies.loading import Policy, as_policy, env_options
from solitaire_agents.policies.network_agents import NetworkAgent
from solitaire_agents.progress import progress_bar
from solitaire_agents.search.beam import MOST_WIDTH
from solitaire_agents.search.guided import search_deals
from solitaire_env.deals.lists import read_deals
from solitaire_env.games.game import Game, find_game
from solitaire_env.starts import checked_seed


def evaluate(
    policy: Any,
    game: str,
    *,
    deals: str | Path | Iterable[int] = "validation",
    observation: str | None = None,
    prune: bool | None = None,
    beam: int | None = None,
    seed: int = 0,
    name: str | None = None,
    progress: bool = False,
    ray: str | None = None,
) -> Evaluation:
    """Play each deal once, as `solitaire-env eval` does.

    `policy` is a batched `policy(observations, masks) -> actions`, a `MaskablePPO` model, or
    anything that `load_agent` takes. `name` is what the result calls it, `progress` shows a bar,
    and `ray` is the address of a Ray cluster to play on, or `"local"`.
    """
    found = find_game(game)
    dealt, seed = read_deals(found, deals), checked_seed(seed) or 0
    agent = as_policy(found, policy)
    if beam is not None:
        beam, prune = _checked_beam(agent, beam, prune), True
    observation, prune = env_options(agent, observation, prune)
    player = functools.partial(_play, agent, found, observation, prune, beam, seed)

    played, wins = {}, 0
    games = player(dealt) if ray is None else spread(ray, player, dealt, BATCH)
    with progress_bar("Playing", progress) as update, contextlib.closing(games):
        for one in games:
            played[one.deal] = one
            wins += one.ending == "won"
            update(len(played) / len(dealt), f"won {wins:,} of {len(played):,}")
    records = [_record(found, played[deal]) for deal in dealt]
    won = [(record["deal"], record["moves"]) for record in records if record["won"]]
    if false := first_false_win(found, won):
        raise RuntimeError(f"the win of deal {false[0]} does not replay: {false[1]}")

    losses = Counter[str](one.ending for one in played.values() if one.ending != "won")
    return Evaluation.model_validate(
        {
            "game": found.name,
            "agent": name or _name_of(policy),
            "observation": observation,
            "prune": prune,
            "beam": beam,
            "seed": seed,
            "wins": wins,
            "win_rate": wins / len(dealt),
            "ci95": wilson_interval(wins, len(dealt)),
            "mean_score": sum(one.score for one in played.values()) / len(dealt),
            "moves_per_win": moves_per_win(records),
            "losses": dict(sorted(losses.items())),
            "by_class": tally_by_class(found, records),
            "games": records,
        }
    )


def _play(
    agent: Any,
    game: Game,
    observation: str,
    prune: bool,
    beam: int | None,
    seed: int,
    deals: Sequence[int],
) -> Generator[Played, None, None]:
    """Greedy play. With a beam, the deals that greedy play loses are searched afterwards."""
    lost = []
    for played in play_deals(agent, game, deals, observation, prune, seed):
        if beam is None or played.ending == "won":
            yield played
        else:
            lost.append(played.deal)
    if beam is not None and lost:
        yield from search_deals(agent, game, lost, beam)


def _checked_beam(agent: Policy, beam: Any, prune: bool | None) -> int:
    if isinstance(beam, bool) or not isinstance(beam, numbers.Integral):
        raise TypeError(f"the beam's width must be an integer, not {beam!r}")
    if not 1 <= int(beam) <= MOST_WIDTH:
        raise ValueError(f"the beam's width must be from 1 to {MOST_WIDTH:,}, not {beam}")
    if not isinstance(agent, NetworkAgent):
        raise ValueError("a beam needs a trained agent: pretrained, a run, or a MaskablePPO model")
    if prune is False:
        raise ValueError("a beam never returns to a position, so it cannot run without pruning")
    return int(beam)


def _record(game: Game, played: Played) -> GameRecord:
    moves = [game.move_names[action] for action in played.actions]
    return GameRecord(deal=played.deal, won=played.ending == "won", moves=moves)


def _name_of(policy: Any) -> str:
    if isinstance(policy, str | Path):
        return str(policy)
    return getattr(policy, "__name__", type(policy).__name__)
