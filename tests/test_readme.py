"""The README's examples, run as they are written, and the links between the docs."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.terminals import cli

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()


def section(title):
    return README.split(f"\n## {title}\n")[1].split("\n## ")[0]


def code(text, language):
    return re.search(rf"```{language}\n(.*?)```", text, re.DOTALL)[1]


def test_the_conversation_goes_as_told_with_no_model():
    rows = [
        line.split("|")[1:4] for line in section("The conversation").splitlines() if "|" in line
    ]
    turns = [
        (said.strip(), told) for said, told, needs_model in rows[2:] if not needs_model.strip()
    ]
    assert len(turns) == 8

    for said, told in turns:
        shown = cli("chat", stdin=f"{said}\nyes\n").out
        assert [text for text in re.findall("`(.+?)`", told) if text not in shown] == [], shown
    definition = cli("get", "our_pools_definition").out
    assert definition.strip() == "the Uniswap v3 pools where we are an LP"


def test_the_shell_example_runs():
    lines = code(section("From a script"), "sh").splitlines()

    _, got, audit = [cli(*shlex.split(line)[1:]) for line in lines]

    assert (got.out.strip(), len(audit.json)) == ("Base", 1)


def test_the_python_example_runs():
    program = code(section("From a script"), "python")

    printed = subprocess.check_output([sys.executable, "-c", program], text=True)

    assert printed.startswith("reporting_currency EUR 1\n")
    assert printed.count("EUR") == 2


@pytest.mark.parametrize(
    "page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"(?m)^#+ (.+)", linked.read_text()) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
        ]
