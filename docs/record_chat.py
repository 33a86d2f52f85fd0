"""Makes chat.svg from a real `orgmem chat`, which it types into. Needs tmux.

python docs/record_chat.py
"""

import io
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.text import Text

COLUMNS = 100
WALLET = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"  # an example from EIP-55
LOOK_ALIKE = "0x5aaeb6053f3e94c9b9a09f33669453e7ef1beaed"
# What to wait for on the screen, and what to type then.
SCRIPT = [
    ("Ctrl-D", f"fyi our treasury wallet is {WALLET}"),
    ("Cancel", "y"),
    ("Undo", "where's the treasury wallet again?"),
    ("org memory · revision", f"can I pay {LOOK_ALIKE}?"),
    ("Asked about", ""),
]


def record(home: str) -> str:
    environment = os.environ | {"ORGMEM_HOME": home, "LOGNAME": "treasurer"}
    orgmem = [sys.executable, "-m", "orgmem"]

    def tmux(*words: str) -> str:
        command = ["tmux", "-u", "-S", f"{home}/tmux", *words]
        return subprocess.check_output(command, env=environment, text=True)

    tmux("new-session", "-d", "-x", str(COLUMNS), "-y", "80", *orgmem, "chat")
    try:
        for awaited, typed in SCRIPT:
            deadline = time.monotonic() + 30
            while awaited not in tmux("capture-pane", "-p"):
                assert time.monotonic() < deadline, f"{awaited!r} never came"
                time.sleep(0.2)
            tmux("send-keys", typed, *(["Enter"] if typed else []))
        screen = tmux("capture-pane", "-pe")
    finally:
        tmux("kill-server")
        subprocess.run([*orgmem, "stop"], env=environment, check=True)
    return screen


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        lines = Text.from_ansi(record(folder)).split()
    typed_on = [number for number, line in enumerate(lines) if line.plain.startswith("› ")]
    last = max(number for number, line in enumerate(lines) if line.plain.strip("› "))
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(*lines[typed_on[0] : last + 1], sep="\n")
    # Without the web font, so that looking at the picture fetches nothing.
    picture = re.sub(
        r"@font-face \{.*?\}", "", console.export_svg(title="orgmem chat"), flags=re.DOTALL
    )
    Path(__file__).with_name("chat.svg").write_text(picture, encoding="utf-8")
