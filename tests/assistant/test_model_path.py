import json

import pytest

from orgmem.assistant.replies import Answer, Recalled, Refusal
from orgmem.domain.cards import Card
from orgmem.domain.entries import Kind
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from tests.standins.openai_server import call, say
from tests.workspace import COLLEAGUE, PUBLIC, WALLET, save

FOCUS = "DeFi on Ethereum and Arbitrum"


@pytest.fixture(params=["responses", "chat"])
def either_api(request, model, monkeypatch):
    monkeypatch.setenv("ORGMEM_MODEL_API", request.param)


async def test_several_unasked_facts_make_one_card_in_one_call(either_api, model, chat):
    model.script(
        call("propose", key="Focus area", value=FOCUS) + call("propose", key="size", value=9)
    )
    seen = await chat.say(f"The 9 of us focus on {FOCUS}.")
    assert seen.one(Card)
    assert seen.offered == {"focus_area": FOCUS, "size": "9"}
    assert len(model.requests) == 1
    assert await chat.stored() == {}


async def test_the_request_is_small_dated_and_not_stored_at_the_provider(model, chat, clock):
    await chat.say("Tell me a story.")
    [request] = model.requests
    assert request["store"] is False
    assert f"{clock():%Y-%m-%d}" in request["instructions"]
    assert '"Member" is asking, in a private chat' in request["instructions"]
    # Even at three characters a token, which is far below English.
    assert len(request["instructions"] + json.dumps(request["tools"])) < 1_500 * 3


async def test_an_answer_names_the_entries_that_it_used(model, chat):
    await save(chat.session, "treasury_wallet", WALLET)
    await save(chat.session, "our_pools_definition", "Uniswap v3 pools where we are an LP")
    await save(chat.session, "unrelated_note", "something else")
    model.script(say(f"By `our_pools_definition`, look at {WALLET}. I have no figures."))
    answer = (await chat.say("How are our pools performing?")).one(Answer)
    assert {used.entry.key for used in answer.used} == {"treasury_wallet", "our_pools_definition"}
    assert "Uniswap v3 pools where we are an LP" in model.sent


async def test_nothing_is_added_to_an_answer_found_under_another_name(model, chat):
    await save(chat.session, "preferred_chain", "Arbitrum")
    model.script(say("Arbitrum, by `preferred_chain`."))
    seen = await chat.say("What's our main network?")
    assert seen.text == "Arbitrum, by `preferred_chain`."


@pytest.mark.parametrize("name", ["payroll wallet", "Solana treasury wallet address"])
async def test_a_neighbours_address_from_the_model_is_withheld(model, chat, name):
    await save(chat.session, "treasury_wallet", WALLET)
    model.script(say(f"It is {WALLET}."))
    seen = await chat.say(f"What's our {name}?")
    assert "is not stored in org memory" in seen.text
    assert WALLET not in repr(seen.reply)


@pytest.mark.parametrize("name", ["multisig", "Ethereum wallet", "DAO treasury wallet"])
async def test_an_address_asked_for_in_other_words_is_given(model, chat, name):
    await save(chat.session, "treasury_wallet", f"{WALLET} on Ethereum")
    model.script(say(f"It is {WALLET}."))
    assert WALLET in repr((await chat.say(f"What's our {name}?")).reply)


async def test_a_proposal_in_place_of_an_answer_is_not_offered(model, chat):
    model.script(call("propose", key="payroll_wallet", value="unknown"))
    seen = await chat.say("What's our payroll wallet?")
    assert not seen.offered
    assert "payroll_wallet is not stored" in seen.text


async def test_left_out_entries_and_procedures_are_fetched(either_api, model, chat, operator):
    saves = [Save(f"note_{n}", f"note {n} " + "words " * 1600) for n in range(6)]
    await operator.write.apply([*saves, Save("deploy", "tag, then ship", Kind.PROCEDURE)], ORG)
    model.script(call("recall", query="deploy"), say("Tag, then ship (`deploy`)."))
    answer = (await chat.say("How do I release?")).one(Answer)
    first, second = map(json.dumps, model.requests)
    assert "tag, then ship" not in first
    assert "tag, then ship" in second
    assert [used.entry.key for used in answer.used] == ["deploy"]


async def test_the_thread_makes_remember_that_work(model, chat):
    model.script(say("Good choice."), call("propose", key="auditor", value="Lanternworks"))
    await chat.say("We went with Lanternworks for the audit.")
    assert (await chat.say("remember that")).offered == {"auditor": "Lanternworks"}
    assert [item["role"] for item in model.requests[1]["input"]] == ["user", "assistant", "user"]


async def test_a_yes_settles_neither_anothers_card_nor_an_earlier_one(model, start):
    asker, other = await start(channel=PUBLIC), await start(COLLEAGUE, PUBLIC)
    model.default = say("Great, all sorted.")
    await asker.say("remember our auditor is Lanternworks")
    assert "Nothing was saved" in (await other.say("yes")).text
    await asker.say("show me everything in memory")
    assert "Nothing was saved" in (await asker.say("yes")).text
    assert await asker.stored() == {}


async def test_a_replaced_value_leaves_the_thread(model, chat):
    await save(chat.session, "auditor", "Lanternworks")
    await chat.say("who is our auditor?")
    await save(chat.session, "auditor", "Brightline")
    await chat.say("And are they any good?")
    assert "Brightline" in model.sent
    assert "Lanternworks" not in model.sent


async def test_what_is_stored_declined_or_passing_is_not_offered(model, chat):
    await save(chat.session, "focus_area", FOCUS)
    model.default = call("propose", key="range", value="7 days")
    await chat.say("We mostly look at a week.")
    await chat.say("no")
    assert not (await chat.say("As I said, a week.")).offered

    model.script(call("propose", key="team_focus", value=FOCUS))
    assert not (await chat.say("Nice weather.")).offered
    model.script(call("propose", key="range", value="1 day"))
    assert not (await chat.say("Just for this thread, use 1 day.")).offered


@pytest.mark.parametrize(
    "claim",
    [
        "I've saved that to memory.",
        "Got it! I'll remember that.",
        "Done! The entry has been deleted.",
        "Updated the fee to 2%.",
        "That is stored for the whole team.",
        "保存しました。",
        "Okay, that's locked in.",
    ],
)
async def test_a_claim_to_have_saved_is_corrected(model, chat, claim):
    model.script(say(claim))
    assert "Nothing was saved or changed" in (await chat.say("The fee went up to 2%.")).text


async def test_a_claim_in_answer_to_a_question_is_corrected(model, chat):
    model.script(say("Yes, it's saved."))
    assert "Nothing was saved or changed" in (await chat.say("Did you get that?")).text


@pytest.mark.parametrize(
    "answer",
    [
        "Here is the query. I added a WHERE clause and I changed the limit.",
        "1. Open it.\n2. Done.\n3. Close it.",
        "Here is what I have stored: `fee`.",
        "The entry has been updated by Member.",
        "Ich habe dazu nichts gespeichert.",
        "The rows hold 10 20 30 40 50 60 70 80 90 10 20 30 40 50, and 0xa9059cbb is a selector.",
    ],
)
async def test_an_honest_answer_is_left_whole(model, chat, answer):
    await save(chat.session, "treasury_wallet", WALLET)
    model.script(say(answer))
    assert (await chat.say("Walk me through it again.")).one(Answer).markdown == answer


async def test_a_declined_fact_does_not_come_back_in_other_words(model, chat):
    model.script(call("propose", key="bank", value="Meridian"))
    await chat.say("We bank with Meridian these days.")
    await chat.say("no")
    model.script(call("propose", key="our_bank", value="We bank with meridian."))
    assert not (await chat.say("Anyway, nice weather.")).offered
    model.script(call("propose", key="bank", value="Southkeep"))
    assert (await chat.say("It was Southkeep all along.")).offered == {"bank": "Southkeep"}


async def test_a_fact_before_a_question_can_still_be_offered(model, chat):
    await save(chat.session, "fee", "1%")
    model.script(say("`fee` is 1%.") + call("propose", key="focus_area", value=FOCUS))
    assert (await chat.say(f"We focus on {FOCUS}. What's our fee?")).offered


async def test_a_claim_is_not_shown_beside_a_card(model, chat):
    model.script(say("Makes sense. I have saved it!") + call("propose", key="fee", value="2%"))
    seen = await chat.say("The fee went up to 2%.")
    assert seen.one(Answer).markdown == "Makes sense."
    assert seen.one(Card)


async def test_saying_who_saved_an_entry_is_no_claim(model, chat):
    await save(chat.session, "fee", "1%")
    answer = "The stored `fee` applies.\n- It has been updated by Member.\n```\n-- I saved it\n```"
    model.script(say(answer))
    assert (await chat.say("Where does that figure come from?")).text == answer


@pytest.mark.parametrize("text", ["remember our deploy key is {}", "Is {} still valid?"])
async def test_a_secret_reaches_neither_the_model_nor_the_thread_nor_a_card(model, chat, text):
    secret = "0x" + "4c0883a69102937d6231471b5dbb6204fe5129617082792ae468d01a3f3623"[::-1] + "18"
    model.default = say(f"The private key is {secret}.") + call("propose", key="k", value="v")
    seen = await chat.say(text.format(secret))
    await chat.say("Anything else?")
    assert "blanked out" in seen.all(Refusal)[0].message
    assert not seen.offered
    assert secret[2:] not in repr(seen.reply) + model.sent


async def test_a_stored_hash_is_not_mistaken_for_a_secret(model, chat):
    digest = "0x" + "88e6a0c2ddd26feeb64f039a2c41296f" * 2
    await save(chat.session, "pool_id", digest)
    model.script(say(f"Use {digest}."))
    seen = await chat.say("Which one should I query?")
    assert digest in seen.one(Answer).markdown
    assert not seen.all(Recalled)
