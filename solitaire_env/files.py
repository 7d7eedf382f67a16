"""Reading the files that people give us, and writing our own atomically."""

import glob
import json
import tomllib
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from os import fsync
from pathlib import Path
from typing import Any

from solitaire_env.errors import BadValueError, FileError
from solitaire_env.text import clean

MOST_TOML_BYTES = 64 * 1024


@contextmanager
def using_file(path: Path) -> Iterator[None]:
    """What the system refuses in this block is reported as a problem with `path`."""
    try:
        yield
    except OSError as error:
        raise FileError(error.errno, error.strerror or str(error), str(path)) from None


def read_text(path: Path, most_bytes: int) -> str:
    """A file's text. A larger file is refused unread."""
    data = bytearray()
    with using_file(path), path.open("rb") as file:
        too_large = path.stat().st_size > most_bytes
        while not too_large and (chunk := file.read(2**20)):  # a pipe has no size
            data += chunk
            too_large = len(data) > most_bytes
    if too_large:
        raise BadValueError(f"{path} is too large: the limit is {most_bytes // 1024:,} KB")
    return decoded(path, bytes(data))


def decoded(path: Path, data: bytes) -> str:
    """From UTF-8, 16 or 32, or else Windows-1252."""
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "cp1252"])
    if text.unicode_markup is None or "\0" in text.unicode_markup:
        raise BadValueError(f"{path} is not a text file")
    return text.unicode_markup


def read_toml(
    path: Path, cased: Collection[str], most_bytes: int = MOST_TOML_BYTES
) -> dict[str, Any]:
    """A TOML file in lower case, but for the values of the keys in `cased`."""
    text = "\n".join(read_text(path, most_bytes).splitlines())
    if not text.strip():
        raise BadValueError(f"{path} is empty")
    try:
        try:
            return lowered(tomllib.loads(text), cased)
        except tomllib.TOMLDecodeError:  # only now, since cleaning could alter a path or a title
            return lowered(tomllib.loads(clean(text)), cased)
    except (ValueError, RecursionError) as error:
        raise BadValueError(f"{path} is not valid TOML: {error}") from None


def lowered(table: dict[str, Any], cased: Collection[str]) -> dict[str, Any]:
    """A key that is given twice, in different cases, stays as it is and so gets refused."""
    result: dict[str, Any] = {}
    for key, value in table.items():
        if key.lower() not in cased:
            value = lowered(value, cased) if isinstance(value, dict) else value
            value = value.lower() if isinstance(value, str) else value
        result[key if key.lower() in table.keys() | result.keys() else key.lower()] = value
    return result


def check_version(source: object, version: object, readable: int) -> None:
    if type(version) is not int or version != readable:
        advice = ": upgrade solitaire-env" if type(version) is int and version > readable else ""
        raise BadValueError(
            f"{source} has format_version {version!r:.40}, "
            f"and this release reads {readable}{advice}"
        )


def write_atomically(path: Path, data: bytes | str) -> None:
    """Readers see the old file or the new one, whenever this process dies."""
    with using_file(path):
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
        try:
            with draft.open("xb") as file:
                file.write(data.encode() if isinstance(data, str) else data)
                file.flush()
                fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Remove what `write_atomically` left behind when it was killed while writing `path`."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.tmp"):
        draft.unlink()
