"""The games as pure functions for JAX, in the shape that pgx has. The steps run on the CPU."""

import dataclasses
import math
import threading
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from solitaire_env.deals import Deals
from solitaire_env.errors import BadTypeError, BadValueError, require
from solitaire_env.games import GameLike, find_game
from solitaire_env.packed_games import DEAL_LIMIT, Packed, PackedGames

require("jax", "jax")

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    """A game, or games along any leading axes. It holds the unseen cards.

    Attributes:
        observation: What the player sees.
        legal_action_mask: The actions that it may play. All are true once the game has ended.
        rewards: The last step's reward, of the shape `(1,)`.
        terminated: Whether the game is won or lost. An illegal action loses it.
        truncated: Whether it has met the move limit.
        is_success: Whether it is won.
        deal: The deal's number, or -1 if that is 2**31 or more.
        current_player: Always 0.
    """

    observation: Any
    legal_action_mask: Any
    rewards: Any
    terminated: Any
    truncated: Any
    is_success: Any
    deal: Any
    current_player: Any
    _packed: Packed

    def replace(self, **fields: Any) -> "State":
        """A copy with these fields changed."""
        return dataclasses.replace(self, **fields)


class Env:
    """What `make` returns. Its functions work under `jit`, `vmap` and `scan`.

    Attributes:
        num_actions: The size of the action space.
        observation_shape: The shape of one observation.
    """

    num_players = 1

    def __init__(self, games: PackedGames) -> None:
        self._games = games
        self._lock = threading.Lock()  # JAX calls back from threads of its own
        self._sample = games.start(np.zeros((1, 2), np.uint32))  # for its shapes and types
        shown = self._sample[1]
        self.num_actions: int = shown.legal_action_mask.shape[1]
        self.observation_shape: tuple[int, ...] = shown.observation.shape[1:]

    def init(self, key: Any) -> State:
        """Start a game that the key draws from the env's deals."""
        words = jax.random.key_data(key)
        return _state(*self._call("start", self._sample, words.shape[:-1], words))

    def init_deal(self, number: Any) -> State:
        """Start the deal with this number, which is below 2**31."""
        if not isinstance(number, jax.Array):
            _check_deals(np.asarray(number))
        numbers = _integers("a deal's number", number)
        return _state(*self._call("start_deals", self._sample, numbers.shape, numbers))

    def step(self, state: State, action: Any, key: Any = None) -> State:
        """Make a move. It needs no key."""
        lead = state._packed.seal.shape
        actions = jnp.broadcast_to(_integers("an action", action), lead)
        return _state(*self._call("step", self._sample, lead, state._packed, actions))

    def guess(self, state: State, key: Any) -> State:
        """The state with its unseen cards shuffled, for a fair search. It looks just the same."""
        if not self._games.game.has_unseen:
            return state
        lead = state._packed.seal.shape
        words = jax.random.key_data(key)
        words = jnp.broadcast_to(words, (*lead, words.shape[-1]))
        return state.replace(
            _packed=self._call("guess", self._sample[0], lead, state._packed, words)
        )

    def _call(self, method: str, sample: Any, lead: tuple[int, ...], *arguments: Any) -> Any:
        """Call a method of the games, on arguments whose leading axes have the shape `lead`."""
        shapes = jax.tree.map(
            lambda array: jax.ShapeDtypeStruct((*lead, *array.shape[1:]), array.dtype), sample
        )
        own_axes = arguments[-1].ndim - len(lead)

        def callback(*arrays: Any) -> Any:
            with self._lock:
                return _on_rows(getattr(self._games, method), own_axes, *arrays)

        return jax.pure_callback(callback, shapes, *arguments, vmap_method="broadcast_all")


def make(
    game: GameLike,
    *,
    observation: str = "cards",
    reward: str = "score",
    prune: bool = False,
    auto_reset: bool = False,
    deals: Deals = "train",
    head_start: int | Iterable[int] = 0,
) -> Env:
    """A game as pure functions. The options are those of `gym.make`, and one more.

    With `auto_reset`, the step that ends a game returns the first position of the next one. The
    state's `rewards`, `terminated`, `truncated` and `is_success` are those of the game that ended.
    """
    games = PackedGames(
        find_game(game),
        observation=observation,
        reward=reward,
        prune=prune,
        auto_reset=auto_reset,
        deals=deals,
        head_start=head_start,
    )
    return Env(games)


def _on_rows(function: Callable[..., Any], own_axes: int, *arguments: Any) -> Any:
    """Flatten the leading axes, to which `vmap` may have added, into rows for `function`."""
    lead = arguments[-1].shape[: arguments[-1].ndim - own_axes]

    def as_rows(array: Any) -> Any:
        return np.asarray(array).reshape(math.prod(lead), *array.shape[len(lead) :])

    results = function(*jax.tree.map(as_rows, arguments))
    return jax.tree.map(lambda array: array.reshape((*lead, *array.shape[1:])), results)


def _state(packed: Packed, shown: Any) -> State:
    return State(*shown, jnp.zeros(packed.seal.shape, jnp.int32), packed)  # type: ignore[call-arg]


def _integers(name: str, given: Any) -> Any:
    array = jnp.asarray(given)
    if not jnp.issubdtype(array.dtype, jnp.integer):
        raise BadTypeError(f"{name} must be an integer, not {array.dtype}")
    return array.astype(jnp.int32)


def _check_deals(numbers: Any) -> None:
    """JAX would wrap a large number round to another deal's, without a word."""
    if ((numbers < 1) | (numbers >= DEAL_LIMIT)).any():
        raise BadValueError(f"a deal's number is from 1 to 2**31 - 1 here, not {numbers!s:.60}")
