"""Loads the files in `prompts/`, which hold every word that orgmem sends to a model."""

import tomllib
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

_PACKAGE = Path(__file__).parent
# A wheel carries the prompts inside the package; a checkout keeps them at its root.
_FOLDER = (
    _PACKAGE / "prompts" if (_PACKAGE / "prompts").is_dir() else _PACKAGE.parents[1] / "prompts"
)


@cache
def _text(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8").strip()


def prompt(name: str, /, **variables: object) -> str:
    """`prompts/<name>.md`, with its `$variables` filled in."""
    return Template(_text(f"{name}.md")).substitute(variables)


@cache
def prompt_table(name: str) -> dict[str, Any]:
    """`prompts/<name>.toml`."""
    return tomllib.loads(_text(f"{name}.toml"))


def phrase_from(table: str, name: str, /, **variables: object) -> str:
    """One of a table's `[phrases]`, with its `$variables` filled in."""
    return Template(prompt_table(table)["phrases"][name]).substitute(variables)
