"""Reading the files that people give us, and writing our own atomically."""

import glob
import re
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

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# A string in plain quotes, or else a stretch of TOML outside such strings.
_TOML_PART = re.compile(r"""(?P<string>"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')|[^"']+""")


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
    """The text of a file, in whichever of `_ENCODINGS` it was saved."""
    import chardet  # only here, so that making an env does not wait for it

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise BadValueError(f"{path} is not a text file")
    try:
        return data.decode(found["encoding"])
    except UnicodeError as error:
        raise BadValueError(f"{path} is not a text file: {error}") from None


def read_toml(
    path: Path, cased: Collection[str], most_bytes: int = MOST_TOML_BYTES
) -> dict[str, Any]:
    """A TOML file in lower case, but for the values of the keys in `cased`."""
    text = "\n".join(read_text(path, most_bytes).splitlines())
    if not text.strip():
        raise BadValueError(f"{path} is empty")
    # What is in plain quotes stays as it was typed, since it may be a path or a title.
    text = _TOML_PART.sub(lambda part: part["string"] or clean(part[0]), text)
    try:
        return lowered(tomllib.loads(text), cased)
    except (ValueError, RecursionError) as error:
        raise BadValueError(f"{path} is not valid TOML: {error}") from None


def lowered(table: dict[str, Any], cased: Collection[str]) -> dict[str, Any]:
    """A key that is given twice, in different cases, stays as it is and so gets refused."""
    result: dict[str, Any] = {}
    for key, value in table.items():
        if key.lower() not in cased and isinstance(value, dict):
            value = lowered(value, cased)
        elif key.lower() not in cased and isinstance(value, str):
            value = value.lower()
        is_taken = key.lower() in table or key.lower() in result
        result[key if is_taken else key.lower()] = value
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
