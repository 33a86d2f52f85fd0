import pytest

from orgmem.domain.entries import MAX_REMARK_CHARS, Content
from orgmem.domain.retirement import bar_in, lines_that_may_bar, marked, note_for, said_of
from tests.workspace import OTHER_WALLET, WALLET


@pytest.mark.parametrize(
    "note",
    [
        "COMPROMISED, do not use",
        "old wallet (hacked)",
        "the key was leaked in March",
        "Arbitrum; don't send funds here.",
        "attacker's address",
        "no longer in use",
        "block it",
        "an impersonator",
        "status: ❌",
        "Offboarded",
    ],
)
def test_a_note_bars_its_address(note):
    assert bar_in(note)


@pytest.mark.parametrize(
    "note",
    [
        "replaces the compromised one",
        "replaces the first Safe (compromised)",
        "the old ledger was stolen",
        "starting feb 1",
        "do not use before 1 February",
        "never send ETH, USDC only",
        "was never compromised",
        "block explorer: Basescan",
        "block: 18000000",
        "block number 5",
        "blacklist manager",
    ],
)
def test_a_note_about_something_else_does_not(note):
    assert not bar_in(note)


@pytest.mark.parametrize(
    ("value", "barred"),
    [
        ("Attacker drained funds to {a}, never send there", "a"),
        ("Old treasury {a} was replaced by {b}", "a"),
        ("Current: {b}, compromised: {a}", "a"),
        ("{a} (hacked), so pay {b}", "a"),
        ("Use {b}, which replaces {a} (compromised)", "a"),
        ("Pay {b}\n\nCompromised:\n- {a}", "a"),
        ("Deprecated:\n- {a}\n\nPay {b}", "a"),
        ("The vault is {a}. Do not use.", "a"),
        ("Pay {a} or {b}. The Jenkins server is deprecated since last year.", ""),
    ],
)
def test_a_value_bars_only_the_address_that_it_speaks_of(value, barred):
    addresses = {"a": WALLET, "b": OTHER_WALLET}
    text = value.format(**addresses)
    found = [name for name, each in addresses.items() if any(map(bar_in, said_of(each, text)))]
    assert "".join(found) == barred
    assert all(addresses[name] in lines_that_may_bar(text) for name in found)


@pytest.mark.parametrize("note", ["", "Base only, max 5k", "replaces the first Safe"])
@pytest.mark.parametrize("why", ["", "it was hacked | drained " * 20])
def test_a_mark_keeps_the_note_and_leaves_with_the_address(note, why):
    old = Content(key="ops", value=WALLET, note=marked(note, why))
    assert bar_in(old.note)
    assert len(old.note) <= MAX_REMARK_CHARS
    assert note_for(OTHER_WALLET, old) == note
    assert note_for(f"{WALLET} on Base", old) == old.note
