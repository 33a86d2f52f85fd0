import asyncio
import json
import re

import pytest

from orgmem.assistant.model import allowance
from orgmem.assistant.replies import Answer, Recalled, Refusal
from orgmem.assistant.service import Assistant
from orgmem.domain.errors import Misconfigured, ModelFailed
from orgmem.domain.people import Person, Role
from orgmem.settings import Settings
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
        (fail(402), "credit is used up"),
        (fail(400, "context_length_exceeded"), "ORGMEM_CONTEXT_CHARS"),
        (fail(400, "content_filter"), "content filter"),
        (fail(400, message="gemma does not support tools"), "cannot call tools"),
        (fail(422), "ORGMEM_MODEL_EXTRA_BODY"),
        (fail(429, retry_after_ms="90000"), "rate limit"),
        (Turn(cut_off=True), "tokens on reasoning"),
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
    assert (await chat.say("Tell me a story.")).text == "Hello."
    model.default = fail(503, retry_after="0")
    assert "error 503" in (await chat.say("Tell me a story.")).text
    assert len(model.requests) == 2 + 3


async def test_when_the_model_hangs_explicit_requests_still_work(model, start, monkeypatch):
    monkeypatch.setenv("ORGMEM_MODEL_TIMEOUT", "0.2")
    model.default = hang()
    chat = await start()
    await save(chat.session, "chain", "Base")
    seen = await chat.say("Tell me a story.")
    assert "longer than 0.2 seconds" in seen.text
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
    flood = [chat.say(f"Write poem number {n}.") for n in range(3 * allowance.TURNS_PER_MINUTE)]
    *flooded, other = await asyncio.gather(*flood, colleague.say("Tell me a story."))
    assert other.one(Answer)
    assert any(part.code == "rate_limited" for seen in flooded for part in seen.all(Refusal))
    assert len(model.requests) <= 2 * allowance.TURNS_PER_MINUTE + 1  # a minute may turn
    assert (await chat.say("remember our chain is Base")).offered


async def test_two_hundred_conversations_wait_for_the_model_side_by_side(model, start, workspace):
    people = {f"U{n}": Person(f"U{n}", f"Member {n}", Role.MEMBER) for n in range(200)}
    workspace.persons |= people
    model.hold_until = len(people)
    chats = [await start(person) for person in people]
    answers = await asyncio.gather(*(chat.say("Tell me a story.") for chat in chats))
    assert all(seen.one(Answer) for seen in answers)


@pytest.mark.parametrize("api", ["responses", "chat"])
async def test_the_models_own_message_goes_back_as_it_came(model, start, monkeypatch, api):
    monkeypatch.setenv("ORGMEM_MODEL_API", api)
    odd_calls = (("history", "{}"), ("no such tool!", "{}"), ("history", '{"key": '))
    model.script(Turn(commentary="Looking.", calls=odd_calls), Turn("Nothing.", commentary="Hm."))
    assert (await (await start()).say("Tell me a story.")).text == "Nothing."


async def test_a_failed_response_is_named(model, chat):
    failed = {"status": "failed", "output": [], "error": {"code": "server_error"}}
    model.script(Turn(body=json.dumps(failed)))
    assert "failed part-way" in (await chat.say("Tell me a story.")).text


async def test_content_in_parts_is_read_without_the_thinking(model, start, monkeypatch):
    monkeypatch.setenv("ORGMEM_MODEL_API", "chat")
    parts = [{"type": "thinking", "text": "Hm."}, {"text": None}, {"type": "text", "text": "Once."}]
    model.script(Turn(body=json.dumps({"choices": [{"message": {"content": parts}}]})))
    assert (await (await start()).say("Tell me a story.")).text == "Once."


async def test_a_query_in_the_base_url_stays_a_query(model, start, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/?api-version=preview")
    assert (await (await start()).say("Tell me a story.")).one(Answer)
    assert model.queries == [{"api-version": "preview"}]


async def check_model():
    assistant = Assistant(Settings())
    try:
        return await assistant.check_model()
    finally:
        await assistant.close()


@pytest.mark.parametrize(
    ("is_refused", "refusal"),
    [
        (
            lambda body: body.get("reasoning_effort") != "none",
            fail(400, message="Function tools with reasoning_effort are not supported."),
        ),
        (
            lambda body: "max_completion_tokens" in body,
            fail(422, message="body.max_completion_tokens: Extra inputs are not permitted"),
        ),
    ],
)
async def test_the_setting_that_an_error_advises_cures_it(model, monkeypatch, is_refused, refusal):
    monkeypatch.setenv("ORGMEM_MODEL_API", "chat")
    model.refuses = lambda body: refusal if is_refused(body) else None
    with pytest.raises(ModelFailed) as failure:
        await check_model()
    monkeypatch.setenv(*re.search(r"(ORGMEM_\w+)=(\{.*\})", str(failure.value)).groups())
    assert "answers through the chat API" in await check_model()


async def test_a_prompt_that_the_server_cut_is_noticed_and_can_be_made_to_fit(model, monkeypatch):
    model.window = 4096
    with pytest.raises(ModelFailed, match="cut the prompt to 4,096 tokens"):
        await check_model()
    monkeypatch.setenv("ORGMEM_CONTEXT_CHARS", "6000")
    assert "answers through" in await check_model()


async def test_the_check_takes_two_steps_and_says_what_to_fix(model, chat):
    model.script(call("recall", query="check"), say("ok"))
    assert await chat.assistant.check_model() == "scripted answers through the responses API."
    assert len(model.requests) == 2
    assert "did not call a tool" in await chat.assistant.check_model()
    model.script(fail(401))
    with pytest.raises(ModelFailed, match="OPENAI_API_KEY"):
        await chat.assistant.check_model()


async def test_a_model_with_no_key_is_a_named_mistake(start, monkeypatch):
    monkeypatch.setenv("ORGMEM_MODEL", "some-model")
    with pytest.raises(Misconfigured, match="OPENAI_API_KEY"):
        await (await start()).assistant.warm_up()
