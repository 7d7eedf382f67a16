"""Finding the user's own code by its `module:name`."""

import importlib
import re
import sys
from typing import Any

from solitaire_env.errors import BadValueError

IMPORTABLE = re.compile(r"(\w[\w.]*):(\w[\w.]*)")


def import_named(named: str) -> Any:
    """What `module:name` names. A module that fails by itself shows its traceback."""
    parts = IMPORTABLE.fullmatch(named)
    if not parts:
        raise BadValueError(f"{named!r} is not of the form module:name")
    module, name = parts.groups()
    found = _import_from_here(module)
    for part in name.split("."):
        if not hasattr(found, part):
            raise BadValueError(f"the module {module} has no {name}")
        found = getattr(found, part)
    return found


def _import_from_here(module: str) -> Any:
    """The current folder comes first for this import alone.

    If it stayed first, a `profile.py` there would stand in for the module that torch imports later.
    """
    sys.path.insert(0, "")
    try:
        return importlib.import_module(module)
    except (ModuleNotFoundError, SyntaxError) as error:
        raise BadValueError(f"cannot import {module}: {error}") from None
    finally:
        sys.path.remove("")
        if "" not in sys.path:
            sys.path.append("")


def as_factory(network: Any) -> Any:
    """What makes the user's network, which may be given as `"module:name"`; or None."""
    make = import_named(network) if isinstance(network, str) else network
    if make is not None and (not callable(make) or is_torch_module(make)):
        raise BadValueError(
            "the network must be a class or a function, to be called as "
            f"network(observation_space, action_space), not a {type(make).__name__} object"
        )
    return make


def is_torch_module(thing: object) -> bool:
    """Whether it is one, found out without importing torch."""
    return not isinstance(thing, type) and hasattr(thing, "state_dict")
