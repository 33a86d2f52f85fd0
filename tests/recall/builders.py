"""Entries, snapshots and views, made without a store."""

from datetime import UTC, date, datetime, timedelta
from itertools import count

from orgmem.domain.entries import Action, Entry, Link, Relation, Stamp
from orgmem.domain.people import Actor, ActorKind, Door
from orgmem.domain.scopes import ORG, Scope, ScopeSettings, label_of
from orgmem.domain.snapshots import ScopeView, Snapshot

TODAY = date(2027, 3, 14)
PROJECT = Scope.project("C1")
WALLET = "0x742d35Cc6634C0532925a3b844Bc9e7595f2bD28"
OTHER_WALLET = "0x" + "1a2B" * 10

_counter = count(1)


def entry(key, value, *, scope=ORG, by="admin", days_old=0, minute=0, **fields):
    actor = Actor(id="U1", name=by, kind=ActorKind.MEMBER, door=Door.SLACK)
    at = datetime(TODAY.year, TODAY.month, TODAY.day, tzinfo=UTC) - timedelta(
        days_old, -60 * minute
    )
    stamp = Stamp(action=Action.CREATE, at=at, proposed_by=actor, confirmed_by=actor)
    return Entry(
        id=f"{scope}/{key}", key=key, value=value, scope=scope, revision=1, stamp=stamp, **fields
    )


def link(key, relation=Relation.RELATED):
    return Link(relation=relation, entry_id=f"{ORG}/{key}")


def snapshot(*entries, scope=ORG):
    settings = ScopeSettings(name="treasury")
    return Snapshot(scope, next(_counter), settings, {entry.key: entry for entry in entries})


def snapshot_of(facts):
    return snapshot(*(entry(key, value) for key, value in facts.items()))


def view(*entries, scope=ORG):
    held = snapshot(*entries, scope=scope)
    return ScopeView(label_of(scope, held.settings, None), held, max_entries=50)
