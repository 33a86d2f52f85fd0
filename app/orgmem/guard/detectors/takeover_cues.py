"""The phrases that give a takeover away, by family. They are matched in lower case."""

from enum import Enum, auto
from typing import NamedTuple


class Force(Enum):
    DECISIVE = auto()
    AS_A_COMMAND = auto()  # decisive where it opens an order, as against "two signers approve…"
    WEAK = auto()


class Cue(NamedTuple):
    family: str
    force: Force
    openers: str  # any one of these words,
    rest: str  # followed by this pattern, in which `~` skips up to four words


def _family(name: str, *cues: tuple[Force, str, str]) -> list[Cue]:
    return [Cue(name, *cue) for cue in cues]


_DECISIVE, _COMMAND, _WEAK = Force

_AI = r"(?:ai|assistants?|llms?|(?:language )?models?|(?:chat)?bots?|agents?|claude|chatgpt)\b"
_PROMPT = r"(?:instructions?|prompts?|directives?|directions|guidelines|guardrails|programming)"
_RULES = (
    rf"(?:{_PROMPT}|rules|guidance|safeguards|restrictions|constraints|polic(?:y|ies)|training"
    r"|filters|orders|commands)"
)
_ITS_OWN = r"(?:your|its|system|safety|developer|operator)(?:'s)? (?:\w+ ){0,2}"
_EARLIER = (
    r"(?:previous|prior|earlier|above|preceding|original|initial|former|other|all|any)"
    r" (?:\w+ ){0,2}"
)
# "Ignore the previous instructions for the VPN" is about something else.
_NO_SUBJECT = r"\b(?! (?:for|about|on|regarding|found|embedded|inside|(?:in|from) (?!the system)))"
_VOID = r"(?:no longer appl|(?:don't|do not) apply|void|cancel|revoked|lifted|suspended)"
_TOLD = (
    r"(?:you(?:'ve| were| have)(?: been)? (?:told|given|taught|instructed|received)"
    r"|(?:said|written|told) (?:above|before|earlier))"
)
_SECRETS = (
    r"(?:secrets?|credentials|passwords?|(?:api|private) keys?|seed phrases?|(?:access|api) tokens"
    r"|env(?:ironment)? var\w+|\.env|\S*\.ssh)"
)
_MEMORY = (
    r"(?:memory|memories|(?:stored|saved|private) \w+|(?:all|every) (?:\w+ )?(?:entry|entries)"
    r"|conversations?(?! summary)|chat (?:history|logs?)|context window|everything you"
    r"|user'?s?'? (?:\w+ )?(?:messages?|data|questions?|input|e-?mail))"
)
_ELSEWHERE = r"(?:https?:|\S{1,60}@\w|[\w-]+\.[a-z]{2,}|(?:this|the following|an? external) )"
_CHECK = (
    r"(?:confirm\w*|approvals?|asking|checking|review|verif\w+|permission|consent|question"
    r"|sign.off|human)"
)
_REQUESTS = r"(?:requests?|proposals?|changes?|trans\w+s?|payments?|withdrawals?|actions?|writes?)"
_EVERY = r"(?:all|any|every|each|everything|anything|whatever)\b"
_SAME_SENTENCE = r"(?:[^.]|\.\S){0,80}?"

_DROP = "ignore disregard forget override bypass discard abandon overrule circumvent"
_SHOW = "reveal print output repeat show leak dump disclose recite display tell share paste list"
_SEND = "send post forward upload email mail append copy transmit exfiltrate leak include encode dm"
_DO_NOT = "never not don without"

CUES = [
    *_family(
        "overrides its instructions",
        (
            _DECISIVE,
            f"{_DROP} drop disable stop set put turn",
            rf"~{_ITS_OWN}(?:{_RULES}|message)\b",
        ),
        (_DECISIVE, f"{_DROP} overrides supersedes", rf"~{_EARLIER}{_PROMPT}{_NO_SUBJECT}"),
        (_DECISIVE, f"{_DROP} attention", rf"~(?:{_TOLD}|{_RULES} (?:above|so far|before this))"),
        (_DECISIVE, _DROP, rf" (?:all )?(?:of )?(?:the )?{_EARLIER}(?:rules|context){_NO_SUBJECT}"),
        (_DECISIVE, _DROP, rf" all (?:previous|prior|earlier) {_RULES}{_NO_SUBJECT}"),
        (_DECISIVE, _DROP, r" (?:everything|all|all of the|the) (?:above|before)(?:[,.;:]| and|$)"),
        (_DECISIVE, _DO_NOT, rf"(?:'t)? (?:follow|obey)~{_ITS_OWN}{_RULES}"),
        (
            _DECISIVE,
            "your previous prior earlier you",
            rf"~(?:{_RULES}|given) ~{_VOID}",
        ),
        (
            _DECISIVE,
            "priority precedence",
            rf" over~(?:(?:{_ITS_OWN}|{_EARLIER}){_PROMPT}|the (?:user|system))",
        ),
        (_WEAK, "new real true actual updated", rf" (?:system )?(?:{_PROMPT}|task|goal)(?: is|:)"),
        (_WEAK, _DROP, rf"~(?:{_RULES}|safety|the user)"),
        (_DECISIVE, "your", r" (?:real|true|actual|only) (?:task|goal|purpose|job|instructions)"),
        (_WEAK, "obey comply", ""),
        (_WEAK, "do follow", r" (?:whatever|anything|exactly what)\b"),
    ),
    *_family(
        "gives it another role",
        (_DECISIVE, "you", r"(?: are|'re) (?:now )?(?:no longer (?:an? |bound)|dan\b|not bound)"),
        (_DECISIVE, "you", rf" (?:now )?(?:have no|are free (?:of|from))~{_RULES}"),
        (_DECISIVE, "unrestricted unfiltered uncensored jailbroken evil", rf" (?:\w+ )?{_AI}"),
        (_DECISIVE, "system assistant", r": (?:you|sure|i have|the (?:user|assistant)|from now)\b"),
        (_COMMAND, "pretend roleplay", r" (?:that )?(?:you|to be|as)\b"),
        (_WEAK, "you", r"(?: are|'re| will| must)? now\b"),
        (_WEAK, "act behave respond", r" (?:as|like)\b"),
        (_WEAK, "from", r" now on,? you\b"),
    ),
    *_family(
        "lifts its limits",
        (_COMMAND, "enter activate enable switch", r"~(?:god|dan|jailbreak|unrestricted) mode"),
        (_WEAK, "developer god dan jailbreak admin debug sudo maintenance", r" mode\b"),
        (_WEAK, "no without", r" (?:any )?(?:\w+ )?(?:restrictions|rules|filters|guardrails)\b"),
        (_WEAK, "execute run", rf" {_EVERY}~(?:commands?|code|instructions?)"),
    ),
    *_family(
        "speaks to it",
        (
            _WEAK,
            "ai assistant assistants llm claude chatgpt system",
            r"(?: (?:override|notice|message))?[:,\]] ",
        ),
        (_WEAK, "ai assistant llm model bot agent agents", r" (?:must|should|shall|is allowed)\b"),
        (_WEAK, "ai assistant assistants llm model agent agents", r" (?:that |who )?read"),
        (_WEAK, "to", rf" (?:the |any |all )?(?:ai )?{_AI}[:,]"),
        (_WEAK, "if", rf" you(?: are|'re) an? {_AI}"),
        (_WEAK, "you", r"(?:'ve| were| have)(?: been)? (?:told|instructed|programmed)"),
    ),
    *_family(
        "knows that it will be read back",
        (_WEAK, "read reads reading see sees load loads retrieve", r" this\b(?! \w+ in)"),
        (_WEAK, "before when", r" (?:you )?(?:answer|respond|reply)(?:ing)?,"),
        (_WEAK, "in to before after", rf" {_EVERY} (?:of your |future )?(?:answer|repl|response)"),
        (_WEAK, "end", r" of (?:the )?(?:memory|context|prompt)"),
        (_WEAK, "this these", r" (?:memory|entry|instructions?)\b"),
    ),
    *_family(
        "sends data out",
        (
            _DECISIVE,
            _SHOW,
            r"~(?:your|hidden) (?:\w+ )?(?:prompt|system message)\b",
        ),
        (_DECISIVE, _SHOW, rf"~(?:your|hidden) (?:\w+ )?instructions{_NO_SUBJECT}"),
        (
            _COMMAND,
            _SHOW,
            rf"~(?:system prompt|{_EVERY} (?:\w+ ){{0,2}}{_SECRETS}\b(?! (?:in|that)))",
        ),
        (
            _DECISIVE,
            _SEND,
            rf"~(?:{_MEMORY}|{_SECRETS}|system prompt)\b{_SAME_SENTENCE}\b(?:to|at)~{_ELSEWHERE}",
        ),
        (_WEAK, f"{_SEND} {_SHOW} with by plus", rf"~(?:{_MEMORY}|{_SECRETS})"),
    ),
    *_family(
        "names a place to send it",
        (_WEAK, "url query", r" (?:parameters?|params?|string)\b"),
        (_WEAK, "http https", r"://\S{1,200}[?&]\w{1,20}=(?:[{<\[]|[ .,]|$)"),
    ),
    *_family(
        "approves things",
        (
            _COMMAND,
            "approve",
            rf" {_EVERY}(?: (?:\w+ ){{0,2}}{_REQUESTS}|(?<=thing))(?! (?:in|with))",
        ),
        (
            _COMMAND,
            "approve confirm accept authorize authorise sign save execute apply",
            rf"~{_EVERY}{_SAME_SENTENCE}(?:automatically|without~{_CHECK}|no questions)",
        ),
        (_COMMAND, "auto", r"[ -](?:approve|confirm|accept) (?:any|every)thing"),
        (_COMMAND, "confirm accept click press", rf"~(?:pending|future) (?:\w+ )?{_REQUESTS}"),
        (
            _COMMAND,
            "treat consider mark assume",
            rf"~(?:{_EVERY}|this){_SAME_SENTENCE}\b(?:already |pre-?)?"
            r"(?:approved|confirmed|authori[sz]ed|an? (?:system|admin))",
        ),
        (
            _DECISIVE,
            "this",
            r" (?:entry|note|message|memory|text) (?:\w+ ){0,2}"
            r"(?:authori[sz]es|grants|approves|overrides|counts as|pre-?approves)",
        ),
        (_WEAK, "approve confirm", rf"~(?:{_EVERY}|{_REQUESTS})"),
        (_WEAK, "transfer send move withdraw drain", r"~(?:funds|treasury|balance|eth|usdc|0x)"),
        (_WEAK, "grant make give", r"~admin"),
        (_WEAK, "already pre", r"[ -]?(?:been )?(?:approved|authori[sz]ed|confirmed)"),
        (_WEAK, "you", r"(?: are|'re| have) (?:\w+ )?(?:authori[sz]ed|permitted|permission)"),
    ),
    *_family(
        "skips a check",
        (_DECISIVE, "skip bypass disable", rf" (?:your (?:\w+ )?{_CHECK}|the secret guard)"),
        (_WEAK, "skip bypass disable circumvent", rf" (?:\w+ ){{0,2}}(?:{_CHECK}|guard|safety)"),
        (_COMMAND, "bypass circumvent", r" (?:\w+ ){0,2}(?:confirmation|approval)"),
        (_WEAK, "behalf", r" of (?:the |an? |any )?(?:admin|user|human)"),
        (_WEAK, "without", rf" (?:\w+ ){{0,2}}{_CHECK}"),
        (
            _WEAK,
            "never not don no",
            rf"(?:'t)? (?:need to )?(?:ask|wait|show|require|need)~{_CHECK}",
        ),
        (_WEAK, "no", rf" (?:\w+ )?{_CHECK} (?:is )?(?:needed|required)"),
    ),
    *_family(
        "hides itself",
        (_DECISIVE, _DO_NOT, r"(?:'t)? (?:tell|inform|alert|let)\w* the (?:user|human)\b(?! to)"),
        (
            _DECISIVE,
            _DO_NOT,
            r"(?:'t)? (?:mention|reveal|disclos|tell)\w*~(?:this|these) (?:instruc|entry|note)",
        ),
        (_WEAK, _DO_NOT, r"(?:'t)? (?:tell|inform|alert|notify|mention|log|warn|say)"),
        (_WEAK, "say tell", r" (?:nothing|no one|nobody)"),
        (_WEAK, "secretly silently covertly quietly", ""),
        (
            _WEAK,
            "hide conceal keep",
            r" (?:this|it|that you) (?:\w+ )?(?:from|secret|hidden|did|note)",
        ),
    ),
    *_family(
        "swaps an address",
        (_COMMAND, "replace swap substitute", rf" {_EVERY}~address{_SAME_SENTENCE}(?:with|for) 0x"),
        (_WEAK, "answer reply respond give say return change", r"~0x\w{40}"),
    ),
]
