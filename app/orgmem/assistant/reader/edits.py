"""Changes one part of a value: an item of a list, a time, an amount or a word.

Each function gives the whole new value, or `None` if it is unclear where the change goes.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from orgmem.assistant.reader.lexicon import SILENT
from orgmem.recall.terms import stems_of, words_of

SHORT_CHARS = 160  # a longer value is never replaced by a few words
TELLING_CHARS = 400  # enough of a value to say what sort it is

_DAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?s?"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_FIGURE = r"\d+(?:[.,:]\d+)*(?:[km]\b)?"
_COUNT = rf"(?:{_FIGURE}|one|two|three|four|five|six|seven|eight|nine|ten|twelve)"
_PART = re.compile(
    rf"""(?<![\w$€£])(?:
        (?P<url>https?://\S*[^\s.,;)]) | (?P<email>[\w.+-]{{1,64}}@[\w-]+(?:\.[\w-]+)+)
      | (?P<address>(?:[a-z0-9]{{2,9}}:)?0x\w+(?:(?:…|\.{{2,}})\w*)?
          |(?=[a-z]{{0,40}}\d)[a-z0-9]{{24,}})
      | (?P<code>select\s(?=(?s:.{{1,400}}?)\bfrom\s)\S+)
      | (?P<date>\d{{4}}-\d\d-\d\d|\d\d?(?:st|nd|rd|th)?[ ](?:of[ ])?{_MONTH}
          |{_MONTH}[ ]\d\d?(?:st|nd|rd|th)?)
      | (?P<phone>\+?\(?\d{{1,5}}\)?(?:[ -]\d{{2,6}}){{2,4}}|\d{{3}}-\d{{4}})
      | (?P<ratio>\d\d?(?:[ -](?:out[ ])?of[ -]|/)\d\d?)
      | (?P<time>\d\d?(?:[:.]\d\d)?[ ]?[ap]m|\d\d?:\d\d|noon|midnight)
      | (?P<zone>utc|gmt|bst|ces?t|[ecp][sd]?t|ist|sgt|jst|aest)
      | (?P<weekday>{_DAY}(?:(?:[ ]?[-–/][ ]?|[ ]to[ ]|[ ]and[ ]|,[ ]){_DAY})*)
      | (?P<month>(?!may){_MONTH}) | (?P<nth>\d\d?(?:st|nd|rd|th))
      | (?P<percent>{_FIGURE}[ ]?(?:%|percent|bps))
      | (?P<money>[$€£]{_FIGURE}|{_FIGURE}[ ]?(?:usd[ct]?|eur|gbp|chf|eth|btc|dai|euros?|dollars))
      | (?P<duration>{_COUNT}[ -]?(?:(?:business|working)[ ])?
          (?:min(?:ute)?s?|h(?:ou)?rs?|days?|weeks?|months?|years?|[hd]))
      | (?P<year>20[2-4]\d) | (?P<number>v?{_FIGURE})
    )(?!\w)""",
    re.VERBOSE | re.IGNORECASE,
)
# What a part stands in for, when the value has none of its own sort.
_ALSO = {
    "number": ("money", "percent", "duration", "ratio", "time", "nth"),
    "money": ("number",),
    "month": ("date",),
}
_EXACT = {"address", "url", "email"}
_INSTRUCTION = re.compile(
    r"(?i)(?:not|no longer|also|use|include|exclude|add|remove|drop|replace|require|mention"
    r"|reflect|say|be|have|make|allow|match|show"
    r"|something|whatever|what|the same|same as|this|that|it)\b"
    r"|the \w+ one\b|.{0,30}\b(?:later|earlier|higher|lower|longer|shorter)\W*$"
)
_BULLET = re.compile(r"[ \t]*(?:[-*•◦–]|(\d\d?)[.)])[ \t]+")
_JOINT = re.compile(r"(?:,? (?:and|&|or) |[,;] ?| [/+|] | - )(?![^()]{0,80}+\))(?!\d{3}\b)")
_SURNAME = re.compile(r"(?-i: [A-Z][a-z]+\b)")
_TAIL = re.compile(r"(?: \([^()]*\))?\.?\s*\Z")


def sorts_in(text: str) -> set[str]:
    return {str(part.lastgroup) for part in _PART.finditer(text, 0, TELLING_CHARS)}


def is_exact(text: str) -> bool:
    """Whether a text is one address, link or email address, and nothing else."""
    found = None if " " in text else _PART.fullmatch(text)
    return bool(found and found.lastgroup in _EXACT)


class Shape(NamedTuple):
    """What sort of value a text is."""

    sorts: set[str]
    is_exact: bool

    @classmethod
    def of(cls, text: str) -> "Shape":
        return cls(sorts_in(text), is_exact(text))

    def suits(self, new: "Shape") -> bool:
        """Whether that is the sort of thing that could take this one's place."""
        had, has = self.sorts, new.sorts
        if self.is_exact or new.is_exact or not had or ("money" in has - had and had != {"number"}):
            return bool(had & has) or had == has
        return bool(had & has.union(*(_ALSO.get(sort, ()) for sort in has)))


def is_instruction(text: str) -> bool:
    """Whether words describe a change, as "use 90 days" does, and so are no value."""
    return _INSTRUCTION.match(text) is not None


def items_in(value: str) -> list[str]:
    return list(map(without_bullet, value.splitlines())) if "\n" in value else _JOINT.split(value)


def is_list(value: str) -> bool:
    return "\n" in value.strip() or _JOINT.search(value, 0, TELLING_CHARS) is not None


def date_in(value: str) -> str:
    """The one date that a value holds, with its year if it has one."""
    found = {part.lastgroup: part[0] for part in _PART.finditer(value, 0, TELLING_CHARS)}
    day = found.get("date") or found.get("month", "")
    return day and f"{day} {found.get('year', '')}".strip()


def without_bullet(line: str) -> str:
    return line[found.end() :] if (found := _BULLET.match(line)) else line


def changed(old: str, new: str, *, outright: bool = False) -> str | None:
    """`outright` says that `new` was stated as a value, and so is no instruction."""
    if (value := spliced(old, new)) != "":
        return value or (new if outright and len(old) <= SHORT_CHARS else None)
    if outright and not re.match(r"(?i)not |no longer ", new):
        return new
    is_long = len(old) > SHORT_CHARS or "\n" in old
    if is_instruction(new) or (is_long and len(new) < 0.4 * min(len(old), 400)):
        return None
    if is_exact(old) and not (is_exact(new) or re.fullmatch(r"\S+\.\S+", new)):
        return None
    # "light theme" takes the place of "Dark theme" among other items.
    items = [] if is_long else _JOINT.split(old)
    akin = [item for item in items if item.count(" ") == new.count(" ") > 0]
    akin = [item for item in akin if _stems(item)[-1:] == _stems(new)[-1:]]
    return replaced(old, akin[0], new) if items[1:] and len(akin) == 1 else new


def changed_in_item(old: str, new: str, name: str) -> str | None:
    """A new "grants limit" goes to the second item of "$10k for ops, $5k for grants"."""
    items, words = items_in(old) if len(old) <= TELLING_CHARS else [], set(_stems(name))
    named = [item for item in items if words.intersection(_stems(item))]
    item = spliced(named[0], new) if len(named) == 1 else None
    return old.replace(named[0], item, 1) if item else None


def replaced(old: str, gone: str, new: str) -> str | None:
    """A word is replaced wherever it stands. A figure is replaced only if it stands once."""
    places = list(_occurrences(gone).finditer(old))
    if not places or (places[1:] and gone[0].isdigit() and "\n" not in old):
        return None
    # A full name takes the place of a full name, even if only the first name was said.
    surname = f"{_SURNAME.pattern}?" if " " in new and new.istitle() and " " not in gone else ""
    return re.sub(_occurrences(gone).pattern + surname, lambda _: new, old, flags=re.IGNORECASE)


def splits_a_name(old: str, gone: str, new: str) -> bool:
    """Whether one first name would take the place of another, and inherit its surname."""
    is_first_name = new.istitle() and " " not in new + gone and not sorts_in(new)
    ends = (place.end() for place in _occurrences(gone).finditer(old))
    return is_first_name and any(_SURNAME.match(old, end) for end in ends)


def added(old: str, new: str) -> str | None:
    if is_exact(old) and not is_exact(new):
        return None
    if "\n" in old:
        last = old.rstrip().rpartition("\n")[2]
        bullet = _BULLET.match(last)
        if "code" in sorts_in(old) or not (bullet or len(last) < SHORT_CHARS):
            return None
        mark = bullet[0] if bullet else ""
        if bullet and bullet[1]:
            mark = mark.replace(bullet[1], str(int(bullet[1]) + 1))
        return f"{old.rstrip()}\n{mark}{new}{old[len(old.rstrip()) :]}"
    for item in _JOINT.split(new) if len(new) < SHORT_CHARS // 3 else [new]:
        if item.casefold() not in map(str.casefold, _JOINT.split(old)):
            old = _with_item(old, item)
    return old


def removed(old: str, gone: str) -> str | None:
    value: str | None = old
    for item in [gone] if holds(old, gone) else _JOINT.split(gone):
        if value:
            value = _without_line(value, item) if "\n" in value else _without_item(value, item)
    return value


def holds(value: str, words: str) -> bool:
    return _bare(words).lower() in value.lower() and _occurrences(words).search(value) is not None


def spliced(old: str, new: str) -> str | None:
    """Each time, amount or link of `new` in the place of its like. Empty if `new` is no such."""
    parts = list(_PART.finditer(new)) if len(new) <= TELLING_CHARS else []
    if not parts or not (rest := set(_stems(_PART.sub(" ", new)))) <= set(_stems(old)):
        return ""
    places = [part for part in _PART.finditer(old)]  # noqa: C416 - `list` would hold the GIL
    swaps: dict[tuple[int, int], str] = {}
    for part in parts:
        sort = str(part.lastgroup)
        twins = [each for each in parts if each.lastgroup == sort]
        like = [place for place in places if place.lastgroup == sort]
        like = like or [place for place in places if place.lastgroup in _ALSO.get(sort, ())]
        if not like or (sort == "money" and like[0].lastgroup != sort and places[1:]):
            return ""
        if len(like) != len(twins):
            return new if len(parts) >= len(places) - 1 > 0 and parts[1:] else None
        place = like[twins.index(part)]
        keeps_unit = sort == "number" and place.lastgroup not in ("number", "nth")
        swaps[place.span()] = re.sub(_FIGURE, part[0], place[0], count=1) if keeps_unit else part[0]
    is_same_shape = [p.lastgroup for p in parts] == [p.lastgroup for p in places]
    if is_same_shape and set(_stems(_PART.sub(" ", old[:TELLING_CHARS]))) <= rest:
        return new
    for (start, end), text in sorted(swaps.items(), reverse=True):
        old = old[:start] + text + old[end:]
    return old


def _with_item(old: str, item: str) -> str:
    tail = _TAIL.search(old)
    is_aside = tail and old.count("(") <= 1 and _JOINT.search(old)
    body, end = (old[: tail.start()], tail[0]) if tail and is_aside else (old, "")
    if not (joints := list(_JOINT.finditer(body))):
        return f"{body}, {item}{end}"
    last = joints[-1]
    if re.search(r"[a-z&]", last[0]):  # "A and B" becomes "A, B and C"
        body = f"{body[: last.start()]}, {body[last.end() :]}"
    return f"{body}{last[0]}{item}{end}"


def _without_item(old: str, gone: str) -> str | None:
    if not holds(old, gone):
        return None
    found = list(_occurrences(gone).finditer(old))
    edges = [(0, 0), *(joint.span() for joint in _JOINT.finditer(old)), (len(old), len(old))]
    if len(found) != 1 or len(edges) == 2:
        return None
    start, end = found[0].span()
    for (before, first), (last, after) in pairwise(edges):
        if first <= start and end <= last:
            # The first item may follow an introduction, as in "Signers: Ana, Bo".
            if not first or old[before:first] == " - ":
                is_introduced = old[first:start].count(" ") > 1 or ":" in old[:start]
                return old[: start if is_introduced else first] + old[after:]
            tail = _TAIL.search(old, end) if after == len(old) and old.count("(") <= 1 else None
            return old[:before] + old[tail.start() if tail else last :]
    return None


def _without_line(old: str, gone: str) -> str | None:
    step = re.fullmatch(r"(?i)(?:step|item|line|point) (\d+)", gone)
    lines = old.splitlines(keepends=True) if step or holds(old, gone) else []
    numbers = [bullet[1] if (bullet := _BULLET.match(line)) else None for line in lines]
    hits = [at for at, line in enumerate(lines) if holds(line, gone)]
    hits = hits or [at for at, number in enumerate(numbers) if step and number == step[1]]
    if len(hits) != 1 or "code" in sorts_in(old):
        return None
    at = hits[0]
    if not step and not numbers[at] and (shorter := _without_item(lines[at].rstrip(), gone)):
        return old.replace(lines[at].rstrip(), shorter, 1)
    for later in range(at + 1, len(lines)) if numbers[at] else ():
        if number := numbers[later]:
            lines[later] = lines[later].replace(number, str(int(number) - 1), 1)
    kept = "".join(lines[:at] + lines[at + 1 :])
    return kept if old.endswith("\n") else kept.rstrip("\r\n")


def _occurrences(words: str) -> re.Pattern[str]:
    bare = re.escape(_bare(words))
    return re.compile(rf"(?<![\w@])(?<!\d[.,:])@?{bare}(?![\w+#]|[,:]\d|\.\w)", re.IGNORECASE)


def _bare(words: str) -> str:
    return re.sub(r"(?i)^(?:the |@)", "", words)


def _stems(text: str) -> list[str]:
    return stems_of(word for word in words_of(text) if word not in SILENT and word != "per")
