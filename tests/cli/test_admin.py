import asyncio
from functools import partial

from orgmem.domain.people import Door
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from orgmem.memory.org import Org
from orgmem.settings import Settings
from tests.cli.terminals import Pty, cli, store, stored
from tests.standins.openai_server import OpenAIServer, say
from tests.standins.slack import FakeSlack


def proposed_by_an_agent(key, value):
    async def propose():
        async with Org(Settings()) as org:
            return (await org.local_agent().write.propose([Save(key, value)], ORG)).proposal.id

    return asyncio.run(propose())


def test_a_piped_yes_approves_nothing():
    proposal = proposed_by_an_agent("chain", "Base")
    assert proposal in cli("proposals", stdin="yes\n").out
    assert "at a terminal" in cli("proposals", "approve", proposal, stdin="yes\n", status=1).err
    cli("proposals", "approve", proposal, "--yes", status=2)
    cli("chat", stdin="yes\n")
    assert stored() == {}
    assert "Base" in cli("proposals", "show", proposal).out
    cli("proposals", "decline", proposal)
    assert cli("proposals", "--json").json == []


def test_a_person_at_a_terminal_approves_skips_and_declines():
    for key in ("first", "second", "third"):
        proposed_by_an_agent(key, f"the {key} value")
    with Pty("proposals") as terminal:
        terminal.answer("the first value", "y\r")
        terminal.answer("the second value", "s\r")
        terminal.answer("the third value", "n\r")
        assert terminal.finish() == 0
    assert stored() == {"first": "the first value"}
    assert "agent, confirmed by" in cli("get", "first", "--json").json["who"]
    assert [each["changes"][0]["key"] for each in cli("proposals", "--json").json] == ["second"]


def test_settings_change_and_are_audited():
    cli("admin", "policy", "review")
    cli("admin", "personal-memory", "off")
    cli("admin", "memory-admin", "U012AB3CD", "on")
    assert "U045EF6GH" in cli("admin", "trusted-guest", "U045EF6GH", "on").out
    now = cli("admin", "--json").json
    assert (now["policy"], now["personal_memory"], now["memory_admins"]) == (
        "review",
        False,
        ["U012AB3CD"],
    )
    assert cli("audit", "--json").json[-1]["setting"] == "policy: review"
    assert "switched personal memory off" in cli("list", "--personal", status=1).err


def test_a_standing_approval_takes_a_person_to_start_and_shows_where_it_applies():
    store("--project", "ops", day="Friday")
    for command in (["write-mode", "30"], ["auto-save", "on", "--project", "ops"]):
        assert "at a terminal" in cli("admin", *command, stdin="yes\n", status=1).err
    with Pty("admin", "auto-save", "on", "--project", "ops") as terminal:
        terminal.answer("no card?", "yes\r")
        assert terminal.finish() == 0
    assert "auto-save is on" in cli("list", "--project", "ops").out
    assert "auto-save is on" in cli("projects").out
    cli("admin", "auto-save", "off", "--project", "ops")
    assert "auto-save" not in cli("list", "--project", "ops").out


def test_a_token_is_shown_once_then_listed_and_revoked():
    secret = cli("tokens", "create", "ci").out.strip()
    [token] = cli("tokens", "--json").json
    assert (token["label"], token["can_propose"]) == ("ci", False)
    assert secret not in cli("tokens").all + cli("audit").all
    cli("tokens", "revoke", token["id"])
    assert cli("tokens", "--json").json == []


def test_stop_ends_the_embedded_server_and_loses_nothing(own_home):
    store(chain="Base")
    assert "Stopped" in cli("stop").out
    assert "not running" in cli("stop").out
    assert stored() == {"chain": "Base"}


def test_the_manifest_is_for_socket_mode_unless_given_an_address():
    assert cli("manifest").json["settings"]["socket_mode_enabled"]
    assert "https://example.com/slack/events" in cli("manifest", "--url", "https://example.com").out


def test_doctor_goes_on_past_a_fault_and_says_how_to_mend_it(monkeypatch):
    assert "Not set up" in cli("doctor").out
    monkeypatch.setenv("ORGMEM_REDIS_URL", "not a url")
    checks = {each["check"]: each for each in cli("doctor", "--json", status=1).json}
    assert "redis://" in checks["Redis"]["message"]
    assert (checks["Redis"]["ok"], checks["Guard"]["ok"]) == (False, True)


async def test_doctor_checks_slack_once_it_is_set_up(monkeypatch):
    async with FakeSlack() as slack:
        for name, value in slack.env().items():
            monkeypatch.setenv(name, value)
        assert "✓ Slack scopes" in (await asyncio.to_thread(cli, "doctor")).out


def test_isolating_again_does_not_let_the_model_back_in():
    store("--project", "nda", client="Acme")
    cli("admin", "isolate", "on", "--project", "nda", "--no-model")
    shown = cli("admin", "isolate", "on", "--project", "nda", "--tools").out
    assert {"Model  off", "Tools  on"} <= set(shown.splitlines())


def test_damage_is_named_on_standard_error_until_it_is_repaired(own_home):
    store(chain="Base", day="Friday")
    assert "Nothing is damaged" in cli("repair").out
    cli("stop")
    [log] = own_home.rglob("*.incr.aof")
    log.write_bytes(log.read_bytes().replace(b"Friday", b"Fryday"))
    for command in ("get day", "list", "search day", "context", "export", "check", "sync A.md"):
        ran = cli(*command.replace("A.md", str(own_home / "A.md")).split(), status=1)
        assert ("orgmem repair --yes" in ran.err, "Fryday" in ran.all) == (True, False), command
    assert [c["check"] for c in cli("doctor", "--json", status=1).json if not c["ok"]] == ["Data"]
    assert "Nothing was changed" in cli("repair", status=1).err
    assert "day" in cli("repair", "--yes").out
    assert stored() == {"chain": "Base"}
    cli("doctor")


def test_an_entry_is_handed_over_and_a_question_answered():
    async def ask(text):
        async with Org(Settings()) as org:
            return (await org.operator(Door.CLI).questions.ask(text)).question.id

    store(chain="Base")
    assert "U012AB3CD" in cli("hand-over", "chain", "U012AB3CD", "--yes").out
    answered, dismissed = (asyncio.run(ask(text)) for text in ("Which day?", "Which fee?"))
    assert all(each in cli("questions").out for each in (answered, "Which fee?"))
    cli("questions", "answer", answered, "day", "Friday", "--yes")
    cli("questions", "dismiss", dismissed)
    assert (cli("questions", "--json").json, stored()["day"]) == ([], "Friday")


def test_only_what_is_allowed_can_be_cited():
    cli("evidence", "allow", "github:acme/ops")
    assert cli("evidence", "--json").json == ["github:acme/ops"]
    cli("evidence", "forbid", "github:acme/ops")
    url = "https://github.com/acme/ops/issues/1"
    cli("set", "day", "Friday", "--cite", url, "--yes", status=1)
    assert (stored(), cli("evidence", "check", "--json").json) == ({}, {})


async def test_an_assessment_is_not_configured_or_fails_but_never_passes_for_clean(monkeypatch):
    run = partial(asyncio.to_thread, cli, "review", "--assess")
    await asyncio.to_thread(store, chain="Base")
    assert (await run("--json")).json["assessment"]["status"] == "not_configured"
    assert "Nothing was assessed" in (await run()).out
    async with OpenAIServer() as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        model.script(say("Looks fine."), say("Looks fine."))
        assert (await run("--json", status=1)).out == ""


def test_ctrl_d_leaves_every_card_waiting_and_an_old_id_declines_the_newer_card():
    store(chain="Ethereum")
    old_id, other_id = proposed_by_an_agent("chain", "Base"), proposed_by_an_agent("fee", "5 bps")
    store(chain="Optimism")
    with Pty("proposals") as terminal:
        terminal.answer("Base", "y\r")
        terminal.answer("look again", "\x04")
        assert terminal.finish() == 0
    assert "5 bps" not in terminal.text

    assert "Declined" in cli("proposals", "decline", old_id).out
    assert [each["id"] for each in cli("proposals", "--json").json] == [other_id]
