"""Evaluating a policy on a set of deals."""

import contextlib
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from solitaire_agents.cluster import spread
from solitaire_agents.evaluation.journal import Journal, keeping
from solitaire_agents.evaluation.replay import check_wins
from solitaire_agents.evaluation.results import (
    FORMAT_VERSION,
    MOST_SEARCH_LETTERS,
    Evaluation,
    game_record,
    moves_of,
    summary,
)
from solitaire_agents.evaluation.rollouts import BATCH, Ending, Played, Rollouts, Start, own_pruning
from solitaire_agents.policies.loading import as_policy, observation_of
from solitaire_agents.policies.text_player import TextPlayer
from solitaire_agents.progress import progress_bar
from solitaire_agents.search.ways import choosing
from solitaire_env import Simulator
from solitaire_env.deals import Deals, read_deals
from solitaire_env.errors import BadValueError, choice, integer
from solitaire_env.games import Game, GameLike, find_game, stored_keys
from solitaire_env.starts import checked_seed
from solitaire_env.text import storable

# A line of the journal: a move for each of some games, or a whole game. Games are counted from 0.
_Entry = (
    tuple[Literal["moves"], list[int], list[int]]
    | tuple[Literal["ended"], int, list[int], int, Ending]
)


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
        prune: `True` masks the moves that repeat a position, and `False` gives the legal moves. By
            default it is `True` for a policy whose own `prune` is; for any other, repeats are
            masked only while another move is left.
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
        search: What look-ahead the policy does by itself, for tables to show. By default it
            is the policy's own `search`.
        retries: Under `"text"`, how often a refused reply is asked for again before it loses.
        list_moves: Under `"text"`, whether a prompt lists the legal moves.
        journal: A file that keeps each move. If the evaluation is stopped, the same call goes on
            from it. It is deleted at the end.

    Returns:
        The games, and what they add up to.
    """
    found, seed = find_game(game), checked_seed(seed) or 0
    starts, names = _starts(found, deals, boards)
    agent = as_policy(found, policy, network)
    observation = observation_of(agent, observation)
    ways = {"beam": beam, "sample": sample or None, "guesses": guesses, "simulations": simulations}
    chooser = choosing(agent, found, observation, seed, **ways)
    prune = _pruning(agent, chooser, prune)
    heading = {
        "format_version": FORMAT_VERSION,
        **stored_keys(found),
        "agent": storable(name or _name_of(policy)),
        "observation": observation,
        "prune": bool(prune),
        "avoid_repeats": prune is None or None,
        "beam": beam and int(beam),
        "sample": bool(sample),
        "search": _label(chooser, search),
        "seed": seed,
    }
    retries, is_text = integer("retries", retries), observation == "text"
    if retries < 0 or ((retries or not list_moves) and not is_text):
        raise BadValueError(
            "retries, which is 0 or more, and list_moves go with observation='text'"
        )
    if is_text:
        heading |= {"retries": retries, "list_moves": bool(list_moves)}
        chooser = TextPlayer(chooser, found, bool(prune), retries, list_moves)
    shown = (
        observation if chooser is agent else getattr(chooser, "observation", None) or observation
    )
    work = heading | {"weights": getattr(agent, "checksum", 0)}

    with keeping(Path(journal) if isinstance(journal, str) else journal) as kept:
        played = _play(
            Rollouts(chooser, found, shown, prune, seed), starts, kept, work, progress, ray
        )
        records = [game_record(found, one, names.get(one.start)) for one in played]
        check_wins(found, moves_of([record for record in records if record["won"]]))
    losses = Counter[str](one.ending for one in played if one.ending != "won")
    totals = {"mean_score": sum(one.score for one in played) / len(played), "games": records}
    return Evaluation.model_validate(
        heading | totals | summary(found, records) | {"losses": dict(sorted(losses.items()))}
    )


def _pruning(agent: Any, chooser: Any, asked: bool | None) -> bool | None:
    if getattr(chooser, "needs_pruning", False):
        if asked is False:
            raise BadValueError(
                f"{chooser.title} never returns to a position, so it cannot run without pruning"
            )
        return True
    return own_pruning(agent) if asked is None else bool(choice("prune", asked, (False, True)))


def _label(policy: Any, given: Any) -> str | None:
    if given is None and not isinstance(given := getattr(policy, "search", None), str):
        return None
    if not isinstance(given, str) or not 0 < len(given) <= MOST_SEARCH_LETTERS:
        raise BadValueError(f"search must be text of 1 to {MOST_SEARCH_LETTERS} characters")
    return storable(given)


def _play(
    rollouts: Rollouts,
    starts: Sequence[Start],
    journal: Journal,
    work: dict[str, Any],
    progress: bool,
    ray: str | None,
) -> list[Played]:
    """Each start's game, going on from what the journal holds."""
    numbers = {start: number for number, start in enumerate(starts)}
    work = work | {"starts": zlib.crc32(repr(list(starts)).encode())}
    played, begun = _recalled(journal, work, rollouts.game, starts)
    rollouts, waiting = replace(rollouts, begun=begun), [s for s in starts if s not in played]

    def note(moved: list[Start], actions: list[int]) -> None:
        journal.add(("moves", [numbers[start] for start in moved], actions))

    if ray is None:
        games = rollouts.play(waiting, note if journal.path else None)
    else:
        games = spread(ray, rollouts.play, waiting, BATCH)
    wins = sum(one.ending == "won" for one in played.values())
    with progress_bar("Playing", progress) as update, contextlib.closing(games):
        for one in games:
            journal.add(("ended", numbers[one.start], *one[1:]))
            played[one.start], wins = one, wins + (one.ending == "won")
            update(len(played) / len(starts), f"won {wins:,} of {len(played):,}")
    return [played[start] for start in starts]


def _recalled(
    journal: Journal, work: dict[str, Any], game: Game, starts: Sequence[Start]
) -> tuple[dict[Start, Played], dict[Start, list[int]]]:
    """The journal's whole games, and the moves of those that it had begun."""
    played, begun = {}, dict[Start, list[int]]()
    numbers = {"moves": range(game.actions), "ended": range(len(game.move_names))}
    try:
        for entry in journal.begin(work, _Entry):  # type: ignore[arg-type,var-annotated]
            made = [numbers[entry[0]].index(one) for one in entry[2]]
            if entry[0] == "ended":
                played[starts[entry[1]]] = Played(starts[entry[1]], made, *entry[3:])
                continue
            for number, action in zip(entry[1], made, strict=True):
                begun.setdefault(starts[number], []).append(action)
    except BadValueError:
        raise
    except (IndexError, ValueError):
        raise journal.refusal("is damaged") from None
    return played, {
        start: made[: game.move_limit] for start, made in begun.items() if start not in played
    }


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


def _name_of(policy: Any) -> str:
    if isinstance(policy, str | Path):
        return str(policy)
    return getattr(policy, "__name__", type(policy).__name__)
