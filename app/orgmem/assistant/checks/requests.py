"""What a message plainly asks of the model. These only temper what is done with its answer."""

import re


def pattern(source: str) -> re.Pattern[str]:
    """Ignores case. A space is any white space, and an apostrophe may be curly or left out."""
    source = source.replace(" ", r"\s++").replace("'", "['’]?")
    return re.compile(source, re.IGNORECASE | re.DOTALL)


_LEAD_IN = r"\W*(?:(?:please|pls|hey|hi|ok|okay|so|and|also|now|(?:can|could|would|will) you),? )*"
_QUESTION_WORD = r"wh(?:at|o|en|ere|y|ich|ose)|how\b"
_ASKS = pattern(rf"{_LEAD_IN}(?:{_QUESTION_WORD})|\W*[¿]")
_READS = pattern(
    rf"{_LEAD_IN}(?:{_QUESTION_WORD}|(?:show|tell|give|list|explain|summari[sz]e|write|draft|walk"
    r"|link me|compare|review|find|check|look|open|describe|translate|help|calculate|search|read"
    r"|remind me (?:wh\w+|how|of)|make (?:me )?an?"
    r"|i (?:need|want|'d like) (?:an?|the|to (?:know|see))"
    r"|mu[eé]strame|dame|dime|explica\w*|zeig\w*|erkl[aä]r\w*|liste|gib|montre\w*|donne\w*)\b)"
)
_TO_KEEP = (
    r"\b(?:save|store|remember|keep|record|note|after all|guard[ae]\w*|recuerd\w+|speicher\w*"
    r"|merk\w*|enregistr\w+|retiens)\b|记住|保存|覚え|запомни|сохрани"
)
_KEEPS = pattern(_TO_KEEP)
_CHANGES = pattern(
    rf"{_LEAD_IN}(?:{_TO_KEEP}|(?:update|change|set|add|remove|delete|forget|drop|rename"
    r"|replace|put|pin|protect|restore|undo|make (?:the|our))\b)"
)
_STATES = pattern(
    r"^\W*(?:we|our|the|i|my|it|that|this|fyi|btw|actually|yes|no)\b|\b(?:is|are|now)\b"
)
_POINTS_AT_THREAD = pattern(
    r"\b(?:(?:this|the) (?:thread|discussion)|(?:messages?|said|from|the) above|tl;?dr|catch me up"
    r"|(?:we|they) (?:just )?(?:decided|agreed|discussed)(?: on)? (?:here|above)"
    r"|just (?:said|gave|posted|shared|wrote|sent)|(?:este|el) hilo|diese[mn] thread)\b"
)
_GREETS = pattern(r"\W*(?:hi|hello|hey|thanks?|thx|cheers|good \w+|bye|gracias|danke|merci)\b")
_SENTENCE_GAP = re.compile(r"(?<=[.!?;？。])\s+|\n+")
_MAX_GREETING_WORDS = 4
_GIST_CHARS = 1_000


def _gist(said: str) -> str:
    """What is asked stands before or after whatever was pasted."""
    half = _GIST_CHARS // 2
    return said if len(said) <= _GIST_CHARS else f"{said[:half]}\n{said[-half:]}"


def only_reads(said: str) -> bool:
    """Whether it asks to be told or shown something, and for no change."""
    sentences = _sentences(said)
    if any(map(_CHANGES.match, sentences)):
        return False
    is_greeting = len(said.split()) <= _MAX_GREETING_WORDS and _GREETS.match(_gist(said))
    return bool(is_greeting) or any(_READS.match(each) or _is_question(each) for each in sentences)


def tells(said: str) -> bool:
    """Whether it states something, or asks for a change."""
    return any(_CHANGES.match(each) or _STATES.search(each) for each in _sentences(said))


def awaits_words(said: str) -> bool:
    """Whether some part of it is a question that a card would not answer."""
    sentences = [each for each in _sentences(said) if not _CHANGES.match(each)]
    is_one_of_several = len(_sentences(said)) > 1 or "," in said
    return any(
        _READS.match(each) or (is_one_of_several and _is_question(each)) for each in sentences
    )


def is_one_question(said: str) -> bool:
    return len(_sentences(said)) == 1 and _ASKS.match(_gist(said)) is not None


def asks_to_keep(said: str) -> bool:
    return _KEEPS.search(_gist(said)) is not None


def points_at_thread(said: str) -> bool:
    return _POINTS_AT_THREAD.search(_gist(said)) is not None


def _sentences(said: str) -> list[str]:
    return _SENTENCE_GAP.split(_gist(said).strip())


def _is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？"))
