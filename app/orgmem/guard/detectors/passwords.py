"""Passwords, which have no format: what gives one away is the place that it holds in a sentence."""

import re
from collections.abc import Iterator
from enum import IntEnum
from itertools import islice

from orgmem.guard import kinds
from orgmem.guard.kinds import Finding
from orgmem.guard.passage import WORD, Passage, vocabulary
from orgmem.guard.shapes import is_evm_address, is_placeholder

_LABEL = re.compile(
    r"""(?P<password>
          pass[ _-]?(?:words?|phrase|code)|passw(?:or)?d|passwort|kennwort|wachtwoord|contrase[ñn]a
        | mot[ _]de[ _]passe|palavra.passe|senha|has[łl]o|heslo|jelszó|salasana|l[öo]senord|passord
        | adgangskode|[şs]ifre(?:si)?\b|parol[aă]|m[ậa]t[ _]kh[ẩa]u|kata[ _]sandi|парол[ья]|κωδικός
        | 密码|密碼|口令|パスワード|비밀번호|암호|كلمة\ (?:المرور|السر)|סיסמה|पासवर्ड|รหัสผ่าน
        | _pass\b|_pwd?\b|pwd(?=["']?\s?[:=])|identified\ by|requirepass)
      | (?P<hint>pass|pwd?|psk|mdp|clave|secret|api[ _-]?key|(?:auth|access|api)[ _-]?token
        | bearer|authorization:\ (?:basic|token))(?![a-z\d])
      | (?P<login>log(?:s|ged)?[ -]?(?:in|on)(?:to)?|sign[ -]?in|cred(?:ential)?s?|user(?:name)?|wi-?fi
        | usuario|identifiants|zugang(?:sdaten)?|логин|admin|root)(?![a-z])
    """,
    re.VERBOSE,
)
_TOKEN = re.compile(
    r"""(?P<link>[:=]>?|->|>|[→—–]|[-/|](?=\s)|[是为為は는은])
      | (?P<stop>[.;!?](?=\s|$)|\n|</)
      | (?P<quote>["'`])(?![\s:=,>])(?P<quoted>[^"'`\n]{1,128})(?P=quote)
      | (?P<word>[^\s"'`,;:=<>()\[\]{}\u2e80-\ud7ff]*[^\s"'`,;:=<>()\[\]{}\u2e80-\ud7ff.?]
        (?:[(\[]\S*)? | [<\[{]\S+ )
    """,
    re.VERBOSE,
)
_REST_OF_VALUE = re.compile(r"""[^\s"'`<\u2e80-\ud7ff]*""")
_LINKING_WORDS = vocabulary(
    "is was are to now be remains value as with use try es est ist lautet é è är er jest je это là adalah"
)
_OWNER_WORDS = vocabulary("for of to on at in de del du für para do da от для")
_FILLERS = vocabulary("now still just simply currently set changed reset updated been has s")
# "password_manager: Keeper" says something about passwords, and gives none.
_ABOUT = re.compile(
    r"(?:manager|polic|hash|length|min|max|rotat|expir|rule|requirement|file|path|location|vault"
    r"|stor|var|env|field|column|name|owner|algo|link|url|page|flow|ticket|item|entry|id$|hint"
    r"|scan|header|format|prefix|less|protect|complex|histor|ref|arn)"
)
_PROSE = vocabulary(
    """a an the in on at by to of for from with without via per as and or not no nor but if so is are
    be it its this that these those same see ask check contact use get keep kept held sent known
    unknown set unset none null nil true false yes empty blank n na never always only all any each
    every your my our their his her what whatever where who which under inside behind here there
    too very long short weak strong wrong incorrect invalid valid safe secure insecure
    private public secret confidential mandatory optional unique random different new old default
    fine ok okay good bad case down broken gone lost due stale out up off over must should can will
    string str text varchar int bool boolean number required manual automatic obsolete necessary
    hidden written forgotten stolen chosen given personal temporary sensitive important missing
    pending vault bitwarden lastpass keepass keeper dashlane okta doppler keychain sso kms manager
    en el la le les dans im bei der die das em no na nel ver voir siehe"""
)
_DESCRIPTIVE = re.compile(r"[a-z]{3}(?:ed|ly|able|ible)$|^(?:wrong|correct|used)$")
_JARGON = re.compile(
    r"""1password.* | (?:argon|pbkdf|sha|md|aes|rsa|base|utf|oauth|fido|wpa|ed|iso|soc|rfc|nist|erc
        |eip|bip|auth|web|route|ec|ipv|tls|hs|rs|k8s|log4|[qhv]|fy)-?\d[\w.-]{0,8}
      | [\d.,/:-]+(?:\+|%|[a-z]{1,3}|-?(?:char|day|digit|bit|min|hour|month|word)[a-z-]*) | \d{4}-\d\d-\d\d.* | [a-z]{2,10}-\d{1,5}
      | [@#].* | [\w.+-]+@[\w-]+(?:\.[\w-]+)+ | [\w-]+(?:\.[\w-]+)*\.[a-z]{2,8}(?:/.*)?
      | [a-z][a-z\d_.-]*(?:/[a-z\d_.-]+)+ | [a-z]+(?:[_-][a-z]+)*[_-]v?\d(?:[_-][a-z]+)*
    """,
    re.VERBOSE,
)
_SAID_FIRST = re.compile(
    r"""([^\s"'`]{6,128})["'`]?\ +(?:is|as|was|es|est|ist)\ (?:[\w'-]{1,20}\ ){0,4}\Z""", re.VERBOSE
)
_COMMAND = re.compile(
    r"""(?:\bcurl\b.{0,200}?\ (?:-u\ ?|--user[ =])["']?[^\s:]{1,64}:
        | \b(?:mysql\w*|mariadb)\b.{0,200}?\ -p
        | \b(?:sshpass|docker\ login|mongosh|mongo|az\ login)\b.{0,200}?\ -p\ ?
        | \bredis-cli\b.{0,200}?\ -a\  | \bsqlcmd\b.{0,200}?\ -P\ ? | \b(?:un)?zip\b.{0,200}?\ -P\ )
        ["']?([^\s"'`-][^\s"'`]*)""",
    re.VERBOSE,
)
_COMMANDS = vocabulary(
    "curl mysql mysqldump mariadb sshpass docker mongosh mongo az redis sqlcmd zip unzip"
)
_PIN_WORDS = vocabulary("pin code combination combo cvv cvc puk")
_PIN = re.compile(
    r"""(?<![a-z])(?:pin(?:[ _]code|[ _]number)?|cv[vc]2?|puk
        |(?:door|alarm|safe|gate|lock|lockbox|keypad|access|unlock|entry)[ _](?:code|combination|combo))
        (?:\ (?:for|of|to|on)\ [a-z' ]{1,40}?(?=\ is|:))?
        (?P<link>\ is|\ to|\ ?[:=])?[\s"'`]{0,4}(?P<pin>\d{3,8}|\d\d(?:-\d\d){2,3})(?![\w-]|[.,]\d)""",
    re.VERBOSE,
)
_LAST_VALUE = re.compile(
    r"""(?:^|[:=]| is| to)[\s"'`]{1,4}([\w!#$%&*@^+-]{10,64})[\s"'`.]{0,4}\Z"""
)
# Both cases and a symbol, but neither Sheet1!A1 nor repo#12 nor an exclamation.
_GENERATED = re.compile(r"(?=.*[a-z])(?=.*[A-Z]).+(?:[$%*^]|!(?![A-Z]{1,2}\d+$).|#(?!\d+$))")
_MOST_TOKENS = 14


class _Look(IntEnum):
    HARMLESS = 0
    WORD = 1  # sunflower
    LIKELY = 2  # sunflower42
    UNMISTAKABLE = 3  # Sunflower42!


def find_labelled_passwords(passage: Passage) -> Iterator[Finding]:
    done = 0
    for label in _LABEL.finditer(passage.lower):
        if label.start() < done or not _stands_alone(passage.text, label):
            continue
        if span := _password_after(passage, label) or _password_before(passage, label):
            done = span[1]
            yield Finding(kinds.PASSWORD, *span)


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


def find_bare_password(passage: Passage) -> Iterator[Finding]:
    """A value that is nothing but `Sunflower42!x` needs no label."""
    last = _LAST_VALUE.search(passage.text, max(0, len(passage.text) - 80))
    if last and _look(last[1]) is _Look.UNMISTAKABLE and _GENERATED.match(last[1]):
        yield Finding(kinds.PASSWORD, *last.span(1))


def _stands_alone(text: str, label: re.Match[str]) -> bool:
    """Not the end of "bypass" or "1Password", though PGPASSWORD and dbPass count."""
    before = text[label.start() - 1 : label.start()]
    if text.startswith("://", label.start() - 3) or text.startswith("@", label.end()):
        return False  # a slot in a URL
    if label.lastgroup == "password":
        return before != "1"
    return not before.isalpha() or (before.islower() and text[label.start()].isupper())


def _password_after(passage: Passage, label: re.Match[str]) -> tuple[int, int] | None:
    """Walk the clause. The more surely a place holds the password, the less it must look like one."""
    start = label.end()
    if re.match(r"""["'`]\s*[:=,>]|["']\s+value""", passage.lower[start : start + 12]):
        start += 1  # the label's own closing quote
    tokens = list(islice(_TOKEN.finditer(passage.text, start, start + 400), _MOST_TOKENS))
    between: list[str] = []
    link = ""
    for index, token in enumerate(tokens):
        word = token[0].lower()
        if token["stop"]:
            if word != "\n" or (between and not link):
                break
        elif token["link"] or word in _LINKING_WORDS:
            link = word
        elif word not in _FILLERS:
            needed = _look_needed(label, between, link, quoted=bool(token["quoted"]))
            if span := _as_password(passage, tokens[index:], needed):
                return span
            between += [link, word] if link else [word]
            link = ""
    return None


def _look_needed(label: re.Match[str], between: list[str], link: str, *, quoted: bool) -> _Look:
    if label.lastgroup == "login":
        return _Look.LIKELY if between and link in ("/", "|") else _Look.UNMISTAKABLE
    names_owner = bool(between) and between[0] in _OWNER_WORDS and "is" not in between
    if label.lastgroup == "hint":
        return _Look.LIKELY if not between or (names_owner and link) else _Look.UNMISTAKABLE
    if not between or (names_owner and link in ("is", ":", "=")):
        sure = link in ("is", ":", "=", "=>", ">", "value") or quoted
        return _Look.WORD if sure and not label[0].endswith("words") else _Look.LIKELY
    is_about = any(_ABOUT.match(word.lstrip("_-")) for word in between)
    return _Look.LIKELY if link and not is_about else _Look.UNMISTAKABLE


def _as_password(
    passage: Passage, tokens: list[re.Match[str]], needed: _Look
) -> tuple[int, int] | None:
    first = tokens[0]
    part = "quoted" if first["quoted"] else "word"
    start, end = first.span(part)
    look = _look(first[part])
    if look < needed:
        return None
    if part == "quoted":
        return start, end
    if look is _Look.WORD:
        return _plain_words(passage, tokens)
    rest = _REST_OF_VALUE.match(passage.text, end)
    tail = rest[0].partition(";")[0].rstrip(".,:)]}") if rest else ""
    return start, end + len(tail)


def _plain_words(passage: Passage, tokens: list[re.Match[str]]) -> tuple[int, int] | None:
    """Words like "correct horse battery staple", which end their clause and describe nothing."""
    start, end = tokens[0].span()
    words = [tokens[0][0]]
    for token in tokens[1:]:
        if not token["word"] or passage.text[end : token.start()] != " ":
            break
        words.append(token[0])
        end = token.end()
    lower = WORD.findall(" ".join(words).lower())
    is_prose = not _PROSE.isdisjoint(lower) or (
        len(lower) < 3 and any(map(_DESCRIPTIVE.search, lower))
    )
    is_a_name = passage.text[end : end + 1] in (":", "=") and end != len(passage.key)
    if is_prose or is_a_name or passage.is_sql or not all(map(_look, words)):
        return None
    return start, end


def _password_before(passage: Passage, label: re.Match[str]) -> tuple[int, int] | None:
    if label.lastgroup != "password":
        return None
    said = _SAID_FIRST.search(passage.text, max(0, label.start() - 100), label.start())
    return said.span(1) if said and _look(said[1]) >= _Look.LIKELY else None


def _look(string: str) -> _Look:
    if len(string) < 4 or not string.isascii() or is_placeholder(string) or is_evm_address(string):
        return _Look.HARMLESS
    letters = any(map(str.isalpha, string))
    digits = any(map(str.isdigit, string))
    symbols = re.search(r"[!#$%&*?@^+~]", string.removesuffix("!") if not digits else string)
    mixed_case = not string.islower() and not string.isupper()
    if _JARGON.fullmatch(string.lower()) and not (string[0] in "@#" and mixed_case and digits):
        return _Look.HARMLESS
    if letters and digits and symbols and len(string) >= 8 and not re.search(r"[ (]", string):
        return _Look.UNMISTAKABLE
    if (
        len(string) >= 6
        and " " not in string
        and (symbols or digits)
        and (letters or string.isdigit())
    ):
        return _Look.LIKELY
    return _Look.WORD
