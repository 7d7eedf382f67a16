"""The game that a person plays in the terminal."""

import inspect
import re
import secrets
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.cli.refusals import why_refused
from solitaire_agents.cli.screen import draw, new_console
from solitaire_agents.evaluation.rollouts import Start, positions_of
from solitaire_agents.policies.loading import load_agent, strongest_shipped
from solitaire_agents.search.solver import Budget, Solution, Solver
from solitaire_env import Simulator
from solitaire_env.boards import Board
from solitaire_env.deals import DEAL_SETS
from solitaire_env.errors import UserError
from solitaire_env.files import using_file, write_atomically
from solitaire_env.games import Game
from solitaire_env.text import clean

_THINKING = Budget(seconds=3)
# With no dash, only a card can start a move. Otherwise any word of three letters would be one.
_MOVE = re.compile(r"((?:10|[2-9atjqk])[cshd]|(?:10|\w)\w(?=\s*-))\s*(?:-|to)?\s*(\d+|[a-z])")


class TerminalGame:
    def __init__(self, game: Game, start: Start | None) -> None:
        self._game, self._simulator, self._console = game, Simulator(game), new_console()
        self._saved: set[Path] = set()
        self._begin(start)

    def _begin(self, start: Start | None) -> None:
        start = start or DEAL_SETS["train"][secrets.randbelow(10**9)]
        self._title = self._game.title + ("" if isinstance(start, str) else f", deal {start}")
        self._positions = [positions_of(self._game, [start])]  # each a batch of one
        self._actions: list[int] = []  # past those that led here are the ones to redo
        self._plan: list[str] = []  # a known way to win from here, so that hints never circle

    def run(self) -> None:
        commands: dict[str, Callable[..., str]] = {
            "undo": self._undo,
            "restart": lambda: self._rewind(0),
            "moves": self._moves,
            "hint": self._hint,
            "winnable": self._winnable,
            "board": lambda: str(self._board()).rstrip(),
            "new": self._new,
            "save": self._save,
        }
        commands |= {name[0]: command for name, command in commands.items()}
        commands |= {"redo": self._redo, "help": self._help, "?": self._help}
        self._console.print(f"{self._show()}\n{self._help()}".lstrip(), soft_wrap=True)
        while (line := self._read()).lower() not in ("quit", "q", "exit"):
            word, *rest = line.split(maxsplit=1) or [""]
            command = commands.get(word.lower())
            try:
                if command and len(rest) <= len(inspect.signature(command).parameters):
                    reply = command(*rest)
                else:
                    reply = line and self._move(clean(line).lower())
            except UserError as error:
                reply = f"{error}."
            if reply:
                self._console.print(reply, soft_wrap=True)

    def _read(self) -> str:
        print("> ", end="", flush=True)
        line = sys.stdin.buffer.readline().decode("utf-8-sig", errors="replace")
        if not line or not sys.stdin.isatty():
            print()
        return line.strip() if line else "quit"

    def _help(self) -> str:
        others = {"R": ", 9s-r (reserve)", "F": ", 9s-f (foundation)"}
        targets = "".join(others.get(name, "") for name in self._game.target_names)
        return (
            f"Move a card with 9s-3 (column){targets}. Commands:\n"
            "moves, undo, redo, restart, new [DEAL], hint, winnable, board, save FILE, quit."
        )

    def _move(self, line: str) -> str:
        if not (typed := _MOVE.fullmatch(line)):
            return f"{line!a} is not a move or a command.\n{self._help()}"
        action = self._game.move_to_action(
            f"{typed[1]}-{typed[2]}".encode("ascii", "replace").decode()
        )
        if not self._mask()[action]:
            return f"Not allowed. {why_refused(self._board(), action)}"
        self._actions[self._made() :] = [action]
        return self._redo()

    def _redo(self) -> str:
        if self._made() == len(self._actions):
            return "There is no move to redo."
        action = self._actions[self._made()]
        self._positions.append(self._simulator.step(self._positions[-1], [action])[0])
        self._plan = self._plan[1:] if self._plan[:1] == [self._game.move_names[action]] else []
        return self._show()

    def _undo(self) -> str:
        return self._rewind(self._made() - 1) if self._made() else "There is no move to undo."

    def _rewind(self, moves: int) -> str:
        del self._positions[moves + 1 :]
        self._plan = []
        return self._show()

    def _new(self, deal: str = "") -> str:
        if deal and not re.fullmatch(r"[1-9][0-9]{0,99}", deal):
            return f"{deal!a} is not a deal number."
        self._begin(int(deal) if deal else None)
        return self._show()

    def _save(self, name: str = "") -> str:
        if not name or not name.isprintable():
            return "Say where, as in: save board.txt"
        path = Path(name.strip("\"'"))
        with using_file(path):
            if path.exists() and path not in self._saved:
                return f"{path} exists already: choose another name."
        write_atomically(path, str(self._board()))
        self._saved.add(path)
        return f"Saved {path}. Go on from it with --board."

    def _moves(self) -> str:
        return (
            " ".join(self._game.move_names[one] for one in np.flatnonzero(self._mask()))
            or self._ending()
        )

    def _hint(self) -> str:
        if ending := self._ending():
            return ending
        verdict = self._solve().verdict
        if self._plan:
            return f"Hint: {self._plan[0]}"
        agent = load_agent(self._game, strongest_shipped(self._game))
        action = agent(self._simulator.observe(self._positions[-1], "features")[0], self._mask())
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
            solution = Solver(self._game).solve(self._positions[-1][0], _THINKING)
        self._plan = solution.moves
        return solution

    def _made(self) -> int:
        return len(self._positions) - 1

    def _board(self) -> Board:
        return Board.of(self._game, self._positions[-1])

    def _mask(self) -> NDArray[np.bool_]:
        return self._simulator.masks(self._positions[-1]).ravel()

    def _ending(self) -> str:
        if self._simulator.won(self._positions[-1])[0]:
            return f"You won in {self._made()} moves!"
        return "" if self._mask().any() else "No move is left. Try undo or restart."

    def _show(self) -> str:
        """Draw the board, and return what there is to say about it."""
        moved = self._actions[self._made() - 1] // self._game.targets if self._made() else None
        self._console.clear()
        self._console.print(f"{self._title}. Moves: {self._made()}\n")
        self._console.print(draw(self._console, self._board(), moved), soft_wrap=True)
        return self._ending()
