import asyncio

import pytest

from orgmem.assistant.model import allowance
from orgmem.assistant.replies import Answer, Recalled, Refusal
from orgmem.domain.errors import Misconfigured, ModelFailed
from orgmem.domain.people import Person, Role
from tests.standins.openai_server import Turn, call, fail, hang, say
from tests.workspace import save


@pytest.mark.parametrize("api", ["responses", "chat"])
@pytest.mark.parametrize(
    ("turn", "cause"),
    [
        (fail(401), "OPENAI_API_KEY"),
        (fail(404), "ORGMEM_MODEL_API=chat"),
        (fail(429, "insufficient_quota"), "quota"),
        (fail(429, retry_after="120"), "rate limit"),
        (Turn(body="<html>Sign in</html>"), "not an answer"),
        (Turn(body="{}"), "not an answer"),
        (Turn(), "made no sense"),
        (call("launch rockets"), "made no sense"),
        (Turn(calls=(("propose", '{"key": "a", "val'),)), "made no sense"),
        (Turn(calls=(("propose", '{"key": "a", "value": "\\ud800"}'),)), "made no sense"),
        (call("propose", key=["a"], value=None), "made no sense"),
    ],
)
async def test_a_failure_is_named_and_not_retried(model, start, monkeypatch, api, turn, cause):
    monkeypatch.setenv("ORGMEM_MODEL_API", api)
    model.default = turn
    refusal = (await (await start()).say("Tell me a story.")).one(Refusal)
    assert cause in refusal.message
    assert len(model.requests) == 1


async def test_a_passing_failure_is_retried_at_most_twice(model, chat):
    model.script(fail(429, retry_after="0"), say("Hello."))
    assert (await chat.say("Hi there!")).text == "Hello."
    model.default = fail(503, retry_after="0")
    assert "error 503" in (await chat.say("Hi there!")).text
    assert len(model.requests) == 2 + 3


async def test_when_the_model_hangs_explicit_requests_still_work(model, start, monkeypatch):
    monkeypatch.setenv("ORGMEM_MODEL_TIMEOUT", "0.2")
    model.default = hang()
    chat = await start()
    await save(chat.session, "chain", "Base")
    seen = await chat.say("what's our bank?")
    assert "longer than 0.2 seconds" in seen.text
    assert "bank is not stored" in seen.text
    assert (await chat.say("what's our chain?")).one(Recalled)
    assert (await chat.say("our chain is now Optimism")).offered == {"chain": "Optimism"}


async def test_a_refusal_and_a_cut_off_answer_are_shown_for_what_they_are(model, chat):
    model.script(Turn(refusal="I can't help with that."), Turn(text="Once upon", cut_off=True))
    assert (await chat.say("Do something bad.")).text == "I can't help with that."
    assert "cut off" in (await chat.say("Tell me a story.")).text


async def test_a_model_that_only_ever_reads_is_stopped(model, chat):
    model.default = call("recall", query="more")
    assert "after 4 steps" in (await chat.say("Dig deep.")).text
    assert len(model.requests) == 4


async def test_one_persons_flood_is_cut_short_and_others_are_answered(model, chat, colleague):
    flood = [chat.say(f"Question number {n}?") for n in range(3 * allowance.TURNS_PER_MINUTE)]
    *flooded, other = await asyncio.gather(*flood, colleague.say("And mine?"))
    assert other.one(Answer)
    assert any(part.code == "rate_limited" for seen in flooded for part in seen.all(Refusal))
    assert len(model.requests) <= 2 * allowance.TURNS_PER_MINUTE + 1  # a minute may turn
    assert (await chat.say("remember our chain is Base")).offered


async def test_two_hundred_conversations_wait_for_the_model_side_by_side(model, start, workspace):
    people = {f"U{n}": Person(f"U{n}", f"Member {n}", Role.MEMBER) for n in range(200)}
    workspace.persons |= people
    model.hold_until = len(people)
    chats = [await start(person) for person in people]
    answers = await asyncio.gather(*(chat.say("How are things?") for chat in chats))
    assert all(seen.one(Answer) for seen in answers)


async def test_the_check_says_what_to_mend(model, chat):
    assert "answers through the responses API" in await chat.assistant.check_model()
    model.script(fail(401))
    with pytest.raises(ModelFailed, match="OPENAI_API_KEY"):
        await chat.assistant.check_model()


async def test_a_model_with_no_key_is_a_named_mistake(start, monkeypatch):
    monkeypatch.setenv("ORGMEM_MODEL", "some-model")
    with pytest.raises(Misconfigured, match="OPENAI_API_KEY"):
        await (await start()).assistant.warm_up()
