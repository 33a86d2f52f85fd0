import pytest

from orgmem.domain.errors import Error, Misconfigured
from orgmem.settings import Settings
from orgmem.slack import setup
from orgmem.slack.setup import SCOPES, manifest
from tests.standins import blockkit
from tests.standins.slack import FakeSlack


def test_the_manifest_hears_only_mentions_in_channels_and_keeps_to_slacks_limits():
    app = manifest()

    events = app["settings"]["event_subscriptions"]["bot_events"]
    assert [event for event in events if event.startswith("message")] == [
        "message.im",
        "message.mpim",
    ]
    assert app["settings"]["socket_mode_enabled"]
    assert len(app["display_information"]["description"]) <= 140
    assert len(app["features"]["agent_view"]["agent_description"]) <= 300
    assert len(app["features"]["agent_view"]["suggested_prompts"]) <= 4


def test_the_http_manifest_sends_everything_to_one_address():
    app = manifest("https://memory.example.com/")

    urls = [node[key] for node in blockkit.walk(app) for key in node if key.endswith("url")]
    assert urls == ["https://memory.example.com/slack/events"] * 4
    assert not app["settings"]["socket_mode_enabled"]


@pytest.mark.parametrize("socket_mode", [True, False])
async def test_doctor_passes_a_sound_set_up(socket_mode):
    async with FakeSlack() as slack:
        settings = Settings(**slack.env(socket_mode=socket_mode))
        found = " ".join([await check(settings) for check in setup.CHECKS.values()])

    assert "Acme" in found
    assert ("Socket Mode" if socket_mode else "Signed HTTP") in found


@pytest.mark.parametrize(
    ("check", "fault", "advice"),
    [
        (setup.check_bot_token, {"SLACK_BOT_TOKEN": None}, "orgmem manifest"),
        (setup.check_bot_token, {"SLACK_BOT_TOKEN": "mistyped"}, "OAuth & Permissions"),
        (setup.check_delivery, {"SLACK_APP_TOKEN": "mistyped"}, "connections:write"),
        (setup.check_delivery, {"SLACK_APP_TOKEN": None}, "SLACK_SIGNING_SECRET"),
        (setup.check_scopes, {}, r"files:read \(to read files.*reinstall"),
    ],
)
async def test_doctor_says_how_to_mend_each_fault(check, fault, advice):
    async with FakeSlack(scopes=SCOPES.keys() - {"files:read"}) as slack:
        with pytest.raises(Misconfigured, match=advice) as refusal:
            await check(Settings(**slack.env() | fault))

    assert "mistyped" not in str(refusal.value)


async def test_doctor_tells_an_unreachable_slack_from_a_bad_token():
    async with FakeSlack() as slack:
        slack.fail("auth.test", "service_unavailable")
        with pytest.raises(Error, match="service_unavailable") as failure:
            await setup.check_bot_token(Settings(**slack.env()))

    assert not isinstance(failure.value, Misconfigured)
