"""The game that a person plays in the terminal."""

import inspect
import re
import secrets
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.cli.keyboard import Keyboard
from solitaire_agents.cli.reports import sees_all
from solitaire_agents.cli.screen import draw, new_console
from solitaire_agents.policies.loading import load_agent, strongest_shipped
from solitaire_agents.search.solver import Budget, Solution, Solver
from solitaire_agents.steps import Start
from solitaire_env import Simulator
from solitaire_env.boards import Board
from solitaire_env.cards import CARD_NAMES, RANK, UNSEEN
from solitaire_env.deals import DEAL_SETS
from solitaire_env.errors import UserError
from solitaire_env.files import using_file, write_atomically
from solitaire_env.games import Game
from solitaire_env.games.notation import read_move
from solitaire_env.players import Repeats
from solitaire_env.text import clean, printable, read_card
from solitaire_env.words.dialogue import legal_moves
from solitaire_env.words.instructions import instructions
from solitaire_env.words.refusals import why_refused

_THINKING = Budget(seconds=3)
_WORDS_TO_QUIT = ("quit", "q", "exit")


class TerminalGame:
    """Reads a person's moves and commands, and draws the board after each."""

    def __init__(self, game: Game, start: Start | None, keyboard: Keyboard) -> None:
        self._keyboard = keyboard
        self._game = game
        self._simulator = Simulator(game)
        self._console = new_console()
        self._saved: set[Path] = set()
        self._begin(start)

    def _begin(self, start: Start | None) -> None:
        start = start or DEAL_SETS["train"][secrets.randbelow(10**9)]
        self._title = self._game.title + ("" if isinstance(start, str) else f", deal {start}")
        simulator = self._simulator
        first = simulator.read([start]) if isinstance(start, str) else simulator.deal([start])
        self._positions = [first]  # each a batch of one
        self._actions: list[int] = []  # past those that led here are the ones to redo
        self._plan: list[str] = []  # a known way to win from here, so that hints never circle

    def run(self) -> None:
        commands: dict[str, Callable[..., str]] = {
            "undo": self._undo,
            "restart": lambda: self._rewind(0),
            "moves": self._moves,
            "hint": self._hint,
            "winnable": self._winnable,
            "board": lambda: str(self._view()).rstrip(),
            "new": self._new,
            "save": self._save,
            "finish": self._finish,
        }
        commands |= {name[0]: command for name, command in commands.items()}
        commands |= {
            "rules": lambda: instructions(self._game),
            "redo": self._redo,
            "help": self._help,
            "?": self._help,
        }
        self._console.print(f"{self._show()}\n{self._help()}".lstrip(), soft_wrap=True)
        while (line := self._keyboard.ask()) is not None and line.lower() not in _WORDS_TO_QUIT:
            word, *rest = line.split(maxsplit=1) or [""]
            command = commands.get(word.lower())
            try:
                if command and len(rest) <= len(inspect.signature(command).parameters):
                    reply = command(*rest)
                else:
                    reply = line and self._move(line)
            except UserError as error:
                reply = printable(f"{error}.")
            if reply:
                self._console.print(reply, soft_wrap=True)

    def _help(self) -> str:
        others = {"R": ", 9s-r (reserve)", "F": ", 9s-f (foundation)"}
        names = set(self._game.target_names) - ({"R"} if self._game.reserve == "stock" else set())
        targets = "".join(text for name, text in others.items() if name in names)
        lines = [f"Move a card with 9s-3 (column){targets}, 9s-10h, or just 9s."]
        if self._game.copies > 1:
            lines.append("Where two copies could move, say from which column: 5:9s-3.")
        if self._game.has_talon:
            lines.append("Type deal to deal from the talon.")
        lines.append(
            "Commands: rules, moves, undo, redo, restart, new [DEAL], hint, winnable, finish,"
        )
        lines.append("board, save FILE, quit.")
        return "\n".join(lines)

    def _move(self, line: str) -> str:
        card = read_card(clean(line))
        legal = np.flatnonzero(self._mask()).tolist()
        if card is not None:
            copies = self._game.copies_of[card]
            targets = self._game.targets
            return self._move_alone(card, [one for one in legal if one // targets in copies])
        if read_move(line) is None and not re.fullmatch(r"\w{2,3} ?- ?\w{1,2}", line):
            return f"{line!a:.60} is not a move or a command.\n{self._help()}"
        action = self._view().action_of(self._game.read_move(line), self._mask())
        if action not in legal:
            return f"Not allowed. {why_refused(self._view(), action)}"
        return self._play([action])

    def _move_alone(self, card: int, actions: list[int]) -> str:
        """Play a card's only move. Moves to different empty columns are as good as one."""
        following = self._simulator.step(self._positions[-1].repeat(len(actions), 0), actions)[0]
        if len(set(self._simulator.keys(following).tolist())) == 1:
            return self._play(actions[:1])
        moves = " ".join(map(self._view().move_name, actions))
        return f"Say which move: {moves}" if actions else f"{CARD_NAMES[card]} has no move."

    def _play(self, actions: list[int]) -> str:
        self._actions[self._made() :] = actions
        for action in actions[:-1]:
            self._advance(action)
        return self._redo()

    def _advance(self, action: int) -> None:
        self._plan = self._plan[1:] if self._plan[:1] == [self._view().move_name(action)] else []
        self._positions.append(self._simulator.step(self._positions[-1], [action])[0])

    def _finishing_moves(self) -> list[int]:
        """Moves to the foundations that win, if those are all that it takes and all can be seen."""
        game = self._game
        position = self._positions[-1]
        actions = []
        if game.foundation != "card" or any(UNSEEN in pile for pile in self._view().piles):
            return []
        while True:
            [mask] = self._simulator.masks(position)
            cards = np.flatnonzero(mask[game.targets - 1 :: game.targets])  # that may be founded
            if not len(cards):
                break
            actions.append(game.action_of(int(min(cards, key=lambda card: RANK[card])), "F"))
            position = self._simulator.step(position, actions[-1:])[0]
        return actions if self._simulator.won(position)[0] else []

    def _finish(self) -> str:
        actions = self._finishing_moves()
        return self._play(actions) if actions else "Moves to the foundations alone do not yet win."

    def _redo(self) -> str:
        if self._made() == len(self._actions):
            return "There is no move to redo."
        self._advance(self._actions[self._made()])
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
        write_atomically(path, self._simulator.boards(self._positions[-1])[0])
        self._saved.add(path)
        return f"Saved {path}. Go on from it with --board."

    def _moves(self) -> str:
        return " ".join(legal_moves(self._view(), self._mask())) or self._ending()

    def _hint(self) -> str:
        if ending := self._ending():
            return ending
        if self._game.has_unseen:
            return f"Hint: {self._agents_move()}"
        verdict = self._solve().verdict
        if self._plan:
            return f"Hint: {self._plan[0]}"
        doubt = "this position cannot be won" if verdict == "unwinnable" else "no win was found"
        return f"Hint: {self._agents_move()}, though {doubt}."

    def _agents_move(self) -> str:
        """What the strongest agent plays, from what the player sees. It avoids going back."""
        repeats = Repeats(self._game, 1)
        only_slot = np.zeros(1, np.int64)
        for position in self._positions:
            [mask] = repeats.fresh_moves(only_slot, position, self._simulator.masks(position))
        [observation] = self._simulator.observe(self._positions[-1], "features")
        agent = load_agent(self._game, strongest_shipped(self._game))
        return self._view().move_name(int(agent(observation, mask)))

    def _winnable(self) -> str:
        solution = self._solve()
        answer = {
            "winnable": f"Yes, it can still be won, in {len(solution.moves)} moves or fewer.",
            "unwinnable": "No, this position cannot be won. Try undo or restart.",
            "unknown": "Unknown: a short search found no win, and no proof that there is none.",
        }[solution.verdict]
        return "\n".join([answer, *sees_all(self._game)])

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

    def _view(self, made: int = -1) -> Board:
        return Board.of(self._game, self._simulator.observe(self._positions[made], "cards"))

    def _mask(self) -> NDArray[np.bool_]:
        return self._simulator.masks(self._positions[-1]).ravel()

    def _ending(self) -> str:
        if self._simulator.won(self._positions[-1])[0]:
            return f"You won in {self._made()} moves!"
        return "" if self._mask().any() else "No move is left. Try undo or restart."

    def _show(self) -> str:
        """Draw the board, and return what there is to say about it."""
        made = self._made()
        moved = self._view(-2).arrival(self._actions[made - 1], self._view()) if made else None
        self._console.clear()
        self._console.print(f"{self._title}. Moves: {self._made()}\n")
        self._console.print(draw(self._console, self._view(), moved), soft_wrap=True)
        offer = "The cards only need sending to the foundations: type finish."
        return offer if self._finishing_moves() else self._ending()
