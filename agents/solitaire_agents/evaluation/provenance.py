"""What a result records of how it came about, so that it can be traced and made again."""

import platform
import re
import sys
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from solitaire_env import __version__
from solitaire_env.games import Game
from solitaire_env.text import storable

_SECRET = re.compile(r"[\w-]*(key|token|secret|password)[\w-]*", re.IGNORECASE)
_HIDDEN = "***"


class EnvOptions(TypedDict):
    """The options of an env that decide what a learner gets from it."""

    observation: str
    reward: str
    prune: bool


class Provenance(BaseModel):
    """Where a result came from.

    Attributes:
        versions: Of Python, of this package, and of each library that had been imported by the
            end of the evaluation, under the name by which it is imported.
        rules: Every key of the game's rules.
        options: Those of the env that the policy played in.
        command: The program and its arguments. The values of those named like a secret are hidden.
    """

    model_config = ConfigDict(strict=True, frozen=True)

    versions: dict[str, str]
    rules: dict[str, Any]
    options: dict[str, Any]
    command: list[str]


class Training(BaseModel):
    """What a run of the benchmark of methods cost.

    Attributes:
        steps: The steps that it made.
        cpu_seconds: The CPU time of `learn`, with that of any process that it ran to the end.
        processor: The name of the machine's processor.
        options: The `observation`, `reward` and `prune` of the task's envs.
        code: A checksum of the file that defines `learn`, if there is one.
    """

    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)

    steps: Annotated[int, Field(ge=0)]
    cpu_seconds: Annotated[float, Field(ge=0, lt=1e12)]
    processor: str
    options: list[EnvOptions]
    code: int | None


def provenance_of(game: Game, options: dict[str, Any]) -> Provenance:
    return Provenance(versions=_versions(), rules=game.rules, options=options, command=_command())


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "solitaire-env": __version__}
    for name, module in sorted(sys.modules.copy().items()):
        is_library = "." not in name and name not in sys.stdlib_module_names
        if is_library and not name.startswith(("_", "solitaire_")):
            version = getattr(module, "__dict__", {}).get("__version__")
            if isinstance(version, str):
                versions[name] = storable(version)
    return versions


def _command() -> list[str]:
    program = Path(sys.argv[0] if sys.argv else "")
    name = program.parent.name if program.name == "__main__.py" else program.name
    words = ["solitaire-env" if name == "solitaire_agents" else name]
    is_secret = False
    for word in sys.argv[1:]:
        key, equals, _ = word.partition("=")
        if is_secret:
            word = _HIDDEN
        elif equals and _SECRET.fullmatch(key):
            word = f"{key}={_HIDDEN}"
        is_secret = word.startswith("-") and bool(_SECRET.fullmatch(word))
        words.append(word)
    return [storable(word) for word in words]
