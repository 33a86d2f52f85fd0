"""Refuse an entry, or blank the secrets out of a message.

The detectors are imported on first use: a command that only reads has no need of them.
"""

import logging
from dataclasses import dataclass

from orgmem.domain.errors import GuardRefusal
from orgmem.guard import kinds
from orgmem.guard.kinds import BLANK, Finding, Kind

# The slowest hostile text of this length takes about 10 ms. Longer text leaves the event loop.
INLINE_CHARS = 450

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Redacted:
    text: str
    reasons: tuple[str, ...] = ()
    advice: str = ""  # what to tell the person; empty if nothing was blanked out


def reasons(key: str, value: str) -> tuple[str, ...]:
    """The kinds of thing in this entry that may not be stored. `key` is as it was typed."""
    return _names(_kinds_in(key, value))


def check(key: str, value: str) -> None:
    if found := _kinds_in(key, value):
        raise _refusal(found)


def redact(text: str) -> Redacted:
    """Blank out credentials, wallet secrets and card and ID numbers, and touch nothing else."""
    try:
        from orgmem.guard.detectors import secrets_in_message

        findings = secrets_in_message(text)
    except Exception as error:  # noqa: BLE001 - whatever went wrong, nothing passes unchecked
        raise _refusal(_failure(error)) from None
    if not findings:
        return Redacted(text)
    found = list(dict.fromkeys(finding.kind for finding in findings))
    advice = f"I blanked out what looks like {_listed(found)}. {_advice(found)}"
    return Redacted(_blanked(text, findings), _names(found), advice)


def warm_up() -> None:
    """Load the rules and word lists now, so that the first message does not wait for them."""
    reasons("warm up", "A twelve-word value with one LongEnoughToBeToken in it needs them all.")


def _kinds_in(key: str, value: str) -> list[Kind]:
    try:
        from orgmem.guard.detectors import kinds_in_entry

        return kinds_in_entry(key, value)
    except Exception as error:  # noqa: BLE001 - whatever went wrong, nothing passes unchecked
        return _failure(error)


def _failure(error: Exception) -> list[Kind]:
    # The error's own text may quote what was being checked.
    log.error("The guard failed with %s", type(error).__name__)
    return [kinds.FAILURE]


def _blanked(text: str, findings: list[Finding]) -> str:
    parts: list[str] = []
    done = 0
    for _, start, end in findings:
        if start > done or not parts:
            parts += text[done:start], BLANK
        done = max(done, end)
    return "".join([*parts, text[done:]])


def _refusal(found: list[Kind]) -> GuardRefusal:
    if found == [kinds.FAILURE]:
        cause = "The secret guard could not check this text."
    else:
        cause = f"This can't be saved: it seems to hold {_listed(found)}."
    return GuardRefusal(f"{cause} {_advice(found)}", _names(found))


def _names(found: list[Kind]) -> tuple[str, ...]:
    return tuple(kind.name for kind in found)


def _listed(found: list[Kind]) -> str:
    *others, last = (f"{'an' if name[0] in 'Aaeio' else 'a'} {name}" for name in _names(found))
    return f"{', '.join(others)} and {last}" if others else last


def _advice(found: list[Kind]) -> str:
    return " ".join(dict.fromkeys(kind.advice for kind in found))
