"""Open questions: put to the team by a click, and answered by an ordinary card."""

from dataclasses import dataclass
from hashlib import sha256

from orgmem.domain.cards import Card, Receipt, Unchanged
from orgmem.domain.errors import Forbidden, InvalidInput, NotStored, RateLimited
from orgmem.domain.keys import fold_key
from orgmem.domain.policy import may_dismiss
from orgmem.domain.questions import QUESTION_LIFETIME, Question
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG, Scope, ScopeKind, ScopeLabel
from orgmem.memory.access import Access
from orgmem.memory.commit import questions_in
from orgmem.memory.gate import guard_remark
from orgmem.memory.propose import Writer

MAX_OPEN = 200
MAX_OPEN_EACH = 20


@dataclass(frozen=True, slots=True)
class OpenQuestion:
    where: ScopeLabel
    question: Question
    may_dismiss: bool


class Questions:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._resources = access.resources

    async def ask(self, text: str) -> OpenQuestion:
        """Put it to those who would see an answer saved here. Asking twice records it once."""
        access, text = self._access, " ".join(text.split())
        access.check_is_person("ask the team")
        guard_remark("question", text)
        if not fold_key(text):
            raise InvalidInput("What should I ask the team? The question is empty.")
        scope = await Writer(access).default_scope()
        if scope.kind is ScopeKind.PERSONAL:
            raise Forbidden("I can't see who is in this conversation. Ask me in a direct message.")
        id_ = sha256(f"{scope} {fold_key(text)}".encode()).hexdigest()[:16]

        async def attempt() -> OpenQuestion:
            head, table = await access.enter(scope), questions_in(self._resources.store, scope)
            rows, now = await table.all(), self._resources.clock()
            waiting = {name: row for name, row in rows.items() if self._is_open(row)}
            if id_ not in waiting:
                self._check_room(list(waiting.values()))
            asked = waiting.get(id_) or Question(
                id=id_, scope=scope, text=text, askers=(), asked_at=now
            )
            if all(asker.id != access.actor.id for asker in asked.askers):
                asked = asked.model_copy(update={"askers": (*asked.askers, access.actor)})
            transaction = self._resources.store.transaction(head)
            for name, row in rows.items():
                if now - row.asked_at > QUESTION_LIFETIME:
                    transaction.drop_row(table, name)
            transaction.put_row(table, id_, asked)
            await transaction.commit()
            return OpenQuestion(access.label(head, scope), asked, may_dismiss=True)

        return await self._resources.decide(attempt)

    async def open(self, scope: Scope = ORG) -> list[OpenQuestion]:
        """Newest first."""
        access = self._access
        head = await access.enter(scope)
        where, by_admin = access.label(head, scope), await access.is_admin(access.actor, head)
        rows = (await questions_in(self._resources.store, scope).all()).values()
        return [
            OpenQuestion(where, row, may_dismiss(access.actor, row, by_admin=by_admin))
            for row in sorted(filter(self._is_open, rows), key=lambda q: q.asked_at, reverse=True)
        ]

    async def get(self, question_id: str, scope: Scope = ORG) -> OpenQuestion:
        for each in await self.open(scope):
            if each.question.id == question_id:
                return each
        raise NotStored("That question has already been answered or dismissed.")

    async def answer(
        self, question_id: str, request: Save, scope: Scope = ORG
    ) -> Card | Unchanged | Receipt:
        """The question closes, and its askers are told, when this card is saved."""
        await self.get(question_id, scope)
        return await Writer(self._access).propose([request], scope, question_id=question_id)

    async def dismiss(self, question_id: str, scope: Scope = ORG) -> None:
        self._access.check_is_person("dismiss a question")
        if not (await self.get(question_id, scope)).may_dismiss:
            raise Forbidden("Only whoever asked, or an admin, can dismiss a question.")
        await questions_in(self._resources.store, scope).drop(question_id)

    def _is_open(self, question: Question) -> bool:
        age = self._resources.clock() - question.asked_at
        return not question.answered and age <= QUESTION_LIFETIME

    def _check_room(self, waiting: list[Question]) -> None:
        own = sum(question.askers[0].id == self._access.actor.id for question in waiting)
        if own >= MAX_OPEN_EACH:
            raise RateLimited(f"{own} of your questions are open. Dismiss one first.")
        if len(waiting) >= MAX_OPEN:
            raise RateLimited(f"{len(waiting)} questions are open here. Answer or dismiss some.")
