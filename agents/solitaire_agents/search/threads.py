"""A solver on each core."""

import queue
import threading
from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

from solitaire_agents.search.solver import Solver
from solitaire_env.games import Game

Item = TypeVar("Item")
Result = TypeVar("Result")


def on_solvers(
    game: Game, work: Callable[[Solver, Item], Result], items: Sequence[Item], threads: int
) -> Generator[Result, None, None]:
    """Yield `work(solver, item)` for each item as it is done. Closing this stops the solvers."""
    stop = threading.Event()
    waiting = iter(items)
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
