"""Evaluating a policy on a set of deals."""

import contextlib
import functools
from collections import Counter
from collections.abc import Generator, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from solitaire_agents.cluster import spread
from solitaire_agents.evaluation.replay import first_false_win
from solitaire_agents.evaluation.results import (
    GREEDY,
    MOST_SEARCH_LETTERS,
    NO_SEARCH,
    Evaluation,
    game_record,
    summary,
)
from solitaire_agents.evaluation.rollouts import (
    BATCH,
    Ending,
    Played,
    Start,
    play_games,
    positions_of,
)
from solitaire_agents.policies.loading import as_policy, env_options
from solitaire_agents.policies.policy import Agent, Greedy, Guide, Policy
from solitaire_agents.policies.sampling import Sampler
from solitaire_agents.policies.text_player import play_by_text
from solitaire_agents.progress import progress_bar
from solitaire_agents.search.beam import checked_width, search_positions
from solitaire_agents.search.guessing import FairSearch, checked_guesses
from solitaire_agents.search.tree import checked_simulations, play_by_tree
from solitaire_env import Simulator
from solitaire_env.deals import read_deals
from solitaire_env.errors import BadValueError, integer
from solitaire_env.games import MOVE_LIMIT, Game, GameLike, find_game, stored_keys
from solitaire_env.starts import checked_seed
from solitaire_env.text import storable

_WAYS = {
    "beam": "a beam",
    "sample": "sampling",
    "guesses": "the fair search",
    "simulations": "a tree search",
}


def evaluate(
    policy: Any,
    game: GameLike,
    *,
    deals: str | Path | Iterable[int] = "validation",
    boards: Iterable[str] | Mapping[str, str] | None = None,
    observation: str | None = None,
    prune: bool | None = None,
    beam: int | None = None,
    sample: bool = False,
    seed: int = 0,
    name: str | None = None,
    network: Any = None,
    progress: bool = False,
    ray: str | None = None,
    guesses: int | None = None,
    simulations: int | None = None,
    search: str | None = None,
    retries: int = 0,
    list_moves: bool = True,
) -> Evaluation:
    """Play each deal once, as `solitaire-env eval` does.

    Args:
        policy: A batched `policy(observations, masks) -> actions`, a `CardGraph`, a `MaskablePPO`
            model, or anything that `load_agent` takes.
        game: A shipped game's name, the path of a rules file, or a dict of rules.
        deals: A set (`"validation"`, `"test"`, `"challenge"`) or a part of one (`"test:hard"`),
            numbers, a range such as `"1-200"`, or a file.
        boards: Boards as text, to play in place of deals. A dict gives each a name.
        observation: What the policy is given: `"cards"`, `"grid"` or `"features"`; or `"text"`,
            for `policy(prompts) -> replies` on lists of strings. By default it is the policy's
            own `observation`, or else `"cards"`.
        prune: Mask the moves that repeat a position. By default it is the policy's own `prune`,
            or else off.
        beam: The width of a search of the deals that greedy play loses. It takes moves back, so
            it is refused where cards are unseen.
        sample: Draw each move from the policy's probabilities.
        seed: With what the player has seen of the deal, it decides every draw.
        name: What the result calls the policy. `compare` takes one name for one method.
        network: As for `load_agent`.
        progress: Show a bar.
        ray: The address of a Ray cluster to play on, or `"local"`.
        guesses: Before each move, look ahead in this many guesses of the unseen cards.
        simulations: Choose each move by `tree_search`, with this many simulations.
        search: What look-ahead the policy does by itself, for tables to show.
        retries: Under `"text"`, how often a refused reply is asked for again before it loses.
        list_moves: Under `"text"`, whether a prompt lists the legal moves.
    """
    found, seed = find_game(game), checked_seed(seed) or 0
    starts, names = _starts(found, deals, boards)
    beam = None if beam is None else checked_width(beam)
    way = _one_way(
        found, prune, beam=beam, sample=sample or None, guesses=guesses, simulations=simulations
    )
    agent = as_policy(found, policy, True if beam else prune, network)
    observation, prune = env_options(agent, observation, True if beam else prune)
    is_random_already = way == "sample" and isinstance(agent, Sampler)
    if way and not is_random_already and (observation == "text" or not isinstance(agent, Guide)):
        raise BadValueError(
            f"{_WAYS[way]} needs a trained agent, or a policy with the method logits_and_values"
        )
    if integer("retries", retries) < 0 or ((retries or not list_moves) and observation != "text"):
        raise BadValueError(
            "retries, which is 0 or more, and list_moves go with observation='text'"
        )
    if search is not None and not (
        isinstance(search, str) and 0 < len(search) <= MOST_SEARCH_LETTERS
    ):
        raise BadValueError(f"search must be text of 1 to {MOST_SEARCH_LETTERS} characters")

    chooser: Policy = agent
    shown, known = "cards", None  # what the chooser is given, and what is known of its search
    if observation == "text":
        chooser = functools.partial(play_by_text, agent, found, prune, retries, list_moves)  # type: ignore[arg-type]
    elif isinstance(agent, Guide) and guesses is not None:
        count = checked_guesses(guesses)
        chooser = FairSearch(agent, found, observation, count, seed)
        known = f"{count} guess{'es' * (count > 1)}"
    elif isinstance(agent, Guide) and simulations is not None:
        count = checked_simulations(simulations)
        chooser = functools.partial(play_by_tree, agent, found, observation, count, seed)
        known = f"tree {count}"
    else:
        chooser = Sampler(agent) if sample and isinstance(agent, Guide) else agent
        shown, known = observation, None if way else _own_search(agent)
    search = storable(search) if search else known
    player = functools.partial(_play, chooser, found, shown, prune, beam, seed)

    played, wins = {}, 0
    games = player(starts) if ray is None else spread(ray, player, starts, BATCH)
    with progress_bar("Playing", progress) as update, contextlib.closing(games):
        for one in games:
            played[one.start] = one
            wins += one.ending == "won"
            update(len(played) / len(starts), f"won {wins:,} of {len(played):,}")
    records = [game_record(found, played[start], names.get(start)) for start in starts]
    won = [(start, one["moves"]) for start, one in zip(starts, records, strict=True) if one["won"]]
    if false := first_false_win(found, won):
        raise RuntimeError(f"the win of {false[0]} does not replay: {false[1]}")

    losses = Counter[str](one.ending for one in played.values() if one.ending != "won")
    return Evaluation.model_validate(
        {
            **stored_keys(found),
            "agent": storable(name or _name_of(policy)),
            "observation": observation,
            "prune": prune,
            "beam": beam,
            "sample": bool(sample),
            "search": search,
            "seed": seed,
            "mean_score": sum(one.score for one in played.values()) / len(starts),
            "losses": dict(sorted(losses.items())),
            "games": records,
            **summary(found, records),
        }
    )


def _one_way(game: Game, prune: bool | None, **ways: int | None) -> str | None:
    """The one way of choosing moves that was asked for, if it suits the game and the pruning."""
    if not (asked := [name for name, value in ways.items() if value is not None]):
        return None
    first, *others = asked
    if first == "beam" and (prune is False or ways["sample"]):
        raise BadValueError(
            "a beam draws no moves and never returns to a position, "
            "so it cannot sample or run without pruning"
        )
    if others:
        raise BadValueError(f"give {first} or {others[0]}, not both")
    if first == "beam" and game.has_unseen:
        raise BadValueError(
            f"a beam takes moves back, so in {game.title} it would learn unseen cards: "
            "the fair search is --guesses N, or guesses= in Python"
        )
    return first


def _own_search(agent: Policy) -> str | None:
    """Only of our own agents is it known how they choose."""
    if isinstance(agent, Sampler):
        return NO_SEARCH
    return GREEDY if isinstance(agent, Agent | Greedy) else None


def _starts(
    game: Game, deals: Any, boards: Iterable[str] | None
) -> tuple[Sequence[Start], dict[Start, str]]:
    """Each start once, and the names of those that have one."""
    if boards is None:
        return read_deals(game, deals), {}
    if not isinstance(deals, str) or deals != "validation":
        raise BadValueError("give deals or boards, not both")
    simulator, named = Simulator(game), boards if isinstance(boards, Mapping) else {}
    if not (texts := simulator.boards(simulator.read(named.values() or boards))):
        raise BadValueError("there are no boards to play: the list is empty")
    names: dict[Start, str] = {}
    for text, name in zip(texts, named, strict=False):
        names.setdefault(text, storable(str(name)))
    return list(dict.fromkeys(texts)), names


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
