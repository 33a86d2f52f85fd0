"""The record of who changed what, and when."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from orgmem.domain.entries import Entry, RevisionRef, Stamp
from orgmem.domain.proposals import Change
from orgmem.domain.scopes import Scope, ScopeLabel


class AuditRecord(Stamp):
    """Points to an entry by id and holds neither key nor value, so that it outlives a purge."""

    scope: Scope
    entry_id: str | None = None
    revision: int | None = None
    setting: str | None = None  # what was configured, as in "policy: review"

    @property
    def ref(self) -> RevisionRef | None:
        if self.entry_id is None or self.revision is None:
            return None
        return RevisionRef(scope=self.scope, entry_id=self.entry_id, revision=self.revision)

    @classmethod
    def of(cls, entry: Entry) -> "AuditRecord":
        return cls(
            **vars(entry.stamp), scope=entry.scope, entry_id=entry.id, revision=entry.revision
        )


@dataclass(frozen=True, slots=True)
class AuditLine:
    record: AuditRecord
    entry: Entry | None  # the revision that it points to, unless purged
    before: Entry | None = None  # the revision that came before that one
    link_keys: Mapping[str, str] = field(default_factory=dict)  # as on a `Change`

    @property
    def change(self) -> Change | None:
        if self.entry is None:
            return None
        return Change.between(self.before, self.entry).model_copy(
            update={"link_keys": self.link_keys}
        )

    @property
    def subject(self) -> str:
        return self.entry.key if self.entry else self.record.setting or "(purged entry)"


@dataclass(frozen=True, slots=True)
class AuditPage:
    """Newest first. Pass `cursor` back for the next page; `None` is the end."""

    where: ScopeLabel
    lines: tuple[AuditLine, ...]
    cursor: int | None
    period: str = ""  # the days that it was narrowed to, as in "from 2026-10-01 to 2026-12-31"
    knows_person: bool = True  # if not, the one it was narrowed to is nowhere in the whole log
