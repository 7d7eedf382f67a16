"""Evaluating a policy on a set of deals."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from solitaire_agents.evaluation.asking import TextOptions
from solitaire_agents.evaluation.games_in_play import Played
from solitaire_agents.evaluation.journal import Journal, open_journal
from solitaire_agents.evaluation.provenance import provenance_of
from solitaire_agents.evaluation.replay import check_wins
from solitaire_agents.evaluation.results import (
    FORMAT_VERSION,
    MOST_SEARCH_LETTERS,
    Evaluation,
    game_record,
    moves_of,
    summary,
)
from solitaire_agents.evaluation.resuming import JournaledGames
from solitaire_agents.evaluation.rollouts import Rollouts
from solitaire_agents.policies.describing import as_policy
from solitaire_agents.policies.policy import Policy, Pruning
from solitaire_agents.search.ways import Way
from solitaire_agents.steps import Start
from solitaire_env import Simulator
from solitaire_env.deals import Deals, read_deals
from solitaire_env.deals.sets import count_within
from solitaire_env.errors import BadValueError, integer
from solitaire_env.games import Game, GameLike, find_game, stored_keys
from solitaire_env.starts import checked_seed
from solitaire_env.text import storable


def evaluate(
    policy: Any,
    game: GameLike,
    *,
    deals: Deals = "validation",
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
    journal: str | Path | Journal | None = None,
    same_policy: bool = False,
) -> Evaluation:
    """Play each deal once, as `solitaire-env eval` does.

    Args:
        policy: A batched `policy(observations, masks) -> actions`, a `CardGraph`, a model of
            Stable-Baselines3, or anything that `load_agent` takes.
        game: A shipped game's name, the path of a rules file, or a dict of rules.
        deals: A set (`"validation"`, `"test"`, `"challenge"`) or a part of one (`"test:hard"`),
            numbers, a range such as `"1-200"`, a file, or how many `train` deals.
        boards: Boards as text, to play in place of deals. A dict gives each a name.
        observation: What the policy is given: `"cards"`, `"grid"`, `"features"` or `"moves"`;
            or `"text"`, for `policy(prompts) -> replies` on lists of strings. By default it is the
            policy's own `observation`, or else `"cards"`.
        prune: `True` masks the moves that repeat a position, and `False` gives the legal moves. By
            default it is `True` for a policy whose own `prune` is; for any other, repeats are
            masked only until the game has run out of other moves.
        beam: The width of a search of the deals that greedy play loses. It takes moves back, so
            it is refused where cards are unseen.
        sample: Draw each move from the policy's probabilities.
        seed: With what the player has seen of the deal, it decides every draw.
        name: What the result calls the policy. `compare` takes results that were given one name
            for runs of one method.
        network: As for `load_agent`.
        progress: Show a bar.
        ray: The address of a Ray cluster to play on, or `"local"`.
        guesses: Before each move, look ahead in this many guesses of the unseen cards.
        simulations: Choose each move by `tree_search`, with this many simulations.
        search: What look-ahead the policy does by itself, for tables to show. By default it
            is the policy's own `search`.
        retries: Under `"text"`, how often a refused reply is asked for again before it loses.
        list_moves: Under `"text"`, whether a prompt lists the legal moves.
        journal: A file that keeps each move. If the evaluation is stopped, the same call goes on
            from it, provided that the policy still makes a sample of its moves. It is deleted at
            the end.
        same_policy: Go on from the journal without that check, which a policy that draws at random
            cannot pass. The result records it.

    Returns:
        The games, and what they add up to.
    """
    found = find_game(game)
    seed = checked_seed(seed) or 0
    starts, board_names = _starts(found, deals, boards)
    described = as_policy(found, policy, network, observation)
    way = Way(beam, bool(sample), guesses, simulations)
    player = way.applied_to(described, found, seed)
    pruning = way.pruning_for(player, prune)
    text_options = _text_options(player, retries, list_moves)
    how_played = {
        "format_version": FORMAT_VERSION,
        **stored_keys(found),
        "agent": storable(name or described.name),
        "observation": described.users_observation,
        "prune": pruning is Pruning.ALWAYS,
        "avoid_repeats": True if pruning is Pruning.AUTO else None,
        "beam": beam and int(beam),
        "sample": bool(sample),
        "search": _checked_search(player.search if search is None else search),
        "seed": seed,
        **(text_options._asdict() if player.observation == "text" else {}),
    }
    identity = {
        "weights": player.checksum,
        "guesses": guesses and int(guesses),
        "simulations": simulations and int(simulations),
    }
    rollouts = Rollouts(player, found, pruning, seed, text_options)
    with open_journal(Path(journal) if isinstance(journal, str) else journal) as kept:
        games = JournaledGames(rollouts, starts, kept, ray)
        played = games.play(how_played | identity, same_policy, progress)
        outcome = _outcome(found, played, board_names)
    caveats = {
        "unnamed": None if name else True,
        "same_policy": games.is_unchecked or None,
        "trained_on": _trained_on(player, starts) or None,
    }
    options = {
        "observation": how_played["observation"],
        "prune": how_played["prune"],
        "illegal_action": "terminate",
        "max_episode_steps": found.move_limit,
    }
    traced = {"provenance": provenance_of(found, options)}
    return Evaluation.model_validate(how_played | outcome | caveats | traced)


def _text_options(policy: Policy, retries: int, list_moves: bool) -> TextOptions:
    options = TextOptions(integer("retries", retries), bool(list_moves))
    if options.retries < 0 or (options != TextOptions() and policy.observation != "text"):
        raise BadValueError(
            "retries, which is 0 or more, and list_moves go with observation='text'"
        )
    return options


def _checked_search(search: Any) -> str | None:
    if search is None:
        return None
    if not isinstance(search, str) or not 0 < len(search) <= MOST_SEARCH_LETTERS:
        raise BadValueError(f"search must be text of 1 to {MOST_SEARCH_LETTERS} characters")
    return storable(search)


def _outcome(game: Game, played: list[Played], board_names: dict[Start, str]) -> dict[str, Any]:
    """The fields of the result that follow from the games, once their wins have been replayed."""
    records = [game_record(game, one, board_names.get(one.start)) for one in played]
    check_wins(game, moves_of([record for record in records if record["won"]]))
    losses = Counter[str](one.ending for one in played if one.ending != "won")
    return summary(game, records) | {
        "games": records,
        "mean_score": sum(one.score for one in played) / len(played),
        "losses": dict(sorted(losses.items())),
    }


def _trained_on(policy: Policy, starts: Sequence[Start]) -> int:
    deals = (start for start in starts if isinstance(start, int))
    return count_within(policy.trained_on, deals) if policy.trained_on else 0


def _starts(
    game: Game, deals: Deals, boards: Iterable[str] | None
) -> tuple[Sequence[Start], dict[Start, str]]:
    """Each start once, and the names of those that have one."""
    if boards is None:
        return read_deals(game, deals), {}
    if not isinstance(deals, str) or deals != "validation":
        raise BadValueError("give deals or boards, not both")
    simulator = Simulator(game)
    named = boards if isinstance(boards, Mapping) else {}
    texts = simulator.boards(simulator.read(named.values() or boards))
    if not texts:
        raise BadValueError("there are no boards to play: the list is empty")
    names: dict[Start, str] = {}
    for text, name in zip(texts, named, strict=False):
        names.setdefault(text, storable(str(name)))
    return list(dict.fromkeys(texts)), names
