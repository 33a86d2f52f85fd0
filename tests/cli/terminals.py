"""Ways to run the command line: in this process, and as a process at a real terminal."""

import io
import json
import os
import pty
import re
import select
import subprocess
import sys
import termios
import time
from dataclasses import dataclass

from orgmem.cli import run

ORGMEM = (sys.executable, "-m", "orgmem")

_ANSI = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def all(self):
        return self.out + self.err


class _Screen(io.BytesIO):
    def isatty(self):
        return True


def cli(*arguments, stdin=b"", screen=False, status=0):
    """With `screen`, standard output passes for a terminal. The exit status is checked."""
    given = io.BytesIO(stdin if isinstance(stdin, bytes) else stdin.encode())
    out, err = _Screen() if screen else io.BytesIO(), io.BytesIO()
    before = sys.stdin, sys.stdout, sys.stderr
    sys.stdin, sys.stdout, sys.stderr = streams = [io.TextIOWrapper(s) for s in (given, out, err)]
    try:
        ran = Ran(run(list(map(str, arguments))), out.getvalue().decode(), err.getvalue().decode())
    finally:
        sys.stdin, sys.stdout, sys.stderr = before
        del streams
    assert ran.status == status, ran
    return ran


def store(*options, **values):
    for key, value in values.items():
        cli("set", key, value, "--yes", *options)


def stored(*options):
    return {entry["key"]: entry["value"] for entry in cli("list", "--json", *options).json}


def without_styles(text):
    return _ANSI.sub("", text)


def fake_password():
    """A text that the guard refuses, and the part of it that must never be shown."""
    secret = "Zq8" + "vT2mXk" + "9wLp4R"
    return f"postgres://app:{secret}@db.example.com/main", secret


class Pty:
    """A process at a real terminal, 100 columns wide."""

    def __init__(self, *arguments):
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (40, 100))
        environment = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        self._process = subprocess.Popen(
            [*ORGMEM, *map(str, arguments)],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=environment,
        )
        os.close(slave)
        self._received = b""
        self._seen = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._master)

    @property
    def text(self):
        return without_styles(self._received.decode(errors="replace"))

    def expect(self, wanted):
        deadline = time.monotonic() + 30
        while (found := self.text.find(wanted, self._seen)) < 0:
            assert self._receive(deadline), f"{wanted!r} never came:\n{self.text}"
        self._seen = found + len(wanted)

    def answer(self, after, keys):
        """Type once `after` has been shown and a prompt is waiting."""
        self.expect(after)
        self.expect("›")
        self.type(keys)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def finish(self):
        deadline = time.monotonic() + 30
        while self._receive(deadline):
            pass
        return self._process.wait(timeout=5)

    def _receive(self, deadline):
        if not select.select([self._master], [], [], max(deadline - time.monotonic(), 0))[0]:
            return False
        try:
            chunk = os.read(self._master, 65_536)
        except OSError:  # how Linux says that the other end has closed
            return False
        self._received += chunk
        return bool(chunk)
