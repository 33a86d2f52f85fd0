"""Only our own code may say that memory changed, so a model's word for it is never the last.

No list holds every wording. A plain claim is taken out, and wherever there may have been another,
the reply goes on to say what is so.
"""

import re


def pattern(source: str) -> re.Pattern[str]:
    """Ignores case. A space is any white space, and an apostrophe may be curly or left out."""
    source = source.replace(" ", r"\s++").replace("'", "['’]?")
    return re.compile(source, re.IGNORECASE | re.DOTALL)


_KEPT = r"(?:saved|stored|remembered|memori[sz]ed|noted|recorded|forgotten)"
_DONE = (
    rf"(?:{_KEPT}|logged|added|updated|changed|replaced|deleted|removed|erased|cleared|renamed"
    r"|restored|pinned|committed|written|set|put)"
)
_SOON = r"(?: (?:now|just|also|already|successfully|gone ahead and|went ahead and))*"
_WE_HAVE = rf"(?<!what\s)\b(?:i|we)(?:'ve| have)?{_SOON}"
_IS_DONE = (
    rf"(?:{_WE_HAVE}|(?:has|have|'s){_SOON} been{_SOON}|(?:is|are|'s) now|successfully) {_DONE}\b"
)
_MEMORY = r"\b(?:memory|entry)\b"

_CLAIM = pattern(
    rf"{_WE_HAVE} {_KEPT}(?: (?:it|that|this|the|y?our)\b|\W*$)"
    rf"|^(?=.*{_MEMORY}).*{_IS_DONE}"
    r"|\bi(?:'ll| will)(?: \w+){0,3}? (?:remember|keep (?:\w+ ){0,3}in mind)\b"
    rf"|^\W*(?:\w+(?: it)?, )?{_KEPT}(?:\W*$| (?:it|that|this|the|y?our|to)\b)"
)
_CHANGE = pattern(_IS_DONE)
_KEEPING = pattern(
    rf"\b{_KEPT}\b|\bmemory\b|guardad|gespeichert|enregistr|salvat|сохран|保存|记住|저장"
)
# A denial, a condition, or who did it earlier.
_NO_CLAIM = pattern(rf"\b(?:not|no|nothing|once|until|if)\b(?! problem)|n\Wt\b|{_DONE} by\b")
# A code block is passed over whole, since it may be a stored value.
_SENTENCE = re.compile(r"```(?s:.*?)```|(?:(?!```)[^.!?。\n]|[.!?](?=\S))+[.!?。]* *")
_ASKING = pattern(
    r"\W*(?:(?:please|(?:can|could|would|will) you) )*"
    r"(?:wh(?:at|o|en|ere|y|ich)|how|show|tell|give|list|explain|summari|write|draft)"
    r"|(?!.*(?:can|could|would|will) you).*[?？]\s*$"
)
_PLEASANTRY_WORDS = 3
_PLEASANTRY_BYTES = 24  # for scripts that are written without spaces


def without_claims(text: str) -> str:
    """The text less each sentence that plainly claims a change of memory."""
    return _SENTENCE.sub(lambda each: "" if _says(_CLAIM, each[0]) else each[0], text).strip()


def may_mislead(text: str, said: str, *, uses_entries: bool) -> bool:
    """Whether an answer to what was said could leave the person thinking that memory changed."""
    is_pleasantry = (
        len(said.split()) <= _PLEASANTRY_WORDS and len(said.encode()) <= _PLEASANTRY_BYTES
    )
    if not is_pleasantry and not _ASKING.match(said):
        return True  # after a statement, even "Got it" can be taken so
    # An answer that gives an entry has its own reason to speak of what is stored.
    cues = (_CHANGE,) if uses_entries else (_CHANGE, _KEEPING)
    return any(_says(cue, sentence) for sentence in _SENTENCE.findall(text) for cue in cues)


def _says(cue: re.Pattern[str], sentence: str) -> bool:
    if sentence.startswith("```") or not (found := cue.search(sentence)):
        return False
    # Only up to the cue: "I've saved it, so no need to repeat it" is a claim all the same.
    return not _NO_CLAIM.search(sentence, 0, found.end() + len(" by "))


_PASSING = pattern(
    r"\b(?:(?:just|only) (?:for|in) (?:this (?:thread|conversation|chat)|now)"
    r"|for this (?:thread|conversation|chat)"
    r"|(?:don't|do not|no need to) (?:save|store|remember) (?:this|that|it))\b"
)
_QUOTED = re.compile(r"""`[^`]+`|"[^"]*"|“[^“”]*”|(?<!\w)'[^']*'(?!\w)""")


def is_passing(text: str) -> bool:
    """Whether the person said that this is not for keeping."""
    return _PASSING.search(_QUOTED.sub("…", text)) is not None
