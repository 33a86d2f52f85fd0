"""Slack's Web API, refusing what the real one refuses."""

import asyncio
import json
import math
import time
from collections import defaultdict, deque

from aiohttp import web

from tests.standins import blockkit
from tests.standins.slack.workspace import BOT, BOT_ID, TEAM, Message, View, Workspace

BOT_TOKEN, APP_TOKEN = "xoxb-test", "xapp-test"
# Calls a minute. Slack publishes no tier for the status, which is given the usual one.
_TIERS = {
    20: ["usergroups.list", "users.list"],
    50: [
        "agents.sessions.setStatus",
        "chat.update",
        "conversations.info",
        "conversations.open",
        "conversations.replies",
        "users.conversations",
    ],
    100: [
        "chat.postEphemeral",
        "conversations.members",
        "files.completeUploadExternal",
        "files.getUploadURLExternal",
        "files.info",
        "users.info",
        "views.open",
        "views.publish",
        "views.push",
        "views.update",
    ],
}
_LIMITS = {method: (calls, 60) for calls, methods in _TIERS.items() for method in methods}
_LIMITS["chat.postMessage"] = (5, 4)  # in each channel: about one a second, with short bursts
_KINDS = {"public_channel": "channels", "private_channel": "groups", "mpim": "mpim", "im": "im"}
_SCOPE_OF = {
    "agents.sessions.setStatus": "chat:write",
    "chat.postEphemeral": "chat:write",
    "chat.postMessage": "chat:write",
    "chat.update": "chat:write",
    "conversations.open": "im:write",
    "files.completeUploadExternal": "files:write",
    "files.getUploadURLExternal": "files:write",
    "files.info": "files:read",
    "usergroups.list": "usergroups:read",
    "users.info": "users:read",
    "users.list": "users:read",
}


class Refusal(Exception):
    """An `ok: false` answer."""


class RateLimited(Exception):
    """Holds the seconds to wait."""


class WebApi(Workspace):
    """Each `api_*` method serves the Web API method of that name."""

    def __init__(self, scopes):
        super().__init__()
        self.url = None
        self.scopes = set(scopes)
        self.calls = []  # (method, arguments)
        self.violations = []
        self.refuses_blocks = False
        self.omitted = set()  # names of fields to leave out of every payload and answer
        self.delays = {}  # seconds, by method
        self.latency = 0  # of every other method
        self.unanswered = set()  # the `ts` of people's messages that no person has replied to
        self.triggers = {}  # id: (user, when issued)
        self.response_urls = {}  # id: {"user", "channel", "message", "uses"}
        self.has_rate_limits = False  # off, so that a test can do in a second what takes minutes
        self.rate_limited = []  # the method of each call that was over its limit
        self.page_size = 1_000  # the most that a page holds, whatever is asked for
        self.redirects_downloads = False  # as Enterprise Grid does
        self.enterprise_id = None
        self._failures = defaultdict(deque)
        self._recent_calls = defaultdict(deque)

    def fail(self, method, error, *, times=1):
        """Refuse the next calls. `ratelimited` is a 429; `response_url` counts as a method."""
        self._failures[method] += [error] * times

    def recover(self):
        self._failures.clear()

    def terse(self, node):
        """Without the `omitted` fields. A name such as `user.team_id` says whose field it is."""
        return _without(self.omitted, node) if self.omitted else node

    def count(self, method):
        return sum(called == method for called, _ in self.calls)

    async def serve_method(self, request):
        method = request.match_info["method"]
        arguments = await _arguments(request)
        self.calls.append((method, arguments))
        await asyncio.sleep(self.delays.get(method, self.latency))
        try:
            self._admit(method, request.headers.get("Authorization"))
            self._check_rate(method, arguments)
            handler = getattr(self, "api_" + method.replace(".", "_"), None)
            _refuse_if(handler is None, "unknown_method")
            answer = {"ok": True, **self.terse(handler(**arguments) or {})}
        except RateLimited as limited:
            self.rate_limited.append(method)
            answer = {"ok": False, "error": "ratelimited"}
            return web.json_response(answer, status=429, headers={"Retry-After": str(limited)})
        except Refusal as refusal:
            answer = {"ok": False, "error": str(refusal)}
        except blockkit.InvalidBlocks as problem:
            self.violations.append(f"{method}: {problem}")
            answer = {"ok": False, "error": "invalid_blocks"}
        if answer.get("error") == "ratelimited":
            return web.json_response(answer, status=429, headers={"Retry-After": "0"})
        return web.json_response(answer, headers={"X-OAuth-Scopes": ",".join(self.scopes)})

    async def serve_response_url(self, request):
        grant, body = self.response_urls[request.match_info["id"]], await request.json()
        self.calls.append(("response_url", body))
        grant["uses"] += 1
        if self.refuses_blocks and body.get("blocks"):
            return web.Response(status=500)  # with no word of why, as a webhook does
        try:
            _refuse_if(grant["uses"] > 5, "used_url")
            self._fail_as_told("response_url")
            self._respond(grant, **body)
        except Refusal as refusal:
            return web.json_response({"ok": False, "error": str(refusal)}, status=404)
        except blockkit.InvalidBlocks as problem:
            self.violations.append(f"response_url: {problem}")
            return web.Response(status=500, text="invalid_blocks")
        return web.json_response({"ok": True})

    async def serve_upload(self, request):
        self.files[request.match_info["id"]]["content"] = await request.read()
        return web.Response(text="OK")

    async def serve_download(self, request):
        if self.redirects_downloads and "origin" not in request.query:
            raise web.HTTPFound(request.url.with_query(origin=1))
        token = request.headers.get("Authorization")
        if token != f"Bearer {BOT_TOKEN}" or "files:read" not in self.scopes:
            # Status 200, as with the real one.
            return web.Response(text="<!DOCTYPE html><title>Sign in", content_type="text/html")
        file = self.files[request.match_info["id"]]
        return web.Response(body=file["content"], content_type=file["mimetype"])

    def api_auth_test(self, **_):
        return {
            "url": "https://acme.slack.com/",
            "team": "Acme",
            "team_id": TEAM,
            "user": "orgmem",
            "user_id": BOT,
            "bot_id": BOT_ID,
            **({"enterprise_id": self.enterprise_id} if self.enterprise_id else {}),
        }

    def api_apps_connections_open(self, **_):
        return {"url": self.url.replace("http", "ws", 1) + "/socket"}

    def api_users_info(self, user, **_):
        _refuse_if(user not in self.users, "user_not_found")
        return {"user": self.users[user]}

    def api_users_list(self, **paging):
        ours = [
            user
            for user in self.users.values()
            if user["team_id"] == TEAM or TEAM in user.get("enterprise_user", {}).get("teams", ())
        ]
        return self._page("members", ours, **paging)

    def api_users_conversations(self, user=BOT, types="public_channel", **paging):
        _refuse_if(int(paging.get("limit", 0)) >= 1_000, "invalid_limit")
        kinds = {_KINDS[name] for name in types.split(",")}
        _refuse_if(any(f"{kind}:read" not in self.scopes for kind in kinds), "missing_scope")
        joined = [
            info
            for channel, info in self.channels.items()
            if user in self.members[channel]
            and _kind(info) in kinds
            and (_kind(info) == "channels" or BOT in self.members[channel])
        ]
        return self._page("channels", joined, **paging)

    def api_usergroups_list(self, **_):
        return {"usergroups": [{"id": id_, "handle": name} for id_, name in self.groups.items()]}

    def api_conversations_info(self, channel, **_):
        return {"channel": self._readable(channel)}

    def api_conversations_members(self, channel, **paging):
        self._readable(channel)
        return self._page("members", sorted(self.members[channel]), **paging)

    def api_conversations_replies(self, channel, ts, **paging):
        self._joined(channel)
        _refuse_if(f"{_kind(self.channels[channel])}:history" not in self.scopes, "missing_scope")
        ours = [
            {
                "user": BOT,
                "bot_id": BOT_ID,
                "text": m.fallback,
                "ts": m.ts,
                "thread_ts": m.thread_ts,
            }
            for m in self.posted_in(channel)
        ]
        everything = [*self.history[channel].values(), *ours]
        thread = [each for each in everything if ts in (each["ts"], each.get("thread_ts"))]
        _refuse_if(not thread, "thread_not_found")
        return self._page("messages", sorted(thread, key=lambda each: each["ts"]), **paging)

    def api_conversations_open(self, users, **_):
        return {"channel": {"id": self.open_dm(users)}}

    def api_chat_postMessage(self, channel, thread_ts=None, **content):  # noqa: N802
        channel = self.open_dm(channel) if channel in self.users else self._joined(channel)
        if content.get("unfurl_links") is not False or content.get("unfurl_media") is not False:
            self.violations.append("chat.postMessage: links would unfurl")
        message = self._write(Message(channel, self.next_ts(), thread_ts), **content)
        return {"channel": channel, "ts": message.ts}

    def api_chat_postEphemeral(self, channel, user, thread_ts=None, **content):  # noqa: N802
        _refuse_if(user not in self.members[self._joined(channel)], "user_not_in_channel")
        if thread_ts and thread_ts in self.unanswered and not self._has_replies(channel, thread_ts):
            self.violations.append("chat.postEphemeral: nobody sees it in a thread with no replies")
        message = Message(channel, self.next_ts(), thread_ts, only_for=user)
        return {"message_ts": self._write(message, **content).ts}

    def api_chat_update(self, channel, ts, **content):
        found = [message for message in self.posted_in(channel) if message.ts == ts]
        _refuse_if(not found, "message_not_found")
        if len(content.get("text", "").encode()) > 4000:
            raise blockkit.InvalidBlocks("msg_too_long")
        if _has_rich_text(found[0].blocks) and not _has_rich_text(content.get("blocks", ())):
            raise blockkit.InvalidBlocks("block_mismatch")
        self._write(found[0], **{"blocks": found[0].blocks, **content})
        return {"channel": channel, "ts": ts}

    def api_agents_sessions_setStatus(self, channel_id, thread_ts, status, **_):  # noqa: N802
        if status not in ("processing", "active", "suspended", "closed"):
            raise blockkit.InvalidBlocks(f"{status!r} is not a status")
        self.statuses.append((channel_id, thread_ts, status))

    def api_views_open(self, trigger_id, view, **_):
        user = self._exchange(trigger_id)
        self.modals[user] = []
        return self.push_modal(user, view)

    def api_views_push(self, trigger_id, view, **_):
        return self.push_modal(self._exchange(trigger_id), view)

    def api_views_update(self, view, view_id, **arguments):
        shown = self.views.get(view_id)
        _refuse_if(shown is None, "not_found")
        _refuse_if(view["type"] == "modal" and shown not in self.modals[shown.user], "not_found")
        _refuse_if(arguments.get("hash", shown.hash) != shown.hash, "hash_conflict")
        return self.draw(shown, view)

    def api_views_publish(self, user_id, view, **_):
        _refuse_if(view["type"] != "home", "invalid_arguments")
        self.homes.setdefault(user_id, View(self.next_id("V"), user_id, view, ""))
        return self.draw(self.homes[user_id], view)

    def api_files_info(self, file, **_):
        _refuse_if(file not in self.files, "file_not_found")
        return {"file": {k: v for k, v in self.files[file].items() if k != "content"}}

    def api_files_getUploadURLExternal(self, filename, **_):  # noqa: N802
        file = self.next_id("F")
        self.files[file] = {"id": file, "name": filename}
        return {"file_id": file, "upload_url": f"{self.url}/upload/{file}"}

    def api_files_completeUploadExternal(self, files, channel_id, thread_ts=None, **rest):  # noqa: N802
        for file in files:
            message = Message(self._joined(channel_id), self.next_ts(), thread_ts)
            message.file = self.files[file["id"]]
            self._write(message, text=rest.get("initial_comment") or message.file["name"])
        return {"files": files}

    def push_modal(self, user, view):
        _refuse_if(view["type"] != "modal", "invalid_arguments")
        _refuse_if(len(self.modals[user]) == 3, "push_limit_reached")
        shown = View(self.next_id("V"), user, view, "")
        answer = self.draw(shown, view)
        self.modals[user].append(shown)
        return answer

    def draw(self, shown, view):
        blockkit.check_view(view)
        shown.payload, shown.hash, shown.errors = view, self.next_id("hash"), {}
        ids = {block.get("block_id") for block in view["blocks"]}
        shown.typed = {name: text for name, text in shown.typed.items() if name in ids}
        self.views[shown.id] = shown
        self.shown.append(shown)
        return {"view": {**view, "id": shown.id, "hash": shown.hash}}

    def _respond(self, grant, response_type="ephemeral", thread_ts=None, **content):
        original = grant["message"]
        if original and content.get("delete_original"):
            original.deleted = True
        # Unless told otherwise, Slack replaces the message that was clicked.
        elif original and content.get("replace_original", True):
            self._write(original, **content)
        else:
            reader = None if response_type == "in_channel" else grant["user"]
            message = Message(grant["channel"], self.next_ts(), thread_ts, only_for=reader)
            self._write(message, **content)

    def _write(self, message, text="", blocks=None, **_):
        _refuse_if(not (text or blocks), "no_text")
        _refuse_if(blocks and self.refuses_blocks, "invalid_blocks")
        blockkit.check_blocks(blocks or [])
        if found := blockkit.pings(blocks or []) + blockkit.pings_in_text(text):
            self.violations.append(f"a message pings: {found}")
        message.fallback, message.blocks = text[:40_000], blocks or []
        if message not in self.messages:
            self.messages.append(message)
        self.shown.append(message)
        return message

    def _has_replies(self, channel, thread_ts):
        return any(message.thread_ts == thread_ts for message in self.posted_in(channel))

    def _admit(self, method, authorization):
        token = APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN
        _refuse_if(authorization != f"Bearer {token}", "invalid_auth")
        _refuse_if(method in _SCOPE_OF and _SCOPE_OF[method] not in self.scopes, "missing_scope")
        self._fail_as_told(method)

    def _check_rate(self, method, arguments):
        if not (self.has_rate_limits and method in _LIMITS):
            return
        (allowed, seconds), now = _LIMITS[method], time.monotonic()
        calls = self._recent_calls[method, method == "chat.postMessage" and arguments["channel"]]
        while calls and calls[0] <= now - seconds:
            calls.popleft()
        if len(calls) >= allowed:
            raise RateLimited(math.ceil(calls[0] + seconds - now))
        calls.append(now)

    def _page(self, field, items, cursor="", limit=100, **_):
        start = int(cursor or 0)
        end = start + min(int(limit), self.page_size)
        next_cursor = str(end) if end < len(items) else ""
        return {field: items[start:end], "response_metadata": {"next_cursor": next_cursor}}

    def _fail_as_told(self, method):
        if self._failures[method]:
            raise Refusal(self._failures[method].popleft())

    def _exchange(self, trigger_id):
        _refuse_if(trigger_id not in self.triggers, "invalid_trigger_id")
        user, issued = self.triggers.pop(trigger_id)
        _refuse_if(time.monotonic() - issued > 3, "expired_trigger_id")
        return user

    def _readable(self, channel):
        _refuse_if(channel not in self.channels, "channel_not_found")
        info = self.channels[channel]
        kind = _kind(info)
        _refuse_if(kind != "channels" and BOT not in self.members[channel], "channel_not_found")
        _refuse_if(f"{kind}:read" not in self.scopes, "missing_scope")
        return info

    def _joined(self, channel):
        _refuse_if(channel not in self.channels, "channel_not_found")
        _refuse_if(BOT not in self.members[channel], "not_in_channel")
        return channel


async def _arguments(request):
    if request.content_type == "application/json":
        return {**request.query, **await request.json()}
    arguments = {**request.query, **await request.post()}
    nested = arguments.keys() & {"blocks", "view", "files"}
    return arguments | {name: json.loads(arguments[name]) for name in nested}


def _without(names, node, parent=""):
    if isinstance(node, list):
        return [_without(names, each, parent) for each in node]
    if not isinstance(node, dict) or parent == "blocks":
        return node
    kept = (name for name in node if not {name, f"{parent}.{name}"} & names)
    return {name: _without(names, node[name], name) for name in kept}


def _has_rich_text(blocks):
    return any(block["type"] == "rich_text" for block in blocks)


def _kind(channel):
    """As the names of scopes have it."""
    kinds = [("is_im", "im"), ("is_mpim", "mpim"), ("is_private", "groups")]
    return next((kind for flag, kind in kinds if channel.get(flag)), "channels")


def _refuse_if(condition, error):
    if condition:
        raise Refusal(error)
