"""GitHub, Linear and Jira on loopback, each with its own ways of saying no."""

import base64
import json
import re
import time
from hashlib import sha1

from aiohttp import web

TOKENS = {"github": "test-github", "linear": "test-linear", "jira": "test-jira"}
EMAIL, JIRA_SITE = "bot@acme.example", "https://acme.atlassian.net"
_LINEAR_FIELDS = {
    "id",
    "identifier",
    "url",
    "title",
    "description",
    "updatedAt",
    "state",
    "trashed",
}


class FakeTrackers:
    """Change what it holds, and it answers as the services would after such a change."""

    def __init__(self):
        issue = {"title": "Move payroll", "body": "To Base.", "state": "open"}
        issue["updated_at"] = "2026-03-01T10:00:00Z"
        self.github = {
            "acme/ops/issues/1": {"id": 101, **issue},
            "acme/ops/pulls/2": {"id": 102, "merged": False, **issue},
            "acme/ops/contents/docs/pay roll.md": {
                "type": "file",
                "sha": "a1",
                "content": "QmFzZQ==",
            },
            "acme/ops/contents/docs": [],
            "acme/secret/issues/1": {"id": 201, **issue},
        }
        self.moved = {}  # GitHub's old paths, and their new ones
        self.linear = {
            "id": "5f1c",
            "identifier": "ENG-1",
            "title": "Move payroll",
            "description": "To Base.",
            "updatedAt": "2026-03-01T10:00:00.000Z",
            "state": {"type": "started"},
            "trashed": None,
        }
        self.jira = {
            "id": "10001",
            "key": "OPS-1",
            "fields": {
                "summary": "Move payroll",
                "description": None,
                "status": {"name": "Open"},
                "updated": "2026-03-01T10:00:00.000+0000",
            },
        }
        self.trouble = None  # down, proxy, garbled, limited, revoked or hidden
        self.requests = []  # (path, status)

    async def __aenter__(self):
        app = web.Application(middlewares=[self._in_trouble])
        app.router.add_get("/github/{path:.*}", self._github)
        app.router.add_post("/linear", self._linear)
        app.router.add_get("/jira/rest/api/3/{path:.*}", self._jira)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    @property
    def env(self):
        return {
            "ORGMEM_GITHUB_TOKEN": TOKENS["github"],
            "ORGMEM_GITHUB_API_URL": f"{self.url}/github",
            "ORGMEM_LINEAR_API_KEY": TOKENS["linear"],
            "ORGMEM_LINEAR_API_URL": f"{self.url}/linear",
            "ORGMEM_JIRA_URL": JIRA_SITE,
            "ORGMEM_JIRA_API_URL": f"{self.url}/jira",
            "ORGMEM_JIRA_EMAIL": EMAIL,
            "ORGMEM_JIRA_TOKEN": TOKENS["jira"],
        }

    @web.middleware
    async def _in_trouble(self, request, handler):
        pages = {"down": 503, "proxy": 403, "garbled": 200}
        if self.trouble in pages:
            response = web.Response(status=pages[self.trouble], text="<html>Sorry")
        else:
            response = await handler(request)
        self.requests.append((request.path, response.status))
        return response

    def _accepts(self, request, authorization):
        return self.trouble != "revoked" and request.headers.get("Authorization") == authorization

    async def _github(self, request):
        path = request.match_info["path"].removeprefix("repos/")
        if not self._accepts(request, f"Bearer {TOKENS['github']}"):
            return web.json_response({"message": "Bad credentials"}, status=401)
        if self.trouble == "limited":
            reset = str(int(time.time()) + 600)
            headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": reset}
            return web.json_response({"message": "API limit exceeded"}, status=403, headers=headers)
        if path == "rate_limit":
            return web.json_response({"resources": {}})
        if path in self.moved:
            location = {"Location": self.moved[path]}
            return web.json_response({"message": "Moved"}, status=301, headers=location)
        has_ref = "/contents/" not in path or request.query.get("ref") == "main"
        if self.trouble == "hidden" or path not in self.github or not has_ref:
            return web.json_response({"message": "Not Found"}, status=404)
        found = self.github[path]
        etag = f'W/"{sha1(json.dumps(found).encode(), usedforsecurity=False).hexdigest()}"'
        if request.headers.get("If-None-Match") == etag:
            return web.Response(status=304)
        body = found and found | {"html_url": f"https://github.com/{path}"}
        return web.json_response(body, headers={"ETag": etag})

    async def _linear(self, request):
        def error(message, code, status):
            errors = [{"message": message, "extensions": {"code": code}}]
            return web.json_response({"errors": errors}, status=status)

        asked, issue = await request.json(), self.linear
        if not self._accepts(request, TOKENS["linear"]):  # a key takes no `Bearer`
            return error("Authentication required", "AUTHENTICATION_ERROR", 400)
        if self.trouble == "limited":
            return error("Rate limit exceeded", "RATELIMITED", 400)
        if "viewer" in asked["query"]:
            return web.json_response({"data": {"viewer": {"id": "1"}}})
        fields = re.search(r"issue\(id: \$id\) \{(.*)\}", asked["query"])[1].replace("{ type }", "")
        if not set(fields.split()) <= _LINEAR_FIELDS:
            return error("Cannot query field", "GRAPHQL_VALIDATION_FAILED", 400)
        if self.trouble == "hidden" or asked["variables"]["id"] not in (
            issue["id"],
            issue["identifier"],
        ):
            return error("Entity not found: Issue", "INPUT_ERROR", 200)
        issue = issue | {"url": f"https://linear.app/acme/issue/{issue['identifier']}/move-payroll"}
        return web.json_response(
            {"data": {"issue": {name: issue[name] for name in fields.split()}}}
        )

    async def _jira(self, request):
        login = base64.b64encode(f"{EMAIL}:{TOKENS['jira']}".encode()).decode()
        path, missing = request.match_info["path"], {"errorMessages": ["Issue does not exist"]}
        if not self._accepts(request, f"Basic {login}"):  # answered as anyone would be
            body, status = ({"values": []}, 200) if path == "project/search" else (missing, 404)
            headers = {"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"}
            return web.json_response(body, status=status, headers=headers)
        if self.trouble == "limited":
            return web.json_response({}, status=429, headers={"Retry-After": "600"})
        if path == "project/search":
            return web.json_response({"values": []})
        if self.trouble == "hidden" or path.removeprefix("issue/") not in (
            self.jira["id"],
            self.jira["key"],
        ):
            return web.json_response(missing, status=404)
        fields = {name: self.jira["fields"][name] for name in request.query["fields"].split(",")}
        return web.json_response(self.jira | {"fields": fields})
