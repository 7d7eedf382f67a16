"""The game that a person plays in the terminal."""

import re
import secrets
import sys
from collections.abc import Callable

from solitaire_agents.cli.refusals import why_refused
from solitaire_agents.cli.screen import draw, new_console
from solitaire_agents.policies.loading import load_agent
from solitaire_agents.search.solver import Budget, Solution, Solver
from solitaire_env.batch import Tables
from solitaire_env.boards.board import Board
from solitaire_env.deals.sets import DEAL_SETS
from solitaire_env.games.game import Game
from solitaire_env.text import clean

_THINKING = Budget(seconds=3)
_MOVE = re.compile(r"((?:10|\w)\w)\s*(?:-|to)?\s*(\d+|[a-z])")


class TerminalGame:
    def __init__(self, game: Game, start: Board | int | None) -> None:
        self._game, self._console = game, new_console()
        self._tables = Tables(game, 1, observation="features")
        if isinstance(start, Board):
            self._title = game.title
            self._tables.start_board(0, start)
        else:
            deal = start or DEAL_SETS["train"][secrets.randbelow(10**9)]
            self._title = f"{game.title}, deal {deal}"
            self._tables.start_deals(self._tables.rows, [deal])
        self._boards = [self._tables.board(0)]
        self._plan: list[str] = []  # a known way to win from here, so that hints never circle

    def run(self) -> None:
        commands: dict[str, Callable[[], str]] = {
            "undo": self._undo,
            "restart": self._restart,
            "hint": self._hint,
            "winnable": self._winnable,
            "board": lambda: str(self._boards[-1]).rstrip(),
        }
        commands |= {name[0]: command for name, command in commands.items()}
        commands |= {"help": self._help, "?": self._help}
        self._show()
        self._console.print(self._help())
        while (line := self._read()) not in ("quit", "q", "exit"):
            if line and (reply := commands[line]() if line in commands else self._move(line)):
                self._console.print(reply, soft_wrap=True)

    def _read(self) -> str:
        print("> ", end="", flush=True)
        line = sys.stdin.buffer.readline().decode(errors="replace")
        if not line or not sys.stdin.isatty():
            print()
        return clean(line).strip().lower() if line else "quit"

    def _help(self) -> str:
        others = ", 9s-r (reserve) or 9s-f (foundation)" if self._game.has_reserve else ""
        return (
            f"Move a card to a column with 9s-3{others}.\n"
            "Commands, or their first letters: undo, restart, hint, winnable, board, quit."
        )

    def _move(self, line: str) -> str:
        if not (typed := _MOVE.fullmatch(line)):
            return f"{line!a} is not a move or a command.\n{self._help()}"
        try:
            action = self._game.move_to_action(
                f"{typed[1]}-{typed[2]}".encode("ascii", "replace").decode()
            )
        except ValueError as error:
            return f"{error}."
        if not self._tables.action_masks()[0, action]:
            return f"Not allowed. {why_refused(self._boards[-1], action)}"
        self._tables.step([action])
        self._boards.append(self._tables.board(0))
        self._plan = self._plan[1:] if self._plan[:1] == [self._game.move_names[action]] else []
        self._show()
        return ""

    def _undo(self) -> str:
        return (
            self._rewind(len(self._boards) - 1) if self._boards[1:] else "There is no move to undo."
        )

    def _restart(self) -> str:
        return self._rewind(1)

    def _rewind(self, boards: int) -> str:
        del self._boards[boards:]
        self._tables.start_board(0, self._boards[-1])
        self._plan = []
        self._show()
        return ""

    def _hint(self) -> str:
        if ending := self._ending():
            return ending
        verdict = self._solve().verdict
        if self._plan:
            return f"Hint: {self._plan[0]}"
        action = load_agent(self._game.name)(*self._tables.observe(self._tables.rows)[:2])[0]
        doubt = "this position cannot be won" if verdict == "unwinnable" else "no win was found"
        return f"Hint: {self._game.move_names[action]}, though {doubt}."

    def _winnable(self) -> str:
        solution = self._solve()
        return {
            "winnable": f"Yes, it can still be won, in {len(solution.moves)} moves or fewer.",
            "unwinnable": "No, this position cannot be won. Try undo or restart.",
            "unknown": "Unknown: a short search found no win, and no proof that there is none.",
        }[solution.verdict]

    def _solve(self) -> Solution:
        if self._plan:
            return Solution("winnable", self._plan, 0)
        with self._console.status(
            "Thinking (the first time, this compiles the solver)", spinner="line"
        ):
            solution = Solver(self._game).solve(self._boards[-1], _THINKING)
        self._plan = solution.moves
        return solution

    def _ending(self) -> str:
        if not any(self._boards[-1].piles):
            return f"You won in {len(self._boards) - 1} moves!"
        return "" if self._tables.action_masks().any() else "No move is left. Try undo or restart."

    def _show(self) -> None:
        last, console = self._tables.last_move(0), self._console
        console.clear()
        console.print(f"{self._title}. Moves: {len(self._boards) - 1}\n")
        console.print(draw(console, self._boards[-1], last and last[0]), soft_wrap=True)
        if ending := self._ending():
            console.print(ending)
