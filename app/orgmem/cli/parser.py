"""Hands one command's words to cyclopts, and describes that command.

Help and errors are drawn here: cyclopts' own repeat what was typed, which may be a secret.
"""

import asyncio
import inspect
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import is_dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

from cyclopts import App, Argument, CycloptsError, MissingArgumentError, Parameter

from orgmem.cli.catalog import Command, family, listed
from orgmem.cli.terminal import Line, UsageError, bold, key_style, show

# Any text may start with a dash or look like JSON. `_check_dashes` catches mistyped options.
_TEXT_STAYS_TEXT = Parameter(
    allow_leading_hyphen=True, allow_repeating=True, json_list=False, json_dict=False, negative=()
)
_FREE_TEXT = ("value", "words")
# Kept from cyclopts, which would read the value `-ya` as `-y -a`, and so as a confirmation.
_SHORT = {"-y": "--yes", "-n": "--limit", "-o": "--output"}
_COMMON = {*_SHORT, *_SHORT.values(), "--json", "--project", "--personal", "--profile", "--reason"}
_WIDTH, _NAME_WIDTH = 80, 24


class Parser:
    def __init__(self, command: Command) -> None:
        module, name = command.function.split(".")
        self.command = command
        self._function = getattr(import_module(f"orgmem.cli.commands.{module}"), name)
        self._app = App(default_parameter=_TEXT_STAYS_TEXT, help_flags=(), version_flags=())
        self._app.command(self._function, name="run", help_flags=(), version_flags=())

    def run(self, words: list[str]) -> int:
        end = words.index("--") if "--" in words else len(words)
        if {"--help", "-h"} & set(words[:end]):
            show(*self.help())
            return 0
        bound = self._parse([*self._spelled_out(words[:end]), *words[end:]], words[end:])
        bound.apply_defaults()
        # A group of options remembers what it looked up, so each run gets its own.
        options = {name: _fresh(value) for name, value in bound.kwargs.items()}
        result = self._function(*bound.args, **options)
        return (asyncio.run(result) if inspect.iscoroutine(result) else result) or 0

    @cached_property
    def arguments(self) -> list[Argument]:
        found = self._app["run"].assemble_argument_collection(
            default_parameter=_TEXT_STAYS_TEXT, parse_docstring=True
        )
        return [argument for argument in found if argument.show]

    @property
    def options(self) -> list[Argument]:
        return [argument for argument in self.arguments if _is_option(argument)]

    @property
    def usage(self) -> str:
        needed = (each for each in self.arguments if each.required or not _is_option(each))
        return " ".join(["orgmem", self.command.name, *map(spelling, needed)])

    @property
    def paragraphs(self) -> list[str]:
        prose = "\n".join(line for line in self._docstring if not line.startswith("$ "))
        paragraphs = (self.command.summary, *prose.split("\n\n"))
        return [" ".join(each.split()) for each in paragraphs if each.strip()]

    @property
    def examples(self) -> list[str]:
        return [line[2:] for line in self._docstring if line.startswith("$ ")]

    def help(self) -> Iterator[Line]:
        yield bold("Usage: "), self.usage, " [OPTIONS]"
        for paragraph in self.paragraphs:
            yield from ("", *textwrap.wrap(paragraph, _WIDTH, break_on_hyphens=False))
        sections: dict[str, Sequence[Line]] = {
            "Examples": [f"  {example}" for example in self.examples],
            "Arguments": [row for a in self.arguments if not _is_option(a) for row in _rows(a)],
            "Options": [row for option in self.options for row in _rows(option)],
            "Related commands": list(listed(family(self.command.name))),
        }
        for title, lines in sections.items():
            yield from ("", bold(title), *lines) if lines else ()

    @property
    def _docstring(self) -> list[str]:
        return (inspect.getdoc(self._function) or "").partition("Args:\n")[0].split("\n")

    def _spelled_out(self, words: list[str]) -> list[str]:
        if _SHORT.keys().isdisjoint(words):
            return words
        takes_value = {name: not _is_flag(each) for each in self.options for name in each.names}
        return [
            _SHORT[word] if _SHORT.get(word) in takes_value and not takes_value.get(last) else word
            for last, word in pairwise(["", *words])
        ]

    def _parse(self, words: list[str], literal: list[str]) -> inspect.BoundArguments:
        try:
            _, bound, extra, _ = self._app.parse_known_args(["run", *words])
        except CycloptsError as error:
            raise self._usage_error(self._problem(error)) from None
        for name, given in (*bound.arguments.items(), ("extra", tuple(extra))):
            for word in given if isinstance(given, tuple) else [given]:
                if name not in bound.kwargs and isinstance(word, str | Path):
                    self._check_dashes(str(word), literal, is_free=name in _FREE_TEXT)
        if extra:
            raise self._usage_error(
                "There are too many arguments. Put quotes around text that has spaces."
            )
        return bound

    def _check_dashes(self, word: str, literal: list[str], *, is_free: bool) -> None:
        """Only free text may start with a dash, and not if it is nearly one of the options."""
        if word == "-" or not word.startswith("-") or word in literal:
            return
        names = [name for option in self.options for name in option.names]
        close = get_close_matches(word.partition("=")[0][:40], names, n=1, cutoff=0.8)
        if word in _COMMON and not is_free:  # so it is no secret, and can be named
            raise self._usage_error(f"There is no such option as {word} for this command.")
        if close or not is_free:
            hint = f"Did you mean {close[0]}?" if close else "--help lists them."
            raise UsageError(
                f"There is no such option. {hint} To give text that starts with a dash, "
                "put -- first."
            )

    def _problem(self, error: CycloptsError) -> str:
        name = error.argument and error.argument.name
        argument = next((each for each in self.arguments if each.name == name), None)
        if argument is None:
            return "Those arguments do not go together."
        if not isinstance(error, MissingArgumentError):
            return f"That is not valid for {spelling(argument)}. {meaning(argument)}"
        if error.keyword:
            return f"{name} needs a value."
        return f"{name if _is_option(argument) else spelling(argument).rstrip('.')} is missing."

    def _usage_error(self, problem: str) -> UsageError:
        return UsageError(f"{problem} See orgmem {self.command.name} --help.")


def spelling(argument: Argument) -> str:
    """`KEY`, `[VALUE]`, `--pin, --unpin` or `--limit, -n N`."""
    choices = "|".join(argument.get_choices() or ())
    value = argument.parameter.metavar or choices or argument.field_info.name.upper()
    if not _is_option(argument):
        value = value if argument.required else f"[{value}]"
        return f"{value}..." if argument.is_var_positional() else value
    shorts = (short for short, name in _SHORT.items() if name == argument.name)
    names = ", ".join([*argument.names, *shorts])
    return names if _is_flag(argument) else f"{names} {value}"


def meaning(argument: Argument) -> str:
    default = argument.field_info.default
    has_default = isinstance(default, str | int) and not _is_flag(argument)
    return f"{argument.parameter.help}{f' Default: {default}.' if has_default else ''}"


def _is_option(argument: Argument) -> bool:
    return argument.name.startswith("-")


def _is_flag(argument: Argument) -> bool:
    return argument.hint in (bool, bool | None)


def _rows(argument: Argument) -> Iterator[Line]:
    name = spelling(argument)
    if len(name) >= _NAME_WIDTH:
        yield "  ", key_style(name)
        name = ""
    for line in textwrap.wrap(meaning(argument), _WIDTH - _NAME_WIDTH - 2, break_on_hyphens=False):
        yield "  ", key_style(name.ljust(_NAME_WIDTH)), line
        name = ""


def _fresh(value: Any) -> Any:
    return replace(value) if is_dataclass(value) and not isinstance(value, type) else value
