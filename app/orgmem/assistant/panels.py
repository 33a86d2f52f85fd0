"""Each part of a reply as panels, so that Slack and the terminal say the same."""

from dataclasses import replace
from datetime import date

from orgmem.assistant.replies import (
    Answer,
    Audit,
    Choices,
    EditByHand,
    Export,
    History,
    Listing,
    Part,
    Recalled,
    Refusal,
    Review,
    Text,
    ValueAt,
    command_in,
)
from orgmem.domain.errors import Error
from orgmem.domain.whois import Whois
from orgmem.views.cards import outcome_panel, refusal_panel
from orgmem.views.changes import evidence, note
from orgmem.views.entries import answer_panel, entry_row, review_caution
from orgmem.views.history import audit_panel, history_panel, revision_panel
from orgmem.views.panels import Button, Caution, Do, Panel, Style, Target
from orgmem.views.whois import whois_panel
from orgmem.views.words import audience, capitalized, named, stamped


def panels_of(part: Part, today: date) -> list[Panel]:  # noqa: C901
    """A door draws an `Answer`'s Markdown above these, and itself hands over an `Export`."""
    match part:
        case Refusal(error=Error() as error):
            return [refusal_panel(error)]
        case Text(text) | Refusal(text):
            return [Panel(text=text)]
        case Choices(text, options):
            return [Panel(text=text, buttons=_commands({o.label: o.command for o in options}))]
        case EditByHand(text, entry):
            edit = Button(Do.EDIT, "Edit", str(Target.of(entry)), Style.PRIMARY)
            return [Panel(text=text, buttons=(edit,))]
        case Answer():
            return [_grounds(part)]
        case Recalled(entry, where, review_due):
            return [answer_panel(entry, where, review_due=review_due)]
        case ValueAt(entry, where, day):
            return [revision_panel(entry, where, day)]
        case Listing():
            return [_listing(part, today)]
        case Whois():
            return [whois_panel(part)]
        case History(where, revisions, link_keys):
            return [history_panel(where, revisions, link_keys)]
        case Audit(page, more):
            return [replace(audit_panel(page), buttons=_commands({"Older": more}))]
        case Review(panels):
            return list(panels)
        case Export():
            return []
        case _:
            return [outcome_panel(part)]


def _grounds(answer: Answer) -> Panel:
    used = [f"{u.entry.key} ({u.where.name}; {stamped(u.entry.value_stamp)})" for u in answer.used]
    notes = [f"{u.entry.key}: {fact.text}" for u in answer.used for fact in note(u.entry)]
    notes += (f"{u.entry.key}: {standing}" for u in answer.used for standing in evidence(u.entry))
    cautions: list[Caution] = [review_caution(u.entry) for u in answer.used if u.review_due]
    return Panel(
        cautions=tuple(cautions),
        small_print=(
            "AI-generated",
            *([f"From memory: {named(used, 10)}"] if used else []),
            *([f"Note on {named(notes)}"] if notes else []),
            *([f"Tools used: {named(answer.tools, 10)}"] if answer.tools else []),
        ),
    )


def _listing(listing: Listing, today: date) -> Panel:
    where, has_rows = listing.where, bool(listing.entries)
    export = command_in(where, "export") if has_rows else None
    return Panel(
        title=f"{capitalized(where.name)}  {listing.usage}",
        items=tuple(replace(entry_row(entry, today), buttons=()) for entry in listing.entries),
        small_print=(
            *([f"Page {listing.page} of {listing.pages}"] if listing.pages > 1 else []),
            *audience(where),
            *(["Say a key for its whole value"] if has_rows else []),
        ),
        buttons=_commands({"Next page": listing.more, "Download all": export}),
    )


def _commands(by_label: dict[str, str | None]) -> tuple[Button, ...]:
    return tuple(
        Button(Do.COMMAND, label, command) for label, command in by_label.items() if command
    )
