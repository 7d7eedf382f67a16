"""A file of JSON lines, from which work that was stopped goes on."""

import contextlib
import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from solitaire_agents.files import check_writable, locked
from solitaire_env.errors import BadValueError
from solitaire_env.files import using_file, write_atomically
from solitaire_env.text import printable

Entry = TypeVar("Entry")


class Journal:
    """Its first line says what the work is. With no path, it keeps nothing."""

    def __init__(self, path: Path | None) -> None:
        self.path, self.is_empty = path, False

    def begin(self, heading: Mapping[str, Any], kind: type[Entry]) -> list[Entry]:
        """What an earlier run of the same work wrote. Leaves the file ready for `add`."""
        if self.path is None:
            return []
        first, lines = json.dumps(heading).encode(), list[bytes]()
        if self.path.exists():
            with using_file(self.path):  # the last piece is empty, or a line that was cut short
                found, *lines = self.path.read_bytes().split(b"\n")[:-1] or [b""]
            if found.strip() != first:
                raise self.refusal(
                    "is from a run with another game, agent, budget, deals or format"
                )
        try:
            entries = list(map(TypeAdapter(kind).validate_json, lines))
        except ValueError:
            raise self.refusal("is damaged") from None
        write_atomically(self.path, b"\n".join([first, *lines, b""]))
        self.is_empty = not entries
        if entries:
            print(printable(f"Going on from the journal {self.path}"), file=sys.stderr)
        return entries

    def add(self, entry: object) -> None:
        if self.path:
            with using_file(self.path), self.path.open("ab") as file:
                self.is_empty = False
                file.write(json.dumps(entry, separators=(",", ":")).encode() + b"\n")

    def refusal(self, problem: str) -> BadValueError:
        return BadValueError(
            f"{self.path} {problem}: run the command that made it again, or delete it"
        )


def journal_path(output: Path | None) -> Path | None:
    return output and output.with_name(f"{output.name}.partial")


@contextlib.contextmanager
def keeping(path: Journal | Path | None) -> Iterator[Journal]:
    """Hold a journal, and delete it once the block has succeeded. One that is held stays so."""
    if not isinstance(path, Path):
        yield path or Journal(None)
        return
    check_writable(path)
    journal, lock = Journal(path), path.with_name(f".{path.name}.lock")
    with locked(lock, f"another process is working on {path}"):
        try:
            yield journal
            journal.is_empty = True
        finally:
            if journal.is_empty:
                path.unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # Windows removes it on release
                lock.unlink()
