"""Nothing that qualifies a value is dropped: it goes into the key or the note, or is named."""

import json

import pytest

from orgmem.domain.keys import to_key
from orgmem.intake import find_candidates
from orgmem.intake.documents import read_document
from orgmem.intake.tables import is_table, read_table
from tests.intake.samples import ADDRESS as A
from tests.intake.samples import OTHER as B
from tests.intake.samples import rewritten, xlsx


async def read(name, content):
    """Each key's value, note and caution, and what the preview would remark."""
    data = (
        content
        if isinstance(content, bytes)
        else (content if isinstance(content, str) else json.dumps(content)).encode()
    )
    if is_table(name, data):
        table = read_table(name, data)
        assert [row.problem for row in table.rows if row.problem] == []
        rows = {
            to_key(r.request.key): (r.request.value, r.request.note or "", r.caution)
            for r in table.rows
        }
        return rows, table.notes
    found = await find_candidates(await read_document(name, data))
    return {c.key: (c.value, c.note, c.caution) for c in found.candidates}, found.notes


def table(header, *rows):
    return "\n".join(
        f"| {row} |" for row in (header, " | ".join("-" for _ in header.split("|")), *rows)
    )


def token(chain, symbol, name, address):
    return {"chainId": chain, "symbol": symbol, "name": name, "address": address, "logoURI": "x"}


ON_TWO_CHAINS = {
    "safe.csv": f"address,name,chainId\n{A},Vault,8453\n{B},Vault,42161",
    "names.csv": f"Network,Contract,Address\nBase,Vault,{A}\nArbitrum One,Vault,{B}",
    "prefixes.csv": f"name,address\nVault,base:{A}\nVault,arb1:{B}",
    "a column each.csv": f"Contract,Base,Arbitrum,Scroll\nVault,{A},{B},-\nOther,,,",
    "titles.csv": f"name,address\nBase,\nVault,{A}\n# Arbitrum\nVault,{B}",
    "sheets.xlsx": rewritten(
        xlsx([["Name", "Address"], ["Vault", A]], [["Name", "Address"], ["Vault", B]]),
        "xl/workbook.xml",
        lambda xml: xml.replace(b'name="Sheet"', b'name="Base"').replace(
            b'name="Sheet1"', b'name="Arbitrum"'
        ),
    ),
    "tokens.json": {
        "name": "Ours",
        "tokens": [token(8453, "Vault", "V", A), token(42161, "Vault", "V", B)],
    },
    "by chain.json": {"base": {"Vault": A}, "arbitrumOne": {"contracts": {"Vault": B}}},
    "by id.json": {"8453": {"Vault": {"address": A, "abi": [1]}}, "42161": {"Vault": B}},
    "by name.json": {"Vault": {"8453": A, "42161": B}},
    "by address.json": {"8453": {A: "Vault"}, "42161": {B: {"name": "Vault"}}},
    "networks.json": [
        {"network": "base", "contracts": {"Vault": A}},
        {"network": "arb1", "Vault": B},
    ],
    "contracts.json": [{"symbol": "Vault", "icon": "x", "contracts": {"8453": A, "42161": B}}],
    "named.json": {
        "base": {"name": "Vault", "address": A},
        "42161": {"name": "Vault", "address": B},
    },
    "tiers.yaml": f"base:\n  mainnet:\n    Vault: {A}\nmainnet:\n  arbitrum:\n    Vault: {B}",
    "tables.toml": f'[base]\nVault = "{A}"\n[arbitrum]\nVault = {B}',
    "headings.md": f"# Mainnets\n## On Base\n- Vault: {A}\n## L2 (chain id 42161)\nVault – {B}",
    "bullets.md": f"- Base:\n  - Vault: `{A}`\n- Arbitrum\n  - [Vault](https://arbiscan.io/address/{B})",
    "bold.md": f"**Base**\n\n- {A} (Vault)\n\n**Arbitrum**\n\n```\nVault = {B}\n```",
    "rows.md": table(
        "Name | Network | Address",
        f"Vault | Base | {A}",
        f" | Arbitrum | [{B[:6]}…](https://x.io/{B})",
    ),
    "columns.md": table("Network | Vault address", f"Base | {A}", f"Arbitrum | {B}"),
    "tabs.mdx": f'<TabItem label="Base">\nVault: {A}\n</TabItem>\n=== "Arbitrum"\nVault: {B}',
    "in headings.md": f"# Base\n## Vault: {A}\n# Arbitrum\n## Vault `{B}`",
    "under a name.md": f"# Vault\n## Base\nAddress: {A}\n## Arbitrum\n{B}",
}


@pytest.mark.parametrize("name", ON_TWO_CHAINS)
async def test_a_chain_goes_into_the_key_however_the_file_shows_it(name):
    rows, _ = await read(name, ON_TWO_CHAINS[name])
    found = {
        frozenset(key.split("_")): value[-42:]
        for key, (value, *_) in rows.items()
        if "vault" in key
    }
    assert found == {frozenset({"vault", "base"}): A, frozenset({"vault", "arbitrum"}): B}
    assert not any(caution for *_, caution in rows.values())


@pytest.mark.parametrize(
    ("name", "content", "keys"),
    [
        (
            "f.csv",
            f"address,name,chainId\n{A},Ops,987654\n{A},Bridge to Base,11155111",
            "ops_chain_987654 bridge_to_base_on_sepolia",
        ),
        ("f.md", f"# Testnets\n## Sepolia\n### Base\nVault: {A}", "base_sepolia_vault"),
        ("f.md", f"# Tempo Mainnet\nVault: {A}", "tempo_mainnet_vault"),
        ("deployments-8453.json", {"Vault": A, "fee": "5"}, "vault_base fee"),
        ("2026.json", {"Vault": A}, "vault"),
        ("base.csv", f"key,value\nvault,{A}", "vault"),
        ("f.json", {"signers": {"1": A, "2": B}}, "signers_1 signers_2"),
        (
            "f.csv",
            f"Contract,Proxy,Implementation\nVault,{A},{B}",
            "vault_proxy vault_implementation",
        ),
        ("f.md", f"- Vault: {A} (proxy)\n  - Vault: {B} (impl)", "vault_proxy vault_impl"),
        (
            "f.json",
            [token(1, "X", "Gold", A), token(1, "X", "Silver", B)],
            "x_gold_ethereum x_silver_ethereum",
        ),
        ("f.csv", f"name,address\nOps,{A}\nOps,{B}\nOps,{A.lower()}", "ops_0x5290 ops_0x8617"),
        ("f.csv", f"{A},Ops\n{B},Fees", "ops fees"),
        (
            "f.yml",
            "models:\n- name: orders\n  text: Paid\n  columns: [{name: id, text: Key}]",
            "models_orders models_orders_columns_id",
        ),
    ],
)
async def test_keys_say_what_tells_values_apart_and_invent_nothing(name, content, keys):
    assert list((await read(name, content))[0]) == keys.split()


MARKED = {
    "status.csv": f"name,address,status\nA,{A},active\nB,{B},Old",
    "flag.csv": f"name,address,deprecated\nA,{A},false\nB,{B},true",
    "name.csv": f"name,address\nLegacy Frax Dollar,{A}\nB (do not use),{B}",
    "title.csv": f"name,address\nA,{A}\nHacked,\nB,{B}",
    "inactive.json": {"a": {"address": A, "active": True}, "b": {"address": B, "active": False}},
    "group.json": {"live": {"a": A}, "deprecated": {"b": B}},
    "extension.json": [
        token(1, "A", "a", A),
        token(1, "B", "b", B) | {"extensions": {"isDeprecated": True}},
    ],
    "comment.yaml": f"a: {A}  # not deprecated\nb: {B}  # compromised",
    "above.toml": f'a = "{A}"\n\n# Retired in May\nb = "{B}"',
    "heading.md": f"# In use\nA: {A}\n# Old wallets\n## Ops\nB: {B}",
    "aside.md": f"- A: {A} (proxy)\n- B: {B} ⚠ never send funds here",
    "lead-in.md": f"A: {A}\n\nThese were drained last year:\n\n"
    + table("Name | Address", f"B | {B}"),
    "sentence.md": f"# One\nSee the deprecated ones.\n\nA: {A}\n# Two\nIt is retired.\n\nB: {B}",
    "elsewhere.md": f"A: {A}\nB: {B}\n\n# News\nWe learned that the key of {B} was compromised.",
}


@pytest.mark.parametrize("name", MARKED)
async def test_an_address_that_the_file_warns_of_is_not_ticked(name):
    rows, _ = await read(name, MARKED[name])
    cautions = {value: caution for value, _, caution in rows.values()}
    assert cautions[B]
    assert not cautions[A]


async def test_a_rule_about_what_is_deprecated_is_still_ticked():
    rows, _ = await read(
        "rules.mdc", "# Deprecated APIs\nNever use them.\n# Never use\nQuotes: single"
    )
    assert [caution for *_, caution in rows.values()] == [None, None]


async def test_other_columns_go_into_the_note_and_never_replace_the_address():
    rows, _ = await read(
        "f.csv", f"Name,Description,Value (USD),Address,Kind\nOps,Main,1250000,{A},safe"
    )
    assert rows == {"ops": (A, "Description: Main; Value (USD): 1250000; kind: safe", None)}


async def test_overlong_names_get_distinct_keys_and_stay_whole_in_the_note():
    names = [f"{'very ' * 9}{middle} {'long ' * 9}name" for middle in ("first", "second")]
    rows, _ = await read("f.csv", f"name,address,chain\n{names[0]},{A},1\n{names[1]},{B},1")
    assert [note for _, note, _ in rows.values()] == names
    assert all(key.endswith("_ethereum") for key in rows)


async def test_what_is_left_out_is_named():
    text = f"# History\n{'A long story. ' * 1_000}\n# Now\nOps: {A}\n<!-- Old: {B} -->"
    _, (section, address, _) = await read("f.md", text)
    assert "“History”" in section
    assert "line 5" in address


async def test_a_documents_table_never_deletes_or_pins():
    rows, _ = await read("f.md", table("Key | Value | Action", "a | b | delete"))
    assert rows == {"a": ("b", "Action: delete", None)}


async def test_yaml_and_toml_keep_scalars_as_typed():
    zeros = "0x" + "0" * 40
    rows, _ = await read("f.yaml", f"a: &x {{v: 1.10, w: no, z: {zeros}}}\nb: {{<<: *x, w: 007}}")
    assert [value for value, *_ in rows.values()] == ["1.10", "no", zeros, "007", "1.10", zeros]
    rows, _ = await read("f.toml", f"a = 1.10\nb = {zeros}\nc = 0\nd = 2027-03-04")
    assert [value for value, *_ in rows.values()] == ["1.10", zeros, "0", "2027-03-04"]


async def test_other_tools_memories_become_entries():
    mem0 = {"results": [{"id": "1", "memory": "The team reports in EUR", "user_id": "u1"}]}
    assert (await read("f.json", mem0))[0] == {
        "the_team_reports_in_eur": ("The team reports in EUR", "user_id: u1", None)
    }
    entity = {
        "type": "entity",
        "name": "Payouts",
        "entityType": "process",
        "observations": ["a", "b"],
    }
    relation = {"type": "relation", "from": "Finance", "to": "Payouts", "relationType": "owns"}
    lines = f"{json.dumps(entity)}\n{json.dumps(relation)}"
    for name, content in (
        ("f.jsonl", lines),
        ("f.json", {"entities": [entity], "relations": [relation]}),
    ):
        assert (await read(name, content))[0] == {
            "payouts": ("a\nb", "entityType: process", None),
            "finance_owns_payouts": ("Finance owns Payouts", "", None),
        }
