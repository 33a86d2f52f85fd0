"""Tokens in a vendor's own format, found by kingfisher. Nothing here opens a socket."""

import re
from collections.abc import Iterator
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING

from orgmem.domain.tokens import TOKEN_PREFIX
from orgmem.guard import kinds
from orgmem.guard.kinds import Finding
from orgmem.guard.labels import HARMLESS, Label, label_of
from orgmem.guard.passage import Passage
from orgmem.guard.shapes import is_evm_address, is_hex, is_placeholder, is_random, is_uuid

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Rules for what is public, and for what our own detectors tell from a placeholder better.
_UNWANTED_RULE = re.compile(
    r"-id\b|-pub(?:lic)?-|posthog-project|airtable-api-key"
    r"|credential-uri|curl-auth|mongodb-connection"
)
# Many rules want white space on both sides of a token.
_PUNCTUATION = re.compile(rb"[.:!?*_~](?![\w/+=-])|[,()\[\]<>|]")
_OUR_OWN = re.compile(TOKEN_PREFIX + "[0-9a-f]{32,}")
_SLUG = re.compile(r"[A-Za-z]++\d{0,4}(?:[_-][A-Za-z]*+\d{0,4})*")
_building = Lock()


def find_vendor_tokens(passage: Passage) -> Iterator[Finding]:
    if not passage.long_strings:  # spares most commands the third of a second that loading takes
        return
    for token in _OUR_OWN.finditer(passage.text):
        yield Finding(kinds.TOKEN, *token.span())
    with _building:
        scanner = _scanner()
    # One byte for each character, so that kingfisher's offsets are ours.
    data = _PUNCTUATION.sub(b" ", passage.text.encode("ascii", "replace"))
    for hit in scanner.scan(data):
        if hit.visible and not _UNWANTED_RULE.search(hit.rule_id):
            start, end = hit.location["start_offset"], hit.location["end_offset"]
            if not _is_innocent(hit.secret, label_of(passage, start, end)):
                yield Finding(kinds.TOKEN, start, end)


def _is_innocent(string: str, label: Label) -> bool:
    """Many rules take any string of the right length that follows a vendor's name."""
    if is_hex(string) or is_uuid(string):
        return is_evm_address(string) or label in HARMLESS
    return not is_random(string) and (is_placeholder(string) or bool(_SLUG.fullmatch(string)))


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    # Compiled rules are kept in the user's cache folder, and compiled afresh if it is unwritable.
    # With no detection policy, a `kingfisher:ignore` comment has no effect.
    return Scanner(Rules(confidence="low"), dedup=False)
