"""The envs and the simulator of a task. The counting is in them, so no wrapper can get round it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitaire_agents.methods.referee import Referee
from solitaire_env import Simulator, SolitaireEnv, SolitaireVectorEnv
from solitaire_env.deals import checked_deal
from solitaire_env.options import reusable
from solitaire_env.packed_games import Packed, PackedGames, Shown, Words

_TRUTH = "a look at the true position"


class CountedEnv(SolitaireEnv):
    """`Task.make` wraps one."""

    def __init__(self, referee: Referee, **options: Any) -> None:
        super().__init__(referee.game, **referee.checked_options(options))
        referee.note_options(self.observation, self.reward, self.prune)
        self._referee = referee

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._referee.check_reset(options, 1)
        return super().reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        self._referee.meter.count(1)
        return super().step(action)

    def set_state(self, state: Mapping[str, Any]) -> Any:
        self._referee.check_state(state)
        return super().set_state(state)

    def get_state(self) -> dict[str, Any]:
        self._referee.check_open("saved states")
        return super().get_state()

    def position(self) -> NDArray[np.int8]:
        self._referee.check_open(_TRUTH)
        return super().position()

    def board(self) -> str:
        self._referee.check_open(_TRUTH)
        return super().board()


class CountedVectorEnv(SolitaireVectorEnv):
    """Each slot's part in a step counts as one, even if it is a reset."""

    def __init__(self, referee: Referee, num_envs: int, **options: Any) -> None:
        super().__init__(referee.game, num_envs, **referee.checked_options(options))
        referee.note_options(self.observation, self.reward, self.prune)
        self._referee = referee

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        self._referee.check_reset(options, self.num_envs)
        return super().reset(seed=seed, options=options)

    def step(self, actions: Any) -> Any:
        self._referee.meter.count(self.num_envs)
        return super().step(actions)

    def positions(self) -> NDArray[np.int8]:
        self._referee.check_open(_TRUTH)
        return super().positions()


class CountedSimulator(Simulator):
    """Each position that is stepped counts as one step."""

    def __init__(self, referee: Referee, reward: str) -> None:
        referee.check_open("the simulator")
        super().__init__(referee.game, reward)
        self._referee = referee

    def deal(self, numbers: Iterable[int]) -> NDArray[np.int8]:
        listed = reusable(numbers)
        positions = super().deal(listed)
        self._referee.check_deals(map(checked_deal, listed))
        return positions

    def step(self, positions: ArrayLike, actions: ArrayLike) -> Any:
        outcome = super().step(positions, actions)
        self._referee.meter.count(len(outcome[0]))
        return outcome


class CountedGames(PackedGames):
    """What a JAX env calls back. So the steps are counted as they run, under `jit` and `scan`."""

    def __init__(self, referee: Referee, options: Mapping[str, Any]) -> None:
        super().__init__(referee.game, **referee.checked_options(options))
        referee.note_options(**self.played_with)
        self._referee = referee

    def start_deals(self, numbers: NDArray[np.int32]) -> tuple[Packed, Shown]:
        self._referee.check_deals(numbers.tolist())
        return super().start_deals(numbers)

    def step(self, packed: Packed, actions: NDArray[np.int32]) -> tuple[Packed, Shown]:
        self._referee.meter.count(len(actions))
        return super().step(packed, actions)

    def guess(self, packed: Packed, keys: Words) -> Packed:
        self._referee.check_open("guesses, which are for a search")
        return super().guess(packed, keys)
