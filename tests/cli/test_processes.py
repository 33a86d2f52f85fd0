"""What only a real process shows: terminals, pipes, signals and what gets imported."""

import json
import os
import signal
import subprocess
import sys
from subprocess import PIPE

from tests.cli.terminals import ORGMEM, Pty, cli, store, stored


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


def test_a_chat_at_a_terminal_takes_a_paste_as_one_message_and_keeps_no_history(own_home):
    query = "select day, sum(usd)\nfrom trades\ngroup by 1"
    with Pty("chat") as terminal:
        terminal.answer("Ctrl-D leaves", f"/memory set volume_query {pasted(query)}\r")
        terminal.answer("[n] Cancel", "e\r")
        terminal.answer("Key", "_v2\r")
        terminal.answer("Value", "\r")
        terminal.answer("[n] Cancel", "y\r")
        terminal.answer("[u] Undo", "half a thought\x03\x04")
        assert terminal.finish() == 0
    assert stored() == {"volume_query_v2": query}
    assert not list(own_home.glob("*history*"))


def test_a_write_asks_at_a_terminal_and_ctrl_c_leaves_nothing_behind():
    with Pty("set", "chain", "Base") as saved, Pty("set", "day", "Friday") as interrupted:
        saved.answer("Save this to org memory?", "\r")
        saved.answer("[y] Save", "y\r")
        interrupted.answer("[y] Save", "\x03")
        assert (saved.finish(), interrupted.finish()) == (0, 130)
    assert "Traceback" not in interrupted.text
    assert stored() == {"chain": "Base"}
    assert cli("proposals", "--json").json == []


def test_a_documents_facts_are_ticked_and_edited_at_a_terminal(tmp_path):
    handbook = tmp_path / "handbook.md"
    handbook.write_text("Main chain: Base\n\nPayout day: Friday\n\nAudit firm: To be chosen\n")
    with Pty("import", handbook) as terminal:
        terminal.answer("[n] Cancel", "3\r")
        terminal.answer("[n] Cancel", "e 2\r")
        terminal.answer("Key", "\r")
        terminal.answer("Value", "s\r")
        terminal.answer("[n] Cancel", "y\r")
        terminal.answer("Save these 2 entries", "y\r")
        assert terminal.finish() == 0
    assert stored() == {"main_chain": "Base", "payout_day": "Fridays"}


def test_the_guard_answers_at_once_and_a_piped_chat_can_be_interrupted():
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "env": buffered}
    with (
        subprocess.Popen([*ORGMEM, "guard"], **pipes) as guard,
        subprocess.Popen([*ORGMEM, "chat"], **pipes) as chat,
    ):
        for process in (guard, chat):
            process.stdin.write(b'{"key": "chain", "value": "Base"}\n')
            process.stdin.flush()
        assert json.loads(guard.stdout.readline())["allowed"]
        assert chat.stdout.readline()
        for process in (guard, chat):
            process.send_signal(signal.SIGINT)
            assert (process.wait(timeout=20), process.stderr.read()) == (130, b"")


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run([*ORGMEM, "--help"], stdout=writer, stderr=PIPE, check=False)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, b"")


def test_short_commands_load_no_heavy_library():
    store(chain="Base")
    report = "print(*sys.modules, file=sys.stderr)"
    steps = ["run(['--help'])", report, "run(['get', 'chain'])", "run(['list'])", report]
    script = "; ".join(["import sys", "from orgmem.cli import run", *steps])
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    for_help, for_reads = (set(line.split()) for line in ran.stderr.splitlines())
    assert for_help.isdisjoint({"cyclopts", "pydantic", "redis", "asyncio"})
    heavy = {"numpy", "openai", "mcp", "fastapi", "httpx2", "kingfisher_sdk", "prompt_toolkit"}
    assert for_reads.isdisjoint(heavy)
