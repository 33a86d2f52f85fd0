import pytest

from orgmem.domain.cards import WarningKind
from orgmem.recall.similar import buckets_for, similar_warnings
from tests.recall.builders import OTHER_WALLET, WALLET, entry, link, snapshot

FOCUS = "We focus on DeFi lending on Ethereum and Arbitrum."


def warnings(new, *stored):
    here = snapshot(*stored)
    found = similar_warnings(new.content, new.id, buckets_for([new.content], here))
    return [(warning.kind, warning.update_instead) for warning in found]


@pytest.mark.parametrize(
    ("stored", "new"),
    [
        *(
            ("treasury_wallet", key)
            for key in (
                "treasury_wallet_address",
                "treasury_address",
                "our_treasury_wallet",
                "new_treasury_wallet",
                "wallet_treasury",
                "treasury_wallets",
                "treasurywallet",
                "tresury_wallet",
                "treasury_walet",
                "treasury_wallte",
                "traesury_wallet",
                "treasery_wallet",
            )
        ),
        ("trésorerie", "tresorerie"),
        ("金库钱包", "金库钱包地址"),
    ],
)
def test_another_name_for_a_key_with_another_value_is_a_conflict(stored, new):
    found = warnings(entry(new, OTHER_WALLET), entry(stored, WALLET))
    assert found == [(WarningKind.CONFLICT, stored)]


@pytest.mark.parametrize(
    ("stored", "new"),
    [
        ("treasury_wallet", "payroll_wallet"),
        ("treasury_wallet", "old_treasury_wallet"),
        ("treasury_wallet", "treasury_wallet_2"),
        ("ethereum_treasury_wallet", "solana_treasury_wallet"),
        ("usdc_address", "usdt_address"),
        ("steth_token", "wsteth_token"),
        ("staging_contract", "staking_contract"),
        ("uniswap_v2_router", "uniswap_v3_router"),
        ("pool_1_2", "pool_12"),
        ("signer_a", "signer_b"),
        ("eth_to_usd_feed", "usd_to_eth_feed"),
        ("金库钱包", "工资钱包"),
    ],
)
def test_neighbouring_keys_are_no_conflict(stored, new):
    assert warnings(entry(new, OTHER_WALLET), entry(stored, WALLET)) == []


@pytest.mark.parametrize(
    ("stored", "new"),
    [
        (WALLET, WALLET.lower()),
        ("https://example.com/board", "https://example.com/board"),
        (FOCUS, "Our team focuses on DeFi lending on Arbitrum and Ethereum"),
    ],
)
def test_the_same_value_under_another_key_is_a_duplicate(stored, new):
    assert warnings(entry("b", new), entry("a", stored)) == [(WarningKind.DUPLICATE, "a")]


@pytest.mark.parametrize(
    ("stored", "new"),
    [
        ("30 days", "30 days"),
        ("Ethereum", "Ethereum"),
        ("以太坊", "以太坊"),
        (FOCUS, FOCUS.replace("Arbitrum", "Optimism")),
        (FOCUS, FOCUS.replace("We", "We never")),
        ("Alert the desk on swaps over 5 ETH", "Alert the desk on swaps over 50 ETH"),
    ],
)
def test_values_that_are_alike_by_chance_or_differ_in_substance_are_no_duplicate(stored, new):
    assert warnings(entry("b", new), entry("a", stored)) == []


def test_an_entry_is_not_compared_with_itself_or_with_one_that_it_is_linked_to():
    stored = entry("treasury_wallet", WALLET)
    assert warnings(entry("treasury_wallet", OTHER_WALLET), stored) == []
    assert warnings(entry("treasury", WALLET, links=(link("treasury_wallet"),)), stored) == []


def test_a_card_gets_few_cautions_however_many_entries_are_alike():
    assert len(warnings(entry("new", WALLET), *(entry(f"w_{n}", WALLET) for n in range(99)))) == 3


def test_one_address_on_two_chains_is_no_duplicate():
    assert warnings(entry("vault_base", WALLET), entry("vault_ethereum", WALLET)) == []
    assert warnings(entry("vault_base", WALLET), entry("reserve_base", WALLET)) != []
