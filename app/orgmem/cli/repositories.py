"""Which repository a folder belongs to, found without running git."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from orgmem.domain.errors import Misconfigured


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
