"""Making many puzzles, on all cores, in a way that survives being killed."""

import contextlib
import functools
import hashlib
import random
from collections.abc import Generator, Sequence

from solitaire_agents.evaluation.journal import Journal
from solitaire_agents.evaluation.replay import check_wins
from solitaire_agents.progress import progress_bar
from solitaire_agents.puzzles.finder import Finder
from solitaire_agents.puzzles.lines import FORMAT_VERSION, Puzzle
from solitaire_agents.search.solver import Solver
from solitaire_agents.search.threads import on_solvers
from solitaire_env.deals import DEAL_SETS, read_deals
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game, stored_keys

MOST_BARREN_DEALS = 2000  # in a row
_LAST_START = 2**49  # so that a deal's number is exact in a float, and in a spreadsheet


def make_puzzles(
    game: Game, count: int, deals: str, seed: int, threads: int, journal: Journal
) -> list[Puzzle]:
    """The puzzles of the first deals that give one. In `train`, the seed says where to start."""
    if game.has_unseen:
        raise BadValueError(
            f"{game.title} has unseen cards, so a player could not know which moves keep the win: "
            "puzzles need a game in which every card is seen"
        )
    if deals.strip().lower() == "train":
        first = random.Random(seed).randrange(DEAL_SETS["train"][0], _LAST_START)
        numbers: Sequence[int] = range(first, 2 * _LAST_START)
    else:
        numbers = read_deals(game, deals)
    heading = {"format_version": FORMAT_VERSION, **stored_keys(game), "seed": seed}
    heading["deals"] = hashlib.sha256(repr(numbers).encode()).hexdigest()
    puzzles = journal.read(heading, Puzzle)[:count]
    journal.begin()
    remaining = numbers[numbers.index(puzzles[-1]["deal"]) + 1 :] if puzzles else numbers

    found = _in_order(game, remaining, seed, threads)
    barren = 0
    with progress_bar("Finding") as update, contextlib.closing(found):
        while len(puzzles) < count and barren < MOST_BARREN_DEALS:
            try:
                puzzle = next(found)
            except StopIteration:  # the deals have run out
                break
            barren = 0 if puzzle else barren + 1
            if puzzle:
                journal.add(puzzle)
                puzzles.append(puzzle)
            update(len(puzzles) / count, f"{len(puzzles):,} puzzles")
    if len(puzzles) < count:
        raise _shortfall(game, len(puzzles), barren)
    check_wins(game, [(puzzle["board"], puzzle["line"]) for puzzle in puzzles])
    return puzzles


def _in_order(
    game: Game, deals: Sequence[int], seed: int, threads: int
) -> Generator[Puzzle | None, None, None]:
    """What each deal gives, in the order of the deals, whichever thread ends first."""
    finder_of = functools.cache(functools.partial(Finder, game))

    def find(solver: Solver, index: int) -> tuple[int, Puzzle | None]:
        return index, finder_of(solver).find(deals[index], seed)

    early = {}
    due = 0
    with contextlib.closing(on_solvers(game, find, range(len(deals)), threads)) as results:
        for index, puzzle in results:
            early[index] = puzzle
            while due in early:
                yield early.pop(due)
                due += 1


def _shortfall(game: Game, found: int, barren: int) -> BadValueError:
    problem = (
        f"{barren:,} deals of {game.title} in a row gave no puzzle: it may be too seldom won, too "
        "seldom lost, or too large to prove lost"
        if barren == MOST_BARREN_DEALS
        else "the deals ran out, as a deal gives one puzzle at most and most give none"
    )
    if found:
        problem += f". To keep those found, ask for --count {found}"
    return BadValueError(problem)
