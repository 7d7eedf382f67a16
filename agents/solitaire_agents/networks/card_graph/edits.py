"""Noticing that the card-graph network has been edited, so that its compiled copy is not used.

An edit is any change to the text of `module.py`, or a method, function or constant that has been
replaced in the running program.
"""

import hashlib
import sys
from pathlib import Path
from typing import Any, NamedTuple

from solitaire_agents.networks.card_graph import layout

# The hash of the `module.py` that `compiled/` is a copy of. After changing both, update it: a test
# gives the new value, and compares the two forms.
COPIED_SOURCE = "b92f1944a7d0c84e"


class _Original(NamedTuple):
    has_copied_source: bool
    parts: list[tuple[Any, str, Any]]  # a namespace, a name in it, and what that stood for


_originals: dict[type, _Original] = {}


def source_hash(graph_class: type) -> str:
    path = Path(str(sys.modules[graph_class.__module__].__file__))
    return hashlib.sha256(path.read_text("utf-8").encode()).hexdigest()[:16]


def note_original(graph_class: type) -> None:
    """Remember the class as its module has just defined it."""
    namespaces = vars(graph_class), vars(sys.modules[graph_class.__module__]), vars(layout)
    parts = [
        (namespace, name, value)
        for namespace in namespaces
        for name, value in namespace.items()
        if (callable(value) and not isinstance(value, type)) or name.isupper()
    ]
    _originals[graph_class] = _Original(source_hash(graph_class) == COPIED_SOURCE, parts)


def is_patched(graph_class: type) -> bool:
    """Whether this process has replaced a part of it, which no other process would know of."""
    parts = _originals[graph_class].parts
    return any(namespace.get(name) is not value for namespace, name, value in parts)


def is_edited(graph_class: type) -> bool:
    return not _originals[graph_class].has_copied_source or is_patched(graph_class)
