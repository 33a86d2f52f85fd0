import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orgmem.recall.index import Index
from tests.recall.builders import OTHER_WALLET, WALLET, entry, snapshot, snapshot_of

FACTS = {
    "treasury_wallet": WALLET,
    "payroll_wallet": OTHER_WALLET,
    "focus_area": "DeFi on Ethereum and Arbitrum. We mainly track Uniswap, Aave and Compound.",
    "deploy_process": "Deploys go out on Tuesdays, after the treasury report is reviewed.",
    "budget_2026": "Marketing may spend 40,000 USDC.",
    "budget_2027": "Marketing may spend 55,000 USDC.",
    "start": "From block 18234567, in FY2029.",
    "helper": "Call getPoolBalances on the main chain.",
    "office": "Café Zürich, près de la gare de Łódź",
    "金库": "我们的金库钱包在以太坊上",
    "pet": "办公室的猫叫小白",
    "会議": "定例会議は毎週月曜日の朝に東京で行います",
    "bank": "取引銀行はさくらです",
    "회의실": "회의실은 삼층에 있습니다",
    "ประชุม": "สำนักงานของเราอยู่ที่กรุงเทพมีรถรับส่ง",
    "कार्यालय": "हमारा कार्यालय दिल्ली में है",
    "склад": "Наш склад находится в Казани",
    "مكتب": "مَكْتَبُنَا فِي دُبَي",
}


async def keys_for(query, facts=FACTS, limit=5):
    return [hit.entry.key for hit in await Index().search(snapshot_of(facts), query, limit)]


@pytest.mark.parametrize(
    ("query", "key"),
    [
        ("What's our treasury wallet?", "treasury_wallet"),
        ("Treasury-Wallet", "treasury_wallet"),
        ("treasury", "treasury_wallet"),
        ("tresury walet", "treasury_wallet"),
        ("treasrry", "treasury_wallet"),
        ("treasurywallet", "treasury_wallet"),
        ("ｐａｙｒｏｌｌ", "payroll_wallet"),
        ("uniswpa", "focus_area"),
        ("aaev", "focus_area"),
        ("arb", "focus_area"),
        ("when do we do deployments?", "deploy_process"),
        ("budget for 2027", "budget_2027"),
        ("balances", "helper"),
        (WALLET.lower(), "treasury_wallet"),
        ("0x742d…bD28", "treasury_wallet"),
        ("bD28", "treasury_wallet"),
        ("18234567", "start"),
        ("2029", "start"),
        ("7595", "treasury_wallet"),
        ("cafe zurich", "office"),
        ("lodz", "office"),
        ("钱包在哪里？", "金库"),
        ("猫在哪里", "pet"),
        ("会議はいつですか", "会議"),
        ("東京", "会議"),
        ("さくらの住所", "bank"),
        ("회의실이 어디예요?", "회의실"),
        ("삼층", "회의실"),
        ("กรุงเทพ", "ประชุม"),
        ("รถ", "ประชุม"),
        ("दिल्ली", "कार्यालय"),
        ("कार्यालयों", "कार्यालय"),
        ("казань", "склад"),
        ("دبي", "مكتب"),
    ],
)
async def test_the_entry_that_is_meant_comes_first(query, key):
    assert (await keys_for(query))[:1] == [key]


@pytest.mark.parametrize(
    "query",
    [
        "",
        " ?! ",
        "\ud800",
        "what is the weather on Mars?",
        "rain",
        "2028",
        "18234568",
        "0x" + "9f" * 20,
        WALLET.replace("925", "952"),
        WALLET[:-1],
        WALLET + "0",
        "今天的天气怎么样",
        "天気はどうですか",
        "मौसम कैसा है",
    ],
)
async def test_a_query_that_matches_nothing_finds_nothing(query):
    assert await keys_for(query) == []


async def test_a_query_of_common_words_only_is_taken_at_its_word():
    assert await keys_for("IT", {"helpdesk": "Ask IT", "lunch": "At noon"}) == ["helpdesk"]


async def test_the_named_key_beats_entries_that_mention_it_more():
    facts = {"oncall": "See the rota", "oncall_notes": "oncall oncall oncall"}
    assert await keys_for("Oncall", facts, limit=1) == ["oncall"]


async def test_the_end_of_a_ten_kilobyte_value_is_searched():
    facts = {f"notes_{n}": "filler text " * 850 for n in range(4)}
    facts["notes_2"] += "zeppelin"
    assert await keys_for("zeppelin", facts) == ["notes_2"]


async def test_a_full_match_in_a_small_scope_outranks_a_partial_one_in_a_large_scope():
    small = await Index().search(snapshot_of({"a": "payroll date"}), "payroll date", 1)
    large = await Index().search(snapshot_of(FACTS), "payroll date", 1)
    assert small[0].score > large[0].score


async def test_a_hit_is_the_current_revision_even_if_its_text_is_unchanged():
    index = Index()
    await index.search(snapshot(entry("chain", "Arbitrum")), "arbitrum", 1)
    [hit] = await index.search(snapshot(entry("chain", "Arbitrum", pinned=True)), "arbitrum", 1)
    assert hit.entry.pinned


async def test_concurrent_searches_each_see_their_own_snapshot():
    index = Index()
    versions = [
        snapshot_of({f"note_{n}": f"{word} " * 1000 for n in range(8)})
        for word in ("apple", "cherry")
    ]
    found = await asyncio.gather(*(index.search(s, "apple", 10) for s in versions * 3))
    assert [len(hits) for hits in found] == [8, 0] * 3


async def test_a_search_cancelled_half_way_leaves_the_index_sound():
    index = Index()
    large = snapshot_of({f"note_{n}": "apple " * 1700 for n in range(10)})
    cancelled = asyncio.create_task(index.search(large, "apple", 20))
    await asyncio.sleep(0)
    cancelled.cancel()
    assert len(await index.search(large, "apple", 20)) == 10


WORDS = ["pool", "pools", "pooling", "wallet", "walet", "0xabc123def", "金库", "the"]
texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map(" ".join)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.dictionaries(st.sampled_from("wxyz"), texts), min_size=2, max_size=5), texts)
def test_an_index_that_followed_changes_answers_like_a_new_one(history, query):
    async def scores(index, facts):
        hits = await index.search(snapshot_of(facts), query, 10)
        return {hit.entry.value + hit.entry.key: hit.score for hit in hits}

    async def check():
        kept = Index()
        for facts in history:
            assert await scores(kept, facts) == pytest.approx(await scores(Index(), facts))

    asyncio.run(check())


async def test_an_address_that_differs_by_a_character_is_no_hit_even_beside_its_name():
    solana = "7EcDhSYGxXyscszYEp35KHN8vvw3svAuLKTzXwCFLtV"
    facts = {"treasury": WALLET, "solana": solana}
    assert await keys_for(f"treasury {WALLET[:-1]}9", facts) == []
    assert await keys_for(solana.replace("7E", "7e"), facts) == []
    assert await keys_for(solana, facts) == ["solana"]


@pytest.mark.parametrize("filler", ["", " é"])
async def test_a_sign_makes_another_term(filler):
    facts = {"c_plus_plus_lead": "Ann", "a": "C# style", "b": "ETH+ vault", "d": "ETH vault"}
    facts = {key: value + filler for key, value in facts.items()}
    assert await keys_for("C++", facts) == ["c_plus_plus_lead"]
    assert await keys_for("C#", facts) == ["a"]
    assert await keys_for("ETH+", facts) == ["b"]
    assert (await keys_for("ETH", facts))[0] == "d"


async def test_a_note_is_searched_and_so_is_a_change_to_it():
    index = Index()
    for note, count in (("starting February", 1), ("", 0)):
        held = snapshot(entry("vault", WALLET, note=note))
        assert len(await index.search(held, "february", 5)) == count


@pytest.mark.parametrize("query", ["policies zurich", "tresury", "bD28", "钱包", "ETH+"])
async def test_a_first_search_of_a_large_memory_finds_what_a_later_one_does(query):
    facts = {f"page_{n}": "-" * 10_000 for n in range(210)}
    facts |= {"treasury": f"{WALLET} 钱包在这里", "office": "Our policy in Zürich. ETH+ only."}
    index, held = Index(), snapshot_of(facts)
    scanned, indexed = [[h.entry.key for h in await index.search(held, query, 5)] for _ in "12"]
    assert scanned == indexed != []


@pytest.mark.parametrize(("minute", "second"), [(1, "retainer"), (0, "hosting"), (60, "hosting")])
async def test_a_match_that_was_saved_just_after_the_best_one_rises(minute, second):
    held = snapshot(
        entry("hosting", "The fee is $900.", days_old=1),
        entry("lunch", "At noon.", minute=minute + 1),
        entry("counsel", "Our lawyers in Cayman."),
        entry("retainer", "The fee is $8,000, monthly.", minute=minute),
    )
    found = [hit.entry.key for hit in await Index().search(held, "Cayman lawyers fee", 5)]
    assert (found[:2], len(found)) == (["counsel", second], 3)


async def test_a_word_of_a_sentence_is_not_found_inside_an_address():
    facts = {"solana": "7EcDhSYGxXyscszYEp35KHNwarmsvAuLKTzXwCFLtV", "vault": f"{WALLET[:-4]}beef"}
    assert await keys_for("how warm does the office get", facts) == []
    assert await keys_for("CFLtV", facts) == ["solana"]
    assert await keys_for("which address ends in beef", facts) == ["vault"]
