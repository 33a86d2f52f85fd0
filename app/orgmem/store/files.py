"""The embedded server's append-only files, as they lie on the disk."""

import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

_MANIFEST = "appendonly.aof.manifest"
_PART = re.compile(r"appendonly\.aof\.(\d+)\.(base|incr)\.(?:aof|rdb)")
_COMMAND = re.compile(rb"\*(\d{1,9})\r\n(?=\$)")
_ARGUMENT = re.compile(rb"\$(\d{1,10})\r\n")
_FRAMING = (b"MULTI", b"EXEC", b"SELECT")
_SNAPSHOT_CHECKSUM_BYTES = 8


class DataFiles:
    """A base, the increments written since, and a manifest that lists them."""

    def __init__(self, data_folder: Path) -> None:
        self._data_folder = data_folder
        self.folder = data_folder / "appendonlydir"

    def parts(self) -> list[Path]:
        """In the order of loading. With no sound manifest, by their names."""
        if self.has_sound_manifest():
            return self._listed()
        return [*self._numbered("base")[:1], *self._numbered("incr")]

    def has_sound_manifest(self) -> bool:
        """Without one, the server would start empty and write over the files."""
        listed = self._listed()
        if not listed:
            return not any(part.stat().st_size for part in self._numbered("base", "incr"))
        increments = self._numbered("incr")
        later = (
            increments[increments.index(listed[-1]) + 1 :]
            if listed[-1] in increments
            else increments
        )
        return all(p.is_file() for p in listed) and not any(p.stat().st_size for p in later)

    def size(self) -> int:
        return sum(part.stat().st_size for part in self.parts())

    def leftovers(self) -> list[Path]:
        """What a crash during a rewrite leaves behind. Any of it may hold the whole store."""
        kept = {self.folder / _MANIFEST, *self._listed()}
        strays = (*self._data_folder.glob("temp-*"), *self._data_folder.glob("*.rdb"))
        return [path for path in (*strays, *self.folder.glob("*")) if path not in kept]

    def trim_torn_tail(self, acknowledged: Iterable[str]) -> bool:
        """Cut off a last write that never ended, provided that these texts all come before it."""
        if not (parts := self.parts()):
            return False
        *earlier, last = parts
        data, end, in_transaction = last.read_bytes(), 0, False
        position = 0
        for start, stop, command in _commands(data):
            if start != position:  # something whole follows the damage, so that is no tail
                return False
            position = stop
            in_transaction = command[0] == b"MULTI" or (in_transaction and command[0] != b"EXEC")
            end = end if in_transaction else stop
        kept = [data[:end], *(part.read_bytes() for part in earlier)]
        if end == len(data) or not all(any(t.encode() in k for k in kept) for t in acknowledged):
            return False
        with last.open("r+b") as file:
            file.truncate(end)
        return True

    def salvage(self) -> Iterator[list[bytes]]:
        """Every command that can still be read, also from a transaction that is not whole."""
        for part in self.parts():
            if part.suffix == ".aof":
                commands = (command for _, _, command in _commands(part.read_bytes()))
                yield from (command for command in commands if command[0] not in _FRAMING)

    def adopt_snapshot(self, damaged: "DataFiles") -> None:
        """Start from the other's base, if that is in the binary form which only a server reads."""
        for base in (part for part in damaged.parts() if part.suffix == ".rdb"):
            self.folder.mkdir(mode=0o700, parents=True)
            data = base.read_bytes()[:-_SNAPSHOT_CHECKSUM_BYTES]
            # A checksum of zero is not compared, and each record's own check then finds the damage.
            (self.folder / base.name).write_bytes(data + bytes(_SNAPSHOT_CHECKSUM_BYTES))
            (self.folder / _MANIFEST).write_text(f"file {base.name} seq 1 type b\n")

    def copy_to(self, folder: Path) -> None:
        if self.folder.is_dir():
            shutil.copytree(self.folder, folder / self.folder.name)

    def _listed(self) -> list[Path]:
        try:
            manifest = (self.folder / _MANIFEST).read_text(errors="replace")
        except FileNotFoundError:
            return []
        found = re.findall(r"^file (\S+) seq \d+ type ([bi])", manifest, re.MULTILINE)
        return [self.folder / name for name, _ in sorted(found, key=lambda each: each[1])]

    def _numbered(self, *kinds: str) -> list[Path]:
        found = ((_PART.fullmatch(path.name), path) for path in self.folder.glob("*"))
        return [p for _, p in sorted((int(m[1]), p) for m, p in found if m and m[2] in kinds)]


def _commands(data: bytes) -> Iterator[tuple[int, int, list[bytes]]]:
    """Each whole command, and where it starts and ends. What lies between is passed over."""
    position = 0
    while opening := _COMMAND.search(data, position):
        position = end = opening.end()
        command: list[bytes] = []
        while len(command) < int(opening[1]) and (size := _ARGUMENT.match(data, end)):
            end = size.end() + int(size[1]) + 2
            if data[end - 2 : end] != b"\r\n":
                break
            command.append(data[size.end() : end - 2])
        if command and len(command) == int(opening[1]):
            position = end
            yield opening.start(), end, command
