"""The assistant's own tools and short phrases, from `prompts/assistant.toml`."""

import tomllib
from functools import cache
from string import Template

from orgmem.assistant.model.messages import Json
from orgmem.prompting import prompt_file


@cache
def _table() -> Json:
    return tomllib.loads(prompt_file("assistant.toml"))


def tool(name: str) -> Json:
    return {"name": name, **_table()["tools"][name]}


def phrase(name: str, /, **variables: object) -> str:
    return Template(_table()["phrases"][name]).substitute(variables)
