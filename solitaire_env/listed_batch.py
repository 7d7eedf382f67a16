"""A batch of games under the `"moves"` observation, whose actions are rows of a list."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env.batch import Batch, Outcome, Rows
from solitaire_env.engine import list_kernels
from solitaire_env.engine.move_list import NO_MOVE, new_workspaces
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game


class ListedBatch(Batch):
    """A slot that has been started must be observed, which makes its list, before a step."""

    _kernels = list_kernels

    def __init__(self, game: Game, count: int, **options: Any) -> None:
        super().__init__(game, count, **options)
        self.raises = False  # no action is illegal
        self.listed = np.full((count, self.actions), NO_MOVE, np.int32)
        self.work = new_workspaces(game.rows, self.threads)

    def observe(self) -> Outcome:
        return super().observe()._replace(moves=self.listed.copy())

    def restart(self, rows: Rows, out: Outcome) -> None:
        super().restart(rows, out)
        assert out.moves is not None
        out.moves[rows] = self.listed[rows]

    def action_masks(self) -> NDArray[np.bool_]:
        masks: NDArray[np.bool_] = self.listed != NO_MOVE
        return masks

    def action_in_row(self, choice: int) -> int:
        """The action under the other observations that `choice` plays in the first slot."""
        actions = self.listed[0][self.listed[0] != NO_MOVE]
        if not len(actions):
            raise BadValueError("the game is over, so its list has no move")
        return int(actions[choice % len(actions)])

    def row_of_action(self, action: int) -> int:
        """The row of the first slot's list that holds this action of the other observations."""
        if action not in self.listed[0]:
            raise BadValueError(f"{self.view(0).move_name(action)} is not in the list of moves")
        return int((self.listed[0] == action).argmax())

    def _step_into(self, out: Outcome, arguments: tuple[Any, ...]) -> Outcome:
        return super()._step_into(out, arguments)._replace(moves=self.listed.copy())

    def _state(self) -> tuple[NDArray[Any], ...]:
        return self.slots, self.seen, self.settings, self.work, self.listed


def new_batch(game: Game, count: int, *, observation: str, **options: Any) -> Batch:
    kind = ListedBatch if observation == "moves" else Batch
    return kind(game, count, observation=observation, **options)
