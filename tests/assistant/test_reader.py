"""How messages are read with no model."""

import json
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orgmem.assistant.reader.facts import facts_in
from orgmem.assistant.reader.reading import read
from orgmem.assistant.replies import Listing, Recalled
from orgmem.assistant.service import Assistant
from orgmem.domain.people import Door
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from orgmem.memory.org import Org
from tests.assistant.chat import Chat
from tests.workspace import MEMBER, OTHER_WALLET, WALLET, save

CASES = Path(__file__).parents[2] / "benchmarks" / "cases" / "conversations.jsonl"
SQL = "SELECT a, b = 1 -- please\n  FROM t\nWHERE c <> 'x' AND d is null;"


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        (
            f"Could you please remeber that our Cold Wallet is `{WALLET}`? Thanks!",
            {"cold_wallet": WALLET},
        ),
        (f"remember {WALLET} is our cold wallet.", {"cold_wallet": WALLET}),
        (f"save our fee query\n```sql\n{SQL}\n```", {"fee_query": SQL}),
        (f"remember this as fees: ```{SQL}```", {"fees": SQL}),
        ("remember our footer is “Keine Beratung, thanks.”", {"footer": "Keine Beratung, thanks."}),
        ("remember our entity is Example Inc.", {"entity": "Example Inc."}),
        ("remember our code is 007 and our chain is Base", {"code": "007", "chain": "Base"}),
        (
            "remember:\n- bank: Meridian\n- quorum - 3 of 5",
            {"bank": "Meridian", "quorum": "3 of 5"},
        ),
        ("remember our signers are:\n- a: 1\n- b: 2", {"signers": "- a: 1\n- b: 2"}),
        ("remember our drill is Step 1: stop\nStep 2: go", {"drill": "Step 1: stop\nStep 2: go"}),
        ("remember our filter is a = 1 and b = 2", {"filter": "a = 1 and b = 2"}),
        ("remember gas >= 50 is too high", {"gas": "gas >= 50 is too high"}),
        (f"remember cold wallet {WALLET}", {"cold_wallet": WALLET}),
        (f"save this cold wallet: {WALLET}, ok?", {"cold_wallet": WALLET}),
        ("so I had the first call with them and please remember that our rep is Bo", {"rep": "Bo"}),
        ("remember chain 1 is Base", {"chain_1": "Base"}),
        ("remember fee_tier 0.05%", {"fee_tier": "0.05%"}),
        (
            "remember these please:\n• token: HRN\n• decimals: 18",
            {"token": "HRN", "decimals": "18"},
        ),
        (f"Done at last. Can you save our safe? It's *{WALLET}* :)", {"safe": WALLET}),
        ('remember our sign-off is "thank you", thanks', {"sign_off": "thank you"}),
        (
            "remember that we wait when gas is high",
            {"gas": "we wait when gas is high"},
        ),
        ("remember our filter is note = 'just for now'", {"filter": "note = 'just for now'"}),
        ('remember our banner is "do not store this"', {"banner": "do not store this"}),
        ("remember our lookup is SELECT 1 WHERE id = ?", {"lookup": "SELECT 1 WHERE id = ?"}),
        (
            "remember that when gas spikes we wait",
            {"gas_spikes": "when gas spikes we wait"},
        ),
        ("remember our mood is 😀", {"mood": "😀"}),
        ("remember this link as wiki https://example.com/a", {"wiki": "https://example.com/a"}),
        ("remember 会議は毎週月曜日", {"会議は毎週月曜日": "会議は毎週月曜日"}),
        ('When I ask about "our pools", I mean v3 pools.', {"our_pools_definition": "v3 pools"}),
    ],
)
async def test_values_are_cut_from_the_words_as_typed(chat, text, facts):
    assert (await chat.say(text)).offered == facts


async def test_small_talk_draws_no_offer(chat):
    stories = map(json.loads, CASES.read_bytes().splitlines())
    talk = [m["say"] for story in stories for m in story["messages"] if m["expect"] == "nothing"]
    assert talk
    assert not [text for text in talk if (await chat.say(text)).offered]


@pytest.mark.parametrize(
    "text",
    [
        "remember last summer when gas was 2 gwei",
        "remember the outage? good times",
        "remember your umbrella, it's pouring",
        "can you remember things between threads?",
        "note: I haven't read the doc yet",
        "our office is great, remember that",
        "set my alarm to 7",
        "ran 12k at lunch and now I cannot walk",
        "remember that when we lost the demo? lol",
        "remember our fee is 'low' but don't save this, it's 'private'",
    ],
)
async def test_talk_that_uses_a_verb_of_saving_draws_no_offer(chat, text):
    assert not (await chat.say(text)).offered


@pytest.mark.parametrize(
    ("text", "changes"),
    [
        (f"update our safe to {OTHER_WALLET} because it leaked", {"safe": OTHER_WALLET}),
        (f"our new safe is {OTHER_WALLET}", {"safe": OTHER_WALLET}),
        ("We moved! Please change the chain to Base, it's cheaper", {"chain": "Base"}),
        ("remember the chain is Base now", {"chain": "Base"}),
        ("remember the chain is “Base now”", {"chain": "Base now"}),
        (
            "change the chain to Base and our fee to approx. 2%",
            {"chain": "Base", "fee": "approx. 2%"},
        ),
        ("set the chain to Base, not Optimism", {"chain": "Base"}),
        ("change the chain to something cheaper", {}),
        ("set the fee to 2% for this trade", {}),
        ("the fee is now eating 5% of every trade", {}),
        ("if it fails, delete the safe", {}),
        ("delete the safe immediately 😂", {}),
        (f"update the safe to {OTHER_WALLET} please, we rotated keys", {"safe": OTHER_WALLET}),
    ],
)
async def test_an_update_takes_the_value_and_not_the_talk_around_it(chat, text, changes):
    for key, value in {"safe": WALLET, "chain": "Optimism", "fee": "1%"}.items():
        await save(chat.session, key, value)
    assert (await chat.say(text)).offered == changes


@pytest.mark.parametrize("owner", ["our treasury", "the treasury wallet"])
async def test_with_no_model_a_definition_comes_with_what_it_refers_to(chat, owner):
    await save(chat.session, "our_pools_definition", f"Uniswap v3 pools where {owner} is an LP")
    await save(chat.session, "treasury_wallet", WALLET)
    await save(chat.session, "payroll_wallet", OTHER_WALLET)
    seen = await chat.say("How are our pools performing?")
    keys = [part.entry.key for part in seen.all(Recalled)]
    assert keys == ["our_pools_definition", "treasury_wallet"]


async def test_with_no_model_a_balance_gets_its_address_as_the_answer_unless_two_could_be_meant(
    chat,
):
    await save(chat.session, "treasury_wallet", WALLET)
    seen = await chat.say("Show me our treasury balance")
    assert seen.one(Recalled).entry.value == WALLET
    await save(chat.session, "treasury_vault", OTHER_WALLET)
    assert all(p.is_closest for p in (await chat.say("Show me our treasury balance")).all(Recalled))


WORDS = (
    'remember that our is and as to : = , . ``` ` " \n - for me what was update on 14 March it é'
)


@settings(max_examples=200)
@given(st.lists(st.sampled_from(WORDS.split(" ")) | st.text(max_size=3), max_size=10))
def test_whatever_is_offered_stands_in_the_message(words):
    text = "remember " + " ".join(words)
    assert all(fact.whole in text for fact in facts_in(read(text, "save")))


@pytest.mark.parametrize(
    "phrase", ["staking wallet", "staking walet", "Staking-Wallet address", "wallet for staking"]
)
async def test_a_key_is_found_however_it_is_typed(chat, phrase):
    await save(chat.session, "staking_wallet", WALLET)
    assert (await chat.say(f"what’s our {phrase}?")).one(Recalled).entry.value == WALLET


@pytest.mark.parametrize(
    "phrase", ["staging wallet", "Solana staking wallet", "audit contact", "signer 2"]
)
async def test_a_neighbour_is_never_given_in_place_of_what_is_not_stored(chat, phrase):
    for key in ("staking_wallet", "audit_contract", "signer_1"):
        await save(chat.session, key, OTHER_WALLET)
    seen = await chat.say(f"what's our {phrase}?")
    assert "not stored in org memory or personal memory" in seen.text
    assert OTHER_WALLET not in repr(seen.reply)


@pytest.mark.parametrize(
    "text",
    [
        "Do we have a payroll bank saved?",
        "is there a payroll bank in org memory?",
        "Update our payroll bank to Meridian",
    ],
)
async def test_with_no_model_a_request_about_a_missing_entry_says_so(chat, text):
    await save(chat.session, "treasury_bank", "Northvault")
    seen = await chat.say(text)
    assert "payroll_bank is not stored" in seen.text or "No entry" in seen.text
    assert not seen.offered


async def test_asking_how_many_entries_there_are_lists_them(chat):
    await save(chat.session, "treasury_bank", "Northvault")
    assert len((await chat.say("how many entries are in memory?")).one(Listing).entries) == 1


async def test_an_entry_is_found_among_many_that_share_each_of_its_words(settings, workspace):
    teams, places = ("tax", "ads", "web", "art", "law"), ("oslo", "rome", "lima", "bern", "doha")
    keys = ["_".join(words) for words in product(teams, places, ("rent", "fee", "lead", "desk"))]
    async with Org(settings.model_copy(update={"max_entries": 100}), workspace) as org:
        await org.operator(Door.CLI).write.apply([Save(key, "12") for key in keys], ORG)
        chat = Chat(Assistant(settings), await org.member(MEMBER), "thread")
        assert (await chat.say("what's the rent for web in rome?")).shown == ["web_rome_rent"]
