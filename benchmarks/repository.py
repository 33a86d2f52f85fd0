"""`orgmem check` on a real repository: what it finds, and its time beside grep's.

python -m benchmarks.repository PATH_TO_SPELLBOOK [--seeds 21 22] [--popular]

Fifty of the repository's addresses are stored, and ten of them are then replaced. grep says where
those ten are. Anything else that check reports counts as a false alarm.
"""

import argparse
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ADDRESS = "0x[0-9a-fA-F]{40}"
STORED, REPLACED, RUNS = 50, 10, 3


def timed(command, **options):
    """Its output, and the CPU seconds that it took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, stdout=subprocess.PIPE, check=False, **options).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def grep(folder, *arguments):
    return timed(["grep", "-r", "--exclude-dir=.git", *arguments], cwd=folder)


def trial(folder, uses, seed, popular):
    chance = random.Random(seed)
    pool = [address for address, _ in uses.most_common(200)] if popular else sorted(uses)
    stored = chance.sample(pool, STORED)
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as empty:

        def orgmem(*arguments, **options):
            command = [sys.executable, "-m", "orgmem", *arguments]
            environment = os.environ | {"ORGMEM_HOME": home}
            return timed(command, env=environment, stderr=subprocess.DEVNULL, **options)

        for values in (stored, [f"0x{chance.randbytes(20).hex()}" for _ in range(REPLACED)]):
            rows = [{"key": f"wallet_{n}", "value": value} for n, value in enumerate(values)]
            orgmem("import", "-", "--yes", input=json.dumps(rows).encode())
        start_up = min(orgmem("check", cwd=empty)[1] for _ in range(RUNS))
        runs = [orgmem("check", "--json", cwd=folder) for _ in range(RUNS)]
        orgmem("stop")
    findings = json.loads(runs[0][0])
    found = {(each["path"], each["line"]) for each in findings if each["verdict"] == "former"}
    digits = "|".join(address[2:] for address in stored[:REPLACED])
    hits = grep(folder, "-IinoE", rf"\b(0?x)?(0{{24}})?({digits})\b")[0].decode().splitlines()
    wanted = {(path, int(line)) for path, line, _ in (hit.rsplit(":", 2) for hit in hits)}
    false = [each for each in findings if (each["path"], each["line"]) not in wanted]
    false += [each for each in findings if each["verdict"] != "former" and each not in false]
    print(f"seed {seed}: {len(found & wanted)} of {len(wanted)} lines, {len(false)} false alarms")
    for pair in sorted({(each["found"].lower(), str(each["current"])) for each in false}):
        print("  {} for {}".format(*pair))
    return min(seconds for _, seconds in runs) - start_up


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[21, 22, 23, 24, 25])
    parser.add_argument("--popular", action="store_true", help="draw from the 200 most used")
    options = parser.parse_args()
    uses = Counter(grep(options.folder, "-IohE", rf"\b{ADDRESS}\b")[0].decode().lower().split())
    seconds = [trial(options.folder, uses, seed, options.popular) for seed in options.seeds]
    ours = statistics.median(seconds)
    greps = min(grep(options.folder, "-E", ADDRESS)[1] for _ in range(RUNS))
    print(
        f"{len(uses):,} addresses. CPU: check {ours:.2f} s, grep {greps:.2f} s, {ours / greps:.1f}x"
    )


if __name__ == "__main__":
    main()
