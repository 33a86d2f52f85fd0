"""Keeps a spreadsheet from running an exported cell, in a way that an import can undo."""

import re

# Leading apostrophes are part of the pattern, so that a value's own is never taken for ours.
_RISKY = re.compile(r"'*+(?:[\t\r\n]|[\s\x00-\x1f\ufeff]*+[=+\-@＝＋－＠])")


def defuse(cell: str) -> str:
    return f"'{cell}" if _RISKY.match(cell) else cell


def restore(cell: str) -> str:
    return cell.removeprefix("'") if _RISKY.match(cell) else cell
