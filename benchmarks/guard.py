"""Measures the guard: verdicts, speed beside detect-secrets, and growth on hostile text.

    uv run --with detect-secrets python -m benchmarks.guard [--tokens DIR] [--sql DIR]

`--tokens` is a checkout of Uniswap/default-token-list and `--sql` one of duneanalytics/spellbook.
"""

import argparse
import json
import time
import timeit
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

from detect_secrets.core.scan import scan_line
from detect_secrets.settings import default_settings

from benchmarks.hostile import HOSTILE, repeated
from orgmem import guard
from tests.guard.cases import SETS, load

LIMIT = 10_240
SHORT = f"Our treasury wallet is 0x{'742d35Cc' * 5} and it needs three signers to pay."


def milliseconds(work: Callable[[], object], repeat: int = 30) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeat)) * 1000


def peer_refuses(key: str, value: str) -> bool:
    return bool([found for line in f"{key}: {value}".splitlines() for found in scan_line(line)])


def report_verdicts() -> None:
    for name in SETS:
        cases = load(name)
        for wanted, what in ((True, "secrets"), (False, "facts")):
            entries = [(case.key, case.value) for case in cases if case.refuse is wanted]
            report_refusals(f"{name} {what}", entries)


def report_refusals(name: str, entries: Iterable[tuple[str, str]]) -> None:
    refused = [bool(guard.reasons(key, value)) for key, value in entries]
    print(
        f"{name}: refused {sum(refused):,} of {len(refused):,} ({sum(refused) / len(refused):.2%})"
    )


def token_entries(checkout: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(checkout.glob("src/tokens/*.json")):
        for token in json.loads(path.read_text(encoding="utf-8")):
            yield f"{token['symbol']}_token", token["address"]


def sql_entries(checkout: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(checkout.rglob("*.sql")):
        if path.stat().st_size <= LIMIT:
            yield path.stem, path.read_text(encoding="utf-8")


def report_speed() -> None:
    facts = [case for name in SETS for case in load(name) if not case.refuse]
    texts = {
        "100 B": SHORT,
        "200 B": f"{SHORT} {SHORT}",
        "10 KB, every kind of fact": "\n".join(case.value for case in facts)[:LIMIT],
    }
    accepted = [case for case in load("set7") if not case.refuse]
    for kind, cases in groupby(accepted, key=lambda case: case.kind):
        texts[f"10 KB, {kind}"] = repeated("".join(f"{case.value}\n" for case in cases), LIMIT)
    query = max((case.value for case in facts if case.key == "model"), key=len)
    texts["10 KB, SQL"] = repeated(query + "\n", LIMIT)
    for name, text in texts.items():
        ours = milliseconds(partial(guard.reasons, "note", text))
        peer = milliseconds(partial(peer_refuses, "note", text), repeat=10)
        print(f"{name}: {ours:.3f} ms; detect-secrets {peer:.3f} ms ({peer / ours:.1f} times)")


def report_growth() -> None:
    timings = {
        unit: [
            milliseconds(partial(guard.reasons, "note", repeated(unit, size)), repeat=3)
            for size in (LIMIT, 4 * LIMIT)
        ]
        for unit in HOSTILE
    }
    slowest = max(timings, key=lambda unit: timings[unit][0])
    steepest = max(large / small for small, large in timings.values())
    print(f"hostile repeats: slowest 10 KB takes {timings[slowest][0]:.0f} ms ({slowest!r})")
    print(f"hostile repeats: 4 times the text takes at most {steepest:.1f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=Path)
    parser.add_argument("--sql", type=Path)
    arguments = parser.parse_args()
    guard.warm_up()
    report_verdicts()
    if arguments.tokens:
        report_refusals("token addresses", token_entries(arguments.tokens))
    if arguments.sql:
        report_refusals("SQL files of up to 10 KB", sql_entries(arguments.sql))
    with default_settings():
        report_speed()
    report_growth()


if __name__ == "__main__":
    main()
