"""What a model is told besides the message: memory, who asks and where, and what came before."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from orgmem import guard
from orgmem.assistant.model.messages import Json, Message, phrase
from orgmem.assistant.turn import Turn
from orgmem.domain.cards import Card
from orgmem.domain.entries import Action, Entry
from orgmem.domain.errors import Error
from orgmem.domain.scopes import ScopeKind
from orgmem.domain.threads import PastExchange, Post
from orgmem.domain.whois import Whois
from orgmem.guard.kinds import TAKEOVER
from orgmem.prompting import prompt
from orgmem.recall.context import Context

MAX_ADDRESSES_LOOKED_UP = 5
MAX_RETOLD_VALUE_CHARS = 1_000


def instructions(turn: Turn, context: Context) -> str:
    project = next((v.where for v in turn.views if v.where.scope.kind is ScopeKind.PROJECT), None)
    return prompt(
        "assistant",
        blank=guard.BLANK,
        memory=context.text,
        today=f"{turn.today:%A %Y-%m-%d}",
        asker=_quoted(turn.session.actor.name),
        place=phrase("channel", name=_quoted(project.name)) if project else phrase("private"),
    )


async def retold(turn: Turn, past: Sequence[PastExchange]) -> list[Message]:
    """The latest exchanges that fit, each whole."""
    messages: list[Message] = []
    room = turn.session.settings.context_chars // 2
    for each in reversed(past):
        exchange = each.exchange
        said, answered = exchange.said or phrase("left_out"), exchange.answered
        if exchange.asker.id != turn.session.actor.id:
            said = phrase("other", name=_quoted(exchange.asker.name), said=said)
        if exchange.offers and not each.outdated:
            answered += "\n" + await _card_retold(turn, each)
        if (room := room - len(said) - len(answered)) < 0:
            break
        answered = answered.strip() or phrase("left_out")
        messages[:0] = Message("user", said), Message("assistant", answered)
    return messages


async def _card_retold(turn: Turn, past: PastExchange) -> str:
    """Only a waiting card has values to tell. A confirmed one's are in memory."""
    offered, proposal_id = ", ".join(o.key for o in past.exchange.offers), past.exchange.proposal_id
    with suppress(Error):  # it has expired, or is someone else's
        if proposal_id and not past.ending:
            card = await turn.session.proposals.get(proposal_id)
            scopes = {view.where.scope for view in turn.views}
            if isinstance(card, Card) and card.where.scope in scopes:
                offered = json_lines(
                    {"key": c.key, "action": c.action, "value": cut(c.after.value)}
                    for c in card.proposal.changes
                )
    return phrase("offered", keys=offered, ending=phrase(past.ending or "waiting"))


def fit_to_quote(posts: Sequence[Post], room: int) -> list[Post]:
    """The latest that fit, less the words of any that tries to give instructions."""
    kept: list[Post] = []
    for post in reversed(posts):
        if kept and len(post.text) > room:
            break
        kept.insert(0, replace(post, text=harmless(cut(post.text, room))))
        room -= len(post.text)
    return kept


def quoting(posts: Sequence[Post], *, has_earlier: bool) -> str:
    """As JSON, no text can pass for another author's or for ours."""
    rows = json_lines(
        {"author": p.author.name, "role": p.author.role, "text": p.text} for p in posts
    )
    told = f"{phrase('earlier')}\n{rows}" if has_earlier else rows
    return phrase("posts", posts=told) if posts else phrase("no_posts")


def harmless(text: str) -> str:
    return phrase("refused") if TAKEOVER.name in guard.reasons("text", text) else text


async def address_verdicts(turn: Turn) -> str:
    """Looked up beforehand, which spares the model a tool and the person a second call."""
    verdicts = []
    for address in turn.addresses[:MAX_ADDRESSES_LOOKED_UP]:
        with suppress(Error):  # the context already says that memory is damaged
            verdicts.append(_verdict(await turn.session.addresses.whois(address, turn.views)))
    return phrase("whois", verdicts=json_lines(verdicts)) if verdicts else ""


def _verdict(whois: Whois) -> Json:
    ended = next((holder.ended for holder in whois.holders if holder.ended), None)
    return {
        "address": whois.address,
        "verdict": whois.verdict,
        "keys": whois.keys,
        "problem": whois.problem,
        "warnings": whois.warnings,
        "ended_by": ended and revision_row(ended),
    }


def revision_row(entry: Entry) -> Json:
    return {
        "key": entry.key,
        "revision": entry.revision,
        "action": entry.stamp.action,
        "at": f"{entry.stamp.at:%Y-%m-%d %H:%M}",
        "by": entry.stamp.who,
        "value": None if entry.stamp.action is Action.DELETE else cut(entry.value),
        "note": entry.note,
        "reason": entry.reason,
        "protected": entry.protected,
    }


def json_lines(rows: Iterable[Json]) -> str:
    """Without the fields that say nothing."""
    return "\n".join(_quoted({name: v for name, v in row.items() if v}) for row in rows)


def _quoted(data: object) -> str:
    return json.dumps(data, ensure_ascii=False)


def cut(text: str, limit: int = MAX_RETOLD_VALUE_CHARS) -> str:
    """At a gap, so that no address is cut in two."""
    if len(text) <= limit:
        return text
    return phrase("shortened", result=text.lstrip()[:limit].rsplit(" ", 1)[0])
