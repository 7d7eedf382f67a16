"""Solving many deals, on all cores or on a cluster, in a way that survives being killed."""

import contextlib
import dataclasses
import functools
import json
from collections import Counter
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from solitaire_agents.cluster import spread
from solitaire_agents.evaluation.replay import first_false_win
from solitaire_agents.files import locked
from solitaire_agents.progress import progress_bar
from solitaire_agents.search.solver import Budget, Solution, Solver, Verdict
from solitaire_agents.search.threads import on_solvers
from solitaire_env import Simulator
from solitaire_env.boards import Board
from solitaire_env.deals import NO_DEAL
from solitaire_env.errors import BadValueError
from solitaire_env.files import using_file, write_atomically
from solitaire_env.games import Game, stored_keys
from solitaire_env.runtime.threads import usable_cores

FORMAT_VERSION = 1
_DEALS_PER_TASK = 32


class Decision(TypedDict):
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
        _write(out, _heading(board.game, budget) | {"board": str(board)}, decisions)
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
    if out is None:
        return _solve_deals(game, deals, budget, None, threads, ray)
    journal, lock = out.with_name(f"{out.name}.partial"), out.with_name(f".{out.name}.lock")
    with locked(lock, f"another process is solving into {out}"):
        decisions = _solve_deals(game, deals, budget, journal, threads, ray)
        _write(out, _heading(game, budget), decisions)
        journal.unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # Windows removes it on release
            lock.unlink()
    return decisions


def _solve_deals(
    game: Game,
    deals: Sequence[int],
    budget: Budget,
    journal: Path | None,
    threads: int | None,
    ray: str | None,
) -> list[Decision]:
    decided = _read_journal(journal, _heading(game, budget), deals) if journal else {}
    remaining = [deal for deal in deals if deal not in decided]
    decide = functools.partial(_decide, game, budget)
    if ray is None:
        decisions = decide(threads or usable_cores(), remaining)
    else:
        decisions = spread(ray, functools.partial(decide, 1), remaining, _DEALS_PER_TASK)

    verdicts = Counter[str](decision["verdict"] for decision in decided.values())
    with progress_bar("Solving") as update, contextlib.closing(decisions):
        for decision in decisions:
            if journal:
                with using_file(journal), journal.open("a", encoding="utf-8") as log:
                    log.write(json.dumps(decision) + "\n")
            decided[decision["deal"]] = decision
            verdicts[decision["verdict"]] += 1
            update(len(decided) / len(deals), describe_verdicts(verdicts))

    ordered = [decided[deal] for deal in deals]
    wins = [(one["deal"], one["moves"]) for one in ordered if one["verdict"] == "winnable"]
    if false := first_false_win(game, wins):
        raise BadValueError(f"{journal or 'the solver'} has a false win of {false[0]}: {false[1]}")
    return ordered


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


def _write(path: Path, heading: dict[str, Any], decisions: list[Decision]) -> None:
    write_atomically(path, json.dumps(heading | {"games": decisions}, separators=(",", ":")) + "\n")


def _read_journal(path: Path, heading: dict[str, Any], deals: Sequence[int]) -> dict[int, Decision]:
    """What an earlier run of the same command decided. Leaves the journal ready to append to."""
    first, lines = json.dumps(heading).encode(), []
    advice = "run the command that made it again, or delete it"
    if path.exists():
        # The last piece is empty, or a line that a kill cut short.
        found, *lines = path.read_bytes().split(b"\n")[:-1] or [b""]
        if found.strip() != first:
            raise BadValueError(
                f"{path} is from a run with another game, budget or format: {advice}"
            )
    try:
        decided = {one["deal"]: one for one in map(TypeAdapter(Decision).validate_json, lines)}
    except ValueError:
        raise BadValueError(f"{path} is damaged: delete it to start again") from None
    if decided and not decided.keys() <= set(deals):
        raise BadValueError(f"{path} is from a run with other deals: {advice}")
    write_atomically(path, b"\n".join([first, *lines, b""]))
    return decided
