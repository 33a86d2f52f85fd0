"""Passwords that the word "password" does not announce: in commands, as PINs, or all alone."""

import re
from collections.abc import Iterator

from orgmem.guard import kinds
from orgmem.guard.detectors.password_looks import Look, look_of
from orgmem.guard.kinds import Finding
from orgmem.guard.passage import Passage, vocabulary
from orgmem.guard.shapes import is_placeholder

_COMMAND = re.compile(
    r"""(?:\bcurl\b.{0,200}?\ (?:-u\ ?|--user[ =])["']?[^\s:]{1,64}:
        | \b(?:mysql\w*|mariadb)\b.{0,200}?\ -p
        | \b(?:sshpass|docker\ login|mongosh|mongo|az\ login)\b.{0,200}?\ -p\ ?
        | \bredis-cli\b.{0,200}?\ -a\  | \bsqlcmd\b.{0,200}?\ -P\ ? | \b(?:un)?zip\b.{0,200}?\ -P[ ]
        | (?i:\b(?:create\ user|alter\ user|grant)\b.{0,200}?\ identified\ (?:with\ \w+\ )?by\ ))
        ["']?([^\s"'`-][^\s"'`;]*)""",
    re.VERBOSE,
)
_COMMANDS = vocabulary(
    "curl mysql mysqldump mariadb sshpass docker mongosh mongo az redis sqlcmd zip unzip identified"
)
_PIN_WORDS = vocabulary("pin code combination combo cvv cvc puk")
_PIN = re.compile(
    r"""(?<![a-z])(?: pin(?:[ _]code|[ _]number)? | cv[vc]2? | puk
          | (?:door|alarm|safe|gate|lock|lockbox|keypad|access|unlock|entry)
            [ _](?:code|combination|combo) )
        (?:\ (?:for|of|to|on)\ [a-z' ]{1,40}?(?=\ is|:))?
        (?P<link>\ is|\ to|\ ?[:=])?[\s"'`]{0,4}
        (?P<pin>\d{3,8}|\d\d(?:-\d\d){2,3})(?![\w-]|[.,]\d)""",
    re.VERBOSE,
)
_TELLING_SYMBOL = re.compile(r"[!#$%*^]")
_LONE_WORD = re.compile(r"""(?<![^\s"'`:=(])[\w!#$%&*@^+-]{10,64}+(?=[.,;]?(?:[\s"'`)]|\Z))""")
_GENERATED = re.compile(
    r"""(?=.*[a-z])(?=.*[A-Z])\w[\w@&+-]*      # both cases, and then a symbol
        (?: [*^$]
          | %(?!$|[0-9A-F]{2}|-)               # but no percentage or escape,
          | !(?!\$?[A-Z]{1,2}\$?\d+$|!*$)      # Sheet1!A1 or exclamation,
          | \#(?!L?\d+(?:$|-)) )               # or repo#12""",
    re.VERBOSE,
)


def find_command_passwords(passage: Passage) -> Iterator[Finding]:
    if passage.mentions(_COMMANDS):
        for command in _COMMAND.finditer(passage.text):
            if not is_placeholder(command[1]):
                yield Finding(kinds.PASSWORD, *command.span(1))


def find_pins(passage: Passage) -> Iterator[Finding]:
    if passage.mentions(_PIN_WORDS):
        for pin in _PIN.finditer(passage.lower):
            if pin["link"] or not passage.text.startswith(("pin ", "Pin "), pin.start()):  # a verb
                yield Finding(kinds.PASSWORD, *pin.span("pin"))


def find_bare_passwords(passage: Passage) -> Iterator[Finding]:
    """`Sunflower42!x` needs no label, in any language."""
    if not _TELLING_SYMBOL.search(passage.text):
        return
    for word in _LONE_WORD.finditer(passage.text):
        is_generated = _GENERATED.match(word[0]) and look_of(word[0]) is Look.UNMISTAKABLE
        if is_generated and word[0].isascii() and not passage.is_sql:
            yield Finding(kinds.PASSWORD, *word.span())
