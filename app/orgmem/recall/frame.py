"""How entries are written into a prompt: verbatim, in tags that no stored text can close."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import cached_property, partial
from itertools import chain

from orgmem.domain.damage import left_out
from orgmem.domain.entries import Entry, Kind, Relation
from orgmem.domain.policy import prevailing
from orgmem.domain.scopes import ORG, Scope
from orgmem.domain.snapshots import ScopeView, kept_while_alive
from orgmem.prompting import phrase_from, prompt

_LOOKS_LIKE_OUR_TAG = re.compile(r"[<＜]\W{0,16}(?:entry|memory)", re.IGNORECASE)
_MAX_DAMAGED_NAMED = 20
_ESCAPES = str.maketrans({"<": "&lt;", ">": "&gt;", '"': "&quot;"})

phrase = partial(phrase_from, "context")


class Frame:
    """Writes the entries of these views. It keeps no snapshot alive, so one may key a cache."""

    def __init__(self, views: Sequence[ScopeView], today: date) -> None:
        self._today = today
        self._names = {view.where.scope: view.where.name for view in views}
        self._damaged = {view.where.scope: view.snapshot.unreadable for view in views}
        self.entries = [*chain.from_iterable(view.entries for view in views)]
        self._by_key = {view.where.scope: _by_key(view) for view in views}
        self._successors: defaultdict[tuple[Scope, str], list[Entry]] = defaultdict(list)
        for entry in self.current(e for view in views for e in view.snapshot.with_links):
            for entry_id in entry.superseded_ids:
                self._successors[entry.scope, entry_id].append(entry)
        self._mark = _mark_absent_from(self.entries)
        self._preface = prompt("context", entry=f"entry{self._mark}")

    @property
    def keys(self) -> Iterable[str]:
        return chain.from_iterable(self._by_key.values())

    def current(self, entries: Iterable[Entry]) -> list[Entry]:
        """The views' own revisions of these entries, without those that they do not hold."""
        held = ((entry, self._by_key.get(entry.scope, {}).get(entry.key)) for entry in entries)
        return [own for entry, own in held if own and own.id == entry.id]

    def rivals(self, entry: Entry) -> list[Entry]:
        """Entries of other scopes with the same key and another value."""
        return [other for other in self._namesakes(entry) if other.value != entry.value]

    def successors(self, entry: Entry) -> list[Entry]:
        return self._successors.get((entry.scope, entry.id), [])

    def linked(self, entry: Entry, relation: Relation | None = None) -> list[Entry]:
        ids = (link.entry_id for link in entry.links if relation in (None, link.relation))
        return [target for id_ in ids if (target := self._by_id.get((entry.scope, id_)))]

    def block(self, entry: Entry) -> str:
        attributes = _attributes(
            key=entry.key,
            kind="" if entry.kind is Kind.FACT else entry.kind,
            by=entry.value_stamp.who,
            on=entry.value_stamp.at.date().isoformat(),
            related=keys_of(self.linked(entry, Relation.RELATED)),
            supersedes=keys_of(self.linked(entry, Relation.SUPERSEDES)),
            note=entry.note,
            evidence="; ".join(s.citation.summary for s in entry.sources if s.citation),
            caution=" ".join(self._cautions(entry)),
        )
        return f"<entry{self._mark}{attributes}>\n{entry.value}\n</entry{self._mark}>"

    def text(self, lines: dict[Scope, list[str]]) -> str:
        """The preface, then each scope's lines under its name."""
        parts = [self._preface if lines else phrase("nowhere")]
        for scope, body in lines.items():
            opening = f"<memory{self._mark}{_attributes(scope=self._names[scope])}>"
            if damaged := self._damaged[scope]:
                body = [*body, left_out(damaged[:_MAX_DAMAGED_NAMED])]
            parts += [opening, *(body or [phrase("empty")]), f"</memory{self._mark}>"]
        return "\n".join(parts)

    @cached_property
    def _by_id(self) -> dict[tuple[Scope, str], Entry]:
        return {(entry.scope, entry.id): entry for entry in self.entries}

    def _namesakes(self, entry: Entry) -> list[Entry]:
        return [held[entry.key] for held in self._by_key.values() if entry.key in held]

    def _cautions(self, entry: Entry) -> Iterable[str]:
        if entry.is_due_for_review(self._today):
            yield phrase("review_passed", date=entry.review_on)
        if any(source.citation for source in entry.sources):
            yield phrase("evidence")
        if successors := self.successors(entry):
            yield phrase("superseded", keys=keys_of(successors))
        if rivals := self.rivals(entry):
            yield self._precedence(entry, rivals)

    def _precedence(self, entry: Entry, rivals: list[Entry]) -> str:
        others = ", ".join(self._names[rival.scope] for rival in rivals)
        if winner := prevailing(self._namesakes(entry)):
            if winner.value == entry.value:
                return phrase("wins", others=others)
            return phrase("loses", winner=self._names[winner.scope])
        if entry.scope == ORG:
            return phrase("default", others=others)
        if any(rival.scope == ORG for rival in rivals):
            return phrase("not_default", default=self._names[ORG])
        return phrase("differs", others=others)


def _by_key(view: ScopeView) -> Mapping[str, Entry]:
    is_as_stored = view.entries is view.snapshot.entries
    return view.snapshot.by_key if is_as_stored else {entry.key: entry for entry in view.entries}


def keys_of(entries: Iterable[Entry]) -> str:
    return ", ".join(entry.key for entry in entries)


def _attributes(**values: str) -> str:
    # People choose their own names and their channels', so these must stay text too.
    lines = {name: " ".join(value.split()) for name, value in values.items() if value}
    return "".join(f' {name}="{line.translate(_ESCAPES)}"' for name, line in lines.items())


@kept_while_alive
def _imitates_our_tags(entry: Entry) -> bool:
    value = entry.value
    return ("<" in value or "＜" in value) and bool(_LOOKS_LIKE_OUR_TAG.search(value))


def _mark_absent_from(entries: Iterable[Entry]) -> str:
    """A suffix for our tags: none, unless a value imitates them, and then one that it lacks."""
    imitations = "".join(entry.value for entry in filter(_imitates_our_tags, entries)).lower()
    mark, digest = "", hashlib.sha256(imitations.encode())
    while imitations and mark in imitations:
        mark = f"-{digest.hexdigest()[:8]}"
        digest.update(b"again")
    return mark
