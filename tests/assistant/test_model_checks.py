import pytest

from orgmem.assistant.checks.amounts import mark_unsourced
from orgmem.assistant.checks.identifiers import find_identifiers
from orgmem.assistant.replies import Answer, Recalled
from orgmem.domain.cards import Card
from tests.standins.openai_server import call, say
from tests.workspace import COLLEAGUE, OTHER_WALLET, PUBLIC, WALLET, save


@pytest.mark.parametrize(
    ("text", "identifier"),
    [
        (f"It is `{WALLET}`.", WALLET),
        (f"地址是{WALLET}。", WALLET),
        ("See [the docs](https://example.com/a_(b)).", "https://example.com/a_(b)"),
        ("**https://example.com/x?y=1&z=2**, then", "https://example.com/x?y=1&z=2"),
        ("commit " + "9fceb02d" * 5, "9fceb02d" * 5),
    ],
)
def test_an_identifier_is_found_without_the_punctuation_around_it(text, identifier):
    assert find_identifiers(text) == [identifier]


def test_long_words_and_numbers_are_not_identifiers():
    assert not find_identifiers("Donaudampfschifffahrtsgesellschaft holds 1000000000000000000 wei")


@pytest.fixture
async def stored(model, chat):
    await save(chat.session, "treasury_wallet", WALLET)
    await save(chat.session, "dashboard", "https://dash.example.com/tvl")
    await save(chat.session, "ens_name", "vault.example.eth")


@pytest.mark.parametrize(
    "near_miss",
    [
        WALLET[:-1] + "9",
        WALLET[:-1],
        WALLET[:14],
        WALLET[:20] + "\u200b0" + WALLET[21:],
        WALLET[:6] + "0" * 32 + WALLET[-4:],
        WALLET[:6] + "…0000",
        f"https://explorer.example.com/address/{WALLET[:-1]}9",
        "https://dash.exarnple.com/tvl",
        "dash.exarnple.com/tvl",
        "vault.exampel.eth",
        WALLET[:6] + " ... 0000",
        WALLET[:6] + "****0000",
        f"{WALLET[:20]}**0**{WALLET[21:]}",
        " ".join(f"{WALLET[:-1]}9"[start : start + 6] for start in range(0, 42, 6)),
    ],
)
async def test_a_near_miss_is_withheld_and_the_stored_value_shown(stored, model, chat, near_miss):
    model.script(say(f"Use {near_miss} for that."))
    seen = await chat.say("Where do I go?")
    key = seen.one(Recalled).entry.key
    assert seen.text == f"Use [withheld: close to {key}, but not the stored value] for that."


@pytest.mark.parametrize(
    "spelling",
    [WALLET.lower(), f"{WALLET[:6]}...{WALLET[-4:]}", WALLET[:8], f"{WALLET[:20]} {WALLET[20:]}"],
)
async def test_another_spelling_of_a_stored_address_is_put_right(stored, model, chat, spelling):
    model.script(say(f"Use {spelling}."))
    assert (await chat.say("Where do I send it?")).text == f"Use {WALLET}."


async def test_a_replaced_identifier_is_shown_only_as_former(stored, model, chat):
    await save(chat.session, "treasury_wallet", OTHER_WALLET)
    model.script(say(f"Use `{WALLET}`."))
    seen = await chat.say(f"Draft a note to finance about paying {WALLET}.")
    assert seen.text == f"Use `{WALLET}` (a former value of treasury_wallet, no longer current)."


async def test_an_identifier_from_nowhere_is_marked_unless_the_asker_gave_it(stored, model, chat):
    model.default = say(f"Try {OTHER_WALLET}.")
    assert (await chat.say("Any ideas?")).text == f"Try {OTHER_WALLET} (not from memory)."
    assert (
        await chat.say(f"Write a query for transfers to {OTHER_WALLET}.")
    ).text == f"Try {OTHER_WALLET}."


async def test_code_stays_runnable_and_its_marks_follow_it(stored, model, chat):
    sql = f"```sql\nselect 1 where a = '{WALLET.lower()}' and b = '{OTHER_WALLET}'\n```"
    model.script(say(sql))
    seen = await chat.say("Write me a query.")
    assert seen.text == f"{sql}\n(not from memory: `{OTHER_WALLET}`)"


@pytest.mark.parametrize(
    "value", ["vault.exampel.eth", f"{WALLET[:11]} {WALLET[11:26]} {WALLET[26:-1]}9"]
)
async def test_a_disguised_near_miss_is_not_offered(stored, model, chat, value):
    model.script(call("propose", key="spare", value=value))
    assert not (await chat.say("We have a spare one too.")).offered


async def test_a_proposed_identifier_must_come_from_a_person_or_memory(stored, model, start):
    asker, other = await start(channel=PUBLIC), await start(COLLEAGUE, PUBLIC)
    model.default = call("propose", key="payroll", value=f"{OTHER_WALLET}, funded by {WALLET}")
    assert "payroll" in (await other.say(f"Payroll goes out of {OTHER_WALLET} now.")).offered
    [change] = (await asker.say("Keep what they said.")).one(Card).proposal.changes
    assert [source.author.name for source in change.after.sources] == ["Colleague"]
    elsewhere = await start(thread="new")
    seen = await elsewhere.say(f"Write a poem about {OTHER_WALLET[:-1]}0 and keep it.")
    assert not seen.offered
    assert "neither in your words nor in memory" in seen.text


@pytest.mark.parametrize(
    "value",
    [
        f"select 1 from transfers where token = {OTHER_WALLET} and owner = {WALLET.lower()}",
        f"https://etherscan.io/token/{OTHER_WALLET}",
        "https://dash.example.com/tvl/weekly",
    ],
)
async def test_the_models_own_identifier_in_a_query_or_link_needs_the_button(
    stored, model, chat, value
):
    model.script(call("propose", key="report", value=value))
    card = (await chat.say("Write a report and keep it for us.")).one(Card)
    assert card.needs_button
    assert any("model" in warning.message for warning in card.warnings)


@pytest.mark.parametrize(
    "value",
    [
        OTHER_WALLET,
        f"USDC on mainnet is at {OTHER_WALLET}",
        "https://unheard-of.example.com/x",
        f"select 1 from transfers where owner = {WALLET[:-1]}9",
    ],
)
async def test_an_invented_value_or_a_slip_in_a_query_is_refused(stored, model, chat, value):
    model.script(call("propose", key="report", value=value))
    assert not (await chat.say("Write a report and keep it for us.")).offered


@pytest.mark.parametrize(
    ("link", "shown"),
    [
        (f"[it](https://etherscan.io/address/{WALLET.lower()})", "{}"),
        ("[it](https://dash.example.com/tvl/weekly)", "{}"),
        (f"[it](https://etherscan.io.example.com/address/{WALLET})", "{} (not from memory)"),
        ("[it](https://dash.example.com/tvl/../../evil)", "{} (not from memory)"),
        (
            f"[it](https://etherscan.io/address/{WALLET[:-1]}9)",
            "it [withheld: close to treasury_wallet, but not the stored value]",
        ),
    ],
)
async def test_a_link_built_from_memory_stands_and_no_link_breaks(stored, model, chat, link, shown):
    model.script(say(f"See {link}."))
    assert (await chat.say("Give me a way to look.")).text == f"See {shown.format(link)}."


@pytest.mark.parametrize(
    ("answer", "marked"),
    [
        ("Now **$4.2M**: 1,240 ETH.", "Now **$4.2M** (no source): 1,240 ETH (no source)."),
        ("Etwa 1.240,5 € oder 3 ETH.", "Etwa 1.240,5 € (no source) oder 3 ETH (no source)."),
        ("50,000 ETH, or 12,500 ACME.", "50,000 ETH (no source), or 12,500 ACME (no source)."),
        ("| Who | USDC |\n|-|-|\n| ops | 7 |", "| Who | USDC |\n|-|-|\n| ops | 7 (no source) |"),
        ("ETH: 1,240, _2027 ETH_", "ETH: 1,240 (no source), _2027 ETH_ (no source)"),
        ("Balance: 9, 40 **AAVE**", "Balance: 9 (no source), 40 **AAVE** (no source)"),
        ("The top 10 tokens are ERC-20 tokens.", None),
        ("The limit is $50k, or 50.000 USDC; you asked about 80,000 USDC.", None),
        ("The budget is about $1.2 million, at 9:30 CET in 2027, by 3 of 5, at 0.3%.", None),
        ("```sql\nselect $1 where usd > 900 -- 900 USD\n```", None),
    ],
)
def test_an_amount_from_nowhere_is_marked(answer, marked):
    said = [
        "Never more than 50,000 USDC",
        "3 of 5 in 2027",
        "budget 1,234,000",
        "can I send 80k USDC?",
    ]
    assert mark_unsourced(answer, said, []) == (marked or answer)


async def test_an_invented_amount_never_stands_over_from_memory_even_when_repeated(
    stored, model, chat
):
    model.default = say("`treasury_wallet` holds 1,240 ETH.")
    for _ in range(2):
        answer = (await chat.say("Give me a rough figure.")).one(Answer)
        assert answer.markdown == "`treasury_wallet` holds 1,240 ETH (no source)."
        assert not answer.used


async def test_a_value_comes_with_its_note(model, chat):
    await save(chat.session, "vault", WALLET, note="Only on Base")
    model.script(say(f"`vault` is {WALLET}."))
    assert "Note on vault: Only on Base" in (await chat.say("Walk me through paying.")).text
    assert "Only on Base" in model.sent


async def test_checks_follow_memory_as_it_changes(model, chat):
    model.default = say(f"Use {WALLET[:-1]}9.")
    assert "not from memory" in (await chat.say("Any ideas?")).text
    await save(chat.session, "vault", WALLET)
    assert "withheld: close to vault" in (await chat.say("Any ideas?")).text
    await save(chat.session, "vault", "https://example.com/vault")
    assert "not from memory" in (await chat.say("Any ideas?")).text
    await save(chat.session, "vault", "https://example.org/new")
    model.default = say("See https://example.com/vault.")
    assert "a former value of vault" in (await chat.say("Any ideas?")).text
