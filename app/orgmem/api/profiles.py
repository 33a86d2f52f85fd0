"""A person's profiles and bindings, in their home folder and never in a repository."""

import os
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Generic, TypeVar

from pydantic import PlainSerializer, SecretStr, TypeAdapter, ValidationError

from orgmem.domain.errors import Misconfigured
from orgmem.domain.records import Record

if TYPE_CHECKING:
    from orgmem.api.results import AgentMemory

T = TypeVar("T")


class Profile(Record):
    url: str
    token: Annotated[SecretStr, PlainSerializer(SecretStr.get_secret_value, when_used="json")]

    def connect(self, project: str | None = None) -> AbstractAsyncContextManager["AgentMemory"]:
        from orgmem.api.client import connect  # a local command has no use for HTTP

        return connect(self.url, self.token.get_secret_value(), project)


class Binding(Record):
    profile: str | None = None  # with no `url` either, this machine's own memory
    url: str | None = None  # the server that ORGMEM_URL named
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
            raise Misconfigured(f"{self.path} is damaged. Fix it or delete it.") from None

    @contextmanager
    def editing(self) -> Iterator[dict[str, T]]:
        """One process at a time, and a reader sees the old file or the new one."""
        from filelock import FileLock  # most commands only read

        draft = self.path.with_suffix(".draft")
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self.path.with_suffix(".lock"), mode=0o600):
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


def repository_here() -> Path:
    """The main checkout of the repository around the current folder, or else that folder."""
    here = _current_folder()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    return _main_checkout(root)


def folders_around() -> Iterator[Path]:
    """Those whose binding would cover the current folder, nearest first."""
    here = _current_folder()
    for folder in (here, *here.parents):
        yield folder
        if (main := _main_checkout(folder)) != folder:
            yield from (main, *main.parents)


def _main_checkout(folder: Path) -> Path:
    """For a git worktree, the checkout that it was made from."""
    link = folder / ".git"
    with suppress(OSError, ValueError):
        private = folder / link.read_text().removeprefix("gitdir:").strip()
        common = (private / (private / "commondir").read_text().strip()).resolve()
        # Any folder can claim to be a worktree, so the repository must list it too.
        listed = (private / (private / "gitdir").read_text().strip()).resolve()
        if listed == link and private.resolve().parent == common / "worktrees":
            return common.parent if common.name == ".git" else common
    return folder


def _current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise Misconfigured("The current folder has been deleted. Change to another.") from None
