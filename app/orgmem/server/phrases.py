"""What agents are told, from `prompts/mcp.toml`."""

import tomllib
from functools import cache
from string import Template
from typing import Any

from orgmem.prompting import prompt_file


@cache
def wording() -> dict[str, Any]:
    return tomllib.loads(prompt_file("mcp.toml"))


def phrase(name: str, **variables: object) -> str:
    return Template(wording()["phrases"][name]).substitute(variables)
