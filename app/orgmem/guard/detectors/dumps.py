"""Source files, logs and config dumps. A snippet, SQL of any length and an ABI are none of them."""

import re

from orgmem.domain.patterns import pattern
from orgmem.guard.passage import Passage


def _line(start: str) -> re.Pattern[str]:
    """Opening with the line break lets the search leap from line to line."""
    return pattern(rf"\n[ \t]*+(?:{start})", re.VERBOSE | re.MULTILINE)


_FILE_HEADER = _line(
    r"""\#!/ | <\?php | <!(?i:doctype) | pragma\ solidity | //\ SPDX | \#include\ ?[<"]
        | package\ [\w.]+;?$ | import\ [\w{*("'] | from\ [\w.]+\ import\  | use\ \w+::
        | using\ [\w.]+; | require\ ["'] | (?:const|let|var)\ .{1,80}=\ require\(
        | FROM\ [\w./-]+:\S+""",
)
_DECLARATION = _line(
    r"""(?:(?:export|default|async|pub|public|private|protected|static|abstract)\ ){0,4}
        (?: (?:def|fn|func|function|modifier|fun|sub)\ [\w(] | constructor\( | \w+\(\)\ \{
          | (?:class|contract|interface|library|struct|impl|enum|module|trait|type)\ [A-Z]
          | (?:const|let|var|val)\ [\w{\[].{0,80}= | (?:void|int|bool|String)\ \w+\(
          | (?:CMD|ENTRYPOINT)\ \[ )""",
)
# Solidity's signatures with no body are a human-readable ABI.
_SIGNATURE = _line(r"function\ \w+\([^{\n]*[);]$")
_CODE_LINE = _line(
    r"""(?:return|try|except|else|elif|end|fi|done|then|do|echo|set|raise|import|from
                     |def|class|async|await|export|RUN|COPY|ENV|WORKDIR|CMD|EXPOSE)\b
          | (?:if|for|while|with)\ .*(?::|then|do)$ | [\w.\[\]"'$@]+\ ?[-+:]?=[^=\n]
          | [\w.:!]+\(.*\)$ | @\w | </?\w+[ >] | .++(?<=[;{}(\[]) | [)\]}]""",
)
_LOG_LINE = _line(
    r""".{2,47}:(?<=\d\d:)\d\d:\d\d | \{.{0,100}"(?:level|severity|msg)"
      | [^\w\n]?(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|CRITICAL)\b | (?:level|time|ts)=\S
      | npm\ (?:ERR|WARN) | \[\ *\d+\.\d+\]""",
)
_LOG_TALK = pattern(
    r"\b(?:trace|debug|info|warn(?:ing)?|err(?:or)?|fatal|log|get|post|failed)\b"
    r"|\[\d+\]|\w=\w|\d ?ms\b"
)
_STACK_FRAME = _line(
    r"""File\ ".{1,300}",\ line\ \d | at\ \S.{0,300}(?::\d+\)?|Method\))$ | /\S+\.go:\d""",
)
_SETTING = pattern(
    r"""\n(?P<indent>[ \t]*+)(?:-\ |export\ )?(?P<name>"[^"\n]{1,80}"|[A-Za-z_][\w./-]*+)
        (?:[ \t]*+(?P<sign>[=:])[ \t]*+(?P<value>.*) | [ \t].++(?<=[;{]))""",
    re.VERBOSE | re.MULTILINE,
)
_SECTION = pattern(r"^\[[\w. -]+\]$", re.MULTILINE)
_JSON_FIELD = pattern(r'"([A-Za-z_][\w.@/-]{0,60})"\s?:\s?(?!\s?"0x)')
_ABI = pattern(r'"(?:inputs|outputs|stateMutability|internalType|anonymous)"\s?:')
_FACT_VALUE = pattern(r"""["']?(?:0x[0-9a-fA-F]{8}|[1-9A-Za-z]{32,44}\b|[$<]|\S+ \S+ \S)""")

# In lines. Anything shorter is a snippet, saved on purpose.
_SHORTEST_FILE = 8
_SHORTEST_CODE_WITH_NO_HEADER = 14
_SHORTEST_LOG = 5
_SHORTEST_LOG_WITH_NO_LEVELS = 20
_SHORTEST_TRACE = 3
_SHORTEST_ENV_FILE = 8
_SHORTEST_CONFIG = 12


def is_source_file(passage: Passage) -> bool:
    text = passage.value
    if text.count("\n") + 1 < _SHORTEST_FILE:
        return _is_minified(text)
    headers, declarations = _count(_FILE_HEADER, passage), _count(_DECLARATION, passage)
    signatures = _count(_SIGNATURE, passage) if declarations else 0
    declarations -= signatures
    if headers + declarations < (2 if passage.is_sql or signatures else 1):
        return False
    code = _count(_CODE_LINE, passage)
    opens_like_a_file = headers and (declarations or "#!/" in text)
    enough = _SHORTEST_FILE * 3 / 4 if opens_like_a_file else _SHORTEST_CODE_WITH_NO_HEADER
    return code >= max(enough, _lines(text) / 3)


def is_log(passage: Passage) -> bool:
    text = passage.value
    if text.count("\n") < _SHORTEST_TRACE:
        return False
    if _count(_STACK_FRAME, passage) >= _SHORTEST_TRACE:
        return True
    if _count(_LOG_LINE, passage) < _SHORTEST_LOG:
        return False
    # A timetable and a table of dated rows have times too.
    lines = [line.lower() for line in text.splitlines() if _LOG_LINE.match(f"\n{line}")]
    if passage.is_sql and len(lines) < 0.9 * _lines(text):
        return False
    log_talk = sum(1 for line in lines if _LOG_TALK.search(line))
    return log_talk >= 3 or len(lines) >= _SHORTEST_LOG_WITH_NO_LEVELS


def is_config_dump(passage: Passage) -> bool:
    text = passage.value
    if passage.is_sql or not _is_settings(text):
        return False
    return not (_ABI.search(text) or _count(_DECLARATION, passage))


def _is_settings(text: str) -> bool:
    if sum(map(text.count, ":=;")) < _SHORTEST_ENV_FILE:
        return False
    if fields := _JSON_FIELD.findall(text):  # a list of records repeats a few names
        return len(set(fields)) >= _SHORTEST_CONFIG and text.count("{") > 1
    lines = _SETTING.finditer(f"\n{text}")
    settings = [line for line in lines if not _FACT_VALUE.match(line["value"] or "")]
    if len(settings) < _SHORTEST_ENV_FILE or len(settings) < _lines(text) / 2:
        return False
    technical = sum(map(_is_technical, settings))
    if sum(line["sign"] == "=" and bool(line["value"]) for line in settings) >= _SHORTEST_ENV_FILE:
        return technical >= len(settings) / 3 or _SECTION.search(text) is not None
    names = {line["name"] for line in settings}
    return len(settings) >= _SHORTEST_CONFIG and min(len(names), technical) >= _SHORTEST_ENV_FILE


def _is_technical(setting: re.Match[str]) -> bool:
    """Nested, or named as no person would name it: `ethereum: 1` is a line in a list of facts."""
    name = setting["name"]
    return bool(setting["indent"] and name[0].islower()) or "_" in name or "." in name


def _is_minified(text: str) -> bool:
    return len(text) > 600 and text.count(";") >= 15 and len(re.findall(r"\)\{|=>", text)) >= 8


def _count(line: re.Pattern[str], passage: Passage) -> int:
    return len(line.findall(f"\n{passage.value}"))


def _lines(text: str) -> int:
    return sum(1 for line in text.splitlines() if line.strip())
