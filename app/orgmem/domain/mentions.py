"""Which people an entry names."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from orgmem.domain.entries import Entry
from orgmem.domain.keys import fold_key
from orgmem.domain.people import Person

_WORD = re.compile(r"(@?)([^\W_]+)")
_LONGEST_NAME = 4  # words


def names(entry: Entry, name: str) -> bool:
    """Whether its key, value or note has this name, or its owner does, as whole words."""
    wanted = fold_key(name)
    text = f"{entry.key} {entry.value} {entry.note}"
    return f"_{wanted}_" in f"_{fold_key(entry.owned_by.name)}_" or (
        wanted.partition("_")[0] in text.casefold() and f"_{wanted}_" in f"_{fold_key(text)}_"
    )


class Namebook:
    """Finds some people of a workspace in texts: by id, by full name, or by an unshared first."""

    def __init__(self, sought: Collection[Person], everyone: Collection[Person]) -> None:
        first_names = Counter(_first_name(person) for person in everyone)
        self._by_name = {fold_key(person.name): person for person in sought if " " in person.name}
        self._by_name |= {person.id.lower(): person for person in sought}
        self._by_first_name = {
            name: person for person in sought if first_names[name := _first_name(person)] == 1
        }
        self._starts = {name.partition("_")[0] for name in self._by_name}

    def named_in(self, entry: Entry) -> Iterator[Person]:
        found = _WORD.findall(f"{entry.key} {entry.value} {entry.note}")
        words = [word.casefold() for _, word in found]
        for at, (sign, word) in enumerate(found):
            # In lower case, "mark" and "will" are words.
            if (sign or word.istitle()) and (person := self._by_first_name.get(words[at])):
                yield person
            for size in range(1, _LONGEST_NAME + 1) if words[at] in self._starts else ():
                if person := self._by_name.get("_".join(words[at : at + size])):
                    yield person


def _first_name(person: Person) -> str:
    return person.name.replace(".", " ").partition(" ")[0].casefold()
