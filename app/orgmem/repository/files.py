"""The text of a repository: which files count, and what they hold."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import webencodings
from pathspec import GitIgnoreSpec

from orgmem.domain.errors import InvalidInput

OnError = Callable[[OSError], None]

_RUN_BYTES = 1 << 16
_BINARY_WITHIN = 8_000
_NOT_TEXT = re.compile(r"^\0|[\x01-\x08\ufffd]")  # a NUL alone may be an export's padding


class NotText(Exception):
    """A binary file."""


class _Rules:
    """One .gitignore, which covers what lies under `folder`."""

    def __init__(self, folder: str, lines: Sequence[str]) -> None:
        self._start = len(folder.rstrip(os.sep)) + 1
        lines = [line for line in lines if _is_pattern(line)]
        self._spec = GitIgnoreSpec.from_lines(lines)
        # Trying each pattern on each path takes longer than reading the files. Ignored folders
        # are never entered, so a pattern's last part must fit the name, or the path holds `dir/`
        # of `dir/*`.
        names, self._folders = [], []
        for line in lines:
            loose = re.sub(r"\[.*\]|\\.?|\?", "*", line.strip().lstrip("!").strip("/"))
            if loose.rpartition("/")[2].strip("*"):
                names.append(loose.rpartition("/")[2])
            elif loose:
                self._folders.append(max(loose.split("*"), key=len).strip("/"))
        self._fits_name = re.compile("|".join(map(fnmatch.translate, names))).fullmatch

    def ignores(self, path: str, name: str, is_folder: bool) -> bool | None:
        """`None` if they say nothing about it."""
        relative = path[self._start :]
        if self._fits_name(name) or any(folder in relative for folder in self._folders):
            return self._spec.check_file(relative + "/" * is_folder).include
        return None


def files_under(paths: Iterable[Path], exclude: Sequence[str], on_error: OnError) -> Iterator[str]:
    """Folders are walked as .gitignore allows, following no link. A named file always counts.

    `exclude` holds patterns as in a .gitignore of the current folder.
    """
    if not all(map(_is_pattern, exclude)):
        raise InvalidInput("What to exclude is a pattern as in a .gitignore, such as archive/.")
    excluded = GitIgnoreSpec.from_lines(exclude)
    seen: set[str] = set()
    here = os.path.join(Path.cwd(), "")  # noqa: PTH118 - for its closing slash
    for path in filter(Path.exists, paths):  # a hook may name a link to nothing
        whole = path.resolve()
        found = _walk(str(whole), _rules_above(whole), on_error) if whole.is_dir() else [str(whole)]
        for file in (each.removeprefix(here) for each in found):
            if file not in seen and not (exclude and excluded.match_file(file)):
                seen.add(file)
                yield file


def texts_in(path: str) -> Iterator[str]:
    """A text file in runs of whole lines, so that a huge one fits in memory."""
    file = os.open(path, os.O_RDONLY)  # a file object each takes as long as the reading
    try:
        runs = iter(partial(os.read, file, _RUN_BYTES), b"")
        texts, _ = webencodings.iter_decode(runs, webencodings.UTF8)
        start = (opening := next(texts, ""))[:_BINARY_WITHIN]
        if "\0" in start and _NOT_TEXT.search(start):
            raise NotText
        parts = [opening]
        for text in texts:
            lines, line_end, unfinished = text.rpartition("\n")
            if line_end:
                yield "".join([*parts, lines, line_end])
                parts, text = [], unfinished
            parts.append(text)
        last = "".join(parts)
        yield last if "\n" in last else last.replace("\r", "\n")  # as some Mac programs end lines
    finally:
        os.close(file)


def _walk(folder: str, above: Sequence[_Rules], on_error: OnError) -> list[str]:
    try:
        with os.scandir(folder) as listing:
            children = {child.name: child for child in listing}
        own = _rules_in(Path(folder), ".gitignore") if ".gitignore" in children else []
    except OSError as error:
        on_error(error)
        return []
    rules, files = [*own, *above], []
    for name, child in sorted(children.items()):
        is_folder = child.is_dir(follow_symlinks=False)
        if name == ".git" or _is_ignored(child.path, name, is_folder, rules):
            continue
        if is_folder:
            files += _walk(child.path, rules, on_error)
        elif child.is_file(follow_symlinks=False):
            files.append(child.path)
    return files


def _is_ignored(path: str, name: str, is_folder: bool, nearest_first: Sequence[_Rules]) -> bool:
    for rules in nearest_first:
        if (verdict := rules.ignores(path, name, is_folder)) is not None:
            return verdict
    return False


def _rules_above(folder: Path) -> list[_Rules]:
    """Those of the folders between this one and the root of its repository, nearest first."""
    found = []
    for each in (folder, *folder.parents):
        found += _rules_in(each, ".gitignore") if each != folder else []
        if (each / ".git").exists():
            return [*found, *_rules_in(each, ".git/info/exclude")]
    return []


def _is_pattern(line: str) -> bool:
    try:
        return any(each.include is not None for each in GitIgnoreSpec.from_lines([line]).patterns)
    except ValueError:  # git passes over a line that it cannot read
        return False


def _rules_in(folder: Path, name: str) -> list[_Rules]:
    with suppress(NotText):
        if (folder / name).is_file():
            return [_Rules(str(folder), "".join(texts_in(str(folder / name))).splitlines())]
    return []
