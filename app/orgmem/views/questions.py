"""Questions that were put to the team, and wait for an answer."""

from typing import TYPE_CHECKING

from orgmem.domain.policy import Permissions
from orgmem.views.entries import change_button
from orgmem.views.panels import Button, Do, Panel, Style
from orgmem.views.words import named, when

if TYPE_CHECKING:
    from orgmem.memory.questions import OpenQuestion

NO_QUESTIONS = Panel(
    title="No open questions",
    text="When memory has no answer, “Ask the team” puts the question here.",
)


def where_it_waits(asked: "OpenQuestion") -> str:
    return (
        f"That is now an open question in {asked.where.name}. It waits in my Home tab, under "
        "Questions, and nobody was notified. I'll tell you when someone saves an answer."
    )


def question_panel(asked: "OpenQuestion", permissions: Permissions | None = None) -> Panel:
    """With `permissions` it has buttons."""
    question = asked.question
    argument, buttons = f"{question.scope} {question.id}", []
    if permissions:
        buttons = [change_button(Do.ANSWER, "Answer", argument, permissions, Style.PRIMARY)]
        buttons += [Button(Do.DISMISS, "Dismiss", argument)] if asked.may_dismiss else []
    askers = named([asker.name for asker in question.askers])
    return Panel(
        title=question.text,
        small_print=(f"Asked by {askers}", when(question.asked_at)),
        buttons=tuple(buttons),
    )
