"""Block Kit as Slack enforces it, and as a person reads it.

Lengths are counted in UTF-16 units, the stricter reading of Slack's "characters".
"""

import json
import re

MAX_BLOCKS = {"message": 50, "modal": 100, "home": 100}
# Undocumented: messages have been refused near 13,200 characters in all.
MAX_MESSAGE_CHARS = 13_000
_EVERYWHERE = {"actions", "context", "divider", "header", "input", "rich_text", "section"}
_ALLOWED = {
    "message": _EVERYWHERE | {"markdown", "table"},
    "modal": _EVERYWHERE,
    "home": _EVERYWHERE | {"table"},
}
_MAX_OPTIONS = {
    "static_select": 100,
    "multi_static_select": 100,
    "overflow": 5,
    "checkboxes": 10,
    "radio_buttons": 10,
}
_ELEMENTS = {"button", "plain_text_input", "datepicker", "file_input", *_MAX_OPTIONS} | {
    f"{many}{kind}_select" for many in ("", "multi_") for kind in ("users", "conversations")
}
_PING_TOKEN = re.compile(r"<(?:@|#|!(?!date\^))[^>]*>")
_BARE_BROADCAST = re.compile(r"(?<!\w)@(?:here|channel|everyone)\b")
_EXPANDS = re.compile(r"^(?:#{1,6} |\s*\|?\s*:?-{3,})", re.MULTILINE)


class InvalidBlocks(AssertionError):
    pass


def check_blocks(blocks, surface="message"):
    """Raises `InvalidBlocks` for whatever Slack would refuse."""
    markdown = [block["text"] for block in blocks if block.get("type") == "markdown"]
    # Slack turns each heading, rule and table of a markdown block into a block of its own,
    # and the prose after it into another.
    expanded = len(blocks) + 2 * sum(len(_EXPANDS.findall(text)) for text in markdown)
    _need(expanded <= MAX_BLOCKS[surface], f"{expanded} blocks in a {surface}")
    _need(sum(map(_length, markdown)) <= 12_000, "over 12,000 characters of markdown")
    _unique([block.get("block_id") for block in blocks], "block_id")
    _need(sum(block.get("type") == "table" for block in blocks) <= 1, "more than one table")
    for block in blocks:
        _need(block.get("type") in _ALLOWED[surface], f"a {block.get('type')} in a {surface}")
        _string(block.get("block_id", "-"), 255, "block_id")
        _CHECKS[block["type"]](block)
    if surface == "message":
        total = sum(_length(text) for text in _texts(blocks))
        _need(total <= MAX_MESSAGE_CHARS, f"{total} characters in one message")


def check_view(view):
    _need(view.get("type") in ("modal", "home"), "a view is a modal or a home")
    check_blocks(view["blocks"], view["type"])
    _need(len(json.dumps(view, ensure_ascii=False).encode()) <= 250_000, "view_too_large")
    _need(_length(view.get("private_metadata", "")) <= 3000, "private_metadata is too long")
    _need(_length(view.get("callback_id", "")) <= 255, "callback_id is too long")
    if view["type"] == "modal":
        _need("title" in view, "a modal needs a title")
        for field in ("title", "submit", "close"):
            if field in view:
                _text(view[field], 24, plain=True)
        has_input = any(block["type"] == "input" for block in view["blocks"])
        _need("submit" in view or not has_input, "a modal with an input needs submit")


def walk(node):
    """Every object in a payload, in reading order."""
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node:
        if isinstance(child, dict | list):
            yield from walk(child)


def read(blocks):
    """All the text that a person sees, one piece a line."""
    return "\n".join(_readable(node) for node in walk(blocks) if _readable(node))


def pings(blocks):
    """Whatever in these blocks could notify someone."""
    found = []
    for node in walk(blocks):
        kind = node.get("type")
        if kind in ("user", "usergroup", "broadcast"):
            found.append(kind)
        elif kind in ("mrkdwn", "markdown"):
            found += pings_in_text(node["text"], bare=not node.get("verbatim"))
    return found


def pings_in_text(text, *, bare=True):
    return _PING_TOKEN.findall(text) + (_BARE_BROADCAST.findall(text) if bare else [])


def unescape(text):
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _readable(node):
    match node:
        case {"type": "mrkdwn", "text": text}:
            return unescape(text)
        case {"type": "link", "url": url}:
            return node.get("text", url)
        case {"type": "rich_text_section" | "rich_text_preformatted", "elements": elements}:
            return "".join(element.get("text", element.get("url", "")) for element in elements)
        case {"type": "plain_text" | "markdown", "text": text} | {"initial_value": text}:
            return text
    return ""


def _texts(blocks):
    return [node["text"] for node in walk(blocks) if isinstance(node.get("text"), str)]


def _need(condition, problem):
    if not condition:
        raise InvalidBlocks(problem)


def _length(text):
    return len(text.encode("utf-16-le")) // 2


def _string(text, limit, name):
    _need(isinstance(text, str) and text, f"{name} is empty")
    _need(_length(text) <= limit, f"{name} has {_length(text)} characters, over {limit}")


def _count(items, limit, name):
    _need(1 <= len(items) <= limit, f"{len(items)} {name}; 1 to {limit} are allowed")


def _unique(ids, name):
    given = [each for each in ids if each is not None]
    _need(len(given) == len(set(given)), f"a {name} is repeated")


def _text(text, limit, *, plain=False):
    kinds = ("plain_text",) if plain else ("plain_text", "mrkdwn")
    _need(text.get("type") in kinds, f"this text must be {' or '.join(kinds)}")
    _string(text.get("text"), limit, "text")


def _element(element):
    kind = element.get("type")
    _need(kind in _ELEMENTS, f"unknown element {kind}")
    for field, limit in (("action_id", 255), ("value", 2000), ("url", 3000)):
        _string(element.get(field, "-"), limit, field)
    if kind == "button":
        _text(element["text"], 75, plain=True)
        _need(element.get("style", "primary") in ("primary", "danger"), "unknown button style")
    if "placeholder" in element:
        _text(element["placeholder"], 150, plain=True)
    if dialog := element.get("confirm"):
        for field, limit in (("title", 100), ("text", 300), ("confirm", 30), ("deny", 30)):
            _text(dialog[field], limit, plain=field != "text")
    if kind == "plain_text_input":
        _need(element.get("max_length", 1) <= 3000, "max_length is over 3000")
        _string(element.get("initial_value", "-"), element.get("max_length", 3000), "initial_value")
    if kind == "file_input":
        _need(1 <= element.get("max_files", 10) <= 10, "a file input takes 1 to 10 files")
    if kind in _MAX_OPTIONS:
        _options(element)


def _options(element):
    options = element["options"]
    _count(options, _MAX_OPTIONS[element["type"]], "options")
    _unique([option["value"] for option in options], "option value")
    for option in options:
        _text(option["text"], 75, plain=element["type"] not in ("checkboxes", "radio_buttons"))
        _string(option["value"], 150, "option value")
        if "description" in option:
            _text(option["description"], 75)
    if "initial_options" in element:
        _count(element["initial_options"], len(options), "initial options")
    for chosen in element.get("initial_options") or [element.get("initial_option", options[0])]:
        _need(chosen in options, "an initial option is not one of the options")


def _section(block):
    _need("text" in block or "fields" in block, "a section needs text or fields")
    if "text" in block:
        _text(block["text"], 3000)
    if "fields" in block:
        _count(block["fields"], 10, "fields")
        for field in block["fields"]:
            _text(field, 2000)
    if "accessory" in block:
        _element(block["accessory"])


def _context(block):
    _count(block["elements"], 10, "context elements")
    for element in block["elements"]:
        _text(element, 3000)


def _actions(block):
    _count(block["elements"], 25, "actions")
    _unique([element.get("action_id") for element in block["elements"]], "action_id")
    for element in block["elements"]:
        _element(element)


def _input(block):
    _text(block["label"], 2000, plain=True)
    if "hint" in block:
        _text(block["hint"], 2000, plain=True)
    _need(block["element"]["type"] not in ("button", "overflow"), "that is no input element")
    _element(block["element"])


def _rich_text(block):
    for node in walk(block):
        _need(node.get("elements") != [], "a rich text element is empty")
        _need(node.get("text") != "", "rich text is empty")


def _table(block):
    _count(block["rows"], 100, "rows")
    for row in block["rows"]:
        _count(row, 20, "columns")
    _need(sum(map(_length, _texts(block))) <= 10_000, "over 10,000 characters in a table")


_CHECKS = {
    "actions": _actions,
    "context": _context,
    "divider": lambda block: None,
    "header": lambda block: _text(block["text"], 150, plain=True),
    "input": _input,
    "markdown": lambda block: _string(block["text"], 12_000, "markdown"),
    "rich_text": _rich_text,
    "section": _section,
    "table": _table,
}
