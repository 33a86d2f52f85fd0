"""Turns requests into exact changes, and changes back into requests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from orgmem.domain.damage import DELETED_BY_REPAIR, check_intact, is_lost
from orgmem.domain.entries import Action, Content, Entry, Link, check_attachments
from orgmem.domain.errors import Error, InvalidInput, NotStored, RevisionConflict
from orgmem.domain.proposals import Change
from orgmem.domain.records import new_id
from orgmem.domain.requests import Delete, LinkTo, Request, Restore, Save
from orgmem.domain.retirement import note_for

Planned = Change | Error | None  # `None`: memory already says this

_ATTRIBUTES = ("note", "owner", "kind", "pinned", "protected", "overrides_org", "review_on")
_LOST_AND_DELETED = (
    "its value was lost, and a repair deleted it. "
    "Save it again, or restore an earlier revision by its number."
)


def keys_named_by(request: Request) -> list[str]:
    if not isinstance(request, Save):
        return [request.key]
    renamed = [request.rename_to] if request.rename_to else []
    return [request.key, *renamed, *(link.key for link in request.link), *request.unlink]


def revision_to_restore(request: Restore, latest: Entry) -> int:
    if request.revision is not None:
        return request.revision
    return latest.revision if latest.deleted else latest.revision - 1


@dataclass
class Planner:
    """Plans one batch of requests, whose keys are already folded, against what a scope holds."""

    scope_name: str
    latest: Mapping[str, Entry]  # by key, deleted entries too
    to_restore: Mapping[Restore, Entry | None]
    _new_ids: dict[str, str] = field(default_factory=dict)
    _touched: dict[str, Request] = field(default_factory=dict)

    def plan(self, requests: Sequence[Request | Error]) -> list[Planned]:
        for request in requests:
            if isinstance(request, Save) and request.value is not None:
                known = self.latest.get(request.key)
                self._new_ids[request.key] = known.id if known else new_id()
        return [self._outcome(request) for request in requests]

    def _outcome(self, request: Request | Error) -> Planned:
        if isinstance(request, Error):
            return request
        try:
            change = self._plan(request) if self._touch(request) else None
        except Error as error:
            return error
        if change and request.reason:
            return change.model_copy(update={"reason": request.reason})
        return change

    def _touch(self, request: Request) -> bool:
        """False for an exact repeat within the batch."""
        if self._touched.get(request.key) == request:
            return False
        rename_to = request.rename_to if isinstance(request, Save) else None
        for key in {request.key, rename_to or request.key}:
            if self._touched.setdefault(key, request) is not request:
                raise InvalidInput("One key is changed twice, in different ways. Keep one.")
        return True

    def _plan(self, request: Request) -> Change | None:
        latest = self.latest.get(request.key)
        if _repeats_creation(request, latest):
            return None
        _check_expected(request.expect_revision, latest)
        match request:
            case Save():
                return self._save(request, latest)
            case Delete():
                live = self._live(request.key)
                return Change(
                    action=Action.DELETE, entry_id=live.id, before=live, after=live.content
                )
            case Restore():
                return self._restore(request, latest)

    def _save(self, request: Save, latest: Entry | None) -> Change | None:
        if request.value is None or (latest and not latest.deleted):
            current = self._live(request.key)
            action, entry_id, base = Action.UPDATE, current.id, current.content
        else:
            protected = bool(latest and latest.protected)
            action, entry_id = Action.CREATE, self._new_ids[request.key]
            base = Content(key=request.key, value="", protected=protected)
        update = _value_and_attributes(request, base)
        if request.rename_to and request.rename_to != request.key:
            update["key"] = self._free_key(request.rename_to, request.key)
        link_keys = {self._id_of(link.key): link.key for link in request.link}
        link_keys |= {self._id_once_of(key): key for key in request.unlink}
        link_keys |= dict.fromkeys(request.unlink_ids, "")
        if entry_id in link_keys:
            raise InvalidInput("An entry cannot link to itself.")
        if link_keys:
            kept = (link for link in base.links if link.entry_id not in link_keys)
            added = (
                Link(relation=to.relation, entry_id=self._id_of(to.key)) for to in request.link
            )
            links = tuple(dict.fromkeys((*kept, *added)))
            update["links"] = base.links if set(links) == set(base.links) else links
        after = base.model_copy(update=update)
        check_attachments(after)
        check_intact(after)
        if after == base:
            return None
        return Change(
            action=action,
            entry_id=entry_id,
            before=latest,
            after=after,
            link_keys=link_keys,
            unsourced=tuple(text for text in request.unsourced if text in after.value),
        )

    def _restore(self, request: Restore, latest: Entry | None) -> Change | None:
        if latest is None:
            raise self._not_stored()
        old = self.to_restore[request]
        if old is None:
            raise NotStored(
                f"{latest.key} has no such earlier revision; its latest is {latest.revision}."
            )
        if latest.reason == DELETED_BY_REPAIR and is_lost(old):
            raise NotStored(f"{latest.key} cannot be restored as it was: {_LOST_AND_DELETED}")
        # These are the entry's own: an old revision does not undo them.
        own = {"key": latest.key, "protected": latest.protected, "owner": latest.owned_by}
        after = old.content.model_copy(update=own)
        check_intact(after)
        if not latest.deleted and after == latest.content:
            return None
        return Change(
            action=Action.RESTORE,
            entry_id=latest.id,
            before=latest,
            after=after,
            restores=old.revision,
        )

    def _free_key(self, key: str, old_key: str) -> str:
        self._live(old_key)
        if taken := self.latest.get(key):
            holder = "a deleted entry, whose history is kept" if taken.deleted else "another entry"
            raise InvalidInput(f"{key} belongs to {holder}. Choose another key.")
        return key

    def _id_of(self, key: str) -> str:
        return self._new_ids.get(key) or self._live(key).id

    def _id_once_of(self, key: str) -> str:
        """A link may point to a deleted entry, and must still be removable."""
        return self.latest[key].id if key in self.latest else self._id_of(key)

    def _live(self, key: str) -> Entry:
        entry = self.latest.get(key)
        if entry is None or entry.deleted:
            raise self._not_stored(entry)
        return entry

    def _not_stored(self, deleted: Entry | None = None) -> NotStored:
        return not_stored(self.scope_name, deleted)


def not_stored(where: str, deleted: Entry | None = None) -> NotStored:
    """Names a key only if it was once stored: an unknown one may be a mistyped secret."""
    if deleted is None:
        return NotStored(f"That key is not stored in {where}.")
    if deleted.reason == DELETED_BY_REPAIR:
        return NotStored(f"{deleted.key} is not stored in {where}: {_LOST_AND_DELETED}")
    return NotStored(
        f"{deleted.key} is not stored in {where}: {deleted.stamp.confirmed_by.label} deleted it "
        f"on {deleted.stamp.at:%Y-%m-%d}. It can be restored."
    )


def _repeats_creation(request: Request, latest: Entry | None) -> bool:
    """A request for a free key is no conflict if the key already holds just what it asks for."""
    if (
        not isinstance(request, Save)
        or request.expect_revision != 0
        or not latest
        or latest.deleted
    ):
        return False
    asked = _value_and_attributes(request, latest)
    return all(getattr(latest, name) == value for name, value in asked.items())


def _check_expected(expected: int | None, latest: Entry | None) -> None:
    if expected is None or (expected == 0 and (latest is None or latest.deleted)):
        return
    if latest is None:
        raise RevisionConflict(f"Revision {expected} was expected, but the key is not stored.")
    if latest.revision != expected:
        wanted = f"revision {expected}" if expected else "a free key"
        raise RevisionConflict(
            f"{latest.key} is at revision {latest.revision}, by {latest.stamp.who}, "
            f"where {wanted} was expected. Look at it, then try again."
        )


def _value_and_attributes(request: Save, base: Content) -> dict[str, Any]:
    update = {name: getattr(request, name) for name in _ATTRIBUTES}
    update = {name: value for name, value in update.items() if value is not None}
    if request.review_on == "never":
        update["review_on"] = None
    if request.value not in (None, base.value):
        if request.note is None:
            update["note"] = note_for(request.value or "", base)
        # The old sources vouch for the old value.
        return update | {"value": request.value, "sources": request.sources}
    cited = {source.reference: source for source in request.sources if source.citation}
    added = request.sources if request.value is None else cited.values()
    sources = (cited.get(source.reference, source) for source in (*base.sources, *added))
    update["sources"] = tuple(dict.fromkeys(sources))
    return update


def request_behind(change: Change) -> Request:
    """Asks for what a change alters and no more, so that it can be planned again or edited."""
    if change.action is Action.DELETE:
        return Delete(change.key, reason=change.reason)
    if change.action is Action.RESTORE:
        return Restore(change.key, change.restores, reason=change.reason)
    after, current = change.after, change.current
    base = (current and current.content) or Content(
        key=after.key, value="", protected=bool(change.before and change.before.protected)
    )
    altered: dict[str, Any] = {
        name: getattr(after, name)
        for name in _ATTRIBUTES
        if getattr(after, name) != getattr(base, name)
    }
    if altered.get("review_on", "") is None:
        altered["review_on"] = "never"
    relation_of = {link.entry_id: link.relation for link in after.links}
    linked = change.link_keys.items()
    return Save(
        key=base.key,
        value=after.value if change.sets_value else None,
        sources=after.sources if change.sets_value or after.sources != base.sources else (),
        rename_to=after.key if after.key != base.key else None,
        link=tuple(
            LinkTo(key, relation_of[id_]) for id_, key in linked if key and id_ in relation_of
        ),
        unlink=tuple(key for id_, key in linked if key and id_ not in relation_of),
        unlink_ids=tuple(id_ for id_, key in linked if not key),
        unsourced=change.unsourced,
        reason=change.reason,
        **altered,
    )


def requests_rekeyed(changes: Sequence[Change], key: str, other_key: str) -> list[Request]:
    """The requests behind these changes, with the one for `key` aimed at another entry."""
    requests = map(request_behind, changes)
    return [replace(each, key=other_key) if each.key == key else each for each in requests]


def reversal_of(made: Entry, before: Entry | None) -> Change:
    """The change that takes back the revision `made`."""
    if before is None or before.deleted:
        return Change(action=Action.DELETE, entry_id=made.id, before=made, after=made.content)
    return Change(
        action=Action.RESTORE,
        entry_id=made.id,
        before=made,
        after=before.content,
        restores=before.revision,
    )


def keys_of(change: Change) -> set[str]:
    return {change.key, change.before.key} if change.before else {change.key}


def still_fits(change: Change, latest: Mapping[str, Entry]) -> bool:
    """Whether the scope still holds the very revision that the change was made against."""
    before = change.before
    return all(
        latest.get(key) == (before if before and before.key == key else None)
        for key in keys_of(change)
    )
