"""The registry of detectors."""

import re
from functools import cache

from orgmem.guard import kinds
from orgmem.guard.kinds import Finding, Kind


@cache
def _scanner():  # type: ignore[no-untyped-def]
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules(confidence="low"))


@cache
def _words() -> frozenset[str]:
    from mnemonic import Mnemonic

    return frozenset(Mnemonic("english").wordlist)


def find_secrets(text: str) -> list[Finding]:
    found = [
        Finding(kinds.TOKEN, at, at + len(hit.secret))
        for hit in _scanner().scan(text)  # type: ignore[no-untyped-call]
        if hit.visible and (at := text.find(hit.secret)) >= 0
    ]
    for block in re.finditer(r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*", text):
        found.append(Finding(kinds.PRIVATE_KEY, *block.span()))
    for key in re.finditer(r"(?i)private.key.{0,20}?((?:0x)?[0-9a-f]{64})", text):
        found.append(Finding(kinds.WALLET_KEY, *key.span(1)))
    run: list[re.Match[str]] = []
    for word in re.finditer(r"\w+", text):
        run = [*run[-11:], word] if word[0] in _words() else []
        if len(run) == 12:
            found.append(Finding(kinds.SEED_PHRASE, run[0].start(), word.end()))
    return found


def find_in_entry(key: str, value: str) -> list[Kind]:
    text = f"{key}: {value}"
    found = [finding.kind for finding in find_secrets(text)]
    return list(dict.fromkeys(found + [kinds.BLANKED] * (kinds.BLANK in text)))
