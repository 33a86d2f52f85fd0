import pytest

from orgmem.domain.chains import CHAINS, chain_named, chain_with_id, key_on_chain, split_chain


@pytest.mark.parametrize(
    "text", ["Arbitrum One", "arb1", "42161", "42,161.0", "0xa4b1", "eip155:42161"]
)
def test_a_chain_goes_by_its_name_its_short_name_or_its_id(text):
    assert chain_named(text).name == "Arbitrum"


def test_a_test_network_is_never_taken_for_its_main_one():
    assert chain_named("Base testnet") is None
    assert split_chain("vault_base_sepolia") == ("vault", chain_with_id(84532))
    assert split_chain("base_testnet_vault")[1] is None


def test_a_ticker_in_a_name_is_not_a_chain():
    assert split_chain("ETH pool") == ("eth_pool", None)


def test_every_chain_comes_back_out_of_a_key():
    for chain in (*CHAINS, chain_with_id(987654)):
        assert split_chain(key_on_chain("Treasury", chain)) == ("treasury", chain)
    assert key_on_chain("Base treasury", chain_with_id(8453)) == "base_treasury"
