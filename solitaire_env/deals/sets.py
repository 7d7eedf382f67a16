"""The named sets of deals, what is known of their deals, and lists of deal numbers."""

import bisect
import csv
import functools
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_env.errors import BadTypeError, BadValueError, integer
from solitaire_env.games import Game, GameLike, find_game, shipped_name

MOST_DEALS = 10_000_000
_MOST_RUNS = 10_000
TIERS = ("easy", "medium", "hard")
VERDICT_FORMAT = "# solitaire-env deal verdicts, format 1"

# A wheel carries the folder inside the package; a checkout keeps it at the top.
_PACKAGE = Path(__file__).parents[1]
SEEDS = _PACKAGE / "seeds" if (_PACKAGE / "seeds").is_dir() else _PACKAGE.parent / "seeds"

DEAL_SETS = {
    name: range(bounds["first"], bounds["last"] + 1)
    for name, bounds in tomllib.loads((SEEDS / "sets.toml").read_text("utf-8"))["sets"].items()
}
SOLVED_SETS = ("test", "validation")
CHALLENGE = "challenge"  # not its whole range, but the deals that are listed for the game

DealRuns = list[tuple[int, int]]


class DealFacts(NamedTuple):
    """What the solver is known to have found for one deal."""

    verdict: str
    moves: int | None  # the length of the best known solution
    tier: str | None

    @property
    def parts(self) -> tuple[str, ...]:
        """They are fixed with its tier, so a win that a later solver finds adds it to none."""
        return ("winnable", self.tier) if self.tier else ()


def deal_numbers(game: GameLike, name: str) -> Sequence[int]:
    """The deals of a set, such as `"test"`, or of a part: `"test:winnable"`, `"test:hard"`."""
    found = find_game(game)
    base, colon, part = name.partition(":")
    if base not in DEAL_SETS:
        raise BadValueError(f"unknown deal set {name!r}: choose {', '.join(DEAL_SETS)}")
    if not colon and base != CHALLENGE:
        return DEAL_SETS[base]
    if colon and (base not in SOLVED_SETS or part not in ("winnable", *TIERS)):
        raise BadValueError(
            f"unknown deal set {name!r}: {' and '.join(SOLVED_SETS)} have the parts "
            f"winnable, {', '.join(TIERS)}"
        )
    facts = {deal: known for deal, known in known_deals(found).items() if deal in DEAL_SETS[base]}
    if not facts:
        missing = "verdicts are" if colon else "challenge is"
        raise BadValueError(f"no {missing} shipped for {found.title}, so {name!r} is not known")
    return [deal for deal, known in facts.items() if part in ("", *known.parts)]


@functools.cache
def known_deals(game: Game) -> dict[int, DealFacts]:
    """What the solver found for the deals of the named sets, as far as that is shipped."""
    facts = {}
    paths = (SEEDS / f"{shipped_name(game)}-{name}.csv" for name in (*SOLVED_SETS, CHALLENGE))
    for path in filter(Path.exists, paths):
        header, *lines = path.read_text("utf-8").splitlines()
        if header != VERDICT_FORMAT:
            raise BadValueError(f"{path} does not start with {VERDICT_FORMAT!r}")
        for row in csv.DictReader(lines):
            moves = int(row["moves"]) if row["moves"] else None
            facts[int(row["deal"])] = DealFacts(row["verdict"], moves, row["tier"] or None)
    return facts


def checked_deal(number: Any) -> int:
    deal = integer("a deal number", number)
    if deal < 1:
        raise BadValueError(f"deal numbers start at 1, so there is no deal {deal}")
    return deal


def checked_deals(deals: Iterable[int]) -> Sequence[int]:
    """A collection of deal numbers, as a range or a list."""
    if isinstance(deals, bytes):
        raise BadTypeError(f"deals must be text or a sequence of numbers, not {deals!r:.60}")
    numbers: Sequence[int]
    if isinstance(deals, range):
        if deals[MOST_DEALS:]:
            raise BadValueError(f"a range may hold at most {MOST_DEALS:,} deals")
        numbers = deals
        for end in (*deals[:1], *deals[-1:]):
            checked_deal(end)
    else:
        numbers = [checked_deal(number) for number in deals]
    if not numbers:
        raise BadValueError("there are no deals to play: the list is empty")
    return numbers


def deal_words(numbers: Sequence[int]) -> NDArray[np.uint32]:
    """A row of two or more 32-bit words for each number, low word first."""
    size = max(2, (max(numbers, default=0).bit_length() + 31) // 32)
    data = bytearray().join(number.to_bytes(4 * size, "little") for number in numbers)
    return np.frombuffer(data, "<u4").reshape(-1, size)


def runs_of(numbers: Sequence[int]) -> DealRuns:
    """The first and last deal of each run of consecutive numbers: how weights remember their deals.

    Of very many runs, only those outside `train` are kept, since those are for evaluation.
    """
    if isinstance(numbers, range) and numbers.step == 1:
        return [(numbers[0], numbers[-1])]
    return joined_runs((number, number) for number in numbers)


def joined_runs(runs: Iterable[tuple[int, int]]) -> DealRuns:
    joined: DealRuns = []
    for first, last in sorted(runs):
        if joined and first <= joined[-1][1] + 1:
            joined[-1] = joined[-1][0], max(joined[-1][1], last)
        else:
            joined.append((first, last))
    if len(joined) > _MOST_RUNS:
        return [run for run in joined if run[0] < DEAL_SETS["train"][0]]
    return joined


def count_within(runs: DealRuns, numbers: Iterable[int]) -> int:
    """How many of the numbers lie in these runs."""
    edges = [edge for first, last in runs for edge in (first, last + 1)]
    return sum(bisect.bisect_right(edges, number) % 2 for number in numbers)
