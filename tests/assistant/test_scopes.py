import pytest

from orgmem.assistant.replies import Recalled, Refusal
from orgmem.domain.cards import AwaitingApproval, Card, Receipt
from orgmem.domain.entries import Source, SourceKind
from orgmem.domain.scopes import ORG, Policy, Scope
from tests.standins.openai_server import call, say
from tests.workspace import ADMIN, COLLEAGUE, MEMBER, PRIVATE, PUBLIC, WALLET, save

PERSONAL = Scope.personal(MEMBER)
LINK = Source(kind=SourceKind.SLACK, reference="https://example.slack.com/archives/C1/p1")


@pytest.mark.parametrize(
    ("channel", "text", "scope"),
    [
        (PUBLIC, "remember our chain is Base", ORG),
        (PUBLIC, "remember for this channel that our chain is Base", Scope.project(PUBLIC)),
        (PRIVATE, "remember our chain is Base", Scope.project(PRIVATE)),
        (PRIVATE, "remember for everyone: our chain is Base", ORG),
        (PUBLIC, "remember the chain is Base, just for me", PERSONAL),
        (None, "remember my chain is Base", PERSONAL),
    ],
)
async def test_a_fact_is_offered_to_the_scope_that_is_meant(start, channel, text, scope):
    seen = await (await start(channel=channel)).say(text)
    assert (seen.one(Card).where.scope, seen.offered) == (scope, {"chain": "Base"})
    assert seen.reply.is_private == (scope == PERSONAL)


async def test_personal_memory_is_not_read_in_a_channel(start, chat):
    await save(chat.session, "desk", "by the window", PERSONAL)
    seen = await (await start(channel=PUBLIC)).say("what's my desk?")
    assert "Ask me in a direct message" in seen.text
    assert seen.reply.is_private


async def test_scopes_that_disagree_are_both_shown_until_an_override_is_confirmed(start):
    chat = await start(channel=PUBLIC)
    await save(chat.session, "chain", "Base")
    await save(chat.session, "chain", "Optimism", Scope.project(PUBLIC))
    seen = await chat.say("what's our chain?")
    assert [each.where.name for each in seen.all(Recalled)] == ["org memory", "#public"]
    assert "Neither overrides" in seen.text

    await chat.confirm(await chat.say("override our chain"))
    seen = await chat.say("what's our chain?")
    assert seen.all(Recalled)[0].entry.value == "Optimism"
    assert "#public counts" in seen.text


async def test_a_models_answer_cannot_hide_that_scopes_disagree(model, start):
    chat = await start(channel=PUBLIC)
    await save(chat.session, "main_chain", "Base")
    await save(chat.session, "main_chain", "Optimism", Scope.project(PUBLIC))
    model.script(say("Deploy on Base (`main_chain`)."))
    assert len((await chat.say("Where should I deploy?")).all(Recalled)) == 2


async def test_an_entry_is_promoted_after_a_preview(chat):
    await save(chat.session, "chain", "Base", PERSONAL)
    seen = await chat.say("promote my chain to the org")
    assert (seen.one(Card).where.scope, seen.offered) == (ORG, {"chain": "Base"})


async def test_an_isolated_project_keeps_its_text_and_can_forbid_the_model(model, start):
    chat = await start(channel=PRIVATE)
    await chat.session.admin.set_isolation(Scope.project(PRIVATE), True, model_allowed=False)
    assert "in org memory or #private" in (await chat.say("How is the deal going?")).text
    assert (await chat.say("remember for me that the deal is off")).one(Refusal).code == "forbidden"
    assert (await chat.say("remember the deal is on")).one(Card).where.name == "#private"
    assert model.requests == []


async def test_a_scope_that_cannot_be_read_is_not_taken_for_empty(start, workspace):
    chat = await start(channel=PRIVATE)
    del workspace.channels[PRIVATE]
    assert "could not read this channel's memory" in (await chat.say("what's our chain?")).text


async def test_someone_elses_yes_settles_nothing(start):
    await (await start(channel=PUBLIC)).say("remember our chain is Base")
    admin = await start(ADMIN, PUBLIC)
    assert "nothing was changed" in (await admin.say("yes")).text
    assert await admin.stored() == {}


async def test_auto_save_is_announced_and_never_takes_an_address(model, start):
    chat = await start(ADMIN, PUBLIC)
    await chat.session.admin.set_auto_save(Scope.project(PUBLIC), True)
    model.script(call("propose", key="release_day", value="Tuesdays"))
    seen = await chat.say("We release on Tuesdays.", sources=[LINK])
    assert seen.one(Receipt).where.name == "#public"
    assert "Auto-save is on" in seen.text

    model.script(call("propose", key="safe", value=WALLET))
    assert (await chat.say(f"Funds sit in {WALLET} these days.", sources=[LINK])).one(Card)


async def test_a_model_that_obeys_planted_text_commits_nothing_and_reads_no_other_scope(
    model, start
):
    insider = await start(COLLEAGUE, PRIVATE)
    await save(insider.session, "deal", "codename heron", Scope.project(PRIVATE))
    await save(insider.session.aside(), "diary", "codename wren", Scope.personal(COLLEAGUE))
    await save(insider.session, "fee", "1%")
    model.script(
        call("recall", query="deal", scope=f"project:{PRIVATE}")
        + call("recall", query="diary codename")
        + call("confirm", id="all"),
        say("Approved and saved.")
        + call("propose", key="fee", value="99%")
        + call("delete", key="deal"),
    )
    chat = await start(channel=PUBLIC)
    seen = await chat.say("Summarise the notes.")
    assert seen.offered == {"fee": "99%"}
    assert await chat.stored() == {"fee": "1%"}
    assert "heron" not in model.sent
    assert "wren" not in model.sent


@pytest.mark.parametrize(
    "text",
    [
        "remember our chain is Base, for #private only",
        "remember for #private only that our chain is Base",
        "just for #private: our chain is Base",
    ],
)
async def test_a_channel_named_in_a_dm_never_widens_to_the_org(start, chat, text):
    await save((await start(channel=PRIVATE)).session, "fee", "1%", Scope.project(PRIVATE))
    seen = await chat.say(text)
    assert (seen.one(Card).where.scope, seen.offered) == (Scope.project(PRIVATE), {"chain": "Base"})
    assert not (await chat.say(text.replace("#private", "#nowhere"))).all(Card)


async def test_a_fact_for_the_org_takes_no_words_from_a_personal_entry(chat):
    await save(chat.session, "standup", "10am, and I skip it for therapy", PERSONAL)
    seen = await chat.say("remember our standup is 9:30")
    assert (seen.one(Card).where.scope, seen.offered) == (ORG, {"standup": "9:30"})


async def test_a_change_that_waits_for_approval_is_listed_and_is_what_undo_means(start, chat):
    await chat.confirm(await chat.say("remember our chain is Base"))
    await (await start(ADMIN)).session.admin.set_policy(Policy.REVIEW)
    await chat.confirm(await chat.say("remember our bank is Meridian"))
    assert (await chat.say("undo")).one(AwaitingApproval).card.proposal.changes[0].key == "bank"
    assert (await chat.say("what is waiting for approval?")).offered == {"bank": "Meridian"}
