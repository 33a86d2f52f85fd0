import os
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.cli.terminals import cli, store
from tests.workspace import OTHER_WALLET, WALLET

ROOT = Path(__file__).parents[2]
SOLANA = "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v"


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    """The treasury has moved from WALLET to OTHER_WALLET."""
    (tmp_path / "repo").mkdir()
    monkeypatch.chdir(tmp_path / "repo")
    store(treasury=WALLET)
    store(treasury=OTHER_WALLET)


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def found(*arguments, status=1):
    findings = cli("check", *arguments, "--json", status=status).json
    return [(each["path"], each["line"], each["verdict"], each["key"]) for each in findings]


def test_every_spelling_of_a_replaced_address_is_found_with_todays_value():
    digits = WALLET[2:]
    spellings = [WALLET, WALLET.lower(), f"0X{digits.upper()}", f"eth:{WALLET}", f"to_{WALLET}"]
    spellings += f"'\\x{digits}'", f"X'{digits}'", f"0x{'0' * 24}{digits}"
    write("pay.sql", "\n".join(spellings))
    assert found(".") == [("pay.sql", line, "former", "treasury") for line in range(1, 9)]
    first = cli("check", status=1).out.splitlines()[0]
    assert first == f"pay.sql:1: {WALLET} was replaced. treasury is now {OTHER_WALLET}"


def test_lookalikes_and_near_misses_are_found():
    ours = OTHER_WALLET.lower()
    poisoned = ours[:6] + "0123456789abcdef" * 2 + ours[-4:]
    slips = [poisoned, ours[:20] + ours[21:], ours + "1", ours[:20] + "O" + ours[21:]]
    write("pay.py", "\n".join(slips))
    assert found() == [("pay.py", line, "look_alike", "treasury") for line in range(1, 5)]


def test_seven_shared_digits_count_only_where_they_would_not_be_chance():
    ours = OTHER_WALLET.lower()
    write("pay.py", f"{ours[:5]}{'f1' * 16}f{ours[-4:]}\n{ours[:6]}{'f1' * 16}{ours[-4:]}")
    assert [line for _, line, *_ in found()] == [1, 2]
    write("tokens.csv", "".join(f"0x{number:040x}\n" for number in range(10_000)))
    assert [line for _, line, *_ in found()] == [2]


def test_what_is_current_unknown_accepted_or_a_hash_passes():
    store(bridge=f"0x42{'10':0>38}", gas=f"0x{'dead' * 9}0000", dex=f"0x0000000255626553{'':0>24}")
    lines = [OTHER_WALLET.lower(), f"0x{'0' * 24}{OTHER_WALLET[2:]}", "0x" + "9c" * 20]
    lines += WALLET + "5e" * 12, OTHER_WALLET + "5e" * 12, f"{WALLET} {WALLET}  # orgmem:ignore"
    write(
        "fine.py",
        "\n".join(
            [
                *lines,
                f"0x42{'06':0>38}",
                f"0x{'dead' * 9}0001",
                f"0x0000000250616e676f6c696e{'':0>16}",
            ]
        ),
    )
    assert found(status=0) == []


def test_a_deleted_address_of_another_chain_and_a_replaced_url_are_found():
    store(mint=SOLANA, rpc="https://old.example.com/rpc")
    store(rpc="https://new.example.com/rpc")
    cli("delete", "mint", "--yes")
    write("a.toml", f'mint = "{SOLANA}"\nrpc = "https://old.example.com/rpc"\n')
    write("b.toml", 'rpc = "https://old.example.com/rpc2"\n')
    assert found() == [("a.toml", 1, "former", "mint"), ("a.toml", 2, "former", "rpc")]


def test_the_files_checked_are_those_that_git_does_not_ignore():
    subprocess.run(["git", "init", "-q"], check=True)
    write(
        ".gitignore",
        "\ufeff*.log\r\n!keep.log\r\n/build\r\ndata/**\r\n!data/*/\r\n*.py[co]\r\n!\r\n",
    )
    write("src/.gitignore", "local/*\n!again.log\n")
    write(".git/info/exclude", "mine.txt\n")
    names = "a.log keep.log build/x src/build/x data/y/x src/local/x src/again.log src/b.log a.pyc"
    for name in (*names.split(), ".env.example", "src/mine.txt", ".git/x"):
        write(name, WALLET)
    listed = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], text=True)
    wanted = {name for name in listed.split() if not name.endswith(".gitignore")}
    assert {path for path, *_ in found()} == wanted
    assert {path for path, *_ in found("src", "src/build")} == {"src/again.log", "src/build/x"}
    assert [path for path, *_ in found("a.log")] == ["a.log"]
    assert {path for path, *_ in found("--exclude", "src/")} == {".env.example", "keep.log"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_lines_are_counted_however_a_file_was_saved(encoding, line_end):
    for name, between in [("a_short.ps1", 1), ("b_long.ps1", 3_000)]:
        write(name, line_end.join([WALLET, *["café " * 10] * between, WALLET]).encode(encoding))
    assert [line for _, line, *_ in found()] == [1, 3, 1, 3_002]


def test_binaries_links_and_pipes_are_passed_over(tmp_path):
    write("a.bin", b"\0" + WALLET.encode())
    write(tmp_path / "outside" / "pay.py", WALLET)
    Path("link").symlink_to(tmp_path / "outside")
    Path("loop").symlink_to("loop")
    os.mkfifo("pipe")
    assert found(status=0) == found("loop", status=0) == []


def test_a_stray_nul_does_not_hide_a_table():
    write("export.csv", f"ops\0\0,{WALLET}")
    assert found() == [("export.csv", 1, "former", "treasury")]


def test_a_files_name_cannot_add_to_an_annotation():
    write("a,b:c%\n::warning::x.py", WALLET)
    [annotation] = cli("check", "--format", "github", status=1).out.splitlines()
    assert annotation.startswith("::error file=a%2Cb%3Ac%25%0A%3A%3Awarning%3A%3Ax.py,line=1,")
    assert annotation.endswith(OTHER_WALLET)


def test_a_missing_path_fails_and_is_not_taken_for_a_clean_one():
    ran = cli("check", ".", "scirpts", "--json", status=1)
    assert (ran.out, "scirpts does not exist" in ran.err) == ("", True)


def test_the_shipped_hooks_and_workflow_run():
    check, sync = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    cli(*shlex.split(sync["entry"])[1:], *sync["args"])
    workflow = yaml.safe_load((ROOT / "examples" / "check-addresses.yml").read_text())
    for line in workflow["jobs"]["check"]["steps"][-1]["run"].splitlines():
        cli(*shlex.split(line)[1:])
    write("pay.py", WALLET)
    assert "pay.py:1" in cli(*shlex.split(check["entry"])[1:], "pay.py", status=1).out


def test_an_address_in_a_calls_data_is_found():
    near, amount = OTHER_WALLET[:20] + "ff" + OTHER_WALLET[22:], f"{10**18:064x}"
    calls = [f"0xa9059cbb{each[2:]:0>64}{amount}" for each in (WALLET, OTHER_WALLET, near)]
    write("batch.json", "\n".join(calls))
    assert [each[1:3] for each in found()] == [(1, "former"), (3, "look_alike")]


def test_a_binary_file_is_named_and_gets_no_tick():
    write("payouts.xlsx", b"PK\x03\x04\0" + WALLET.encode())
    assert cli("check", "payouts.xlsx").err.endswith("Did not check 1 binary file: payouts.xlsx.\n")


def test_a_memory_that_was_never_used_does_not_pass(monkeypatch):
    monkeypatch.setenv("ORGMEM_ORG", "never-used")
    assert "ORGMEM_URL" in cli("check", status=1).err
