import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orgmem.cli.drawing import width_of
from orgmem.views.words import preview
from tests.cli.terminals import cli, store, without_styles
from tests.workspace import WALLET

TRICKS = "a\x1b[2Jb\x1b]0;title\x07c\rd\u202ee\x9bf\u200bg [bold]h[/bold]"
_OBEYED = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e\u200b]")
_OUR_STYLES = re.compile(r"\x1b\[[0-9;]+m")


@pytest.mark.parametrize(
    "command",
    [
        "get note",
        "get note --json",
        "list",
        "history note",
        "search note",
        "context",
        "export",
        "export --format markdown",
    ],
)
def test_stored_text_stays_text_on_a_screen(command):
    store(note=TRICKS)
    shown = _OUR_STYLES.sub("", cli(*command.split(), screen=True).out)
    assert not _OBEYED.search(shown)
    assert "[2J" in shown


def test_stored_text_stays_text_in_the_chat_and_exact_in_a_pipe():
    store(note=TRICKS)
    shown = cli("chat", stdin="/memory get note\n/memory delete note\n").out
    assert not _OBEYED.search(shown)
    assert r"a\x1b[2Jb" in shown
    assert "[bold]h[/bold]" in shown
    assert cli("get", "note").out == TRICKS


def test_joiners_show_only_where_they_would_hide_in_an_identifier():
    store(family="👩\u200d👧", host="exam\u200dple.com")
    shown = without_styles(cli("list", screen=True).out)
    assert "👩\u200d👧" in shown
    assert r"exam\u200dple.com" in shown


@pytest.mark.parametrize("columns", [20, 60, 80, 200])
def test_an_address_is_whole_on_one_line_at_any_width(columns, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(columns))
    store(a_rather_long_key_for_the_treasury_wallet=WALLET, note="word " * 100)
    for command in (
        ["list"],
        ["get", "a_rather_long_key_for_the_treasury_wallet"],
        ["search", "wallet"],
    ):
        assert WALLET in cli(*command, screen=True).out


@given(st.text("ab 日\n", max_size=80), st.text("ab 日\n", max_size=20), st.integers(3, 120))
def test_a_preview_holds_all_of_an_address_or_none_of_it(before, after, room):
    shown = preview(before + WALLET + after, room, width_of)
    assert WALLET in shown or "0x" not in shown


def test_a_list_does_not_join_lines_into_another_query():
    store(burn="SELECT 1 -- dust\r\nGROUP BY 1;\n")
    assert "SELECT 1 -- dust ↵ GROUP BY 1;" in cli("list").out


def test_colour_is_only_for_a_screen_that_wants_it(monkeypatch):
    store(chain="Base")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b" in cli("list", screen=True).out
    assert "\x1b" not in cli("list").out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in cli("list", screen=True).out
