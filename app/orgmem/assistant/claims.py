"""Finds a model's claims to have changed memory. Only our own code may say that it was."""

import re

from orgmem.assistant.grammar.wording import pattern

_DONE = (
    r"(?:saved|stored|remembered|memori[sz]ed|noted|recorded|logged|added|updated|changed|replaced"
    r"|deleted|removed|erased|forgotten|cleared|renamed|restored|pinned|committed|written)"
)
_SOON = r"(?: (?:now|just|also|already|successfully|gone ahead and|went ahead and))*"
_CLAIMS = (
    rf"\bi(?:'ve| have)?{_SOON} (?:{_DONE}|set|put|(?:made|taken) (?:a|the|that) "
    rf"(?:note|change))\b",
    r"\bi(?:'ll| will| am going to)(?: \w+){0,3}? (?:remember|keep (?:\w+ ){0,3}in mind)\b",
    r"\bi(?:'ll| will) (?:save|store|note|update|delete|remove)\b(?!.{0,80}\b(?:if|once)\b)",
    rf"\b(?:(?:has|have|'s){_SOON} been{_SOON}|(?:is|are|'s) now|successfully) {_DONE}\b(?! by\b)",
    r"\b(?:is|are|'s) now (?:in|part of) (?:\w+ )?memory|\bmemory (?:is )?updated\b",
    rf"\bconsider (?:it|that) (?:{_DONE}|done)",
    r"^\W*(?:(?:ok(?:ay)?|got it|sure|great|alright|\w+ and)\W+)?"
    rf"(?:{_DONE}|(?:all )?done|all set)(?:\s*(?:[^\w\s:*]|$)| (?:it|that|this|the|y?our|to)\b)",
    r"\b(?:he|queda) (?:guardado|actualizado|eliminado)|\bhabe\b.{0,80}\bgespeichert",
    r"\bj'ai (?:bien )?(?:enregistré|supprimé|noté)",
    r"(?:保存|更新|削除)しました|已(?:保存|记住|更新|删除)",
)
_CLAIM = pattern("|".join(_CLAIMS))
_HINT = pattern(rf"\b{_DONE}\b")
_DENIAL = pattern(r"\b(?:not|no|nothing|never|once|until|if|after|by)\b|n\Wt\b")
_SENTENCE = re.compile(r"```(?s:.*?)```|(?:(?!```)[^.!?。\n]|[.!?](?=\S))+[.!?。]*\s*")
_QUESTION = pattern(
    r"\W*(?:wh(?:at|o|en|ere|y|ich)|how|show|tell|give|list|explain|summari)"
    r"|(?!(?:can|could|would|will) you).*\?"
)


def without_claims(text: str, said: str) -> tuple[str, bool]:
    """The text less each sentence that claims a change, and whether it may have implied one."""
    kept = _SENTENCE.sub(lambda sentence: "" if _is_claim(sentence[0]) else sentence[0], text)
    # After a statement or a request, any talk of saving is about that.
    hinted = not _QUESTION.match(said) and any(
        _HINT.search(sentence) and not _DENIAL.search(sentence)
        for sentence in _SENTENCE.findall(kept)
    )
    return kept.strip(), hinted or kept != text


def _is_claim(sentence: str) -> bool:
    # A code block may be a stored value, and has to stay as it is.
    return not sentence.startswith("```") and _CLAIM.search(sentence) is not None
