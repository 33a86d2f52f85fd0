from hashlib import sha256

import docx
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn

from orgmem.domain.entries import Source, SourceKind
from orgmem.intake import Candidate, find_candidates, shortlist
from orgmem.intake.documents import read_document
from orgmem.intake.tables import is_table
from tests.intake.samples import ADDRESS, docx_file, pdf, rewritten, saved

PROSE = "Submit receipts within thirty days."
FACTS = {"treasury_wallet": ADDRESS, "quorum": "3 of 5", "expenses": PROSE}
PLAIN = f"Treasury\nTreasury wallet: {ADDRESS}\nQuorum: 3 of 5\n\nExpenses\n{PROSE}"
MARKDOWN = f"""# Handbook
## Treasury
- [x] **Treasury wallet:** `{ADDRESS}` <!-- checked -->
<!--
Old wallet: retired
-->

| Thing | What it is |
| --- | :-: |
| Quorum | 3 of 5 |

## 2. Expenses

{PROSE}
"""
HANDBOOKS = {
    "handbook.md": MARKDOWN.encode(),
    "WINDOWS.MD": ("\ufeff" + MARKDOWN.replace("\n", " \r\n")).encode(),
    "handbook.txt": PLAIN.encode(),
    "underlined.txt": PLAIN.replace("Expenses\n", "Expenses\n--------\n\n").encode(),
    "handbook.pdf": pdf(*PLAIN.split("\n\n")),
    "narrow.pdf": pdf(
        f"Treasury wallet:\n{ADDRESS[:25]}\n{ADDRESS[25:]}\nPage 1 of 2",
        f"Quorum: 3 of 5\nExpenses\n{PROSE}",
    ),
    "wide table.md": MARKDOWN.replace("| Thing | What it is |", "| Note | Value | Key |")
    .replace("| Quorum | 3 of 5 |", "| agreed | ~~2 of 5~~ 3 of 5 | Quorum |")
    .encode(),
    "handbook.docx": docx_file(
        ("Heading 1", "Treasury"),
        ("List Bullet", f"Treasury wallet: {ADDRESS}."),
        [["Name", "Value"], ["Quorum", "3 of 5"]],
        ("Heading 1", "Expenses"),
        PROSE,
    ),
}


async def offered(data, name="handbook.md"):
    document = await read_document(name, data if isinstance(data, bytes) else data.encode())
    return {found.key: found.value for found in (await find_candidates(document)).candidates}


@pytest.mark.parametrize("name", HANDBOOKS)
async def test_a_handbook_offers_the_same_facts_in_every_format(name):
    assert not is_table(name, HANDBOOKS[name])
    assert await offered(HANDBOOKS[name], name) == FACTS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Docs: https://example.com/a:b", {"docs": "https://example.com/a:b"}),
        ("https://example.com\nwe meet at 10:30 daily", {}),
        ("決算月：3月", {"決算月": "3月"}),
        ("Fees: paid monthly\nin arrears\nChain: Base", {"fees": "paid monthly in arrears"}),
        (f"Wallet: {ADDRESS}\nask before use", {"wallet": ADDRESS}),
        ("Quorum: 3 of 5\n12", {"quorum": "3 of 5"}),
        ("Signers:\n• one\n• two\nThat is all.", {"signers": "• one\n• two"}),
        ("Signers:\n\n- one\n- two\n\nThat is all.", {"signers": "- one\n- two"}),
        ("```\nport: 80\n# not a heading\n```", {}),
        ("# A\nOwner: ops\n# B\nOwner: finance", {"a_owner": "ops", "b_owner": "finance"}),
        ("Owner: ops\nOwner: finance\nowner: ops", {"owner": "ops", "owner_2": "finance"}),
        ("| a \\| b | c<br>d |\n| three | columns | here |", {"a_b": "c\nd"}),
        ("# History\n" + "A long story. " * 100, {"history": ("A long story. " * 100).strip()}),
        ("# History\n" + "A long story. " * 1_000, {}),
        ("---\ntitle: Notes\n---\nimport Tabs from '@theme/Tabs';\n{/* Old: x */}", {}),
    ],
)
async def test_facts_are_offered_whole_and_only_where_the_layout_shows_them(text, expected):
    assert await offered(text + "\n\n# End\nChain: Base") == expected | {"chain": "Base"}


async def test_what_the_guard_refuses_is_counted_and_not_offered():
    text = "Chain: Base\nDatabase: postgres://app:" + "Zk8" * 5 + "@db.internal/prod"
    found = await find_candidates(await read_document("notes.txt", text.encode()))
    assert (found.candidates, found.withheld) == ((Candidate("chain", "Base"),), 1)


async def test_a_section_is_withheld_with_the_secret_in_its_table():
    text = f"# Office\nAsk at the desk.\n\n| Wifi password | {'Zk8' + 'q!x74Lm'} |\n| Floor | 3 |"
    assert await offered(text) == {"floor": "3"}


async def test_a_models_candidates_are_held_to_the_same_limits():
    drawn = [Candidate("Main Chain", "Base"), Candidate("?", "a"), Candidate("big", "a" * 20_000)]
    found = await shortlist(drawn * 2)
    assert (found.candidates, found.withheld) == ((Candidate("main_chain", "Base"),), 2)


async def test_only_the_name_and_the_hash_go_with_a_saved_fact():
    document = await read_document("/home/private/handbook.txt", PLAIN.encode())
    digest = sha256(PLAIN.encode()).hexdigest()
    assert document.source == Source(kind=SourceKind.FILE, reference="handbook.txt", sha256=digest)


async def test_tracked_changes_read_as_accepted():
    tracked = (
        b"<w:t>Quorum: </w:t></w:r><w:del><w:r><w:delText>2</w:delText></w:r></w:del>"
        b"<w:ins><w:r><w:t>3</w:t></w:r></w:ins><w:r><w:t> of 5</w:t>"
    )
    file = rewritten(
        docx_file("x"), "word/document.xml", lambda xml: xml.replace(b"<w:t>x</w:t>", tracked)
    )
    assert await offered(file) == {"quorum": "3 of 5"}


@pytest.mark.parametrize(
    ("shown", "value"),
    [("here", "here (https://example.com/)"), ("example.com", "example.com")],
)
async def test_a_link_in_word_keeps_its_address(shown, value):
    document = docx.Document()
    rid = document.part.relate_to("https://example.com/", RELATIONSHIP_TYPE.HYPERLINK, True)
    run = document.add_paragraph("Dashboard: ").add_run(shown).element
    link = OxmlElement("w:hyperlink", {qn("r:id"): rid})
    run.addprevious(link)
    link.append(run)
    assert await offered(saved(document.save)) == {"dashboard": value}


async def test_pages_without_text_are_pointed_out():
    document = await read_document("mixed.pdf", pdf(PLAIN, b""))
    assert document.notes == ["1 of 2 pages have little or no text; pictures are not read."]


async def test_hidden_and_struck_out_words_are_not_offered():
    document = docx.Document()
    paragraph = document.add_paragraph("Main chain: ")
    paragraph.add_run("Ethereum ").font.strike = True
    paragraph.add_run("Solana ").font.hidden = True
    paragraph.add_run("Base").font.strike = False
    assert await offered(saved(document.save), "handbook.docx") == {"main_chain": "Base"}


async def test_a_link_that_a_page_folded_is_never_offered_cut_short():
    found = await offered(pdf("Dashboard: https://example.com/queries/12\n345/volume"), "a.pdf")
    assert found["dashboard"].endswith("345/volume")
