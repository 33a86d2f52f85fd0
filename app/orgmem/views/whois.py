"""The verdict on an address, in words that nobody can take for a yes unless it is one."""

from dataclasses import replace

from orgmem.domain.addresses import find_attempts
from orgmem.domain.damage import is_lost
from orgmem.domain.whois import Holder, Verdict, Whois
from orgmem.views.changes import authors, evidence, note
from orgmem.views.entries import entry_item
from orgmem.views.panels import Caution, Fact, Item, Panel, Tone
from orgmem.views.words import named, preview, when

_VERDICTS = {
    Verdict.KNOWN: "This address is in memory",
    Verdict.FORMER: "This address is retired",
    Verdict.LOOK_ALIKE: "This address is not ours, but looks like one that is",
    Verdict.MALFORMED: "This is not a valid address",
    Verdict.UNKNOWN: "This address is not in any memory that I can use here",
}
_ADVICE = {
    Verdict.FORMER: "Don't send anything to it before you have checked why it was replaced.",
    Verdict.LOOK_ALIKE: "Don't send anything to it. It may be a typo, or made to deceive.",
    Verdict.UNKNOWN: "That says nothing about whether it is safe.",
}
_MOST_PLACES_NAMED = 10
_TONES = {Verdict.KNOWN: Tone.DONE, Verdict.UNKNOWN: Tone.PLAIN}


def whois_panel(whois: Whois) -> Panel:
    is_compared, (title, advice) = whois.difference is not None, _headline(whois)
    cautions = [Caution(whois.problem)] if whois.problem else []
    if is_compared:
        text = "This is the address that it resembles. The marks show where they differ."
        cautions.append(Caution(text, whois.keys[0], whois.difference or ""))
    looked = [f"Looked in {named(whois.looked_in, _MOST_PLACES_NAMED)}"] if whois.looked_in else []
    return Panel(
        title=f"{title}: {named(whois.keys)}" if whois.keys and not is_compared else title,
        tone=Tone.WARNING if whois.warnings else _TONES.get(whois.verdict, Tone.WARNING),
        text="\n".join((advice, *whois.warnings)),
        items=tuple(map(_holder_item, whois.holders)),
        cautions=tuple(cautions),
        small_print=(f"Asked about {whois.address}", *looked) if whois.address else (),
    )


def _headline(whois: Whois) -> tuple[str, str]:
    verdict = whois.verdict
    if verdict is Verdict.FORMER and not any(holder.ended for holder in whois.holders):
        return "This address is marked as not to be used", "Don't send anything to it."
    if verdict is Verdict.LOOK_ALIKE and all(holder.ended for holder in whois.holders):
        return "This address is not ours, but looks like one that was", _ADVICE[verdict]
    if whois.warnings:
        return "This address is stored, but with a warning", "Check this before you use it."
    if verdict is Verdict.UNKNOWN and whois.holders:
        return "This address is only mentioned in a note", _ADVICE[verdict]
    return _VERDICTS[verdict], _ADVICE.get(verdict, "")


def _holder_item(holder: Holder) -> Item:
    entry, ended = holder.entry, holder.ended
    is_long = preview(entry.value).endswith("…")
    inside = ["inside a longer value"] if is_long else []
    item = replace(
        entry_item(entry),
        value=holder.address if is_long else entry.value,
        details=(holder.where.name, *evidence(entry), *inside),
        facts=(*note(entry), *authors(entry)),
    )
    if ended is None:
        return item
    how = "Found lost" if is_lost(ended) else "Deleted" if ended.deleted else "Replaced"
    facts = (
        Fact(how, f"{when(ended.stamp.at)}, by {ended.stamp.who}"),
        *([Fact("Reason", ended.reason)] if ended.reason else []),
        *([Fact("It now holds", preview(holder.now.value))] if holder.now else []),
    )
    return replace(item, key=holder.key, facts=(*item.facts, *facts), who="", at=None)


def asks_whose(query: str) -> bool:
    """Such a search gets a verdict and no list, in which a near miss could pass for a hit."""
    return len(query.split()) == 1 and bool(find_attempts(query))
