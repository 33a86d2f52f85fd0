"""Describes a command, for `--help`, for usage errors and for the reference."""

import textwrap
from collections.abc import Iterator, Sequence

from typer.core import TyperArgument, TyperCommand, TyperOption

from orgmem.cli.catalog import Command, family, listed
from orgmem.cli.terminal import Line, bold, key_style

Parameter = TyperArgument | TyperOption

_WIDTH = 80
_NAME_WIDTH = 24


def parameters_of(built: TyperCommand) -> list[Parameter]:
    return [each for each in built.params if isinstance(each, TyperArgument | TyperOption)]


def usage(command: Command, built: TyperCommand) -> str:
    needed = (p for p in parameters_of(built) if isinstance(p, TyperArgument) or p.required)
    return " ".join(["orgmem", command.name, *map(spelling, needed)])


def spelling(parameter: Parameter) -> str:
    """`KEY`, `--pin, --unpin` or `--limit, -n N`."""
    if isinstance(parameter, TyperArgument):
        return parameter.metavar or ""
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {parameter.metavar}"


def meaning(parameter: Parameter) -> str:
    is_flag = isinstance(parameter, TyperOption) and parameter.is_flag
    has_default = parameter.default is not None and not is_flag
    return f"{parameter.help}{f' Default: {parameter.default}.' if has_default else ''}"


def paragraphs(built: TyperCommand) -> tuple[list[str], list[str]]:
    """A command's prose, and its examples: the lines of its docstring that start with `$`."""
    lines = (built.help or "").split("\n")
    prose = "\n".join(line for line in lines if not line.startswith("$ ")).split("\n\n")
    examples = [line[2:] for line in lines if line.startswith("$ ")]
    return [" ".join(each.split()) for each in prose if each.strip()], examples


def draw_help(command: Command, built: TyperCommand) -> Iterator[Line]:
    prose, examples = paragraphs(built)
    yield bold("Usage: "), usage(command, built), " [OPTIONS]"
    for paragraph in prose:
        yield from ("", *textwrap.wrap(paragraph, _WIDTH, break_on_hyphens=False))
    yield from _section("Examples", [f"  {example}" for example in examples])
    for title, kind in (("Arguments", TyperArgument), ("Options", TyperOption)):
        rows = [line for p in parameters_of(built) if isinstance(p, kind) for line in _row(p)]
        yield from _section(title, rows)
    yield from _section("Related commands", list(listed(family(command.name))))


def _section(title: str, lines: Sequence[Line]) -> Sequence[Line]:
    return ["", bold(title), *lines] if lines else []


def _row(parameter: Parameter) -> Iterator[Line]:
    name = spelling(parameter)
    if len(name) >= _NAME_WIDTH:
        yield "  ", key_style(name)
        name = ""
    for line in textwrap.wrap(meaning(parameter), _WIDTH - _NAME_WIDTH - 2, break_on_hyphens=False):
        yield "  ", key_style(name.ljust(_NAME_WIDTH)), line
        name = ""
