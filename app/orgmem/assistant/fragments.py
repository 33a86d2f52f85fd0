"""An identifier that a model broke up or cut short is made whole, so that it can be checked."""

import re
from collections import Counter
from collections.abc import Collection

from orgmem.assistant.identifiers import is_identifier, resembles

_WHOLE_CHARS = 26  # the shortest address

_INVISIBLE = re.compile(r"(?<=[!-~])[\u00ad\u200b-\u200f\u2060-\u2064\ufeff]+")
_FRAGMENT = re.compile(
    r"""https?://\S+
      | (?<![0-9a-z])(?:
            (?P<split>
                (?:0x\ ?)?+[0-9a-f]{1,39}+(?:[\s*_`~-]{1,4}+[0-9a-f]{1,39}+(?![0-9a-z]))++
              | [0-9a-z]++(?:[*`~]{1,2}+[0-9a-z]++)++
            )
          | (?P<start>0x[0-9a-f]{6,9}+|(?=[a-z]{0,30}\d)[0-9a-z]{12,31}+)(?![0-9a-z…]|\ ?\.\.|\*{3})
        )""",
    re.VERBOSE | re.IGNORECASE,
)


def made_whole(text: str, stored: Collection[str]) -> str:
    """Leaves alone whatever is not close to a stored identifier, such as a row of numbers."""

    def mended(found: re.Match[str]) -> str:
        if found["split"]:
            return _joined(found[0], stored)
        if found["start"] and not is_identifier(found[0]):
            starting = [each for each in stored if each.lower().startswith(found[0].lower())]
            return starting[0] if len(starting) == 1 else found[0]
        return found[0]

    return _FRAGMENT.sub(mended, _INVISIBLE.sub("", text))


def _joined(split: str, stored: Collection[str]) -> str:
    pieces = re.findall(r"[0-9A-Za-z]+", split)
    whole = "".join(pieces)
    if len(whole) < _WHOLE_CHARS or split in stored or any(piece in stored for piece in pieces):
        return split
    if not any(resembles(whole, each) for each in stored):
        return split
    # Emphasis that opened or closed outside the pieces still needs its other half.
    marks = Counter(re.findall(r"\*+|`+|~+", split))
    return whole + "".join(mark for mark, count in marks.items() if count % 2)
