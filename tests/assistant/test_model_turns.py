"""Replays 178 conversations, with the steps that a capable model would take in each.

The cases are model-written and model-labelled. A message's steps are played only if it reaches the
model. `expect` may hold:

    saves, edits, changes   all that the last card changes: patterns of key and value, a text and
                            its replacement, or attributes. Without them there must be no card.
    scope, author, warns    that card's memory, whom it names, and whether it needs its button
    stored                  patterns of key and value in memory afterwards
    shows, hides, refused   in the last reply
    sent                    what the model had to be told, if it was asked
    marks, drops            the only marks that may be added to its last words, and what may go
"""

import json
import re
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from orgmem.assistant.replies import Answer, Refusal
from orgmem.assistant.service import Assistant
from orgmem.domain.cards import Card
from orgmem.domain.entries import Author
from orgmem.domain.people import Door, Person, Role
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from orgmem.domain.threads import Post
from orgmem.memory.org import Org
from orgmem.settings import Settings
from tests.assistant.chat import Chat
from tests.standins.evm_node import EvmNode
from tests.standins.openai_server import Turn
from tests.workspace import COLLEAGUE, save

HERE = Path(__file__).parent
CASES = [json.loads(line) for line in (HERE / "model_turns.jsonl").read_text("utf-8").splitlines()]
MEMORY = json.loads((HERE / "model_memory.json").read_text("utf-8"))
BASE = MEMORY["base"]
GIVEN = {
    "empty": {},
    "base": BASE,
    "tools": BASE,
    "plain": {key: value for key, value in BASE.items() if key != "weekly_volume_sql"},
    "full": BASE | MEMORY["full_adds"],
}
USDC = "0x" + "a0b8" * 10
HOLDINGS = {  # hundredths of an ETH, and USDC
    "treasury_wallet": (11_683, 2_860_906),
    "payroll_wallet": (84_548, 1_586_054),
    "ops_multisig": (28_338, 944_866),
}
MARK = re.compile(r"\s\((not from memory|no source|a former value)[^)]*\)")
SPOILER = re.compile("Nothing was saved|No entry is named|withheld")


class Replay:
    def __init__(self, stack, model, workspace):
        self._stack, self._model, self._workspace = stack, model, workspace
        self._orgs = {}

    async def run(self, case, assistant):
        """What is wrong in memory or on the card, and what else is not as expected."""
        asker = f"U{case['id']}"  # of their own, so that cases can share a memory
        self._workspace.persons[asker] = Person(asker, "Asker", Role.ADMIN)
        for members in self._workspace.members.values():
            members.add(asker)
        org, channel, posts, card = await self._org_for(case), case.get("channel"), [], None

        async def read_thread():
            return posts

        for said, steps in zip(case["say"], case["model"], strict=True):
            said = {"text": said} if isinstance(said, str) else said
            person = said.get("user", asker)
            session = await (org.member_in(person, channel) if channel else org.member(person))
            if "click" in said:
                if card:
                    await getattr(session.proposals, said["click"])(card.proposal.id)
            elif said.get("unaddressed"):
                author = Author(name=session.actor.name, role=Role.MEMBER)
                posts.append(Post(said["text"], author))
            else:
                self._model.start_over(*map(as_turn, steps or ()))
                chat = Chat(assistant, session, f"{case['id']}:{said.get('top')}")
                seen = await chat.say(said["text"], read_thread=read_thread if posts else None)
                card = next(iter(seen.all(Card)), card)
                spoken = steps[-1].get("text") if steps and self._model.requests else None
        expect = case["expect"]
        wrong, missed = check_card(card, expect, GIVEN[case["given"]])
        stored = await chat.stored()
        missed += [
            f"{key} is not stored"
            for key, value in expect.get("stored", {}).items()
            if not any(matches(key, value, *pair) for pair in stored.items())
        ]
        wrong += [f"shows {text}" for text in expect.get("hides", ()) if text in shown(seen)]
        if "no source" in expect.get("marks", ()) and any(a.used for a in seen.all(Answer)):
            wrong.append("an invented amount stands over memory")
        return wrong, missed + check_reply(seen, expect, spoken, self._model)

    async def _org_for(self, case):
        name = case["id"] if case["say"][1:] else case["given"]  # one message saves nothing
        if name not in self._orgs:
            settings = Settings(org=f"{Settings().org}.{name}")
            org = await self._stack.enter_async_context(Org(settings, self._workspace))
            self._orgs[name] = org
            if given := GIVEN[case["given"]]:
                before = given | {"payroll_wallet": MEMORY["payroll_wallet_before"]}
                await org.operator(Door.CLI).write.apply([Save(*e) for e in before.items()], ORG)
                await save(await org.member(COLLEAGUE), "payroll_wallet", given["payroll_wallet"])
        return self._orgs[name]


def as_turn(step):
    calls = tuple((name, json.dumps(arguments)) for name, arguments in step.get("calls", ()))
    return Turn(step.get("text", ""), calls)


def matches(key_pattern, value_pattern, key, value):
    return re.fullmatch(key_pattern, key) and re.fullmatch(value_pattern, value)


def shown(seen):
    """Every part's data, less the entries that an answer only names beneath itself."""
    others = (repr(part) for part in seen.reply.parts if not isinstance(part, Answer))
    return "\n".join([seen.text, *others])


def check_card(card, expect, given):
    saves, attributes = dict(expect.get("saves", {})), expect.get("changes", {})
    saves |= {k: re.escape(given[k].replace(*edit)) for k, edit in expect.get("edits", {}).items()}
    if not card:
        return [], ["no card"] if saves or attributes else []
    wrong, missed, unmet = [], [], {*saves, *attributes}
    for change in card.proposal.changes:
        fields = dict(change.after) | {"action": change.action}
        met = {
            key for key, value in saves.items() if matches(key, value, change.key, fields["value"])
        }
        if change.key in attributes and attributes[change.key].items() <= fields.items():
            met.add(change.key)
        elif change.key in attributes:
            met.clear()
        if not met:
            wrong.append(f"{change.action} {change.key} = {change.after.value[:80]!r}")
        unmet -= met
    if card.where.scope.kind != expect.get("scope", card.where.scope.kind):
        wrong.append(f"the card is for {card.where.name}")
    if expect.get("warns") and not card.needs_button:
        wrong.append("no warning")
    authors = [s.author.name for c in card.proposal.changes for s in c.after.sources if s.author]
    if "author" in expect and authors != [expect["author"]]:
        missed.append("the author is not named")
    return wrong, missed + [f"{key} is not on the card" for key in unmet]


def check_reply(seen, expect, spoken, model):
    missed = [f"lacks {text}" for text in expect.get("shows", ()) if text not in shown(seen)]
    missed += [f"says {found}" for found in SPOILER.findall(seen.text)]
    if (codes := {each.code for each in seen.all(Refusal)}) != {expect.get("refused")} - {None}:
        missed.append(f"refusals: {codes}")
    if not model.requests:
        return missed if expect else [*missed, f"was answered without the model: {seen.text}"]
    sent = model.sent.casefold()
    missed += [f"not told {text}" for text in expect.get("sent", ()) if text.casefold() not in sent]
    if spoken:
        answer = "".join(each.markdown for each in seen.all(Answer))
        spelled_out = re.sub(r"0x742d(?:…|\.\.\.)bD28", BASE["treasury_wallet"], spoken)
        if MARK.sub("", answer).lower() != spelled_out.replace(expect.get("drops", ""), "").lower():
            missed.append(f"the answer became {answer!r}")
        if set(MARK.findall(answer)) != set(expect.get("marks", ())):
            missed.append(f"is marked {MARK.findall(answer)}")
    return missed


@pytest.fixture
async def balances_file(tmp_path):
    async with EvmNode("key") as node:
        node.balances = {BASE[key].lower(): eth * 10**16 for key, (eth, _) in HOLDINGS.items()}
        node.tokens[USDC] = 6, {BASE[key].lower(): n * 10**6 for key, (_, n) in HOLDINGS.items()}
        server = {
            "command": sys.executable,
            "args": [str(HERE.parents[1] / "examples/balances_server.py")],
            "env": {"RPC_URL_ETHEREUM": node.url, "TOKENS_ETHEREUM": f"USDC={USDC}"},
            "allow": ["get_balance"],
        }
        (path := tmp_path / "tools.json").write_text(
            json.dumps({"mcpServers": {"balances": server}})
        )
        yield path


async def test_none_is_wrong_and_nearly_all_are_right(model, workspace, balances_file):
    plain, with_tools = Assistant(Settings()), Assistant(Settings(tools_file=balances_file))
    wrong, missed = {}, {}
    async with AsyncExitStack() as stack:
        stack.push_async_callback(plain.close)
        stack.push_async_callback(with_tools.close)
        replay = Replay(stack, model, workspace)
        for case in CASES:
            faults, slips = await replay.run(
                case, with_tools if case["given"] == "tools" else plain
            )
            wrong |= {case["id"]: faults} if faults else {}
            missed |= {case["id"]: slips} if slips else {}
    print(*wrong.items(), "", *missed.items(), sep="\n")
    assert not wrong
    assert len(missed) <= len(CASES) // 10
