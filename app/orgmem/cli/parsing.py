"""Turns a command's function into a Typer command, and runs it.

A parameter that is a dataclass stands for all of its fields, so that commands can share options.
One named `settings` is given the loaded settings.
"""

import asyncio
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import is_dataclass
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, cast

import typer
from typer.core import TyperArgument, TyperCommand, TyperOption

from orgmem.cli.catalog import Command
from orgmem.cli.helping import draw_help, meaning, spelling
from orgmem.cli.terminal import UsageError, show

_ENV_FILE = inspect.Parameter(
    "env_file",
    inspect.Parameter.KEYWORD_ONLY,
    default=None,
    annotation=Annotated[Path | None, typer.Option(metavar="PATH", help="Read settings from it.")],
)
_HELP = ("--help", "-h")
_FREE_TEXT = ("value", "words")  # arguments that may start with a dash


def invoke(command: Command, arguments: Sequence[str]) -> int:
    built = build(command)
    options, others = _sorted(built, arguments)
    if any(option in _HELP for option in options):
        show(*draw_help(command, built))
        return 0
    try:
        with built.make_context(command.name, [*options, "--", *others]) as context:
            return built.invoke(context) or 0
    except typer.TyperException as error:
        raise UsageError(f"{_problem(error)} See orgmem {command.name} --help.") from None


def build(command: Command) -> TyperCommand:
    module, name = command.function.split(".")
    function = getattr(import_module(f"orgmem.cli.commands.{module}"), name)

    def callback(**values: Any) -> Any:
        result = _call(function, values)
        return asyncio.run(result) if inspect.iscoroutine(result) else result

    parameters = [*_parameters(function), _ENV_FILE]
    cast(Any, callback).__signature__ = inspect.Signature(parameters)
    callback.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app = typer.Typer(add_completion=False)
    app.command(
        help=f"{command.summary}\n\n{inspect.getdoc(function) or ''}", add_help_option=False
    )(callback)
    return cast(TyperCommand, typer.main.get_command(app))


def _parameters(function: Callable[..., Any]) -> Iterator[inspect.Parameter]:
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name == "settings":
            continue
        if _is_shared(parameter):
            yield from _parameters(parameter.annotation)
        else:
            yield parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)


def _call(function: Callable[..., Any], values: dict[str, Any]) -> Any:
    def argument(parameter: inspect.Parameter) -> Any:
        if parameter.name == "settings":
            from orgmem.settings import load_settings

            return load_settings(values[_ENV_FILE.name])
        if _is_shared(parameter):
            return _call(parameter.annotation, values)
        return values[parameter.name]

    parameters = inspect.signature(function).parameters
    return function(**{name: argument(parameter) for name, parameter in parameters.items()})


def _is_shared(parameter: inspect.Parameter) -> bool:
    return isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation)


def _sorted(command: TyperCommand, arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """The options, and the rest. Typer itself would take a value such as `-5` for an option."""
    takes_value = dict.fromkeys(_HELP, False) | {
        name: not parameter.is_flag
        for parameter in command.params
        if isinstance(parameter, TyperOption)
        for name in (*parameter.opts, *parameter.secondary_opts)
    }
    slots = [parameter.name for parameter in command.params if isinstance(parameter, TyperArgument)]
    options: list[str] = []
    others: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "--":
            others += remaining
        elif takes_value.get(argument):
            if (value := next(remaining, None)) is None:
                raise UsageError(f"{argument} needs a value.")
            options += argument, value
        elif argument in takes_value or takes_value.get(argument.partition("=")[0]):
            options.append(argument)
        else:
            is_free = bool(slots) and slots[min(len(others), len(slots) - 1)] in _FREE_TEXT
            _check_not_an_option(argument, list(takes_value), is_free=is_free)
            others.append(argument)
    return options, others


def _check_not_an_option(argument: str, known: list[str], *, is_free: bool) -> None:
    if argument == "-" or not argument.startswith("-"):
        return
    long_names = [name for name in known if name.startswith("--")]
    close = get_close_matches(argument.partition("=")[0][:40], long_names, n=1, cutoff=0.8)
    if close or not is_free:
        hint = f"Did you mean {close[0]}?" if close else "--help lists them."
        raise UsageError(
            f"There is no such option. {hint} To give text that starts with a dash, put -- first."
        )


def _problem(error: typer.TyperException) -> str:
    """In our own words, because Typer's repeat what was typed."""
    parameter = getattr(error, "param", None)
    if parameter is None:
        return "There are too many arguments. Put quotes around text that has spaces."
    name = parameter.opts[0] if isinstance(parameter, TyperOption) else spelling(parameter)
    if not error.message:
        return f"{name} is missing."
    return f"That is not valid for {spelling(parameter)}. {meaning(parameter)}"
