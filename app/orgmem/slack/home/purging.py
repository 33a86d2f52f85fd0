"""The question before a purge, and the receipt after it."""

from orgmem.slack.blocks import (
    Block,
    actions,
    bold,
    button,
    code,
    context,
    line,
    modal,
    paragraph,
    rich,
)
from orgmem.slack.home.position import HomeAction, Target
from orgmem.slack.visit import Visit


async def purge_modal(visit: Visit) -> Block:
    scope, key, revisions = Target.parse(visit.value)
    where = await (await visit.session()).read.label(scope)
    blocks = [
        paragraph(bold("Purge "), code(key), bold(f" from {where.name}?")),
        paragraph(
            f"This destroys its key and its content in {_counted(revisions)}, in pending cards "
            "and in my record of conversations. ",
            bold("It cannot be undone."),
        ),
        context("The audit list keeps who did what and when, without the key or the value."),
        actions(button("Purge for good", HomeAction.PURGE, visit.value, "danger")),
    ]
    return modal("Purge", blocks)


async def purge(visit: Visit) -> None:
    scope, key, revision = Target.parse(visit.value)
    receipt = await (await visit.session()).purge(key, scope, expect_revision=revision)
    headline = paragraph(bold(f"✅ Purged {_counted(receipt.revisions)} from {receipt.where.name}"))
    remains = (line(f"• {each}") for each in receipt.may_remain)
    await visit.replace([headline, rich(line("Copies may remain in:"), *remains)])


def _counted(revisions: int) -> str:
    return f"{revisions:,} revision{'' if revisions == 1 else 's'}"
