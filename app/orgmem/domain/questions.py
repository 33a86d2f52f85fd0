"""A question that memory could not answer, and that someone chose to put to the team."""

import re
from datetime import timedelta

from pydantic import AwareDatetime

from orgmem.domain.keys import fold_key
from orgmem.domain.people import Actor
from orgmem.domain.records import Record
from orgmem.domain.scopes import Scope

QUESTION_LIFETIME = timedelta(days=90)
_BEFORE_THE_NAME = re.compile(r"(?:(?:what|which|who)(?:_is|_are|_?s)_)?(?:(?:our|the)_)?")


class Question(Record):
    id: str
    scope: Scope  # who sees it, and where its answer goes
    text: str
    askers: tuple[Actor, ...]
    asked_at: AwareDatetime
    answered: bool = False  # and so kept only until its askers are told

    def asks_for(self, key: str) -> bool:
        """Only where that is sure: "what is our VAT number?" asks for `vat_number` and no other."""
        asked, named = (_BEFORE_THE_NAME.sub("", fold_key(x), count=1) for x in (self.text, key))
        return asked == named
