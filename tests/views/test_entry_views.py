import pytest

from orgmem.domain.citations import Citation, Evidence, Service
from orgmem.domain.entries import Action, Entry, Source, SourceKind, Stamp
from orgmem.domain.people import Actor, ActorKind, Door
from orgmem.domain.records import utc_now
from orgmem.domain.scopes import ORG
from orgmem.views.entries import entry_item, entry_row


def entry_from(source):
    who = Actor.at_server("ada", ActorKind.OPERATOR, Door.CLI)
    stamp = Stamp(action=Action.CREATE, at=utc_now(), proposed_by=who, confirmed_by=who)
    return Entry(
        key="fee", value="5 bps", sources=(source,), id="1", scope=ORG, revision=1, stamp=stamp
    )


@pytest.mark.parametrize("status", Evidence)
def test_a_citations_status_is_shown_in_a_list_and_in_full(status):
    citation = Citation(service=Service.GITHUB, kind="issue", cited_at=utc_now(), status=status)
    link = "https://github.com/acme/ops/issues/1"
    entry = entry_from(Source(kind=SourceKind.URL, reference=link, citation=citation))

    (in_a_list,), (in_full,) = entry_row(entry, utc_now().date()).details, entry_item(entry).facts

    assert in_a_list.endswith(f"GitHub issue, {status}")
    assert in_a_list.startswith("⚠") == (status is Evidence.CHANGED)
    assert in_a_list in in_full.text


@pytest.mark.parametrize("reference", ["javascript:alert(1)", "notes.md", "https://a.example/ b"])
def test_only_a_web_address_becomes_a_link(reference):
    (fact,) = entry_item(entry_from(Source(kind=SourceKind.URL, reference=reference))).facts

    assert (fact.text, fact.url) == (reference, "")


@pytest.mark.parametrize(("note", "warns"), [("Do not use: hacked", True), ("net 30", False)])
def test_a_note_that_bars_an_address_stands_out_in_a_list(note, warns):
    entry = entry_from(Source(kind=SourceKind.URL, reference="x")).model_copy(update={"note": note})

    (fact,) = entry_row(entry, utc_now().date()).facts

    assert (fact.text, fact.is_warning) == (note, warns)
