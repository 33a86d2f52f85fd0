"""Files dropped on the bot."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from orgmem.domain.scopes import Policy, Scope
from orgmem.intake import MAX_FILE_BYTES
from tests.slack.at_home import AtHome
from tests.slack.helpers import OTHER_WALLET, WALLET, fake_token
from tests.standins import blockkit
from tests.standins.openai_server import call, say
from tests.standins.slack import (
    ADMIN,
    GENERAL,
    GUEST,
    MEMBER,
    PRIVATE,
    SHARED,
    WITH_GUEST,
    FakeSlack,
)
from tests.standins.slack.delivery import until

TABLE = "key,value\nstandup,10:00 UTC\nagent,007\n"
HANDBOOK = "# Handbook\n\nStandup: 10:00 UTC\nMain chain: Base\nFee tier: 0.3%\n"


class RedirectingSlack(FakeSlack):
    async def serve_download(self, request):
        if "moved_to" in request.query:
            raise web.HTTPFound(request.query["moved_to"])
        return await super().serve_download(request)


@pytest.fixture
async def bare_slack():
    async with RedirectingSlack() as slack:
        yield slack


@pytest.fixture
def drop(slack):
    """Sends one file, by DM or with a mention."""

    async def drop(name, text, said="", *, user=MEMBER, channel=None, **described):
        files = [slack.file(name, text.encode()) | described]
        if channel:
            return await slack.mention(user, channel, said, files=files)
        return await slack.say(user, said, files=files)

    return drop


def all_text(slack):
    return "\n".join(message.text for message in slack.seen_by(MEMBER))


def ticking(slack, *keys):
    """What to submit for exactly these boxes of the page to be ticked."""
    blocks = [block for block in slack.modals[MEMBER][-1].blocks if block["type"] == "input"]
    return {
        block["block_id"]: [key for key in keys if key in blockkit.read(block).splitlines()]
        for block in blocks
    }


async def test_a_table_is_previewed_by_row_and_imported_by_one_click(slack, drop, given, stored):
    await given(standup="9:00 UTC", lunch="noon")

    card = await drop("facts.csv", TABLE + "lunch,noon\n")

    for row in ("standup  Row 2: update", "agent  Row 3: new", "lunch  Row 4: unchanged"):
        assert row in all_text(slack)
    assert (await stored())["standup"] == "9:00 UTC"
    await slack.click(MEMBER, card, "confirm")
    assert await stored() == {"standup": "10:00 UTC", "agent": "007", "lunch": "noon"}


async def test_a_refused_row_is_named_and_left_out_only_by_a_button_that_says_so(
    slack, drop, stored
):
    table = f"{TABLE}deploy,{fake_token()}\n"

    await slack.click(MEMBER, await drop("facts.csv", table), "cancel")
    assert await stored() == {}
    card = await drop("facts.csv", table)

    assert "Row 4: refused. This can't be saved" in card.text
    assert card.element("confirm")[1]["text"]["text"] == "Save without the refused row"
    await slack.click(MEMBER, card, "confirm")
    assert list(await stored()) == ["agent", "standup"]
    assert fake_token() not in str(slack.calls)


async def test_a_table_that_changes_nothing_gets_no_card(drop, given):
    await given(standup="10:00 UTC", agent="007")

    reply = await drop("facts.csv", TABLE)

    assert "Nothing was imported" in reply.text
    assert reply.action_ids == []


async def test_a_table_past_the_free_capacity_offers_a_choice(drop):
    reply = await drop("facts.csv", "key,value\n" + "".join(f"k{n},v{n}\n" for n in range(51)))

    assert "room for 50 more" in reply.text
    assert "choose_changes" in reply.action_ids


async def test_rows_that_do_not_fit_the_preview_are_in_a_file(slack, drop):
    card = await drop("facts.csv", TABLE + "".join(f"empty_{n},\n" for n in range(300)))

    (sent,) = [message.file for message in slack.seen_by(MEMBER) if message.file]
    assert sent["content"].decode().count(": refused.") == 300
    assert "Save without 300 refused rows" in card.text


@pytest.mark.parametrize(
    ("channel", "said", "scope"),
    [
        (PRIVATE, "", Scope.project(PRIVATE)),
        (GENERAL, "import this for this channel", Scope.project(GENERAL)),
        (None, "into my personal memory", Scope.personal(MEMBER)),
    ],
)
async def test_a_file_goes_where_it_belongs(slack, drop, stored, channel, said, scope):
    await slack.click(MEMBER, await drop("facts.csv", TABLE, said, channel=channel), "confirm")

    assert (len(await stored(scope)), len(await stored())) == (2, 0)


@pytest.mark.parametrize("channel", [SHARED, WITH_GUEST])
async def test_in_an_outside_audience_all_of_it_is_private(slack, drop, stored, channel):
    for name, text in (("facts.csv", TABLE), ("handbook.md", HANDBOOK)):
        card = await drop(name, text, channel=channel)
        assert "Only you can see this" in card.text
        await slack.click(MEMBER, card, "confirm")

    assert slack.posted_in(channel) == []
    assert {"agent", "main_chain"} <= set(await stored())


async def test_those_who_may_not_write_are_told_before_anything_is_read(drop, operator):
    await operator.admin.set_policy(Policy.ADMINS)

    assert "only for full members" in (await drop("facts.csv", TABLE, user=GUEST)).text
    assert "Only admins can import" in (await drop("handbook.md", HANDBOOK)).text


async def test_slacks_sign_in_page_is_refused(slack, drop):
    slack.scopes.discard("files:read")

    assert "files:read" in (await drop("handbook.md", HANDBOOK)).text


@pytest.mark.parametrize("announced", [MAX_FILE_BYTES + 1, 10])
async def test_an_oversized_file_is_refused_whatever_size_it_announces(drop, announced):
    reply = await drop("facts.csv", "x" * (MAX_FILE_BYTES + 1), size=announced)

    assert "over the limit of 10 MB" in reply.text


@pytest.mark.parametrize("by_redirect", [False, True])
async def test_the_token_goes_to_no_other_server(slack, drop, by_redirect):
    requests = []

    async def serve(request):
        requests.append(request)
        return web.Response(text=TABLE)

    app = web.Application()
    app.router.add_get("/facts.csv", serve)
    async with TestServer(app) as other:
        url = str(other.make_url("/facts.csv"))
        url = f"{slack.url}/files/F0/download?moved_to={url}" if by_redirect else url
        reply = await drop("facts.csv", "", url_private_download=url)

    assert ("sign-in page" if by_redirect else "not kept in Slack") in reply.text
    assert requests == []


async def test_a_file_known_only_by_its_id_is_looked_up(slack):
    bare = {"id": slack.file("facts.csv", TABLE.encode())["id"], "file_access": "check_file_info"}

    assert "confirm" in (await slack.say(MEMBER, "", files=[bare])).action_ids


async def test_one_refused_file_does_not_stop_the_next(slack):
    files = [slack.file("photo.png", b"\x89PNG"), slack.file("facts.csv", TABLE.encode())]

    card = await slack.say(MEMBER, "", files=files)

    assert "File 1 of 2: That kind of file cannot be read" in all_text(slack)
    assert "confirm" in card.action_ids


async def test_a_screenshot_does_not_get_in_the_way_of_a_request(drop):
    card = await drop("photo.png", "picture", "remember that our main chain is Base")

    assert "main_chain" in card.text


async def test_a_documents_candidates_are_ticked_edited_and_confirmed(
    slack, drop, operator, stored
):
    card = await drop("handbook.md", f"{HANDBOOK}Deploy token: {fake_token()}\n")
    assert "Held back" in all_text(slack)

    chooser = await slack.click(MEMBER, card, "Choose…")
    await slack.click(MEMBER, chooser, "Untick all")
    await slack.click(MEMBER, chooser, "choice_edit", "main_chain")
    await slack.submit(MEMBER, key1="Home chain", value1="Arbitrum")
    await slack.submit(MEMBER)
    assert await stored() == {}
    await slack.click(MEMBER, card, "confirm")

    assert await stored() == {"home_chain": "Arbitrum"}
    (source,) = (await operator.read.get("home_chain")).sources
    assert (source.reference, len(source.sha256)) == ("handbook.md", 64)
    assert fake_token() not in str(slack.calls)


async def test_more_candidates_than_fit_are_narrowed_down_across_pages(slack, drop, stored):
    lines = [f"Fact {n:02}: {'😀 & 日本語 ' * 9}{n}" for n in range(70)]
    card = await drop("handbook.md", "\n".join(lines))
    assert "There is room for 50 more" in card.text

    chooser = await slack.click(MEMBER, card, "Choose…")
    assert "no room" in str((await slack.submit(MEMBER)).errors)
    await slack.click(MEMBER, chooser, "Untick all")
    assert "Tick at least one" in str((await slack.submit(MEMBER)).errors)
    turn = slack.click_payload(MEMBER, chooser, "Next")
    first_boxes = next(name for name in chooser.action_ids if name.startswith("ticks"))
    state = turn["view"]["state"]["values"][first_boxes][first_boxes]
    state["selected_options"] = chooser.element(first_boxes)[1]["options"][3:4]
    await slack.act(turn)
    await slack.submit(MEMBER, **ticking(slack, "fact_45"))
    await slack.click(MEMBER, card, "confirm")

    assert list(await stored()) == ["fact_03", "fact_45"]


async def test_candidates_can_also_be_chosen_from_home(slack, drop, given, stored):
    await given(standup="9:00 UTC")
    await drop("handbook.md", HANDBOOK)
    assert "Not ticked: It would replace a stored value" in all_text(slack)
    member = AtHome(slack, MEMBER)
    await member.arrive()

    await member.click("Choose…")
    await member.submit(**ticking(slack, "main_chain"))
    await member.press("confirm")

    assert await stored() == {"standup": "9:00 UTC", "main_chain": "Base"}


async def test_the_model_draws_the_facts_while_progress_is_shown(model, slack, drop, stored):
    model.script(call("propose", key="settlement", value="We settle on Base."))

    card = await drop("handbook.md", "After much debate, we settle on Base.")

    assert "Reading handbook.md" in str(slack.calls)
    assert "I have read handbook.md" in slack.seen_by(MEMBER)[0].text
    await slack.click(MEMBER, card, "confirm")
    assert await stored() == {"settlement": "We settle on Base."}


async def test_when_the_model_fails_that_is_said_and_the_documents_own_lines_are_offered(
    model, slack, drop
):
    model.script(say(""))

    card = await drop("handbook.md", HANDBOOK)

    assert "without a model" in all_text(slack)
    assert "main_chain" in card.text


async def test_a_channel_that_is_shared_while_the_model_reads_gets_no_card(model, slack, drop):
    model.script(call("propose", key="settlement", value="We settle on Base."))
    slack.delays["chat.update"] = 0.3
    reading = asyncio.create_task(drop("handbook.md", "We settle on Base.", channel=GENERAL))
    await until(lambda: model.requests)
    slack.channels[GENERAL]["is_ext_shared"] = True
    await slack.emit({"type": "channel_shared", "channel": GENERAL})

    assert (await reading).only_for == MEMBER
    assert not any("Base" in message.text for message in slack.posted_in(GENERAL))


async def test_a_flood_of_files_is_cut_short_and_leaves_others_alone(slack, monkeypatch):
    monkeypatch.setattr("orgmem.slack.uploads.FILES_PER_MINUTE", 1)
    files = [slack.file("facts.csv", b"key,value\nchain,Base\n") for _ in range(4)]

    refusal = await slack.say(MEMBER, "", files=files)

    assert "Send it again in a minute" in refusal.text
    assert sum("in a minute" in message.text for message in slack.messages) == 1
    assert "confirm" in (await slack.say(ADMIN, "", files=files[:1])).action_ids


async def test_a_row_marked_as_compromised_is_left_out_until_it_is_asked_for(slack, drop, stored):
    book = f"name,address,status\nTreasury,{WALLET},\nOld safe,{OTHER_WALLET},compromised\n"

    await slack.click(MEMBER, await drop("book.csv", book), "confirm")
    assert await stored() == {"treasury": WALLET}

    report = next(each for each in slack.seen_by(MEMBER) if "Not ticked" in each.text)
    card = await slack.click(MEMBER, report, "Review the unticked rows")
    assert "old_safe" in card.text
    assert "compromised" in card.text


async def test_unclear_columns_are_asked_about(slack, drop, stored):
    question = await drop("book.csv", "Who,When,What\nOps,Mondays,pays the rent\n")

    await slack.click(MEMBER, question, "Choose columns…")
    card = await slack.submit(MEMBER, key="Who", value="What")
    await slack.click(MEMBER, card, "confirm")

    assert await stored() == {"ops": "pays the rent"}


async def test_a_typed_undo_finds_the_import_and_not_the_change_before_it(slack, stored):
    await slack.click(MEMBER, await slack.say(MEMBER, "/remember our chain is Base"), "confirm")
    table = slack.file("fees.csv", b"key,value\nswap_fee,5 bps\nbridge_fee,9 bps\n")
    await slack.click(MEMBER, await slack.say(MEMBER, "", files=[table]), "confirm")

    await slack.click(MEMBER, await slack.say(MEMBER, "undo"), "confirm")

    assert list((await stored()).values()) == ["Base"]
