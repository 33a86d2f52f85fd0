"""What agents are told, from `prompts/mcp.toml`."""

from functools import partial

from orgmem.prompting import phrase_from, prompt_table

wording = partial(prompt_table, "mcp")
phrase = partial(phrase_from, "mcp")
