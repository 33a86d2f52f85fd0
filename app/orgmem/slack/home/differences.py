"""Where two long values differ, which their first lines alone would not show."""

import re
from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from orgmem.slack.blocks import Block, bold, line, rich
from orgmem.slack.text import shorten

# A word or an address is compared whole; a script without spaces, character by character.
_TOKEN = re.compile(r"[0-9A-Za-z_]{1,100}|.", re.DOTALL)
_AROUND_TOKENS = 8
_AROUND_CHARS = 40
_PASSAGE_CHARS = 200
_MAX_SHOWN = 4


def draw_differences(old_value: str, new_value: str) -> Block:
    old, new = _TOKEN.findall(old_value), _TOKEN.findall(new_value)
    passages = _changed_passages(old, new)
    lines = [
        each
        for was, now in passages[:_MAX_SHOWN]
        for each in (_excerpt("Was", old, was), _excerpt("Now", new, now))
    ]
    if hidden := len(passages[_MAX_SHOWN:]):
        lines.append(line(f"…and {hidden:,} more differences."))
    return rich(*lines)


def _changed_passages(old: list[str], new: list[str]) -> list[tuple[range, range]]:
    """Changes that lie close together make one passage."""
    passages: list[tuple[range, range]] = []
    for edit in Levenshtein.opcodes(old, new):
        if edit.tag == "equal":
            continue
        old_start, new_start = edit.src_start, edit.dest_start
        if passages and old_start - passages[-1][0].stop < _AROUND_TOKENS:
            old_start, new_start = (side.start for side in passages.pop())
        passages.append((range(old_start, edit.src_end), range(new_start, edit.dest_end)))
    return passages


def _excerpt(label: str, tokens: Sequence[str], changed: range) -> Block:
    before, after = "".join(tokens[: changed.start]), "".join(tokens[changed.stop :])
    passage = shorten("".join(tokens[changed.start : changed.stop]), _PASSAGE_CHARS)
    return line(
        f"{label}: ",
        "…" if len(before) > _AROUND_CHARS else "",
        before[-_AROUND_CHARS:],
        bold(passage) if passage else "",
        shorten(after, _AROUND_CHARS),
    )
