"""Text as a reader sees it, with the way back to where each part was typed."""

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

_INVISIBLE = (
    "\x00-\x08\x0e-\x1f\x7f\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e0fff"
)
_STAND_INS = {
    **dict.fromkeys("“”„‟«»「」『』", '"'),
    **dict.fromkeys("‘’‚‛‹›", "'"),
    **dict.fromkeys("‐‑‒−", "-"),
    "。": ".",
    **dict.fromkeys("\x85\u2028\u2029", "\n"),
}
_COMPATIBLE = "\u00a0\u2000-\u200a\u202f\u205f\u3000\uff01-\uff5e\U0001d400-\U0001d7ff"
_ODD_CHARACTER = re.compile(f"[{_INVISIBLE}{_COMPATIBLE}{''.join(_STAND_INS)}]")
_IS_INVISIBLE = re.compile(f"[{_INVISIBLE}]")
_CARRIAGE_RETURN = re.compile(r"\r\n?")
_ESCAPE = re.compile(r"&(?:amp;){0,3}(?:amp|lt|gt|quot|apos|#39|#x27);")
# Slack's link to what was typed as a bare address or domain repeats that text as its label.
_AUTOLINK = re.compile(r"<(?:mailto:|tel:|https?://)?([^\s<>|]+)\|\1>|<tel:[^<>|]*\|([^<>]+)>")
_LINK = re.compile(r"<((?:[a-z][a-z0-9+.-]{1,30}://|mailto:)[^\s<>|]+)(?:\|([^<>]*))?>")
_EMPHASIS = re.compile(
    r"""([*_~])(?<![\w*~].)\1?
        (?P<inner>[^\s*_~](?:[^\n*_~]*+|[\w.-]{0,200}[^\W_]))
        (?<=\S)\1{1,2}(?![\w*~])""",
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class _Edit:
    start: int  # in the rewritten text
    end: int
    source_start: int
    source_end: int


class Plaintext:
    """Sees through escapes, link wrapping, curly quotes, emphasis and invisible characters."""

    def __init__(self, typed: str) -> None:
        self.text = typed
        self._passes: list[list[_Edit]] = []
        if not (typed.isascii() and typed.isprintable()):
            self._rewrite(_ODD_CHARACTER, _plain_character)
        if "\r" in self.text:
            self._rewrite(_CARRIAGE_RETURN, lambda _: "\n")
        if "&" in self.text:
            self._rewrite(_ESCAPE, _unescaped)
        if "<" in self.text:
            self._rewrite(_AUTOLINK, lambda link: link[1] or link[2])
            self.text = _LINK.sub(_unwrapped, self.text)
        if "*" in self.text or "_" in self.text or "~" in self.text:
            self.text = _EMPHASIS.sub(_unemphasised, self.text)

    def typed_span(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]` came from. A rewritten part that it touches counts whole."""
        for edits in reversed(self._passes):
            start, end = _source(edits, start)[0], _source(edits, end - 1)[1]
        return start, end

    def _rewrite(self, pattern: re.Pattern[str], plain: Callable[[re.Match[str]], str]) -> None:
        edits: list[_Edit] = []

        def replace(match: re.Match[str]) -> str:
            replacement = plain(match)
            start = match.start() + (edits[-1].end - edits[-1].source_end if edits else 0)
            edits.append(_Edit(start, start + len(replacement), *match.span()))
            return replacement

        self.text = pattern.sub(replace, self.text)
        if edits:
            self._passes.append(edits)


def _source(edits: list[_Edit], position: int) -> tuple[int, int]:
    index = bisect_right(edits, position, key=lambda edit: edit.start)
    if index:
        edit = edits[index - 1]
        if position < edit.end:
            return edit.source_start, edit.source_end
        position += edit.source_end - edit.end
    return position, position + 1


def _plain_character(match: re.Match[str]) -> str:
    if _IS_INVISIBLE.match(match[0]):
        return ""
    return _STAND_INS.get(match[0]) or unicodedata.normalize("NFKC", match[0])


def _unescaped(escape: re.Match[str]) -> str:
    return html.unescape("&" + (escape[0][1:].replace("amp;", "") or "amp;"))


# These two put spaces where the marks were, so nothing moves.
def _unwrapped(link: re.Match[str]) -> str:
    return f" {link[1]} {link[2] or ''}".ljust(len(link[0]))


def _unemphasised(emphasis: re.Match[str]) -> str:
    indent = " " * (emphasis.start("inner") - emphasis.start())
    return (indent + emphasis["inner"]).ljust(len(emphasis[0]))
