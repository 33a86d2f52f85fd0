"""The forms that add, edit, rename and link an entry. Each leads to a card to confirm."""

from collections.abc import Sequence
from datetime import date

from orgmem.domain.entries import Content, Kind, Relation
from orgmem.domain.keys import MAX_KEY_CHARS, to_key
from orgmem.domain.requests import LinkTo, Save
from orgmem.domain.scopes import Scope
from orgmem.slack.blocks import Block, code, context, field, modal, option, paragraph, text_box
from orgmem.slack.cards import audience
from orgmem.slack.controls import MAX_OPTIONS, entered, menu
from orgmem.slack.editor import edited_value, value_editor
from orgmem.slack.home.changing import offer
from orgmem.slack.home.modals import revision_of
from orgmem.slack.home.position import HomeAction, Target
from orgmem.slack.visit import Visit

_KINDS = {
    Kind.FACT: "Fact",
    Kind.DECISION: "Decision",
    Kind.RULE: "Rule: always put before the assistant",
    Kind.PROCEDURE: "Procedure: steps, loaded when needed",
}
_RELATIONS = {Relation.RELATED: "is related to", Relation.SUPERSEDES: "supersedes"}


async def add_form(visit: Visit) -> Block:
    blocks = [_key_field("Key"), *_content_fields(Content(key="", value=""))]
    return await _form(visit, "Add an entry", HomeAction.ADD, Scope(visit.value), blocks)


async def submit_add(visit: Visit) -> None:
    key, kind = entered(visit.view, "key"), Kind(entered(visit.view, "kind") or Kind.FACT)
    to_key(key)  # so that a bad key is reported at its own field
    visit.error_field = "value"
    # If the key turns out to be in use, what was left at its default must not alter that entry.
    kind_chosen = None if kind is Kind.FACT else kind
    request = Save(key, edited_value(visit.view), kind_chosen, review_on=_review_date(visit))
    await offer(visit, request, Scope(visit.subject))


async def edit_form(visit: Visit) -> Block:
    scope, key, _ = Target.parse(visit.value)
    entry = await (await visit.session()).read.get(key, scope)
    blocks = [paragraph(code(entry.key)), *_content_fields(entry)]
    return await _form(visit, "Edit", HomeAction.EDIT, scope, blocks, Target.of(entry))


async def submit_edit(visit: Visit) -> None:
    opened = await revision_of(await visit.session(), Target.parse(visit.subject))
    value = edited_value(visit.view, opened.value)
    request = Save(
        opened.key,
        None if value == opened.value else value,
        Kind(entered(visit.view, "kind") or opened.kind),
        review_on=_review_date(visit, opened.review_on) or "never",
        expect_revision=opened.revision,
    )
    await offer(visit, request, opened.scope)


async def rename_form(visit: Visit) -> Block:
    scope, key, _ = Target.parse(visit.value)
    blocks = [_key_field("New key", key), context("The entry keeps its history and its links.")]
    return await _form(visit, "Rename", HomeAction.RENAME, scope, blocks)


async def submit_rename(visit: Visit) -> None:
    scope, key, revision = Target.parse(visit.subject)
    request = Save(key, rename_to=entered(visit.view, "key"), expect_revision=revision)
    await offer(visit, request, scope)


async def link_form(visit: Visit) -> Block:
    scope, key, _ = Target.parse(visit.value)
    entries = (await (await visit.session()).read.view(scope)).entries
    others = [option(entry.key, entry.key) for entry in entries if entry.key != key]
    relations = [option(words, relation) for relation, words in _RELATIONS.items()]
    blocks = [
        field("relation", key, menu("Relation", "relation", relations, Relation.RELATED)),
        field("key", "This entry", menu("Choose one", "key", others))
        if 0 < len(others) <= MAX_OPTIONS
        else _key_field("This entry"),
    ]
    return await _form(visit, "Link", HomeAction.LINK, scope, blocks)


async def submit_link(visit: Visit) -> None:
    scope, key, revision = Target.parse(visit.subject)
    link = LinkTo(
        entered(visit.view, "key"), Relation(entered(visit.view, "relation", Relation.RELATED))
    )
    visit.error_field = "key"
    await offer(visit, Save(key, link=(link,), expect_revision=revision), scope)


async def _form(
    visit: Visit,
    title: str,
    action: HomeAction,
    scope: Scope,
    blocks: Sequence[Block],
    opened: Target | None = None,
) -> Block:
    """Its submission is about `opened`, or else about what the button was."""
    where = await (await visit.session()).read.label(scope)
    blocks = [*blocks, context(f"In {where.name}", *audience(where))]
    subject = str(opened or visit.value)
    return modal(title, blocks, submit="Review", callback_id=action, subject=subject)


def _key_field(label: str, key: str = "") -> Block:
    box = text_box(key, limit=2 * MAX_KEY_CHARS)
    return field("key", label, box, hint="A short name, such as treasury wallet.")


def _content_fields(content: Content) -> list[Block]:
    kinds = [option(words, kind) for kind, words in _KINDS.items()]
    calendar = {"type": "datepicker"}
    if content.review_on:
        calendar["initial_date"] = content.review_on.isoformat()
    hint = "After this day, answers say that the entry is due for review."
    return [
        *value_editor(content.value),
        field("kind", "Kind", menu("Kind", "kind", kinds, content.kind)),
        field("review_on", "Review date", calendar, hint=hint, optional=True),
    ]


def _review_date(visit: Visit, initial: date | None = None) -> date | None:
    picked = entered(visit.view, "review_on", str(initial or ""))
    return date.fromisoformat(picked) if picked else None
