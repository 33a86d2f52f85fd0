"""Addresses that imitate another, or nearly are it."""

from collections.abc import Collection, Container, Iterable, Iterator
from itertools import chain, groupby, takewhile

from orgmem.domain.addresses import identity
from orgmem.domain.patterns import pattern

# Wallets and explorers shorten an address to about 0x742…bD28, so that is what a poisoner
# matches. Among hex addresses, seven digits agree by chance in one pair of a hundred million.
_LEAST_AT_EACH_END = 3
LEAST_AT_BOTH_ENDS = 7
MOST_SLIPS = 4  # characters wrong, missing or added, in a near miss
_SHORTEST_PART = 8
_MOST_COMPARED = 50  # that share one piece, so that thousands of vanity addresses stay linear
_SHARED_BY_A_CHAIN = pattern(r"\0(?:0x|[a-z]{2,6}+1[qp]?(?=[a-z0-9]{25}))?")
# System contracts, such as 0x4200…0006 and 0xdeaddead…0001, differ this little by design.
_NUMBERED = pattern(r"(....)\1{4}|^0000.*0{8}$")


class Lookalikes:
    """Finds the address that another resembles, without comparing it with all."""

    def __init__(self, addresses: Collection[str] = ()) -> None:
        # Tuples of text, unlike lists, are no work for the garbage collector.
        self._by_piece: dict[str, tuple[str, ...]] = {}
        self.add(addresses)

    def add(self, addresses: Collection[str]) -> None:
        for alone, pieces in zip(zip(addresses), _pieces(addresses), strict=True):
            for piece in pieces:
                held = self._by_piece.setdefault(piece, alone)
                if held is not alone and len(held) < _MOST_COMPARED:
                    self._by_piece[piece] = held + alone

    def remove(self, addresses: Collection[str]) -> None:
        for piece in pieces_of(addresses):
            if rest := tuple(a for a in self._by_piece.pop(piece, ()) if a not in addresses):
                self._by_piece[piece] = rest

    def pieces(self) -> set[str]:
        return set(self._by_piece)

    def resembled_by(self, address: str) -> str | None:
        near = (other for piece in pieces_of([address]) for other in self._by_piece.get(piece, ()))
        return next((other for other in dict.fromkeys(near) if resembles(address, other)), None)


def pieces_of(addresses: Iterable[str]) -> Iterator[str]:
    """Addresses that resemble each other share one, unless several slips spoil them all."""
    return chain.from_iterable(_pieces(addresses))


def sharing(pieces: Container[str], words: Collection[str]) -> list[str]:
    """The few words that have any of these pieces, and so may be or resemble their addresses."""
    return (
        [
            word
            for word, (ends, start, middle, end) in zip(words, _pieces(words), strict=True)
            if ends in pieces or start in pieces or middle in pieces or end in pieces
        ]
        if words
        else []
    )


def telltales(addresses: Iterable[str]) -> list[str]:
    """Two for each. An imitation shares the first, and a copy with one slip at least one."""
    pairs = ((f"{ends[:3]}…{ends[3:]}", f"…{middle}…") for ends, _, middle, _ in _pieces(addresses))
    return list(chain.from_iterable(pairs))


def resembles(address: str, ours: str, least: int = LEAST_AT_BOTH_ENDS) -> bool:
    """`least` is how many characters an imitation has in common with it, at its two ends."""
    if identity(address) == identity(ours):
        return False
    from rapidfuzz.distance import Levenshtein  # slow to import, and seldom needed

    body, other = _bodies([address, ours])
    start, end = _shared_start(body, other), _shared_start(body[::-1], other[::-1])
    is_imitation = min(start, end) >= _LEAST_AT_EACH_END and start + end >= least
    is_part = len(body) >= _SHORTEST_PART and body in other
    is_near = is_imitation or is_part or Levenshtein.distance(body, other) <= MOST_SLIPS
    return is_near and not (_NUMBERED.search(body) and _NUMBERED.search(other))


def difference(stored: str, other: str, label: str) -> str:
    """For a fixed-width font: both, and a mark under each place that differs."""
    from rapidfuzz.distance import Hamming, Levenshtein

    # After a missing character everything shifts, and only the gap is worth a mark.
    metric = Hamming if len(stored) == len(other) else Levenshtein
    places = {edit.dest_pos for edit in metric.editops(identity(stored), identity(other))}
    marks = "".join(" ^"[place in places] for place in range(len(other) + 1)).rstrip()
    return f"stored {stored}\n{label:<6} {other}\n       {marks}"


def _pieces(addresses: Iterable[str]) -> list[tuple[str, str, str, str]]:
    """Its two ends together, its start, its middle and its end."""
    return [(b[:3] + b[-3:], b[:8], b[16:24], b[-8:]) for b in _bodies(addresses)]


def _bodies(addresses: Iterable[str]) -> list[str]:
    """Without what all of a chain's addresses start with. One pass serves them all."""
    return _SHARED_BY_A_CHAIN.split("\0".join(["", *addresses]).lower())[1:]


def _shared_start(one: str, other: str) -> int:
    """A run of one character counts for little: many vanity addresses start with zeros."""
    runs = groupby(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))
    return sum(min(len(list(run)), _LEAST_AT_EACH_END) for _, run in runs)
