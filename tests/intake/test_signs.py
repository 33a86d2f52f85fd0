"""A chain or a warning goes to the row that it is about, and to no other."""

import pytest

from orgmem.intake.qualifiers import chain_of_site
from tests.intake.samples import ADDRESS as A
from tests.intake.samples import OTHER as B
from tests.intake.test_qualifiers import read, table


def linked(site, address=A):
    return f"[`{address}`](https://{site}{address})"


ETHERSCAN, BASESCAN = linked("etherscan.io/address/"), linked("basescan.org/address/")


async def addresses(name, text):
    rows, _ = await read(name, text)
    return {key: row for key, row in rows.items() if row[0].endswith((A, B)) and len(row[0]) < 50}


@pytest.mark.parametrize(
    ("site", "chain"),
    [
        ("optimistic.etherscan.io", "optimism"),
        ("sepolia.etherscan.io", "sepolia"),
        ("sepolia-optimism.etherscan.io", "optimism_sepolia"),
        ("sepolia.arbiscan.io", "arbitrum_sepolia"),
        ("explorer.mantle.xyz", "mantle"),
        ("safe.optimism.io?safe=mode", "mode_network"),
        ("nova.arbiscan.io", ""),
        ("unheard.etherscan.io", ""),
        ("docs.optimism.io", ""),
    ],
)
def test_a_site_names_its_chain_only_if_that_is_sure(site, chain):
    assert chain_of_site(site) == chain


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (f"# Arbitrum\n- Gateway: {ETHERSCAN}", "gateway_ethereum"),
        (f"# Arbitrum\n## Gateway {ETHERSCAN}", "gateway_ethereum"),
        (f"- Base L1 bridge: {ETHERSCAN}", "base_l1_bridge_ethereum"),
        (f"# Mainnet\n- Feed on BNB: {A}", "feed_bnb_chain"),
        (f"# Mainnet\n## Ops\n- Zed: {linked('a.org/?safe=zed-mainnet:')}", "ops_zed"),
        (f"# Ethereum\n## Core\n- Bridge to Base: {A}", "bridge_to_base_on_ethereum"),
        (f"# Base\n- Vault: {BASESCAN}", "base_vault"),
        (f"# Gnosis Safe\n- Vault: {A}", "vault"),
    ],
)
async def test_a_rows_own_link_or_words_beat_a_heading(text, key):
    rows = await addresses("a.md", text)
    assert {key: caution for key, (_, _, caution) in rows.items()} == {key: None}


async def test_a_number_that_orders_files_is_no_chain():
    assert set(await addresses("01_addresses.md", f"Vault: {A}")) == {"vault"}


async def test_each_cell_keeps_its_own_link():
    text = table("Name | Base | Ethereum", f"Vault | {BASESCAN} | {ETHERSCAN}")
    assert set(await addresses("a.md", text)) == {"base_vault", "ethereum_vault"}


@pytest.mark.parametrize(
    ("name", "text", "chains"),
    [
        ("a.csv", f"name,address,chain\nVault,arb1:{A},Base", "Base or Arbitrum"),
        ("a.md", table("Name | Chain | Address", f"Vault | 10 | {BASESCAN}"), "Optimism or Base"),
        ("a.md", f"# Sepolia\n- Vault: {ETHERSCAN}", "Ethereum or Sepolia"),
    ],
)
async def test_signs_that_disagree_give_no_chain_and_no_tick(name, text, chains):
    [(key, (_, note, caution))] = (await addresses(name, text)).items()
    assert key == "vault"
    assert f"chain: {chains}" in note
    assert "more than one chain" in caution


WARNINGS_OF_A = {
    "column.csv": f"name,old address,new address\nVault,{A},{B}",
    "comment.md": f"Vault: {A} <!-- compromised -->\nOps: {B}",
    "star.md": table("Name | Address", f"Vault* | {A}", f"Ops | {B}") + "\n\n\\* compromised",
    "footnote.md": f"- Vault[^1]: {A}\n- **Ops**: {B}\n\n[^1]: Deprecated, do not use.",
    "indented.md": f"- Vault: {A}\n\n  This wallet was compromised.\n- Ops: {B}",
    "prose.md": f"- Vault: {A}\n- Ops: {B}\n\nThe treasury {A} was replaced by {B} in May.",
    "above.yaml": f"wallets:\n  # COMPROMISED\n  vault: {A}\n  ops: {B}",
}


@pytest.mark.parametrize("name", WARNINGS_OF_A)
async def test_a_warning_unticks_its_own_row_and_not_the_neighbours(name):
    rows = await addresses(name, WARNINGS_OF_A[name])
    assert {value: bool(caution) for value, _, caution in rows.values()} == {A: True, B: False}


@pytest.mark.parametrize("comment", ["Compromised wallets", "Deprecated"])
async def test_a_comment_that_may_head_a_list_unticks_all_of_it(comment):
    rows = await addresses("a.yaml", f"wallets:\n  # {comment}\n  vault: {A}\n  ops: {B}")
    assert [bool(caution) for _, _, caution in rows.values()] == [True, True]


async def test_a_list_of_payouts_gives_its_receivers():
    token = "0x" + "12" * 20
    text = f"token_type,token_address,receiver,amount\nerc20,{token},{A},1\nerc20,{token},{B},2"
    rows, _ = await read("airdrop.csv", text)
    assert [(value, token in note) for value, note, _ in rows.values()] == [(A, True), (B, True)]
