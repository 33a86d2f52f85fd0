"""Settings, from the environment, an env file, or `.env` in the home folder.

The current folder is never read: any repository could redirect the model or the store from there.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_data_path
from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator
from pydantic_core import PydanticCustomError

from orgmem.domain.errors import Misconfigured

_HTTP_URL = r"^https?://\S+$"


class Settings(BaseModel):
    """Not on pydantic-settings, whose import alone would slow every command by a tenth."""

    model_config = ConfigDict(
        frozen=True, hide_input_in_errors=True, str_strip_whitespace=True, validate_default=True
    )

    home: Path = Field(
        default_factory=lambda: user_data_path("orgmem"),
        description="The folder for embedded data, user config and `.env`.",
    )
    redis_url: SecretStr | None = Field(
        None, description="A Redis or Redis Cluster node to use instead of the embedded server."
    )
    accept_data_loss: bool = Field(
        False, description="Consent to a Redis that keeps no append-only file."
    )
    org: str = Field(
        "default",
        pattern=r"^[\w.-]+$",
        max_length=64,  # inside the pattern, it would take 30 ms to compile
        description="Which org's memory to use in that Redis.",
    )
    max_entries: int = Field(
        50, ge=1, le=100_000, description="How many entries each memory holds."
    )
    model: str | None = Field(None, description="The chat model. With none, requests still work.")
    model_api: Literal["responses", "chat"] = Field(
        "responses", description="`chat` for a server that has only Chat Completions."
    )
    model_timeout: float = Field(45, gt=0, description="Seconds to wait for the model.")
    model_extra_body: dict[str, Any] = Field(
        default_factory=dict,
        description="JSON fields to add to each request to the model. A null removes one.",
    )
    context_chars: int = Field(
        32_000, ge=4_000, le=1_000_000, description="How many characters of memory a model gets."
    )
    tools_file: Path | None = Field(
        None, description="A file that lists MCP servers and the tools that the assistant may call."
    )
    embedding_model: str | None = Field(
        None,
        description="The ONNX model for search by meaning, or `off`. Needs the `semantic` extra.",
    )
    url: str | None = Field(
        None, description="A team server to use with ORGMEM_TOKEN, with no profile."
    )
    token: SecretStr | None = Field(None, description="The token for ORGMEM_URL.")
    public_url: str | None = Field(
        None, pattern=_HTTP_URL, description="Where people and agents reach `orgmem serve`."
    )
    requests_per_minute: int = Field(
        600, ge=1, description="How many requests one person's agents may send to each server."
    )
    github_token: SecretStr | None = Field(
        None, description="A read-only token, so that entries can cite GitHub."
    )
    github_url: str = Field(
        "https://github.com", pattern=_HTTP_URL, description="For GitHub Enterprise, its address."
    )
    github_api_url: str | None = Field(
        None, pattern=_HTTP_URL, description="GitHub's API, if it is not at the usual place."
    )
    linear_api_key: SecretStr | None = Field(
        None, description="A read-only key, so that entries can cite Linear."
    )
    linear_api_url: str = Field(
        "https://api.linear.app/graphql", pattern=_HTTP_URL, description="Linear's API."
    )
    jira_url: str | None = Field(None, pattern=_HTTP_URL, description="Your Jira Cloud site.")
    jira_email: str | None = Field(None, description="The account behind ORGMEM_JIRA_TOKEN.")
    jira_token: SecretStr | None = Field(
        None, description="A read-only API token, so that entries can cite Jira."
    )
    jira_api_url: str | None = Field(
        None, pattern=_HTTP_URL, description="For a scoped token, Atlassian's address for the site."
    )

    openai_api_key: SecretStr | None = Field(
        None, alias="OPENAI_API_KEY", description="The model provider's key."
    )
    openai_base_url: str | None = Field(
        None, alias="OPENAI_BASE_URL", pattern=_HTTP_URL, description="Another provider's address."
    )
    slack_bot_token: SecretStr | None = Field(
        None, alias="SLACK_BOT_TOKEN", description="The bot's `xoxb-` token."
    )
    slack_app_token: SecretStr | None = Field(
        None, alias="SLACK_APP_TOKEN", description="The `xapp-` token, for Socket Mode."
    )
    slack_signing_secret: SecretStr | None = Field(
        None, alias="SLACK_SIGNING_SECRET", description="The signing secret, for Slack over HTTP."
    )
    slack_api_url: str = Field(
        "https://slack.com/api/",
        alias="SLACK_API_URL",
        pattern=_HTTP_URL,
        description="Slack's Web API.",
    )

    def __init__(self, **given: Any) -> None:
        super().__init__(**_fields_in(os.environ) | given)

    @property
    def uses_slack(self) -> bool:
        return bool(self.slack_bot_token or self.slack_app_token or self.slack_signing_secret)

    @property
    def has_trackers(self) -> bool:
        return bool(self.github_token or self.linear_api_key or self.jira_token)

    @field_validator("home", "tools_file")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    @field_validator("model_extra_body", mode="before")
    @classmethod
    def _from_json(cls, given: object) -> object:
        try:
            return json.loads(given) if isinstance(given, str) else given
        except ValueError:
            raise PydanticCustomError("json_invalid", "It must be a JSON object") from None


def variable_name(field: str) -> str:
    """The environment variable behind a field of `Settings`."""
    known = Settings.model_fields.get(field.lower())
    return (known and known.alias) or f"ORGMEM_{field.upper()}"


def load_settings(env_file: Path | None = None) -> Settings:
    """The environment beats `env_file`, which beats the home folder's `.env`."""
    if env_file and not env_file.is_file():
        raise Misconfigured(f"There is no env file at {env_file}.")
    try:
        given = (_fields_in_file(env_file) if env_file else {}) | _fields_in(os.environ)
        settings = Settings(**given)
        home_file = settings.home / ".env"
        if not home_file.is_file():
            return settings
        return Settings(**_fields_in_file(home_file) | given | {"home": settings.home})
    except ValidationError as error:
        problems = (f"{variable_name(str(e['loc'][0]))}: {e['msg']}." for e in error.errors())
        raise Misconfigured(" ".join(problems)) from None
    except UnicodeDecodeError:
        raise Misconfigured("An env file is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise Misconfigured(f"Cannot read {error.filename}: {error.strerror}.") from None


def _fields_in(variables: Mapping[str, str | None]) -> dict[str, Any]:
    """A name's case does not matter, and an empty variable counts as unset."""
    known = {variable_name(name): f.alias or name for name, f in Settings.model_fields.items()}
    return {known[n.upper()]: text for n, text in variables.items() if text and n.upper() in known}


def _fields_in_file(path: Path) -> dict[str, Any]:
    from dotenv import dotenv_values

    return _fields_in(dotenv_values(path, encoding="utf-8-sig"))
