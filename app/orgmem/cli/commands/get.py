"""`orgmem get`, which scripts call in loops: it imports only what each use needs."""

import re
import shlex
import sys
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, NamedTuple

from cyclopts import Parameter

from orgmem.api.results import AgentMemory, Match, ScopeResult
from orgmem.cli.options import HERE, AsJson, Date, Where, days
from orgmem.cli.terminal import UsageError, complain, dim, show, show_exactly, tell, warn
from orgmem.domain.addresses import find_addresses
from orgmem.domain.errors import Forbidden, InvalidInput, NotStored
from orgmem.domain.keys import fold_key
from orgmem.domain.records import utc_now
from orgmem.domain.scopes import ScopeKind, ScopeLabel

# Whoever can save an entry must not choose what a script runs, loads or connects to.
_STEERS_PROGRAMS = r"""(?x)
        (?:CD|F|MAN|CLASS|NODE_|GEM_|LIBRARY_|GCONV_|LOC)?PATH | HOME | PWD | OLDPWD | TMPDIR | IFS
      | SHELL | SHELLOPTS | ENV | BASH(?:OPTS|_\w+) | ZDOTDIR | GLOBIGNORE | HISTFILE | PS[0-4]
      | PROMPT(?:_COMMAND)? | USER | LOGNAME | E?UID | LANG | LC_\w+ | TERM | EDITOR | VISUAL
      | PAGER | BROWSER | (?:LD|DYLD|XDG|ORGMEM|NPM_CONFIG|SSL_CERT)_\w+ | GLIBC_TUNABLES
      | PYTHON[A-Z]+ | PERL5[A-Z]+ | RUBY(?:OPT|LIB) | (?:NODE|JAVA_TOOL|_JAVA)_OPTIONS
      | GIT_(?:SSH|CONFIG|EXEC|DIR|ASKPASS|PROXY|EDITOR|PAGER|EXTERNAL|SSL)\w*
      | SSH_(?:ASKPASS|AUTH_SOCK) | (?:HTTPS?|ALL|NO)_PROXY | \w+_CA_(?:BUNDLE|CERTS)
      | (?:PIP|UV)_\w*INDEX\w* | GITHUB_(?:ENV|PATH|OUTPUT)
"""


class _Found(NamedTuple):
    where: ScopeLabel
    match: Match
    namesakes: Sequence[tuple[ScopeLabel, Match]] = ()
    scopes: Sequence[ScopeResult] = ()


async def get(
    *keys: Annotated[str, Parameter(metavar="KEY", required=True)],
    at: Date = None,
    env: bool = False,
    where: Where = HERE,
    as_json: AsJson = False,
) -> int:
    """Into a pipe or a file it prints one value alone, byte for byte, with no line break added.

    With several keys, each value ends in a line break, and --json is an array. If one is missing,
    nothing is printed.

    $ orgmem get treasury_wallet --at "14 March"
    $ orgmem get treasury_wallet main_chain --env

    Args:
        keys: One key, or several.
        at: The value at the end of that day, in UTC.
        env: Print NAME=value lines, quoted for a shell. It refuses an address that is retired, or
            marked as not to be used.
    """
    if env and as_json:
        raise UsageError("Give --env or --json, not both.")
    moment = None if at is None else days(at).end
    is_for_eyes = sys.stdout.isatty() and not (env or as_json)
    is_bare = not (is_for_eyes or env)  # then no other entry has to be loaded
    found: list[_Found] = []
    async with where.target.memory() as memory:
        for key in keys:
            try:
                if moment:
                    found.append(await _as_it_was(memory, key, moment, where))
                else:
                    found.append(await _as_it_is(memory, key, where, alone=is_bare))
            except NotStored as absence:  # named by its place: it may be a misplaced secret
                place = f"Key {len(found) + 1} of {len(keys)}: " if len(keys) > 1 else ""
                raise NotStored(f"{place}{absence}") from None
    entries = [each.match.entry for each in found]
    if as_json:
        from orgmem.cli.json_output import of_entry, show_json

        show_json([of_entry(entry) for entry in entries] if keys[1:] else of_entry(entries[0]))
    elif env:
        show_exactly("".join(map(_assignment, _variable_names(keys), found)))
    elif not is_for_eyes:
        show_exactly("".join(entry.value + ("\n" if keys[1:] else "") for entry in entries))
    for each in found:
        if is_for_eyes or each.namesakes or each.match.review_due:
            _describe(each, whole=is_for_eyes, is_first=each is found[0])
        warn(*_doubts_about(each.match))
    return report_unread(found[0].scopes, where.target.project_name)


def report_unread(scopes: Sequence[ScopeResult], project: str | None) -> int:
    """The exit status. Memory that could not be read must not pass for empty."""
    wanted = ScopeKind.PROJECT if project else None
    unread = [s for s in scopes if s.status == "failed" or (s.kind is wanted and not s.where)]
    for scope in unread:
        complain(f"This leaves out {scope.kind} memory. {scope.reason}")
    return 1 if unread else 0


async def _as_it_is(memory: AgentMemory, key: str, where: Where, *, alone: bool) -> _Found:
    # A project reads org memory too, and the two may disagree.
    kind = None if where.scope_kind is ScopeKind.PROJECT else where.scope_kind
    findings = await memory.get(key, kind, alone=alone)
    ranked = findings.best_first
    if ranked[0][1].conflict != "wins":  # then --project means the project's
        ranked.sort(key=lambda held: held[0].scope.kind is not where.named_scope)
    (label, match), *others = ranked
    differing = [held for held in others if held[1].entry.value != match.entry.value]
    return _Found(label, match, differing, () if kind else findings.scopes)


async def _as_it_was(memory: AgentMemory, key: str, moment: datetime, where: Where) -> _Found:
    only = None if where.target.project_name else ScopeKind.ORG
    past = await memory.at(key, moment, where.named_scope or only)
    entry, stamp = past.entry, past.entry.stamp
    people = f"proposed by {stamp.proposed_by.label}, confirmed by {stamp.confirmed_by.label}"
    when = f"At the end of {moment:%Y-%m-%d}" if moment.date() <= utc_now().date() else "So far"
    tell(dim(f"{when}: revision {entry.revision}, {people}."))
    match = Match(entry=entry, rank=1, related=(), review_due=False, conflict=None)
    return _Found(past.where, match)


def _describe(found: _Found, *, whole: bool, is_first: bool) -> None:
    """The whole entry for a person; beside a program's output, only the warnings."""
    from orgmem.cli.drawing import draw_cautions, draw_panel
    from orgmem.views.entries import answer_panel, disagreement

    match = found.match
    panel = answer_panel(match.entry, found.where, review_due=match.review_due)
    if whole:
        links = (
            dim(f"{r.relation.replace('_', ' ').capitalize()}: {r.key}") for r in match.related
        )
        show(*([] if is_first else [""]), *draw_panel(panel), *links)
    winner = found.where if match.conflict == "wins" else None
    conflicts = [disagreement(other.entry.value, place, winner) for place, other in found.namesakes]
    tell(*draw_cautions([*(() if whole else panel.cautions), *conflicts]))


def _doubts_about(match: Match) -> list[str]:
    """A script sees no note, so whoever runs it must hear that an address is not to be used."""
    if not (addresses := find_addresses(match.entry.value)):
        return list(match.warnings)
    from orgmem.domain.doubts import marks_on

    marks = (mark for address in addresses for mark in marks_on(match.entry, address))
    return list(dict.fromkeys((*marks, *match.warnings)))


def _variable_names(keys: Sequence[str]) -> list[str]:
    names = [re.sub(r"^(?=\d)|\W", "_", fold_key(key)).upper() for key in keys]
    if not all(map(str.isascii, names)):
        raise InvalidInput("A shell's variables have ASCII names. Get that key without --env.")
    if taken := next((name for name in names if re.fullmatch(_STEERS_PROGRAMS, name)), None):
        raise InvalidInput(
            f"{taken} steers the shell or other programs, so --env does not set it. "
            "Get that key without --env."
        )
    if len(set(names)) < len(set(map(fold_key, keys))):
        raise InvalidInput("Two of those keys would set the same variable. Get them one by one.")
    return names


def _assignment(name: str, found: _Found) -> str:
    entry = found.match.entry
    if doubts := _doubts_about(found.match):
        raise Forbidden(f"{doubts[0]} So --env sets nothing. To read it, leave --env out.")
    if "\0" in entry.value:
        raise InvalidInput(f"{entry.key} holds a NUL character, which no variable can.")
    # To a shell `''` is nothing. To what reads line by line, no line of a value sets a variable.
    value = shlex.quote(entry.value).replace("\n", "\n''")
    return f"{name}={value}\n"
