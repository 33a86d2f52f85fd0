"""What every door says about a change, in plain words."""

from collections.abc import Iterator, Mapping, Sequence

from orgmem.domain.cards import Card
from orgmem.domain.entries import Action, Content, Kind
from orgmem.domain.proposals import Change


def verb(changes: Sequence[Change]) -> str:
    """Save, Update, Delete or Restore. A mixed batch is saved."""
    first, *others = {change.action for change in changes}
    return "Save" if others or first is Action.CREATE else first.capitalize()


def preposition(changes: Sequence[Change]) -> str:
    """What goes between their `verb` and the name of their scope."""
    return {"Update": "in", "Delete": "from"}.get(verb(changes), "to")


def question(card: Card) -> str:
    changes, place = card.proposal.changes, card.where.name
    what = "this" if len(changes) == 1 else f"these {len(changes):,} entries"
    if card.proposal.is_undo:
        return f"Undo the change to {what} in {place}?"
    return f"{verb(changes)} {what} {preposition(changes)} {place}?"


def traits(content: Content) -> list[str]:
    """What sets an entry apart from a plain fact."""
    named = {
        f"a {content.kind}": content.kind is not Kind.FACT,
        "pinned": content.pinned,
        "protected": content.protected,
        "overrides the org's value": content.overrides_org,
    }
    return [name for name, holds in named.items() if holds]


def alterations(
    before: Content | None, after: Content, link_keys: Mapping[str, str] = {}
) -> Iterator[str]:
    """All that differs, apart from the value and its sources."""
    before = before or Content(key=after.key, value="")
    if before.key != after.key:
        yield f"renamed from {before.key}"
    was, now = traits(before), traits(after)
    yield from (trait for trait in now if trait not in was)
    yield from (f"no longer {trait}" for trait in was if trait not in now)
    if before.review_on != after.review_on:
        yield f"review on {after.review_on}" if after.review_on else "no review date"
    for link in dict.fromkeys((*after.links, *before.links)):
        if (link in after.links) != (link in before.links):
            relation = link.relation if link in after.links else "unlinked"
            yield f"{relation}: {link_keys.get(link.entry_id, 'another entry')}"
