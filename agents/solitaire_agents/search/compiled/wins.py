"""What a win is worth to a guide."""

from typing import Any

import numpy as np
from numba.extending import register_jitable


@register_jitable  # type: ignore[untyped-decorator]
def worth_of_win(paid: Any, expected: Any) -> Any:
    """What the env `paid` for a win, or what the guide `expected` one move before, if that is more.

    Training adds a bonus to the env's reward for a win, so a guide values a position that is
    nearly won above what the env pays. A search that took the env's word would put off winning.
    """
    return np.maximum(paid, expected)
