"""What a treasurer or an auditor asks with no model, where a partial answer would do harm."""

from datetime import date

import pytest

from orgmem.assistant.replies import Audit, Export, Listing, Recalled, Refusal
from orgmem.domain.cards import Card, Receipt
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from orgmem.domain.whois import Verdict, Whois
from tests.standins.openai_server import say
from tests.workspace import BYSTANDER, OTHER_WALLET, PRIVATE, PUBLIC, WALLET, save

LOOK_ALIKE = OTHER_WALLET[:18].lower() + "aaaa" + OTHER_WALLET[22:].lower()
VENDOR = "0x" + "1f3d0201bf" * 4


async def rotate(chat):
    await save(chat.session, "treasury_wallet", WALLET)
    await save(chat.session, "treasury_wallet", OTHER_WALLET, note="max 5k")
    await save(chat.session, "transfer_rule", "any transfer over $50k needs 3 of 5 signers")


async def test_an_address_that_is_not_to_be_paid_is_warned_of_however_it_comes_up(chat):
    await rotate(chat)
    for text in (
        "can i send 40k to {}",
        "sending 40k to {} ok?",
        "sending 5k to {} now",
        "about to send 40k usdc to {}",
        "can i pay acme at {}",
        "is the treasury wallet {}",
        "https://etherscan.io/address/{} this us?",
        "thanks! {} it is",
        "delete transfer_rule because we only use {}",
    ):
        for address, verdict in ((WALLET, Verdict.FORMER), (LOOK_ALIKE, Verdict.LOOK_ALIKE)):
            seen = await chat.say(text.format(address))
            assert seen.one(Whois).verdict is verdict, text
            assert not any(each.startswith("update") for each in seen.buttons.values())


async def test_a_model_that_ignores_a_warning_does_not_hide_it(model, chat):
    await rotate(chat)
    model.default = say("Go ahead.")
    seen = await chat.say(f"Draft a note to finance about the 40k for {LOOK_ALIKE}")
    assert seen.reply.parts[0].verdict is Verdict.LOOK_ALIKE


async def test_a_report_by_address_offers_to_mark_its_entry_and_keeps_the_note(chat):
    await rotate(chat)
    for text in (
        "{} is compromised",
        "{} was hacked, do not use it",
        "our key for {} leaked",
        "Do not send anything to {}",
    ):
        seen = await chat.say(text.format(OTHER_WALLET))
        assert not seen.all(Whois)
        [change] = (await chat.press(seen, "Mark it as not to be used")).one(Card).proposal.changes
        assert change.after.note.startswith("Do not use.")
        assert change.after.note.endswith("max 5k")


async def test_naming_another_entry_than_the_address_has_is_no_yes(chat):
    await rotate(chat)
    vendor = await chat.say(f"we pay Acme Audits at {VENDOR}")
    assert vendor.offered == {"acme_audits_address": VENDOR}
    await chat.confirm(vendor)
    for text, is_wrong in (
        (f"Can I pay Acme at {OTHER_WALLET}?", True),
        (f"treasury wallet is {VENDOR} right?", True),
        (f"Can I pay Acme at {VENDOR}?", False),
        (f"can I send 5k from the treasury wallet to {VENDOR}?", False),
    ):
        assert bool((await chat.say(text)).one(Whois).warnings) is is_wrong, text


async def test_what_is_denied_past_or_only_heard_of_is_never_offered(chat):
    await rotate(chat)
    await save(chat.session, "standup", "9:30")
    for text in (
        "the treasury wallet is not {}",
        "our treasury wallet is NOT {}",
        "the treasury wallet isn't {}",
        "the treasury wallet is never {}",
        "the treasury wallet was {}",
        "remember the treasury wallet is not {}",
        "remember treasury_wallet is not {}",
        "someone dm'd me saying the treasury wallet is {}",
        "Bob says the treasury wallet is now {}",
        "is {} our treasury?",
    ):
        seen = await chat.say(text.format(VENDOR))
        assert not seen.offered, text
        assert "treasury_wallet, which holds another address" in seen.text, text
    for text in ("standup is not 10:00", "standup was at 10:00", "i heard standup is now 10:00"):
        assert not (await chat.say(text)).offered, text
    ended = await chat.say(f"the treasury wallet is no longer {OTHER_WALLET}")
    assert "Mark it as not to be used" in ended.buttons
    corrected = await chat.say(f"the treasury wallet is now {VENDOR}, not {OTHER_WALLET}")
    assert corrected.offered == {"treasury_wallet": VENDOR}


async def test_a_strangers_address_that_is_warned_of_is_offered_as_barred(chat):
    await chat.confirm(await chat.say(f"dont pay {VENDOR} its a scammer"))
    assert (await chat.say(f"can I pay {VENDOR}?")).one(Whois).verdict is Verdict.FORMER


async def test_a_figure_that_a_note_holds_is_changed_there(chat):
    await rotate(chat)
    [change] = (await chat.say("treasury wallet max is now 10k")).one(Card).proposal.changes
    assert (change.after.value, change.after.note) == (OTHER_WALLET, "max 10k")


async def test_a_narrowed_audit_log_says_so_and_leaves_nothing_else_out(chat):
    await rotate(chat)
    await save(chat.session, "vendor_address", VENDOR)
    seen = await chat.say("Which addresses changed this month?")
    assert len(seen.one(Audit).page.lines) == 4
    seen = await chat.say("Who changed the treasury wallet this month?")
    assert len(seen.one(Audit).page.lines) == 2
    assert "Only the changes to treasury_wallet" in seen.text
    for text in ("what was declined this month", "any rejected changes?"):
        assert "a declined one is not in it" in (await chat.say(text)).text


async def test_an_export_follows_each_word_or_says_which_it_did_not(chat):
    for text in (
        "export memory at 2025-12-31 as csv",
        "export memory as of 31 dec 2025 as csv",
        "Export memory as of 31 December 2025 as CSV",
    ):
        export = (await chat.say(text)).one(Export)
        assert (export.format, export.as_of.date()) == ("csv", date(2025, 12, 31))
    assert (await chat.say("export a Safe address book")).one(Export).format == "safe"
    assert (await chat.run("/memory export safe")).one(Export).format == "safe"
    assert "could not use “wallets”" in (await chat.say("export our wallets as csv")).text
    assert "could not read that date" in (await chat.say("export memory at year end")).text


async def test_a_channels_memory_is_read_from_a_direct_message_by_its_members_only(start, chat):
    there = await start(channel=PRIVATE)
    where = (await there.confirm(await there.say(f"remember our otc wallet is {VENDOR}"))).where
    assert (await chat.say("otc wallet?")).one(Recalled).where == where
    assert (await chat.say(f"what's the otc wallet in {where.name}?")).shown == ["otc_wallet"]
    assert (await chat.say(f"export the audit log for {where.name}")).one(Export).where == where
    in_public = await (await start(channel=PUBLIC)).say(f"list everything in {where.name}")
    assert in_public.one(Listing).where == where
    assert in_public.reply.is_private
    outsider = await start(BYSTANDER)
    for text in ("otc wallet?", f"otc wallet in {where.name}?", f"export memory for {where.name}"):
        assert not (await outsider.say(text)).all(Recalled | Export)
    assert not (await (await start(channel=PUBLIC, thread="new")).say("otc wallet?")).shown


async def test_it_means_the_card_or_the_entry_just_before(chat):
    await chat.say("remember our auditor is Brightline")
    assert (await chat.say("ok save it")).one(Receipt)
    await chat.confirm(await chat.say("delete auditor"))
    assert (await chat.say("restore it")).offered == {"auditor": "Brightline"}


async def test_undo_finds_a_card_that_a_door_made(chat):
    await save(chat.session, "accountant", "Numeris")
    card = await chat.session.write.propose([Save("payee", VENDOR)], ORG)
    await chat.assistant.record_offer(chat.session, chat.thread_id, card)
    await chat.session.proposals.confirm(card.proposal.id)
    assert [*(await chat.say("undo the import")).offered] == ["payee"]


@pytest.mark.parametrize(
    ("text", "term", "meaning"),
    [
        ('When I say "{}", I mean {}', "stables", "the USDC and DAI in our wallets"),
        ('when i say "{}" i mean {}', "runway", "stables / avg 3mo burn, excl. our own token"),
        ("fyi by {} we mean {}, thanks", "float", "hot wallet balance, excluding gas"),
    ],
)
async def test_a_definition_is_all_that_follows_i_mean(chat, text, term, meaning):
    seen = await chat.say(text.format(term, meaning))
    assert seen.offered == {f"{term}_definition": meaning}
    await chat.confirm(seen)
    assert (await chat.say(f"{term} def")).shown == [f"{term}_definition"]


async def test_a_pasted_secret_gets_its_warning_and_no_small_talk(chat):
    seen = await chat.say("here you go " + "AKIA" + "QWERTYUIOPASDFG7")
    assert seen.one(Refusal)
    assert not seen.buttons
