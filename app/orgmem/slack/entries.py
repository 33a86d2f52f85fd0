"""The modals about one entry: all of it, its history, and the forms that lead to a card."""

from collections.abc import Sequence
from datetime import date

from orgmem.domain.cards import Card, Outcome
from orgmem.domain.entries import Content, Entry, Kind, Relation, RevisionRef
from orgmem.domain.errors import RevisionConflict
from orgmem.domain.keys import MAX_KEY_CHARS, to_key
from orgmem.domain.requests import LinkTo, Save
from orgmem.domain.scopes import ORG, Scope
from orgmem.slack.blocks import (
    MAX_OPTIONS,
    Block,
    actions,
    button,
    code,
    context,
    entered,
    field,
    menu,
    modal,
    option,
    paragraph,
    picker,
    text_box,
)
from orgmem.slack.cards import drawn
from orgmem.slack.editor import edited_value, remark_field, value_editor
from orgmem.slack.interaction import Interaction
from orgmem.slack.panels import ROW_CHARS, draw, draw_in_full
from orgmem.views import forms
from orgmem.views.cards import outcome_panel
from orgmem.views.entries import entry_panel
from orgmem.views.history import history_page, revision_item
from orgmem.views.panels import Do, Panel, Target
from orgmem.views.presses import offer, session_in
from orgmem.views.questions import question_panel
from orgmem.views.words import audience

ADD = "home_add"  # its value is a scope

_REVISIONS_PER_PAGE = 5
_NEWER_VALUE = "newer_value"


async def entry_modal(interaction: Interaction) -> Block:
    scope, key, _ = Target.parse(interaction.value)
    return modal("Entry", await draw(await entry_panel(await interaction.session(), scope, key)))


async def history_modal(interaction: Interaction) -> Block:
    """From the revision that the button names, backwards."""
    session, target = await interaction.session(), Target.parse(interaction.value)
    scope, key, start = target
    [latest] = await session.history.of(key, scope, limit=1)
    panel, older = await history_page(session, latest, start, _REVISIONS_PER_PAGE)
    newer = start < latest.revision and min(start + _REVISIONS_PER_PAGE, latest.revision)
    turns = [
        button(label, f"{Do.HISTORY}:{label}", str(target._replace(revision=number)))
        for label, number in (("Newer", newer), ("Older", older))
        if number
    ]
    blocks = await draw(panel, 2 * ROW_CHARS)
    return modal("History", [*blocks, actions(*turns)] if turns else blocks)


async def revision_modal(interaction: Interaction) -> Block:
    scope, entry_id, number = Target.parse(interaction.value)
    session = await interaction.session()
    line = await session.history.line(RevisionRef(scope=scope, entry_id=entry_id, revision=number))
    where = await session.read.label(scope)
    assert line.entry
    blocks = await draw_in_full(
        Panel(items=(revision_item(line.entry, line.before, line.link_keys),))
    )
    return modal(f"Revision {number}", [*blocks, context(f"In {where.name}", *audience(where))])


async def add_form(interaction: Interaction) -> Block:
    blocks = [_key_field("Key"), *await _content_fields(interaction)]
    return await _form(interaction, "Add an entry", ADD, Scope(interaction.value), blocks)


async def submit_add(interaction: Interaction) -> None:
    await _offer(interaction, _new_entry(interaction), Scope(interaction.subject))


async def answer_form(interaction: Interaction) -> Block:
    scope, question_id = interaction.value.split()
    asked = await (await interaction.session()).questions.get(question_id, Scope(scope))
    blocks = [
        *await draw(question_panel(asked)),
        _key_field("Key"),
        *await _content_fields(interaction),
    ]
    return await _form(interaction, "Answer", Do.ANSWER, Scope(scope), blocks)


async def submit_answer(interaction: Interaction) -> None:
    scope, question_id = interaction.subject.split()
    session = await session_in(await interaction.session(), Scope(scope))
    request = _new_entry(interaction)
    await _show(interaction, await session.questions.answer(question_id, request, Scope(scope)))


def _new_entry(interaction: Interaction) -> Save:
    view = interaction.view
    to_key(key := entered(view, "key"))  # so that a bad key is reported at its own field
    interaction.error_field = "value"
    request = forms.new_entry(
        key,
        edited_value(view),
        note=entered(view, "note"),
        kind=Kind(entered(view, "kind") or Kind.FACT),
        review_on=_review_date(interaction),
        reason=entered(view, "reason"),
    )
    return forms.citing(request, entered(view, "evidence"))


async def edit_form(interaction: Interaction) -> Block:
    scope, key, _ = Target.parse(interaction.value)
    entry = await (await interaction.session()).read.get(key, scope)
    blocks = [paragraph(code(entry.key)), *await _content_fields(interaction, entry)]
    subject = f"{Target.of(entry)} {entry.revision}"
    return await _form(interaction, "Edit", Do.EDIT, scope, blocks, subject)


async def submit_edit(interaction: Interaction) -> None:
    """The subject names the revision that filled the form, and then the newest one seen."""
    session, view = await interaction.session(), interaction.view
    (scope, key, filled_from), seen = Target.parse(interaction.subject), interaction.subject
    [opened] = await session.history.of(key, scope, limit=1, before=filled_from + 1)
    request = forms.edited_entry(
        opened,
        edited_value(view, opened.value),
        note=entered(view, "note", opened.note),
        kind=Kind(entered(view, "kind") or opened.kind),
        review_on=_review_date(interaction, opened.review_on),
        reason=entered(view, "reason"),
        seen=int(seen.rpartition(" ")[2]),
    )
    try:
        await _offer(interaction, forms.citing(request, entered(view, "evidence")), scope)
    except RevisionConflict:
        await _show_newer(interaction, opened, await session.read.get(key, scope))


async def rename_form(interaction: Interaction) -> Block:
    scope, key, _ = Target.parse(interaction.value)
    blocks = [_key_field("New key", key, forms.HINTS["rename"]), remark_field("reason")]
    return await _form(interaction, "Rename", Do.RENAME, scope, blocks)


async def submit_rename(interaction: Interaction) -> None:
    scope, key, revision = Target.parse(interaction.subject)
    new_key, reason = entered(interaction.view, "key"), entered(interaction.view, "reason")
    request = Save(key, rename_to=new_key, expect_revision=revision, reason=reason)
    await _offer(interaction, request, scope)


async def link_form(interaction: Interaction) -> Block:
    scope, key, _ = Target.parse(interaction.value)
    keys = (await (await interaction.session()).read.view(scope)).snapshot.by_key.keys() - {key}
    relations = [option(words, relation) for relation, words in forms.RELATION_CHOICES.items()]
    other = _key_field("This entry")
    if 0 < len(keys) <= MAX_OPTIONS:
        options = [option(each, each) for each in sorted(keys)]
        other = field("key", "This entry", menu("Choose one", "key", options))
    blocks = [
        field("relation", key, menu("Relation", "relation", relations, Relation.RELATED)),
        other,
    ]
    return await _form(interaction, "Link", Do.LINK, scope, blocks)


async def submit_link(interaction: Interaction) -> None:
    scope, key, revision = Target.parse(interaction.subject)
    relation = Relation(entered(interaction.view, "relation", Relation.RELATED))
    link = LinkTo(entered(interaction.view, "key"), relation)
    interaction.error_field = "key"
    await _offer(interaction, Save(key, link=(link,), expect_revision=revision), scope)


async def hand_over_form(interaction: Interaction) -> Block:
    scope, key, _ = Target.parse(interaction.value)
    people = picker("users", "Choose someone", "owner")
    blocks = [field("owner", f"New owner of {key}", people, hint=forms.HINTS["owner"])]
    return await _form(interaction, "Hand over", Do.HAND_OVER, scope, blocks)


async def submit_hand_over(interaction: Interaction) -> None:
    scope, key, revision = Target.parse(interaction.subject)
    people = (await interaction.session()).people
    owner = await people.owner_named(entered(interaction.view, "owner"), scope)
    await _offer(interaction, Save(key, owner=owner, expect_revision=revision), scope)


def _key_field(label: str, key: str = "", hint: str = forms.HINTS["key"]) -> Block:
    return field("key", label, text_box(key, limit=2 * MAX_KEY_CHARS), hint=hint)


async def _offer(interaction: Interaction, request: Save, scope: Scope) -> None:
    await _show(interaction, await offer(await interaction.session(), request, scope))


async def _show(interaction: Interaction, outcome: Card | Outcome) -> None:
    """In the modal, even if that came from a message: the message may list other entries."""
    blocks = await drawn(await interaction.session(), outcome_panel(outcome))
    await interaction.show_modal(modal("Memory", blocks))


async def _show_newer(interaction: Interaction, opened: Entry, newer: Entry) -> None:
    """The form's inputs keep their ids, and so what was typed into them."""
    news = await draw(forms.changed_meanwhile(opened, newer), 3_000)
    news = [block | {"block_id": f"{_NEWER_VALUE}.{n}"} for n, block in enumerate(news)]
    form = [b for b in interaction.view["blocks"] if _NEWER_VALUE not in b.get("block_id", "")]
    subject = f"{Target.of(opened)} {newer.revision}"
    await interaction.show_modal(
        modal("Edit", [*news, *form], submit="Review", callback_id=Do.EDIT, subject=subject)
    )


async def _form(
    interaction: Interaction,
    title: str,
    action: str,
    scope: Scope,
    blocks: Sequence[Block],
    subject: str = "",
) -> Block:
    """Its submission is about `subject`, or else about what the button was."""
    where = await (await interaction.session()).read.label(scope)
    blocks = [*blocks, context(f"In {where.name}", *audience(where))]
    subject = subject or interaction.value
    return modal(title, blocks, submit="Review", callback_id=action, subject=subject)


async def _content_fields(interaction: Interaction, entry: Entry | None = None) -> list[Block]:
    content = entry or Content(key="", value="")
    can_cite = (await (await interaction.session()).admin.permissions(ORG)).settings.citable
    evidence = field(
        "evidence", "Evidence", text_box(), hint=forms.HINTS["evidence"], optional=True
    )
    kinds = [option(words, kind) for kind, words in forms.KINDS.items()]
    calendar = {"type": "datepicker"}
    if content.review_on:
        calendar["initial_date"] = content.review_on.isoformat()
    return [
        *value_editor(content.value),
        remark_field("note", content.note),
        field("kind", "Kind", menu("Kind", "kind", kinds, content.kind)),
        field("review_on", "Review date", calendar, hint=forms.HINTS["review_on"], optional=True),
        *([evidence] if can_cite else []),
        remark_field("reason"),
    ]


def _review_date(interaction: Interaction, initial: date | None = None) -> date | None:
    picked = entered(interaction.view, "review_on", str(initial or ""))
    return date.fromisoformat(picked) if picked else None
