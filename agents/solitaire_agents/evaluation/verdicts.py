"""Solving many deals, on all cores or on a cluster, in a way that survives being killed."""

import contextlib
import dataclasses
import functools
import json
import queue
import threading
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from solitaire_agents.evaluation.replay import first_false_win
from solitaire_agents.files import write_atomically
from solitaire_agents.integrations.ray_cluster import spread
from solitaire_agents.progress import progress_bar
from solitaire_agents.search.solver import Budget, Solution, Solver, Verdict
from solitaire_env.boards.board import Board
from solitaire_env.engine.episode import NO_DEAL
from solitaire_env.games.game import Game
from solitaire_env.runtime.threads import usable_cores

FORMAT_VERSION = 1
_DEALS_PER_TASK = 32

Item = TypeVar("Item")
Result = TypeVar("Result")


class Decision(TypedDict):
    deal: int
    verdict: Verdict
    moves: list[str]
    positions: int


def solve_board(board: Board, budget: Budget, out: Path | None) -> list[Decision]:
    # Off the main thread, which could not answer Ctrl-C while the kernels compile.
    solutions = on_solvers(board.game, lambda solver, _: solver.solve(board, budget), [board], 1)
    decisions = [_decision(NO_DEAL, solution) for solution in solutions]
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
    heading = _heading(game, budget)
    journal = out and out.with_name(f"{out.name}.partial")
    decided = _read_journal(journal, heading, deals) if journal else {}
    remaining = [deal for deal in deals if deal not in decided]
    decide = functools.partial(_decide, game, budget)
    if ray is None:
        decisions = decide(threads or usable_cores(), remaining)
    else:
        decisions = spread(ray, functools.partial(decide, 1), remaining, _DEALS_PER_TASK)

    verdicts = Counter[str](decision["verdict"] for decision in decided.values())
    with contextlib.ExitStack() as stack:
        update = stack.enter_context(progress_bar("Solving"))
        log = journal and stack.enter_context(journal.open("a", buffering=1, encoding="utf-8"))
        for decision in stack.enter_context(contextlib.closing(decisions)):
            if log:
                log.write(json.dumps(decision) + "\n")
            decided[decision["deal"]] = decision
            verdicts[decision["verdict"]] += 1
            update(len(decided) / len(deals), describe_verdicts(verdicts))

    ordered = [decided[deal] for deal in deals]
    wins = [(one["deal"], one["moves"]) for one in ordered if one["verdict"] == "winnable"]
    if false := first_false_win(game, wins):
        raise ValueError(
            f"{journal or 'the solver'} has a false win of deal {false[0]}: {false[1]}"
        )
    if out and journal:
        _write(out, heading, ordered)
        journal.unlink(missing_ok=True)
    return ordered


def describe_verdicts(verdicts: Counter[str]) -> str:
    return ", ".join(f"{verdicts[name]:,} {name}" for name in ("winnable", "unwinnable", "unknown"))


def on_solvers(
    game: Game, work: Callable[[Solver, Item], Result], items: Sequence[Item], threads: int
) -> Generator[Result, None, None]:
    """Yield `work(solver, item)` for each item as it is done. Closing this stops the solvers."""
    stop, waiting = threading.Event(), iter(items)
    results = queue.SimpleQueue[Result | BaseException]()

    def serve() -> None:
        try:
            solver = Solver(game, stop)
            while not stop.is_set() and (item := next(waiting, None)) is not None:
                results.put(work(solver, item))
        except BaseException as error:
            results.put(error)

    for _ in range(min(threads, len(items))):
        threading.Thread(target=serve, daemon=True).start()
    try:
        for _ in items:
            if isinstance(result := results.get(), BaseException):
                raise result
            yield result
    finally:
        stop.set()


def _decide(
    game: Game, budget: Budget, threads: int, deals: Sequence[int]
) -> Generator[Decision, None, None]:
    return on_solvers(
        game, lambda solver, deal: _decision(deal, solver.solve(deal, budget)), deals, threads
    )


def _decision(deal: int, solution: Solution) -> Decision:
    return Decision(
        deal=deal, verdict=solution.verdict, moves=solution.moves, positions=solution.positions
    )


def _heading(game: Game, budget: Budget) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "game": game.name, **dataclasses.asdict(budget)}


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
            raise ValueError(f"{path} is from a run with another game, budget or format: {advice}")
    try:
        decided = {one["deal"]: one for one in map(TypeAdapter(Decision).validate_json, lines)}
    except ValueError:
        raise ValueError(f"{path} is damaged: delete it to start again") from None
    if decided and not decided.keys() <= set(deals):
        raise ValueError(f"{path} is from a run with other deals: {advice}")
    write_atomically(path, b"\n".join([first, *lines, b""]))
    return decided
