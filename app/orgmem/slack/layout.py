"""Fitting any amount of content into Slack's messages and views."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from orgmem.slack.blocks import Block, size
from orgmem.slack.text import inert_markdown, length, split

_FENCE = "```"
# Slack makes a block of each heading, rule, table and fence, and another of the prose after it.
_OWN_BLOCK = re.compile(r"^ {0,3}(?:#{1,6} |```|[|: ]{0,4}(?:---|\*\*\*|___|-\|))", re.MULTILINE)
_LONGEST_LINE = 10_500  # a whole value fits on one


@dataclass(frozen=True, slots=True)
class Room:
    blocks: int
    characters: int


# Slack allows 50 blocks, and has refused messages near 13,200 characters in all.
MESSAGE = Room(blocks=48, characters=12_500)
# A view may weigh 250 kB, and JSON spends up to six bytes on a character.
VIEW = Room(blocks=95, characters=35_000)


def paginate(blocks: Iterable[Block], room: Room = MESSAGE) -> list[list[Block]]:
    pages: list[list[Block]] = []
    count, characters = room.blocks, 0
    for block in blocks:
        weight = 1 + _extra_blocks(block["text"]) if block["type"] == "markdown" else 1
        block_size = size([block])
        if count + weight > room.blocks or characters + block_size > room.characters:
            pages.append([])
            count, characters = 0, 0
        pages[-1].append(block)
        count, characters = count + weight, characters + block_size
    return pages


def markdown(text: str) -> list[Block]:
    """A model's words, in blocks that each fit a message. Views cannot show these."""
    chunks = _chunks(inert_markdown(text))
    return [{"type": "markdown", "text": chunk} for chunk in chunks if chunk.strip()]


def _chunks(text: str) -> Iterator[str]:
    chunk, count, characters, in_code = "", 0, 0, False
    for line in (piece for whole in text.splitlines(True) for piece in split(whole, _LONGEST_LINE)):
        # A table's header comes before the line that gives it away, so break at a blank one.
        is_crowded = count > MESSAGE.blocks - (8 if line.strip() else 16)
        if is_crowded or characters + length(line) > _LONGEST_LINE + 500:
            yield f"{chunk}\n{_FENCE}" if in_code else chunk
            chunk, count, characters = f"{_FENCE}\n" if in_code else "", 0, 0
        chunk += line
        count, characters = count + _extra_blocks(line), characters + length(line)
        in_code ^= line.count(_FENCE) == 1
    yield chunk


def _extra_blocks(text: str) -> int:
    return 2 * len(_OWN_BLOCK.findall(text))
