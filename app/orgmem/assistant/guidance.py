"""What the assistant says about itself, and the buttons that it offers when it is unsure."""

from orgmem import guard
from orgmem.assistant.replies import MAX_COMMAND_CHARS, Choices, Option, Text
from orgmem.domain.entries import MAX_REMARK_CHARS

HELP = Text("""\
Talk to me in plain words. Nothing is saved until you confirm it.
• Remember that our treasury wallet is 0x… (add "for me" or "for this channel" to say where)
• What's our treasury wallet? Whose is 0x…? List all our wallets.
• Move standup to 9:30. Add Base to our chains. Delete the old contract. Undo.
• Who changed the treasury wallet? What was it on 14 March? What changed this week?
• Under someone's message in Slack: remember this.

Or use commands:
• /remember TEXT
• /memory list, get KEY [at DATE], search WORDS, whois ADDRESS, history KEY, review, export [FORMAT]
• /memory audit [KEY] [by PERSON] [WHEN]
• /memory set KEY VALUE, edit KEY, note KEY TEXT, delete KEY, restore KEY, rename KEY to NEW, undo
• /memory pin, unpin, protect, unprotect, promote or override KEY, link KEY to KEY, cite KEY URL
• /memory review KEY on DATE, owner KEY to PERSON, ask QUESTION, follow, unfollow, console
• In Slack, /memory connect, tokens and revoke are for coding agents, and the Home tab has more.""")

_TRY = 'Try "remember that our main chain is Base", then "what\'s our main chain?"'
_LOOK_AROUND = (Option("Show what is saved", "list"), Option("What can you do?", "help"))

GREETING = Choices(f"Hi! I keep what your team asks me to remember. {_TRY}", _LOOK_AROUND)
WELCOME = Text('Any time. If a fact changes, just tell me, as in "standup moved to 9:30".')
SMALL_TALK = Choices(
    f"I'm best at saving and finding your team's facts, and I saw none in that. {_TRY}",
    _LOOK_AROUND,
)
SETTINGS = Text(
    "Approvals, admins and tokens are in my Home tab in Slack, and /memory connect sets up a "
    "coding agent. Whoever runs the server can raise the number of entries."
)
NO_DECLINES = Text(
    "The audit log holds only changes that were made, so a declined one is not in it. "
    "Whoever asked for it was told, with the reason."
)
NOTHING_KEPT = Text("Nothing from that message was saved.")
ASK_IN_PRIVATE = Text("I don't read your personal memory in a channel. Ask me in a direct message.")
SAY_WHAT = "Say what to remember, as in: remember that our main chain is Base."


def options(*pairs: tuple[str, str]) -> tuple[Option, ...]:
    """Buttons for these labels and commands, less any that is too long or is blanked out."""
    usable = (p for p in pairs if len(p[1]) <= MAX_COMMAND_CHARS and guard.BLANK not in p[1])
    return tuple(Option(*pair) for pair in usable)


def not_used(words: str) -> Text:
    return Text(f"I could not use “{words}”, so this is not narrowed to it.")


def ask_the_team(question: str) -> tuple[Option, ...]:
    return options(("Ask the team", f"ask {question}")) if len(question) <= MAX_REMARK_CHARS else ()
