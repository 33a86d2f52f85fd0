import json
from datetime import date, datetime, time, timedelta

import pytest

from orgmem.domain.entries import Kind
from orgmem.domain.requests import Delete, Save
from orgmem.intake import UnreadableFile
from orgmem.intake.tables import is_table, read_table
from tests.intake.samples import ADDRESS, rewritten, xlsx

FACTS = {"wallet_a": ADDRESS, "agent": "007", "fees": "monthly, in arrears"}
ROWS = [list(pair) for pair in FACTS.items()]
BODY = f'wallet_a,{ADDRESS}\nagent,007\nfees,"monthly, in arrears"\n'
CLEAN = "key,value\n" + BODY
RECORDS = [{"key": key, "value": value} for key, value in FACTS.items()]
SHEET = "xl/worksheets/sheet1.xml"


def read(data, name="facts.csv"):
    return read_table(name, data if isinstance(data, bytes) else data.encode())


def facts(data, name="facts.csv"):
    rows = read(data, name).rows
    assert [row.problem for row in rows if row.problem] == []
    return {row.request.key: row.request.value for row in rows}


def problems(data, name="facts.csv"):
    return {row.where: row.problem for row in read(data, name).rows if row.problem}


def joined(template, header):
    return "\n".join([header, *(template.format(*row) for row in ROWS)])


VARIANTS = {
    "clean.csv": CLEAN,
    "BOM AND CRLF.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "unicode text.txt": joined("{}\t{}", "key\tvalue").encode("utf-16"),
    "big-endian.csv": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "mapping.yaml": "".join(f"{key}: {value}\n" for key, value in FACTS.items()),
    "records.yml": "".join(f"- key: {key}\n  value: {value}\n" for key, value in FACTS.items()),
    "flat.toml": f'wallet_a = {ADDRESS}\nagent = "007"\nfees = "monthly, in arrears"',
    "old mac.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": joined("{};{}", "key;value"),
    "pipes.csv": joined("{}|{}", "key|value"),
    "tabs.tsv": joined("{}\t{}", "key\tvalue"),
    "tabs.txt": joined("{}\t{}", "key\tvalue"),
    "hint.csv": joined("{}^{}", "sep=^\nkey^value"),
    "synonyms.csv": " Name ,VALUE \n" + BODY,
    "german.csv": joined("{};{}", "Schlüssel;Wert"),
    "no header.csv": BODY,
    "no header, semicolons.csv": joined("{};{}", "")[1:],
    "no header, title.csv": "Team facts\n\n" + BODY,
    "swapped.csv": joined('"{1}",{0}', "value,key"),
    "extra columns.csv": joined('n,{},"{}",ok', "name,key,value,remarks"),
    "row numbers.csv": joined('0,{},"{}"', ",key,value"),
    "empty columns.csv": joined(',{},,"{}",', ",key,,value,"),
    "empty rows.csv": "\n,\n" + CLEAN.replace("\n", "\n  \n,,\n"),
    "title.csv": "Facts, as of March\n\n" + CLEAN,
    "comments.csv": "# Exported today, by us\n" + CLEAN + "# the end\n",
    "padded.csv": joined('  {} ,  "{}"  ', "key , value"),
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "two files in one.csv": CLEAN + CLEAN,
    "qualified.csv": joined('{},"{}",ops', "Wallet Name,Wallet Address,Team"),
    "remarks in the header.csv": "config_key,Value (required)\n" + BODY,
    "placeholder header.csv": "Column1,Column2\n" + CLEAN,
    "joined, with marks.csv": CLEAN + "\ufeffKey,Value\n" + BODY,
    "total.csv": CLEAN + "Total,3\n",
    "no header, total.csv": BODY + "TOTAL:,\n",
    "printed.csv": joined("| {} | {} |", "| key | value |\n|---|:--|"),
    "kept zeros.csv": CLEAN.replace("007", '="007"'),
    "pairs on stdin": json.dumps(ROWS),
    "wrapped pairs.json": json.dumps({"data": ROWS}),
    "wrapped loosely.json": json.dumps(
        {"v": 1, "facts": [{"term": k, "text": v} for k, v in ROWS]}
    ),
    "object.json": json.dumps(FACTS),
    "array.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "entries": RECORDS}),
    "pairs.json": json.dumps(ROWS),
    "nested.json": json.dumps({key: {"value": value} for key, value in FACTS.items()}),
    "synonyms.json": json.dumps([{"Value": v, "Name": k, "id": 1} for k, v in FACTS.items()]),
    "lines.jsonl": "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
    "array.jsonl": json.dumps(RECORDS, indent=2),
    "single members.ndjson": "\n".join(json.dumps({k: v}) for k, v in FACTS.items()),
    "stdin": json.dumps(RECORDS),
    "clean.xlsx": xlsx([["key", "value"], *ROWS]),
    "workbook.csv": xlsx([["key", "value"], *ROWS]),
    "no header.xlsx": xlsx(ROWS, [["Read me"]]),
    "offset.xlsx": xlsx([["Facts"], [], [None, "Name", "Value"], *([None, *r] for r in ROWS)]),
    "padded.xlsx": xlsx([["key ", " value"], *([f" {k}", f"{v}\xa0"] for k, v in ROWS)]),
    "sheets.xlsx": xlsx([["Notes"]], [["key", "value"], ROWS[0]], [["key", "value"], *ROWS[1:]]),
    "false size.xlsx": rewritten(xlsx(ROWS), SHEET, lambda xml: xml.replace(b"A1:B3", b"A1:A1")),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_an_ordinary_variant_gives_the_same_entries_as_the_clean_file(name):
    data = VARIANTS[name]
    assert facts(data, name) == FACTS
    assert is_table(name, data if isinstance(data, bytes) else data.encode())


def test_quoted_values_stay_exact():
    text = 'key,value\na,"  one\r\n\n""two"" "\nb,5" disk\nc,\'@here\' is banned\nd,=1+1'
    assert facts(text) == {
        "a": '  one\r\n\n"two" ',
        "b": '5" disk',
        "c": "'@here' is banned",
        "d": "=1+1",
    }


def test_an_entry_that_resembles_a_total_or_a_header_stays_an_entry():
    assert facts("key,value\na,1\ntotal,2") == {"a": "1", "total": "2"}
    assert facts("key,value\nTotal,2\nSum,see Dune") == {"Total": "2", "Sum": "see Dune"}
    assert list(facts(f"chain,Base\nops,{ADDRESS}\nfee,5")) == ["chain", "ops", "fee"]
    assert facts('key,value\na,"#N/A"\nb,1E+18') == {"a": "#N/A", "b": "1E+18"}


def test_json_numbers_stay_as_typed():
    text = f'{{"a": 1.10, "b": {"9" * 5000}, "c": 1e3, "d": true, "e": [1.50, "é", {{"f": null}}]}}'
    assert facts(text, "f.json") == {
        "a": "1.10",
        "b": "9" * 5000,
        "c": "1e3",
        "d": "true",
        "e": '[1.50, "é", {"f": null}]',
    }


def test_a_json_object_is_one_entry_only_if_it_says_so():
    assert facts('{"key": "a", "value": "b"}', "f.json") == {"a": "b"}
    assert facts('{"name": "a", "url": "b"}', "f.json") == {"name": "a", "url": "b"}
    assert facts('{"signers": [{"name": "a", "address": "b"}]}', "f.json") == {"signers a": "b"}


def test_spreadsheet_cells_read_as_they_show_and_are_never_rounded():
    cases = [
        ((7, "000"), "007"),
        ((1.1, "0.00"), "1.10"),
        ((1.256, "0.0"), "1.256"),
        ((0.05, "0%"), "5%"),
        ((-1200, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)'), "-$1,200.00"),
        ((12.5, "#,##0.00\\ [$€-407]"), "12.50 €"),
        ((30, '0 "days"'), "30 days"),
        ((123456789012345, "0.00E+00"), "123456789012345"),
        (0.1 + 0.2, "0.3"),
        (1e-7, "0.0000001"),
        (0, "0"),
        (False, "FALSE"),
        (date(2027, 3, 4), "2027-03-04"),
        (datetime.fromisoformat("2027-03-04 09:30"), "2027-03-04 09:30"),
        (time(9, 30), "09:30"),
        (timedelta(hours=36), "36:00:00"),
        (" one_x000D_\ntwo\n", " one\r\ntwo\n"),
    ]
    book = xlsx([["key", "value"], *([f"k{at}", cell] for at, (cell, _) in enumerate(cases))])
    assert list(facts(book).values()) == [shown for _, shown in cases]


def test_a_formula_gives_its_saved_result():
    book = xlsx([["key", "value"], ["plain", "a"], ["sum", "=1+2"]])
    calculated = rewritten(book, SHEET, lambda xml: xml.replace(b"<v></v>", b"<v>3</v>"))
    assert facts(calculated) == {"plain": "a", "sum": "3"}


def test_spreadsheet_cells_that_cannot_be_trusted_spoil_only_their_row():
    cells = ["=1+2", "#N/A", 12345678901234567890, (5551234, "000-0000")]
    rows = [[f"k{at}", cell] for at, cell in enumerate(cells)]
    found = problems(xlsx([["key", "value", "remarks"], *rows, ["fine", "yes", "#REF!"]]))
    assert list(found) == ["row 2", "row 3", "row 4", "row 5"]
    for problem, cause in zip(found.values(), ["formula", "error", "15", "mask"], strict=True):
        assert cause in problem


def test_what_was_passed_over_is_noted():
    entries = [["Facts"], ["key", "value", "remarks"], ["a", "b"]]
    table = read(xlsx([["Read me"]], entries, [["key", "value"], ["c", "d"]], hidden=[3]))
    assert [row.where for row in table.rows] == ["sheet 2, row 3"]
    assert table.notes == [
        "Passed over as titles, comments or totals: sheet 2, row 1.",
        "Not imported: sheet 1, which has no header.",
        "Not imported: sheet 3, which is hidden.",
    ]


def test_optional_columns_set_an_entrys_attributes():
    rows = read("Key,Value,Kind,Pinned,Protected,Review date\na,b,Rule.,YES,0,4 Mar 2027\nc,d").rows
    assert [row.request for row in rows] == [
        Save("a", "b", Kind.RULE, pinned=True, protected=False, review_on=date(2027, 3, 4)),
        Save("c", "d"),
    ]


@pytest.mark.parametrize("column", ["expected_revision", "Expected Revision", "revision"])
def test_a_change_file_names_the_revisions_that_it_expects(column):
    text = f"action,key,value,{column},pinned\nupdate,a,b,2\nDelete,c,,1\nadd,d,e\nupdate,f,,,yes"
    assert [row.request for row in read(text).rows] == [
        Save("a", "b", expect_revision=2),
        Delete("c", expect_revision=1),
        Save("d", "e", expect_revision=0),
        Save("f", pinned=True),
    ]


@pytest.mark.parametrize(
    "dates",
    ["04/03/2027 25/03/2027", "3/4/2027 3/25/2027", "4.3.2027 25.3.2027", "46450 2027/03/25"],
)
def test_review_dates_are_read_in_the_order_that_their_column_shows(dates):
    rows = read("key,value,review\na,b,{}\nc,d,{}".format(*dates.split())).rows
    assert [row.request.review_on for row in rows] == [date(2027, 3, 4), date(2027, 3, 25)]


def test_an_exports_revision_is_not_an_expectation():
    assert read("key,value,revision\na,b,7").rows[0].request == Save("a", "b")


@pytest.mark.parametrize(
    ("name", "text", "where", "cause"),
    [
        ("f.csv", "key,value\na,XYZZY, and more", "row 2", "double quotes"),
        ("f.csv", "key,value,\na,XYZZY, and more", "row 2", "double quotes"),
        ("f.csv", "a,b\nc,XYZZY, and more", "row 2", "double quotes"),
        ("f.csv", "key,team,value,remarks\na,XYZZY,ok", "row 2", "fewer cells"),
        ("f.csv", 'key,value\na,"1\n2"\n\nXYZZY', "row 4", "no value"),
        ("f.csv", "key,value\n,XYZZY", "row 2", "no key"),
        ("f.csv", "a,XYZZY\nkey,value\nz,y", "row 1", "above the header"),
        ("f.csv", "XYZZY\na,b", "row 1", "no value"),
        ("f.csv", "key,value,kind\na,b,XYZZY", "row 2", "kind must be"),
        ("f.csv", "key,value,pinned\na,b,XYZZY", "row 2", "yes, no"),
        ("f.csv", "key,value,action\na,b,XYZZY", "row 2", "action must be"),
        ("f.csv", "key,value,action\nXYZZY,,update", "row 2", "no value"),
        ("f.csv", "key,value,expected revision\na,b,XYZZY", "row 2", "whole number"),
        ("f.csv", "key,value,review\na,XYZZY,03/04/2027", "row 2", "YYYY-MM-DD"),
        ("f.csv", "key,value\nXYZZY,#REF!", "row 2", "spreadsheet error"),
        ("f.csv", "key;value\nXYZZY;9,87654E+18", "row 2", "rounded"),
        ("f.json", '{"XYZZY": null}', "item 1", "no value"),
        ("f.json", '["XYZZY"]', "item 1", "must be an object"),
        ("f.json", '[{"key": "a", "value": "XYZZY", "value": "b"}]', "item 1", "Two of its"),
        ("f.jsonl", '{"key": "a", "value": "b"}\n\n{"key": XYZZY', "line 3", "not valid JSON"),
    ],
)
def test_a_doubtful_row_is_named_with_its_cause_and_not_quoted(name, text, where, cause):
    found = problems(text, name)
    assert list(found) == [where]
    assert cause in found[where]
    assert "xyzzy" not in found[where].lower()


def test_rows_that_disagree_about_a_key_are_all_refused():
    assert problems("key,value\nMain Chain,a\nother,b\nmain-chain,c") == {
        "row 2": "Its key is also in row 4. Keep one of them.",
        "row 4": "Its key is also in row 2. Keep one of them.",
    }
    assert list(problems('{"a": "1", "a": "2"}', "f.json")) == ["item 1", "item 2"]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("f.csv", "key,value\n", "no entries"),
        ("f.json", "[]", "no entries"),
        ("f.json", '{"entries": []}', "no entries"),
        ("stdin", "[]\n", "no entries"),
        ("f.csv", "Foo,XYZZY\na,b\nc,d", "whether row 1 is a header"),
        ("f.csv", f"Account,XYZZY\nOps,{ADDRESS}\nFees,{ADDRESS}", "whether row 1 is a header"),
        ("f.csv", "0,1\na,XYZZY", "whether row 1 is a header"),
        ("f.csv", "XYZZY\nb\n", "No column of keys"),
        ("f.csv", "a,XYZZY,c\nd,e,f", "which of the 3 columns of row 1"),
        ("f.csv", "Name,XYZZY\na,b", "whether row 1 is a header"),
        ("f.csv", "https://example.com,XYZZY", "looks like values"),
        ("f.csv", "a;1,5\nXYZZY;2,5", "separates the columns"),
        ("f.csv", "key,value,Value\na,b,XYZZY", "could be the value"),
        ("f.csv", 'key,value\na,"XYZZY\nb,c', "In row 2, a cell opens with a double quote"),
        ("f.csv", 'key,value\na,"XYZZY" he said', "In row 2"),
        ("f.json", '{"a": "b",\n "XYZZY"}', "line 2"),
        ("f.yaml", "a: b\nc: [XYZZY\nd: e", "not valid YAML, at line 3"),
        ("f.toml", "a = 1\nb = XYZZY", "not valid TOML, at line 2"),
        ("f.json", '"XYZZY"', "must be an object"),
        ("f.xlsx", xlsx(ROWS, ROWS), "No sheet has a header"),
        ("f.md", "XYZZY: a", "a document"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_an_ambiguous_file_is_refused_with_its_cause_and_not_quoted(name, data, cause):
    with pytest.raises(UnreadableFile, match=cause) as refusal:
        read(data, name)
    assert "XYZZY" not in str(refusal.value)
