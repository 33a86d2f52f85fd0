"""A question that memory could not answer, and that someone chose to put to the team."""

from datetime import timedelta

from pydantic import AwareDatetime

from orgmem.domain.people import Actor
from orgmem.domain.records import Record
from orgmem.domain.scopes import Scope

QUESTION_LIFETIME = timedelta(days=90)


class Question(Record):
    id: str
    scope: Scope  # who sees it, and where its answer goes
    text: str
    askers: tuple[Actor, ...]
    asked_at: AwareDatetime
    answered: bool = False  # and so kept only until its askers are told
