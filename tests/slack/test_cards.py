"""A card's buttons and modals. The cards come from an agent here, so no wording is involved."""

import asyncio

import pytest

from orgmem.domain.entries import Source, SourceKind
from orgmem.domain.requests import Delete, Save
from orgmem.domain.scopes import ORG, Policy, Scope
from orgmem.memory.console import announce_address
from tests.slack.helpers import OTHER_WALLET, WALLET, agent_of, fake_token, full_size
from tests.standins import blockkit
from tests.standins.slack import ADMIN, COLLEAGUE, MEMBER, OWNER, dm_of
from tests.standins.slack.delivery import until


@pytest.fixture
def offer(bot, slack):
    """The card that arrives by DM when a person's agent proposes these changes."""

    async def offer(*requests, user=MEMBER):
        card = await (await agent_of(bot, user)).write.propose(requests, ORG)
        (message,) = await until(
            lambda: [m for m in slack.seen_by(user) if card.proposal.id in str(m.blocks)]
        )
        return message

    return offer


async def test_an_agents_card_arrives_by_dm_and_saves_only_on_a_click(slack, offer, stored):
    card = await offer(Save("standup", "10:00 UTC"))

    assert card.channel == dm_of(MEMBER)
    assert "Your agent proposes" in card.text
    assert "Visible to everyone in the org" in card.text
    assert await stored() == {}
    receipt = await slack.click(MEMBER, card, "confirm")
    assert receipt is card
    assert "Member's agent, confirmed by Member" in receipt.text
    assert receipt.action_ids == ["undo"]
    assert await stored() == {"standup": "10:00 UTC"}


async def test_cancel_stores_nothing_and_a_late_confirm_changes_nothing(slack, offer, stored):
    card = await offer(Save("standup", "10:00 UTC"))
    late = slack.click_payload(MEMBER, card, "confirm")

    await slack.click(MEMBER, card, "cancel")
    await slack.act(late)

    assert "Declined by Member" in card.text
    assert await stored() == {}


async def test_a_double_click_applies_once(slack, offer, operator):
    card = await offer(Save("standup", "10:00 UTC"))
    clicks = [slack.click_payload(MEMBER, card, "confirm") for _ in range(3)]

    await asyncio.gather(*map(slack.act, clicks))

    assert (await operator.read.get("standup")).revision == 1
    assert "Saved" in card.text


async def test_a_card_against_an_older_revision_shows_the_newer_value_and_asks_again(
    slack, offer, given, stored
):
    await given(standup="09:00")
    card = await offer(Save("standup", "10:00"))
    await given(standup="09:30")

    await slack.click(MEMBER, card, "confirm")

    assert "Old value\n09:30\nNew value\n10:00" in card.text
    assert await stored() == {"standup": "09:30"}
    await slack.click(MEMBER, card, "confirm")
    assert await stored() == {"standup": "10:00"}


async def test_undo_takes_back_a_delete(slack, offer, given, stored):
    await given(old_contract="retired in May")
    card = await offer(Delete("old_contract"))
    assert "retired in May" in card.text

    await slack.click(MEMBER, card, "confirm")
    assert await stored() == {}
    await slack.click(MEMBER, card, "Undo")

    assert "Undone" in card.text
    assert await stored() == {"old_contract": "retired in May"}


async def test_undo_never_goes_over_a_later_change(slack, offer, given, stored):
    receipt = await slack.click(MEMBER, await offer(Save("standup", "10:00")), "confirm")
    await given(standup="11:00")

    refusal = await slack.click(MEMBER, receipt, "Undo")

    assert "has since been changed" in refusal.text
    assert await stored() == {"standup": "11:00"}


@pytest.mark.parametrize("unit", ["plain words ", "🎉 & 日本語 <!channel> "])
async def test_a_10_kb_value_is_shown_whole_and_stored_exactly(slack, offer, stored, unit):
    value = full_size(unit)
    card = await offer(Save("notes", value))

    assert value in card.text
    await slack.click(MEMBER, card, "confirm")
    assert await stored() == {"notes": value}


async def test_a_change_too_large_for_a_message_can_be_read_in_full(slack, offer, given):
    values = {f"note_{n}": full_size(f'"{n}" & 🎉\n') for n in range(12)}
    await given(note_0=full_size("the old text "))
    card = await offer(*(Save(key, value) for key, value in values.items()))
    assert card.action_ids.count("confirm") == 1

    page = await slack.click(MEMBER, card, "Show in full")
    read = page.text
    while "turn_card_page:Next" in page.action_ids:
        read += (await slack.click(MEMBER, page, "Next")).text

    assert all(value in read for value in [*values.values(), full_size("the old text ")])


async def test_editing_makes_a_new_card_and_voids_the_old_one(slack, offer, stored):
    card = await offer(Save("standup", "10:00"))
    old_confirm = slack.click_payload(MEMBER, card, "confirm")

    await slack.click(MEMBER, card, "Edit")
    await slack.submit(MEMBER, key0="Daily Standup", value0="a < b && 11:00")
    await slack.act(old_confirm)

    assert not slack.modals[MEMBER]
    assert await stored() == {}
    await slack.click(MEMBER, card, "confirm")
    assert await stored() == {"daily_standup": "a < b && 11:00"}


async def test_editing_only_the_key_leaves_10_kb_unharmed(slack, offer, stored):
    value = full_size("  indented & 日本語\r\n\n")
    card = await offer(Save("notes", value))

    await slack.click(MEMBER, card, "Edit")
    await slack.submit(MEMBER, key0="handbook")
    await slack.click(MEMBER, card, "confirm")

    assert await stored() == {"handbook": value}


async def test_a_value_can_outgrow_one_box(slack, offer, stored):
    card = await offer(Save("notes", "first"))

    form = await slack.click(MEMBER, card, "Edit")
    await slack.click(MEMBER, form, "More room")
    await slack.submit(MEMBER, **{"value0.1": "second"})
    await slack.click(MEMBER, card, "confirm")

    assert await stored() == {"notes": "first\nsecond"}


async def test_a_refused_edit_keeps_the_form_open_and_echoes_no_secret(slack, offer):
    secret = fake_token()
    card = await offer(Save("standup", "10:00"))

    await slack.click(MEMBER, card, "Edit")
    form = await slack.submit(MEMBER, value0=f"the token is {secret}")

    assert slack.modals[MEMBER] == [form]
    assert form.errors
    assert secret not in str([form.errors, slack.calls])


async def test_a_form_whose_verdict_comes_late_keeps_what_was_typed(
    slack, offer, stored, monkeypatch
):
    card = await offer(Save("standup", "10:00"))
    form = await slack.click(MEMBER, card, "Edit")
    monkeypatch.setattr("orgmem.slack.interaction.VERDICT_SECONDS", 0.01)
    slack.delays["users.info"] = 0.1

    await slack.submit(MEMBER, key0="?!", value0="a long text, typed with care")
    assert "still working" in str(form.errors)
    await slack.idle()
    assert form.text.startswith("⚠️")
    await slack.submit(MEMBER, key0="notes")
    await slack.idle()

    assert "Done" in form.text
    await slack.click(MEMBER, card, "confirm")
    assert await stored() == {"notes": "a long text, typed with care"}


async def test_a_modal_opens_within_its_trigger_however_slow_its_content(
    own_home, slack, offer, bot
):
    card = await offer(Save("standup", "10:00"))
    await bot.org.resources.store.connection.call("CLIENT", "PAUSE", 1_100)

    form = await slack.click(MEMBER, card, "Edit")

    opened, updated = (arguments for method, arguments in slack.calls if "views." in method)
    assert "Loading" in str(opened)
    assert updated["view_id"] == form.id
    assert "10:00" in form.text


async def test_a_bad_checksum_and_a_lookalike_warn_without_blocking(slack, offer, given, stored):
    lookalike = WALLET[:10] + "0" * 24 + WALLET[-8:]
    await given(treasury_wallet=WALLET)

    card = await offer(Save("payout", lookalike))

    assert "checksum" in card.text
    assert "treasury_wallet" in card.text
    await slack.click(MEMBER, card, "confirm")
    assert (await stored())["payout"] == lookalike


async def test_a_near_duplicate_can_be_updated_instead(slack, offer, given, stored):
    await given(standup_time="Daily standup is at 10:00 UTC")
    card = await offer(Save("time_of_standup", "Daily standup is at 11:00 UTC"))

    await slack.click(MEMBER, card, "Update standup_time instead")
    assert "Old value" in card.text
    await slack.click(MEMBER, card, "confirm")

    assert await stored() == {"standup_time": "Daily standup is at 11:00 UTC"}


async def test_a_card_can_go_to_personal_memory_instead(slack, offer, stored):
    receipt = await slack.click(MEMBER, await offer(Save("editor", "vim")), "Save for me")

    assert "Visible only to you" in receipt.text
    assert await stored() == {}
    assert await stored(Scope.personal(MEMBER)) == {"editor": "vim"}


async def test_a_protected_address_takes_a_second_person_and_its_confirmer_is_told(
    slack, offer, stored
):
    await slack.click(MEMBER, await offer(Save("wallet", WALLET)), "Save and protect")
    card = await offer(Save("wallet", OTHER_WALLET), user=COLLEAGUE)

    await slack.click(COLLEAGUE, card, "confirm")
    assert "Waiting for approval" in card.text
    request = await slack.wait_for(ADMIN, "asks for approval")
    assert f"Old value\n{WALLET}\nNew value\n{OTHER_WALLET}" in request.text
    assert await stored() == {"wallet": WALLET}
    await slack.click(ADMIN, request, "Approve")

    assert await stored() == {"wallet": OTHER_WALLET}
    assert "approved by Admin" in (await slack.wait_for(COLLEAGUE, "was accepted")).text
    assert OTHER_WALLET in (await slack.wait_for(MEMBER, "address that you confirmed")).text
    assert "approved by Admin" in card.text
    assert card.action_ids == []


async def test_under_review_a_demoted_admin_cannot_approve_and_a_decline_is_reported(
    slack, offer, operator, stored
):
    await operator.admin.set_policy(Policy.REVIEW)
    await slack.click(MEMBER, await offer(Save("standup", "10:00")), "confirm")
    request = await slack.wait_for(ADMIN, "asks for approval")
    slack.users[ADMIN]["is_admin"] = False

    refusal = await slack.click(ADMIN, request, "Approve")
    await slack.click(OWNER, await slack.wait_for(OWNER, "asks for approval"), "Decline")

    assert refusal.only_for == ADMIN
    assert await slack.wait_for(MEMBER, "Declined by Owner")
    assert await stored() == {}


async def test_one_changed_word_in_10_kb_is_marked_on_card_approval_and_receipt(
    slack, offer, given, operator
):
    old = " ".join(f"word{n}" for n in range(1_100))
    await given(handbook=old)
    await operator.admin.set_policy(Policy.REVIEW)
    card = await offer(Save("handbook", old.replace("word900", "never")))

    def marked(message):
        spans = (node for node in blockkit.walk(message.blocks) if node.get("type") == "text")
        return {span["text"] for span in spans if span.get("style", {}).get("bold")}

    assert {"word900", "never"} <= marked(card)
    assert len(card.text) < 700
    await slack.click(MEMBER, card, "confirm")
    request = await slack.wait_for(ADMIN, "asks for approval")
    assert "never" in marked(request)
    assert "never" in marked(await slack.click(ADMIN, request, "confirm"))


async def test_deletes_are_counted_and_every_one_is_named(slack, offer, given):
    keys = [f"old_{n:02}" for n in range(19)]
    await given(**dict.fromkeys(keys, "retired"))

    card = await offer(Save("fresh", "kept"), *map(Delete, keys))

    assert "Save 1 entry and delete 19 in org memory?" in card.text
    assert card.element("confirm")[1]["text"]["text"] == "Save 1 and delete 19"
    assert all(key in card.text for key in ("fresh", *keys))
    assert "Saved 1 entry and deleted 19" in (await slack.click(MEMBER, card, "confirm")).text


async def test_a_change_of_source_alone_is_shown_with_its_note_and_reason(offer, given):
    await given(fee="5 bps")
    source = Source(kind=SourceKind.URL, reference="https://example.com/fees")

    card = await offer(Save("fee", sources=(source,), note="on Base", reason="now published"))

    for shown in ("Source: https://example.com/fees", "Note: on Base", "Reason: now published"):
        assert shown in card.text


async def test_a_malformed_address_leads_with_edit_and_can_be_saved_anyway(slack, stored):
    card = await slack.say(MEMBER, f"remember that the payroll wallet is {WALLET[:-1]}")

    assert card.action_ids == ["edit_card", "confirm", "cancel"]
    await slack.click(MEMBER, card, "Save anyway")
    assert await stored() == {"payroll_wallet": WALLET[:-1]}


@pytest.fixture
async def requests(slack, offer, operator):
    """A member's card that waits for approval, and what two admins were sent."""
    await operator.admin.set_policy(Policy.REVIEW)
    card = await slack.click(MEMBER, await offer(Save("standup", "10:00")), "confirm")
    return card, *[await slack.wait_for(admin, "asks for approval") for admin in (ADMIN, OWNER)]


async def test_a_decline_and_its_reason_end_every_copy_of_the_card(slack, requests):
    await slack.click(ADMIN, requests[1], "Decline with a reason…")
    await slack.submit(ADMIN, reason="It moved to 11:00")

    news = await slack.wait_for(MEMBER, "About a change that you proposed")
    await until(lambda: not any(copy.action_ids for copy in requests))
    for copy in (*requests, news):
        assert all(each in copy.text for each in ("Declined by Admin", "standup", "moved to 11"))


async def test_a_card_that_is_ended_through_another_door_says_so(slack, requests, operator):
    (waiting,) = await operator.proposals.pending()

    await operator.proposals.confirm(waiting.proposal.id)

    await until(lambda: not any(copy.action_ids for copy in requests))
    assert all("Saved to org memory" in copy.text for copy in requests)


async def test_a_late_decline_says_that_it_came_too_late(slack, requests, stored):
    late = slack.click_payload(OWNER, requests[2], "cancel")
    await slack.click(ADMIN, requests[1], "confirm")

    await slack.act(late)

    assert "too late" in requests[2].text
    assert "✅" not in requests[2].text
    assert await stored() == {"standup": "10:00"}


async def test_an_approver_is_told_that_a_request_went_out_of_date(slack, requests, given):
    await given(standup="09:30")

    answer = await slack.click(ADMIN, requests[1], "confirm")

    assert "out of date" in answer.text
    assert answer.action_ids == []
    again = await slack.wait_for(MEMBER, "About a change that you proposed")
    assert "Old value\n09:30" in again.text


async def test_a_long_card_links_to_the_console(bot, offer):
    await announce_address(bot.org.resources, "https://memory.example.com")

    card = await offer(*(Save(f"fact_{n}", f"number {n}") for n in range(12)))

    url = card.element("Open in the console")[1]["url"]
    assert url.startswith("https://memory.example.com/console/pending/")


async def test_news_of_a_changed_address_holds_no_link_into_anothers_dm(slack, offer):
    await slack.click(MEMBER, await offer(Save("wallet", WALLET)), "confirm")
    card = await slack.say(COLLEAGUE, f"update wallet to {OTHER_WALLET}")
    assert dm_of(COLLEAGUE) in card.text

    await slack.click(COLLEAGUE, card, "confirm")

    news = await slack.wait_for(MEMBER, "address that you confirmed")
    assert dm_of(COLLEAGUE) not in str(news.blocks)


async def test_an_approver_is_told_when_the_policy_has_changed(slack, requests, operator, stored):
    await operator.admin.set_policy(Policy.ADMINS)

    answer = await slack.click(ADMIN, requests[1], "confirm")

    assert "The policy changed" in answer.text
    assert await stored() == {}


async def test_approving_an_edited_request_shows_the_newer_one_and_saves_nothing(
    slack, bot, requests, stored
):
    late = slack.click_payload(ADMIN, requests[1], "confirm")
    proposals = (await bot.org.member(MEMBER)).proposals
    (waiting,) = await proposals.pending()
    edited = await proposals.edit(waiting.proposal.id, [Save("standup", "12:00")])
    await proposals.confirm(edited.card.proposal.id)
    await until(lambda: "A newer card" in requests[1].text)

    await slack.act(late)

    assert all(each in requests[1].text for each in ("too late", "12:00", "Approve"))
    assert await stored() == {}
