"""Finds what memory has retired, and look-alikes of what it holds, in a repository's files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from orgmem.domain.addresses import attempts_in, identity, locate_attempts, locate_urls
from orgmem.domain.errors import InvalidInput
from orgmem.domain.lookalikes import (
    LEAST_AT_BOTH_ENDS,
    MOST_SLIPS,
    Lookalikes,
    pieces_of,
    resembles,
    sharing,
)
from orgmem.domain.patterns import pattern
from orgmem.domain.whois import AddressBook, Listed, Verdict
from orgmem.repository.files import NotText, files_under, texts_in
from orgmem.views.words import counted, named

ACCEPT = "orgmem:ignore"
_MANY_ADDRESSES = 10_000  # among more, chance alone makes faint look-alikes
# An EVM address as SQL and logs write it: bare, after \x, or padded to 32 bytes.
_HEX_FORMS = pattern(r"(?:0?[xX])?(?:0{24})?([0-9a-fA-F]{40})")
_ADDRESS_SLOT = pattern(r"0{24}(?!0{20})([0-9a-fA-F]{40})")  # with more zeros, it is an amount
_HASH_CHARS = 66
_MOST_NAMED = 3
_UNUSED = (
    "Nothing was ever saved in this memory, so there is nothing to check against. "
    "In CI, set ORGMEM_URL and ORGMEM_TOKEN."
)


@dataclass(frozen=True, slots=True)
class Sighting:
    text: str
    verdict: Verdict  # former or look-alike
    key: str
    current: str | None
    mark: str = ""  # as on a `Listed`
    offset: int = 0

    @property
    def is_faint(self) -> bool:
        """A look-alike so slight that a large enough list of addresses holds one by chance."""
        is_alike = self.verdict is Verdict.LOOK_ALIKE
        return is_alike and not resembles(self.text, self.current or "", LEAST_AT_BOTH_ENDS + 1)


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
    book: AddressBook
    files: int = 0
    binaries: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # a sentence for each

    @property
    def failures(self) -> list[str]:
        """Why it does not pass, if it does not."""
        if self.book.is_unused:
            return [_UNUSED]
        where = f"{len({each.path for each in self.findings}):,} of {counted(self.files, 'file')}"
        found = f"Found {len(self.findings):,} in {where}. To accept a line, put {ACCEPT} on it."
        return [*self.unreadable, *([found] if self.findings else [])]

    @property
    def warnings(self) -> Iterator[str]:
        if self.binaries:
            count = counted(len(self.binaries), "binary file")
            yield f"Did not check {count}: {named(self.binaries, _MOST_NAMED)}."
        if not (self.book.ours or self.book.retired or self.book.is_unused):
            yield "This memory holds no address or URL, so there was nothing to look for."

    @property
    def all_clear(self) -> str | None:
        has_looked = self.files and (self.book.ours or self.book.retired)
        if self.failures or not has_looked:
            return None
        return f"Nothing retired or look-alike in {counted(self.files, 'file')}."


class Scanner:
    """Finds each use of a retired address or URL, and each address that resembles one of ours."""

    def __init__(self, book: AddressBook) -> None:
        self.words_seen = 0
        self._book = book
        self._ours = {identity(text): text for text in book.ours if "://" not in text}
        self._lookalikes = Lookalikes(self._ours)
        self._pieces = self._lookalikes.pieces()
        self._pieces.update(pieces_of(name for name in book.retired if "://" not in name))
        self._retired_urls = tuple(name for name in book.retired if "://" in name)

    def scan(self, text: str) -> list[Sighting]:
        """In the order of the text."""
        found = self._addresses(text)
        if self._retired_urls:
            found = sorted([*found, *self._urls(text)], key=lambda each: each.offset)
        return found

    def _addresses(self, text: str) -> list[Sighting]:
        if not (words := attempts_in(text)):
            return []
        self.words_seen += len(words)
        words += [each for word in words if len(word) > _HASH_CHARS for each in _arguments(word)]
        bad = {
            word: seen for word in sharing(self._pieces, {*words}) if (seen := self._judge(word))
        }
        return [
            replace(bad[word], offset=found.start())
            for found in (locate_attempts(text) if bad else ())
            for word in (found[0], *_arguments(found[0]))
            if word in bad
        ]

    def _judge(self, word: str) -> Sighting | None:
        in_hex = _HEX_FORMS.fullmatch(word)
        names = [identity(word), *([f"0x{in_hex[1].lower()}"] if in_hex else [])]
        if not self._ours.keys().isdisjoint(names):
            return None
        if listed := next(filter(None, map(self._book.retired.get, names)), None):
            return _former(word, listed)
        ours = self._ours.get(self._lookalikes.resembled_by(word) or "")
        # A hash may begin as an address does, and a word of prose is no attempt at one.
        if ours and abs(len(ours) - len(word)) <= MOST_SLIPS and not word.isalpha():
            return Sighting(word, Verdict.LOOK_ALIKE, self._book.ours[ours], ours)
        return None

    def _urls(self, text: str) -> Iterator[Sighting]:
        book = self._book
        for found in locate_urls(text):
            if (url := found[0]).startswith(self._retired_urls):
                # The longest decides: example.com may be retired in favour of example.com/v2.
                ends = (at for at in range(len(url), 8, -1) if url[at : at + 1] in "/?#")
                known = (
                    url[:at] for at in ends if url[:at] in book.ours or url[:at] in book.retired
                )
                if listed := book.retired.get(longest := next(known, "")):
                    yield _former(longest, listed, found.start())


def _arguments(word: str) -> list[str]:
    """The addresses in a call's data, which ends in slots of 32 bytes. Zeros pad an address."""
    if len(word) <= _HASH_CHARS:
        return []
    slots = (_ADDRESS_SLOT.fullmatch(word, end - 64, end) for end in range(len(word), 63, -64))
    return [slot[1] for slot in slots if slot]


def _former(text: str, listed: Listed, offset: int = 0) -> Sighting:
    return Sighting(text, Verdict.FORMER, listed.key, listed.current, listed.mark, offset)


def check(book: AddressBook, paths: Sequence[Path], exclude: Sequence[str] = ()) -> Report:
    """The files are read here, and nothing of them goes anywhere."""
    for position, path in enumerate(paths, 1):
        if not (path.exists() or path.is_symlink()):
            from orgmem import guard  # slow to import

            typed = str(path).replace(":/", "://")  # a Path keeps only one of a URL's slashes
            name = f"Path {position} of {len(paths)}" if guard.reasons("", typed) else path
            raise InvalidInput(f"{name} does not exist.")
    report, scanner = Report(book), Scanner(book)

    def note(error: OSError) -> None:
        report.unreadable.append(f"Cannot read {error.filename}: {error.strerror}.")

    for file in files_under(paths, exclude, on_error=note):
        try:
            report.findings += _findings(scanner, file)
            report.files += 1
        except NotText:
            report.binaries.append(file)
        except OSError as error:
            note(error)
    if scanner.words_seen > _MANY_ADDRESSES:
        report.findings = [each for each in report.findings if not each.sighting.is_faint]
    return report


def _findings(scanner: Scanner, path: str) -> Iterator[Finding]:
    line, uncounted = 1, ""
    for text in texts_in(path):
        line += uncounted.count("\n")
        position, is_accepted = 0, None
        for sighting in scanner.scan(text):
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
