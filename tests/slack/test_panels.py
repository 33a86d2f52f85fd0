"""Whatever a view holds, Slack accepts what is drawn of it."""

import random

from orgmem.slack.blocks import VIEW, paginate
from orgmem.slack.panels import draw_card, draw_in_full
from orgmem.views.diff import Diff
from orgmem.views.panels import Button, Caution, Do, Fact, Item, Panel, Tone
from tests.slack.helpers import WALLET
from tests.standins import blockkit

UNITS = ["word ", "other ", "\n", "\r\n", " ", '"', "🎉", "語", "<!channel>", "\u200b", WALLET]


def text(rng, most):
    units = rng.sample(UNITS, rng.randint(1, 4))
    return "x" + "".join(rng.choices(units, k=rng.choice([1, 5, most])))[:most]


def item(rng, number):
    old, new = text(rng, 2_500), text(rng, 2_500)
    removes = rng.random() < 0.3
    return Item(
        key=f"{number}_" + "k" * rng.choice([1, 60]),
        value=new,
        diff=Diff(old, new) if old != new and not removes else None,
        removes=removes,
        details=(text(rng, 1_000),),
        facts=tuple(Fact("Source", text(rng, 500)) for _ in range(rng.choice([0, 22]))),
    )


async def test_any_card_fits_one_message_and_names_its_deletes():
    rng = random.Random(1)
    for _ in range(8):
        panel = Panel(
            title="Save?",
            tone=Tone.QUESTION,
            items=tuple(item(rng, number) for number in range(rng.choice([1, 3, 14]))),
            cautions=(Caution(text(rng, 900), "key", text(rng, 900)),) * rng.choice([0, 6]),
            buttons=(Button(Do.CONFIRM, "Save", "id"),),
            proposal_id="id",
        )

        blocks = await draw_card(panel)

        blockkit.check_blocks(blocks)
        assert len(paginate(blocks)) == 1
        assert not blockkit.pings(blocks)
        assert all(each.key in blockkit.read(blocks) for each in panel.items if each.removes)
        blockkit.check_blocks(paginate(await draw_in_full(panel), VIEW)[0], "modal")
