"""Passwords that the word "password" does not announce: in commands, as PINs, or all alone."""

import re
from collections.abc import Iterator

from orgmem.guard import kinds
from orgmem.guard.detectors.password_looks import Look, look_of
from orgmem.guard.kinds import Finding
from orgmem.guard.passage import Passage, vocabulary
from orgmem.guard.shapes import is_placeholder

# A command, and what comes just before the password on its line.
_OPTIONS = {
    "curl": r"""(?:-u ?|--user[ =])["']?[^\s:]{1,64}:""",
    **dict.fromkeys(("mysql", "mysqldump", "mariadb"), "-p"),
    **dict.fromkeys(("sshpass", "login", "mongo", "mongosh"), "-p ?"),
    **dict.fromkeys(("sqlcmd", "zip", "unzip"), "-P ?"),
    "redis": "-a ",
    **dict.fromkeys(("user", "USER"), r"(?i:identified (?:with \w+ )?by )(?![`a-z_]+\b)"),
}
_COMMANDS = {
    name: re.compile(rf"""{name}\b.{{0,200}}? {option}["']?([^\s"'`-][^\s"'`;]*)""")
    for name, option in _OPTIONS.items()
}
_PIN_WORDS = vocabulary("pin code combination combo cvv cvc puk")
_PIN = re.compile(
    r"""(?<![a-z])(?: pin(?:[ _]code|[ _]number)? | cv[vc]2? | puk
          | (?:door|alarm|safe|gate|lock|lockbox|keypad|access|unlock|entry)
            [ _](?:code|combination|combo) )
        (?:\ (?:for|of|to|on)\ [a-z' ]{1,40}?(?=\ is|:))?
        ["'`]?(?P<link>\ is|\ to|\ ?[:=])?[\s"'`]{0,4}
        (?P<pin>\d{3,8}|\d\d(?:-\d\d){2,3})(?![\w-]|[.,]\d)""",
    re.VERBOSE,
)
_LONE_WORD = re.compile(r"""(?<![^\s"'`:=(])[\w!#$%&*@^+-]{10,64}+(?=[.,;]?(?:[\s"'`)]|\Z))""")
_GENERATED = re.compile(
    r"""(?=.*[a-z])(?=.*[A-Z])\w[\w@&+-]*      # both cases, and then a symbol
        (?: [*^$]
          | %(?!$|[0-9A-F]{2}|-)               # but no percentage or escape,
          | !(?!\$?[A-Z]{1,2}\$?\d+$|!*$)      # Sheet1!A1 or exclamation,
          | \#(?!L?\d+(?:$|[-#])|(?<=[a-z]\#)[a-z]) )  # repo#12 or Pool#swap""",
    re.VERBOSE,
)


def find_command_passwords(passage: Passage) -> Iterator[Finding]:
    for name, pattern in _COMMANDS.items():
        if name.lower() in passage.distinct_words:
            for command in pattern.finditer(passage.text):
                if not is_placeholder(command[1]):
                    yield Finding(kinds.PASSWORD, *command.span(1))


def find_pins(passage: Passage) -> Iterator[Finding]:
    cues = passage.distinct_words & _PIN_WORDS
    for pin in passage.matches_near(cues, _PIN, passage.lower, reach=80):
        if pin["link"] or not passage.text.startswith(("pin ", "Pin "), pin.start()):  # a verb
            yield Finding(kinds.PASSWORD, *pin.span("pin"))


def find_bare_passwords(passage: Passage) -> Iterator[Finding]:
    """`Sunflower42!x` needs no label, in any language."""
    for word in passage.matches_near("!#$%*^", _LONE_WORD, passage.text):
        is_generated = _GENERATED.match(word[0]) and look_of(word[0]) is Look.UNMISTAKABLE
        if is_generated and word[0].isascii() and not passage.is_sql:
            yield Finding(kinds.PASSWORD, *word.span())
