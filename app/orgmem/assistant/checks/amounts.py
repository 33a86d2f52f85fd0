"""An amount of money or tokens has to come from an entry, a message or a tool's result."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from orgmem.assistant.checks.identifiers import CODE_BLOCK, LINK_TARGET

MARK = "no source"

_ROUNDING = 0.05  # as a share of the amount, at most
_TELLING = 100  # a smaller number with no unit is a count or a date, and vouches for nothing
_SMALLEST_UNITS = (1e6, 1e8, 1e9, 1e18)  # a tool may count in wei and the like

_SCALES = {
    **dict.fromkeys(("k", "thousand", "mil"), 1e3),
    **dict.fromkeys(("m", "mm", "mn", "mio", "million", "millions", "millionen", "millones"), 1e6),
    **dict.fromkeys(("b", "bn", "billion"), 1e9),
    "万": 1e4,
}
_SAME_UNIT = {
    **dict.fromkeys(
        ("$", "usd", "usdc", "usdt", "dai", "dollar", "dollars", "dólares", "美元"), "$"
    ),
    **dict.fromkeys(("€", "eur", "eurc", "euro", "euros"), "€"),
    **dict.fromkeys(("£", "gbp", "pounds"), "£"),
    **dict.fromkeys(("¥", "jpy", "yen"), "¥"),
    **dict.fromkeys(("ξ", "eth", "weth", "steth", "wsteth", "ether"), "eth"),
    **dict.fromkeys(("₿", "btc", "wbtc", "bitcoin"), "btc"),
    **{unit: unit for unit in ("chf", "cad", "aud", "sol", "arb", "matic", "bnb", "avax", "gwei")},
    **dict.fromkeys(("token", "tokens", "balance"), ""),
}
_TICKERS = re.compile(r"AAVE|UNI|OP|LINK|MKR|COMP|CRV|LDO|POL|ENS|GHO|TRX|XRP|ADA|DOT|TON|SUI")
_NOT_TICKERS = re.compile(r"[A-Z]{1,3}T|UTC|[AP]M|[KMGT]B|API|SQL|AP[RY]|TVL")


def _any_of(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


_UNITS = _any_of(_SAME_UNIT.keys() - {"balance"})  # which comes only before a number
_END = r"(?![A-Za-z0-9])"
_NUMBER = re.compile(
    rf"""(?=[\d$€£¥Ξ₿A-Zb])(?<![A-Za-z0-9.,:/#])(?<![A-Za-z0-9]_)(?<![A-Za-z]-)
    (?:(?P<before>[$€£¥Ξ₿]|US\$|USD|EUR|GBP|CHF|(?:ETH|BTC|USD[CT]?|DAI|[Bb]alance)(?=\**:|\ is))
       (?:\**:\**|\ is)?\ ?\**)?
    (?P<digits>\d{{1,3}}(?:[,.'\u00a0\u202f]\d{{3}}(?!\d))++(?:[.,]\d+)?+|\d{{1,40}}+(?:[.,]\d+)?+)
    (?:\ ?(?P<scale>(?i:{_any_of(_SCALES)})){_END}(?:(?<=Mio)\.)?)?
    (?:[*`]{{0,2}}[\s个枚]?\**
       (?:(?P<unit>(?i:{_UNITS}))|(?P<ticker>[A-Z]{{2,6}})){_END}|{_END})""",
    re.VERBOSE,
)
_YEAR = re.compile(r"20[1-4]\d")
_CLOSERS = re.compile(r"[*_`]{0,3}")
_NOT_PROSE = re.compile(f"({CODE_BLOCK}|{LINK_TARGET})", re.DOTALL)
_MONEY_HEADING = re.compile(
    rf"(?<![a-z])(?:{_any_of(filter(None, _SAME_UNIT))}|amount)(?![a-z])", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class _Figure:
    readings: tuple[tuple[float, float], ...]  # each value that it may mean, and its last digit's
    unit: str | None  # empty for any token

    def is_given_by(self, source: "_Figure") -> bool:
        if self.unit and source.unit and self.unit != source.unit:
            return False
        return any(
            abs(value - known) <= min(step, _ROUNDING * value)
            for value, step in self.readings
            for known, _ in source.readings
        )


def mark_unsourced(text: str, said: Iterable[str], fetched: Iterable[str]) -> str:
    """Marks each amount that is in none of these texts, as it stands or rounded."""
    pieces = _NOT_PROSE.split(text)
    found = {at: list(_amounts(pieces[at])) for at in range(0, len(pieces), 2)}
    if not any(found.values()):
        return text
    sources = {*_figures_said(said), *_figures_fetched(fetched)}
    for at, amounts in found.items():
        for end, amount in reversed(amounts):
            if not any(map(amount.is_given_by, sources)):
                end = closers.end() if (closers := _CLOSERS.match(pieces[at], end)) else end
                pieces[at] = f"{pieces[at][:end]} ({MARK}){pieces[at][end:]}"
    return "".join(pieces)


def _amounts(prose: str) -> Iterator[tuple[int, _Figure]]:
    """Each amount, and where it ends. In a table, a column's heading may hold the unit."""
    start, headings = 0, list[str]()
    for line in prose.splitlines(keepends=True):
        headings = (headings or line.split("|")) if line.lstrip().startswith("|") else []
        for found in _NUMBER.finditer(line):
            figure, column = _figure(found), line.count("|", 0, found.start())
            is_in_money_column = (
                column < len(headings)
                and _MONEY_HEADING.search(headings[column])
                and line.split("|")[column].strip(" *~") == found[0]
            )
            if figure.unit is not None or is_in_money_column:
                yield start + found.end(), figure
        start += len(line)


def _figures_said(texts: Iterable[str]) -> Iterator[_Figure]:
    for text in texts:
        for found in _NUMBER.finditer(text):
            figure = _figure(found)
            is_large = max(figure.readings)[0] >= _TELLING and not _YEAR.fullmatch(found[0])
            is_telling = figure.unit is not None or is_large
            # An earlier answer is a message too, but what was marked in it stays so.
            is_marked = f"({MARK})" in text[found.end() : found.end() + len(MARK) + 6]
            if (is_telling or found[0] == text.strip()) and not is_marked:
                yield figure


def _figures_fetched(texts: Iterable[str]) -> Iterator[_Figure]:
    for text in texts:
        for found in _NUMBER.finditer(re.sub(r"[:,](?=\D)|:", " ", text)):  # as in JSON
            yield (figure := _figure(found))
            if found["digits"].isdecimal() and len(found["digits"]) > 6:
                value = figure.readings[0][0]
                yield _Figure(tuple((value / each, 0) for each in _SMALLEST_UNITS), None)


def _figure(found: re.Match[str]) -> _Figure:
    digits, scale = found["digits"], _SCALES.get((found["scale"] or "").lower(), 1)
    readings = tuple((value * scale, step * scale) for value, step in _readings(digits))
    if named := found["unit"] or found["before"]:
        is_a_count = named.lower().startswith("token") and max(readings)[0] < _TELLING  # the top 10
        return _Figure(readings, None if is_a_count else _SAME_UNIT.get(named.lower(), "$"))
    ticker = found["ticker"] or ""
    is_like_amount = found["scale"] or not digits.isdecimal() or int(digits) > 2_100  # no year
    is_token = _TICKERS.fullmatch(ticker) or (is_like_amount and not _NOT_TICKERS.fullmatch(ticker))
    return _Figure(readings, ticker.lower() if ticker and is_token else None)


def _readings(digits: str) -> Iterator[tuple[float, float]]:
    """`1.240` is about one in English and over a thousand in German."""
    *groups, last = re.split(r"\D", digits)
    marks = re.findall(r"\D", digits)
    if not groups or (len(last) == 3 and len(set(marks)) == 1 and int(groups[0])):
        whole = "".join([*groups, last])
        yield float(whole), 10.0 ** (len(whole) - len(whole.rstrip("0")))
    # But no tool or person means `1,240` for one and a bit.
    is_decimal = groups and marks.count(marks[-1]) == 1 and (marks != [","] or len(last) != 3)
    if is_decimal or (groups and not int(groups[0])):
        yield float(f"{''.join(groups)}.{last}"), 10.0 ** -len(last)
    elif groups and len(last) != 3:
        yield float("".join([*groups, last])), 1
