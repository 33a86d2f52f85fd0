"""Passwords have no format. A label gives one away, or a place in a command, or its look."""

import re
from collections.abc import Iterator
from enum import Enum, IntEnum, auto
from itertools import islice

from orgmem.domain.patterns import pattern
from orgmem.guard import kinds
from orgmem.guard.clues import any_of, clues, vocabulary
from orgmem.guard.kinds import Finding
from orgmem.guard.passage import WORD, Passage, matches_at, starts
from orgmem.guard.shapes import is_evm_address, is_gibberish, is_placeholder, is_random


class Says(Enum):
    PASSWORD = auto()
    PERHAPS = auto()  # has other meanings: "tests pass", "the secret to speed"
    LOGIN = auto()  # a password may follow, after a user's name


_IN_ENGLISH = """password passwords pasword passowrd pass+word passwd passphrase pass+phrase
    passcode 13th+word 25th+word"""  # a wallet's passphrase is also called its extra word
ENGLISH = vocabulary(_IN_ENGLISH)
_LABELS = {
    Says.PASSWORD: f"""{_IN_ENGLISH}
        requirepass passwort kennwort wachtwoord contraseña contrasena
        mot+de+passe palavra+passe senha hasło haslo heslo jelszó salasana lösenord
        passord adgangskode şifre şifresi sifre parola parolă mật+khẩu kata+sandi пароль
        пароля κωδικός 密码 密碼 口令 パスワード 비밀번호 암호 كلمة+المرور كلمة+السر סיסמה पासवर्ड
        รหัสผ่าน""",
    Says.PERHAPS: """
        pass pw pwd p/w psk wifi+key wpa+key network+key mdp clave secret secret+key
        apikey api+key access+key auth+token access+token api+token bearer
        authorization:+basic authorization:+token""",
    Says.LOGIN: """
        login logins log+in logs+in log+into logon sign+in signin creds credential
        credentials user username wifi wi+fi admin administrator auth ssid root unlock
        decrypt usuario identifiants zugangsdaten логин""",
}
LABELS = {label: says for says, labels in _LABELS.items() for label in vocabulary(labels)}

LINKS = vocabulary(
    "is was are to be remains value as with use try "
    "es est ist lautet é è är er jest je это là adalah"
)
OWNERS = vocabulary("for of to on at in between de del du für para do da от для")
FILLERS = vocabulary("now still just simply currently set changed reset updated been has s")

# `password_manager: Keeper` says something about passwords, and gives none.
ABOUT = tuple(
    vocabulary(
        """manager polic hash length min max rotat expir rule requirement file path location vault
        stor var env field column name owner algo link url page flow ticket item entry id hint scan
        header format prefix less protect complex histor ref arn"""
    )
)

STORES = vocabulary(
    "vault bitwarden lastpass keepass keeper dashlane okta doppler keychain sso kms manager"
)

# A value with one of these in it describes a password, or says where it is kept.
PROSE = STORES | vocabulary(
    """something anything nothing
    a an the in on at by to of for from with without via per as and or not no nor but if so is
    are be it its this that these those same see ask check contact use get keep kept held sent
    known unknown set unset none null nil true false yes empty blank n na never always only all
    any each every your my our their his her what whatever where who which under inside behind
    here there too very long short weak strong wrong incorrect invalid valid safe secure
    insecure private public secret confidential mandatory optional unique random different new
    old default fine ok okay good bad case down broken gone lost due stale out up off over must
    should can will string str text varchar int bool boolean number required manual automatic
    obsolete necessary hidden written forgotten stolen chosen given personal temporary
    sensitive important missing pending present absent lives sits changes rotates expires comes
    en el la le les dans im bei der die das em na nel nella ver voir siehe di bij w v"""
)


_JARGON = pattern(
    r""".*1password.*
      | [a-z_]+\d{0,2}\([\w:,.]*(?:\).*)? | \^[(\[\\].*      # a call, a regex
      | (?:argon|pbkdf|sha|md|aes|rsa|base|utf|oauth|fido|wpa|ed|iso|soc|rfc|nist|erc|eip|bip|auth
          |u?int|bytes|web|ec|ipv|tls|hs|rs|[qhv]|fy)
        -?\d{1,5}(?:[a-z]{0,3}|[._-][\w.-]{1,8})   # a standard
      | [\d.,/:-]+(?:\+|%[a-z/]*|[a-z]{1,3}|-?(?:char|day|digit|bit|min|hour|month|word)[a-z-]*)
      | \d{4}-\d\d-\d\d.* | (?-i:[A-Z]{2,10}-\d{1,5})                          # a date, a ticket
      | [@#](?-i:[a-z][a-z\d._-]*|[UCW][A-Z\d]+)(?:\|.*)?                      # a mention
      | (?:mailto:)?[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]+                       # an e-mail address
      | [\w-]+(?:\.[\w-]+)*\.[a-z]{2,8}(?:[/:].*)? | (?-i:[a-z][a-z\d_.-]*(?:/[\w.#-]+)+)
      | [a-z]+(?:[_-][a-z]+)*[_-]v?\d(?:[_-][a-z]+)*                           # prod-db-2
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SYMBOL = pattern(r"[#$%&*?@^+~]|!.")


class Look(IntEnum):
    HARMLESS = 0
    WORD = 1  # sunflower
    LIKELY = 2  # sunflower42
    UNMISTAKABLE = 3  # Sunflower42!


def look_of(string: str) -> Look:
    if len(string) < 4 or is_placeholder(string) or is_evm_address(string):
        return Look.HARMLESS
    if _JARGON.fullmatch(string):
        return Look.HARMLESS
    if len(string) >= 6 and " " not in string and (look := _look_of_one_word(string)):
        return look
    # Which words merely describe a password is known only for English.
    return Look.WORD if string.isascii() else Look.HARMLESS


def _look_of_one_word(string: str) -> Look | None:
    if string.isalpha():
        is_mixed = string.isascii() and not (string[1:].islower() or string.isupper())
        return Look.LIKELY if len(string) >= 8 and is_mixed and is_gibberish(string) else None
    if not any(map(str.isalpha, string)):
        return Look.LIKELY if string.isdigit() else None
    has_digit = any(map(str.isdigit, string))
    has_symbol = _SYMBOL.search(string) is not None or (has_digit and string.endswith("!"))
    if has_digit and has_symbol and len(string) >= 8 and "(" not in string:
        return Look.UNMISTAKABLE
    return Look.LIKELY if has_digit or has_symbol else None


_Span = tuple[int, int]

_LABEL = pattern(any_of(LABELS))
_LABEL_CLUES = clues(LABELS)
_CJK = "\u2e80-\ud7ff"
_TOKEN = pattern(
    rf"""(?P<link>[:=]>?|->|>|[→—–]|[-/|](?=\s)|[是为為は는은])
      | (?P<stop>[.;!?](?=\s|$)|\n|</)
      | (?P<quote>["'`])(?![\s:=,>])(?P<quoted>[^"'`\n]{{1,128}}+)(?P=quote)
      | (?P<word>(?:arn:|[a-z]{{2,12}}://)\S+ | [<\[{{]\S+
               | [^\s"'`,;:=<>()\[\]{{}}{_CJK}]++(?:[(\[]\S*)? )""",
    re.VERBOSE,
)
_CLOSING_QUOTE = pattern(r"""["'`](?:\s{0,4}[:=,>]| value)""")
_REST_OF_VALUE = pattern(rf"""[^\s"'`<;{_CJK}]*""")
_LINKS_BACK = pattern(" (?:is|as|was|es|est|ist) ")
_SAID_FIRST = pattern(
    r"""(?<![^\s"'`])([^\s"'`]{6,}+)["'`]? +(?:is|as|was|es|est|ist) (?:[\w'-]+ ){0,4}\Z"""
)
_DESCRIPTIVE = pattern(r"(?i)[a-z-]{2,}(?:ed|(?<!f)ly|[ai]ble|[a-z]{2}ing|ive|ous|eric)\b|correct$")
_POINTER = pattern(r"(?i)(?:in|see|ask|from|kept|same as|enter|[a-z]{3,}ed) ")
_CLAUSE_END = pattern(r"""[,;:=()<"'\n]|[.?]\s| {2}| (?:please|thanks|btw|now)\b""")
_SURE_LINKS = ("is", ":", "=", "=>", ">", "value", "to")
_PLURALS = ("passwords", "passcodes", "passphrases")
_LEADS_ON = (":", "=", "'s ")
_PAIR = "user:password"
_MOST_TOKENS = 14
_SHORTEST_WORD = 8  # that letter case alone can give away


def find_labelled_passwords(passage: Passage) -> Iterator[Finding]:
    done = 0
    places = passage.places(_LABEL_CLUES)
    for label in passage.matches_near(places, _LABEL, passage.spaced, reach=16):
        says = _says(passage.text, label) if label.start() >= done else None
        if says and (span := _after(passage, label, says) or _before(passage, label, says)):
            done = span[1]
            is_token = label[0].endswith(("key", "token", "bearer", "secret"))
            yield Finding(kinds.TOKEN if is_token else kinds.PASSWORD, *span)


def _says(text: str, label: re.Match[str]) -> Says | None:
    """Nothing for "bypass" and "1Password", though PGPASSWORD and dbPass count."""
    start, end = label.span()
    before, after = text[start - 1 : start], text[end : end + 1]
    if after == "@" or before + after in ("::", "[]", "{}") or text.endswith("://", 0, start):
        return None  # a slot in a URL, a template or an ARN
    if LABELS[label[0]] is Says.PASSWORD and " " not in label[0]:
        return None if before == "1" else Says.PASSWORD
    starts_a_word = not before.isalpha() or (before.islower() and text[start].isupper())
    if after.isalnum() or not starts_a_word:
        return None
    is_variable = label[0] in ("pass", "pw", "pwd") and (before == "_" or after == "=")
    return Says.PASSWORD if is_variable else LABELS[label[0]]


def _after(passage: Passage, label: re.Match[str], says: Says) -> _Span | None:
    """Walk the clause: the surer the place, the less its word must look like a password."""
    start = label.end() + bool(_CLOSING_QUOTE.match(passage.text, label.end()))
    is_plural = passage.lower.startswith(_PLURALS, label.start())
    between: list[str] = []
    link = ""
    for token in islice(_TOKEN.finditer(passage.text, start, start + 300), _MOST_TOKENS):
        word = token[0].lower()
        if token["stop"]:
            if word != "\n" or (between and not link):
                break
        elif token["link"] or word in LINKS:
            link = _PAIR if says is Says.LOGIN and _joins_a_pair(token) else word
        elif word not in FILLERS:
            continues_the_name = token.start() == start and word[0] in "-_/."
            # Most words are plain, and only "password" itself makes one of those a password.
            is_plain = word.isalpha() and (token[0].islower() or len(word) < _SHORTEST_WORD)
            if not continues_the_name and (says is Says.PASSWORD or not is_plain):
                needed = _look_needed(says, between, ":" if token["quoted"] and not link else link)
                # "Passwords: long" is a policy; "wachtwoord is …" goes on in words unknown to us.
                if is_plural or (link.isalpha() and label[0] not in ENGLISH):
                    needed = max(needed, Look.LIKELY)
                if span := _as_password(passage, token, needed):
                    return span
            if word.endswith((".", "?")):
                break
            between += [link, word] if link else [word]
            link = ""
    return None


def _joins_a_pair(link: re.Match[str]) -> bool:
    return link[0] == ":" and link.string[link.end() : link.end() + 1].isalpha()


def _look_needed(says: Says, between: list[str], link: str) -> Look:
    if says is Says.LOGIN:
        is_pair = link in ("/", "|", _PAIR) and _ends_in_a_user(between)
        return Look.LIKELY if is_pair else Look.UNMISTAKABLE
    names_owner = bool(between) and between[0] in OWNERS and "is" not in between
    if says is Says.PERHAPS:
        return Look.LIKELY if not between or (names_owner and link) else Look.UNMISTAKABLE
    if not between or (names_owner and link in ("is", ":", "=")):
        return Look.WORD if link in _SURE_LINKS else Look.LIKELY
    if not link:
        return Look.UNMISTAKABLE
    is_about = any(word.lstrip("_-").startswith(ABOUT) for word in between)
    names_an_item = link in ("as", "with") and not names_owner  # "kept in Vault as prod2"
    return Look.UNMISTAKABLE if is_about or names_an_item else Look.LIKELY


def _ends_in_a_user(between: list[str]) -> bool:
    """As in "login: admin / …", and not in "square root of the price | …"."""
    if len(between) < 2:
        return bool(between)
    return "@" in between[-1] or between[-2] in LINKS or not between[-2].isalpha()


def _as_password(passage: Passage, token: re.Match[str], needed: Look) -> _Span | None:
    if quoted := token["quoted"]:
        is_password = look_of(quoted) >= needed and quoted not in PROSE
        return token.span("quoted") if is_password and not _is_remark(quoted) else None
    word = token[0].rstrip(".?")
    if needed > Look.WORD and (len(word) < 6 or (word.isalpha() and word.islower())):
        return None  # spared the closer look
    look = look_of(word)
    if look < needed:
        return None
    if look is Look.WORD:
        return _plain_words(passage, token.start())
    value = _REST_OF_VALUE.match(passage.text, token.start())
    return token.start(), token.start() + len((value or token)[0].rstrip(".,:)]}"))


def _is_remark(quoted: str) -> bool:
    words = WORD.findall(quoted.lower()) if " " in quoted else []
    is_prose = len(PROSE.intersection(words)) > 1 or not STORES.isdisjoint(words)
    return is_prose or _POINTER.match(quoted) is not None


def _plain_words(passage: Passage, start: int) -> _Span | None:
    """Words like "correct horse battery staple", which end their clause and describe nothing."""
    clause = _CLAUSE_END.split(passage.text[start : start + 200])[0]
    phrase = clause.rstrip(".? ")
    end = start + len(phrase)
    words = WORD.findall(phrase.lower())
    # A password is one word and a passphrase several: two are a remark, such as "front desk".
    if phrase.count(" ") == 1 or not PROSE.isdisjoint(words) or _DESCRIPTIVE.match(phrase):
        return None
    names_something_else = passage.text.startswith(_LEADS_ON, end) and end != len(passage.key)
    is_a_menu_path = " > " in phrase or " → " in phrase
    if names_something_else or is_a_menu_path or passage.is_sql or not phrase.isascii():
        return None
    return (start, end) if all(len(word) < 4 or look_of(word) for word in phrase.split()) else None


def _before(passage: Passage, label: re.Match[str], says: Says) -> _Span | None:
    before = max(0, label.start() - 100), label.start()
    if says is not Says.PASSWORD or not _LINKS_BACK.search(passage.text, *before):
        return None
    said = _SAID_FIRST.search(passage.text, *before)
    return said.span(1) if said and look_of(said[1]) >= Look.LIKELY else None


# A command, and what comes just before the password on its line.
_OPTIONS = {
    "curl": r"""(?:-u ?|--user[ =])["']?[^\s:]{1,64}:""",
    **dict.fromkeys(("mysql", "mysqldump", "mariadb"), "-p"),
    **dict.fromkeys(("sshpass", "login", "mongo", "mongosh"), "-p ?"),
    **dict.fromkeys(("sqlcmd", "zip", "unzip"), "-P ?"),
    "redis": "-a ",
    **dict.fromkeys(("http", "httpie"), r"""(?:-a |--auth[ =])["']?[^\s:]{1,64}:"""),
    **dict.fromkeys(
        ("sqlplus", "sqlldr", "expdp", "impdp", "rman"), r"(?:userid=)?\w{1,64}/(?=\S*[@\d])"
    ),
    "USER": r"(?i:identified (?:with \w+ )?by )(?![`a-z_]+\b)",
    # In lower case it may be prose: "a user is identified by Slack".
    "user": r"""(?i:identified (?:with \w+ )?by )(?![`a-z_]+\b)(?=["']|\w+;|\S*[\d#$!])""",
}
_COMMANDS = {
    name: pattern(rf"""{name}\b.{{0,200}}? {option}["']?([^\s"'`-][^\s"'`;]*)""")
    for name, option in _OPTIONS.items()
}
_COMMAND_CLUES = clues(map(str.lower, _COMMANDS), whole=True)
# A user's name and then a password, with nothing but their place to say so.
_PGPASS_LINE = pattern(  # a * may have been taken for emphasis, and made a space
    r":(?:\d{4,5}|[* ]):(?:[\w*-]{1,64}| ):[\w*@.-]{1,64}:([^\s:]{4,}[^\s:.,])(?=[.,]?(?!\S))"
)
_PAIR_IN_CODE = pattern(
    r"""(?i)(?:auth|login|credentials?)\w{0,12}(?: ?[=:] ?)?[(\[]\s*+b?(["'])[^"'\n]{0,80}+\1"""
    r"""\s*+,\s*+b?(["'])(?P<password>[^"'\s]{4,128}+)\2"""
)
_PAIR_CLUES = clues(("auth", "login", "credential"))
_KEY_AS_USER = pattern(r"""curl\b.{0,200}? (?:-u ?|--user[ =])["']?([\w.-]{16,200}+):""")
_ACCOUNT_ID = pattern(r"AC[0-9a-f]{32}")  # Twilio's, which stands where others put a key
_GUARDED = vocabulary("door alarm safe gate lock lockbox keypad access unlock entry")
_PIN_CLUES = clues(vocabulary("pin cvv cvc puk unlock unlocks"), whole=True)
_PIN_CLUES |= clues(f"{thing} co" for thing in _GUARDED)
_PIN = pattern(
    rf"""(?<![a-z])(?: pin(?:[ _]code|[ _]number)? | cv[vc]2? | puk | unlocks?\ with
          | (?:{any_of(_GUARDED)})[ _](?:code|combination|combo) )
        (?:\ (?:for|of|to|on)\ [a-z' ]{{1,40}}?(?=\ is|:))?
        ["'`]?(?P<link>\ is|\ to|\ ?[:=])?[\s"'`]{{0,4}}
        (?P<pin>\d{{3,8}}|\d\d(?:-\d\d){{2,3}})(?![\w-]|[.,]\d)""",
    re.VERBOSE,
)
_VERBS = ("pin ", "Pin ", "unlock with", "unlocks with", "Unlocks with")  # as tokens also do
_HAS_A_PIN = pattern(r"\b(?:my|his|her|ledger|trezor|device|yubikey|card|sim|phone|door) \Z")
_LONE_WORD = pattern(r"""(?<![^\s"'`:=(])[\w!#$%&*@^+-]{10,64}+(?=[.,;]?(?:[\s"'`)]|\Z))""")
_SYMBOLS = "!#$%*^"
_SYMBOL_IN_A_WORD = pattern(rf"[{_SYMBOLS}](?<=[\w@&+-].)(?:(?=\S)|(?<=[\w@&+-]{{9}}.))")
_GENERATED = pattern(
    r"""(?=.*[a-z])(?=.*[A-Z])\w[\w@&+-]*      # both cases, and then a symbol
        (?: [*^$]
          | %(?!$|[0-9A-F]{2}|-)               # but no percentage or escape,
          | !(?!\$?[A-Z]{1,2}\$?\d+$|!*$)      # Sheet1!A1 or exclamation,
          | \#(?!L?\d+(?:$|[-#])|(?<=[a-z]\#)[a-z]) )  # repo#12 or Pool#swap""",
    re.VERBOSE,
)


def find_command_passwords(passage: Passage) -> Iterator[Finding]:
    for name, line in _COMMANDS.items() if passage.mentions(_COMMAND_CLUES) else ():
        for command in matches_at(passage.clues.get(f" {name.lower()} ", ()), line, passage.text):
            if not is_placeholder(command[1].partition("@")[0] or command[1]):
                yield Finding(kinds.PASSWORD, *command.span(1))


def find_positional_passwords(passage: Passage) -> Iterator[Finding]:
    for line in _PGPASS_LINE.finditer(passage.text):
        if look_of(line[1]) and not line[1].isdigit():
            yield Finding(kinds.PASSWORD, *line.span(1))
    for pair in matches_at(passage.places(_PAIR_CLUES), _PAIR_IN_CODE, passage.text):
        if look_of(pair["password"]) >= Look.LIKELY:
            yield Finding(kinds.PASSWORD, *pair.span("password"))
    for command in matches_at(passage.clues.get(" curl ", ()), _KEY_AS_USER, passage.text):
        if is_random(key := command[1]) and not (is_placeholder(key) or _ACCOUNT_ID.fullmatch(key)):
            yield Finding(kinds.TOKEN, *command.span(1))


def find_pins(passage: Passage) -> Iterator[Finding]:
    for pin in passage.matches_near(passage.places(_PIN_CLUES), _PIN, passage.lower, reach=80):
        may_be_a_verb = not pin["link"] and passage.text.startswith(_VERBS, pin.start())
        if not may_be_a_verb or _HAS_A_PIN.search(
            passage.spaced, max(pin.start() - 12, 0), pin.start()
        ):
            yield Finding(kinds.PASSWORD, *pin.span("pin"))


def find_bare_passwords(passage: Passage) -> Iterator[Finding]:
    """`Sunflower42!x` needs no label, in any language."""
    text = passage.text
    places = starts(_SYMBOL_IN_A_WORD, text) if any(map(text.__contains__, _SYMBOLS)) else []
    for word in passage.matches_near(places, _LONE_WORD, text):
        is_generated = _GENERATED.match(word[0]) and look_of(word[0]) is Look.UNMISTAKABLE
        if is_generated and word[0].isascii() and not (passage.is_sql or _in_a_url(passage, word)):
            yield Finding(kinds.PASSWORD, *word.span())


def _in_a_url(passage: Passage, word: re.Match[str]) -> bool:
    """There `#` and `%` are only punctuation."""
    return "://" in passage.text[max(0, word.start() - 300) : word.start()].rpartition(" ")[2]
