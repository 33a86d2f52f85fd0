import pytest
from hypothesis import given
from hypothesis import strategies as st

from orgmem.domain.addresses import find_addresses
from orgmem.domain.keys import fold_key, to_key
from tests.workspace import WALLET


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("Treasury Wallet", "treasury_wallet"),
        ("  treasury--wallet!", "treasury_wallet"),
        ("ＴＶＬ", "tvl"),
        ("Straße", "strasse"),
        ("กระเป๋าเงิน", "กระเป๋าเงิน"),
        ("मुख्य बटुआ", "मुख्य_बटुआ"),
        ("k" * 64, "k" * 64),
    ],
)
def test_a_name_gives_its_key(name, key):
    assert to_key(name) == key


@given(st.text())
def test_a_key_folds_to_itself(name):
    assert fold_key(fold_key(name)) == fold_key(name)


@pytest.mark.parametrize(
    "address",
    [
        WALLET,
        "1A1zP1eP5QGefi2DMPTfTL5SLmv7DivfNa",
        "bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4",
        "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v",
    ],
)
def test_an_address_is_found_in_a_sentence(address):
    assert find_addresses(f"pay ({address}), thanks") == [address]


@pytest.mark.parametrize(
    "text", ["0x" + "ab" * 32, "1" * 30, "a1" * 20, "Donaudampfschifffahrtsgesellschaft"]
)
def test_hashes_numbers_and_words_are_no_addresses(text):
    assert find_addresses(text) == []
