import pytest

from orgmem.slack.incoming import text_of
from orgmem.slack.text import decode

TADA = {"type": "emoji", "name": "tada", "unicode": "1f389"}
WAVE = {"type": "emoji", "name": "wave", "unicode": "1f44b-1f3fc", "skin_tone": 3}
B = {"type": "emoji", "name": "b", "unicode": "1f171-fe0f"}


def rich_text(*spans):
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": spans}]}


@pytest.mark.parametrize(
    ("sent", "spans", "typed"),
    [
        ("we won :tada:.", [TADA], "we won 🎉."),
        ("日本:tada::wave::skin-tone-3:", [TADA, WAVE], "日本🎉👋🏼"),
        ("ship :shipit: :tada:", [{"type": "emoji", "name": "shipit"}, TADA], "ship :shipit: 🎉"),
        ("we won :tada:", [], None),
        ("a:b:c", [B], None),
        ("fe80::b:1 and user:*:b:* and {id}:b:", [B], None),
        ("type :tada: for :tada:", [{"type": "text", "text": "type :tada: for "}, TADA], None),
    ],
)
def test_only_what_is_surely_an_emoji_becomes_one(sent, spans, typed):
    assert text_of({"text": sent, "blocks": [rich_text(*spans)]}) == (typed or sent)


@pytest.mark.parametrize("unit", [":", ":a:", " :a", "':a:", "é:a:"])
def test_hostile_repeats_are_read_in_one_pass(unit):
    text = unit * 100_000 + "z"

    assert text_of({"text": text, "blocks": [rich_text(TADA)]}) == text


def test_an_apps_message_is_read_from_what_it_shows_and_not_from_its_summary():
    link = {"type": "link", "url": "https://x.io/?a=1&b=2", "text": "the runbook"}
    message = {
        "bot_id": "B1",
        "text": "Deploy finished…",
        "blocks": [
            {"type": "section", "text": {"type": "mrkdwn", "text": "a &lt; b"}},
            rich_text({"type": "text", "text": "<see> "}, link),
            {"type": "context", "elements": [{"type": "plain_text", "text": "small print"}]},
        ],
        "attachments": [{"title": "Region", "fields": [{"value": "eu-west-1"}]}],
    }

    shown = "a < b\n<see> the runbook (https://x.io/?a=1&b=2)\nRegion\neu-west-1"
    assert decode(text_of(message)) == shown


@pytest.mark.parametrize(
    ("sent", "span", "typed"),
    [
        ("the chain is _Base_.", {"text": "Base", "style": {"italic": True}}, "the chain is Base."),
        ("*_Base One_* it is", {"text": "Base One", "style": {"bold": True}}, "Base One it is"),
        ("the chain is _Base_", {"text": "the chain is _Base_"}, None),
        ("call __init__ now", {"text": "init", "style": {"italic": True}}, None),
        ("0 * * * *", {"text": " ", "style": {"bold": True}}, None),
    ],
)
def test_only_marks_that_slack_shows_as_a_style_are_dropped(sent, span, typed):
    blocks = [rich_text({"type": "text", **span})]

    assert text_of({"text": sent, "blocks": blocks}) == (typed or sent)
