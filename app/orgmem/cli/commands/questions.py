"""Questions that people have put to the team because memory had no answer."""

from dataclasses import replace
from functools import partial
from typing import Annotated

from cyclopts import Parameter

from orgmem.cli.confirmation import decide
from orgmem.cli.drawing import draw_panel
from orgmem.cli.json_output import show_json
from orgmem.cli.options import ASK, HERE, AsJson, AsWritten, Consent, Key, Where
from orgmem.cli.terminal import done, show
from orgmem.domain.requests import Save
from orgmem.views.questions import NO_QUESTIONS, question_panel

QuestionId = Annotated[str, Parameter(metavar="ID", help="As orgmem questions lists it.")]


async def questions(*, where: Where = HERE, as_json: AsJson = False) -> None:
    """People ask them with the Ask the team button."""
    async with where.session() as (session, scope):
        waiting = await session.questions.open(scope)
    if as_json:
        show_json([each.question.model_dump(mode="json") for each in waiting])
        return
    for each in waiting:
        show(*draw_panel(replace(question_panel(each), preface=each.question.id)), "")
    show(*(() if waiting else draw_panel(NO_QUESTIONS)))


async def answer(
    question_id: QuestionId,
    key: Key,
    value: Annotated[str, Parameter(help="The answer.")],
    /,
    *,
    as_written: AsWritten = False,
    where: Where = HERE,
    consent: Consent = ASK,
) -> int:
    """Once it is saved, whoever asked is told."""
    request = Save(key, value, as_written=as_written)
    async with where.session() as (session, scope):
        await session.questions.get(question_id, scope)
        propose = partial(session.write.propose, [request], scope, question_id=question_id)
        return await decide(session, partial(propose, unseen=consent.yes), consent)


async def dismiss(question_id: QuestionId, /, *, where: Where = HERE) -> None:
    async with where.session() as (session, scope):
        await session.questions.dismiss(question_id, scope)
    show(done("Dismissed that question."))
