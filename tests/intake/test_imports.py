import csv
from datetime import date
from hashlib import sha256

import pytest
from openpyxl import Workbook
from openpyxl.comments import Comment
from openpyxl.styles import Font

from orgmem.domain.cards import Unchanged, WarningKind
from orgmem.domain.entries import Kind, Source, SourceKind
from orgmem.domain.errors import InvalidInput, MemoryFull, ModelFailed, RevisionConflict
from orgmem.domain.requests import Delete, Save
from orgmem.domain.scopes import ORG
from orgmem.intake import (
    Candidate,
    ColumnsUnclear,
    ExportFormat,
    Outcome,
    edit_row,
    export_audit,
    export_entries,
    preview_import,
    propose_import,
    shortlist,
)
from tests.intake.samples import ADDRESS, OTHER, saved
from tests.workspace import MEMBER, save

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9" * 2


async def preview(session, text, name="facts.csv", **options):
    return await preview_import(session, name, text.encode(), ORG, **options)


async def confirm(session, previewed, **options):
    card = await propose_import(session, previewed, **options)
    return await session.proposals.confirm(card.proposal.id, override_protection=True)


async def stored(session, scope=ORG):
    return {entry.key: entry.value for entry in (await session.read.view(scope)).entries}


async def test_a_preview_gives_each_rows_outcome_and_one_confirmation_saves_them(operator):
    before = {"same": "a", "edited": "b", "gone": "c"}
    await operator.write.apply([Save(*pair) for pair in before.items()], ORG)
    text = "key,value,action\nNew One,007\nsame,a\nedited,z\ngone,,delete"
    previewed = await preview(operator, text, "private/facts.csv")
    assert [(row.where, row.key, row.outcome) for row in previewed.rows] == [
        ("row 2", "new_one", Outcome.NEW),
        ("row 3", "same", Outcome.UNCHANGED),
        ("row 4", "edited", Outcome.UPDATE),
        ("row 5", "gone", Outcome.DELETE),
    ]
    assert previewed.summary == "1 new, 1 update, 1 unchanged, 1 delete"
    assert await stored(operator) == before

    await confirm(operator, previewed)
    assert await stored(operator) == {"new_one": "007", "same": "a", "edited": "z"}
    digest = sha256(text.encode()).hexdigest()
    source = Source(kind=SourceKind.FILE, reference="facts.csv", sha256=digest)
    assert (await operator.read.get("edited")).sources == (source,)


async def test_importing_a_file_again_changes_nothing(operator):
    await confirm(operator, await preview(operator, "a,b"))
    again = await preview(operator, "a,b", "copy.csv")
    assert not again.has_changes
    assert isinstance(await propose_import(operator, again), Unchanged)


async def test_refused_rows_block_the_import_until_they_are_left_out(operator):
    rows = ["fine,yes", f"ci,{SECRET}", f"{SECRET},x", f"{SECRET}z,,delete", f"big,{'a ' * 9000}"]
    previewed = await preview(operator, "\n".join(["key,value,action", *rows, "lonely"]))
    assert [row.key for row in previewed.refused] == [None, None, None, "big", None]
    with pytest.raises(InvalidInput, match="Row 3: This can't be saved") as blocked:
        await propose_import(operator, previewed)
    assert SECRET[4:].lower() not in f"{previewed!r} {blocked.value}".lower()
    assert await stored(operator) == {}

    await confirm(operator, previewed, skip_refused=True)
    assert await stored(operator) == {"fine": "yes"}


async def test_a_file_of_only_refused_rows_is_an_error_even_when_they_are_left_out(operator):
    previewed = await preview(operator, "key,value\nlonely")
    with pytest.raises(InvalidInput, match="Row 2: It has no value"):
        await propose_import(operator, previewed, skip_refused=True)


async def test_a_secret_in_the_files_name_is_refused(operator):
    with pytest.raises(InvalidInput, match="Rename it"):
        await preview(operator, "a,b", f"{SECRET}.csv")


async def test_an_import_may_fill_the_scope_but_not_overflow_it(operator):
    rows = [f"fact {number},{number}" for number in range(51)]
    with pytest.raises(MemoryFull, match="ORGMEM_MAX_ENTRIES"):
        await propose_import(operator, await preview(operator, "\n".join(rows)))
    await confirm(operator, await preview(operator, "\n".join(rows[:50])))
    assert len(await stored(operator)) == 50


async def test_a_change_file_is_refused_where_memory_is_not_as_it_expects(operator):
    await operator.write.apply([Save(key, "old") for key in "abc"], ORG)
    rows = ["update,a,new,1", "delete,b,,2", "create,c,new", "update,d,new", "delete,e"]
    previewed = await preview(operator, "\n".join(["action,key,value,expected_revision", *rows]))
    assert [row.key for row in previewed.refused] == ["b", "c", "d", "e"]
    assert "revision 2 was expected" in previewed.refused[0].cause


async def test_a_row_previewed_as_new_never_overwrites(operator):
    previewed = await preview(operator, "a,from the file\nb,too")
    await operator.write.apply([Save("a", "saved meanwhile")], ORG)
    with pytest.raises(RevisionConflict):
        await propose_import(operator, previewed)
    assert await stored(operator) == {"a": "saved meanwhile"}


@pytest.mark.parametrize("file_format", [ExportFormat.JSON, ExportFormat.CSV])
async def test_an_export_restores_a_memory_that_has_changed_since(operator, file_format):
    async def contents():
        entries = (await operator.read.view()).entries
        return [entry.content.model_dump(exclude={"sources"}) for entry in entries]

    rule = Save(
        "a",
        "=1\r\n ",
        Kind.RULE,
        pinned=True,
        protected=True,
        review_on=date(2030, 1, 2),
        note="-x",
    )
    await operator.write.apply([rule, Save("b", "'@é")], ORG)
    before, text = await contents(), export_entries([await operator.read.view()], file_format).text
    changes = [Delete("a"), Save("b", "other", pinned=True, review_on=date(2031, 1, 1))]
    await operator.write.apply(changes, ORG, override_protection=True)
    await confirm(operator, await preview(operator, text, "memory" + file_format.suffix))
    assert await contents() == before


async def test_an_export_of_several_scopes_does_not_spill_one_into_another(org):
    member = await org.member(MEMBER)
    await save(member, "editor", "any")
    await save(member, "editor", "mine", member.personal_scope)
    text = export_entries(
        await member.read.for_export([ORG, member.personal_scope]), ExportFormat.JSON
    ).text
    previewed = await preview(member, text, "memory.json")
    assert [row.outcome for row in previewed.rows] == [Outcome.UNCHANGED, Outcome.REFUSED]
    assert "another memory" in previewed.refused[0].cause


RETIRED = f"# In use\nPayroll: {ADDRESS}\n# Compromised on Base\nTreasury: {OTHER}"


async def test_what_a_file_calls_compromised_is_saved_only_if_ticked_and_then_with_the_warning(
    operator,
):
    previewed = await preview(operator, RETIRED, "wallets.md", unseen=True)
    assert previewed.summary == "1 new, 1 not ticked"
    assert [request.key for request in previewed.requests] == ["payroll"]
    await confirm(operator, previewed.with_only(["base treasury"]))
    assert (await operator.read.get("base_treasury")).note == "Compromised on Base"


async def test_a_model_cannot_drop_a_warning_and_is_not_asked_when_nobody_would_check(operator):
    async def draw(_):
        return await shortlist([Candidate("our treasury", OTHER)])

    async def fail(_):
        raise ModelFailed("It is down.")

    [row] = (await preview(operator, RETIRED, "wallets.md", draw=draw)).rows
    assert (row.key, row.note, row.ticked) == ("our_treasury_base", "Compromised on Base", False)
    for options, why in (({"draw": draw, "unseen": True}, "not asked"), ({"draw": fail}, "down")):
        previewed = await preview(operator, RETIRED, "wallets.md", **options)
        assert previewed.rows[0].key == "payroll"
        assert why in previewed.notes[0]


async def test_a_malformed_address_warns_in_the_preview_and_is_not_saved_unseen(operator):
    text = f"name,address\nShort,{ADDRESS[:-1]}\nFine,{OTHER}"
    short, _ = (await preview(operator, text)).rows
    assert [warning.kind for warning in short.warnings] == [WarningKind.MALFORMED]
    assert "malformed" in (await preview(operator, text, unseen=True)).unticked[0].cause
    await confirm(operator, await preview(operator, text, unseen=True, as_written=True))
    assert (await stored(operator))["short"] == ADDRESS[:-1]


@pytest.mark.parametrize("names", [("base.json", "arbitrum.json"), ("a.json", "a.json")])
async def test_a_second_chains_list_replaces_nothing_of_the_first(operator, names):
    first, second = (f'{{"core": {{"Vault": "{address}"}}}}' for address in (ADDRESS, OTHER))
    await confirm(operator, await preview(operator, first, names[0]))
    [row] = (await preview(operator, second, names[1])).rows
    assert row.outcome is Outcome.NEW or not row.ticked


@pytest.mark.parametrize(
    ("text", "columns", "choice"),
    [
        ("Name,Answer,Text\na,b,c", ("Name", "Answer", "Text"), {"value_column": "text"}),
        (
            "Who,When,What\na,b,c",
            ("Who", "When", "What"),
            {"key_column": "Who", "value_column": "What"},
        ),
        (f"a,{SECRET[:9]},c", ("1", "2", "3"), {"key_column": "1", "value_column": "3"}),
        (
            '[{"who": "a", "what": "c"}]',
            ("who", "what"),
            {"key_column": "who", "value_column": "what"},
        ),
    ],
)
async def test_unclear_columns_are_a_question_that_a_choice_answers(
    operator, text, columns, choice
):
    with pytest.raises(ColumnsUnclear) as question:
        await preview(operator, text)
    assert question.value.columns == columns
    [row] = (await preview(operator, text, **choice)).rows
    assert (row.key, row.value) == ("a", "c")


async def test_an_edited_row_is_checked_again(operator):
    previewed = await preview(operator, "a,b\nc,d")
    for key, value, cause in (("a", SECRET, "can't be saved"), ("c", "x", "Another row")):
        with pytest.raises(InvalidInput, match=cause):
            await edit_row(operator, previewed, 0, key, value, "")
    await confirm(operator, await edit_row(operator, previewed, 0, "New name", "z", "why"))
    assert await stored(operator) == {"new_name": "z", "c": "d"}


async def test_a_secret_beside_a_value_reaches_neither_a_key_nor_a_note(operator):
    long_name = f"{'very ' * 12}{SECRET}"
    text = f"name,address,password,team\nOps,{ADDRESS},Zk8q!x74Lm,finance\n{long_name},{OTHER},,"
    previewed = await preview(operator, text)
    assert [(row.key, row.note) for row in previewed.rows] == [("ops", "team: finance"), (None, "")]
    assert "row 2" in previewed.notes[0]
    assert SECRET[4:14].lower() not in repr(previewed).lower()


async def test_a_password_never_tells_two_rows_apart(operator):
    text = f"name,address,password\nOps,{ADDRESS},sunflower42\nOps,{OTHER},marigold77"
    assert "sunflower" not in repr(await preview(operator, text))


async def test_a_preview_counts_its_warnings_and_says_when_there_is_no_room(operator):
    warned = await preview(operator, f"name,address\nShort,{ADDRESS[:-1]}\nFine,{OTHER}")
    assert warned.summary == "1 new, 1 not ticked, 1 has warnings"
    assert "room" not in str(warned.notes)
    room = operator.settings.max_entries
    crowded = await preview(operator, "".join(f"k{n},v{n}\n" for n in range(room + 1)))
    assert f"room for {room:,} more" in crowded.notes[-1]


async def test_the_audit_log_exports_with_values_and_reasons_as_text(operator):
    for request in (Save("a", "1"), Save("a", "=2", reason="@typo"), Delete("a")):
        await operator.write.apply([request], ORG)
    text = export_audit((await operator.history.audit(ORG)).lines, lambda line: "changed")
    rows = [(r["before"], r["after"], r["reason"]) for r in csv.DictReader(text.splitlines())]
    assert rows == [("'=2", "", ""), ("1", "'=2", "'@typo"), ("", "1", "")]
    who = (await operator.history.audit(ORG)).lines[0].record.proposed_by
    assert text.splitlines()[1].endswith(f'"{who.label}","{who.label}","{who.door}"')


async def test_a_workbooks_comments_are_heeded_and_what_is_hidden_or_struck_out_is_named(operator):
    book = Workbook()
    sheet = book.active
    sheet.append(["Name", "Proxy", "Implementation"])
    for number, name in enumerate(["Vault", "Struck", "Hidden", "Pool"]):
        sheet.append([name, *(f"0x{digit * 40}" for digit in "1a2b3c4d"[2 * number :][:2])])
    sheet["B2"].comment = Comment("compromised, do not use", "Ana")
    sheet["A3"].font = sheet["C5"].font = Font(strike=True)
    sheet.row_dimensions[4].hidden = True
    previewed = await preview_import(operator, "wallets.xlsx", saved(book.save), ORG)
    assert [(row.key, row.ticked, row.note) for row in previewed.rows] == [
        ("vault_proxy", False, "compromised, do not use"),
        ("vault_implementation", True, ""),
        ("pool_proxy", True, ""),
        (None, False, ""),
    ]
    assert "struck out" in previewed.refused[0].cause
    assert previewed.notes[0] == "Not imported, as hidden or struck out: sheet 1, row 3, 4."


async def test_an_import_does_not_take_a_warning_off_an_address_unasked(operator):
    await operator.write.apply([Save("vault", ADDRESS, note="Compromised")], ORG)
    [row] = (await preview(operator, f"name,address,owner\nVault,{ADDRESS},Ops")).rows
    assert (row.outcome, row.ticked) == (Outcome.UPDATE, False)


async def test_a_handbooks_date_is_not_ticked_and_its_rules_are_pointed_out(operator):
    text = "# Handbook\nLast updated: 2026-11-02\n\n## Payment rules\nTwo people sign each one."
    previewed = await preview(operator, text, "handbook.md")
    assert [row.key for row in previewed.rows if row.ticked] == ["payment_rules"]
    assert "payment_rules" in previewed.notes[-1]


@pytest.mark.parametrize(
    ("status", "ticked"),
    [
        ("Approved", True),
        ("✅", True),
        ("", True),
        ("in dispute", False),
        ("❌", False),
        ("not yet approved", False),
    ],
)
async def test_an_address_is_ticked_only_with_a_status_known_to_be_good(operator, status, ticked):
    text = f"Vendor,Wallet,Network,Contact,Status\nAcme,{ADDRESS},Base,Ana,{status}"
    [row] = (await preview(operator, text)).rows
    assert (row.key, row.ticked) == ("acme_base", ticked)


async def test_bad_news_about_a_stored_address_is_ticked(operator):
    sheet = f"name,address,chain,status\nAcme,{ADDRESS},base,"
    await confirm(operator, await preview(operator, sheet + "ok"))
    await confirm(operator, await preview(operator, sheet + "compromised"))
    assert (await operator.read.get("acme_base")).note == "status: compromised"


async def test_an_address_is_ticked_once_and_on_the_chain_that_its_section_states(operator):
    text = (
        f"## Wallets\n- Gas tank: {ADDRESS}\n- ~~Bridge: gone~~\n\n"
        f"## Desk\nAsk before you send anything.\n\nNetwork: Base\nDeposit: {OTHER}\n"
    )
    previewed = await preview(operator, text, "handbook.md")
    ticks = {row.key: row.ticked for row in previewed.rows}
    assert ticks == {"gas_tank": True, "network": True, "base_deposit": True, "desk": False}
    assert previewed.notes == (
        "No chain is known for these, so a wrong one cannot be caught: line 2.",
    )
