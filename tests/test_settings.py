import pytest

from orgmem.domain.errors import Misconfigured
from orgmem.settings import load_settings


@pytest.fixture
def home(tmp_path, monkeypatch, environment):
    monkeypatch.setenv("ORGMEM_HOME", str(tmp_path))
    return tmp_path


def test_the_environment_beats_an_env_file_which_beats_the_home_folder(home, monkeypatch):
    (home / ".env").write_text(
        "ORGMEM_MODEL=home\nORGMEM_MAX_ENTRIES=7\nSLACK_API_URL=http://home/"
    )
    (home / "named.env").write_text("ORGMEM_MODEL=named\nORGMEM_MAX_ENTRIES=8")
    monkeypatch.setenv("ORGMEM_MODEL", "environment")

    settings = load_settings(home / "named.env")

    assert (settings.model, settings.max_entries) == ("environment", 8)
    assert settings.slack_api_url == "http://home/"


def test_the_current_folder_is_never_read(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("OPENAI_BASE_URL=http://127.0.0.1:9/")
    monkeypatch.chdir(tmp_path)

    assert load_settings().openai_base_url is None


def test_an_env_file_as_people_save_it(home):
    lines = ["# mine", 'export ORGMEM_MODEL = "small" ', "", "orgmem_max_entries=9", "ORGMEM_ORG="]
    (home / ".env").write_bytes("\r\n".join(lines).encode("utf-8-sig"))

    settings = load_settings()

    assert (settings.model, settings.max_entries) == ("small", 9)


@pytest.mark.parametrize(
    "name", ["ORGMEM_MAX_ENTRIES", "ORGMEM_ORG", "OPENAI_BASE_URL", "ORGMEM_MODEL_EXTRA_BODY"]
)
def test_a_bad_setting_is_named_and_its_value_is_not(monkeypatch, name):
    monkeypatch.setenv(name, "private {text}")

    with pytest.raises(Misconfigured, match=f"^{name}: ") as refusal:
        load_settings()
    assert "private" not in str(refusal.value)


def test_a_missing_env_file_is_an_error(tmp_path):
    with pytest.raises(Misconfigured, match="no env file"):
        load_settings(tmp_path / "missing.env")
