"""Looking after the files that commands write, and saying what is wrong with those they read."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from solitaire_env.errors import BadValueError
from solitaire_env.files import using_file


def check_writable(path: Path) -> None:
    """Fail now, not after the work, if `path` could not be written."""
    with using_file(path):
        is_special = path.exists() and not path.is_file()
        folder = next(parent for parent in path.resolve().parents if parent.exists())
    if is_special:
        raise BadValueError(f"cannot write {path}: it is not a regular file")
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise BadValueError(f"cannot write {path}: {folder} is not a writable folder")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """See that each output can be written, and is no input, input folder's file or other output."""
    taken = {Path(os.path.realpath(given)) for given in inputs if given and os.path.exists(given)}  # noqa: PTH110
    for path in filter(None, outputs):
        check_writable(path)
        in_a_run = path.resolve().parent in taken and path.suffix in (
            ".safetensors",
            ".toml",
            ".csv",
        )
        if path.resolve() in taken or (in_a_run and path.exists()):
            raise BadValueError(
                f"{path} is a file that this command uses, and would be overwritten"
            )
        taken.add(path.resolve())


@contextmanager
def locked(lock: Path, refusal: str) -> Iterator[None]:
    """Keep other processes out. The system frees the lock if we are killed."""
    import filelock

    with using_file(lock.parent):
        lock.parent.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(lock).acquire(timeout=0)
        except filelock.Timeout:
            raise BadValueError(refusal) from None
    with held:
        yield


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
