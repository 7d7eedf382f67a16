"""Evaluating a policy on a set of deals."""

import contextlib
import functools
from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from typing import Any

from solitaire_agents.cluster import spread
from solitaire_agents.evaluation.replay import first_false_win
from solitaire_agents.evaluation.results import Evaluation, game_record, summary
from solitaire_agents.evaluation.rollouts import (
    BATCH,
    Ending,
    Played,
    Start,
    play_games,
    positions_of,
)
from solitaire_agents.policies.loading import as_policy, env_options
from solitaire_agents.policies.policy import Guide
from solitaire_agents.policies.sampling import Sampler
from solitaire_agents.progress import progress_bar
from solitaire_agents.search.beam import checked_width, search_positions
from solitaire_env import Simulator
from solitaire_env.deals import read_deals
from solitaire_env.errors import BadValueError
from solitaire_env.games import MOVE_LIMIT, Game, GameLike, find_game, stored_keys
from solitaire_env.starts import checked_seed


def evaluate(
    policy: Any,
    game: GameLike,
    *,
    deals: str | Path | Iterable[int] = "validation",
    boards: Iterable[str] | None = None,
    observation: str | None = None,
    prune: bool | None = None,
    beam: int | None = None,
    sample: bool = False,
    seed: int = 0,
    name: str | None = None,
    network: Any = None,
    progress: bool = False,
    ray: str | None = None,
) -> Evaluation:
    """Play each deal once, as `solitaire-env eval` does.

    Args:
        policy: A batched `policy(observations, masks) -> actions`, a `CardGraph`, a `MaskablePPO`
            model, or anything that `load_agent` takes.
        game: A shipped game's name, the path of a rules file, or a dict of rules.
        deals: A set or a part of one, numbers, a range such as `"1-200"`, or a file.
        boards: Boards as text, to play in place of deals.
        observation: By default, the policy's own.
        prune: By default, the policy's own.
        beam: The width of a search of the deals that greedy play loses.
        sample: Draw each move from the policy's probabilities.
        seed: With the deal, it decides every draw.
        name: What the result calls the policy. `compare` takes one name for one method.
        network: As for `load_agent`.
        progress: Show a bar.
        ray: The address of a Ray cluster to play on, or `"local"`.
    """
    found, seed = find_game(game), checked_seed(seed) or 0
    starts = _starts(found, deals, boards)
    if beam is not None:
        beam = checked_width(beam)
        if prune is False or sample:
            raise BadValueError(
                "a beam draws no moves and never returns to a position, "
                "so it cannot sample or run without pruning"
            )
        prune = True
    agent = as_policy(found, policy, prune, network)
    observation, prune = env_options(agent, observation, prune)
    if (beam or (sample and not isinstance(agent, Sampler))) and not isinstance(agent, Guide):
        raise BadValueError(
            f"{'a beam' if beam else 'sampling'} needs a trained agent, "
            "or a policy with the method logits_and_values"
        )
    chooser = Sampler(agent) if sample and isinstance(agent, Guide) else agent
    player = functools.partial(_play, chooser, found, observation, prune, beam, seed)

    played, wins = {}, 0
    games = player(starts) if ray is None else spread(ray, player, starts, BATCH)
    with progress_bar("Playing", progress) as update, contextlib.closing(games):
        for one in games:
            played[one.start] = one
            wins += one.ending == "won"
            update(len(played) / len(starts), f"won {wins:,} of {len(played):,}")
    records = [game_record(found, played[start]) for start in starts]
    won = [(start, one["moves"]) for start, one in zip(starts, records, strict=True) if one["won"]]
    if false := first_false_win(found, won):
        raise RuntimeError(f"the win of {false[0]} does not replay: {false[1]}")

    losses = Counter[str](one.ending for one in played.values() if one.ending != "won")
    return Evaluation.model_validate(
        {
            **stored_keys(found),
            "agent": name or _name_of(policy),
            "observation": observation,
            "prune": prune,
            "beam": beam,
            "sample": bool(sample),
            "seed": seed,
            "mean_score": sum(one.score for one in played.values()) / len(starts),
            "losses": dict(sorted(losses.items())),
            "games": records,
            **summary(found, records),
        }
    )


def _starts(game: Game, deals: Any, boards: Iterable[str] | None) -> Sequence[Start]:
    if boards is None:
        return read_deals(game, deals)
    if not isinstance(deals, str) or deals != "validation":
        raise BadValueError("give deals or boards, not both")
    simulator = Simulator(game)
    if not (texts := simulator.boards(simulator.read(boards))):
        raise BadValueError("there are no boards to play: the list is empty")
    return list(dict.fromkeys(texts))


def _play(
    agent: Any,
    game: Game,
    observation: str,
    prune: bool,
    beam: int | None,
    seed: int,
    starts: Sequence[Start],
) -> Generator[Played, None, None]:
    """With a beam, the games that greedy play loses are searched afterwards."""
    lost = []
    for played in play_games(agent, game, starts, observation, prune, seed):
        if beam is None or played.ending == "won":
            yield played
        else:
            lost.append(played.start)
    if beam is not None and lost:
        for line in search_positions(agent, game, observation, positions_of(game, lost), beam):
            ending: Ending = "move_limit" if len(line.actions) == MOVE_LIMIT else "dead_end"
            yield Played(lost[line.row], line.actions, line.score, "won" if line.won else ending)


def _name_of(policy: Any) -> str:
    if isinstance(policy, str | Path):
        return str(policy)
    return getattr(policy, "__name__", type(policy).__name__)
