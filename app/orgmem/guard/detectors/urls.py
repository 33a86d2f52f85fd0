"""URLs and connection strings that carry a credential, and URLs that are one."""

import re
from collections.abc import Iterator

from orgmem.domain.patterns import pattern
from orgmem.guard import kinds
from orgmem.guard.kinds import Finding
from orgmem.guard.passage import Passage, matches_at, starts
from orgmem.guard.shapes import is_evm_address, is_placeholder, is_random

_USER_AND_PASSWORD = pattern(
    r"""://[^\s:/"'<>]{0,128}:(?!\d{2,5}[/?,])(?P<secret>[^\s"`]{1,128}?)@(?=[\w\[<${][^\s@/]*+(?!@))
      | ://(?P<token>[\w.-]{20,200}):?@
      | :(?<=\w:)(?P<go>[^\s:@/]{1,128})@(?:tcp\(|[\w.-]{1,100}:\d{2,5}\b)   # a DSN with no scheme
      | :thin:\w{1,64}/(?P<oracle>[^\s@]{1,128})@
    """,
    re.VERBOSE,
)
_COLON = pattern(":")
_PARAMETER = pattern(r"""[?&#;:](?P<name>[\w.-]{1,40})=(?P<value>[^\s&#;"'`<>|]+)""")
_LONG_VALUE = pattern(r"=(?<=\w=)[^\s&]{8}")
_SECRET_PARAMETER = pattern(
    r"(?:token|secret|pass(?:word)?|pwd|auth|signature|credential|jwt|session(?:_?id)?)$"
    r"|(?:^|api|access|auth|app|secret|private|license|subscription|^d)[_-]?key$|^(?:sig|code|appid)$"
)
# Whoever has the address of a webhook, or of a node provider's endpoint, can use it.
_CAPABILITY = pattern(
    r"""hook | rpc | node(?!js) | pro-api\. | api\.[\w.-]++/[\w-]{24,}+/(?:api|v\d)\b
      | (?:mainnet|sepolia)[./] | /v\d/[\w-]+/?$ | /private- | /with/key
      | infura | alchemy(?:api)?\. | ankr\. | chainstack | p2pify | blastapi | getblock | blockpi
      | pokt | gateway\.tenderly | thegraph\.com/api | hc-ping""",
    re.VERBOSE,
)
_CAPABILITY_NAME = pattern(r"(?:hook|rpc)(?:[ _-](?:url|endpoint))?(?: is| to)?\W{1,4}\w{2,5}$")
_PUBLIC_PATH = pattern(
    r"/(?:tx|address|blocks?|commit|blob|tree|docs?|document|d|id|ipfs|pools?|apps|wiki|file)/$"
)
_READING_SITE = pattern(r"notion\.|github\.com|docs\.|dashboard\.|medium\.com|atlassian\.net/wiki")
_KNOWN_HOOK = pattern(r"/(?:hooks/catch/|integrations/deploy/|bot(?=\d{6,12}:))(\w+[/:][\w-]+)")
_PAGE_TITLE = pattern(r"/[A-Z][a-z]{2,}+-[A-Z]?[a-z]{2,}+-")  # as in /Node-metrics-ID
_SEGMENT = pattern(r"[\w-]{16,}")


def find_credential_urls(passage: Passage) -> Iterator[Finding]:
    for span in (*_passwords(passage.text), *_parameters(passage), *_keyed_paths(passage)):
        yield Finding(kinds.CREDENTIAL_URL, *span)


def _passwords(text: str) -> Iterator[tuple[int, int]]:
    if "@" not in text:
        return
    for url in matches_at(starts(_COLON, text), _USER_AND_PASSWORD, text):
        part = url.lastgroup or 0
        if not is_placeholder(url[part]) and (part != "token" or is_random(url[part])):
            yield url.span(part)


def _parameters(passage: Passage) -> Iterator[tuple[int, int]]:
    places = starts(_LONG_VALUE, passage.text) if "=" in passage.text else []
    for parameter in passage.matches_near(places, _PARAMETER, passage.text):
        name, value = parameter["name"].lower(), parameter["value"].rstrip(".,)")
        if not _SECRET_PARAMETER.search(name) or is_placeholder(value) or is_evm_address(value):
            continue
        names_a_coin = name.endswith("token") and re.fullmatch(r"[^\W0OIl_]{43,44}", value)
        if len(value) >= 8 and is_random(value) and not names_a_coin:
            yield parameter.start("value"), parameter.start("value") + len(value)


def _keyed_paths(passage: Passage) -> Iterator[tuple[int, int]]:
    if "/" not in passage.text:
        return
    for hook in _KNOWN_HOOK.finditer(passage.text):
        yield hook.span(1)
    for url in passage.urls:
        segments = list(_SEGMENT.finditer(passage.text, *url.span("path")))
        for segment in segments if segments and _is_capability(passage, url) else ():
            is_named = _PUBLIC_PATH.search(passage.lower, segment.start() - 12, segment.start())
            if is_random(segment[0]) and not (is_named or is_evm_address(segment[0])):
                yield segment.span()


def _is_capability(passage: Passage, url: re.Match[str]) -> bool:
    start, end = url.start(), url.end("path")
    if _READING_SITE.search(passage.lower, start, end) or _PAGE_TITLE.search(url[0]):
        return False
    return bool(
        _CAPABILITY.search(passage.lower, start, end)
        or _CAPABILITY_NAME.search(passage.lower, max(0, start - 40), start)
    )
