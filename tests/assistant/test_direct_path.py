"""Explicit requests. A model is configured, to show that none of them calls it."""

from datetime import timedelta

import pytest

from orgmem.assistant.replies import (
    Audit,
    Export,
    History,
    Listing,
    Recalled,
    Refusal,
    Review,
    ValueAt,
)
from orgmem.domain.cards import Cancelled, Card, Receipt, Unchanged
from orgmem.domain.entries import Source, SourceKind
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from tests.workspace import OTHER_WALLET, WALLET, save


@pytest.fixture(autouse=True)
def never_called(model):
    yield
    assert model.requests == []


async def test_a_fact_is_offered_confirmed_and_recalled_by_someone_else(chat, colleague):
    link = Source(kind=SourceKind.URL, reference="https://example.com/treasury")
    seen = await chat.say(f"Remember that our treasury wallet is {WALLET}", sources=[link])
    assert seen.offered == {"treasury_wallet": WALLET}
    assert await chat.stored() == {}

    await chat.confirm(seen)
    entry = (await colleague.say("What's our treasury wallet?")).one(Recalled).entry
    assert (entry.value, entry.stamp.who) == (WALLET, "Member")
    assert [source.reference for source in entry.sources] == [link.reference]
    assert (await chat.say(f"remember our treasury wallet is {WALLET}")).one(Unchanged)


async def test_an_update_and_a_delete_wait_for_confirmation_and_can_be_taken_back(chat):
    await save(chat.session, "treasury_wallet", WALLET)
    update = await chat.say(f"Update our treasury wallet to {OTHER_WALLET}")
    assert update.one(Card).proposal.changes[0].current.value == WALLET
    await chat.confirm(update)
    await chat.confirm(await chat.say("undo that"))
    assert await chat.stored() == {"treasury_wallet": WALLET}

    await chat.confirm(await chat.say('Delete the "treasury_wallet" entry from memory'))
    assert await chat.stored() == {}
    assert (await chat.say("who deleted the treasury wallet?")).one(History).revisions[0].deleted
    await chat.confirm(await chat.say("restore the treasury wallet"))
    assert await chat.stored() == {"treasury_wallet": WALLET}


async def test_undo_never_goes_over_a_later_change(chat, colleague):
    await chat.confirm(await chat.say("remember our chain is Base"))
    await save(colleague.session, "chain", "Optimism")
    assert (await chat.say("undo")).one(Refusal).code == "revision_conflict"


@pytest.mark.parametrize(
    ("text", "field", "value"),
    [
        ("pin our main chain", "pinned", True),
        ("please protect the main chain", "protected", True),
        ("rename main_chain to home chain", "key", "home_chain"),
    ],
)
async def test_an_entry_is_tended_in_plain_words(chat, text, field, value):
    await save(chat.session, "main_chain", "Base")
    [change] = (await chat.say(text)).one(Card).proposal.changes
    assert (getattr(change.after, field), change.after.value) == (value, "Base")


async def test_fifty_large_entries_are_listed_in_pages(chat, operator):
    await operator.write.apply([Save(f"note_{n}", f"{n} " + "é " * 3400) for n in range(50)], ORG)
    pages = [(await chat.say("Show me everything in org memory")).one(Listing)]
    while pages[-1].more:
        pages.append((await chat.run(f"/memory {pages[-1].more}")).one(Listing))
    assert pages[0].usage == "50 of 50"
    assert len({entry.key for page in pages for entry in page.entries}) == 50
    assert "50 of 50" in (await chat.say("remember our chain is Base")).one(Refusal).message


async def test_the_audit_log_is_paged_within_the_days_asked_for(chat, operator, clock):
    await save(chat.session, "early", "1")
    clock.advance(days=3)
    await operator.write.apply([Save(f"late_{n}", "2") for n in range(25)], ORG)
    first = (await chat.say("what changed today?")).one(Audit)
    rest = (await chat.run(f"/memory {first.more}")).one(Audit)
    assert (len(first.page.lines), len(rest.page.lines), rest.more) == (20, 5, None)


async def test_a_past_value_is_given_for_a_date(chat, clock):
    then = clock().date()
    await save(chat.session, "treasury_wallet", WALLET)
    clock.advance(days=3)
    await save(chat.session, "treasury_wallet", OTHER_WALLET)
    ask = "what was the treasury wallet on {:%d %B %Y}?".format
    assert (await chat.say(ask(then))).one(ValueAt).entry.value == WALLET
    assert "was not stored" in (await chat.say(ask(then - timedelta(1)))).text
    assert "could be" in (await chat.say("what was the treasury wallet on 01/02/2026?")).text


async def test_an_answer_says_when_review_is_due(chat, clock):
    await save(chat.session, "fee", "1%")
    await chat.confirm(await chat.say("review our fee in 2 weeks"))
    assert not (await chat.say("fee?")).one(Recalled).review_due
    clock.advance(days=16)
    assert (await chat.say("fee?")).one(Recalled).review_due
    assert "fee was due" in repr((await chat.run("/memory review")).one(Review))


async def test_a_bare_yes_or_no_settles_the_latest_card(chat):
    card = (await chat.say("remember our chain is Base")).one(Card)
    seen = await chat.say("Yes please!")
    assert seen.one(Receipt)
    assert seen.reply.settles == card.proposal.id
    await chat.say("update our chain to Optimism")
    assert (await chat.say("no thanks")).one(Cancelled)
    assert await chat.stored() == {"chain": "Base"}


async def test_a_yes_at_the_top_level_of_a_dm_finds_the_card_before_it(start):
    await (await start(thread="1")).say("remember our chain is Base")
    assert (await (await start(thread="2")).say("yes")).one(Receipt)


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        ("delete our chain", 0),
        ("remember our safe is 0x742d35Cc6634C0532925a3b844Bc9e7595f2bD28", 0),  # a bad checksum
        ("update our chain to Optimism", 11),
    ],
)
async def test_deletes_warnings_and_old_cards_need_the_button(chat, clock, text, minutes):
    await save(chat.session, "chain", "Base")
    await chat.say(text)
    clock.advance(minutes=minutes)
    assert "button" in (await chat.say("yes")).text
    assert await chat.stored() == {"chain": "Base"}


async def test_commands_take_any_key(chat):
    await chat.confirm(await chat.run("/memory set fee 0.50%."))
    assert (await chat.run("/memory get fee")).one(Recalled).entry.value == "0.50%."
    assert (await chat.run("/memory search fees")).one(Listing).entries[0].key == "fee"
    assert (await chat.run("/memory history fee")).one(History)
    assert (await chat.press(await chat.run("/memory"), "Show what is saved")).one(
        Listing
    ).usage == "1 of 50"
    assert (await chat.run("/memory export csv")).one(Export).format == "csv"
    assert (await chat.run("/memory rename fee cost")).offered == {"cost": "0.50%."}
    assert (await chat.run("/memory update fee 3%")).offered == {"fee": "3%"}
    assert "tax is not stored" in (await chat.run("/memory delete tax")).text
    assert "tax is not stored" in (await chat.run("/memory get tax")).text
    assert (await chat.run("/memory frobnicate")).one(Refusal).code == "invalid_input"
    assert "/memory list" in (await chat.run("/memory help")).text
    assert (await chat.run("/remember to water the plants")).offered == {
        "plants": "to water the plants"
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("remember our note is " + "x" * 10_241, "10,241 bytes"),
        ("hello " * 7000, "42,000 characters"),
        ("remember our note is \ud800", "not valid Unicode"),
    ],
    ids=["value", "message", "encoding"],
)
async def test_bad_input_is_refused_with_its_cause(chat, text, cause):
    assert cause in (await chat.say(text)).one(Refusal).message


async def test_bare_keys_need_no_slash(chat):
    await save(chat.session, "standup", "10am")
    await save(chat.session, "signers", "Ann, Bo")
    [change] = (await chat.say("Link standup to signers.")).one(Card).proposal.changes
    assert (change.key, len(change.after.links)) == ("standup", 1)
