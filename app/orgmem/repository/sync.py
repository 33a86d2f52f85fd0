"""Keeps memory's rules and pinned entries in a marked block of a file such as AGENTS.md."""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from orgmem.api.results import AgentMemory, Listing
from orgmem.domain.damage import Damaged, left_out
from orgmem.domain.entries import Entry, Kind
from orgmem.domain.errors import InvalidInput
from orgmem.domain.policy import prevailing
from orgmem.domain.records import new_id
from orgmem.domain.scopes import ScopeKind
from orgmem.prompting import phrase_from

BEGIN, END = "<!-- orgmem:begin -->", "<!-- orgmem:end -->"
CODEX_READS_BYTES = 32_768

_MARKER = re.compile(
    rb"(?:^|(?<=\A\xef\xbb\xbf))[ \t]*(<!-- orgmem:(begin|end) -->)[ \t]*\r?$", re.MULTILINE
)
_LIKE_A_MARKER = re.compile(r"(?<=orgmem):(?=begin|end)", re.IGNORECASE)
_PROJECT_HEADING = re.compile(r"^#+ \w+ `(?:#|project )([^`\n]+)`", re.MULTILINE)
_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True, slots=True)
class Synced:
    entries: int
    was_current: bool
    notes: tuple[str, ...]


async def sync(memory: AgentMemory, path: Path, *, in_project: bool, write: bool) -> Synced:
    """Only the block changes, and only when all of memory could be read."""
    kinds = [ScopeKind.ORG, ScopeKind.PROJECT] if in_project else [ScopeKind.ORG]
    listings = [await memory.export(kind) for kind in kinds]
    shared = [listing for listing in listings if not listing.where.is_closed]
    if damaged := [key for listing in shared for key in listing.unreadable]:
        raise Damaged(left_out(damaged))
    notes = [f"{x.where.name} is private, so it stays out." for x in listings if x.where.is_closed]
    standing = _standing(shared)
    old = _read(path)
    new, block_end = _with_block(old, _block(shared, standing))
    if not in_project and (dropped := _projects_in(old) - _projects_in(new)):
        raise InvalidInput(
            f"That file's block has entries of the project {min(dropped)}, and none is in use "
            "here. Name it with --project, or delete the block to go on without it."
        )
    if block_end > CODEX_READS_BYTES:
        notes.append(
            f"The block ends at byte {block_end:,}, and Codex reads only {CODEX_READS_BYTES:,}. "
            "Move it up, or pin less."
        )
    if write and new != old:
        _replace(path, new)
    return Synced(len(standing), new == old, tuple(notes))


def _standing(listings: Sequence[Listing]) -> list[Entry]:
    """Rules and pinned entries. Where another value wins under the same key, that one."""
    everything = [entry for listing in listings for entry in listing.entries]
    superseded = {entry_id for entry in everything for entry_id in entry.superseded_ids}
    by_key: dict[str, list[Entry]] = {}
    for entry in everything:
        if entry.id not in superseded:
            by_key.setdefault(entry.key, []).append(entry)
    standing: list[Entry] = []
    for namesakes in by_key.values():
        if any(entry.pinned or entry.kind is Kind.RULE for entry in namesakes):
            winner = prevailing(namesakes)
            standing += [winner] if winner else namesakes
    return sorted(standing, key=lambda entry: entry.key)


def _block(listings: Sequence[Listing], standing: Sequence[Entry]) -> str:
    """It holds no date and no name of whoever ran it, so the same memory gives the same bytes."""
    parts = [phrase_from("sync", "opening" if standing else "empty")]
    for listing in listings:
        if entries := [entry for entry in standing if entry.scope == listing.where.scope]:
            parts.append(phrase_from("sync", "from", where=listing.where.name.replace("`", "'")))
            parts += ("\n".join(_described(entry)) for entry in entries)
    return "\n\n".join([BEGIN, _LIKE_A_MARKER.sub(" ", "\n\n".join(parts)), END])


def _projects_in(file: bytes) -> set[str]:
    block = file.decode(errors="replace").partition(BEGIN)[2].partition(END)[0]
    return set(_PROJECT_HEADING.findall(block))


def _described(entry: Entry) -> Iterator[str]:
    yield f"`{entry.key}` ({entry.kind}):"
    yield _fenced(entry.value)
    if entry.note:
        yield from (phrase_from("sync", "note"), _fenced(entry.note))


def _fenced(text: str) -> str:
    """As code, where no agent takes `@path` for a file to import."""
    fence = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
    return f"{fence}text\n{text}\n{fence}"


def _with_block(old: bytes, block: str) -> tuple[bytes, int]:
    """The new file, and where the block ends in it."""
    line_end = "\r\n" if old.partition(b"\n")[0].endswith(b"\r") else "\n"
    written, newline = _LINE_END.sub(line_end, block).encode(), line_end.encode()
    markers = list(_MARKER.finditer(old))
    if [marker[2] for marker in markers] == [b"begin", b"end"]:
        before, after = old[: markers[0].start(1)], old[markers[1].end(1) :]
    elif markers:
        raise InvalidInput(
            f"That file must have one {BEGIN} line and then one {END} line, or neither. "
            "Nothing was changed."
        )
    else:
        gap = 0 if not old else 1 if old.endswith(b"\n") else 2
        before, after = old + newline * gap, newline
    return before + written + after, len(before + written)


def _read(path: Path) -> bytes:
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise InvalidInput(f"Cannot read that file: {error.strerror}.") from None
    if b"\0" in data.partition(BEGIN.encode())[0]:
        raise InvalidInput("That file is not UTF-8 text. Save it as UTF-8. Nothing was changed.")
    return data


def _replace(path: Path, data: bytes) -> None:
    """Whole or not at all. A link, such as CLAUDE.md to AGENTS.md, stays a link."""
    target = path.resolve()
    draft = target.with_name(f".orgmem-{new_id()}")
    try:
        draft.write_bytes(data)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise InvalidInput(f"Cannot write that file: {error.strerror}.") from None
