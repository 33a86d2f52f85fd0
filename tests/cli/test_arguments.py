import pytest

from tests.cli.terminals import cli, fake_password, store, stored


@pytest.mark.parametrize(
    "value",
    [
        "-ya",
        "none",
        "[1, 2]",
        "-5",
        "-xyz",
        "--verbose",
        "-- daily\nselect 1",
        "--rpc=mainnet",
        "- one\n- two",
    ],
)
def test_a_value_may_start_with_a_dash(value):
    cli("set", "flags", value, "--yes")
    assert cli("get", "flags").out == value


def test_a_short_option_counts_after_a_flag():
    cli("set", "chain", "Base", "--pin", "-y")
    assert "--pin, --unpin  " in cli("set", "--help").out


def test_a_value_that_is_one_of_our_options_needs_two_dashes_first():
    cli("set", "--yes", "--", "flags", "--json")
    assert stored() == {"flags": "--json"}


def test_a_mistyped_option_is_not_stored_as_the_value():
    assert "Did you mean --protect?" in cli("set", "key", "--protcet", "--yes", status=2).err
    assert stored() == {}


def test_no_failure_repeats_a_secret_from_the_command_line():
    url, secret = fake_password()
    for status, *arguments in [
        (2, url),
        (2, f"--{secret}"),
        (2, "backup", url),
        (1, "get", "key", url),
        (2, "history", "key", url),
        (2, "get", f"--{secret}"),
        (2, "set", "key", "value", url, "--yes"),
        (2, "set", "key", "value", "--kind", url),
        (2, "set", "key", "value", f"--yes={secret}", "extra"),
        (2, "audit", "--limit", url),
        (2, "admin", "policy", url),
        (1, "get", url),
        (1, "get", "key", "--at", url),
        (1, "get", "key", "--project", url),
        (1, "get", "key", "--profile", url),
        (1, "delete", url, "--yes"),
        (1, "set", "key", url, "--yes"),
        (1, "set", url, "value", "--yes"),
        (1, "set", "key", url),
        (1, "set", "key", "--file", url, "--yes"),
        (1, "set", "key", "value", "--source", url.replace("postgres", "https"), "--yes"),
        (1, "import", url, "--yes"),
        (1, "login", url.replace("postgres", "https")),
        (1, "bind", "--project", url),
        (1, "tokens", "revoke", url),
    ]:
        ran = cli(*arguments, status=status)
        assert secret.lower() not in ran.all.lower()
        assert len(ran.err.splitlines()) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["get"], "KEY is missing"),
        (["serch", "x"], "Did you mean search?"),
        (["backup", "make"], "save, load"),
        (["get", "key", "--at"], "--at needs a value"),
        (["set", "key", "a", "b"], "Put quotes around"),
        (["set", "key", "a", "--kind", "law"], "fact|rule|decision|procedure"),
        (["set", "key", "a", "--file", "b"], "just one"),
        (["set", "key", "--yes"], "- for standard input"),
        (["set", "key", "\udcff", "--yes"], "not UTF-8"),
        (["proposals", "accept", "1"], "show, approve, decline"),
        (["list", "--personal", "--project", "x"], "only one"),
        (["restore", "key", "--revision", "1.5"], "not valid for --revision N"),
        (["admin", "open"], "--project is missing"),
        (["search"], "WORDS is missing"),
        (["get", "key", "--jsno"], "no such option"),
        (["proposals", "decline", "1", "--yes"], "no such option as --yes"),
        (["edit", "key", "--yes"], "Say what to change"),
    ],
)
def test_a_usage_error_names_its_cause(arguments, cause):
    assert cause in cli(*arguments, status=2).err


def test_an_env_file_counts_before_or_after_the_command(tmp_path):
    file = tmp_path / "settings.env"
    file.write_text("ORGMEM_MAX_ENTRIES=7\n")
    store(chain="Base")
    assert "1 of 7" in cli("--env-file", file, "list").out
    assert "1 of 7" in cli("list", f"--env-file={file}").out
    assert "Saved" in cli("backup", "--env-file", file, "save", tmp_path / "backup").out
    assert "no env file" in cli("--env-file", tmp_path / "missing", "list", status=1).err


def test_the_version_is_printed():
    assert cli("--version").out.startswith("orgmem 0.")
