"""Solving many deals, on all cores or on a cluster, in a way that survives being killed."""

import contextlib
import dataclasses
import functools
from collections import Counter
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

from typing_extensions import TypedDict

from solitaire_agents.cluster import spread
from solitaire_agents.evaluation.journal import journal_path, open_journal
from solitaire_agents.evaluation.replay import check_wins
from solitaire_agents.files import Output, write_document
from solitaire_agents.progress import progress_bar
from solitaire_agents.search.solver import Budget, Solution, Solver, Verdict
from solitaire_agents.search.threads import on_solvers
from solitaire_env import Simulator
from solitaire_env.boards import Board
from solitaire_env.deals import NO_DEAL
from solitaire_env.games import Game, stored_keys
from solitaire_env.runtime.threads import usable_cores

FORMAT_VERSION = 1
VERDICTS = Output.of_keys("verdicts", "seconds", "positions", "megabytes")
_DEALS_PER_TASK = 32


class Decision(TypedDict):
    """The solver's answer for one deal, as its file holds it."""

    deal: int
    verdict: Verdict
    moves: list[str]
    positions: int


def solve_board(board: Board, budget: Budget, out: Path | None) -> list[Decision]:
    def solve(solver: Solver, text: str) -> Decision:
        return _decision(NO_DEAL, solver.solve(Simulator(board.game).read([text])[0], budget))

    # Off the main thread, which could not answer Ctrl-C while the kernels compile.
    decisions = list(on_solvers(board.game, solve, [str(board)], 1))
    if out:
        write_document(
            out, _heading(board.game, budget) | {"board": str(board), "games": decisions}
        )
    return decisions


def solve_deals(
    game: Game,
    deals: Sequence[int],
    budget: Budget,
    out: Path | None,
    threads: int | None = None,
    ray: str | None = None,
) -> list[Decision]:
    """Decide each deal. With `out`, a journal beside it lets an interrupted run go on."""
    heading = _heading(game, budget)
    decide = functools.partial(_decide, game, budget)
    with open_journal(journal_path(out)) as journal:
        decided = {one["deal"]: one for one in journal.read(heading, Decision)}
        if decided and not decided.keys() <= set(deals):
            raise journal.refusal("is from a run with other deals")
        journal.begin()
        remaining = [deal for deal in deals if deal not in decided]
        if ray is None:
            decisions = decide(threads or usable_cores(), remaining)
        else:
            decisions = spread(ray, functools.partial(decide, 1), remaining, _DEALS_PER_TASK)

        verdicts = Counter[str](decision["verdict"] for decision in decided.values())
        with progress_bar("Solving") as update, contextlib.closing(decisions):
            for decision in decisions:
                journal.add(decision)
                decided[decision["deal"]] = decision
                verdicts[decision["verdict"]] += 1
                update(len(decided) / len(deals), describe_verdicts(verdicts))

        ordered = [decided[deal] for deal in deals]
        check_wins(game, [(d["deal"], d["moves"]) for d in ordered if d["verdict"] == "winnable"])
        if out:
            write_document(out, heading | {"games": ordered})
    return ordered


def ceiling(verdicts: Sequence[str]) -> tuple[float, float]:
    """The share of deals that can be won, with the unknown ones first lost, and then won."""
    return verdicts.count("winnable") / len(verdicts), 1 - verdicts.count("unwinnable") / len(
        verdicts
    )


def describe_ceiling(ends: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(f"{share:.1%}" for share in ends))


def describe_verdicts(verdicts: Counter[str]) -> str:
    return ", ".join(f"{verdicts[name]:,} {name}" for name in ("winnable", "unwinnable", "unknown"))


def _decide(
    game: Game, budget: Budget, threads: int, deals: Sequence[int]
) -> Generator[Decision, None, None]:
    simulator = Simulator(game)

    def solve(solver: Solver, deal: int) -> Decision:
        return _decision(deal, solver.solve(simulator.deal([deal])[0], budget))

    return on_solvers(game, solve, deals, threads)


def _decision(deal: int, solution: Solution) -> Decision:
    return Decision(
        deal=deal, verdict=solution.verdict, moves=solution.moves, positions=solution.positions
    )


def _heading(game: Game, budget: Budget) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, **stored_keys(game), **dataclasses.asdict(budget)}
