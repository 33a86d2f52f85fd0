"""Every command: its name, what it is for, and the function behind it."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from orgmem.cli.terminal import Line, UsageError, bold, dim, key_style


class Command(NamedTuple):
    name: str
    function: str  # in `orgmem.cli.commands`
    summary: str

    @property
    def words(self) -> list[str]:
        return self.name.split()


SECTIONS = {
    "Start here": [
        Command("chat", "chat.chat", "Talk to the assistant. Needs no token, key or server."),
    ],
    "Read": [
        Command("get", "reading.get", "Print an entry, now or as it was on a date."),
        Command("list", "reading.list_entries", "List every entry."),
        Command("search", "reading.search", "Find entries by their keys and values."),
        Command("context", "reading.context", "Print what a model would be given."),
        Command("history", "history.history", "Show an entry's revisions and how they differ."),
        Command("audit", "history.audit", "Show who changed what, and when."),
        Command("review", "upkeep.review", "Find stale, duplicate and conflicting entries."),
        Command("projects", "admin.projects", "List the projects."),
    ],
    "Change": [
        Command("set", "writing.set_value", "Create or update an entry."),
        Command("edit", "writing.edit", "Change an entry's kind, sources or review date."),
        Command("delete", "writing.delete", "Delete an entry and keep its history."),
        Command("restore", "writing.restore", "Bring back a deleted entry or an earlier value."),
        Command("rename", "writing.rename", "Give an entry another key."),
        Command("pin", "writing.pin", "Put an entry in every prompt."),
        Command("unpin", "writing.unpin", "Stop putting an entry in every prompt."),
        Command("protect", "writing.protect", "Require a second person to change an entry."),
        Command("unprotect", "writing.unprotect", "Take an entry's protection off."),
        Command("link", "writing.link", "Relate two entries, or let one supersede another."),
        Command("unlink", "writing.unlink", "Remove a link."),
        Command("still-true", "upkeep.confirm_again", "Confirm an entry that is due for review."),
        Command("promote", "upkeep.promote", "Copy a project's or a personal entry to the org."),
        Command("purge", "upkeep.purge", "Destroy an entry and its history for good."),
        Command("import", "importing.import_file", "Import a table, or facts from a document."),
        Command("export", "exporting.export", "Write entries as JSON, CSV or Markdown."),
    ],
    "Approve and administer": [
        Command(
            "proposals", "proposals.proposals", "Go through the changes that wait for a person."
        ),
        Command("proposals show", "proposals.show_one", "Show a proposal's exact change."),
        Command("proposals approve", "proposals.approve", "Approve a proposal, at a terminal."),
        Command("proposals decline", "proposals.decline", "Turn a proposal down."),
        Command("admin", "admin.show_settings", "Show the settings of the org or a project."),
        Command("admin policy", "admin.policy", "Choose who may write."),
        Command("admin personal-memory", "admin.personal_memory", "Allow personal memory or not."),
        Command("admin memory-admin", "admin.memory_admin", "Name or remove a memory admin."),
        Command("admin trusted-guest", "admin.trusted_guest", "Trust a guest to read along."),
        Command("admin isolate", "admin.isolate", "Keep a project's entries inside it."),
        Command("admin open", "admin.open_project", "Open a once private channel's entries."),
        Command("admin auto-save", "admin.auto_save", "Let agents save facts to a project."),
        Command("admin write-mode", "admin.write_mode", "Let your agent write without cards."),
        Command("tokens", "tokens.list_tokens", "List the tokens in use."),
        Command("tokens create", "tokens.create", "Make a token for an agent."),
        Command("tokens revoke", "tokens.revoke", "End a token."),
    ],
    "Agents and other machines": [
        Command("mcp", "serving.mcp", "Serve memory to a coding agent on standard input."),
        Command("login", "profiles.login", "Make a profile for a server."),
        Command("logout", "profiles.logout", "Remove a profile and its token."),
        Command("profiles", "profiles.profiles", "List your profiles."),
        Command("bind", "bindings.bind", "Tie this repository to a profile and a project."),
        Command("binding", "bindings.binding", "Show which memory is used in this folder."),
        Command("unbind", "bindings.unbind", "Remove this repository's binding."),
        Command("publish", "publishing.publish", "Copy a local entry to a server."),
    ],
    "Run it": [
        Command("serve", "serving.serve", "Run the Slack bot, the HTTP API and MCP."),
        Command("manifest", "setup.manifest", "Print the Slack app manifest."),
        Command("doctor", "setup.doctor", "Check the set-up, and say how to mend it."),
        Command("guard", "guard.guard", "Try texts against the guard, storing nothing."),
        Command("backup save", "storage.save", "Write the whole org to one file."),
        Command("backup load", "storage.load", "Fill an empty org from a backup."),
        Command("stop", "storage.stop", "Stop the embedded Redis server."),
    ],
}
COMMANDS = {command.name: command for section in SECTIONS.values() for command in section}


def find(arguments: Sequence[str]) -> Command | None:
    first, second, *_ = *arguments, "", ""
    if family(first) and second and not second.startswith("-"):
        return next((command for command in family(first) if command.words[1] == second), None)
    return None if " " in first else COMMANDS.get(first)


def family(name: str) -> list[Command]:
    """The commands of two words that start with this one."""
    return [command for command in COMMANDS.values() if command.words[:-1] == [name]]


def overview() -> Iterator[Line]:
    yield bold("orgmem"), ": one memory for your team's Slack assistant and coding agents."
    yield "A person confirms each entry, secrets are refused, and every change is audited."
    yield ""
    yield "Usage: orgmem [--env-file PATH] COMMAND [ARGUMENTS]"
    for title, section in SECTIONS.items():
        yield from ("", bold(title))
        yield from listed(section)
    yield from ("", dim("orgmem COMMAND --help says more. orgmem --version prints the version."))


def family_overview(name: str) -> Iterator[Line]:
    yield from (f"Usage: orgmem {name} COMMAND [ARGUMENTS]", "")
    yield from listed(family(name))


def no_such_command(arguments: Sequence[str]) -> UsageError:
    """Never repeats what was typed, which may be a secret in the wrong place."""
    if relatives := family(arguments[0]):
        choices = ", ".join(command.words[1] for command in relatives)
        return UsageError(f"orgmem {arguments[0]} takes one of: {choices}.")
    close = get_close_matches(arguments[0][:40], {c.words[0] for c in COMMANDS.values()}, n=1)
    hint = f"Did you mean {close[0]}? " if close else ""
    return UsageError(f"There is no such command. {hint}orgmem --help lists them.")


def listed(commands: Iterable[Command]) -> Iterator[Line]:
    width = max(map(len, COMMANDS))
    for command in commands:
        yield "  ", key_style(command.name.ljust(width)), "  ", command.summary
