"""Finds what memory has retired, and look-alikes of what it holds, in a repository's files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orgmem.domain.errors import InvalidInput
from orgmem.domain.whois import AddressBook, Sighting, Verdict
from orgmem.repository.files import files_under, pieces_of

ACCEPT = "orgmem:ignore"
_MANY_ADDRESSES = 10_000  # among more, chance alone makes faint look-alikes


@dataclass(frozen=True, slots=True)
class Finding:
    path: str
    line: int
    sighting: Sighting

    @property
    def message(self) -> str:
        found, key, current = self.sighting.text, self.sighting.key, self.sighting.current
        if self.sighting.verdict is not Verdict.FORMER:
            return f"{found} looks like {key}, but differs. Ours is {current}"
        if self.sighting.mark:
            return f"{found} is marked as not to be used. {self.sighting.mark}"
        if current:
            return f"{found} was replaced. {key} is now {current}"
        return f"{found} was in {key}, and has been deleted or taken out."

    @property
    def annotation(self) -> str:
        """For GitHub Actions, which shows it on that line of a pull request."""
        file, title = _escaped(self.path, ":,"), _escaped(f"orgmem: {self.sighting.key}", ":,")
        return f"::error file={file},line={self.line},title={title}::{_escaped(self.message)}"


@dataclass
class Report:
    files: int = 0
    hex_numbers: int = 0
    findings: list[Finding] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # a sentence for each


def check(book: AddressBook, paths: Sequence[Path], exclude: Sequence[str] = ()) -> Report:
    """The files are read here, and nothing of them goes anywhere."""
    for position, path in enumerate(paths, 1):
        if not (path.exists() or path.is_symlink()):
            from orgmem import guard  # slow to import

            typed = str(path).replace(":/", "://")  # a Path keeps only one of a URL's slashes
            name = f"Path {position} of {len(paths)}" if guard.reasons("", typed) else path
            raise InvalidInput(f"{name} does not exist.")
    report = Report()

    def note(error: OSError) -> None:
        report.unreadable.append(f"Cannot read {error.filename}: {error.strerror}.")

    def counted(pieces: Iterable[str]) -> Iterator[str]:
        for text in pieces:
            report.hex_numbers += text.count("0x")
            yield text

    for file in files_under(paths, exclude, on_error=note):
        try:
            report.findings += _findings(book, file, counted(pieces_of(file)))
            report.files += 1
        except OSError as error:
            note(error)
    if report.hex_numbers > _MANY_ADDRESSES:
        report.findings = [each for each in report.findings if not each.sighting.is_faint]
    return report


def _findings(book: AddressBook, path: str, pieces: Iterable[str]) -> Iterator[Finding]:
    line, uncounted = 1, ""
    for text in pieces:
        line += uncounted.count("\n")
        position, is_accepted = 0, None
        for sighting in sorted(book.scan(text), key=lambda each: each.offset):
            passed = text.count("\n", position, sighting.offset)
            line, position = line + passed, sighting.offset
            if passed or is_accepted is None:
                is_accepted = ACCEPT in _line_around(text, position)
            if not is_accepted:
                yield Finding(path, line, sighting)
        uncounted = text[position:]


def _line_around(text: str, position: int) -> str:
    end = text.find("\n", position)
    return text[text.rfind("\n", 0, position) + 1 : end if end >= 0 else None]


def _escaped(text: str, also: str = "") -> str:
    return text.translate(
        {ord(character): f"%{ord(character):02X}" for character in f"%\r\n{also}"}
    )
