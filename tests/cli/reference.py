"""Writes docs/reference.md from the commands and the settings: `python -m tests.cli.reference`."""

from collections import Counter
from pathlib import Path

from orgmem.cli.catalog import COMMANDS, SECTIONS
from orgmem.cli.parser import Parser, meaning, spelling
from orgmem.settings import Settings, variable_name

PAGE = Path(__file__).parents[2] / "docs" / "reference.md"

_COMMON_FROM = 6  # commands that share an option, for it to be described once

_OPENING = """\
# Reference

<!-- Generated: edit the commands or the settings, then run `python -m tests.cli.reference`. -->

Every command and setting. `orgmem COMMAND --help` adds details and examples, and says which of the
common options the command takes.

- A change shows its card and asks. With no terminal it changes nothing, unless `--yes` confirms it.
- Results go to standard output; cards, warnings and errors to standard error.
- Into a pipe or a file, `get` prints one value alone, byte for byte.
- `history` and `audit` show the latest 50, or as JSON or CSV all of them.
- A date is `2026-03-14`, `14 March`, `yesterday` or the like, in UTC.
- A value may start with a dash. If it could pass for an option, put `--` before the key.
- On a terminal, control and invisible characters are spelled out, as in `\\x1b`.
- With a server in use, what needs the operator (`chat`, `audit`, `import` and the like) is
  refused unless you add `--local`. A command that takes no `--profile` always means this machine.

| Exit status | Meaning |
| --- | --- |
| 0 | Done, already so, or proposed to a server |
| 1 | Refused, cancelled, not stored or unreachable; standard error says which |
| 2 | The command line is wrong |
| 130, 141 | Interrupted; the output's pipe was closed |
"""

_SETTINGS = """\
## Settings

The environment beats `--env-file`, which beats `.env` in the home folder. The current folder is
never read. The home folder also holds `profiles.json` and `bindings.json`.
"""


def render():
    parsers = {name: Parser(command) for name, command in COMMANDS.items()}
    uses = Counter(_row(option) for parser in parsers.values() for option in parser.options)
    common = [row for row, count in uses.items() if count >= _COMMON_FROM]
    blocks = [_OPENING, "## Common options", _table(("Option", "Meaning"), common)]
    described = {}
    for title, commands in SECTIONS.items():
        blocks.append(f"## {title}")
        blocks += [_command(parsers[command.name], common, described) for command in commands]
    settings = [
        (f"`{variable_name(name)}`", _default(name, field), field.description)
        for name, field in Settings.model_fields.items()
    ]
    blocks += _SETTINGS, _table(("Variable", "Default", "Meaning"), settings)
    return "\n\n".join(block.strip() for block in blocks) + "\n"


def _command(parser, common, described):
    """An option is described where it first appears, and only named after that."""
    lines, repeated = [f"**`{parser.usage}`** {parser.paragraphs[0]}"], []
    for option in parser.options:
        row = _row(option)
        if row in common:
            continue
        if described.setdefault(row, parser) is parser:
            lines.append(f"- {': '.join(row)}")
        else:
            repeated.append(f"`{option.name}`")
    return "\n".join([*lines, *[f"- {', '.join(repeated)}: as above."] * bool(repeated)])


def _row(parameter):
    return f"`{spelling(parameter)}`", " ".join(meaning(parameter).split())


def _default(name, field):
    if field.default_factory:
        return "your user data folder" if name == "home" else ""
    return "" if field.default is None else f"`{str(field.default).lower()}`"


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    escaped = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in escaped)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
