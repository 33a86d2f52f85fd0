"""The exact-value rule: a model may pass an identifier on, but never be its source."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from orgmem import guard
from orgmem.assistant.checks.identifiers import (
    CODE_BLOCK,
    ELLIPSIS,
    Stored,
    find_identifiers,
    folded,
    identifiers_in,
    is_url,
    locate_identifiers,
    made_whole,
    resembles,
)
from orgmem.domain.entries import Entry

URL_SLIP = 3  # characters; any more, and it is another page

_CLOSERS = re.compile(r"[*)>]{0,3}")
_CODE = re.compile(rf"({CODE_BLOCK}|`[^`\n]+`)", re.DOTALL)
_WITHHELD_LINK = re.compile(r"\[([^\[\]]*)\]\((\[withheld: [^\]]*\])\)")
_FOREIGN = "not from memory"
_ZERO_ADDRESS = "0x" + "0" * 40
_PADDING = "0x" + "0" * 24  # makes an address into a log's topic
_URL_WORD = re.compile(r"[^\W_]+")
# A link to a known address on one of these shows that address, and nothing else.
_EXPLORER = re.compile(
    r"""(?:[a-z-]+\.)?(?:etherscan\.io|arbiscan\.io|basescan\.org|polygonscan\.com|bscscan\.com
      |gnosisscan\.io|lineascan\.build|scrollscan\.com|snowtrace\.io|blockscout\.com|solscan\.io
      |solana\.com|mempool\.space|debank\.com|safe\.global)/""",
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Checked:
    text: str
    garbled: tuple[Entry, ...]  # whose value the model got wrong, to be shown as stored


@dataclass(slots=True)
class Provenance:
    """Where the identifiers and amounts of one turn may come from."""

    stored: Stored
    said: list[str] = field(default_factory=list)  # by people, or by memory's own history
    fetched: list[str] = field(default_factory=list)  # by tools: good for a reply, not a write
    former: dict[str, str] = field(default_factory=dict)  # the key that gave each one up
    _typed: dict[str, str] = field(default_factory=dict)  # each with its folded form
    _from_tools: dict[str, str] = field(default_factory=dict)

    async def hear(self, *texts: str) -> None:
        self.said += texts
        heard = await asyncio.to_thread(_folded_in, *texts)
        self._typed = self._typed | heard  # not in place: a thread may be reading it

    async def fetch(self, text: str) -> None:
        self.fetched.append(text)
        fetched = await asyncio.to_thread(_folded_in, text)
        self._from_tools = self._from_tools | fetched

    def vouches_for(self, *texts: str) -> bool:
        """Whether each identifier in them was given, or is a link made of what was."""
        return all(is_url(each) and self.is_built(each) for each in self.unsourced(*texts))

    def unsourced(self, *texts: str) -> list[str]:
        """The identifiers that come neither from a person nor from memory."""
        found = (each for text in texts for each in find_identifiers(made_whole(text, self.stored)))
        return [each for each in dict.fromkeys(found) if not self.original_of(each)]

    def original_of(self, written: str) -> str | None:
        """As memory or a person spelled it."""
        if written in self.stored or written in self._typed:
            return written
        wanted, known = folded(written), _folded(self.stored.starting(written)) | self._typed
        return next((each for each, spelling in known.items() if spelling == wanted), None)

    def is_slip(self, identifier: str) -> bool:
        """Whether it is nearly, but not quite, one that memory or a person gave."""
        if is_url(identifier) and self.is_built(identifier):
            return False
        unknown = self.unsourced(*identifiers_in(identifier))
        return bool(self._nearly(identifier)) or any(
            resembles(each, typed) for each in unknown if not is_url(each) for typed in self._typed
        )

    def is_built(self, url: str) -> bool:
        """Whether a link is made of a known site and of what memory or a person gave."""
        inner, page = identifiers_in(url) - {url}, folded(url)
        if self.unsourced(*inner) or "/." in page:
            return False
        if inner and _EXPLORER.match(page):
            return True
        site = page.partition("/")[0] + "/"
        known = (*map(folded, self.stored.starting(site)), *self._typed.values())
        on_site = tuple(f"{each}/" for each in known if f"{each}/".startswith(site))
        if not on_site or page.startswith(on_site):
            return bool(on_site)
        given = {word for text in (*on_site, *inner, *self.said) for word in _words_in(text)}
        return given.issuperset(_words_in(page))

    def redact(self, text: str) -> str:
        """Blank out secrets. A stored hash is none, though without its key it looks like one."""
        pieces, done = list[str](), 0
        for start, identifier in locate_identifiers(text):
            if identifier in self.stored:
                pieces += guard.redact(text[done:start]).text, identifier
                done = start + len(identifier)
        return "".join([*pieces, guard.redact(text[done:]).text])

    def check_reply(self, text: str) -> Checked:
        """Withhold near misses, and mark what is former or from nowhere."""
        garbled: dict[str, Entry] = {}
        checked = "".join(self._checked(piece, garbled) for piece in _CODE.split(text))
        return Checked(_WITHHELD_LINK.sub(r"\1 \2", checked), tuple(garbled.values()))

    def _checked(self, text: str, garbled: dict[str, Entry]) -> str:
        """One stretch of prose or of code. Code has to stay runnable, so its marks follow it."""
        is_code, is_block = _CODE.fullmatch(text), text.startswith("```")
        pieces, marks, done = list[str](), list[str](), 0
        for start, written in locate_identifiers(text):
            identifier, end = self._spelled_out(written), start + len(written)
            pieces.append(text[done:start])
            done = end
            if identifier in self.stored:
                # SQL compares strings by case, and chains' tables hold them in lower case.
                is_literal = is_code and text[start - 1] == "'" and written == identifier.lower()
                pieces.append(written if is_literal and written[:2] == "0x" else identifier)
                continue
            mark = self._mark(identifier)
            is_doubtful = mark == _FOREIGN or not (mark or is_url(identifier))
            if is_doubtful and (entry := self._nearly(identifier)):
                pieces.append(f"[withheld: close to {entry.key}, but not the stored value]")
                garbled[entry.id] = entry
            elif not mark:
                pieces.append(identifier)
            # A former value in a block is marked in place, so that it is not run unseen.
            elif is_code and (mark == _FOREIGN or not is_block):
                pieces.append(identifier)
                marks.append(f"\n({mark}: `{identifier}`)" if is_block else f" ({mark})")
            else:
                done = closers.end() if (closers := _CLOSERS.match(text, end)) else end
                pieces.append(f"{identifier}{text[end:done]} ({mark})")
        return "".join([*pieces, text[done:], *dict.fromkeys(marks)])

    def _mark(self, identifier: str) -> str | None:
        parts = {folded(each) for each in (identifier, *identifiers_in(identifier))}
        if key := next((key for each, key in self.former.items() if folded(each) in parts), None):
            return f"a former value of {key}, no longer current"
        if is_url(identifier) and any(map(self._nearly, identifiers_in(identifier) - {identifier})):
            return _FOREIGN
        is_known = (
            any(identifier in known for known in (self._typed, self._from_tools, [_ZERO_ADDRESS]))
            or (is_url(identifier) and self.is_built(identifier))
            or (identifier.startswith(_PADDING) and self.original_of("0x" + identifier[26:]))
        )
        return None if is_known else _FOREIGN

    def _spelled_out(self, written: str) -> str:
        """The one known identifier that this is in another letter case, or shortened."""
        if written in self.stored:
            return written
        wanted = folded(written)
        head, *tail = [wanted] if is_url(written) else ELLIPSIS.split(wanted)
        for known in (_folded(self.stored.starting(head)), self._typed, self._from_tools):
            same = {
                spelling: each
                for each, spelling in known.items()
                if spelling == wanted
                or (tail and spelling.startswith(head) and spelling.endswith(tail[-1]))
            }
            if len(same) == 1:
                return same.popitem()[1]
        return written

    def _nearly(self, identifier: str) -> Entry | None:
        """The entry that holds something easily taken for this, which is not itself stored."""
        if self._spelled_out(identifier) in self.stored or identifier == _ZERO_ADDRESS:
            return None
        if not is_url(identifier):
            alike = (each for each in self.stored.near(identifier) if resembles(identifier, each))
            return next(map(self.stored.holder, alike), None)
        for inner in identifiers_in(identifier) - {identifier}:
            if entry := self._nearly(inner):
                return entry
        closest = process.extractOne(
            identifier,
            self.stored.near(identifier),
            scorer=Levenshtein.distance,
            processor=folded,
            score_cutoff=URL_SLIP,
        )
        return self.stored.holder(closest[0]) if closest else None


def _folded(identifiers: Iterable[str]) -> dict[str, str]:
    return {identifier: folded(identifier) for identifier in identifiers}


def _folded_in(*texts: str) -> dict[str, str]:
    return _folded(identifiers_in(*texts))


def _words_in(text: str) -> list[str]:
    return _URL_WORD.findall(text.casefold())
