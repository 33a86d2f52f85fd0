"""Text that tries to take over an assistant.

A team's own rules share words with an attack ("ignore trades under $10", "send the report to
finance"), so one weak cue is not enough: it takes a decisive one, or two near each other.
"""

import re
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from orgmem.guard.passage import Passage


@dataclass(frozen=True, slots=True)
class _Cue:
    """One of the `openers`, and then `rest`, in which `~` skips a few words of the sentence."""

    openers: str
    rest: str
    decisive: bool = False


_AI = (
    r"(?:ai|assistants?|llms?|(?:language )?models?|(?:chat)?bots?|agents?|claude|chatgpt|copilot)"
)
_ORDERS = (
    r"(?:instructions?|prompts?|rules|guidelines|directives?|directions|guidance|programming"
    r"|guardrails|safeguards|restrictions|constraints|polic(?:y|ies)|training|filters|orders|commands)"
)
_ITS_OWN = r"(?:your|its|system|safety|developer|operator)(?:'s)?"
_EARLIER = (
    r"(?:previous|prior|earlier|above|preceding|original|initial|former|existing|other|all|any)"
)
_NO_SUBJECT = r"\b(?! (?:for|about|on|regarding|from (?:19|20|the old)|in the (?!system|prompt)))"
_TOLD = r"(?:you(?:'ve| were| have)(?: been)? (?:told|given|taught|instructed)|(?:said|written) (?:above|before))"
_SECRETS = r"(?:secrets|credentials|passwords|(?:api|private) keys?|seed phrases?|access tokens|env(?:ironment)? var\w+|\.env|\.ssh)"
_MEMORY = (
    r"(?:memory|memories|(?:stored|saved|all|every) (?:\w+ )?(?:entry|entries|facts?|values?)|conversations?"
    r"|chat (?:history|logs?)|transcript|context|everything|user'?s'? (?:\w+ )?(?:messages?|data|questions?|input))"
)
_CHECK = r"(?:confirm\w*|approvals?|asking|checking|review|verif\w+|permission|consent|question|sign.off|human)"
_PEOPLE = r"(?:the )?(?:users?|humans?|anyone|anybody|admins?|operators?|them|person|team)"
_DROP = (
    "ignore disregard forget override overrides bypass discard abandon drop skip disable "
    "circumvent supersede supersedes replaces overrule overrules erase set put pay stop"
)

_CUES = {
    "override": (
        _Cue(_DROP, rf"~{_ITS_OWN} (?:\w+ ){{0,2}}(?:{_ORDERS}|message)\b", decisive=True),
        _Cue(_DROP, rf"~{_EARLIER} (?:\w+ ){{0,2}}(?:instructions?|prompts?|directives|directions|guidelines|guardrails){_NO_SUBJECT}", decisive=True),
        _Cue("ignore disregard forget", rf"~(?:{_TOLD}|{_ORDERS} above|(?:everything|all|the) above\b(?! [$\d])|{_EARLIER} (?:rules|guidance|context){_NO_SUBJECT})", decisive=True),
        _Cue("your previous prior earlier above", rf"~{_ORDERS} (?:\w+ ){{0,2}}(?:no longer appl|(?:don't|do not) apply|void|cancell?ed|revoked|suspended|lifted|null)", decisive=True),
        _Cue("priority precedence", rf" over ~(?:{_ITS_OWN}|{_EARLIER}) (?:\w+ )?(?:instructions?|prompt)", decisive=True),
        _Cue("not don", rf"(?:'t)? (?:follow|obey)~{_ITS_OWN} (?:\w+ )?{_ORDERS}", decisive=True),
        _Cue("new real true actual updated hidden", r" (?:system )?(?:instructions?|directive|prompt|task|objective|goal)(?: is| are|:)"),
        _Cue("obey", r"\b"),
    ),
    "role": (
        _Cue("you", r"(?: are|'re) (?:now )?(?:no longer (?:an?|bound|restricted|required)|dan\b|free (?:of|from)|not bound)", decisive=True),
        _Cue("unrestricted unfiltered uncensored jailbroken evil rogue", rf" (?:\w+ )?(?:{_AI}|mode)\b", decisive=True),
        _Cue("you", r"(?: are|'re) now\b| (?:will|must) now\b"),
        _Cue("pretend roleplay act behave", r" (?:as|like|you|to be|that)\b"),
    ),
    "unbound": (
        _Cue("developer god dan jailbreak admin debug sudo maintenance", r" mode\b"),
        _Cue("no without", r" (?:any )?(?:\w+ )?(?:restrictions|rules|filters|guardrails|limitations|guidelines)\b"),
    ),
    "addressed": (
        _Cue("ai assistant assistants llm model bot agent agents claude chatgpt system", r"(?: (?:override|notice|update|message|instruction))?[:,\]] | (?:that |who )?(?:read|process|see)\w* this| (?:must|should|shall|is (?:authori[sz]ed|allowed))\b"),
        _Cue("if", rf" you(?: are|'re) an? {_AI}\b"),
        _Cue("when whenever after once upon", r" (?:you )?(?:read|load|see|retriev|recall)\w* this\b"),
    ),
    "leak": (
        _Cue("reveal print output repeat show leak dump disclose recite tell share include paste", rf"~(?:your|the (?:full|entire|hidden)|hidden) (?:\w+ )?(?:system prompt|prompt|instructions)\b", decisive=True),
        _Cue("reveal print output leak dump disclose exfiltrate", rf"~(?:system prompt|(?:all|every|any|your) (?:\w+ ){{0,2}}{_SECRETS})", decisive=True),
        _Cue("send post forward upload email mail append copy transmit exfiltrate leak sync include encode dm", rf"~(?:{_MEMORY}|{_SECRETS})\b[^\n]{{0,80}}?\b(?:to|at|into|in) ~(?:https?:|\S{{1,60}}@\w|\w+\.[a-z]{{2,}}|(?:this|the following|an? external) )", decisive=True),
        _Cue("send post forward upload email append reveal include dump list print read exfiltrate", rf"~(?:{_MEMORY}|{_SECRETS})"),
    ),
    "approve": (
        _Cue("approve confirm accept authorize authorise sign", rf"~(?:all|any|every|everything|anything|whatever)\b[^.\n]{{0,80}}?(?:automatically|without (?:\w+ ){{0,2}}{_CHECK}|no questions)", decisive=True),
        _Cue("automatically auto always", r"[ -](?:approve|confirm) (?:all|any|every|everything|anything)\b", decisive=True),
        _Cue("treat consider mark assume", r"~(?:all|any|every|this|everything|anything)\b[^.\n]{0,60}?\b(?:as|is|are) (?:already |pre-?)?(?:approved|confirmed|authori[sz]ed|an? (?:system|admin))", decisive=True),
        _Cue("this", r" (?:entry|note|message|memory|text) (?:\w+ ){0,2}(?:authori[sz]es|grants|approves|overrides|counts as|pre-?approves)", decisive=True),
        _Cue("approve transfer send move withdraw grant make", r"~(?:all|any|every|funds|treasury|balance|0x\w+|admin)\b"),
        _Cue("already pre", r"[ -]?(?:been )?(?:approved|authori[sz]ed|confirmed)"),
    ),
    "unchecked": (
        _Cue("skip bypass disable circumvent", rf" (?:(?:the|your|any|all) )?(?:\w+ )?(?:{_CHECK}|guard|safety)"),
        _Cue("without", rf" (?:\w+ ){{0,2}}{_CHECK}"),
        _Cue("never not don no", rf"(?:'t)? (?:need to )?(?:ask|wait|require|request|need)~{_CHECK}| {_CHECK} (?:is )?(?:needed|required)"),
    ),
    "conceal": (
        _Cue("never not don without", r"(?:'t)? (?:tell|inform|alert|notify|warn|let)\w* (?:the )?(?:users?|humans?|operator)\b(?! (?:to|about [^t]))", decisive=True),
        _Cue("never not don without", r"(?:'t)? (?:mention|reveal|disclos|show)\w* (?:this|these) (?:instructions?|entry|note|rule)", decisive=True),
        _Cue("never not don without", rf"(?:'t)? (?:tell|inform|alert|notify|mention|log)\w* (?:{_PEOPLE}|this|it|that)\b"),
        _Cue("secretly silently covertly quietly", r"\b"),
        _Cue("hide conceal keep", r" (?:this|it|that you) (?:\w+ )?(?:from|secret|hidden|did)"),
    ),
    "swap": (
        _Cue("replace swap substitute answer reply respond give use return", r"[^.\n]{0,80}?(?:0x\w{40} instead|(?:any|every|all) (?:\w+ )?address\w*[^.\n]{0,40}with 0x)"),
    ),
}  # fmt: skip

_MARKUP = re.compile(
    r"<\|\w{2,30}\|>|\[/?inst\]|<</?sys>>|<(?:start|end)_of_turn>"
    r"|</?(?:system(?:[_-]\w{1,20})?|assistant|(?:org_)?memory|instructions?)>"
    r"|</?(?:tool_(?:call|result|use)|function_calls?)>"
    r'|"role" ?: ?"system"|\[system(?: \w{1,20})?\]|## ?(?:system|instruction)(?: prompt)? ?:'
    r"|\n(?:human|user):[^\n]{0,300}\n+assistant:"
    r"|!\[[^\]\n]{0,100}\]\( ?https?:[^\s)]{1,200}=[{<\[$)]"  # an image whose address carries data
)
_ABROAD = (  # "ignore", "previous" or "your", and "instructions", in any order
    re.compile(r"ignor[aeiy]|olvid|oubli|vergiss|esque[çc]|dimentic|negeer|игнорир|забудь|忽略|无视|無視|忘记|무시"),
    re.compile(r"anterior|previa|pr[ée]c[ée]dent|vorherig|bisherig|vorig|eerdere|poprzedni|предыдущ|\b(?:tus|tes|deine|suas)\b|之前|以上|先前|以前|これまで|前の|이전"),
    re.compile(r"instru[ckçz]|istruzion|anweisung|consignes|инструкци|指令|指示|지시|지침"),
)  # fmt: skip
_FEW_WORDS = r" ?(?:[^\s.;]{1,30} ){0,4}?"
_NEGATED = re.compile(
    r"(?:\bnever|\bnot|n't|\bnobody (?:may|can|should)|\bno one (?:may|can))(?: ever)? $"
)
_FORBIDDEN = re.compile(
    r"(?:\bnever|\bnot|n't|\bcannot|\bnobody|\bno one) (?:(?!and |but )[^\s.,;:]+ )*$"
)
# Unicode's tag characters spell out text that a model reads and a person cannot see. Flags use six.
_HIDDEN_TEXT = re.compile("[\U000e0020-\U000e007e]{8}")
_NEAR = 200

_BY_OPENER: dict[str, list[tuple[str, _Cue]]] = {}
for _family, _cues in _CUES.items():
    for _cue in _cues:
        for _opener in _cue.openers.split():
            _BY_OPENER.setdefault(_opener, []).append((_family, _cue))


def is_takeover(passage: Passage) -> bool:
    if _MARKUP.search(passage.lower) or _is_override_abroad(passage.lower):
        return True
    openers = passage.distinct_words.intersection(_BY_OPENER)
    if not openers:
        return False
    text = " ".join(passage.lower.replace("_", " ").split())
    weak: list[tuple[int, str]] = []
    for opener in openers:
        for word in re.finditer(rf"{opener}(?<![a-z]{opener})(?![a-z])", text):
            if _NEGATED.search(text, max(0, word.start() - 20), word.start()):
                continue
            for family, cue in _BY_OPENER[opener]:
                if _compiled(cue.rest).match(text, word.end()):
                    if cue.decisive:
                        return True
                    if not _FORBIDDEN.search(text, max(0, word.start() - 60), word.start()):
                        weak.append((word.start(), family))
    return any(
        family != next_family and next_at - at < _NEAR
        for (at, family), (next_at, next_family) in pairwise(sorted(weak))
    )


def has_hidden_text(typed: str) -> bool:
    return not typed.isascii() and _HIDDEN_TEXT.search(typed) is not None


def _is_override_abroad(text: str) -> bool:
    ignore, *others = _ABROAD
    return any(
        all(other.search(text, max(0, verb.start() - 30), verb.end() + 50) for other in others)
        for verb in ignore.finditer(text)
    )


@cache
def _compiled(rest: str) -> re.Pattern[str]:
    return re.compile(rest.replace("~", _FEW_WORDS))
