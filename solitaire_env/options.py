"""An env's options are fixed when it is made, since its compiled code has a copy of them."""

from collections.abc import Iterator
from typing import Any

_OPTIONS = frozenset(
    (
        *("game", "rules", "observation", "reward", "prune", "illegal_action", "list_moves"),
        *("deals", "deal_order", "head_start", "boards", "render_mode"),
        *("num_envs", "max_episode_steps", "autoreset_mode", "num_threads"),
    )
)


def reusable(option: Any) -> Any:
    """The option, in a form that can be read more than once: an iterator is made a list."""
    return list(option) if isinstance(option, Iterator) else option


class FixedOptions:
    """Refuses a new value for an option, which would change the attribute and not the games."""

    _options_are_fixed = False

    def _fix_options(self, **options: Any) -> None:
        """Show these options as attributes, and refuse any change from now on.

        Gymnasium's `set_wrapper_attr` reaches an env only through an attribute that it has.
        """
        for name, value in options.items():
            setattr(self, name, value)
        self._options_are_fixed = True

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _OPTIONS and self._options_are_fixed and not self._is_set_to(name, value):
            raise AttributeError(
                f"cannot set {name}: the options are fixed when a {type(self).__name__} is made, "
                "so make another"
            )
        super().__setattr__(name, value)

    def _is_set_to(self, name: str, value: Any) -> bool:
        present = getattr(self, name, NotImplemented)
        return present is value or (isinstance(value, str | int) and (present == value) is True)
