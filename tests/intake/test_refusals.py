import struct
from contextlib import suppress
from random import Random

import pytest

from orgmem.intake import MAX_FILE_BYTES, UnreadableFile, find_candidates
from orgmem.intake.documents import read_document
from orgmem.intake.tables import is_table, read_table
from tests.intake.samples import docx_file, pdf, rewritten, xlsx

BOOK, WORD = xlsx([["key", "value"], ["a", 1.5]]), docx_file("a: b")
SHEET, BODY = "xl/worksheets/sheet1.xml", "word/document.xml"
PICTURE = b"q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI Q "
SIGN_IN = b'\n<!DOCTYPE html><html lang="en-US"><title>Slack</title></html>'


async def take_in(name, data):
    if is_table(name, data):
        return read_table(name, data)
    return await find_candidates(await read_document(name, data))


def declaring(archive, part, size):
    """The archive with a false size for one part in its directory."""
    at = archive.rindex(part.encode()) - 22
    return archive[:at] + struct.pack("<I", size) + archive[at + 4 :]


def far_rows(xml):
    rows = b"".join(b'<row r="%d"><c r="XFD%d"/></row>' % (n, n) for n in range(3, 1_000))
    return xml.replace(b"</sheetData>", rows + b"</sheetData>")


def laughs(text):
    levels = (f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(12))
    return "\n".join([f"a0: &a0 {text}", *levels]).encode()


REFUSED = {
    "large.csv": (lambda: b"a" * (MAX_FILE_BYTES + 1), "10 MB"),
    "empty.csv": (lambda: b"\xef\xbb\xbf \n", "empty"),
    "empty.pdf": (lambda: b"", "empty"),
    "blank.docx": (lambda: docx_file(" "), "no text"),
    "latin.csv": (lambda: "key,value\ncafé,a".encode("cp1252"), "UTF-8"),
    "wide.txt": (lambda: "a: b".encode("utf-32"), "UTF-8"),
    "unmarked.csv": (lambda: "key,value\na,b".encode("utf-16-le"), "UTF-8"),
    "sign-in.pdf": (lambda: SIGN_IN, "files:read"),
    "sign-in.csv": (lambda: SIGN_IN, "files:read"),
    "old.xls": (lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Save it as .xlsx"),
    "photo.png": (lambda: b"\x89PNG", "cannot be read"),
    "renamed.xlsx": (lambda: b"key,value\na,b", "not a real xlsx"),
    "cut.xlsx": (lambda: BOOK[:-100], "damaged"),
    "broken.docx": (lambda: rewritten(WORD, BODY, lambda xml: xml[:-50]), "damaged"),
    "cut.pdf": (lambda: pdf("a: b")[:200], "damaged"),
    "locked.pdf": (lambda: pdf("a: b", password="open"), "encrypted"),
    "scanned.pdf": (lambda: pdf(PICTURE, PICTURE + b"BT /F1 9 Tf (Page 2) Tj ET"), "scanned"),
    "bomb.pdf": (lambda: pdf(b" " * 5_000_000), "too much"),
    "many bombs.pdf": (lambda: pdf(*[b" " * 4_000_000] * 6), "too much"),
    "tiny and slow.pdf": (lambda: pdf(b"q Q " * 500_000), "too much"),
    "tiny and slow.xlsx": (lambda: rewritten(BOOK, SHEET, lambda _: b"<c/>" * 900_000), "zip bomb"),
    "bomb.docx": (lambda: declaring(WORD, BODY, 2**31), "zip bomb"),
    "bomb.xlsx": (lambda: declaring(BOOK, SHEET, 2**31), "zip bomb"),
    "understated.xlsx": (lambda: declaring(BOOK, SHEET, 10), "damaged"),
    "tags.docx": (lambda: rewritten(WORD, BODY, lambda _: b"<p/>" * 2_000_001), "zip bomb"),
    "entities.xlsx": (lambda: rewritten(BOOK, SHEET, lambda _: b'<!ENTITY a "b">'), "zip bomb"),
    "wide.xlsx": (lambda: rewritten(BOOK, SHEET, far_rows), "1,000,000 cells"),
    "deep.json": (lambda: b"[" * 100_000, "nested"),
    "deep value.json": (lambda: b'{"a":' + b"[" * 40 + b"]" * 40 + b"}", "nested"),
    "deep.yaml": (lambda: b"- " * 100_000, "nested"),
    "deep.toml": (lambda: b"a." * 100_000 + b"a = 1", "nested"),
    "aliases.yaml": (lambda: laughs("x"), "1,000,000 cells"),
    "long aliases.yaml": (lambda: laughs("x" * 5_000), "expand to too much"),
    "circle.yaml": (lambda: b"a: &a [*a]", "inside it"),
    "wide.json": (lambda: b"[" + b"1," * 1_000_001 + b"1]", "1,000,000 cells"),
    "long.jsonl": (lambda: b"{}\n" * 50_001, "50,000 rows"),
    "long.md": (lambda: b"a" * 1_000_001, "1,000,000 characters"),
    "dense.md": (lambda: b"a: b\n" * 5_001, "too many to review"),
}


@pytest.mark.parametrize("name", REFUSED)
async def test_a_file_that_cannot_be_read_is_refused_with_its_cause(name):
    build, cause = REFUSED[name]
    with pytest.raises(UnreadableFile, match=cause):
        await take_in(name, build())


async def test_random_damage_never_crashes_a_reader_or_reaches_the_log(caplog):
    random = Random(1)

    def damage(data):
        at = random.randrange(len(data))
        return data[:at] + random.choice([b"", b"0", b'"', b"[", b"\n"]) + data[at + 1 :]

    page = pdf("a: b")
    for _ in range(25):
        for name, data in {
            "f.csv": damage(b'key,value,review\na,"b",2027-03-04'),
            "f.json": damage(b'[{"key":"a","value":[1]}]'),
            "f.yaml": damage(b"a: &a\n  b: [1, {c: d}]\ne:\n  <<: *a"),
            "f.toml": damage(b'[a]\nb = [0x1f, {c = "d"}]'),
            "f.md": damage(b"# A\n| a | b |\n|-|-|\n| c | [d](e) |\n- f:\n  - g: h"),
            "f.xlsx": rewritten(BOOK, SHEET, damage),
            "f.pdf": damage(page),
        }.items():
            with suppress(UnreadableFile):
                await take_in(name, data)
    assert not [record for record in caplog.records if record.name.startswith("pypdf")]
