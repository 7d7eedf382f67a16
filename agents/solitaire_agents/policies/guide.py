"""A policy's logits and values, which let it be sampled, watched, or lead a search."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env.errors import BadValueError

Floats = NDArray[np.float32]

_LARGEST_LOGIT = 1e30


@dataclass(frozen=True)
class Guide:
    """Something that scores moves and values positions, which may be a user's own."""

    logits_and_values: Callable[[NDArray[Any], NDArray[Any]], Any]
    observation: str
    reward: str | None = None  # the env's reward that its values predict, or "custom"

    def consult(
        self, observations: NDArray[Any], masks: NDArray[np.bool_]
    ) -> tuple[Floats, Floats]:
        """Its logits and values, checked, with `-inf` for masked actions."""
        logits, values = map(_as_floats, self.logits_and_values(observations, masks))
        if (logits.shape, values.shape) != (masks.shape, masks.shape[:1]):
            raise BadValueError(
                f"logits_and_values must return arrays of the shapes {masks.shape} and "
                f"{masks.shape[:1]}, not {logits.shape} and {values.shape}"
            )
        if np.isnan(logits[masks]).any():
            raise BadValueError(
                "logits_and_values gave an allowed action a logit that is not a number"
            )
        logits = logits.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)
        return np.where(masks, logits, np.float32(-np.inf)), values

    def appraise(
        self, observations: NDArray[Any], masks: NDArray[np.bool_]
    ) -> tuple[Floats, Floats]:
        """The same for a search, which cannot do with a value that is not finite."""
        logits, values = self.consult(observations, masks)
        if not np.isfinite(values).all():
            raise BadValueError("logits_and_values gave a value that is not finite")
        return logits, values

    def best(self, observations: NDArray[Any], masks: NDArray[np.bool_]) -> NDArray[np.int64]:
        """The allowed action with the highest logit, for each row."""
        logits, _ = self.consult(observations, masks)
        actions: NDArray[np.int64] = logits.argmax(axis=1)
        return actions


def probabilities(logits: Floats) -> NDArray[np.float64]:
    """The softmax of each row; all zeros where no action is allowed."""
    highest = logits.max(axis=1, keepdims=True, initial=-_LARGEST_LOGIT)
    odds = np.exp(logits - highest).astype(np.float64)
    shares: NDArray[np.float64] = odds / np.maximum(odds.sum(axis=1, keepdims=True), 1)
    return shares


def _as_floats(array_or_tensor: Any) -> Floats:
    if hasattr(array_or_tensor, "detach"):
        array_or_tensor = array_or_tensor.float().numpy(force=True)
    return np.array(array_or_tensor, np.float32, order="C")
