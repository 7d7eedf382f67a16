"""A file of JSON lines, from which work that was stopped goes on."""

import contextlib
import json
import sys
from collections.abc import Collection, Iterator, Mapping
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
        self.path = path
        self.heading: Mapping[str, Any] = {}
        self.is_spent = False  # whether it holds nothing that is worth keeping
        self._lines: list[bytes] = []

    def read(
        self, heading: Mapping[str, Any], kind: type[Entry], may_differ: Collection[str] = ()
    ) -> list[Entry]:
        """What an earlier run of the same work wrote. Its own heading becomes `self.heading`."""
        self.heading = heading
        if self.path is None or not self.path.exists():
            return []
        with using_file(self.path):  # the last piece is empty, or a line that was cut short
            first, *self._lines = self.path.read_bytes().split(b"\n")[:-1] or [b""]
        earlier = _parsed_heading(first)
        keys = (earlier.keys() | heading.keys()) - set(may_differ)
        if any(earlier.get(key) != heading.get(key) for key in keys):
            raise self.refusal("is from a run with another game, agent, budget, deals or format")
        try:
            entries = list(map(TypeAdapter(kind).validate_json, self._lines))
        except ValueError:
            raise self.refusal("is damaged") from None
        if entries:
            self.heading = earlier
        return entries

    def begin(self) -> None:
        """Make the file ready for `add`, once what `read` gave has been accepted."""
        if self.path is None:
            return
        first = json.dumps(self.heading).encode()
        write_atomically(self.path, b"\n".join([first, *self._lines, b""]))
        self.is_spent = not self._lines
        if self._lines:
            print(printable(f"Going on from the journal {self.path}"), file=sys.stderr)

    def add(self, entry: object) -> None:
        if self.path:
            with using_file(self.path), self.path.open("ab") as file:
                self.is_spent = False
                file.write(json.dumps(entry, separators=(",", ":")).encode() + b"\n")

    def refusal(self, problem: str) -> BadValueError:
        return BadValueError(
            f"{self.path} {problem}: run the command that made it again, or delete it"
        )


def _parsed_heading(line: bytes) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(heading := json.loads(line), dict):
            return heading
    return {}


def journal_path(output: Path | None) -> Path | None:
    return output and output.with_name(f"{output.name}.partial")


@contextlib.contextmanager
def open_journal(path: Journal | Path | None) -> Iterator[Journal]:
    """Hold a journal, and delete it once the block has succeeded. One that is held stays so."""
    if not isinstance(path, Path):
        yield path or Journal(None)
        return
    check_writable(path)
    journal = Journal(path)
    lock = path.with_name(f".{path.name}.lock")
    with locked(lock, f"another process is working on {path}"):
        try:
            yield journal
            journal.is_spent = True
        finally:
            if journal.is_spent:
                path.unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # Windows removes it on release
                lock.unlink()
