"""Where in Slack something happened, read from any kind of payload."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from orgmem.domain.records import Record
from orgmem.slack.blocks import Block

_SEPARATOR = " :: "
_PRIVATE = "private."


class ReplyTarget(Record):
    """App Home is the place with no channel."""

    channel_id: str | None = None
    thread_ts: str | None = None  # where an answer goes
    has_replies: bool = False  # Slack hides an ephemeral message in a thread that has none
    clicked_ts: str | None = None  # the bot's message that was clicked
    is_ephemeral: bool = False  # what was clicked is seen by one person alone
    response_url: str | None = None
    home: str | None = None  # the page of App Home behind this

    @classmethod
    def of(cls, body: Mapping[str, Any]) -> Self:
        match body:
            case {"event": {"type": "message" | "app_mention"} as event}:
                return cls(
                    channel_id=event["channel"],
                    thread_ts=event.get("thread_ts") or event["ts"],
                    has_replies=event.get("thread_ts") not in (None, event["ts"]),
                )
            case {"command": _}:
                return cls(channel_id=body["channel_id"], response_url=body.get("response_url"))
            case {"view": {"type": "home"} as view}:
                return cls(home=view.get("private_metadata") or "")
            case {"view": {"private_metadata": str(metadata)}} if _SEPARATOR in metadata:
                return cls.model_validate_json(metadata.partition(_SEPARATOR)[0])
            case {"channel": {"id": channel_id}} | {"container": {"channel_id": channel_id}}:
                return cls._of_interaction(body, channel_id)
        return cls()

    @classmethod
    def _of_interaction(cls, body: Mapping[str, Any], channel_id: str) -> Self:
        container, message = body.get("container") or {}, body.get("message") or {}
        thread_ts = container.get("thread_ts") or message.get("thread_ts")
        is_click = body["type"] == "block_actions"
        block_id = body["actions"][0].get("block_id", "") if is_click else ""
        return cls(
            channel_id=channel_id,
            thread_ts=thread_ts,
            has_replies=thread_ts is not None,
            clicked_ts=(container.get("message_ts") or message.get("ts")) if is_click else None,
            is_ephemeral=container.get("is_ephemeral", block_id.startswith(_PRIVATE)),
            response_url=body.get("response_url"),
        )

    @property
    def project_id(self) -> str | None:
        """The channel, unless this is a direct message or App Home."""
        return self.channel_id if self.channel_id and not is_dm(self.channel_id) else None

    def carried_by(self, view: Block) -> Block:
        """Slack does not say where a modal was opened, so the modal remembers."""
        place = self.model_dump_json(exclude_defaults=True)
        return view | {"private_metadata": f"{place}{_SEPARATOR}{subject_of(view)}"}


def marked_private(blocks: Sequence[Block]) -> list[Block]:
    """A click names its block, so it shows that its message was private even if Slack does not."""
    return [
        block | {"block_id": f"{_PRIVATE}{number}"} if block["type"] == "actions" else block
        for number, block in enumerate(blocks)
    ]


def is_dm(channel_id: str) -> bool:
    return channel_id.startswith("D")


def subject_of(view: Mapping[str, Any]) -> str:
    metadata: str = view.get("private_metadata") or ""
    return metadata.split(_SEPARATOR, 1)[-1]


def thread_id(channel_id: str | None, thread_ts: str | None, user_id: str) -> str:
    """A slash command has no thread, so a person's commands in a channel make one."""
    return f"{channel_id}:{thread_ts or user_id}"


def thread_of(thread_id: str) -> tuple[str, str | None]:
    """The channel and, if there is one, the thread behind a `thread_id`."""
    channel_id, _, rest = thread_id.partition(":")
    return channel_id, rest if rest[:1].isdigit() else None
