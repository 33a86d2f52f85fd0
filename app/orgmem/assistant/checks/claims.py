"""Only our own code may say that memory changed, so a model's word for it is never the last.

No list holds every wording. A plain claim is taken out, and wherever there may have been another,
the reply goes on to say what is so. After a request to read, far less counts as a claim.
"""

import re

from orgmem.assistant.checks.identifiers import CODE_BLOCK
from orgmem.assistant.checks.requests import only_reads, pattern, tells

_SAVED = r"saved|stored|remembered|memori[sz]ed"
_KEPT = rf"(?:{_SAVED}|noted|recorded|forgotten)"
_DONE = (
    rf"(?:{_KEPT}|logged|added|updated|changed|replaced|deleted|removed|erased|cleared|renamed"
    r"|restored|pinned|protected|committed|written|set|put)"
)
_SOON = r"(?: (?:now|just|also|already|successfully|gone ahead and|went ahead and))*"
_I_HAVE = rf"(?<!what\s)\bi(?:'ve| have)?{_SOON}"
_WE_HAVE = rf"(?<!what\s)\b(?:i|we)(?:'ve| have)?{_SOON}"
_IS_DONE = (
    rf"(?:{_WE_HAVE}|(?:has|have|'s){_SOON} been{_SOON}|(?:is|are|'s) now|successfully) {_DONE}\b"
)
_OF_MEMORY = r"^(?=.*\b(?:memory|entry)\b)"
_OBJECT = r"(?: (?:it|that|this|the|y?our)\b|\W*$)"

_I_DID = (
    rf"{_I_HAVE} (?:{_SAVED}){_OBJECT}|{_OF_MEMORY}.*{_I_HAVE} {_DONE}\b"
    r"|\bi(?:'ll| will)(?: \w+){0,3}? (?:remember(?! to\b)|keep (?:\w+ ){0,3}in mind)\b"
)
_OWN_CLAIM = pattern(_I_DID)
_CLAIM = pattern(
    rf"{_I_DID}|{_WE_HAVE} {_KEPT}{_OBJECT}|{_OF_MEMORY}.*{_IS_DONE}"
    rf"|^\W*(?:\w+(?: it)?, )?{_KEPT}(?:{_OBJECT}| to\b)"
)
_CHANGE_OF_KEY = pattern(
    rf"{_I_HAVE} {_DONE} (?:\w+ ){{0,2}}`\w+`|`\w+` {_IS_DONE}|^\W*{_KEPT}{_OBJECT}"
)
_CHANGED = (
    rf"{_IS_DONE}|^\W*{_DONE}\b|guardad|actualizad|eliminad|gespeichert|aktualisiert|gelöscht"
    r"|enregistr|mis à jour|salvat|сохран|обновл|保存|记住|已更新|저장"
)
_CHANGE = pattern(_CHANGED)
_KEEPING = pattern(rf"{_CHANGED}|\b{_KEPT}\b")
# A denial, a condition, or who did it earlier.
_NO_CLAIM = pattern(
    r"\b(?:not|no|nothing|none|neither|once|until|if|nicht|nichts|keine?|nada|pas)\b(?! problem)"
    rf"|n\Wt\b|{_DONE} (?:by|on)\b"
)
# Code and quoted drafts are passed over whole: they may be a stored value, or another's words.
_VERBATIM = ("```", ">")
_CLAUSE = re.compile(
    rf"(?s:{CODE_BLOCK})|(?m:^>.*)"
    r"|(?:(?!```|, (?:and|but) |; )[^.!?。\n]|[.!?](?=\S)){1,1000}"
    r"(?:[.!?。]+ *|, (?:and|but) |; )?"
)
_DECLINES = pattern(r"(?:sorry\W+)?i (?:can't|cannot|won't|don't|have no)")
_HAS_SUBSTANCE = re.compile(r"```|https?://|\n\s*(?:[-*|>]|\d+\.)|(?s:.{240})")


def without_claims(text: str, said: str) -> str:
    """An answer to what was said, less each clause that plainly claims a change of memory."""
    claim = _OWN_CLAIM if only_reads(said) else _CLAIM
    kept = _CLAUSE.sub(lambda each: "" if _says(claim, each[0]) else each[0], text).strip()
    return kept if kept == text else re.sub(r"(?:, and|, but|;)$", ".", kept)


def may_mislead(text: str, said: str, *, uses_entries: bool) -> bool:
    """Whether an answer to what was said could leave the person thinking that memory changed."""
    has_substance = uses_entries or _HAS_SUBSTANCE.search(text) or _DECLINES.match(text)
    if only_reads(said):
        return _any_says(_CHANGE_OF_KEY if has_substance else _KEEPING, text)
    # After a statement, even "Got it" can be taken so.
    return (tells(said) and "```" not in text) or not has_substance or speaks_of_change(text)


def speaks_of_change(text: str) -> bool:
    return _any_says(_CHANGE, text)


def _any_says(cue: re.Pattern[str], text: str) -> bool:
    return any(_says(cue, clause) for clause in _CLAUSE.findall(text))


def _says(cue: re.Pattern[str], clause: str) -> bool:
    if clause.startswith(_VERBATIM) or not (found := cue.search(clause)):
        return False
    # Only up to the cue: "I've saved it, so no need to repeat it" is a claim all the same.
    return not _NO_CLAIM.search(clause, 0, found.end() + len(" by "))
