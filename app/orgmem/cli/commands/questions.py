"""Questions that people have put to the team because memory had no answer."""

from functools import partial
from typing import Annotated

from cyclopts import Parameter

from orgmem.cli.confirmation import decide
from orgmem.cli.json_output import show_json
from orgmem.cli.layout import table
from orgmem.cli.options import ASK, HERE, AsJson, AsWritten, Consent, Key, Where
from orgmem.cli.terminal import dim, green, key_style, show
from orgmem.domain.requests import Save
from orgmem.views.words import named, when

QuestionId = Annotated[str, Parameter(metavar="ID", help="As orgmem questions lists it.")]


async def questions(*, where: Where = HERE, as_json: AsJson = False) -> None:
    """People ask them with the Ask the team button."""
    async with where.session() as (session, scope):
        waiting = [each.question for each in await session.questions.open(scope)]
    if as_json:
        show_json([question.model_dump(mode="json") for question in waiting])
    elif waiting:
        rows = [
            (key_style(q.id), dim(when(q.asked_at)), named([a.name for a in q.askers]), q.text)
            for q in waiting
        ]
        show(*table(("id", "asked", "by", "question"), rows))
    else:
        show("No question is open.")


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
    show((green("✓ "), "Dismissed that question."))
