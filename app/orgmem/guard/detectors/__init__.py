"""The registry. A detector is a function of a passage; to add one, list it here."""

import re
from collections.abc import Callable, Iterator

from orgmem.domain.patterns import pattern
from orgmem.guard import kinds
from orgmem.guard.detectors import (
    dumps,
    passwords,
    personal_data,
    private_keys,
    second_factors,
    seed_phrases,
    takeover,
    tokens,
    urls,
)
from orgmem.guard.kinds import Finding, Kind
from orgmem.guard.passage import Passage, Plaintext

# These find what is blanked out of conversation too. Where two overlap, the earlier names it.
SECRET_DETECTORS: tuple[Callable[[Passage], Iterator[Finding]], ...] = (
    private_keys.find_key_blocks,
    private_keys.find_wallet_keys,
    private_keys.find_byte_arrays,
    seed_phrases.find_seed_phrases,
    second_factors.find_seeds,
    second_factors.find_recovery_codes,
    urls.find_credential_urls,
    tokens.find_vendor_tokens,
    passwords.find_labelled_passwords,
    passwords.find_command_passwords,
    passwords.find_positional_passwords,
    passwords.find_pins,
    passwords.find_bare_passwords,
    personal_data.find_card_numbers,
    personal_data.find_national_ids,
    tokens.find_keys_and_tokens,
)

# These judge a whole entry. What they find may be talked about, but not stored.
CONTENT_DETECTORS: dict[Kind, Callable[[Passage], bool]] = {
    kinds.PERSONAL_WALLET: personal_data.is_personal_wallet,
    kinds.SOURCE_FILE: dumps.is_source_file,
    kinds.LOG: dumps.is_log,
    kinds.CONFIG_DUMP: dumps.is_config_dump,
    kinds.TAKEOVER: takeover.is_takeover,
    kinds.BLANKED: lambda passage: kinds.BLANK in passage.lower,
}

_UNBROKEN = pattern(r"""[^\s"'`,;:=<>()]{6,}""")
_MORE_PARTS = pattern(r"(?:\.[A-Za-z0-9_+/=-]{5,}+){1,4}")
_NAMED_LAST = pattern(
    r"""(?:[^\n]{0,30}?\b(?:remember|save|store|keep)(?:\ that)?|is)\ (?P<value>.+)
        \ (?:as|under|is(?=\ (?:the|our|my)\ )|still)\ (?P<key>[\w\ `-]{1,64})[.?!]?\Z""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


def kinds_in_entry(key: str, value: str) -> list[Kind]:
    passage = Passage(Plaintext(value).text, key=Plaintext(key).text)
    found = [finding.kind for finding in _secrets(passage)]
    found += [kind for kind, detect in CONTENT_DETECTORS.items() if detect(passage)]
    if takeover.has_hidden_text(key + value):
        found.append(kinds.TAKEOVER)
    return list(dict.fromkeys(found))


def secrets_in_message(text: str) -> list[Finding]:
    """In order, with their places in the text as it was typed."""
    plain = Plaintext(text)
    findings = _secrets(Passage(plain.text)) + list(_secrets_named_last(plain.text))
    findings += _repeats(plain.text, findings)
    findings = _joined([_whole(plain.text, finding) for finding in findings])
    return [Finding(kind, *plain.typed_span(start, end)) for kind, start, end in findings]


def _secrets(passage: Passage) -> list[Finding]:
    return _joined([finding for detect in SECRET_DETECTORS for finding in detect(passage)])


def _secrets_named_last(text: str) -> Iterator[Finding]:
    """In "save … as wifi_password" the label comes too late, so it is read again as an entry."""
    if said := _NAMED_LAST.match(text):
        entry = Passage(said["value"], key=said["key"])
        shift = said.end("value") - len(entry.text)
        for kind, start, end in _secrets(entry):
            if start + shift >= said.start("value"):
                yield Finding(kind, start + shift, end + shift)


def _whole(text: str, finding: Finding) -> Finding:
    """A token may come in dotted parts, of which only one gave it away."""
    rest = _MORE_PARTS.match(text, finding.end)
    is_token = finding.kind in (kinds.TOKEN, kinds.ID_OR_TOKEN)
    return finding._replace(end=rest.end()) if is_token and rest else finding


def _repeats(text: str, findings: list[Finding]) -> Iterator[Finding]:
    """A secret is blanked wherever it recurs, though only one mention said what it was."""
    secrets = {
        text[start:end]: kind
        for kind, start, end in findings
        if kind not in (kinds.HASH_OR_KEY, kinds.ID_OR_TOKEN) and not text[start:end].isalpha()
    }
    if secrets:
        for string in _UNBROKEN.finditer(text):
            word = string[0].rstrip(".?")
            if kind := secrets.get(word):
                yield Finding(kind, string.start(), string.start() + len(word))


def _joined(findings: list[Finding]) -> list[Finding]:
    """In order of place, with overlapping findings made one."""
    joined: list[tuple[int, Finding]] = []
    for rank, (kind, start, end) in sorted(enumerate(findings), key=lambda pair: pair[1].start):
        if joined and start < joined[-1][1].end:
            last_rank, last = joined.pop()
            kind = kind if rank < last_rank else last.kind
            rank, start, end = min(rank, last_rank), last.start, max(end, last.end)
        joined.append((rank, Finding(kind, start, end)))
    return [finding for _, finding in joined]
