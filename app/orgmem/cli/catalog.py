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
        Command("console", "machine.console", "Open memory in a browser."),
    ],
    "Read": [
        Command("get", "get.get", "Print entries, now or as they were on a date."),
        Command("list", "read.list_entries", "List every entry."),
        Command("search", "read.search", "Find entries by their keys and values."),
        Command("whois", "read.whois", "Say whose an address is."),
        Command("context", "read.context", "Print what a model would be given."),
        Command("history", "history.history", "Show an entry's revisions and how they differ."),
        Command("audit", "history.audit", "Show who changed what, and when."),
        Command("review", "history.review", "Find stale, duplicate and conflicting entries."),
        Command("projects", "admin.projects", "List the projects."),
    ],
    "Change": [
        Command("set", "change.set_value", "Create or update an entry."),
        Command("edit", "change.edit", "Change an entry's note, kind, sources or review date."),
        Command("delete", "change.delete", "Delete an entry and keep its history."),
        Command("restore", "change.restore", "Bring back a deleted entry or an earlier value."),
        Command("rename", "change.rename", "Give an entry another key."),
        Command("pin", "change.pin", "Put an entry in every prompt."),
        Command("unpin", "change.unpin", "Stop putting an entry in every prompt."),
        Command("protect", "change.protect", "Require a second person to change an entry."),
        Command("unprotect", "change.unprotect", "Take an entry's protection off."),
        Command("link", "change.link", "Relate two entries, or let one supersede another."),
        Command("unlink", "change.unlink", "Remove a link."),
        Command("still-true", "change.confirm_again", "Confirm an entry that is due for review."),
        Command("hand-over", "change.hand_over", "Give an entry another owner."),
        Command("promote", "change.promote", "Copy a project's or a personal entry to the org."),
        Command("purge", "change.purge", "Destroy an entry and its history for good."),
        Command("import", "imports.import_file", "Import a table, or facts from a document."),
        Command("export", "exports.export", "Write entries as JSON, CSV, Markdown or for a Safe."),
    ],
    "Approve and administer": [
        Command("proposals", "waiting.proposals", "Go through the changes that wait for a person."),
        Command("proposals show", "waiting.show_one", "Show a proposal's exact change."),
        Command("proposals approve", "waiting.approve", "Approve a proposal, at a terminal."),
        Command("proposals decline", "waiting.decline", "Turn a proposal down."),
        Command("questions", "waiting.questions", "List the questions put to the team."),
        Command("questions answer", "waiting.answer", "Answer one by saving an entry."),
        Command("questions dismiss", "waiting.dismiss", "Close one with no answer."),
        Command("admin", "admin.show_settings", "Show the settings of the org or a project."),
        Command("admin policy", "admin.policy", "Choose who may write."),
        Command("admin personal-memory", "admin.personal_memory", "Allow personal memory or not."),
        Command("admin memory-admin", "admin.memory_admin", "Name or remove a memory admin."),
        Command("admin trusted-guest", "admin.trusted_guest", "Trust a guest to read along."),
        Command("admin isolate", "admin.isolate", "Keep a project's entries inside it."),
        Command("admin open", "admin.open_project", "Open a once private channel's entries."),
        Command("admin auto-save", "admin.auto_save", "Let agents save facts to a project."),
        Command("admin write-mode", "admin.write_mode", "Let your agent write without cards."),
        Command("evidence", "admin.evidence", "List what entries may cite."),
        Command("evidence allow", "admin.allow", "Let entries cite a repository, team or project."),
        Command("evidence forbid", "admin.forbid", "Stop citing and checking one."),
        Command("evidence check", "admin.check_evidence", "Check the citations now."),
        Command("tokens", "admin.list_tokens", "List the tokens in use."),
        Command("tokens create", "admin.create_token", "Make a token for an agent."),
        Command("tokens revoke", "admin.revoke_token", "End a token."),
    ],
    "Repositories, agents and other machines": [
        Command("check", "repository.check", "Find retired and look-alike addresses in files."),
        Command("sync", "repository.sync", "Keep the team's rules in a file such as AGENTS.md."),
        Command("mcp", "machine.mcp", "Serve memory to a coding agent on standard input."),
        Command("login", "profiles.login", "Make a profile for a server."),
        Command("logout", "profiles.logout", "Remove a profile and its token."),
        Command("profiles", "profiles.profiles", "List your profiles."),
        Command("bind", "profiles.bind", "Tie this repository to a profile and a project."),
        Command("binding", "profiles.binding", "Show which memory is used in this folder."),
        Command("unbind", "profiles.unbind", "Remove this repository's binding."),
        Command("publish", "publish.publish", "Copy a local entry to a server."),
    ],
    "Run it": [
        Command("serve", "machine.serve", "Run the Slack bot, the HTTP API and MCP."),
        Command("manifest", "machine.manifest", "Print the Slack app manifest."),
        Command("doctor", "doctor.doctor", "Check the set-up, and say how to fix it."),
        Command("repair", "doctor.repair", "Fix damaged data."),
        Command("guard", "guard.guard", "Try texts against the guard, storing nothing."),
        Command("backup save", "machine.save_backup", "Write the whole org to one file."),
        Command("backup load", "machine.load_backup", "Fill an empty org from a backup."),
        Command("stop", "machine.stop", "Stop the embedded Redis server."),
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
