"""A person's profiles and bindings, in their home folder and never in a repository."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Generic, TypeVar

from pydantic import PlainSerializer, SecretStr, TypeAdapter, ValidationError

from orgmem.domain.base import Record
from orgmem.domain.errors import Misconfigured

if TYPE_CHECKING:
    from orgmem.server.wire import AgentMemory

T = TypeVar("T")


class Profile(Record):
    url: str
    token: Annotated[SecretStr, PlainSerializer(SecretStr.get_secret_value, when_used="json")]

    def connect(self, project: str | None = None) -> AbstractAsyncContextManager["AgentMemory"]:
        from orgmem.server.client import connect  # a local command has no use for HTTP

        return connect(self.url, self.token.get_secret_value(), project)


class Binding(Record):
    profile: str | None = None  # `None` is this machine's own memory
    project: str | None = None
    off: bool = False  # the repository uses no memory at all


class _Table(Generic[T]):
    """A JSON object in a file that only its owner can read."""

    def __init__(self, path: Path, record: type[T]) -> None:
        self.path = path
        self._record = record

    def read(self) -> dict[str, T]:
        try:
            stored = self.path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            raise Misconfigured(f"Cannot read {self.path}: {error.strerror}.") from None
        try:
            return self._adapter().validate_json(stored)
        except ValidationError:
            raise Misconfigured(f"{self.path} is damaged. Mend it or delete it.") from None

    @contextmanager
    def editing(self) -> Iterator[dict[str, T]]:
        """One process at a time, and a reader sees the old file or the new one."""
        draft = self.path.with_suffix(".draft")
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(self.path.with_suffix(".lock"), "wb", opener=owner_only) as lock:
                if sys.platform != "win32":  # where a profile is all that orgmem needs
                    import fcntl

                    fcntl.flock(lock, fcntl.LOCK_EX)
                table = self.read()
                yield table
                with open(draft, "wb", opener=owner_only) as file:
                    file.write(self._adapter().dump_json(table, indent=2))
                draft.replace(self.path)
        except OSError as error:
            raise Misconfigured(f"Cannot write {self.path}: {error.strerror}.") from None

    def _adapter(self) -> TypeAdapter[dict[str, T]]:
        return TypeAdapter(dict[str, self._record])  # type: ignore[name-defined]


def profiles_in(home: Path) -> _Table[Profile]:
    """By name."""
    return _Table(home / "profiles.json", Profile)


def bindings_in(home: Path) -> _Table[Binding]:
    """By folder."""
    return _Table(home / "bindings.json", Binding)


def owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
