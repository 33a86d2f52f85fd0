"""Builds the reader's weights from the sentences in this folder.

    python training/train.py              # writes app/orgmem/assistant/reader/weights
    python training/train.py --hold-out   # trains without a tenth of the lines, and scores those

README.md describes the sentences. The seed is fixed, so the same files give the same weights.
"""

import argparse
import random
import re
import string
import tempfile
import tomllib
import zlib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pycrfsuite

from orgmem.assistant.reader import reading
from orgmem.assistant.reader.lexicon import CLASS_OF, PARTS_OF_SPEECH, SILENT

HERE = Path(__file__).parent
POOLS = tomllib.loads((HERE / "pools.toml").read_text("utf-8"))
DRAWS = 36  # messages made from a line of weight one
ROLE_PERCENT = 65  # of the messages, for the tagger, which learns from every token
SETTINGS = {
    "acts": {"c1": 0.5, "c2": 0.8, "feature.minfreq": 7, "max_iterations": 100},
    "roles": {"c1": 0.9, "c2": 0.8, "feature.minfreq": 8, "max_iterations": 80},
}
BARE = {"yes", "no", "greet", "thanks", "help"}  # a lead-in would make these something else
# `{noun}`, `{verbed}` and the like draw on the commonest words of a part of speech.
COMMON = {
    part: [word for word in words[: max(250, len(words) // 3)] if word not in SILENT]
    for part, words in PARTS_OF_SPEECH.items()
}

rng = random.Random(0)


class Example(NamedTuple):
    act: str
    text: str
    roles: str  # one letter for each character


def lines() -> Iterator[tuple[str, str, int]]:
    """Each act, sentence and weight."""
    for path in sorted((HERE / "sentences").glob("*.txt")):
        for line in path.read_text("utf-8").splitlines():
            if line and not line.startswith("# "):
                weighted = re.fullmatch(r"(?:\*(\d+) )?(.+)", line)
                yield path.stem, weighted[2], int(weighted[1] or 1)


def filler(pool: str) -> str:
    return rng.choice(re.split(r" \|(?= )", pool)).strip()


def expand(template: str) -> str:
    """Chooses among the alternatives, and fills the slots."""
    replaced = 1
    while replaced:
        template, replaced = re.subn(r"<([^<>]*)>", lambda m: rng.choice(m[1].split("|")), template)
    sort = rng.choice(list(POOLS["things"]))

    def fill(slot: re.Match[str]) -> str:
        name, _, named_sort = slot[1].partition(":")
        if column := {"n": "names", "v": "values"}.get(name):
            return expand(filler(POOLS["things"][named_sort or sort][column]))
        if name in COMMON:
            return rng.choice(COMMON[name])
        return expand(filler(POOLS["fillers"][name]))

    return re.sub(r"\{([\w:]+)\}", fill, template)


def example(act: str, template: str) -> Example:
    """A message as someone might type it, with the role of each character."""
    if act not in BARE:
        lead = rng.choices(["", "{hi} ", "{aside} ", "{hi} {aside} "], [68, 15, 14, 3])[0]
        ends = ["", ".", "!", " {bye}"] if "{block}" not in template else [""] * 4
        template = lead + template + rng.choices(ends, [64, 13, 2, 21])[0]
    marked = re.sub(r" +(?=[,.:?!](?:\s|$))", "", re.sub(" +", " ", expand(template))).strip()
    marked = re.sub(r"\?[.!]$", rng.choice(["?", ""]), marked.replace("\\n", "\n"))
    if rng.random() < 0.25:
        marked = marked.removesuffix("?")
    case = rng.choices([str, str.lower, str.upper], [64, 35, 1])[0]
    text, roles, stack = "", "", ["-"]
    for piece in re.findall(r"\[[A-Z] |[A-Za-z']+|(?s:.)", marked):
        if piece == "«" or piece[0] == "[":
            stack.append(piece[1:2] or "F")
        elif piece in "»]":
            stack.pop()
        else:
            typed = case(mistyped(piece, act, stack[-1]))
            text, roles = text + typed, roles + stack[-1] * len(typed)
    return Example(act, text[:1].upper() + text[1:] if rng.random() < 0.3 else text, roles)


def mistyped(word: str, act: str, role: str) -> str:
    """Slips of the finger, and unknown words, so that the weights lean on no one subject."""
    if not word.isalpha() or len(word) < 3 or word in ("https", "select"):
        return word
    is_subject = role in "NVOMDFRT" or act == "chat"
    if is_subject and word.lower() not in CLASS_OF and rng.random() < 0.1:
        made_up = "".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 7))) + word[-2:]
        return made_up.title() if word[0].isupper() else made_up
    if len(word) > 3 and rng.random() < 0.025:
        at = rng.randrange(1, len(word) - 1)
        swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
        return rng.choice([swapped, word[:at] + word[at + 1 :], word[:at] + word[at - 1 :]])
    return word


def roles_of(each: Example, tokens: list[reading.Token]) -> list[str]:
    return [
        each.roles[token.end - 1 if token.word == "<block>" else token.start] for token in tokens
    ]


def train(name: str, examples: list[Example], folder: Path) -> None:
    trainer = pycrfsuite.Trainer(params=SETTINGS[name], verbose=False)
    for each in examples:
        tokens = reading.tokens_of(each.text)
        if name == "acts":
            trainer.append([reading.message_features(tokens)], [each.act])
        elif tokens and each.act != "chat" and zlib.crc32(each.text.encode()) % 100 < ROLE_PERCENT:
            trainer.append(reading.token_features(tokens, each.act), roles_of(each, tokens))
    trainer.train(str(folder / f"{name}.crfsuite"))


def report(examples: list[Example]) -> None:
    """How often the act and the roles are right, by how sure the reader was."""
    seen, right, confused = Counter(), Counter(), Counter()
    for each in examples:
        read = reading.read(each.text)
        band = max(floor for floor in (0, 0.5, 0.7, 0.9) if read.odds[read.act] >= floor)
        seen[band] += 1
        right[band] += read.act == each.act
        confused[f"{each.act} as {read.act}"] += read.act != each.act
        if each.act != "chat":
            spans = reading.read(each.text, each.act).spans
            tags = [s.role for t in read.tokens for s in spans if s.start <= t.start < s.end]
            seen["roles"] += 1
            right["roles"] += tags == roles_of(each, list(read.tokens))
    for band in sorted(seen, key=str):
        print(f"{band}: {right[band] / seen[band]:.1%} of {seen[band]:,}")
    print(", ".join(f"{pair} {count}" for pair, count in confused.most_common(12)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hold-out", action="store_true", help="score; keep the shipped weights")
    hold_out = parser.parse_args().hold_out
    taught, held = [], []
    for act, line, weight in lines():
        is_held = hold_out and weight == 1 and zlib.crc32(line.encode()) % 10 == 0
        # A line with no choice in it gains little from being repeated.
        draws = DRAWS * weight if re.search("[<{]", line) else 5 * weight
        (held if is_held else taught).extend(example(act, line) for _ in range(draws))
    print(f"{len(taught):,} messages, {len({each.text for each in taught}):,} of them different")
    with tempfile.TemporaryDirectory() as scratch:
        if hold_out:
            reading.WEIGHTS = Path(scratch)
        with ProcessPoolExecutor() as pool:
            list(pool.map(partial(train, examples=taught, folder=reading.WEIGHTS), SETTINGS))
        if hold_out:
            report(held)


if __name__ == "__main__":
    main()
