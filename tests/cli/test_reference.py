import pytest

from orgmem.cli.catalog import COMMANDS
from tests.cli import reference
from tests.cli.terminals import cli


def test_the_reference_matches_the_commands_and_settings():
    page = reference.PAGE.read_text(encoding="utf-8")
    assert page == reference.render(), "run: python -m tests.cli.reference"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_is_listed_and_explains_each_of_its_options(name):
    assert name in cli("--help").out
    explained = cli(*name.split(), "--help").out
    assert explained.startswith(f"Usage: orgmem {name}")
    assert "None" not in explained
