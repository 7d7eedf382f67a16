"""Handing the user's network and reward to other workers, which must get the very same.

A worker imports them by name. What it finds can differ from the leader's: another file may have
that name, or the script may have set a variable of the module. So each worker describes the code
and all the variables that the code names, and those descriptions must agree.
"""

import functools
import hashlib
import importlib
import inspect
import json
import logging
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch

from solitaire_env.errors import BadValueError

_PLAIN = (bool, int, float, complex, str, bytes, range, PurePath, np.generic, type(None))
_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_ADVICE = "Set such things in the module itself, or train with workers=1"


class UsersCode(NamedTuple):
    """The user's own network and reward, in a form that other workers can import."""

    network: Any = None
    reward: Any = None

    def is_importable(self) -> bool:
        return all(one is None or _importable_name(one) for one in self)

    def packed(self) -> str:
        """The text from which another worker gets the same code."""
        names = [one and _importable_name(one) for one in self]
        return json.dumps({"names": names, "description": self._description()})

    @classmethod
    def unpacked(cls, text: str) -> "UsersCode":
        leaders = json.loads(text)
        code = cls(*(name and _imported(*name) for name in leaders["names"]))
        own = code._description()
        for name, digest in leaders["description"].items():
            if own.get(name) != digest:
                raise BadValueError(
                    f"{name} is not what it is in your script, since the script has changed it, or "
                    f"its module gives it a new value each time. {_ADVICE}"
                )
        return code

    def _description(self) -> dict[str, str]:
        describer = _Describer({one.__module__ for one in self if one is not None})
        for name, code in self._asdict().items():
            describer.add(f"the {name}", code)
        return describer.digests


def _importable_name(code: Any) -> tuple[str, str] | None:
    """The module and the name by which another process finds this class or function."""
    module = getattr(code, "__module__", "")
    name = getattr(code, "__qualname__", "")
    found: Any = sys.modules.get(module)
    if module == "__main__" or not getattr(found, "__spec__", None):
        return None
    for part in name.split("."):
        found = getattr(found, part, None)
    return (module, name) if found is code else None


def _imported(module: str, name: str) -> Any:
    try:
        return functools.reduce(getattr, name.split("."), importlib.import_module(module))
    except (ImportError, AttributeError) as error:
        raise BadValueError(f"cannot import {name} from {module}: {error}. {_ADVICE}") from None


class _Describer:
    """Gives a digest to each variable that some code reaches. Libraries' code is not followed."""

    def __init__(self, own_modules: set[str]) -> None:
        self._own_modules = own_modules
        self._enclosing: list[int] = []
        self.digests: dict[str, str] = {}

    def add(self, name: str, value: Any) -> None:
        if name not in self.digests:
            self.digests[name] = ""
            text = self._text(value).encode(errors="backslashreplace")
            self.digests[name] = hashlib.sha256(text).hexdigest()

    def _text(self, value: Any) -> str:
        if isinstance(value, _PLAIN):
            return repr(value)
        if id(value) in self._enclosing:
            return "itself"
        self._enclosing.append(id(value))
        text = f"{type(value).__qualname__}({', '.join(map(self._text, self._parts(value)))})"
        self._enclosing.pop()
        return text

    def _parts(self, value: Any) -> list[Any]:
        """What decides how a value behaves."""
        match value:
            case np.ndarray():
                return [value.tolist() if value.dtype == object else value.tobytes(), value.shape]
            case torch.Tensor():
                return [value.detach().double().numpy(force=True)]
            case torch.nn.Module():
                return [type(value), value.state_dict()]
            case Mapping():
                return sorted(map(self._text, value.items()))
            case set() | frozenset():
                return sorted(map(self._text, value))
            case list() | tuple():
                return list(value)
            case functools.partial():
                return [value.func, value.args, value.keywords]
            case MethodType():
                return [value.__func__, value.__self__]
            case property():
                return [value.fget]
            case CodeType():
                return [value.co_code, value.co_consts, value.co_names]
            case FunctionType() if self._is_users(value.__module__):
                self._add_variables(value)
                cells = inspect.getclosurevars(value).nonlocals
                return [value.__code__, value.__defaults__, value.__kwdefaults__, cells]
            case type() if self._is_users(value.__module__):
                return [value.__bases__, _members(value)]
            case FunctionType() | type() | ModuleType() | logging.Logger():
                return [getattr(value, "__name__", "")]
        attributes = getattr(value, "__dict__", {})
        wrapped = getattr(value, "__wrapped__", None)  # of a cache, a static method or a compiler
        if not self._is_users(type(value).__module__):
            attributes = {name: one for name, one in attributes.items() if name[0] != "_"}
            attributes = {name: one for name, one in attributes.items() if _is_data(one)}
        return [type(value), wrapped, attributes]

    def _add_variables(self, function: FunctionType) -> None:
        """Add the globals that a function names, and what it names of the user's other modules."""
        names = set(_names_in(function.__code__))
        waiting = [function.__globals__]
        met = set()
        while waiting:
            variables = waiting.pop()
            met.add(variables["__name__"])
            for name in sorted(names & variables.keys()):
                value = variables[name]
                if not name.startswith("__"):
                    self.add(f"{variables['__name__']}.{name}", value)
                is_new_module = isinstance(value, ModuleType) and value.__name__ not in met
                if is_new_module and self._is_users(value.__name__):
                    waiting.append(vars(value))

    def _is_users(self, module: str) -> bool:
        if module in self._own_modules:
            return True
        file = getattr(sys.modules.get(module), "__file__", None)
        is_ours = module.partition(".")[0] in ("solitaire_env", "solitaire_agents")
        return file is not None and not is_ours and not file.startswith(_INSTALLED)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def _members(cls: type) -> dict[str, Any]:
    """A class's methods and settings, without what Python itself keeps there."""
    members = vars(cls).items()
    return {name: one for name, one in members if callable(one) or not name.startswith("__")}


def _is_data(value: Any) -> bool:
    return isinstance(value, (*_PLAIN, np.ndarray, list, tuple))
