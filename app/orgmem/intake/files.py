"""What kind of file this is, and the limits that every kind is held to."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from hashlib import sha256
from io import BytesIO
from pathlib import PureWindowsPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import webencodings

from orgmem import guard
from orgmem.domain.entries import Source, SourceKind
from orgmem.domain.errors import InvalidInput

MAX_FILE_BYTES = 10 * 2**20
MAX_UNPACKED_BYTES = 50 * 2**20
_MAX_TEXT_CHARS = 1_000_000
_MAX_PARTS = 5_000
_MAX_TAGS = 2_000_000
_MAX_TAGS_PER_BYTE = 20  # so that a tiny file cannot buy seconds of parsing

_SUPPORTED = (
    "Use CSV, TSV, xlsx, JSON, JSON Lines, YAML or TOML, or a PDF, docx, Markdown or text document."
)
_NOT_UTF8 = (
    'That file is not UTF-8 text. Save it again as "CSV UTF-8" or .xlsx in a spreadsheet, '
    "or with the encoding UTF-8 in an editor."
)
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


class UnreadableFile(InvalidInput):
    """The file as a whole is refused. The message repeats nothing that is in it."""

    code = "unreadable_file"


class ColumnsUnclear(UnreadableFile):
    """A question. Ask it, and preview again with `key_column` and `value_column`."""

    def __init__(self, message: str, columns: Sequence[str]) -> None:
        super().__init__(message)
        self.columns = tuple(columns)  # safe to show; each is also an answer


class Format(Enum):
    DELIMITED = auto()
    JSON = auto()
    JSON_LINES = auto()
    YAML = auto()
    TOML = auto()
    XLSX = auto()
    PDF = auto()
    DOCX = auto()
    MARKDOWN = auto()
    TEXT = auto()  # prose, or a table whose name does not say so


_BY_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), Format.DELIMITED),
    ".json": Format.JSON,
    **dict.fromkeys((".jsonl", ".ndjson"), Format.JSON_LINES),
    **dict.fromkeys((".yaml", ".yml"), Format.YAML),
    ".toml": Format.TOML,
    **dict.fromkeys((".md", ".mdx", ".mdc", ".markdown"), Format.MARKDOWN),
    **dict.fromkeys((".rst", ".txt", ""), Format.TEXT),
}


def file_source(name: str, reviewed: bytes) -> Source:
    """All that stays of a file. Its folders are nobody else's business."""
    reference = PureWindowsPath(name).name.encode(errors="replace").decode()
    if guard.reasons("source", reference):
        raise UnreadableFile("That file's name would be kept, and may hold a secret. Rename it.")
    return Source(kind=SourceKind.FILE, reference=reference, sha256=sha256(reviewed).hexdigest())


def some(names: Sequence[str], most: int = 10) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def suffix_of(name: str) -> str:
    return PureWindowsPath(name).suffix.lower()


def stem_of(name: str) -> str:
    return PureWindowsPath(name).stem


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UnreadableFile(
            f"That file is over the limit of {MAX_FILE_BYTES // 2**20} MB. Split it into parts."
        )


def check_text_length(length: int) -> None:
    if length > _MAX_TEXT_CHARS:
        raise UnreadableFile(
            f"That document has more than {_MAX_TEXT_CHARS:,} characters. Split it into parts."
        )


def identify(name: str, data: bytes) -> Format:
    """Content outranks the name: a workbook called `facts.csv` is still a workbook."""
    check_size(len(data))
    start = data.removeprefix(b"\xef\xbb\xbf").lstrip()[:32].lower()
    if not start:
        raise UnreadableFile("That file is empty.")
    if start.startswith(b"%pdf-"):
        return Format.PDF
    if data.startswith(b"PK\x03\x04"):
        return _office_format(data)
    if data.startswith(_OLE_SIGNATURE):
        raise UnreadableFile(
            "That is an old Office file (.xls or .doc), or one with a password. "
            "Save it as .xlsx or .docx, without a password."
        )
    if start.startswith((b"<!doctype html", b"<html")):
        raise UnreadableFile(
            "That is a web page, not the file. If it came through Slack, it is Slack's sign-in "
            "page: an admin must give the app the files:read scope and reinstall it."
        )
    suffix = suffix_of(name)
    if suffix in (".pdf", ".docx", ".xlsx"):
        raise damaged(suffix[1:])
    if suffix not in _BY_SUFFIX:
        raise UnreadableFile(f"That kind of file cannot be read. {_SUPPORTED}")
    return _BY_SUFFIX[suffix]


def decode(data: bytes) -> str:
    """UTF-8, or UTF-16 where a byte-order mark says so."""
    try:
        text: str = webencodings.decode(data, "utf-8", errors="strict")[0]
    except UnicodeDecodeError:
        raise UnreadableFile(_NOT_UTF8) from None
    if "\0" in text[:2]:  # no text begins so, though it may be valid UTF-8
        raise UnreadableFile(_NOT_UTF8)
    return text


def damaged(kind: str) -> UnreadableFile:
    return UnreadableFile(f"That file is damaged, or is not a real {kind} file. Save it again.")


def too_much_inside() -> UnreadableFile:
    return UnreadableFile(
        "That file unpacks to too much content to read safely, as a zip bomb does. "
        "Copy what you need into a smaller file."
    )


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Turns a parser's failure, whose text may quote the file, into a refusal."""
    try:
        yield
    except UnreadableFile:
        raise
    except Exception:  # noqa: BLE001 - on a damaged file, the parsers raise nearly every kind
        raise damaged(kind) from None


def unpack(data: bytes) -> BytesIO:
    """An uncompressed copy of an Office file, so that its parser cannot be made to inflate more."""
    copy, tags = BytesIO(), 0
    with ZipFile(BytesIO(data)) as packed, ZipFile(copy, "w") as plain:
        parts = {part.filename: part for part in packed.infolist()}.values()
        if len(parts) > _MAX_PARTS or sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise too_much_inside()
        for part in parts:
            if part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise damaged("Office")
            with packed.open(part) as stream:
                content = stream.read(part.file_size)  # a bare read() ignores a false size
            tags += content.count(b"<")
            if tags > min(_MAX_TAGS, len(data) * _MAX_TAGS_PER_BYTE) or b"<!ENTITY" in content:
                raise too_much_inside()
            plain.writestr(part.filename, content)
    return copy


def _office_format(data: bytes) -> Format:
    with parsing("Office"), ZipFile(BytesIO(data)) as archive:
        names = archive.namelist()
    if "xl/workbook.xml" in names:
        return Format.XLSX
    if any(name.startswith("word/document") for name in names):
        return Format.DOCX
    raise UnreadableFile(f"That zip archive is neither an xlsx nor a docx file. {_SUPPORTED}")
