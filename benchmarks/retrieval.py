"""How often search finds the facts that answer a question, beside mem0 and LangGraph.

    python -m benchmarks.retrieval CASES.json [--only orgmem orgmem-words] [--shuffled]

The file is a list of memories, each {"facts": [{"text", "cites"}], "questions": [{"text",
"evidence"}]}. A question's recall at k is the share of its evidence that the top k facts cite.
A fact may have a "key". Facts are saved in the file's order, which orgmem's ranking draws on;
--shuffled takes that away.
"""

import argparse
import asyncio
import json
import random
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import Any

from benchmarks.peers import CONTENDERS


@dataclass(frozen=True)
class Answer:
    top_5: float
    top_10: float
    seconds: float


async def ask_all(name: str, case: dict[str, Any]) -> list[Answer]:
    """Saves the facts under their keys, or ones that give no hint, and starts asking at once."""
    facts = {fact.get("key", f"fact_{n}"): fact for n, fact in enumerate(case["facts"])}
    answers = []
    async with CONTENDERS[name]() as contender:
        for key, fact in facts.items():
            await contender.save(key, fact["text"])
        for question in case["questions"]:
            started = time.perf_counter()
            keys = await contender.search(question["text"], 10)
            seconds = time.perf_counter() - started
            cites, evidence = [facts[key]["cites"] for key in keys], set(question["evidence"])
            answers.append(Answer(recall(cites[:5], evidence), recall(cites, evidence), seconds))
    return answers


def recall(cites: list[list[str]], evidence: set[str]) -> float:
    return len(evidence & set().union(*cites)) / len(evidence)


async def compare(cases: list[dict[str, Any]], names: list[str]) -> None:
    print("| | Top 5 | Top 10 | Median query | Top 5 in each memory |\n|---|---|---|---|---|")
    for name in names:
        by_memory = [await ask_all(name, case) for case in cases]
        answers = [answer for answers in by_memory for answer in answers]
        each = " ".join(f"{mean(a.top_5 for a in answers):.3f}" for answers in by_memory)
        print(
            f"| {name} | {mean(a.top_5 for a in answers):.3f} "
            f"| {mean(a.top_10 for a in answers):.3f} "
            f"| {median(a.seconds for a in answers) * 1000:.2f} ms | {each} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure recall beside mem0 and LangGraph.")
    parser.add_argument("cases", type=Path)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--shuffled", action="store_true", help="save the facts in a random order")
    arguments = parser.parse_args()
    cases = json.loads(arguments.cases.read_bytes())
    for case in cases if arguments.shuffled else ():
        random.Random(0).shuffle(case["facts"])
    asyncio.run(compare(cases, arguments.only))
