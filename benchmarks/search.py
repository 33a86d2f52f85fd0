"""How long a search of 5,000 entries of 200 bytes takes, beside LangGraph and mem0.

    python -m benchmarks.search [--entries N] [--only orgmem langgraph]

The text is made up: words as unevenly frequent as a language's, and an address in every fifth
entry. No query is asked twice, and every fifth has a typo.
"""

import argparse
import asyncio
import random
import time
from itertools import accumulate
from statistics import median, quantiles

from benchmarks.peers import CONTENDERS, MAX_ENTRIES, embed

VALUE_BYTES = 200
VOCABULARY = 10_000
QUERIES = 300
WARM_UP_QUERIES = 20


def make_up(entries: int) -> tuple[dict[str, str], list[str]]:
    rng = random.Random(1)
    syllables = [consonant + vowel for consonant in "bcdfghlmnprstv" for vowel in "aeiou"]
    words = ["".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(VOCABULARY)]
    zipf = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
    facts = {}
    for number in range(entries):
        said = rng.choices(words, cum_weights=zipf, k=50)
        address = f" is at 0x{rng.randbytes(20).hex()}" if number % 5 == 0 else ""
        value = f"The {said[0]} of our {said[1]}{address}, with {' '.join(said[2:])}"
        facts[f"{said[0]}_{said[1]}_{number}"] = value[:VALUE_BYTES]
    queries = []
    for number, value in enumerate(rng.choices(list(facts.values()), k=WARM_UP_QUERIES + QUERIES)):
        a, b, c, d = rng.sample(value.split()[-12:-1], 4)
        typed = d[0] + d[2:] if number % 5 == 0 else d
        queries.append(f"What is the {a} {b} of our {c} {typed}?")
    return facts, queries


async def time_searches(name: str, facts: dict[str, str], queries: list[str]) -> str:
    whole, embedding = [], []
    async with CONTENDERS[name]() as contender:
        for key, value in facts.items():
            await contender.save(key, value)
        for query in queries[:WARM_UP_QUERIES]:
            await contender.search(query, 10)
        await until_idle()
        for query in queries[WARM_UP_QUERIES:]:
            started = time.perf_counter()
            found = await contender.search(query, 10)
            searched = time.perf_counter()
            assert found, "an empty answer is no search"
            whole.append((searched - started) * 1000)
            if name != "orgmem-words":
                embed(query)
            embedding.append((time.perf_counter() - searched) * 1000)
    aside = median(total - part for total, part in zip(whole, embedding, strict=True))
    p95 = quantiles(whole, n=20)[-1]
    return f"| {name} | {aside:.2f} ms | {median(whole):.2f} ms | {p95:.2f} ms |"


async def until_idle() -> None:
    """Returns once this process has stopped working, so that every entry has been embedded."""
    while True:
        before = time.process_time()
        await asyncio.sleep(0.5)
        if time.process_time() - before < 0.02:
            return


async def compare(entries: int, names: list[str]) -> None:
    facts, queries = make_up(entries)
    print("| | Median, embedding aside | Median | 95th percentile |\n|---|---|---|---|")
    for name in names:
        print(await time_searches(name, facts, queries), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time search beside LangGraph and mem0.")
    parser.add_argument("--entries", type=int, default=MAX_ENTRIES)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    arguments = parser.parse_args()
    asyncio.run(compare(arguments.entries, arguments.only))
