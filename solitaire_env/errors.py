"""Our own refusals. The command line shows these as one message, and anything else as a bug."""

import importlib.util
import operator
from typing import Any

import numpy as np


class UserError(Exception):
    """Something that the user can put right."""


class BadValueError(UserError, ValueError):
    """A value that we refuse."""


class BadTypeError(UserError, TypeError):
    """An argument of a type that we refuse."""


class FileError(UserError, OSError):
    """A file that the system would not read or write."""

    def __str__(self) -> str:
        return f"{self.filename}: {self.strerror}"


class MissingExtraError(UserError, ImportError):
    """A feature whose extra is not installed."""


def require(extra: str, *modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise MissingExtraError(
                f"this needs {module}, which comes with the extra '{extra}': in a clone, run "
                f'pip install ".[{extra}]"; from a wheel or a git URL, '
                f'pip install "solitaire-env[{extra}] @ URL"'
            )


def choice(option: str, value: object, values: tuple[Any, ...]) -> int:
    """Where an option's value stands among those it may have."""
    if value not in values:
        raise BadValueError(
            f"{option} must be one of {', '.join(map(repr, values))}, not {value!r:.60}"
        )
    return values.index(value)


def integer(name: str, value: Any) -> int:
    """`value` as an int, if it is an integer of any type but bool."""
    if getattr(value, "ndim", None) == 0:  # an array or a tensor
        value = value.item()
    if isinstance(value, bool | np.bool_ | np.ndarray) or not hasattr(value, "__index__"):
        raise BadTypeError(f"{name} must be an integer, not {value!r:.60}")
    return operator.index(value)
