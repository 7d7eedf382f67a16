"""Finding the move that threw a game away."""

import contextlib
import functools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from solitaire_agents.evaluation.replay import check_wins
from solitaire_agents.evaluation.results import Evaluation, GameRecord, game_of, start_of
from solitaire_agents.files import Output, write_document
from solitaire_agents.progress import progress_bar
from solitaire_agents.search.solver import Budget, Solution, Solver, Verdict
from solitaire_agents.search.threads import on_solvers
from solitaire_agents.steps import steps_along
from solitaire_env import Simulator
from solitaire_env.deals import known_deals
from solitaire_env.games import Game, stored_keys

FORMAT_VERSION = 1
REVIEW = Output.of_keys("review", "agent", "positions")
KINDS = {
    "thrown": "thrown away at a proved move",
    "unwinnable": "could not be won",
    "open": "not explained",
}


class Loss(NamedTuple):
    """A game, and what a review found out about it."""

    record: GameRecord
    verdict: str  # the deal's
    fatal_move: int | None = None  # the index of the move that leads from a win to a proved loss
    better: list[str] | None = None  # a win from the position before it

    @property
    def kind(self) -> str:
        if self.fatal_move is not None:
            return "thrown"
        return "unwinnable" if self.verdict == "unwinnable" else "open"


def review(result: Evaluation, budget: Budget, threads: int) -> list[Loss]:
    """Each lost game, in the result's order. The budget is for each position that is solved."""
    game = game_of(result)
    lost = [record for record in result.games if not record["won"]]
    losses = {}
    kinds = Counter[str]()
    found = on_solvers(game, functools.partial(_examine, game, budget), lost, threads)
    with progress_bar("Reviewing") as update, contextlib.closing(found):
        for loss in found:
            losses[start_of(loss.record)] = loss
            kinds[loss.kind] += 1
            update(
                len(losses) / len(lost),
                f"{kinds['thrown']:,} fatal moves in {len(losses):,} losses",
            )
    return [losses[start_of(record)] for record in lost]


def _examine(game: Game, budget: Budget, solver: Solver, record: GameRecord) -> Loss:
    """A game's positions can be won up to some point and never after, so bisect for that point."""
    steps = steps_along(game, start_of(record), record["moves"])
    positions = [step.position for step in steps]

    @functools.cache
    def solved(index: int) -> Solution:
        return solver.solve(positions[index], budget)

    known = known_deals(game).get(record["deal"])
    verdict: Verdict | str = (
        known.verdict if known and known.verdict != "unknown" else solved(0).verdict
    )
    before = 0
    lost = len(positions) - 1
    if verdict == "unwinnable" or solved(lost).verdict != "unwinnable":
        return Loss(record, verdict)
    while lost - before > 1:
        middle = (before + lost) // 2
        if solved(middle).verdict == "unwinnable":
            lost = middle
        else:
            before = middle
    if solved(before).verdict != "winnable":
        return Loss(record, verdict)
    better = solved(before).moves
    [board] = Simulator(game).boards([positions[before]])
    check_wins(game, [(board, better)])
    if before + len(better) <= game.move_limit:
        verdict = "winnable"
    return Loss(record, verdict, before, better)


def write_review(path: Path, result: Evaluation, budget: Budget, losses: Sequence[Loss]) -> None:
    games = [
        {key: value for key, value in loss.record.items() if key in ("deal", "board")}
        | {"verdict": loss.verdict, "fatal_move": loss.fatal_move, "better": loss.better}
        for loss in losses
    ]
    heading = {
        "format_version": FORMAT_VERSION,
        **stored_keys(game_of(result)),
        "agent": result.agent,
    }
    write_document(path, heading | {"positions": budget.positions, "games": games})
