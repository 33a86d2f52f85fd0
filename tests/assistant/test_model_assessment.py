import pytest

from orgmem.assistant.assessment import assess
from orgmem.domain.errors import Forbidden, ModelFailed
from orgmem.domain.people import Door
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG, Scope
from tests.redis_data import all_keys_and_values
from tests.standins.openai_server import Turn, call, fail, say
from tests.workspace import COLLEAGUE, MEMBER, PRIVATE, save


def finding(*keys, explanation="They give two limits."):
    return {"kind": "contradiction", "keys": keys, "explanation": explanation}


async def assessed(session):
    return await assess(session, await session.read.views())


@pytest.fixture
async def member(org):
    member = await org.member(MEMBER)
    await save(member, "limit", "Never above 50,000 USDC")
    await save(member, "cap", "Up to 80,000 USDC is fine")
    return member


async def test_with_no_model_nothing_is_said_to_be_fine(member):
    result = await assessed(member)
    assert (result.status, result.covered) == ("not_configured", ())
    assert "Nothing was assessed" in result.summary


async def test_findings_cite_what_exists_and_are_reused_until_a_change(model, member):
    findings = [finding("Limit", "cap", explanation="$9M is at stake."), finding("cap", "ghost")]
    model.default = call("report", findings=findings) + call("propose", key="cap", value="none")
    result = await assessed(member)
    [risk] = result.findings
    assert [(each.key, each.revision) for each in risk.entries] == [("cap", 1), ("limit", 1)]
    assert risk.explanation == "$9M (no source) is at stake."
    assert (result.covered, result.not_covered, result.discarded) == (risk.entries, (), 1)
    assert not await member.proposals.pending()

    assert await assessed(member) == result.model_copy(update={"reused": True})
    assert len(model.requests) == 1
    await save(member, "cap", "Up to 40,000 USDC is fine")
    assert (await assessed(member)).covered[0].revision == 2


async def test_what_did_not_fit_is_named(model, operator):
    await operator.write.apply([Save(f"page_{n}", "words " * 1600) for n in range(5)], ORG)
    model.script(say('```json\n{"findings": []}\n```'))
    result = await assessed(operator)
    assert (len(result.covered), len(result.not_covered)) == (3, 2)
    assert "3 of 5 entries" in result.summary
    assert "Not assessed: page_3, page_4." in result.summary


@pytest.mark.parametrize(
    "answer",
    [
        fail(401),
        say("All is well."),
        call("report"),
        call("report", findings=[finding("ghost")]),
        Turn(calls=call("report", findings=[]).calls, cut_off=True),
    ],
)
async def test_a_failure_is_an_error_and_is_not_kept(model, member, answer):
    model.script(answer, call("report", findings=[]))
    with pytest.raises(ModelFailed):
        await assessed(member)
    assert not (await assessed(member)).reused


async def test_it_sees_only_what_the_asker_may_and_obeys_isolation(model, member, org):
    await save(member, "diary", "My own business", member.personal_scope)
    model.default = call("report", findings=[])
    await assessed(member)
    model.start_over()
    assert not (await assessed(await org.member(COLLEAGUE))).reused
    assert "My own business" not in model.sent

    project, inside = Scope.project(PRIVATE), await org.member_in(MEMBER, PRIVATE)
    await save(inside, "deal", "Quiet talks", project)
    await inside.admin.set_isolation(project, True, model_allowed=False)
    with pytest.raises(Forbidden):
        await assess(member, [await member.read.view(project)])


async def test_a_purge_takes_the_assessment_with_it(own_home, model, member, org):
    model.script(call("report", findings=[finding("cap", explanation="Eighty thousand is lax.")]))
    await assessed(member)
    assert "Eighty thousand" in all_keys_and_values(own_home)
    await org.operator(Door.CLI).purge("cap")
    assert "Eighty thousand" not in all_keys_and_values(own_home)
