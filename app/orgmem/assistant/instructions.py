"""Carries out requests to change something. A change to an entry always ends in a card."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from orgmem import guard
from orgmem.assistant import guidance, intents
from orgmem.assistant.interpreter import interpret
from orgmem.assistant.interpreter.message import STATING
from orgmem.assistant.reader.edits import date_in
from orgmem.assistant.reader.linker import key_for
from orgmem.assistant.reader.reading import read
from orgmem.assistant.replies import Reply, Text
from orgmem.assistant.turn import RECENT, Turn
from orgmem.domain.cards import AwaitingApproval, Card, Receipt
from orgmem.domain.entries import Source, SourceKind
from orgmem.domain.errors import GuardRefusal, InvalidInput, NotStored, ProposalGone
from orgmem.domain.proposals import Ending
from orgmem.domain.requests import Request, Restore, Save
from orgmem.domain.scopes import ORG, Scope, ScopeKind
from orgmem.domain.threads import Post
from orgmem.views.questions import where_it_waits

_BARELY_A_FACT = 0.05  # odds
_CARDS_SHOWN = 5
_CARDS_TRIED = 20  # in looking for the last change to undo
_SMALL_TALK = ("thanks", "greet", "yes", "no")
_STARTING = re.compile(r"(?i)\b(?:starting|from|as of|effective|after)\b")
_AGREED = re.compile(r"(?i)\b(?:agreed?|decided|decision|settled|final|let'?s go with)\b")


async def carry_out(turn: Turn, instruction: intents.Instruction) -> Reply:  # noqa: C901
    session = turn.session
    match instruction:
        case intents.Remember(saves):
            return _timed(saves, await offer(turn, saves, await _scope_for_new(turn, instruction)))
        case intents.RememberThat():
            return await _remember_that(turn, instruction)
        case intents.Edit(requests):
            scope = await _scope_for_edit(turn, instruction)
            return _timed(requests, await offer(turn, requests, scope))
        case intents.Amend(proposal_id, request):
            _check_nothing_is_blank(turn, [request])
            return Reply((await session.proposals.edit(proposal_id, [request]),), proposal_id)
        case intents.HandOver(key, person):
            scope = await _scope_for_edit(turn, intents.Edit((Save(key),), scope=instruction.scope))
            owner = await session.people.owner_named(person, scope)
            return await offer(turn, [Save(key, owner=owner)], scope)
        case intents.Promote(key):
            return await _promote(turn, key)
        case intents.Settle(yes):
            return await _settle(turn, yes)
        case intents.Undo():
            return await _undo(turn)
        case intents.ShowPending():
            cards = (await session.aside().proposals.pending())[:_CARDS_SHOWN]
            return Reply(tuple(cards) or (Text("No card is waiting for you."),), is_private=True)
        case intents.Follow(on):
            await session.admin.set_following(on)
            verb = "will post" if on else "will no longer post"
            text = Text(f"I {verb} here when an address or a protected entry changes.")
            return Reply((text,), is_private=True)
        case intents.AskTeam(question):
            return Reply((Text(where_it_waits(await session.questions.ask(question))),))
        case intents.OpenConsole():
            link = await session.aside().console.sign_in_link()
            return Reply((Text(f"{link.url}\n{link.advice}"),), is_private=True, is_unrecorded=True)


async def offer(
    turn: Turn, requests: Sequence[Request], scope: Scope, *, by_assistant: bool = False
) -> Reply:
    """A new value's source is this message, unless it comes with its own."""
    _check_nothing_is_blank(turn, requests)
    sourced = [
        replace(each, sources=each.sources or turn.sources)
        if isinstance(each, Save) and each.value
        else each
        for each in requests
    ]
    private = scope.kind is ScopeKind.PERSONAL or scope not in (ORG, turn.session.place.project)
    session = turn.session.aside() if private else turn.session
    outcome = await session.write.propose(sourced, scope, by_assistant=by_assistant)
    return Reply((outcome,), is_private=private)


def _timed(requests: Sequence[Request], reply: Reply) -> Reply:
    """Nothing is ever saved for later, whatever its note says."""
    notes = (each.note or "" for each in requests if isinstance(each, Save) and each.value)
    is_dated = any(_STARTING.search(note) and date_in(note) for note in notes)
    text = "⚠ This takes effect as soon as it is saved. The date is only kept as a note."
    return reply.after(Text(text)) if is_dated else reply


def _check_nothing_is_blank(turn: Turn, requests: Sequence[Request]) -> None:
    if guard.BLANK in turn.text and any(isinstance(each, Save) for each in requests):
        raise GuardRefusal("Nothing is offered for saving from a message with a part blanked out.")


async def _scope_for_new(turn: Turn, remember: intents.Remember) -> Scope:
    holder = turn.holder(remember.saves[0].key)
    is_named = remember.scope or remember.channel
    if holder and holder.where.scope.kind is ScopeKind.PROJECT and not is_named:
        return holder.where.scope
    if is_named:
        return await turn.session.write.scope_for(remember.scope, remember.channel)
    sources = [source for save in remember.saves for source in save.sources]
    return await turn.session.write.scope_for_quote(sources)


async def _scope_for_edit(turn: Turn, edit: intents.Edit) -> Scope:
    first = edit.requests[0]
    if edit.scope or edit.channel:
        return await turn.session.write.scope_for(edit.scope, edit.channel)
    if holder := next(filter(None, (turn.holder(each.key) for each in edit.requests)), None):
        return holder.where.scope
    for view in turn.nearest_first:
        if first.key in view.snapshot.unreadable:
            return view.where.scope
    if isinstance(first, Restore):
        with suppress(NotStored):
            scopes = [view.where.scope for view in turn.nearest_first]
            return await turn.session.history.home_of(first.key, scopes)
    raise await turn.not_stored(first.key)


async def _promote(turn: Turn, key: str) -> Reply:
    holders = [view.where.scope for view in turn.views if key in view.snapshot.by_key]
    if not holders:
        raise await turn.not_stored(key)
    source = next((scope for scope in holders if scope != ORG), ORG)
    return Reply((await turn.session.write.promote(key, source),))


async def _remember_that(turn: Turn, that: intents.RememberThat) -> Reply:
    """Others' words only ever give a value: never where it goes, and never an order."""
    text, sources = await _pointed_at(turn, that)
    if guard.BLANK in text:
        raise GuardRefusal("That message held a secret, so it is not offered for saving.")
    read_as = await interpret(turn, text, "state")
    saves = read_as.saves if isinstance(read_as, intents.Remember) else ()
    if that.name:
        saves = (Save(key_for(that.name), saves[0].value if len(saves) == 1 else text),)
    if not saves:
        raise InvalidInput(guidance.SAY_WHAT)
    is_own = not (sources or that.scope or that.channel)
    where = read_as if is_own else that
    saves = tuple(replace(save, sources=sources) for save in saves)
    return await carry_out(turn, intents.Remember(saves, scope=where.scope, channel=where.channel))


async def _pointed_at(turn: Turn, that: intents.RememberThat) -> tuple[str, tuple[Source, ...]]:
    """The asker's own last message if it stated something, or else one from the thread."""
    past = [] if turn.forwarded or that.author else (await turn.past())[-1:]
    for exchange in (each.exchange for each in past):
        is_fact = that.name or read(exchange.said).odds_of(*STATING) > _BARELY_A_FACT
        is_own = exchange.asker.id == turn.session.actor.id
        if is_own and is_fact and _states_something(exchange.said, that):
            return exchange.said, ()
    posts = [
        post
        for post in await turn.posts()
        if that.author.casefold() in post.author.name.casefold()
        and _states_something(post.text, that)
    ]
    if not posts:
        whose = "The last message here was someone else's. " * any(
            each.exchange.asker.id != turn.session.actor.id for each in past
        )
        raise InvalidInput(whose + guidance.SAY_WHAT)
    post = max(reversed(posts), key=_worth_saving)
    reference = post.link or next((source.reference for source in turn.sources), "a message")
    return post.text.strip(), (
        Source(kind=SourceKind.SLACK, reference=reference, author=post.author),
    )


def _states_something(text: str, that: intents.RememberThat) -> bool:
    """With a name to save it under, even one word will do."""
    reading = read(text.strip())
    if text.rstrip().endswith("?") or not reading.tokens:
        return False
    if len(reading.tokens) == 1 and reading.act not in _SMALL_TALK:
        return bool(that.name) or not text.strip().isascii() or not text.strip().isalpha()
    return reading.odds_of(*_SMALL_TALK, "that", "delete", "get", "list") < 0.8


def _worth_saving(post: Post) -> int:
    """Coarse, so that the latest of several likely messages wins."""
    is_fact = read(post.text.strip()).odds_of(*STATING) > 0.5
    return is_fact + bool(_AGREED.search(post.text)) + bool(re.search(r"\d|://", post.text))


async def _settle(turn: Turn, yes: bool) -> Reply:
    proposals = turn.session.proposals
    latest = await turn.own_latest()
    if latest and latest.ending is Ending.REPLACED:
        return Reply(
            (Text("That card has changed since I offered it, so please use its buttons."),)
        )
    if latest and latest.ending is Ending.APPLIED and not yes and len(turn.text.split()) > 2:
        return await _undo(turn)  # "no, don't keep that", just too late
    card_id = latest.exchange.proposal_id if latest and latest.ending is None else None
    is_answerable = latest and (turn.session.place.is_private or not latest.exchange.private)
    card = await proposals.get(card_id) if card_id and is_answerable else None
    if not (latest and card_id and isinstance(card, Card)):
        waiting = await turn.session.aside().proposals.pending()
        if others := [each for each in waiting if each.proposal.proposer != turn.session.actor]:
            lead = Text("A typed answer cannot approve or decline. Press the button on the card.")
            return Reply((lead, *others[:_CARDS_SHOWN]), is_private=True)
        raise NotStored(
            "My last message to you had no card that is waiting, so nothing was changed. "
            "If it had choices, pick one. For an earlier card, use the buttons on it."
        )
    if turn.session.clock() - latest.exchange.at > RECENT:
        return Reply((Text("That card is from a while ago, so please use its buttons."),))
    if yes and card.needs_button:
        why = "has a warning" if card.warnings else "deletes something"
        return Reply((Text(f"That card {why}, so it needs its button. Nothing has changed."),))
    outcome = await (proposals.confirm if yes else proposals.cancel)(card_id)
    return Reply((outcome,), settles=card_id)


async def _undo(turn: Turn) -> Reply:
    """The asker's last change in this thread, or else their last one in this place."""
    proposals = turn.session.aside().proposals
    own = [*filter(None, [await turn.own_latest()]), *await turn.own_past()]
    here = (each.exchange.proposal_id for each in own)
    for proposal_id in [*filter(None, here), *await turn.offered_lately()][:_CARDS_TRIED]:
        with suppress(ProposalGone):
            last = await proposals.get(proposal_id)
            if isinstance(last, AwaitingApproval):
                lead = Text("Your last change still waits for approval. You can withdraw it here.")
                return Reply((lead, last), is_private=True)
            if isinstance(last, Receipt):
                is_private = last.where.scope not in [view.where.scope for view in turn.views]
                return Reply((await proposals.propose_undo(last.id),), is_private=is_private)
    raise NotStored(
        "I found no recent change of yours here to undo. To bring back an entry's earlier value, "
        "say: restore KEY."
    )
