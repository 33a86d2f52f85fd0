"""A note of each change that the embedded server acknowledged, kept outside that server's files.

A file that was cut short reads like an earlier memory. Only something else can say that there was
more. A note is made after its commit has reached the disk, and is not itself synced: it may lag
after a power cut, but is never ahead, so it raises no false alarm. It holds no value.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from orgmem.domain.scopes import Scope
from orgmem.store.records import checked_words, with_check

_KEPT = 10_000


class Acknowledged(NamedTuple):
    scope: Scope
    position: int  # in that scope's audit log
    key: str  # empty if there was none, or a purge has come since
    record: str  # the audit record, as stored


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._checked = path.with_suffix(".checked")

    def note(self, changes: Iterable[Acknowledged]) -> None:
        with suppress(OSError):  # the change is made, and must be reported as made
            _write(self._path, os.O_APPEND, changes)

    def read(self) -> list[Acknowledged]:
        """Oldest first, less any line that is torn."""
        try:
            lines = self._path.read_bytes().decode(errors="replace").split("\n")
        except FileNotFoundError:
            return []
        return [
            Acknowledged(Scope(words[0]), int(words[1]), words[2], " ".join(words[3:]))
            for line in lines
            if line and (words := checked_words(line, ""))
        ]

    def replace(self, changes: Iterable[Acknowledged]) -> None:
        """A note that another process makes meanwhile may be lost, which is only to lag."""
        new = self._path.with_suffix(f".{os.getpid()}")
        try:
            _write(new, os.O_TRUNC, changes)
            new.replace(self._path)
        finally:
            new.unlink(missing_ok=True)

    def forget_keys(self) -> None:
        self.replace(change._replace(key="") for change in _recent(self.read()))

    def was_checked(self, run: str) -> bool:
        """Files are read only when a server starts, so one check for each of its runs will do."""
        with suppress(OSError):
            return self._checked.read_bytes() == run.encode()
        return False

    def mark_checked(self, run: str, changes: Sequence[Acknowledged]) -> None:
        with suppress(OSError):  # it is then checked again
            if len(changes) > 2 * _KEPT:
                self.replace(_recent(changes))
            self._checked.touch(0o600)
            self._checked.write_text(run)


def audit_lengths(changes: Iterable[Acknowledged]) -> dict[Scope, int]:
    """How long each scope's audit log must at least be."""
    return {change.scope: change.position + 1 for change in sorted(changes)}


def _recent(changes: Sequence[Acknowledged]) -> list[Acknowledged]:
    last_of_each = {change.scope: change for change in sorted(changes[:-_KEPT])}
    return [*last_of_each.values(), *changes[-_KEPT:]]


def _write(path: Path, mode: int, changes: Iterable[Acknowledged]) -> None:
    # Each line starts anew, so that a torn one does not spoil the next.
    lines = "".join("\n" + with_check(" ".join(map(str, change)), "") for change in changes)
    data, file = lines.encode(), os.open(path, os.O_WRONLY | os.O_CREAT | mode, 0o600)
    try:
        while data:
            data = data[os.write(file, data) :]
    finally:
        os.close(file)
