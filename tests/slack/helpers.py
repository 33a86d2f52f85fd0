import random
import string

from orgmem.domain.entries import MAX_VALUE_BYTES
from orgmem.domain.people import ActorKind, Door

WALLET = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"
OTHER_WALLET = "0xfB6916095ca1df60bB79Ce92cE3Ea74c37c5d359"


def full_size(unit):
    return (unit * MAX_VALUE_BYTES).encode()[:MAX_VALUE_BYTES].decode(errors="ignore")


def fake_token():
    return "ghp_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))


async def agent_of(bot, user):
    person = (await bot.org.member(user)).actor
    return bot.org.session(person.model_copy(update={"kind": ActorKind.AGENT, "door": Door.MCP}))
