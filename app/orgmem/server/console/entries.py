"""The list of a memory's entries, one entry with its history, and the forms that change it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from starlette.responses import Response

from orgmem.domain.damage import left_out
from orgmem.domain.entries import Entry, Kind, Relation, RevisionRef
from orgmem.domain.errors import Error, NotStored
from orgmem.domain.keys import fold_key
from orgmem.domain.requests import LinkTo, Request, Save
from orgmem.domain.snapshots import kept_while_alive
from orgmem.domain.value_types import ValueType, type_of
from orgmem.server.console.proposals import show_outcome
from orgmem.server.console.visit import Visit
from orgmem.views import entries as views
from orgmem.views import forms
from orgmem.views.diff import as_edited
from orgmem.views.history import comparison_item, history_page, revision_panel
from orgmem.views.lists import WHAT_BELONGS, matches, pinned_first
from orgmem.views.panels import Button, Do, Target
from orgmem.views.whois import asks_whose, whois_panel

_MAX_DELETED = 1_000
_REVISIONS = 8
_MAX_SUGGESTED = 500


async def memory(visit: Visit) -> Response:
    session, query = visit.session, visit.text("q").strip()
    view, whois = await session.read.view(visit.scope), None
    found: Sequence[Entry]
    related: set[str] = set()
    if asks_whose(query):
        found, whois = [], whois_panel(await session.addresses.whois(query))
    elif visit.text("deleted"):
        deleted = await session.history.deleted(visit.scope, limit=_MAX_DELETED)
        found = [entry for entry in deleted if fold_key(query) in entry.key]
    elif query:
        found, related = await matches(session, view, query)
    else:
        found = pinned_first(view.snapshot)
    if kind := visit.text("kind"):
        found = [entry for entry in found if entry.kind == kind]
    if value_type := visit.text("type"):
        found = [entry for entry in found if _type_of(entry) == value_type]
    with suppress(Error):  # a count must not take the page down
        visit.waiting = await session.proposals.waiting()
    paged = visit.part_of(found)
    shown = map(view.shown, paged.items)
    rows = [(visit.entry_url(e.key), views.entry_row(e, visit.today)) for e in shown]
    return await visit.page(
        "memory",
        view=view,
        paged=paged,
        rows=[(url, row) for url, row in rows if row.key not in related],
        related=[(url, row) for url, row in rows if row.key in related],
        matches=sum(entry.key not in related for entry in found),
        whois=whois,
        notice=session.read.search_notice,
        damage=view.snapshot.unreadable and left_out(view.snapshot.unreadable),
        is_filtered=any(map(visit.text, ("q", "kind", "type", "deleted"))),
        kinds=[("", "Any kind"), *((each, each.capitalize()) for each in Kind)],
        types=[("", "Any type"), *((each, each.capitalize()) for each in ValueType)],
        why_not_add=(await session.admin.permissions(visit.scope)).why_not("propose"),
        welcome=WHAT_BELONGS[visit.scope.kind],
    )


async def projects(visit: Visit) -> Response:
    return await visit.page("projects", projects=await visit.session.projects.visible())


async def entry(visit: Visit) -> Response:
    session, scope = visit.session, visit.scope
    [latest] = await session.history.of(visit.key, scope, limit=1)
    start = visit.number("before", latest.revision + 1) - 1
    history, older = await history_page(session, latest, start, _REVISIONS)
    panel = history if latest.deleted else await views.entry_panel(session, scope, latest.key)
    buttons = tuple(button for button in panel.buttons if button.id is not Do.HISTORY)
    return await visit.page(
        "entry",
        entry=latest,
        panel=replace(panel, buttons=buttons),
        history=history,
        older=older and older + 1,
    )


async def compare(visit: Visit) -> Response:
    [latest] = await visit.session.history.of(visit.key, visit.scope, limit=1)
    numbers = visit.number("from", max(latest.revision - 1, 1)), visit.number("to", latest.revision)
    old, new = [await _revision(visit, number) for number in sorted(numbers)]
    item = comparison_item(old, new, await visit.session.read.link_keys(old, new))
    return await visit.page("compare", entry=latest, old=old, new=new, item=item)


async def revision(visit: Visit) -> Response:
    named = visit.request.path_params
    ref = RevisionRef(scope=visit.scope, entry_id=named["id"], revision=named["revision"])
    found = (await visit.session.history.line(ref)).entry
    assert found, "a purged revision is refused"
    return await visit.page("revision", entry=found, panel=revision_panel(found, visit.where))


async def purge_question(visit: Visit) -> Response:
    (await visit.session.admin.permissions(visit.scope)).require("purge")
    [latest] = await visit.session.history.of(visit.key, visit.scope, limit=1)
    panel = views.purge_question(Target.of(latest), visit.where)
    back = Button(Do.OPEN, "Cancel", str(Target.of(latest)))
    return await visit.page("card", panel=replace(panel, buttons=(*panel.buttons, back)))


async def add_form(visit: Visit) -> Response:
    question_id = visit.text("question")
    asked = await visit.session.questions.get(question_id, visit.scope) if question_id else None
    return await _entry_form(visit, entry=None, newer=None, question=asked and asked.question)


async def add(visit: Visit) -> Response:
    value = as_edited("", visit.text("value"))
    request = forms.new_entry(visit.text("key"), value, **_attributes(visit))
    request = forms.citing(request, visit.text("cite"))
    if question_id := visit.text("question"):
        card = await visit.session.questions.answer(question_id, request, visit.scope)
        return await show_outcome(visit, card)
    return await _offer(visit, request)


async def edit_form(visit: Visit) -> Response:
    """After a refusal it stands against the newest revision, and shows what came between."""
    current, newer = await visit.session.read.get(visit.key, visit.scope), None
    if (number := visit.number("revision", current.revision)) != current.revision:
        with suppress(NotStored):
            opened = await _revision(visit, number)
            newer = forms.changed_meanwhile(opened, current)
            visit.kept += _untouched(visit, opened, current)
    return await _entry_form(visit, entry=current, newer=newer)


async def edit(visit: Visit) -> Response:
    opened = await _revision(visit, visit.number("revision"))
    value = as_edited(opened.value, visit.text("value"))
    request = forms.edited_entry(opened, value, **_attributes(visit))
    return await _offer(visit, forms.citing(request, visit.text("cite")))


async def small_form(visit: Visit) -> Response:
    """To rename, to link or to hand over, as the end of its path says."""
    deed = visit.request.url.path.rpartition("/")[2].replace("-", " ")
    current = await visit.session.read.get(visit.key, visit.scope)
    others = (await visit.session.read.view(visit.scope)).snapshot.entries[:_MAX_SUGGESTED]
    return await visit.page("small_form", entry=current, deed=deed, others=others)


async def rename(visit: Visit) -> Response:
    return await _alter(visit, rename_to=visit.text("name"))


async def link(visit: Visit) -> Response:
    relation = visit.choice("relation", list(Relation))
    return await _alter(visit, link=(LinkTo(visit.text("other"), relation),))


async def hand_over(visit: Visit) -> Response:
    owner = await visit.session.people.owner_named(visit.text("person"), visit.scope)
    return await _alter(visit, owner=owner)


@kept_while_alive
def _type_of(entry: Entry) -> ValueType:
    return type_of(entry.value)


async def _revision(visit: Visit, number: int) -> Entry:
    found = await visit.session.history.of(visit.key, visit.scope, limit=1, before=number + 1)
    if not found or found[0].revision != number:
        raise NotStored("That entry has no such revision.")
    return found[0]


def _untouched(visit: Visit, opened: Entry, newer: Entry) -> Iterator[tuple[str, str]]:
    """The fields that were left alone, as they are now, so that they revert nobody's change."""
    if as_edited(opened.value, visit.text("value")) == opened.value:
        yield "value", newer.value
    for name in ("note", "kind", "review_on"):
        was, now = (str(getattr(entry, name) or "") for entry in (opened, newer))
        if visit.text(name).strip() == was.strip():
            yield name, now


def _attributes(visit: Visit) -> dict[str, Any]:
    review = visit.days("review_on", ahead=True)
    return {
        "note": visit.text("note"),
        "kind": visit.choice("kind", list(Kind), Kind.FACT),
        "review_on": review and review.first,
        "reason": visit.text("reason").strip(),
    }


async def _entry_form(visit: Visit, **shown: object) -> Response:
    may_cite = bool((await visit.session.admin.permissions()).settings.citable)
    return await visit.page("entry_form", may_cite=may_cite, **shown)


async def _alter(visit: Visit, **changes: Any) -> Response:
    revision, reason = visit.number("revision"), visit.text("reason").strip()
    return await _offer(visit, Save(visit.key, expect_revision=revision, reason=reason, **changes))


async def _offer(visit: Visit, request: Request) -> Response:
    return await show_outcome(visit, await visit.session.write.propose([request], visit.scope))
