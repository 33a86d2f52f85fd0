"""The results as Markdown: first against their targets, then in full."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from benchmarks.speed.crowd import MODEL_SECONDS, PEOPLE, Crowd
from benchmarks.speed.features import BOOK_ROWS, IMPORTED_ROWS
from benchmarks.speed.stage import (
    AGED,
    DELETED_KEYS,
    FULL,
    HUGE,
    REVISIONS_EACH,
    SMALL,
    Cell,
    Shape,
    Timings,
)
from benchmarks.speed.stalls import Stall

_NAMES = {
    "import_rows": f"import {IMPORTED_ROWS} rows",
    "preview_book": f"preview {BOOK_ROWS:,} rows",
}
_COMMANDS = {
    "help": ("--help", 0.25),
    "get": ("get", 0.4),
    "list": ("list", 0.4),
    "save": ("set", 0.8),
}
_AGELESS = {
    ("save", "Python"): "A save",
    ("get", "Slack"): "A Slack turn",
    ("get", "Python"): "`get`",
    ("audit_page", "Python"): "An audit page",
}
_NOISE = 1.2


@dataclass
class Results:
    crowds: list[Crowd] = field(default_factory=list)
    stalls: dict[str, Stall] = field(default_factory=dict)
    peers: Timings = field(default_factory=dict)
    commands: Timings = field(default_factory=dict)
    doors: Timings = field(default_factory=dict)


class Target(NamedTuple):
    work: str
    goal: str
    measured: str
    is_met: bool


def as_markdown(results: Results) -> str:
    targets = [
        *_against_peers(results.peers),
        *_of_commands(results.commands),
        *_of_doors(results.doors),
        *_of_crowds(results.crowds),
        *_of_stalls(results.stalls),
    ]
    rows = [(*target[:3], "met" if target.is_met else "**missed**") for target in targets]
    sections = {
        "Targets": _table(("Work", "Target", "Measured", ""), rows),
        "Beside the peers": _matrix(results.peers, "Store"),
        "Each feature through each door": _matrix(results.doors, "Door"),
        f"{PEOPLE} conversations at once, with a {MODEL_SECONDS}-second model": _crowds(
            results.crowds
        ),
    }
    return "\n\n".join(f"## {title}\n\n{body}" for title, body in sections.items() if body)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{_milliseconds(seconds)} ms"


def _milliseconds(seconds: float) -> str:
    amount = seconds * 1_000
    return f"{amount:,.{2 if amount < 1 else 1 if amount < 10 else 0}f}"


def _against_peers(timings: Timings) -> Iterator[Target]:
    def versus(work: str, feature: str, shape: Shape, peer: str, lead: float) -> Target:
        ours, theirs = (timings[Cell(feature, who, shape)] for who in ("orgmem", peer))
        if lead > 1:
            goal, ratio = f"{lead:g}× faster than {peer}", theirs / ours
        else:
            goal, ratio = f"within {1 / lead:g}× of {peer}", ours / theirs
        measured = f"{ratio:.1f}×: {duration(ours)} against {duration(theirs)}"
        return Target(work, goal, measured, theirs / ours >= lead)

    if timings:
        yield versus("A guarded, audited, durable save of 200 B", "save", SMALL, "mem0", 8)
        yield versus("The same", "save", SMALL, "LangGraph", 1)
        yield versus("The same at 10 KB", "save", FULL, "mem0", 20)
        yield versus("The same", "save", FULL, "LangGraph", 1 / 2)
        yield versus("Loading 50 entries of 10 KB", "list", FULL, "LangGraph", 2)
        yield versus("The same", "list", FULL, "mem0", 4)


def _of_commands(timings: Timings) -> Iterator[Target]:
    for feature, (command, limit) in _COMMANDS.items() if timings else ():
        small, full = (timings[Cell(feature, "CLI", shape)] for shape in (SMALL, FULL))
        measured = f"{duration(small)}; {duration(full)} at 10 KB"
        yield Target(f"`orgmem {command}`", duration(limit), measured, max(small, full) <= limit)


def _of_doors(timings: Timings) -> Iterator[Target]:
    if Cell("get", "Slack", SMALL) in timings:
        small, full = (timings[Cell("get", "Slack", shape)] for shape in (SMALL, FULL))
        work = "A Slack event to its reply, with no model"
        measured = f"{duration(small)}; {duration(full)} at 10 KB"
        yield Target(work, "10 ms", measured, max(small, full) <= 0.010)
    for feature, command in {"save": "set", "search": "search", "context": "context"}.items():
        if (cell := Cell(feature, "CLI", HUGE)) in timings and Cell("get", "CLI", HUGE) in timings:
            ratio = timings[cell] / timings[Cell("get", "CLI", HUGE)]
            measured = f"{ratio:.1f}×: {duration(timings[cell])}"
            yield Target(
                f"`orgmem {command}` at {HUGE}", "within 5× of a `get`", measured, ratio <= 5
            )
    for feature in ("get", "context_after_a_save", "propose_and_confirm"):
        if (cell := Cell(feature, "Slack", HUGE)) in timings:
            ratio = timings[cell] / timings[Cell(feature, "Slack", FULL)]
            work = f"In Slack at {HUGE}: {feature.replace('_', ' ')}"
            measured = f"{ratio:.1f}×: {duration(timings[cell])}"
            yield Target(work, f"within 3× of {FULL}", measured, ratio <= 3)
    if seconds := timings.get(Cell("whois", "Python", HUGE)):
        yield Target(f"`whois` at {HUGE}", "1 ms", duration(seconds), seconds <= 0.001)
    for (feature, door), work in _AGELESS.items():
        if young := timings.get(Cell(feature, door, SMALL)):
            ratio = timings[Cell(feature, door, AGED)] / young
            goal = f"no slower, to within {_NOISE - 1:.0%}"
            yield Target(f"{work} after a long history", goal, f"{ratio:.2f}×", ratio <= _NOISE)


def _of_crowds(crowds: Sequence[Crowd]) -> Iterator[Target]:
    if not crowds:
        return
    slowest, once = max(c.slowest_ack for c in crowds), min(c.answered_once for c in crowds)
    work = f"{PEOPLE} conversations at once"
    yield Target(work, "each acknowledged in 500 ms", duration(slowest), slowest <= 0.5)
    yield Target("The same", "each answered once", f"{once} of {PEOPLE}", once == PEOPLE)
    for embeddings, work, limit in ((False, "The same", 300), (True, "With embeddings", 366)):
        peak = max(c.megabytes for c in crowds if c.setup.embeddings == embeddings)
        yield Target(work, f"{limit} MB", f"{peak:.0f} MB", peak <= limit)


def _of_stalls(stalls: dict[str, Stall]) -> Iterator[Target]:
    for way, (seconds, piece) in stalls.items():
        measured = f"{duration(seconds)}, for {piece[:12]!r}".replace("|", "\\|")
        yield Target(f"{way}, hostile", "holds the event loop 10 ms", measured, seconds <= 0.010)


def _matrix(timings: Timings, heading: str) -> str:
    if not timings:
        return ""
    shapes = list(dict.fromkeys(cell.shape for cell in timings))
    rows = [
        (
            _NAMES.get(feature, feature.replace("_", " ")),
            who,
            *(_milliseconds(timings[Cell(feature, who, shape)]) for shape in shapes),
        )
        for feature, who in dict.fromkeys(cell[:2] for cell in timings)
    ]
    note = "Medians in milliseconds."
    if AGED in shapes:
        note += (
            f" A long history is {REVISIONS_EACH} revisions of each entry and {DELETED_KEYS:,}"
            f" deleted keys: {AGED.entries * REVISIONS_EACH + 2 * DELETED_KEYS:,} audit records."
        )
    return f"{note}\n\n{_table(('Feature', heading, *map(str, shapes)), rows)}"


def _crowds(crowds: Sequence[Crowd]) -> str:
    header = ("Set-up", "Slowest acknowledgement", "Last answer", "Answered once", "Peak memory")
    rows = [
        (
            str(crowd.setup),
            duration(crowd.slowest_ack),
            duration(crowd.last_answer),
            str(crowd.answered_once),
            f"{crowd.megabytes:.0f} MB",
        )
        for crowd in crowds
    ]
    return _table(header, rows)


def _table(header: Sequence[str], rows: Sequence[Iterable[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows) if rows else ()
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
