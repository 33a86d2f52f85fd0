import random
from datetime import timedelta

import pytest

from orgmem.domain.cards import WarningKind
from orgmem.domain.entries import Author, Relation, Source
from orgmem.domain.errors import InvalidInput, MalformedAddress, NotStored
from orgmem.domain.people import Door
from orgmem.domain.requests import Delete, LinkTo, Save, still_true
from orgmem.domain.scopes import ORG, Scope
from orgmem.domain.whois import AddressBook
from orgmem.memory.backup import load_backup, save_backup
from orgmem.memory.org import Org
from orgmem.repository.check import Scanner
from orgmem.views.cards import card_panel
from orgmem.views.whois import whois_panel
from tests.domain.test_addresses import EVM, SEGWIT, SOLANA
from tests.workspace import BYSTANDER, MEMBER, OTHER_WALLET, PRIVATE, PUBLIC, WALLET, save

POISONED = WALLET[:6] + "0123456789abcdef" * 2 + WALLET[-4:]


async def verdict(session, text):
    answer = await session.addresses.whois(text)
    return answer.verdict, *answer.keys


async def warnings(session, key, value, **attributes):
    return (await session.write.propose([Save(key, value, **attributes)], ORG)).warnings


async def test_ours_is_known_in_any_case_with_a_prefix_and_inside_a_longer_value(operator):
    await save(operator, "signers", f"Safe {WALLET}, fees from {SOLANA} or {SEGWIT}")
    for text in (WALLET.lower(), f"arb1:{WALLET}", WALLET[2:], f" {SOLANA}\n", SEGWIT.upper()):
        assert await verdict(operator, text) == ("known", "signers")
    assert await verdict(operator, OTHER_WALLET) == ("unknown",)
    assert await verdict(operator, SOLANA.lower()) == ("look_alike", "signers")


@pytest.mark.parametrize("at", [2, 20, 41])
async def test_one_wrong_character_is_marked(operator, at):
    await save(operator, "treasury", WALLET)
    answer = await operator.addresses.whois(WALLET[:at] + "1" + WALLET[at + 1 :])
    assert (answer.verdict, answer.keys) == ("look_alike", ("treasury",))
    assert answer.difference.splitlines()[2] == " " * (7 + at) + "^"


async def test_what_is_no_address_is_malformed_and_is_not_repeated(operator):
    await save(operator, "treasury", WALLET)
    assert await verdict(operator, WALLET[:-1]) == ("malformed", "treasury")
    answer = await operator.addresses.whois("0x" + "3f9c" * 16)
    assert (answer.verdict, answer.address) == ("malformed", "")
    with pytest.raises(InvalidInput, match="one at a time"):
        await operator.addresses.whois(f"{WALLET} {OTHER_WALLET}")


async def test_a_replaced_address_is_former_with_its_reason_until_it_is_purged(operator):
    await save(operator, "treasury", WALLET)
    await save(operator, "treasury", OTHER_WALLET, reason="the ledger was lost")
    [holder] = (await operator.addresses.whois(WALLET)).holders
    assert (holder.entry.revision, holder.ended.reason) == (1, "the ledger was lost")
    [warning] = await warnings(operator, "payouts", WALLET)
    assert warning.kind is WarningKind.RETIRED
    assert "the ledger was lost" in warning.message

    await operator.purge("treasury")
    assert await verdict(operator, WALLET) == ("unknown",)


async def test_former_addresses_come_back_with_a_backup(org, operator, settings, tmp_path):
    await save(operator, "treasury", WALLET)
    await operator.write.apply([Delete("treasury")], ORG)
    await save_backup(org, tmp_path / "backup")
    async with Org(settings.model_copy(update={"org": f"{settings.org}-2"})) as other:
        await load_backup(other, tmp_path / "backup")
        assert await verdict(other.operator(operator.actor.door), WALLET) == ("former", "treasury")


async def test_a_private_channels_address_is_unknown_outside_it(org):
    inside = await org.member_in(MEMBER, PRIVATE)
    await save(inside, "vendor", WALLET, Scope.project(PRIVATE))
    assert await verdict(inside, WALLET) == ("known", "vendor")
    assert await verdict(await org.member(BYSTANDER), WALLET) == ("unknown",)


async def test_the_book_leads_from_a_retired_text_to_todays(operator):
    for wallet, url in [(WALLET, "https://a.example"), (EVM, "https://a.example/v2")]:
        await save(operator, "treasury", wallet)
        await save(operator, "docs", url)
    await save(operator, "treasury", OTHER_WALLET)
    book = AddressBook.model_validate_json((await operator.addresses.book()).model_dump_json())
    near = OTHER_WALLET[:-1] + "0"
    text = f"{WALLET.lower()} {OTHER_WALLET} {near} https://a.example/v2/x https://a.example/x"
    assert [(s.text, s.verdict, s.key, s.current) for s in Scanner(book).scan(text)] == [
        (WALLET.lower(), "former", "treasury", OTHER_WALLET),
        (near, "look_alike", "treasury", OTHER_WALLET),
        ("https://a.example", "former", "docs", "https://a.example/v2"),
    ]


async def test_a_lookalike_is_shown_with_the_places_that_differ(operator):
    await save(operator, "treasury", f"Safe: {WALLET}")
    [warning] = await warnings(operator, "payout", POISONED.lower())
    stored, new, marks = (line[7:].lower() for line in warning.detail.splitlines())
    assert "in treasury" in warning.message
    assert [n for n, mark in enumerate(marks) if mark == "^"] == [
        n for n in range(42) if stored[n] != new[n]
    ]
    [warning] = await warnings(operator, "treasury", POISONED.lower())
    assert "the address saved now" in warning.message


async def test_a_preview_warns_of_each_row_and_of_rows_that_imitate_each_other(operator):
    values = [WALLET, POISONED.lower(), EVM[:-1], EVM[:-1] + "c"]
    rows = await operator.write.preview([Save(f"k{n}", v) for n, v in enumerate(values)], ORG)
    kinds = [[warning.kind for warning in found] for _, found in rows]
    assert kinds == [[], ["lookalike"], ["malformed"], ["checksum"]]


async def test_a_malformed_address_takes_a_card_or_as_written(operator):
    request = Save("treasury", WALLET[:-1])
    with pytest.raises(MalformedAddress, match="39 hex digits"):
        await operator.write.apply([request], ORG)
    with pytest.raises(MalformedAddress):
        await operator.write.propose([request], ORG, unseen=True)
    card = await operator.write.propose([request], ORG)
    assert card.has_doubtful_address
    assert card.needs_button

    await operator.write.apply([Save("treasury", WALLET[:-1], as_written=True)], ORG)
    await operator.write.apply([Save("treasury", f"{WALLET[:-1]} (unconfirmed)")], ORG)
    assert (await operator.read.get("treasury")).revision == 2


@pytest.mark.parametrize(
    ("old", "new", "kinds"),
    [
        (WALLET, "the same as the ops multisig", ["address_lost"]),
        ("select day, sum(usd) from trades\n" * 40, "use 90 days", ["mostly_lost"]),
        ("Uniswap, Aave, Compound and Curve", "Lido", ["mostly_lost"]),
        ("select day, sum(usd) from trades\n" * 40, "select day from trades\n" * 39, []),
        ("the 25th", "the 28th", []),
    ],
)
async def test_a_card_warns_when_much_would_be_lost(operator, old, new, kinds):
    await save(operator, "thing", old)
    assert [warning.kind for warning in await warnings(operator, "thing", new)] == kinds


@pytest.mark.parametrize(
    ("key", "value", "note"),
    [
        ("payroll", WALLET, "COMPROMISED, do not use"),
        ("incident", f"Attacker drained funds to {WALLET}, never send there", None),
        ("drained_wallet", WALLET, None),
        ("block", WALLET, None),
        ("fake_invoice", WALLET, None),
        ("acme", WALLET, "status: on hold"),
    ],
)
async def test_a_marked_address_is_former_for_people_files_and_cards(operator, key, value, note):
    await save(operator, key, value, note=note)

    answer = await operator.addresses.whois(WALLET)
    assert (answer.verdict, whois_panel(answer).title) == (
        "former",
        f"This address is marked as not to be used: {key}",
    )
    [sighting] = Scanner(await operator.addresses.book()).scan(f"pay {WALLET}")
    assert (sighting.verdict, sighting.mark) == ("former", answer.warnings[0])
    assert WarningKind.RETIRED in [w.kind for w in await warnings(operator, "vendor", WALLET)]


async def test_a_superseded_address_is_former_unless_its_successor_holds_it_too(operator):
    await save(operator, "first", WALLET)
    await save(operator, "second", OTHER_WALLET, link=(LinkTo("first", Relation.SUPERSEDES),))
    assert await verdict(operator, WALLET) == ("former", "first")
    await save(operator, "second", f"{WALLET} on Base")
    assert await verdict(operator, WALLET) == ("known", "first", "second")


async def test_a_known_address_that_another_entry_retired_leads_with_the_reason(operator):
    await save(operator, "treasury", WALLET)
    await save(operator, "treasury", OTHER_WALLET, reason="the ledger was lost")
    await save(operator, "treasury", rename_to="main_treasury")
    former = whois_panel(await operator.addresses.whois(WALLET))
    assert former.title.endswith("main_treasury")
    assert former.items[0].facts[-1].text == OTHER_WALLET
    with pytest.raises(NotStored, match="it is now main_treasury"):
        await operator.read.find("treasury")

    guest = Source(kind="url", reference="a message", author=Author(name="Guest", role="guest"))
    await save(operator, "old_safe", WALLET, sources=(guest,))
    answer = await operator.addresses.whois(WALLET)
    panel = whois_panel(answer)
    assert (answer.verdict, panel.tone) == ("known", "warning")
    assert "the ledger was lost" in panel.text
    assert "says “old”" in panel.text
    assert panel.items[0].facts[0].text == "Guest (guest)"


async def test_vouching_for_an_entry_ends_the_doubt_that_another_cast(operator, clock):
    await save(operator, "dana", WALLET)
    await save(operator, "signers", f"{WALLET}, {EVM}")
    await save(operator, "signers", EVM)
    assert (await operator.addresses.whois(WALLET)).warnings
    await operator.write.apply([still_true("dana", 1, clock().date())], ORG)
    assert (await operator.addresses.whois(WALLET)).warnings == ()


async def test_deleting_a_spare_copy_casts_no_doubt(operator):
    await save(operator, "treasury", WALLET)
    await save(operator, "copy", WALLET)
    await operator.write.apply([Delete("copy")], ORG)
    assert (await operator.addresses.whois(WALLET)).warnings == ()


async def test_another_chain_than_the_stored_one_is_a_warning(operator):
    await save(operator, "payroll", f"arb1:{WALLET}", note=f"refunds go to {OTHER_WALLET}")
    [warning] = (await operator.addresses.whois(f"eth:{WALLET}")).warnings
    assert warning.endswith("you asked about Ethereum.")
    assert (await operator.addresses.whois(WALLET, said=f"pay eth:{WALLET}?")).warnings
    assert (await operator.addresses.whois(f"arb1:{WALLET}")).warnings == ()
    assert await verdict(operator, OTHER_WALLET) == ("unknown", "payroll")


@pytest.mark.parametrize(("note", "kept"), [("compromised", ""), ("Base only", "Base only")])
async def test_a_note_that_bars_an_address_does_not_pass_to_the_next(operator, note, kept):
    await save(operator, "payroll", WALLET, note=note)
    assert (await save(operator, "payroll", OTHER_WALLET)).entries[0].note == kept


async def test_in_private_a_person_asks_their_channels_too(org):
    inside = await org.member_in(MEMBER, PRIVATE)
    await save(inside, "escrow", WALLET, Scope.project(PRIVATE))
    alone = await org.member(MEMBER)

    assert await verdict(alone, WALLET) == ("known", "escrow")
    assert await verdict(alone, POISONED) == ("look_alike", "escrow")
    assert await verdict(alone.as_agent(), WALLET) == ("unknown",)
    assert await verdict(await org.member_in(MEMBER, PUBLIC), WALLET) == ("unknown",)
    theirs = await (await org.member(BYSTANDER)).addresses.whois(WALLET)
    assert theirs.verdict == "unknown"
    assert theirs.looked_in == ("org memory", "personal memory", "#public")


async def test_a_review_lists_stored_broken_and_look_alike_addresses_until_cleared(org, clock):
    member = await org.member(MEMBER)
    await save(member, "treasury", WALLET)
    clock.advance(days=1)
    card = await member.write.propose([Save("vendor", POISONED)], ORG)
    assert [each.label for each in card_panel(card).buttons] == ["Edit", "Save anyway", "Cancel"]
    await member.proposals.confirm(card.proposal.id)
    await save(member, "half", OTHER_WALLET[:22].lower())
    assert "in treasury" in (await member.addresses.whois(POISONED)).warnings[0]
    assert (await member.addresses.whois(WALLET)).warnings == ()

    findings = (await member.read.review()).findings
    assert [(f.kind, *f.keys) for f in findings] == [
        ("malformed", "half"),
        ("look_alike", "vendor", "treasury"),
    ]
    for finding in findings:
        await member.write.clear(finding.kind, finding.keys, ORG)
    assert (await member.read.review()).findings == ()
    assert (await member.addresses.whois(POISONED)).warnings == ()


async def test_the_operator_is_not_offered_an_approver(org):
    operator = org.operator(Door.CONSOLE)
    await save(operator, "treasury", WALLET, protected=True)
    panel = card_panel(await operator.write.propose([Save("treasury", protected=False)], ORG))

    assert panel.title == "Unprotect this in org memory?"
    assert panel.buttons[0].label == "Go on to override"


@pytest.mark.parametrize("imitation", [POISONED, WALLET[:-1] + "1"])
async def test_a_retired_address_has_look_alikes_until_it_is_purged(operator, imitation):
    await save(operator, "treasury", WALLET)
    await save(operator, "treasury", OTHER_WALLET)

    answer = await operator.addresses.whois(imitation)
    assert (answer.verdict, answer.keys) == ("look_alike", ("treasury",))
    assert whois_panel(answer).title.endswith("looks like one that was")
    await operator.purge("treasury")
    assert await verdict(operator, imitation) == ("unknown",)


async def test_the_part_of_a_token_that_could_be_an_address_is_not_repeated(operator):
    answer = await operator.addresses.whois("ghp" + "_" + SOLANA[:36])
    assert (answer.verdict, answer.address) == ("malformed", "")
    assert SOLANA[:8] not in answer.problem
    assert "cut short" in (await operator.addresses.whois(SOLANA[:-3])).problem


async def test_a_change_that_keeps_the_value_is_not_warned_about_again(operator):
    await save(operator, "a", WALLET)
    await save(operator, "b", WALLET)
    assert await warnings(operator, "a", WALLET, pinned=True) == ()


async def test_a_channel_cannot_vouch_against_a_protected_address(org, operator):
    await save(operator, "treasury", WALLET)
    member, channel = await org.member_in(MEMBER, PUBLIC), Scope.project(PUBLIC)
    await save(member, "treasury", OTHER_WALLET, channel)
    answer = await member.addresses.whois(OTHER_WALLET)
    assert (answer.verdict, whois_panel(answer).tone) == ("known", "warning")
    assert "In org memory" in answer.warnings[0]

    await save(member, "treasury", scope=channel, overrides_org=True)
    assert (await member.addresses.whois(OTHER_WALLET)).warnings == ()

    await save(operator, "treasury", protected=True)
    for asker in (member, await org.member(MEMBER)):
        answer = await asker.addresses.whois(OTHER_WALLET)
        assert (answer.verdict, "protected in org memory" in answer.warnings[0]) == ("former", True)
    assert await verdict(member, WALLET) == ("known", "treasury")
    [sighting] = Scanner(await member.addresses.book()).scan(f"{WALLET} {OTHER_WALLET}")
    assert (sighting.text, sighting.mark) == (OTHER_WALLET, answer.warnings[0])


@pytest.mark.parametrize(
    ("said", "warns"),
    [
        ("can i pay {} on optimism", True),
        ("send it from Arbitrum to {} via OP mainnet?", True),
        ("is {} our Polygon payroll", True),
        ("can i pay {} on arb", False),
        ("pay {} on Friday with what we bridged from Base to Arbitrum", False),
        ("can i pay {} on Friday", False),
    ],
)
async def test_a_chain_that_is_named_in_words_counts_too(operator, said, warns):
    await save(operator, "payroll_arbitrum", WALLET)
    answer = await operator.addresses.whois(WALLET, said=said.format(WALLET))
    assert bool(answer.warnings) is warns


async def test_an_address_that_is_taken_for_another_entrys_gets_a_warning(operator):
    values = {"acme": OTHER_WALLET, "ops": WALLET, "acme_contact": "Dana"}
    acme, ops, contact = [(await save(operator, *each)).entries[0] for each in values.items()]
    [warning] = (await operator.addresses.whois(WALLET, named=[contact, acme])).warnings
    assert warning.startswith("You asked about acme,")
    assert (await operator.addresses.whois(WALLET, named=[acme, ops])).warnings == ()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (Save("treasury", note="Do not use. It was hacked"), ["marked as not to be used"]),
        (Save("treasury", OTHER_WALLET), ["taken out of"]),
        (Delete("treasury"), ["taken out of"]),
        (Save("treasury", note="Base only"), []),
    ],
)
async def test_a_report_that_waits_for_approval_is_a_warning(org, operator, change, words):
    await save(operator, "treasury", WALLET, protected=True)
    member, other = await org.member(MEMBER), await org.member(BYSTANDER)
    card = await member.write.propose([change], ORG)
    assert (await other.addresses.whois(WALLET)).warnings == ()
    await member.proposals.confirm(card.proposal.id)
    answer = await other.addresses.whois(WALLET)
    assert answer.verdict == "known"
    assert all(word in warning for word, warning in zip(words, answer.warnings, strict=True))
    await member.proposals.cancel(card.proposal.id)
    assert (await other.addresses.whois(WALLET)).warnings == ()


async def test_a_failed_checksum_is_saved_as_written_and_is_told_to_whoever_asks(operator):
    mistyped = EVM[:-1] + "c"
    await operator.write.apply([Save("vendor", mistyped)], ORG)
    answer = await operator.addresses.whois(mistyped.lower())
    assert (answer.verdict, "fails its checksum" in answer.problem) == ("known", True)


async def test_a_command_and_a_server_give_the_same_answers_as_a_book_changes(org, operator):
    noise, server = random.Random(1).randbytes, org.operator(Door.PYTHON)
    rounds = [[f"0x{noise(20).hex()}" for _ in range(30)] for _ in range(2)]
    asked = [each for book in rounds for a in book[:2] for each in (a, f"{a[:9]}ffff{a[13:]}")]
    for book in (*rounds, rounds[0]):
        for key in ("payees", "copy"):
            await save(operator, key, "\n".join(f"pay_to_{address}" for address in book))
        answers = [await server.addresses.whois(address) for address in asked]
        assert answers == [await operator.addresses.whois(address) for address in asked]
    verdicts = [answer.verdict for answer in answers]
    assert verdicts == ["known", "look_alike"] * 2 + ["former", "look_alike"] * 2
    assert {frozenset(answer.keys) for answer in answers} == {frozenset({"payees", "copy"})}


@pytest.mark.parametrize("change", [{"value": EVM, "reason": "leaked"}, {"note": "compromised"}])
async def test_an_address_that_another_entry_retires_or_marks_is_warned_of_everywhere(org, change):
    member = await org.member(MEMBER)
    await save(member, "cold", WALLET)
    await save(member, "wallets", f"- Cold: {WALLET}\n- Gas: {OTHER_WALLET}")
    assert "caution=" not in (await member.read.context()).text.partition("<memory ")[2]
    card = await member.write.propose([Save("cold", **change)], ORG)
    assert [each.message for each in card.warnings if "wallets" in each.message]
    await member.proposals.confirm(card.proposal.id)

    wallets, views = await member.read.get("wallets"), await member.read.views()
    [[warning]] = (await member.read.warnings(views[0].entries, views)).values()
    assert warning.startswith(f"{WALLET} in wallets")
    assert bool(await member.read.warnings([wallets])) is ("value" in change)
    assert f'caution="{WALLET} in wallets' in (await member.read.context()).text
    [finding] = (await member.read.review()).findings
    assert (finding.kind, finding.keys, finding.message) == ("retired", ("wallets",), warning)


async def test_an_undone_mistake_casts_no_doubt_on_the_address(org):
    member = await org.member(MEMBER)
    await save(member, "vendor", WALLET)
    await save(member, "payout", OTHER_WALLET)
    await member.proposals.undo((await save(member, "payout", WALLET)).id)
    assert (await member.addresses.whois(WALLET)).warnings == ()


@pytest.mark.parametrize(
    ("key", "value", "note"),
    [
        ("kraken", "{}", "USDC on arbitrum only"),
        ("kraken", "{}", "Arbitrum"),
        ("kraken", "{}", "max 5k, arbitrum only"),
        ("kraken", "{}", "chain: Arbitrum One; not on Ethereum"),
        ("kraken", "Deposits: {} (Arbitrum)", None),
        ("kraken_arbitrum", "{}", "bridged from Ethereum"),
    ],
)
async def test_the_wrong_chain_is_warned_of_wherever_the_right_one_is_said(
    operator, key, value, note
):
    await save(operator, key, value.format(WALLET), note=note)
    await save(operator, "wallets", f"One is {WALLET}")
    [warning] = (await operator.addresses.whois(f"eth:{WALLET}")).warnings
    assert warning == "It is stored for Arbitrum, and you asked about Ethereum."
    assert (await operator.addresses.whois(f"arb1:{WALLET}")).warnings == ()


async def test_an_address_that_starts_later_is_warned_of_until_then(operator, clock):
    await save(operator, "payroll", OTHER_WALLET)
    note = f"starting {clock() + timedelta(days=30):%-d %B}, not from 31 February"
    [warning] = await warnings(operator, "payroll", WALLET, note=note)
    assert "replaces the value now" in warning.message
    await save(operator, "payroll", WALLET, note=note)
    assert "starts on" in (await operator.addresses.whois(WALLET)).warnings[0]
    clock.advance(days=30)
    assert (await operator.addresses.whois(WALLET)).warnings == ()
