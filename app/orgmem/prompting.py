"""Loads the files in `prompts/`, which hold every word that orgmem sends to a model."""

from functools import cache
from pathlib import Path
from string import Template

_PACKAGE = Path(__file__).parent
# A wheel carries the prompts inside the package; a checkout keeps them at its root.
_FOLDER = (
    _PACKAGE / "prompts" if (_PACKAGE / "prompts").is_dir() else _PACKAGE.parents[1] / "prompts"
)


@cache
def prompt_file(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8").strip()


def prompt(name: str, /, **variables: object) -> str:
    """`prompts/<name>.md`, with its `$variables` filled in."""
    return Template(prompt_file(f"{name}.md")).substitute(variables)
