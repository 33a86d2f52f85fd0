"""Times orgmem through each door and beside its peers, and prints the tables as Markdown.

    python -m benchmarks.speed [crowd] [stalls] [peers] [commands] [doors] [--chart speed.svg]

It needs Linux, matplotlib and the environment that `benchmarks/peers.py` describes.

Method
- A figure is a median, after one call that is not counted. The peers take short turns, and so do
  the sizes in a row of `doors`, so that noise hits them alike. A slow call may be timed only three
  times. Every result is checked, outside the clock.
- Values are English prose, SQL and address books in turn. None is saved twice.
- `peers`: all keep their data on one disk, as durably as they do by default. mem0 calls no model
  and gets its embeddings for free. LangGraph has no index. Neither guards what it saves. Redis is
  a bare client on orgmem's own server, which syncs every write. A save adds a new key. For a
  list, orgmem asks Redis only whether its copy is current. mem0 and LangGraph run in this process,
  with no round trip. Search needs a real embedding model, so `benchmarks.search` compares that.
- `commands`: whole processes, with Redis running and Python's bytecode cached.
- `doors`: a real `orgmem serve` for each size, with no embeddings. A write replaces a value, and
  an import 20 of them. A book is a Safe address book, previewed with its warnings. `whois` asks of
  stored addresses and near misses. `check` reads 2 MB in 200 files.
  A list is everything in Python and the CLI, and the first page elsewhere.
  Slack is a stand-in on loopback that answers at once: the clock runs from sending a signed event
  until the reply arrives. Its context is a whole turn with a model that answers at once. HTTP and
  MCP include their client's time, and their proposals are confirmed by a click in Slack.
- `crowd`: 200 people each send a question in the same instant. Memory is the server's peak
  resident size.
- `stalls`: the server's event loop ticks each millisecond, and the figure is its latest tick.
"""

import argparse
import asyncio
from pathlib import Path

from benchmarks.speed import crowd, doors, report, rivals, stalls
from benchmarks.speed.stage import SHAPES

SECTIONS = ("crowd", "stalls", "peers", "commands", "doors")


async def measure(options: argparse.Namespace, results: report.Results) -> None:
    wanted = options.sections or SECTIONS
    shapes = [shape for shape in SHAPES if shape.entries <= options.up_to]
    if "crowd" in wanted:
        results.crowds = await crowd.measure()
    if "stalls" in wanted:
        results.stalls = await stalls.measure()
    if "peers" in wanted:
        results.peers = await rivals.measure(shapes)
    if "commands" in wanted:
        results.commands = await doors.measure_commands()
    if "doors" in wanted:
        await doors.measure(shapes, options.doors, options.features, results.doors)


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.speed",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="by default, all")
    parser.add_argument("--doors", nargs="+", choices=doors.DOORS, default=list(doors.DOORS))
    parser.add_argument("--features", nargs="+", choices=doors.FEATURES, default=doors.FEATURES)
    parser.add_argument("--up-to", type=int, choices=(50, 500, 5_000), default=5_000)
    parser.add_argument("--chart", type=Path, help="where to draw the `peers` section")
    options = parser.parse_args()
    if not set(options.sections) <= set(SECTIONS):
        parser.error(f"the sections are {', '.join(SECTIONS)}")
    if options.chart and "peers" not in (options.sections or SECTIONS):
        parser.error("--chart needs the `peers` section")
    results = report.Results()
    try:
        asyncio.run(measure(options, results))
    finally:  # a failure late in a long run must not lose the rest
        print(report.as_markdown(results))
    if options.chart:
        from benchmarks.speed.chart import draw

        draw(results.peers, options.chart)


if __name__ == "__main__":
    main()
