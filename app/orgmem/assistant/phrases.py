"""The assistant's own tools and short phrases, from `prompts/assistant.toml`."""

from functools import partial

from orgmem.assistant.model.messages import Json
from orgmem.prompting import phrase_from, prompt_table

phrase = partial(phrase_from, "assistant")


def tool(name: str) -> Json:
    return {"name": name, **prompt_table("assistant")["tools"][name]}
