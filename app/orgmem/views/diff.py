"""Where two values differ: the changed lines with a little context, and the changed words."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import count, pairwise
from typing import NamedTuple

from orgmem.views.words import counted

# A word or an address is compared whole; a script without spaces, character by character.
_TOKEN = re.compile(r"[0-9A-Za-z_\u00c0-\u052f]{1,130}|[ \t]+|.", re.DOTALL)
_CONTEXT_LINES = 1
_CONTEXT_CHARS = 60
_MOST_PASSAGES = 300
_MOST_COMPARED = 5_000  # lines or words: comparing is quadratic, and holds up every thread
_IDENTIFIER_CHARS = 20  # from this length on, a word is an address or a hash
_BLANKS = {" ": "·", "\t": "→", "\r": "␍", "\n": "↵\n"}


class Mark(StrEnum):
    KEPT = " "
    REMOVED = "-"
    ADDED = "+"
    GAP = "…"  # unchanged lines were left out, and the text says how many


class Piece(NamedTuple):
    text: str
    changed: bool = False


class DiffLine(NamedTuple):
    mark: Mark
    pieces: tuple[Piece, ...]

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)


@dataclass(frozen=True)
class Diff:
    """For reading, not for copying: a change that could not be seen is spelled out, as · or ↵."""

    old: str
    new: str

    @cached_property
    def all_lines(self) -> tuple[DiffLine, ...]:
        """Both values in full."""
        return tuple(map(_tidied, self._compared))

    @cached_property
    def lines(self) -> tuple[DiffLine, ...]:
        """Every changed character, and only as much else as it takes to place them."""
        return tuple(_abridged(self._compared))

    @cached_property
    def is_abridged(self) -> bool:
        return self.lines != self.all_lines

    @cached_property
    def remark(self) -> str:
        """Says so if the change is one that the eye would miss."""
        old, new = map(_visible, (self.old, self.new))
        return "Only spacing, line ends or invisible characters change." if old == new else ""

    @cached_property
    def _compared(self) -> list[DiffLine]:
        """An empty changed piece stands where the other side has words that this one lacks."""
        old, new = self.old.split("\n"), self.new.split("\n")
        stretches, lines, done = _differing(old, new), list[DiffLine](), 0
        gone = " ".join(line for was, _ in stretches for line in old[was])
        come = " ".join(line for _, now in stretches for line in new[now])
        by_word = len(stretches) <= _MOST_PASSAGES and not _is_rewritten(gone, come)
        for was, now in stretches:
            lines += _whole(Mark.KEPT, old[done : was.start])
            if old[was] and new[now] and by_word:
                lines += _reworded(old[was], new[now])
            else:
                lines += _whole(Mark.REMOVED, old[was]) + _whole(Mark.ADDED, new[now])
            done = was.stop
        return lines + _whole(Mark.KEPT, old[done:])


def _differing(old: Sequence[str], new: Sequence[str]) -> list[tuple[slice, slice]]:
    """The stretches that are no part of a longest common subsequence."""
    if set(old).isdisjoint(new):  # as when one address replaces another
        return [(slice(0, len(old)), slice(0, len(new)))] if old or new else []
    # Only a change within a value should pay for loading it.
    from rapidfuzz.distance import Indel, Postfix, Prefix

    number_of = dict(zip({*old, *new}, count())).__getitem__  # it would go by hashes alone
    was, now = list(map(number_of, old)), list(map(number_of, new))
    start, end = Prefix.similarity(was, now), Postfix.similarity(was, now)
    if min(len(old), len(new)) - start - end > _MOST_COMPARED:
        return [(slice(start, len(old) - end), slice(start, len(new) - end))]
    stretches, old_at, new_at = [], 0, 0
    for same in Indel.opcodes(was, now).as_matching_blocks():
        if (same.a, same.b) != (old_at, new_at):
            stretches.append((slice(old_at, same.a), slice(new_at, same.b)))
        old_at, new_at = same.a + same.size, same.b + same.size
    return stretches


def _is_rewritten(old: str, new: str) -> bool:
    """Between two long and unrelated texts, marks would show only what stayed by chance."""
    was, now = (set(pairwise(text.split())) for text in (old, new))
    fewer = min(len(was), len(now))
    return fewer > _MOST_PASSAGES and len(was & now) < fewer // 3


def _whole(mark: Mark, lines: Sequence[str]) -> list[DiffLine]:
    """Each is made once, since thousands of lines in one value must mostly be the same."""
    made = {
        line: DiffLine(
            mark, (Piece(line) if mark is Mark.KEPT else Piece(_seen(line) or "↵", True),)
        )
        for line in set(lines)
    }
    return [made[line] for line in lines]


def _reworded(old: Sequence[str], new: Sequence[str]) -> Iterator[DiffLine]:
    removed, added = zip(*_word_pairs("\n".join(old), "\n".join(new)), strict=True)
    yield from _as_lines(Mark.REMOVED, removed)
    yield from _as_lines(Mark.ADDED, added)


def _word_pairs(old_text: str, new_text: str) -> Iterator[tuple[Piece, Piece]]:
    old, new = _TOKEN.findall(old_text), _TOKEN.findall(new_text)
    passages: list[tuple[slice, slice]] = []
    for was, now in _differing(old, new):
        # Changed words with only a space between them are one passage.
        if passages and old[passages[-1][0].stop : was.start] == [" "]:
            earlier_was, earlier_now = passages.pop()
            was, now = slice(earlier_was.start, was.stop), slice(earlier_now.start, now.stop)
        passages.append((was, now))
    if len(passages) > _MOST_PASSAGES:  # a rewrite, in which what stayed did so by chance
        passages = [(slice(0, len(old)), slice(0, len(new)))]
    done = 0
    for was, now in passages:
        yield _same("".join(old[done : was.start]))
        yield from _changed("".join(old[was]), "".join(new[now]))
        done = was.stop
    yield _same("".join(old[done:]))


def _same(text: str) -> tuple[Piece, Piece]:
    return Piece(text), Piece(text)


def _changed(was: str, now: str) -> Iterator[tuple[Piece, Piece]]:
    """Of two addresses that are nearly the same, only the differing characters are marked."""
    if all(len(word) >= _IDENTIFIER_CHARS and _TOKEN.fullmatch(word) for word in (was, now)):
        stretches = _differing_characters(was, now)
        if sum(len(was[old]) + len(now[new]) for old, new in stretches) <= len(was) // 2:
            done = 0
            for old, new in stretches:
                yield _same(was[done : old.start])
                yield Piece(_seen(was[old]), changed=True), Piece(_seen(now[new]), changed=True)
                done = old.stop
            yield _same(was[done:])
            return
    is_plain = " " in (was, now) and _visible(was + now)  # a space where a comma was needs no sign
    old_text, new_text = (was, now) if is_plain else (_seen(was), _seen(now))
    yield Piece(old_text, changed=True), Piece(new_text, changed=True)


def _differing_characters(was: str, now: str) -> list[tuple[slice, slice]]:
    if len(was) != len(now):
        return _differing(was, now)
    differs = "".join("x" if a != b else " " for a, b in zip(was, now, strict=True))
    return [(slice(*run.span()), slice(*run.span())) for run in re.finditer("x+", differs)]


def _is_visible(character: str) -> bool:
    return not character.isspace() and unicodedata.category(character) not in ("Cc", "Cf")


def _visible(text: str) -> str:
    text = "".join(text.split())
    return text if text.isprintable() else "".join(filter(_is_visible, text))


def _seen(text: str) -> str:
    if any(map(_is_visible, text)):
        return text
    return "".join(_BLANKS.get(each) or f"<U+{ord(each):04X}>" for each in text)


def _as_lines(mark: Mark, pieces: Sequence[Piece]) -> Iterator[DiffLine]:
    line: list[Piece] = []
    for text, changed in pieces:
        *ended, rest = text.split("\n")
        for part in ended:
            yield DiffLine(mark, (*line, Piece(part, changed)))
            line = []
        line.append(Piece(rest, changed))
    yield DiffLine(mark, tuple(line))


def _abridged(lines: Sequence[DiffLine]) -> Iterator[DiffLine]:
    changed = (index for index, line in enumerate(lines) if line.mark is not Mark.KEPT)
    near = range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)
    shown = sorted({index + step for index in changed for step in near} & {*range(len(lines))})
    done = 0
    for index in [*shown, len(lines)]:
        left_out = index - done
        if left_out > 1:
            yield DiffLine(Mark.GAP, (Piece(counted(left_out, "unchanged line")),))
        # One line is as short as saying that it was left out.
        for line in lines[index - (left_out == 1) : index + 1]:
            yield _tidied(DiffLine(line.mark, tuple(_near_changes(line.pieces))))
        done = index + 1


def _near_changes(pieces: Sequence[Piece]) -> Iterator[Piece]:
    for index, piece in enumerate(pieces):
        if piece.changed or len(piece.text) <= 3 * _CONTEXT_CHARS:
            yield piece
            continue
        tokens = _TOKEN.findall(piece.text)
        follows, precedes = index > 0, index < len(pieces) - 1
        start = _enough(tokens) if follows or not precedes else []
        end = _enough(tokens[::-1])[::-1] if precedes else []
        is_cut = len(start) + len(end) < len(tokens)
        yield Piece("".join([*start, "…", *end])) if is_cut else piece


def _enough(tokens: Sequence[str]) -> Sequence[str]:
    """Whole tokens, so that no address is cut."""
    length = 0
    for taken, token in enumerate(tokens, 1):
        length += len(token)
        if length >= _CONTEXT_CHARS:
            return tokens[:taken]
    return tokens


def _tidied(line: DiffLine) -> DiffLine:
    kept = [piece for piece in line.pieces if piece.text]
    return line if len(kept) == len(line.pieces) else DiffLine(line.mark, tuple(kept))


def as_edited(original: str, typed: str, *, trims: bool = False) -> str:
    """The value that a form's text stands for: only what the person edited differs.

    Forms change line ends, so old lines keep their own and new ones end as most others do. If
    the form `trims`, as Slack's may, the space around the original comes back too.
    """
    if not original or not typed.strip():
        return typed.replace("\r\n", "\n")
    if trims:
        before, _, after = original.partition(original.strip())
        typed = before + typed.strip() + after
    old, ends = _lines_and_ends(original)
    new, _ = _lines_and_ends(typed)
    usual = max(("\n", "\r\n", "\r"), key=ends.count)
    new_ends = [usual] * len(new)
    old_at = new_at = 0
    for was, now in [*_differing(old, new), (slice(len(old), None), slice(len(new), None))]:
        new_ends[new_at : now.start] = ends[old_at : was.start]
        if len(old[was]) == len(new[now]):
            new_ends[now] = ends[was]
        old_at, new_at = was.stop, now.stop
    ended = (line + (end or usual) for line, end in zip(new[:-1], new_ends, strict=False))
    return "".join(ended) + new[-1]


def _lines_and_ends(text: str) -> tuple[list[str], list[str]]:
    parts = re.split(r"(\r\n|\r|\n)", text)
    return parts[::2], [*parts[1::2], ""]
