"""Cuts facts out of a reading. A value is a stretch of the message, and is never reworded."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from orgmem.assistant.reader import edits
from orgmem.assistant.reader.lexicon import ENDINGS, PART_OF, SILENT, WORDS
from orgmem.assistant.reader.linker import key_for
from orgmem.assistant.reader.reading import Reading, Role, Span, Token, read, tokens_of
from orgmem.domain.chains import chain_named, key_on_chain, split_chain
from orgmem.domain.keys import MAX_KEY_CHARS, fold_key

MAX_LINES = 50
KEY_WORDS = 4

_NAMES = (Role.NAME, Role.TERM)
_LINE = re.compile(r"\|?\s*([^:=|]{1,60}?)\s*(?::\s|=|\s[-–—]\s|\|)\s*([^|]+?)\s*\|?")
_FENCE = re.compile(
    r"```(?:(?:sql|json|ya?ml|bash|sh|python|js|text|graphql)?\r?\n)?(.*?)\r?\n?```", re.DOTALL
)
_TIE = re.compile(r"(?i)(?P<number> \d{1,3})? (?:is|are) (?P<code>(?=\w+ ?[<>!]?= |select\s))?")
_REMARK = re.compile(
    r"""(?i)(?<=\w)(?: (?:now|instead|from now on|these days)(?:,|$)"""
    r"""|, (?=it'?s |the rest |(?:\w+ ){0,4}(?:same|stays?|remains?|unchanged)\b))[^"`\n]*$"""
)
_PLEA = re.compile(
    r"(?i)[,.] (?:(?:please|pls|so|can you|could you) )?(?:keep|save|rem\w+ber|don'?t forget)\b"
    r"(?:.{0,8}| (?:it|this|that) \w+\W{0,3})$"
    r"|(?:,? (?:don['’]?t let (?:me|us) (?:forget|lose)|so (?:that )?i (?:don['’]?t|do not|can))"
    r"|, (?:it )?would be \w+ (?:if you|to (?:keep|save|remember)))\b[^\n\"”`]{0,40}$"
)
_AFTER_AN_ADDRESS = re.compile(r" (?<=\w{26} )\(((?:(?!\w{26})[^()])+)\)\W*$")
_NEGATION = re.compile(
    r"(?i)\b(?:(?:(?:do|must|should|can) ?)?not|(?:do|must|should|ca|wo)n['’]?t|never|avoid|stop)"
    r"(?: ever)? \Z"
)
_MORE_OF_A_NAME = re.compile(r" [A-Z][a-z]+\b")
_SHORT_FORM = re.compile(r"(?i)\b(?:inc|ltd|co|corp|etc|jr|[a-z]\.[a-z])$")
_IDLE = SILENT | WORDS["vague"]
_JOINING = _IDLE | WORDS["saving"]
_VERBS = WORDS["saving"] | WORDS["talk"] | WORDS["change"] | WORDS["editing"]
_STOPS = (".", "!", "?", "<line>")
_OPENING = {")": "(", ">": "<", "]": "["}
_UNSURE = 0.6  # the odds of the roles, below which they may have missed words
_LEADS = WORDS["saving"] | WORDS["courtesy"] | WORDS["talk"]


@dataclass(frozen=True)
class Fact:
    name: str = ""
    value: str = ""
    statement: str = ""  # the whole of it, if the value alone would not say it
    old: str = ""
    note: str = ""
    is_marked: bool = False  # quotes or a block show exactly where the value ends

    @property
    def whole(self) -> str:
        return self.statement or self.value

    @cached_property
    def shape(self) -> edits.Shape:
        return edits.Shape.of(self.value)

    def keys(self) -> Iterator[str]:
        """The best key first, then longer ones for when it is taken."""
        words = [token.word for token in tokens_of(self.whole[:200])]
        telling = [w for w in words if w[0] != "<" and w not in _IDLE and fold_key(w)]
        named = [word for word in key_for(self.name).split("_") if word != "the"]
        key = "_".join(named[:7]) or fold_key(" ".join(telling[:KEY_WORDS]))
        if self.statement and self.name:
            ending = next((ENDINGS[word] for word in words if word in ENDINGS), "")
            key = key if ending in key else f"{key}_{ending}"
        room = MAX_KEY_CHARS - 16
        key = (f"{key}_"[: room + 1].rpartition("_")[0] or key[:room]).strip("_") or "note"
        yield key
        yield from (fold_key(f"{key} {word[:15]}") for word in telling if word[:4] not in key)
        yield from (f"{key}_{number}" for number in range(2, 10_000))


def facts_in(reading: Reading) -> list[Fact]:
    """One for each name that has a value, in order."""
    groups: list[list[Span]] = [[]]
    for before, span in zip([None, *reading.spans], reading.spans, strict=False):
        roles = {Role.NAME if each.role in _NAMES else each.role for each in groups[-1]}
        is_apart = before and before.role in (Role.NONE, Role.NOTE)
        if is_apart and span.role in (*_NAMES, Role.VALUE, Role.FILLER) and _is_whole(roles):
            groups.append([])
        groups[-1].append(span)
    facts: list[Fact] = []
    for group in groups:
        fact, has_filler = _fact(reading, group), any(each.role is Role.FILLER for each in group)
        if not facts or (fact.value and (fact.name or fact.note)) or (fact.name and has_filler):
            facts.append(_on_its_chain(fact, facts[-1] if facts else None))
        else:  # a stray name or value is more of the fact before it
            facts[-1] = _fact(reading, [span for each in groups[len(facts) - 1 :] for span in each])
            break
    if any(fact.value for fact in facts[1:]) and not facts[0].value:
        del facts[0]  # it only leads up to the fact
    is_list = len(facts) == 1 and not facts[0].name and "\n" in facts[0].value
    return (is_list and "```" not in reading.text and _listed(facts[0].value)) or facts


def with_roles_mended(reading: Reading) -> Reading:
    """Puts right the tagger's mistakes that would lose words."""
    text = reading.text

    def role(span: Span) -> Role:
        # In a new fact, only "because" sets words aside.
        is_given = re.search(r"(?i)(?:cause|since)\s*$", text[: span.start][-12:])
        is_false = span.role is Role.OLD or (span.role is Role.REASON and not is_given)
        is_false &= reading.act in ("save", "state")
        is_false |= span.role is Role.WHERE and " else" in text[span.start : span.end + 5]
        if span.role is Role.NOTE and reading.act == "set" and "<address>" not in reading.words:
            is_false = reading.span_odds < _UNSURE / 2
        return Role.VALUE if is_false else span.role

    spans = [span._replace(role=role(span)) for span in reading.spans]
    if bracket := _AFTER_AN_ADDRESS.search(text, max(len(text) - 300, 0)):
        cut = bracket.start()
        spans = [Span(r, text[a : min(b, cut)], a, min(b, cut)) for r, _, a, b in spans if a < cut]
        spans.append(Span(Role.NOTE, bracket[1], cut + 1, len(text)))
    return replace(reading, spans=spans)


def unquoted(text: str) -> str:
    """What stands inside one pair of quotes or one code fence, or else the text."""
    tokens = tokens_of(text)
    if len(tokens) != 1:
        return text
    if tokens[0].word == "<code>" and (fenced := _FENCE.fullmatch(text)):
        return fenced[1]
    is_padded = text[0] == "«"
    return text if tokens[0].word != "<quote>" else text[1:-1].strip(" " * is_padded)


def _is_whole(roles: set[Role]) -> bool:
    return Role.NAME in roles and bool({Role.VALUE, Role.FILLER} & roles)


def _fact(reading: Reading, spans: Sequence[Span]) -> Fact:
    def cut(start: int, end: int) -> str:
        text = reading.text[start:end].strip().removeprefix(",").strip()
        return text + "." * bool(reading.text[end : end + 1] == "." and _has_a_stop(text))

    old, note = (next((s.text for s in spans if s.role is r), "") for r in (Role.OLD, Role.NOTE))
    if not (said := _said(reading, spans)):
        return Fact(old=unquoted(old))
    names = [span for span in said if span.role in _NAMES]
    values = [span for span in said if span.role is Role.VALUE]
    first, last = _start(reading, said[0].start), _end(reading, said[-1].end)
    negation = _NEGATION.search(reading.text, max(first - 30, 0), first)
    first = negation.start() if negation else first
    start, end = (values[0].start, values[-1].end) if values else (last, last)
    is_statement = first < said[0].start or _says_more(reading, said)
    if plea := _PLEA.search(reading.text, max(first, len(reading.text) - 100)):
        end, last = min(end, plea.start()), min(last, plea.start())
    address = next((t for t in reading.tokens if t.start == start and t.word == "<address>"), None)
    if address and "address" not in edits.sorts_in(reading.text[address.end : spans[-1].end]):
        end, note = address.end, _remark(reading, spans, address.end) or note
        is_statement = any(span.role is Role.FILLER and span.start < start for span in said)
        is_statement |= bool(negation)
        last = max(last, spans[-1].end) if note else last
        names = [span for span in names if span.start < start or reading.act != "set"] or names
    elif edits.is_exact(cut(start, end)) and said[-1].role is Role.VALUE:
        note = note or reading.text[end:last].strip(" ,-(")
    elif values and not (is_statement or old) and (not names or names[0].start < start):
        names, end = [span for span in names if span.start < start], last  # the rest is the value
    elif reading.act != "set":
        is_statement |= bool(values) and (last > said[-1].end or len(values) > 1)
    tie = _TIE.match(reading.text, names[0].end) if names else None
    is_pasted = tie and "\n" in reading.text[tie.end() : last]  # lines after "X is"
    name = _name(reading, names[:1] if is_pasted else names)
    if tie and not old and (is_pasted or tie["code"] is not None or not (values or is_statement)):
        start, end = tie.end(), max(end, len(reading.text.rstrip(". ")))
        is_statement, note = False, ""
    if tie and tie["number"] and start < tie.end() < end:  # "signer 2 is Bo"
        name, start = name + tie["number"], tie.end()
    typed = cut(start, spans[-1].end if _runs_on(reading, spans, start, end) else end)
    typed = _REMARK.split(typed)[0] if reading.act == "set" and len(typed) < 200 else typed
    value = bare if edits.is_exact(bare := typed.strip("*_<>")) else unquoted(typed)
    statement = cut(first, last) if is_statement or not value else ""
    fact = Fact(name, value, statement, unquoted(old), note, value != typed or "\n" in value)
    return _with_its_address_alone(fact)


def _has_a_stop(text: str) -> bool:
    """Whether a full stop after it is its own: it is several sentences, or ends as "Inc" does."""
    return bool("\n" in text or _SHORT_FORM.search(text[-8:]) or re.search(r"\. (?<=\w\w..)", text))


def _runs_on(reading: Reading, spans: Sequence[Span], start: int, end: int) -> bool:
    """The end of pasted lines belongs to the value, whatever it looks like."""
    pasted = reading.text[start:end]
    return "\n" in pasted and pasted[-1] not in '`"”' and spans[-1].end == len(reading.text)


def _said(reading: Reading, spans: Sequence[Span]) -> list[Span]:
    """The spans of the fact itself. What leads up to a colon is no part of it."""
    said = [span for span in spans if span.role in (*_NAMES, Role.VALUE, Role.FILLER)]
    colon = reading.text.rfind(": ", 0, said[-1].start) if said else -1
    later = [span for span in said if span.start > colon]
    return later if {Role.NAME, Role.VALUE} <= {span.role for span in later} else said


def _name(reading: Reading, names: Sequence[Span]) -> str:
    if not names:
        return "" if reading.first(Role.NAME) else _name_unmarked(reading)
    name = " ".join(unquoted(span.text) for span in names)
    if names[0].role is Role.TERM:
        return f"{fold_key(name)}_definition"
    is_run_on = not any(
        s.start == names[-1].end + 1 and s.role is Role.VALUE for s in reading.spans
    )
    if is_run_on and (more := _MORE_OF_A_NAME.match(reading.text, names[-1].end)):
        name += more[0] if name.rpartition(" ")[2].istitle() else ""
    for before in reversed(_unmarked(reading, names[0].start - 1)[-KEY_WORDS:]):
        is_proper = before.text.istitle() and name.istitle() and before.word not in PART_OF
        is_verb = before.word in _VERBS or (
            reading.act == "save" and not (before.start or is_proper)
        )
        is_idle = before.word in _IDLE - {"bot"} or not before.word.isalpha()
        # A word that no list has is most likely the name of something.
        if is_verb or is_idle or (before.word in PART_OF and reading.span_odds > _UNSURE / 2):
            break
        name = f"{before.text} {name}"
    return name


def _name_unmarked(reading: Reading) -> str:
    """An address or a link is named by the words around it."""
    if reading.act == "set" or not any(t.word in ("<address>", "<url>") for t in reading.tokens):
        return ""
    words = (t.text for t in reading.tokens if t.word.isalpha() and t.word not in _IDLE | _LEADS)
    return " ".join(islice(words, KEY_WORDS))


def _with_its_address_alone(fact: Fact) -> Fact:
    """So that it can be copied. The words around it become the note."""
    if not (fact.statement and fact.shape.is_exact and fact.shape.sorts == {"address"}):
        return fact
    note = fact.statement.replace(fact.value, "this address")
    name = fact.name or next(Fact(value=fact.statement.replace(fact.value, "")).keys())
    name = re.sub(r"(?i)^pays?[ _](?=\w)", "", name)  # "we pay Acme at" names Acme
    return replace(fact, name=f"{name} address", statement="", note=note)


def _remark(reading: Reading, spans: Sequence[Span], start: int) -> str:
    """All that follows an address, which is never part of it, unless that is its name or thanks."""
    after = [span for span in spans if span.end > start]
    if any(span.role in (*_NAMES, Role.OLD, Role.REASON, Role.WHERE) for span in after[:2]):
        return ""
    tokens = [token for token in reading.tokens if start <= token.start < spans[-1].end]
    ends = [t.end for t in tokens if t.word[1:] and t.word not in {*_IDLE, *_LEADS, "<emoji>"}]
    remark = _PLEA.sub("", reading.text[start : spans[-1].end]) if ends else ""
    remark = re.sub(r"(?i)[ ,.]+(?:thanks|thx|please|pls)\W*$", "", remark).strip(" ,.-*`")
    return remark[1:-1] if re.fullmatch(r"\([^()]*\)", remark) else remark


def _says_more(reading: Reading, said: Sequence[Span]) -> bool:
    """Whether more than "is" or "means" ties the name to the value."""
    if any(span.role is Role.FILLER and span.text.lower() not in ("is", "are") for span in said):
        return True
    if reading.act == "set" or len(said) < 2 or said[0].role not in _NAMES:
        return False
    gap = reading.text[said[0].end : said[1].start].lower()
    return bool(re.search(r"(?<![-=])[<>]", gap) or set(re.findall(r"[a-z]{3,}", gap)) - _JOINING)


# A long value beats a clipped one, so these take in words that the tagger passed over.


def _start(reading: Reading, start: int) -> int:
    if reading.act != "set" and reading.span_odds < _UNSURE:
        for token in reversed(_unmarked(reading, start - 1)):
            is_verb = reading.act == "save" and not token.start
            if (
                token.word in {":", "-", ",", "so", "me", "says", "said", *_STOPS, *_LEADS}
                or is_verb
            ):
                break
            start = start if token.word in SILENT else token.start
    return start


def _end(reading: Reading, end: int) -> int:
    runs_on = reading.span_odds < _UNSURE and reading.text[end : end + 1] == " "
    idle = _IDLE - {"else", "everyone", "everything"}
    for token in _unmarked(reading, end + 1) if reading.act != "set" or runs_on else ():
        if token.word in {*_STOPS, *_LEADS - SILENT}:
            break
        is_next, kept = token.start == end + 1, reading.text[:end]
        idle = SILENT if is_next and token.word in ("and", "&") else idle  # "Bo and the team"
        is_idle = token.word in idle or token.text[0] in ":🙏🙂😊👍😅" or not token.word[1:]
        is_surname = is_next and token.text.istitle() and kept.rpartition(" ")[2].istitle()
        opening = _OPENING.get(token.text)
        closes = opening and kept.rfind(opening) > kept.rfind(token.text)
        end = token.end if is_surname or closes or not is_idle else end
    return end


def _unmarked(reading: Reading, near: int) -> list[Token]:
    """The tokens of the span with no role that touches this place."""
    spans = [s for s in reading.spans if s.role is Role.NONE and s.start <= near <= s.end]
    return [t for t in reading.tokens for span in spans[:1] if span.start <= t.start < span.end]


def _on_its_chain(fact: Fact, before: Fact | None) -> Fact:
    """`treasury on Optimism is A and on Polygon B` names two entries."""
    if "address" not in fact.shape.sorts:
        return fact
    subject, chain = split_chain(re.sub(r"(?i)^on ", "", fact.name))
    said = re.fullmatch(
        r"(?i)on (.+?)(?:,? ((?:starting|from|until|only) .*)|[,;] (.*))?", fact.note
    )
    if said and not chain and (chain := chain_named(said[1])):
        fact = replace(fact, note=said[2] or said[3] or "")
    elif subject and not re.search(r"(?i)\son\s", fact.name):
        return fact
    subject = subject or (split_chain(before.name)[0] if before else "")
    return replace(fact, name=key_on_chain(subject, chain)) if chain and subject else fact


def _listed(block: str) -> list[Fact]:
    """A fact for each line, or none unless every line is one."""
    lines = [edits.without_bullet(line).strip() for line in block.splitlines()]
    rule = next((at for at, line in enumerate(lines[:2]) if re.fullmatch(r"\|[-:| ]+", line)), -1)
    lines = [line for line in lines[rule + 1 :] if line]
    facts: list[Fact] = []
    for line in lines if len(lines) <= MAX_LINES else ():
        if (pair := _LINE.fullmatch(line)) and key_for(pair[1]):
            facts.append(Fact(pair[1], unquoted(pair[2])))
        else:
            facts += facts_in(read(line, "state"))
    return facts if all(fact.name and fact.whole for fact in facts) else []
