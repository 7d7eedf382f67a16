"""Writing files atomically, and saying what is wrong with the ones that we read."""

import os
import uuid
from pathlib import Path

from pydantic import ValidationError


def write_atomically(path: Path, data: bytes | str) -> None:
    """Readers see the old file or the new one, whenever this process dies."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data.encode() if isinstance(data, str) else data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Fail now, not after the work, if `path` could not be written."""
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot write {path}: it is not a regular file")
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"cannot write {path}: {folder} is not a writable folder")


def check_version(path: Path, version: object, readable: int) -> None:
    if version != readable:
        advice = (
            ": upgrade solitaire-env" if isinstance(version, int) and version > readable else ""
        )
        raise ValueError(
            f"{path} has format_version {version!r}, and this release reads {readable}{advice}"
        )


def describe(error: ValidationError) -> str:
    """The first few problems, on one line, each with its key."""
    problems = []
    for problem in error.errors()[:3]:
        key = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            problems.append(f"unknown key {key}")
        elif problem["type"] == "missing":
            problems.append(f"{key} is missing")
        elif key:
            problems.append(f"{key} = {problem['input']!r:.40}: {message}")
        else:
            problems.append(message)
    return "; ".join(problems)
