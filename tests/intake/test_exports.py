import csv
import json
from datetime import UTC, date, datetime
from io import StringIO

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from orgmem.domain.entries import Action, Entry, Kind, Link, Relation, Source, SourceKind, Stamp
from orgmem.domain.people import Actor, ActorKind, Door
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG, ScopeSettings, label_of
from orgmem.domain.snapshots import ScopeView, Snapshot
from orgmem.intake import ExportFormat, export_entries
from orgmem.intake.tables import read_table
from tests.intake.samples import ADDRESS, OTHER

HOSTILE_NAME = "=cmd() <b>[x](y)</b>"
ACTOR = Actor(id="U1", name=HOSTILE_NAME, kind=ActorKind.MEMBER, door=Door.SLACK)
STAMP = Stamp(
    action=Action.CREATE, at=datetime(2027, 1, 2, tzinfo=UTC), proposed_by=ACTOR, confirmed_by=ACTOR
)


def entry(key, value, **fields):
    return Entry(key=key, value=value, id=key, scope=ORG, revision=3, stamp=STAMP, **fields)


def view(entries):
    snapshot = Snapshot(ORG, 1, ScopeSettings(), {item.key: item for item in entries})
    return ScopeView(label_of(ORG, ScopeSettings(), None), snapshot, 50)


def export(views, file_format=ExportFormat.JSON):
    return export_entries(views, file_format).text


awkward = st.text("=+-@'\"`,;|# \t\r\n\0\ufeff\u2028\xa0＝é0a", min_size=1, max_size=8)
entries = st.lists(
    st.builds(
        entry,
        st.sampled_from(["key", "value", "007", "sep", "予算"]),
        awkward.filter(lambda value: not value.isspace()),
        note=st.sampled_from(["", '=1, "é"']),
        kind=st.sampled_from(Kind),
        pinned=st.booleans(),
        protected=st.booleans(),
        overrides_org=st.booleans(),
        review_on=st.none() | st.dates(),
    ),
    min_size=1,
    max_size=4,
)
quick = settings(max_examples=100)


@quick
@given(entries, st.sampled_from([ExportFormat.JSON, ExportFormat.CSV]))
@example([entry(f"k{n}", "'" * n + "=1 ") for n in range(3)], ExportFormat.CSV)
def test_an_export_imports_back_unchanged(items, file_format):
    memory = view(items)
    table = read_table("memory" + file_format.suffix, export([memory], file_format).encode())
    assert [row.request for row in table.rows] == [
        Save(
            item.key,
            item.value,
            item.kind,
            pinned=item.pinned,
            protected=item.protected,
            overrides_org=item.overrides_org,
            review_on=item.review_on or "never",
            note=item.note,
        )
        for item in memory.entries
    ]
    assert table.notes == []


@quick
@given(entries)
def test_no_csv_cell_becomes_a_formula(items):
    for row in csv.reader(StringIO(export([view(items)], ExportFormat.CSV), newline="")):
        assert len(row) == 12
        assert not any(cell.startswith(("\t", "\r")) for cell in row)
        assert not any(cell.lstrip().startswith(tuple("=+-@＝")) for cell in row)


def test_csv_tells_excel_its_encoding_only_when_that_matters():
    assert export([view([entry("a", "b")])], ExportFormat.CSV).startswith("key,value,")
    assert export([view([entry("a", "é")])], ExportFormat.CSV).startswith("\ufeffkey,value,")


def test_json_is_an_array_of_entries_with_their_sources_and_links():
    source = Source(kind=SourceKind.URL, reference="https://example.com")
    links = [Link(relation=Relation.RELATED, entry_id=target) for target in ("b", "deleted")]
    items = [entry("a", "007", sources=[source], links=links, review_on=date(2027, 3, 4))]
    first, _ = json.loads(export([view([*items, entry("b", "c")])]))
    assert (first["key"], first["value"], first["revision"]) == ("a", "007", 3)
    assert first["review_on"] == "2027-03-04"
    assert first["sources"] == [{"kind": "url", "reference": "https://example.com"}]
    assert first["links"] == [{"relation": "related", "key": "b"}]
    assert json.loads(export([view([])])) == []


def test_markdown_keeps_values_and_names_as_text():
    value = "```\n# Heading\n````\n<script>x</script> ![a](https://example.com)"
    tokens = MarkdownIt().parse(export([view([entry("a_b_c", value)])], ExportFormat.MARKDOWN))
    inline = [child for token in tokens for child in token.children or ()]
    assert [token.content for token in tokens if token.type == "fence"] == [value + "\n"]
    assert {child.type for child in inline} == {"text"}
    assert HOSTILE_NAME in inline[-1].content


def test_a_safe_address_book_holds_only_what_is_sure_and_names_the_rest():
    memory = view(
        [
            entry("treasury_base", ADDRESS.lower()),
            entry("payroll", f"arb1:{OTHER}"),
            entry("grants", OTHER),
            entry("ops_base", OTHER, note="Compromised"),
            entry("payout_day", "Friday"),
        ]
    )
    book = export_entries([memory], ExportFormat.SAFE)
    rows = ["address,name,chainId", f"{OTHER},payroll,42161", f"{ADDRESS},treasury,8453"]
    assert book.text.splitlines() == rows
    assert [note.rpartition(": ")[2] for note in book.notes] == [
        "grants.",
        "ops_base.",
        "payout_day.",
    ]
    assert f"{OTHER},grants,10" in export_entries([memory], ExportFormat.SAFE, chain="oeth").text
    back = read_table("book.csv", book.text.encode()).rows
    assert [row.request.key for row in back] == ["payroll arbitrum", "treasury base"]


@pytest.mark.parametrize(
    ("key", "note", "chain", "row", "said"),
    [
        ("gnosis_safe", "", "ethereum", "gnosis_safe,1", ""),
        ("gnosis_safe", "", None, "", "no chain is named"),
        ("gnosis_safe_base", "", None, "gnosis_safe,8453", ""),
        ("treasury_base", "", "ethereum", "treasury,8453", ""),
        ("base_fee_recipient", "", "ethereum", "base_fee_recipient,1", "mentions another chain"),
        ("base_treasury", "", None, "base_treasury,8453", "how the key begins"),
        ("optimism_grants", "on Ethereum mainnet", "base", "optimism_grants,1", "the note says"),
        ("bridge_to_base", "", None, "", "no chain is named"),
        ("treasury_base", "on Arbitrum", None, "", "more than one chain"),
        ("vault", "chain: Base or Ethereum", "base", "", "more than one chain"),
    ],
)
def test_a_safe_address_book_names_every_chain_that_it_infers(key, note, chain, row, said):
    book = export_entries([view([entry(key, ADDRESS, note=note)])], ExportFormat.SAFE, chain=chain)
    assert book.text.splitlines()[1:] == ([f"{ADDRESS},{row}"] if row else [])
    assert [said in each and key in each for each in book.notes] == ([True] if said else [])


def test_a_safe_address_book_leaves_out_what_is_superseded():
    links = [Link(relation=Relation.SUPERSEDES, entry_id="first_base")]
    memory = view([entry("first_base", ADDRESS), entry("second_base", OTHER, links=links)])
    book = export_entries([memory], ExportFormat.SAFE)
    assert book.text.splitlines()[1:] == [f"{OTHER},second,8453"]
    assert book.notes == ["Left out, because another entry supersedes it: first_base."]
