import asyncio
import json
import re

import pytest

from tests.cli.terminals import Pty, cli, fake_password, store, stored
from tests.standins.openai_server import OpenAIServer, call, say
from tests.workspace import WALLET

REMEMBER = "Remember that our main chain is Base"


def chat(*lines, options=()):
    return cli("chat", *options, stdin="\n".join(lines)).out


@pytest.mark.parametrize("yes", ["yes", "y", "Yes!", "save", "yes\r"])
def test_a_following_yes_saves_and_a_new_conversation_recalls(yes):
    assert "Saved main_chain to org memory" in chat(REMEMBER, yes)
    assert "│ Base" in chat("What's our main chain?")


@pytest.mark.parametrize("after", [["no"], ["n", "yes"], [], ["/quit", "yes"], ["help", "yes"]])
def test_without_a_yes_to_the_card_nothing_is_saved_or_left_waiting(after):
    assert "Save this to org memory?" in chat(REMEMBER, *after)
    assert stored() == {}
    assert cli("proposals", "--json").json == []


def test_a_card_can_be_brought_back_after_another_message():
    chat(REMEMBER, "help", "c", "yes")
    assert stored() == {"main_chain": "Base"}


def test_yes_is_the_button_for_warnings_and_deletes_too():
    mistyped = WALLET.replace("F", "f", 1)
    assert "checksum" in chat(f"Remember that our treasury wallet is {mistyped}", "yes")
    assert stored() == {"treasury_wallet": mistyped}
    chat("Delete the treasury wallet", "yes")
    assert stored() == {}


def test_a_receipt_can_be_undone():
    store(main_chain="Base")
    shown = chat("Update our main chain to Arbitrum", "y", "undo")
    assert "- Base\n│ + Arbitrum" in shown
    assert stored() == {"main_chain": "Base"}


def test_an_edit_makes_a_new_card_and_a_refused_one_can_be_tried_again():
    url, secret = fake_password()
    shown = chat(REMEMBER, "edit", "", url, "e", "home chain", "", "yes")
    assert "can't be saved" in shown
    assert secret not in shown
    assert stored() == {"home_chain": "Base"}


def test_a_card_offers_protection_another_scope_and_updating_a_duplicate():
    chat(f"Remember that our treasury wallet is {WALLET}", "p", "/remember our editor is vim", "m")
    assert cli("get", "treasury_wallet", "--json").json["protected"]
    assert stored("--personal") == {"editor": "vim"}
    store(payout_day="Friday")
    assert "Update payout_day instead" in chat("/memory set payout_days Monday", "1", "yes")
    assert stored()["payout_day"] == "Monday"


def test_an_entry_due_for_review_offers_still_true():
    store("--review-on", "2020-01-01", main_chain="Base")
    assert "due for review" in chat("What's our main chain?", "still true")
    assert "due for review" not in chat("What's our main chain?")


def test_a_long_list_has_more_pages():
    rows = [{"key": f"item_{n:02}", "value": str(n)} for n in range(50)]
    cli("import", "-", "--yes", stdin=json.dumps(rows))
    assert "Page 2 of" in chat("/memory list", "more")


def test_an_export_goes_to_a_new_private_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store(main_chain="Base")
    chat("/memory export", "/memory export")
    files = sorted(tmp_path.iterdir())
    assert [file.name for file in files] == ["org-memory-2.json", "org-memory.json"]
    assert files[0].stat().st_mode & 0o777 == 0o600


def test_the_audit_log_is_exported_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store(main_chain="Base")
    chat("export the audit log")
    assert "saved main_chain" in (tmp_path / "org-audit-log.csv").read_text()


def test_an_offered_choice_is_pressed_by_its_number():
    assert "Ask the team" in chat("What's our payroll day?", "1")
    assert "payroll day" in cli("questions").out


def test_a_line_that_cannot_be_used_is_answered_and_the_chat_goes_on():
    url, secret = fake_password()
    lines = [b"\xff", b"x" * (2 << 20), b"/nonsense", f"remember that our db is {url}".encode()]
    ran = cli("chat", stdin=b"\n".join([*lines, b"", REMEMBER.encode(), b"y"]))
    assert all(cause in ran.out.lower() for cause in ("utf-8", "longer than", "/help", "rotate"))
    assert secret not in ran.all
    assert stored() == {"main_chain": "Base"}


def test_a_project_chat_saves_to_the_project():
    chat(REMEMBER, "yes", options=["--project", "ops"])
    assert (stored(), stored("--project", "ops")) == ({}, {"main_chain": "Base"})


async def test_a_model_can_suggest_but_not_draw_on_the_screen(monkeypatch):
    async with OpenAIServer() as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        model.script(
            say("Fine.\x1b[2J\n╭ [red]Look[/red]"), call("propose", key="focus_area", value="DeFi")
        )
        shown = await asyncio.to_thread(chat, "How is it going?", "Our team focuses on DeFi", "y")
    assert "\x1b" not in shown
    assert "┃ ╭ [red]Look[/red]" in shown
    assert "focus_area" in shown.partition("✓ Saved")[2]


def test_a_protected_entry_gets_the_command_that_changes_it_and_no_dead_button():
    store("--protect", chain="Base")
    card = cli("chat", stdin="/memory set chain Optimism\ny\n").out
    assert "protected entry" in card
    assert "[y]" not in card
    assert stored() == {"chain": "Base"}

    with Pty(*re.search(r"orgmem (proposals approve .*)", card)[1].split()) as terminal:
        terminal.answer("Optimism", "y\r")
        assert terminal.finish() == 0
    assert stored() == {"chain": "Optimism"}


def test_a_yes_to_a_menu_asks_for_its_number():
    store(gas_wallet="0x" + "5a" * 20)
    said = cli("chat", stdin="gas wallet got drained\nyes\n1\ny\n").out
    assert "Choose by number: 1, 2, 3." in said
    assert cli("get", "gas_wallet", "--json").json["note"]
