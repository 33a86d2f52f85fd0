import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orgmem.slack.blocks import markdown, paginate
from orgmem.slack.text import decode, inert_markdown, length, shorten, split, without_address
from tests.standins import blockkit
from tests.standins.slack import as_sent

seeded = settings(max_examples=150)
FRAGMENTS = [
    *"<>|&;@#!:^…/. \n*_`[]()",
    *("&amp;", "&lt;", "&gt;", "&copy", "<@U1>", "<!channel>", "@here", "mailto:", "tel:"),
    *("http://", "https://a.com/x?y=1&z=2", "a@b.com", "t.id", "word", "日本語", "🎉"),
]
slackish = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("a &lt; b &amp;&amp; c &gt; d", "a < b && c > d"),
        ("&amp;lt; stays an entity", "&lt; stays an entity"),
        ("<https://x.io/?a=1&amp;copy=2>", "https://x.io/?a=1&copy=2"),
        ("<https://x.io/a|https://x.io/a>", "https://x.io/a"),
        ("<https://x.io/a/long/path|x.io/a/lo…>", "https://x.io/a/long/path"),
        ("select <http://t.id|t.id> from t", "select t.id from t"),
        ("<https://x.io/runbook|the runbook>", "the runbook (https://x.io/runbook)"),
        ("<https://evil.io|bank.com>", "bank.com (https://evil.io)"),
        ("<mailto:a@b.com|a@b.com>", "a@b.com"),
        ("<mailto:a@b.com>", "a@b.com"),
        ("<mailto:a@b.com|billing>", "billing (a@b.com)"),
        ("<tel:+15551234567|555-123-4567>", "555-123-4567"),
        ("<@U1> and <@U2> in <#C1|ops> or <#C2|>", "@R&D <lead> and @U2 in #ops or #treasury"),
        ("<!here> <!subteam^S1|@oncall>", "@here @oncall"),
        ("“curly” — stays", "“curly” — stays"),
    ],
)
def test_a_message_is_decoded_to_what_was_typed(sent, typed):
    assert decode(sent, {"@U1": "R&D <lead>", "#C2": "treasury"}) == typed


@seeded
@given(slackish | st.text())
def test_anything_typed_survives_slack_and_decoding(typed):
    assert decode(as_sent(typed)) == typed


@seeded
@given(slackish)
def test_malformed_tokens_never_crash_the_decoder(sent):
    assert len(decode(sent)) <= len(sent)


@pytest.mark.parametrize("unit", ["<", "<a", "<a|", "<@", "<http:", "|>", "&amp;", "](", "] "])
def test_hostile_repeats_are_read_in_one_pass(unit):
    # Quadratic work on a text this long would outlast the suite's timeout.
    text = unit * 300_000
    assert decode(text)
    assert inert_markdown(text)


@pytest.mark.parametrize(
    ("sent", "said"),
    [
        ("<@UB>: our bot is <@UB>", "our bot is <@UB>"),
        ("*<@UB>* list it", "list it"),
        ("hey <@UB>, list it", "hey list it"),
        ("That is a good point. <@UB> list it", "That is a good point. list it"),
        ("could you list it <@UB|orgmem>?", "could you list it ?"),
        ("remember that our bot is <@UB>", "remember that our bot is <@UB>"),
        ("remember that we ask <@UB> first", "remember that we ask <@UB> first"),
    ],
)
def test_only_the_mention_that_addresses_the_bot_is_dropped(sent, said):
    assert without_address(sent, "UB", in_channel=True) == said


def test_in_a_dm_only_an_opening_mention_is_an_address():
    assert without_address("<@UB> ask <@UB>", "UB", in_channel=False) == "ask <@UB>"
    assert without_address("ask <@UB>", "UB", in_channel=False) == "ask <@UB>"


@seeded
@given(slackish)
def test_model_text_never_pings(text):
    assert not blockkit.pings(markdown(text))


@pytest.mark.parametrize(
    "link", ["[docs](https://x.io/a)", "![docs](https://x.io/a)", "<https://x.io/a|docs>"]
)
def test_a_link_shows_where_it_leads(link):
    assert inert_markdown(link).endswith(" (https://x.io/a)")


def test_code_is_left_alone():
    text = "`handlers[0](event)` where a <> b and x < 3"
    assert inert_markdown(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "word " * 8_000,
        "🎉日本" * 7_000,
        "## Heading\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n" * 55,
        "```\n" + "select 1;\n" * 3_000 + "```",
    ],
    ids=["prose", "one line", "tables", "code"],
)
def test_long_markdown_becomes_valid_messages_with_nothing_lost(text):
    pages = paginate(markdown(text))

    for page in pages:
        blockkit.check_blocks(page)
        assert blockkit.read(page).count("```") % 2 == 0
    shown = "".join(blockkit.read(page) for page in pages)
    assert "".join(shown.replace("```", "").split()) == "".join(text.replace("```", "").split())


@seeded
@given(slackish, st.integers(2, 20))
def test_split_pieces_fit_and_add_up(text, limit):
    pieces = split(text, limit)
    assert "".join(pieces) == text
    assert all(0 < length(piece) <= limit for piece in pieces)


def test_shortening_never_leaves_most_of_an_address():
    assert shorten(f"send it to 0x{'ab' * 20} today", 50) == "send it to …"
