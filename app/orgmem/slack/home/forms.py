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
from orgmem.slack.interaction import Interaction

_KINDS = {
    Kind.FACT: "Fact",
    Kind.DECISION: "Decision",
    Kind.RULE: "Rule: always put before the assistant",
    Kind.PROCEDURE: "Procedure: steps, loaded when needed",
}
_RELATIONS = {Relation.RELATED: "is related to", Relation.SUPERSEDES: "supersedes"}


async def add_form(interaction: Interaction) -> Block:
    blocks = [_key_field("Key"), *_content_fields(Content(key="", value=""))]
    return await _form(
        interaction, "Add an entry", HomeAction.ADD, Scope(interaction.value), blocks
    )


async def submit_add(interaction: Interaction) -> None:
    key, kind = (
        entered(interaction.view, "key"),
        Kind(entered(interaction.view, "kind") or Kind.FACT),
    )
    to_key(key)  # so that a bad key is reported at its own field
    interaction.error_field = "value"
    # If the key turns out to be in use, what was left at its default must not alter that entry.
    kind_chosen = None if kind is Kind.FACT else kind
    request = Save(
        key, edited_value(interaction.view), kind_chosen, review_on=_review_date(interaction)
    )
    await offer(interaction, request, Scope(interaction.subject))


async def edit_form(interaction: Interaction) -> Block:
    scope, key, _ = Target.parse(interaction.value)
    entry = await (await interaction.session()).read.get(key, scope)
    blocks = [paragraph(code(entry.key)), *_content_fields(entry)]
    return await _form(interaction, "Edit", HomeAction.EDIT, scope, blocks, Target.of(entry))


async def submit_edit(interaction: Interaction) -> None:
    opened = await revision_of(await interaction.session(), Target.parse(interaction.subject))
    value = edited_value(interaction.view, opened.value)
    request = Save(
        opened.key,
        None if value == opened.value else value,
        Kind(entered(interaction.view, "kind") or opened.kind),
        review_on=_review_date(interaction, opened.review_on) or "never",
        expect_revision=opened.revision,
    )
    await offer(interaction, request, opened.scope)


async def rename_form(interaction: Interaction) -> Block:
    scope, key, _ = Target.parse(interaction.value)
    blocks = [_key_field("New key", key), context("The entry keeps its history and its links.")]
    return await _form(interaction, "Rename", HomeAction.RENAME, scope, blocks)


async def submit_rename(interaction: Interaction) -> None:
    scope, key, revision = Target.parse(interaction.subject)
    request = Save(key, rename_to=entered(interaction.view, "key"), expect_revision=revision)
    await offer(interaction, request, scope)


async def link_form(interaction: Interaction) -> Block:
    scope, key, _ = Target.parse(interaction.value)
    entries = (await (await interaction.session()).read.view(scope)).entries
    others = [option(entry.key, entry.key) for entry in entries if entry.key != key]
    relations = [option(words, relation) for relation, words in _RELATIONS.items()]
    blocks = [
        field("relation", key, menu("Relation", "relation", relations, Relation.RELATED)),
        field("key", "This entry", menu("Choose one", "key", others))
        if 0 < len(others) <= MAX_OPTIONS
        else _key_field("This entry"),
    ]
    return await _form(interaction, "Link", HomeAction.LINK, scope, blocks)


async def submit_link(interaction: Interaction) -> None:
    scope, key, revision = Target.parse(interaction.subject)
    link = LinkTo(
        entered(interaction.view, "key"),
        Relation(entered(interaction.view, "relation", Relation.RELATED)),
    )
    interaction.error_field = "key"
    await offer(interaction, Save(key, link=(link,), expect_revision=revision), scope)


async def _form(
    interaction: Interaction,
    title: str,
    action: HomeAction,
    scope: Scope,
    blocks: Sequence[Block],
    opened: Target | None = None,
) -> Block:
    """Its submission is about `opened`, or else about what the button was."""
    where = await (await interaction.session()).read.label(scope)
    blocks = [*blocks, context(f"In {where.name}", *audience(where))]
    subject = str(opened or interaction.value)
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


def _review_date(interaction: Interaction, initial: date | None = None) -> date | None:
    picked = entered(interaction.view, "review_on", str(initial or ""))
    return date.fromisoformat(picked) if picked else None
