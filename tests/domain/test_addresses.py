import pytest
from base58 import b58encode
from hypothesis import given
from hypothesis import strategies as st

from orgmem.domain.addresses import find_addresses, find_attempts, find_faults
from orgmem.domain.lookalikes import Lookalikes

# The examples that EIP-55, BIP-173 and BIP-350 give, Bitcoin's first address, and USDC's mint.
EVM = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"
SEGWIT = "bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4"
TAPROOT = "bc1p0xlxvlhemja6c4dqv22uapctqupfhlxm9h8z3k2e72q4k9hcz7vqzk5jj0"
BITCOIN = "1A1zP1eP5QGefi2DMPTfTL5SLmv7DivfNa"
SOLANA = "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v"


@pytest.mark.parametrize(
    "address", [EVM, EVM.lower(), SEGWIT, SEGWIT.upper(), TAPROOT, BITCOIN, SOLANA]
)
def test_a_sound_address_is_found_in_a_sentence_and_has_no_fault(address):
    assert find_addresses(f"pay (arb1:{address}), thanks...") == [address]
    assert find_faults(address, "wallet") == find_faults(f"pay {address}... soon", "wallet") == []


@pytest.mark.parametrize(
    "text", ["0x" + "ab" * 32, "1" * 30, "a1" * 20, "Donaudampfschifffahrtsgesellschaft"]
)
def test_hashes_numbers_and_words_are_no_addresses(text):
    assert find_addresses(text) == []


@pytest.mark.parametrize(
    ("key", "text", "problem"),
    [
        ("payouts", EVM[:-1], "39 hex digits"),
        ("payouts", EVM.lower()[:-4], "cut short"),
        ("payouts", EVM[:22], "cut short"),
        ("ops_wallet", EVM.lower()[:14], "cut short"),
        ("payouts", EVM + "a", "too long"),
        ("admin_role_wallet", EVM.lower()[:-2], "cut short"),
        ("payouts", EVM[:9] + "g" + EVM[10:], '"g"'),
        ("payouts", EVM[:9] + "\u0430" + EVM[10:], "U+0430"),
        ("payouts", EVM[:20] + "\u200b" + EVM[20:], "U+200B"),
        ("payouts", "O" + EVM[1:], "letter O"),
        ("payouts", "0x5aAe…eAed", "abbreviated"),
        ("payouts", "0x5aAeb6...", "abbreviated"),
        ("payouts", "EPjFWd…yTDt1v", "abbreviated"),
        ("sol_wallet", "EPjF...Dt1v", "abbreviated"),
        ("payouts", "bc1qw5...f3t4", "abbreviated"),
        ("payouts", SEGWIT[:-2], "cut short"),
        ("payouts", SEGWIT[:-1] + "5", "bech32"),
        ("payouts", SEGWIT[:-1] + "b", "wrong character"),
        ("cold_wallet", BITCOIN[:-1], "Bitcoin"),
        ("cold_wallet", BITCOIN[:9] + "0" + BITCOIN[10:], '"0"'),
        ("solana_treasury", SOLANA[:-3], "cut short for a Solana"),
        ("solana_treasury", SOLANA[:30], "cut short for a Solana"),
        ("solana_treasury", SOLANA + "xy", "too long for a Solana"),
        ("solana_treasury", SOLANA[:9] + "O" + SOLANA[10:], '"O"'),
    ],
)
@pytest.mark.parametrize("frame", ["{}", "Use {}, not the other one."])
def test_a_broken_address_is_named_with_its_fault(key, text, problem, frame):
    [fault] = find_faults(frame.format(text), key)
    assert fault.text == text
    assert problem in fault.problem


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("safe_selector", "0xa9059cbb"),
        ("treasury_funding", "0x" + "3f9c" * 16),
        ("transfer", "0xa9059cbb" + "0" * 24 + EVM[2:] + "0" * 64),
        ("trace", "0x4bf92f3577b34da6a3ce929d0e0e4736"),
        ("filter", "0x" + "f" * 36),
        ("release", "commit 2fd4e1c67a2d28fced849ee1bb76e7391b93eb12"),
        ("last_payout", "tx 0x9f3c…77ab went through"),
        (
            "wallet_sheet",
            "https://docs.google.com/spreadsheets/d/1BxiMVs9XRA5nFMdKvBdBZjgmUUqptbs7/edit",
        ),
        ("vault_contract", "AaveV3PoolAddressesProviderRegistryV2"),
        ("wallet_policy", "wait...what? Addresses start with 0x... and 0x1 is a precompile"),
        ("tron_wallet", "TR7NHqjeKQxGTCi8q8ZY4pL8otSzgjLj6t"),
        ("xrp_wallet", "rHb9CJAWyB4rj91VRWn96DkukG4bwdtyTh"),
        ("dot_wallet", "15oF4uVJwmo4TdGW7VfQxNLavjCXviqxT9S1MgbjMNHr6Sp5"),
        ("logo", "QmYwAPJzv5CZsnA625s3Xf2nemtYgPpHdWEz79ojWnPbdG"),
        ("system_address", "1" * 32),
    ],
)
def test_other_hex_and_other_ids_pass(key, value):
    assert find_faults(value, key) == []


@given(st.text(alphabet="0xXOaF19bc1q.… \n\u200bé", max_size=120))
def test_any_attempt_is_a_part_of_the_text(text):
    assert all(attempt in text for attempt in find_attempts(text))


def test_numbered_system_contracts_and_vanity_addresses_are_no_lookalikes():
    ours = Lookalikes(["0x42" + "0" * 36 + "06", "0x000000000022D473030F116dDEE9F6B43aC78BA3"])
    assert ours.resembled_by("0x42" + "0" * 36 + "10") is None
    assert ours.resembled_by("0x0000000000000068F116a894984e2DB1123eBBA3") is None


@given(st.binary(min_size=32, max_size=32))
def test_every_solana_address_is_sound(key):
    assert find_faults(b58encode(key).decode(), "solana_wallet") == []
