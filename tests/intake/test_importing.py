from datetime import date
from hashlib import sha256

import pytest

from orgmem.domain.cards import Unchanged
from orgmem.domain.entries import Kind, Source, SourceKind
from orgmem.domain.errors import InvalidInput, MemoryFull, RevisionConflict
from orgmem.domain.requests import Delete, Save
from orgmem.domain.scopes import ORG
from orgmem.intake import ExportFormat, Outcome, export, preview_import, propose_import
from tests.workspace import MEMBER, save

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9" * 2


async def preview(session, text, name="facts.csv", scope=ORG):
    return await preview_import(session, name, text.encode(), scope)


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

    rule = Save("a", "=1\r\n ", Kind.RULE, pinned=True, protected=True, review_on=date(2030, 1, 2))
    await operator.write.apply([rule, Save("b", "'@é")], ORG)
    before, text = await contents(), export([await operator.read.view()], file_format)
    changes = [Delete("a"), Save("b", "other", pinned=True, review_on=date(2031, 1, 1))]
    await operator.write.apply(changes, ORG, override_protection=True)
    await confirm(operator, await preview(operator, text, "memory" + file_format.suffix))
    assert await contents() == before


async def test_an_export_of_several_scopes_does_not_spill_one_into_another(org):
    member = await org.member(MEMBER)
    await save(member, "editor", "any")
    await save(member, "editor", "mine", member.personal_scope)
    text = export(await member.read.for_export([ORG, member.personal_scope]))
    previewed = await preview(member, text, "memory.json")
    assert [row.outcome for row in previewed.rows] == [Outcome.UNCHANGED, Outcome.REFUSED]
    assert "another memory" in previewed.refused[0].cause
