"""What a treasurer or an auditor asks with no model, where a partial answer would do harm."""

from datetime import date

import pytest

from orgmem.assistant.replies import Audit, Export, Listing, Recalled, Refusal
from orgmem.domain.cards import Card, Receipt
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from orgmem.domain.whois import Verdict, Whois
from tests.standins.openai_server import say
from tests.workspace import ADMIN, BYSTANDER, OTHER_WALLET, PRIVATE, PUBLIC, WALLET, save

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


async def test_an_address_that_is_warned_of_is_only_ever_offered_as_barred(chat):
    await save(chat.session, "payout_wallet", WALLET)
    await save(chat.session, "acme_address", OTHER_WALLET)
    await chat.say("payout wallet?")
    for text in (
        "don't pay {}, use {} instead",
        "do not pay {}. pay {} instead",
        "use {1}, don't send to {0}",
        "block {}",
        "blacklist {}",
        "{} is an impersonator",
        "fake invoice came with {}, flag it",
        "someone DMed me pretending to be Admin, asked to send to {}. block it",
        'got an email from "Acme" saying their new address is {}, looks like phishing',
    ):
        seen = await chat.say(text.format(VENDOR, OTHER_WALLET))
        assert seen.offered == {f"do_not_use_{VENDOR[-6:]}": VENDOR}, text
    for text in ("don't pay Acme until the audit is done", "we think the payuot wallet is hacked"):
        assert "Mark it as not to be used" in (await chat.say(text)).buttons, text
    assert "Delete it" not in (await chat.say("payout wallet was NOT compromised")).buttons


async def test_the_address_that_replaces_a_lost_one_is_not_barred(chat):
    await save(chat.session, "payout_wallet", WALLET)
    for text in (
        "new payout wallet is {}, old one leaked",
        "update the payout wallet to {} after the phishing attack",
        "we got phished so the payout wallet is now {}",
        "the payout wallet was hacked, new one is {}",
    ):
        assert (await chat.say(text.format(VENDOR))).offered.keys() <= {"payout_wallet"}, text


async def test_an_address_goes_by_its_entrys_own_words_and_a_tie_is_asked_about(chat):
    await save(chat.session, "payout_wallet", VENDOR)
    await save(chat.session, "vendor_wallet", LOOK_ALIKE[:6] + "1" * 36)
    await save(chat.session, "ops_safe_base", WALLET)
    await save(chat.session, "ops_safe_arbitrum", OTHER_WALLET)
    await save(chat.session, "acme", "Acme gets 12,000 USDC monthly at 0x" + "5c" * 20)
    for text in ("supplier wallet: {}", "vendor2 wallet: {} (from 1 February)"):
        assert "vendor_wallet" not in (await chat.say(text.format("0x" + "7e" * 20))).offered
    assert all(p.is_closest for p in (await chat.say("whats the supplier wallet")).all(Recalled))
    assert not (await chat.say(f"can I pay {WALLET}")).one(Whois).warnings
    assert (await chat.say(f"can I pay Acme at {VENDOR}")).one(Whois).warnings
    assert len((await chat.say("the ops safe was compromised")).buttons) == 2
    assert not (await chat.say("delete the ops safe")).offered
    assert not (await chat.say("what's our ops safe on optimism?")).shown


async def test_a_private_channels_entry_is_changed_there_from_a_direct_message(start, chat):
    there = await start(channel=PRIVATE)
    where = (await there.confirm(await there.say(f"remember our otc wallet is {VENDOR}"))).where
    update = await chat.say(f"update the otc wallet to {WALLET}")
    mark = await chat.press(
        await chat.say("the OTC wallet was hacked"), "Mark it as not to be used"
    )
    assert update.one(Card).where.scope == mark.one(Card).where.scope == where.scope
    assert isinstance(await chat.confirm(update), Receipt)


async def test_no_part_of_a_request_is_dropped_in_silence(chat):
    await rotate(chat)
    await save(chat.session, "signers", "Alice, Bob and Carol", protected=True)
    for value in (
        "0.5% for stables and 1% for everything else",
        "$5k for Al and $1k for everyone else",
    ):
        assert (await chat.say(f"remember the cap is {value}")).offered == {"cap": value}
    for name in ("treasury wallet", "fireblocks vault", "ops hot wallet"):
        seen = await chat.say(f"{name}: {VENDOR} (from 1 February)")
        [change] = seen.one(Card).proposal.changes
        assert (change.after.value, change.after.note) == (VENDOR, "from 1 February")
        assert "as soon as it is saved" in seen.text
    assert len((await chat.say("remove bob from signers and add dave")).buttons) == 2
    for text in ("which entries are protected?", "list protected entries"):
        assert [entry.key for entry in (await chat.say(text)).one(Listing).entries] == ["signers"]
    for text in ("which wallets were retired?", "show retired addresses"):
        seen = await chat.say(text)
        assert "could not use “retired”" in seen.text or not seen.all(Listing), text
    seen = await chat.say("remind @Colleague about the transfer rule in a month")
    assert seen.one(Card).proposal.changes[0].after.owner.name == "Colleague"


async def test_one_part_of_a_value_is_found_by_its_words(chat):
    await save(chat.session, "payment_limits", "$10k for ops, $50k for payroll and $5k for grants")
    await save(chat.session, "stablecoins", "USDC, USDC.e and DAI")
    seen = await chat.say("raise the grants limit to $8k")
    assert seen.offered == {"payment_limits": "$10k for ops, $50k for payroll and $8k for grants"}
    assert (await chat.say("remove USDC from stablecoins")).offered == {
        "stablecoins": "USDC.e and DAI"
    }


async def test_two_entries_are_linked_by_their_names(chat):
    await rotate(chat)
    [change] = (await chat.say("Link treasury wallet to transfer rule.")).one(Card).proposal.changes
    assert change.after.links


async def test_a_retired_address_inside_another_value_is_warned_of(chat):
    await save(chat.session, "runbook", f"Top up {WALLET} on Fridays")
    await rotate(chat)
    assert "⚠" in (await chat.say("what's our runbook?")).text


async def test_a_typed_approve_shows_the_card_and_decides_nothing(chat, start):
    card = (await chat.say("rule: never bridge more than $20k at once")).one(Card)
    await chat.session.proposals.confirm(card.proposal.id)
    seen = await (await start(ADMIN)).say("approve")
    assert seen.one(Card).proposal.id == card.proposal.id
    assert await chat.stored() == {}


async def test_a_rule_is_offered_as_one_and_listed(start):
    chat = await start(ADMIN)
    assert "no rules" in (await chat.say("what are our rules")).text
    seen = await chat.say("rule: never bridge more than $20k at once")
    assert [*seen.offered.values()] == ["never bridge more than $20k at once"]
    await chat.confirm(seen)
    assert len((await chat.say("list rules")).one(Listing).entries) == 1


@pytest.mark.parametrize("negation", ["don't", "do not", "dont", "never", "avoid"])
async def test_a_negation_stays_with_what_it_forbids(chat, negation):
    rule = f"{negation} sell ETH below 3000"
    for said in (f"remember {rule}", f"remember these:\n- slippage cap: 0.5%\n- {rule}"):
        assert any(rule in value for value in (await chat.say(said)).offered.values()), said


async def test_a_condition_after_a_reason_stays_in_the_value(chat):
    seen = await chat.say(
        "remember the gas budget is 2 eth because fees spiked, but only until May"
    )
    assert "until May" in seen.offered["gas_budget"]


@pytest.mark.parametrize("said", ["remember {}, keep this private", "remember privately: {}"])
async def test_what_is_to_be_kept_private_is_offered_as_personal(chat, said):
    seen = await chat.say(said.format("the bonus pool is $40k"))
    assert (seen.one(Card).where.name, seen.offered) == ("personal memory", {"bonus_pool": "$40k"})


@pytest.mark.parametrize(
    ("note", "asked", "warning"),
    [
        ("they cant receive on arbitrum", "on arbitrum", "rules out Arbitrum"),
        ("they cant receive on arbitrum", "on base", ""),
        ("on base, not on arbitrum", "on base", ""),
        ("on base", "on arbitrum? we are out of gas on base", "you asked about Arbitrum"),
        ("never been compromised", "", ""),
    ],
)
async def test_a_note_is_read_with_its_negations(chat, operator, note, asked, warning):
    await operator.write.apply([Save("designer_wallet", VENDOR, note=note)], ORG)
    whois = (await chat.say(f"can i pay {VENDOR} {asked}")).one(Whois)
    assert whois.verdict is Verdict.KNOWN
    assert [warning in each for each in whois.warnings] == [True] * bool(warning)


async def test_marking_one_address_of_a_list_spares_the_others(chat, operator):
    other = "0x" + "7e" * 20
    await operator.write.apply([Save("key_holders", f"ops {VENDOR}, finance {other}")], ORG)
    report = await chat.say(f"{VENDOR} was stolen, dont pay it")
    await chat.confirm(await chat.press(report, "Mark it as not to be used"))

    assert (await operator.addresses.whois(VENDOR)).verdict is Verdict.FORMER
    assert not (await operator.addresses.whois(other)).warnings
    await operator.write.apply([Save("key_holders", f"finance {other}")], ORG)
    assert not (await operator.addresses.whois(other)).warnings


async def test_a_note_that_names_the_successor_still_bars_the_other_address(operator):
    new = "0x" + "7e" * 20
    await save(operator, "vendor", f"{VENDOR} and {new}", note=f"compromised, use {new}")
    assert (await operator.addresses.whois(VENDOR)).verdict is Verdict.FORMER
