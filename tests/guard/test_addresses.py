import pytest

from orgmem.domain.cards import WarningKind
from orgmem.guard import address_warnings
from tests.guard.cases.fakes import Fakes
from tests.recall.builders import entry

fake = Fakes(3)
TREASURY = fake.addr()
POISONED = TREASURY[:6] + fake.hex(32) + TREASURY[-4:]
SOLANA = fake.b58(32)
BITCOIN = fake.btc()
# The examples that EIP-55, BIP-173 and BIP-350 give.
EIP55 = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"
SEGWIT = "bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4"
TAPROOT = "bc1p0xlxvlhemja6c4dqv22uapctqupfhlxm9h8z3k2e72q4k9hcz7vqzk5jj0"


@pytest.mark.parametrize(
    "address", [EIP55, EIP55.lower(), SEGWIT, TAPROOT, BITCOIN, SOLANA, "1" * 32]
)
def test_a_sound_address_draws_no_warning(address):
    assert address_warnings("wallet", f"pay {address}.", []) == []


@pytest.mark.parametrize(
    ("address", "checksum"),
    [
        ("0x742d35Cc6634C0532925a3b844Bc9e7595f2bD28", "EIP-55"),
        (EIP55[:-1] + "c", "EIP-55"),
        (SEGWIT[:-1] + "5", "bech32"),
        (BITCOIN[:10] + BITCOIN[11] + BITCOIN[10] + BITCOIN[12:], "Base58Check"),
    ],
)
def test_a_failed_checksum_is_named_once(address, checksum):
    (warning,) = address_warnings("wallet", f"{address} or {address}", [])
    assert (warning.kind, warning.key) == (WarningKind.CHECKSUM, "wallet")
    assert f"{address} fails its {checksum} checksum" in warning.message


def test_a_lookalike_is_shown_with_the_places_that_differ():
    (warning,) = address_warnings("payout", POISONED, [entry("treasury", f"Safe: {TREASURY}")])
    stored, new, marks = (line[7:] for line in warning.detail.splitlines())
    assert warning.kind is WarningKind.LOOKALIKE
    assert "in treasury" in warning.message
    assert (stored, new) == (TREASURY, POISONED)
    differing = [place for place in range(42) if stored[place] != new[place]]
    assert [place for place, mark in enumerate(marks) if mark == "^"] == differing


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (TREASURY, POISONED),
        (TREASURY, f"{TREASURY}, {POISONED}"),
        (SOLANA, SOLANA[:4] + fake.b58(32)[4:-4] + SOLANA[-4:]),
    ],
)
def test_an_update_is_compared_with_the_value_it_replaces(old, new):
    (warning,) = address_warnings("treasury", new, [entry("treasury", old)])
    assert "the address saved now" in warning.message


@pytest.mark.parametrize("value", [EIP55, EIP55.lower(), EIP55.lower()[:6] + fake.hex(36)])
def test_the_same_address_or_an_unlike_one_is_no_lookalike(value):
    assert address_warnings("copy", value, [entry("treasury", EIP55)]) == []
