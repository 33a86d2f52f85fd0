"""What people do in Slack. Each act returns the last thing that the bot then showed them."""

import mimetypes
import re
import time

from orgmem.slack.setup import SCOPES
from tests.standins import blockkit
from tests.standins.slack.delivery import Server, until
from tests.standins.slack.workspace import APP, BOT, TEAM, Message, dm_of

_LINKABLE = re.compile(
    r"(?P<url>https?://[^\s<>|]*[^\s<>|.,!?)'\"`])"
    r"|(?P<email>[\w.+-]+@[\w-]+(?:\.[\w-]+)+)"
    r"|(?P<domain>\b[a-z][\w-]*\.(?:com|org|io|id)\b)"
)


def as_sent(typed):
    """Typed text as Slack delivers it: escaped, with whatever looks like a link wrapped."""

    def wrap(found):
        scheme = {"email": "mailto:", "domain": "http://"}.get(found.lastgroup)
        return f"<{scheme}{found[0]}|{found[0]}>" if scheme else f"<{found[0]}>"

    return _LINKABLE.sub(
        wrap, typed.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    )


class FakeSlack(Server):
    """With the bot in this process, set `idle = bot.idle`: an act then waits for all its work,
    and returns `None` if nothing was shown. Otherwise it waits for the first thing shown.
    """

    def __init__(self, scopes=SCOPES):
        super().__init__(scopes)
        self.idle = None

    async def say(self, user, text, *, thread=None, files=()):
        """A DM to the bot. `thread` is any earlier message of the conversation."""
        return await self.emit(self.message_event(user, dm_of(user), text, thread, files))

    async def mention(self, user, channel, text, *, thread=None, files=()):
        return await self.emit(self.message_event(user, channel, text, thread, files))

    def post(self, user, channel, text, *, thread=None, **fields):
        """A message that the bot does not hear. What it returns will do as a `thread`."""
        message = {"type": "message", "user": user, "text": as_sent(text), "ts": self.next_ts()}
        message |= {"thread_ts": thread.thread_ts or thread.ts} if thread else {}
        self.history[channel][message["ts"]] = message | fields
        self.unanswered.discard(message.get("thread_ts"))
        return Message(channel, message["ts"], message.get("thread_ts"))

    async def open_home(self, user, tab="home"):
        event = {"type": "app_home_opened", "user": user, "channel": dm_of(user), "tab": tab}
        return await self.emit(event)

    async def command(self, user, line, channel=None):
        """A slash command, such as `/memory list`; in the person's DM with the bot by default."""
        command, _, text = line.partition(" ")
        channel = channel or dm_of(user)
        return await self.act(
            {
                "command": command,
                "text": as_sent(text),
                "user_id": user,
                "team_id": TEAM,
                "channel_id": channel,
                "api_app_id": APP,
                "trigger_id": self._trigger(user),
                "response_url": self._response_url(user, channel),
            }
        )

    async def shortcut(self, user, channel, text, /, callback_id="save_to_memory", **fields):
        """A message shortcut, used on a message with this text and any other fields."""
        message = {"user": user, "text": as_sent(text), "ts": self.next_ts()}
        return await self.act(
            {
                **self._interaction("message_action", user),
                "callback_id": callback_id,
                "channel": {"id": channel},
                "message": message | fields,
                "response_url": self._response_url(user, channel),
            }
        )

    async def click(self, user, shown, name, choice=None):
        """Presses the element with this action id or label. `choice` is what to pick or type."""
        return await self.act(self.click_payload(user, shown, name, choice))

    async def submit(self, user, **typed):
        """Submits this person's top modal, with inputs named by block id or action id.

        Field errors land in the returned view's `errors`.
        """
        modal, before = self.modals[user][-1], len(self.shown)
        assert "submit" in modal.payload, "this modal cannot be submitted"
        modal.typed |= typed
        payload = {**self._interaction("view_submission", user), "view": _view(modal, modal.typed)}
        match await self.deliver(payload):
            case {"response_action": "errors", "errors": errors}:
                inputs = {block.get("block_id") for block in modal.blocks if "element" in block}
                assert errors.keys() <= inputs, "an error names no input block"
                modal.errors = errors
                return modal
            case {"response_action": "update", "view": view}:
                self.draw(modal, view)
            case {"response_action": "push", "view": view}:
                self.push_modal(user, view)
            case {"response_action": "clear"}:
                self.modals[user].clear()
            case _:
                self.modals[user].pop()
        return await self._outcome(user, before)

    def file(self, name, content):
        """An uploaded file, for `files=`."""
        file = self.next_id("F")
        described = {
            "id": file,
            "name": name,
            "size": len(content),
            "mode": "hosted",
            "mimetype": mimetypes.guess_type(name)[0] or "application/octet-stream",
            "url_private": f"{self.url}/files/{file}/download",
            "url_private_download": f"{self.url}/files/{file}/download",
        }
        self.files[file] = {**described, "content": content}
        return described

    def message_event(self, user, channel, text, thread=None, files=()):
        event = {"user": user, "channel": channel, "ts": self.next_ts()}
        if channel.startswith("D"):
            event |= {"type": "message", "channel_type": "im", "text": as_sent(text)}
            event |= {"subtype": "file_share"} if files else {}
        else:
            event |= {"type": "app_mention", "text": f"<@{BOT}> {as_sent(text)}"}
        event |= {"thread_ts": thread.thread_ts or thread.ts} if thread else {}
        return event | ({"files": list(files)} if files else {})

    def event_payload(self, event):
        channel = event.get("channel")
        self.unanswered.add(event.get("ts"))
        self.unanswered.discard(event.get("thread_ts"))
        if event.get("type") in ("message", "app_mention") and "ts" in event:
            self.history[channel][event["ts"]] = event | {"type": "message"}
        info = self.channels.get(channel, {}) if isinstance(channel, str) else {}
        return {
            "type": "event_callback",
            "team_id": TEAM,
            "api_app_id": APP,
            "event_id": self.next_id("Ev"),
            "is_ext_shared_channel": info.get("is_ext_shared", False),
            "authorizations": [{"team_id": TEAM, "user_id": BOT, "is_bot": True}],
            "event": event,
        }

    def click_payload(self, user, shown, name, choice=None):
        block, element = shown.element(name)
        action = {"action_id": element["action_id"], "block_id": block.get("block_id", "auto")}
        payload = self._interaction("block_actions", user)
        payload["actions"] = [action | _state(element, choice)]
        if not isinstance(shown, Message):
            container = {"type": "view", "view_id": shown.id}
            return payload | {"container": container, "view": _view(shown, {})}
        assert shown.only_for in (None, user), "nobody else can see an ephemeral message"
        thread = {"thread_ts": shown.thread_ts} if shown.thread_ts else {}
        payload["channel"] = {"id": shown.channel}
        payload["response_url"] = self._response_url(user, shown.channel, shown)
        payload["container"] = {
            "type": "message",
            "channel_id": shown.channel,
            "message_ts": shown.ts,
            "is_ephemeral": shown.only_for is not None,
            **thread,
        }
        if not shown.only_for:
            payload["message"] = {"ts": shown.ts, "blocks": shown.blocks, **thread}
        return payload

    async def emit(self, event):
        return await self.act(self.event_payload(event))

    async def act(self, payload):
        before = len(self.shown)
        await self.deliver(payload)
        user = payload.get("event", payload).get("user") or payload.get("user_id")
        return await self._outcome(user["id"] if isinstance(user, dict) else user, before)

    async def wait_for(self, user, text):
        """The first message that this person can read with this text in it, once there is one."""
        return (await until(lambda: [m for m in self.seen_by(user) if text in m.text]))[0]

    async def _outcome(self, user, before):
        def news():
            return [each for each in self.shown[before:] if self.can_see(user, each)]

        await (self.idle() if self.idle else until(news))
        return news()[-1] if news() else None

    def _interaction(self, kind, user):
        return {
            "type": kind,
            "api_app_id": APP,
            "team": {"id": TEAM},
            "user": {"id": user, "team_id": self.users[user]["team_id"]},
            "trigger_id": self._trigger(user),
        }

    def _trigger(self, user):
        trigger = self.next_id("trigger")
        self.triggers[trigger] = (user, time.monotonic())
        return trigger

    def _response_url(self, user, channel, message=None):
        grant = self.next_id("grant")
        self.response_urls[grant] = {
            "user": user,
            "channel": channel,
            "message": message,
            "uses": 0,
        }
        return f"{self.url}/respond/{grant}"


def _view(shown, typed):
    values, unused = {}, set(typed)
    for block in shown.blocks:
        for element in blockkit.walk(block):
            if "action_id" in element and element["type"] not in ("button", "overflow"):
                block_id, action_id = block.get("block_id", "auto"), element["action_id"]
                state = _state(element, typed.get(block_id, typed.get(action_id)))
                required = block["type"] == "input" and not block.get("optional")
                assert not (typed and required and not all(state.values())), f"{block_id} is empty"
                values.setdefault(block_id, {})[action_id] = state
                unused -= {block_id, action_id}
    assert not unused, f"no such inputs: {unused}; there are {list(values)}"
    return {**shown.payload, "id": shown.id, "hash": shown.hash, "state": {"values": values}}


def _state(element, choice):
    """An element's state once `choice` is entered, or as it was drawn."""
    kind = element["type"]
    options = {option["value"]: option for option in element.get("options", ())}
    options |= {option["text"]["text"]: option for option in options.values()}
    if kind == "button":
        return {"type": kind, **({"value": element["value"]} if "value" in element else {})}
    if kind == "plain_text_input":
        text = element.get("initial_value", "") if choice is None else choice
        assert len(text) <= element.get("max_length", 3000), "the input would not take that much"
        # Whether Slack keeps the whitespace around an input is unknown, so assume the worse.
        return {"type": kind, "value": text.strip() or None}
    if kind in ("checkboxes", "multi_static_select"):
        chosen = element.get("initial_options", []) if choice is None else map(options.get, choice)
        return {"type": kind, "selected_options": list(chosen)}
    if options:
        chosen = element.get("initial_option") if choice is None else options[choice]
        return {"type": kind, "selected_option": chosen}
    if kind == "file_input":
        return {"type": kind, "files": list(choice or ())}
    noun = kind.removeprefix("multi_").removesuffix("_select").removesuffix("picker")
    noun = noun if kind.startswith("multi_") else noun.removesuffix("s")
    chosen = element.get(f"initial_{noun}") if choice is None else choice
    return {"type": kind, f"selected_{noun}": chosen or ([] if kind.startswith("multi_") else None)}
