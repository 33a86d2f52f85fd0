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
from orgmem.slack.interaction import Interaction


async def purge_modal(interaction: Interaction) -> Block:
    scope, key, revisions = Target.parse(interaction.value)
    where = await (await interaction.session()).read.label(scope)
    blocks = [
        paragraph(bold("Purge "), code(key), bold(f" from {where.name}?")),
        paragraph(
            f"This destroys its key and its content in {_counted(revisions)}, in pending cards "
            "and in my record of conversations. ",
            bold("It cannot be undone."),
        ),
        context("The audit list keeps who did what and when, without the key or the value."),
        actions(button("Purge for good", HomeAction.PURGE, interaction.value, "danger")),
    ]
    return modal("Purge", blocks)


async def purge(interaction: Interaction) -> None:
    scope, key, revision = Target.parse(interaction.value)
    receipt = await (await interaction.session()).purge(key, scope, expect_revision=revision)
    headline = paragraph(bold(f"✅ Purged {_counted(receipt.revisions)} from {receipt.where.name}"))
    remains = (line(f"• {each}") for each in receipt.may_remain)
    await interaction.replace([headline, rich(line("Copies may remain in:"), *remains)])


def _counted(revisions: int) -> str:
    return f"{revisions:,} revision{'' if revisions == 1 else 's'}"
