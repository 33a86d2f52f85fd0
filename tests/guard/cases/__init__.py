"""Synthetic, model-labelled entries that the guard should refuse or accept.

Each TOML file is one set: under `[refuse]` and `[accept]`, lists of `key | value`. A `[[name]]`
is filled from `fakes.py`, so that no token-shaped text stands in the repository.
"""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from tests.guard.cases.fakes import Fakes

SETS = sorted(path.stem for path in Path(__file__).parent.glob("*.toml"))


@dataclass(frozen=True)
class Case:
    refuse: bool
    kind: str
    key: str
    value: str
    fillings: tuple[str, ...]


def load(name, seed=0):
    fakes = Fakes(seed)
    tables = tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))
    return [
        _filled(verdict == "refuse", kind, template, fakes)
        for verdict, kinds in tables.items()
        for kind, templates in kinds.items()
        for template in templates
    ]


def _filled(refuse, kind, template, fakes):
    fillings = []

    def fill(slot):
        name, *arguments = slot[1].split(":")
        if name != "again":
            fillings.append(
                getattr(fakes, name)(*(int(a) if a.isdigit() else a for a in arguments))
            )
        return fillings[-1]

    key, _, value = re.sub(r"\[\[([\w:+-]+)\]\]", fill, template).partition(" | ")
    return Case(refuse, kind, key, value, tuple(fillings))
