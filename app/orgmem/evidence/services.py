"""How each service is asked. A comment or a label moves the update time, and changes no digest."""

import json
import re
from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import httpx2

from orgmem.domain.citations import Service
from orgmem.domain.errors import Misconfigured
from orgmem.evidence.tracker import (
    TIMEOUT_SECONDS,
    Gone,
    Outage,
    Refused,
    Seen,
    Target,
    Tracker,
    digest_of,
    json_of,
)
from orgmem.settings import Settings

_REPOSITORY = r"/(?P<repository>[\w-]+/(?!\.+/)[\w.-]+)"
_GITHUB_ISSUE = re.compile(_REPOSITORY + r"/(?P<kind>issues|pull)/(?P<number>\d+)(/.*)?", re.ASCII)
_GITHUB_FILE = re.compile(
    _REPOSITORY + r"/blob/(?P<ref>(?:refs/(?:heads|tags)/)?[^/]+)/(?P<path>.+)", re.ASCII
)
_ISSUE_KEY = r"(?P<key>(?P<group>\w+)-\d+)"
_LINEAR_ISSUE = re.compile(rf"/(?P<workspace>[\w-]+)/issue/{_ISSUE_KEY}(/.*)?", re.ASCII)
_LINEAR_QUERY = """query($id: String!) {
  issue(id: $id) { id identifier url title description updatedAt state { type } %s }
}"""
_MAX_REDIRECTS = 3


class GitHub(Tracker):
    service, variables = Service.GITHUB, "ORGMEM_GITHUB_TOKEN"

    def __init__(self, http: httpx2.AsyncClient, token: str, site: str, api: str | None) -> None:
        super().__init__(http, f"Bearer {token}")
        self._site = site.rstrip("/")
        is_hosted = self._site == "https://github.com"
        self._api = (
            api or ("https://api.github.com" if is_hosted else f"{self._site}/api/v3")
        ).rstrip("/")

    def target_of(self, link: httpx2.URL) -> Target | None:
        if not _is_at(link, self._site):
            return None
        if found := _GITHUB_ISSUE.fullmatch(link.path):
            repository, number = found["repository"], found["number"]
            is_pull = found["kind"] == "pull"
            return Target(
                kind="pull request" if is_pull else "issue",
                container=f"github:{repository.lower()}",
                path=f"{repository}/{'pulls' if is_pull else 'issues'}/{number}",
                link=f"{self._site}/{repository}/{found['kind']}/{number}",
            )
        found = _GITHUB_FILE.fullmatch(link.path)
        if not found or {"", ".", ".."} & set(found["path"].split("/")):
            return None
        repository, ref, path = found["repository"], found["ref"], quote(found["path"])
        return Target(
            kind="file",
            container=f"github:{repository.lower()}",
            path=f"{repository}/contents/{path}",
            link=f"{self._site}/{repository}/blob/{quote(ref)}/{path}",
            ref=ref,
        )

    async def sign_in(self) -> None:
        self._answer(await self._get(f"{self._api}/rate_limit", None))

    async def _look(self, target: Target, id_: str, etag: str | None) -> Seen | None:
        query = f"?ref={quote(target.ref, safe='')}" if target.ref else ""
        response = await self._get(f"{self._api}/repos/{target.path}{query}", etag)
        if response.status_code == HTTPStatus.NOT_MODIFIED:
            return None
        body, etag = self._answer(response), response.headers.get("etag")
        if target.ref and (isinstance(body, list) or body["type"] != "file"):
            raise Gone(self.service)
        home = re.match(_REPOSITORY, httpx2.URL(body.get("html_url") or target.link).path)
        container = f"github:{home['repository'].lower()}" if home else target.container
        if target.ref:
            return Seen(target.path + query, container, digest_of(body["sha"]), etag=etag)
        fields = (body["title"], body.get("body") or "", body["state"], body.get("merged", False))
        updated_at = datetime.fromisoformat(body["updated_at"])
        return Seen(f"{target.kind}/{body['id']}", container, digest_of(*fields), updated_at, etag)

    async def _get(self, url: str, etag: str | None) -> httpx2.Response:
        headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        headers |= {"If-None-Match": etag} if etag else {}
        for _ in range(_MAX_REDIRECTS):  # to a renamed repository, or a transferred issue
            response = await self._send("GET", url, headers)
            url = str(response.next_request.url) if response.next_request else ""
            if not url.startswith(f"{self._api}/"):
                break
        if response.status_code == HTTPStatus.FORBIDDEN and (
            response.headers.get("x-ratelimit-remaining") == "0"
            or "retry-after" in response.headers
            or "rate limit" in response.text.lower()
        ):
            raise self._rate_limited(response)
        return response


class _NoSuchField(Outage):
    pass


class Linear(Tracker):
    service, variables = Service.LINEAR, "ORGMEM_LINEAR_API_KEY"

    def __init__(self, http: httpx2.AsyncClient, key: str, api: str) -> None:
        super().__init__(http, f"Bearer {key}" if key.startswith("lin_oauth_") else key)
        self._api = api

    def target_of(self, link: httpx2.URL) -> Target | None:
        found = _LINEAR_ISSUE.fullmatch(link.path) if _is_at(link, "https://linear.app") else None
        if not found:
            return None
        key, team = found["key"].upper(), found["group"].lower()
        address = f"https://linear.app/{found['workspace']}/issue/{key}"
        return Target("issue", f"linear:{team}", key, address)

    async def sign_in(self) -> None:
        await self._query("query { viewer { id } }")

    async def _look(self, target: Target, id_: str, etag: str | None) -> Seen:
        try:
            issue = (await self._query(_LINEAR_QUERY % "trashed", id=id_ or target.path))["issue"]
        except _NoSuchField:  # emulators of Linear have no trash
            issue = (await self._query(_LINEAR_QUERY % "", id=id_ or target.path))["issue"]
        if issue is None or issue.get("trashed"):
            raise Gone(self.service)
        # Another workspace can have an issue with the same key, which ours must not stand in for.
        ours, asked = (self.target_of(httpx2.URL(link)) for link in (issue["url"], target.link))
        if not id_ and ours and asked and _workspace(ours) != _workspace(asked):
            raise Gone(self.service)
        return Seen(
            id=issue["id"],
            container=f"linear:{issue['identifier'].rpartition('-')[0].lower()}",
            digest=digest_of(issue["title"], issue["description"] or "", issue["state"]["type"]),
            updated_at=datetime.fromisoformat(issue["updatedAt"]),
        )

    async def _query(self, query: str, **variables: str) -> Any:
        response = await self._send(
            "POST", self._api, {}, json={"query": query, "variables": variables}
        )
        body = json_of(response)
        errors = json.dumps(body.get("errors") or "").lower() if isinstance(body, dict) else ""
        if "ratelimited" in errors:  # with status 400
            raise self._rate_limited(response)
        if "authentication" in errors:
            raise Refused(self.service, self.variables)
        if "cannot query field" in errors:
            raise _NoSuchField(self.service, "does not understand orgmem's request")
        if "entity not found" in errors or "forbidden" in errors:
            raise Gone(self.service)
        if response.status_code != HTTPStatus.OK or errors != '""':
            raise Outage(self.service, f"gave no answer (status {response.status_code})")
        return body["data"]


class Jira(Tracker):
    service, variables = Service.JIRA, "ORGMEM_JIRA_EMAIL and ORGMEM_JIRA_TOKEN"

    def __init__(self, http: httpx2.AsyncClient, login: str, site: str, api: str | None) -> None:
        super().__init__(http, f"Basic {b64encode(login.encode()).decode()}")
        self._site = site.rstrip("/")
        self._api = f"{(api or site).rstrip('/')}/rest/api/3"

    def target_of(self, link: httpx2.URL) -> Target | None:
        named = link.params.get("selectedIssue") or link.path.rstrip("/").removeprefix("/browse/")
        found = re.fullmatch(_ISSUE_KEY, named, re.ASCII) if _is_at(link, self._site) else None
        if not found:
            return None
        key = found["key"].upper()
        return Target("issue", f"jira:{found['group'].lower()}", key, f"{self._site}/browse/{key}")

    async def sign_in(self) -> None:
        await self._get("project/search?maxResults=1")  # `myself` would need a further scope

    async def _look(self, target: Target, id_: str, etag: str | None) -> Seen:
        name = quote(id_ or target.path, safe="")
        issue = await self._get(f"issue/{name}?fields=summary,description,status,updated")
        fields = issue["fields"]
        description = json.dumps(fields.get("description"), sort_keys=True)
        return Seen(
            id=str(issue["id"]),
            container=f"jira:{issue['key'].rpartition('-')[0].lower()}",
            digest=digest_of(fields["summary"], description, fields["status"]["name"]),
            updated_at=datetime.fromisoformat(fields["updated"]),
        )

    async def _get(self, path: str) -> Any:
        response = await self._send("GET", f"{self._api}/{path}", {"Accept": "application/json"})
        # With an expired token, Jira may answer as it would anyone.
        if "FAILED" in response.headers.get("x-seraph-loginreason", ""):
            raise Refused(self.service, self.variables)
        return self._answer(response)


@asynccontextmanager
async def open_trackers(settings: Settings) -> AsyncIterator[list[Tracker]]:
    """Those that have credentials."""
    async with httpx2.AsyncClient(
        timeout=TIMEOUT_SECONDS, headers={"User-Agent": "orgmem"}
    ) as http:
        trackers: list[Tracker] = []
        if token := settings.github_token:
            site, api = settings.github_url, settings.github_api_url
            trackers.append(GitHub(http, token.get_secret_value(), site, api))
        if key := settings.linear_api_key:
            trackers.append(Linear(http, key.get_secret_value(), settings.linear_api_url))
        if token := settings.jira_token:
            if not (settings.jira_url and settings.jira_email):
                raise Misconfigured(
                    "Whoever runs the server must set ORGMEM_JIRA_URL and ORGMEM_JIRA_EMAIL "
                    "beside ORGMEM_JIRA_TOKEN."
                )
            login = f"{settings.jira_email}:{token.get_secret_value()}"
            trackers.append(Jira(http, login, settings.jira_url, settings.jira_api_url))
        yield trackers


def find_target(trackers: list[Tracker], link: str) -> tuple[Tracker, Target] | None:
    try:
        url = httpx2.URL(link.strip())
    except httpx2.InvalidURL:
        return None
    return next(((each, target) for each in trackers if (target := each.target_of(url))), None)


def _is_at(link: httpx2.URL, site: str) -> bool:
    home = httpx2.URL(site)
    return (link.host.removeprefix("www."), link.port) == (home.host, home.port)


def _workspace(target: Target) -> str:
    return target.link.partition("/issue/")[0].lower()
