"""The text of a PDF."""

import logging
import re
import time
from io import BytesIO

from pypdf import PageObject, PdfReader, apply_configuration
from pypdf.errors import LimitReachedError

from orgmem.intake.files import UnreadableFile, check_text_length, parsing

# Its warnings quote the file.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)

_MAX_PAGES = 1_000
_MAX_STREAM_BYTES = 4 * 2**20
_MAX_DRAWING_BYTES = 20 * 2**20
_MAX_DRAWING_PER_BYTE = 100  # so that a tiny file cannot buy seconds of parsing
_MAX_SECONDS = 30
_STAMP_CHARS = 30  # a scanner adds its name or a page number to the picture
_PAGE_NUMBER = re.compile(r"^ *Page \d+(?: (?:of|/) \d+)? *$\n?", re.MULTILINE)
_FOLDED_HEX = re.compile(r"\b0x([0-9a-fA-F]++) ?\n([0-9a-fA-F]++)\b")
_ADDRESS_DIGITS, _HASH_DIGITS = 40, 64


def read_pdf(data: bytes) -> tuple[str, list[str]]:
    """The text, and a note of the pages that have none."""
    limits = apply_configuration(
        zlib_maximum_output_length=_MAX_STREAM_BYTES,
        lzw_maximum_output_length=_MAX_STREAM_BYTES,
        brotli_maximum_output_length=_MAX_STREAM_BYTES,
        run_length_maximum_output_length=_MAX_STREAM_BYTES,
        array_based_stream_maximum_output_length=_MAX_STREAM_BYTES,
        jbig2dec_binary=None,
    )
    with parsing("PDF"), limits:
        try:
            pages = _open(data)
            texts = _extract(pages)
            pictures = sum(map(_is_picture, pages, texts))
        except LimitReachedError:
            raise _too_complex() from None
    if pictures == len(pages):
        raise UnreadableFile(
            "That PDF has no text to read: it looks scanned. "
            "Run text recognition (OCR) on it, or use the original document."
        )
    note = f"{pictures:,} of {len(pages):,} pages have little or no text; pictures are not read."
    text = _FOLDED_HEX.sub(_unfolded, _PAGE_NUMBER.sub("", "\n\n".join(texts)))
    # A font's table can map a glyph to half a surrogate pair.
    return text.encode(errors="replace").decode(), [note] if pictures else []


def _unfolded(found: re.Match[str]) -> str:
    """A narrow column breaks an address or a hash over two lines."""
    start, rest = found.groups()
    is_cut = len(start) != _ADDRESS_DIGITS and len(start + rest) in (_ADDRESS_DIGITS, _HASH_DIGITS)
    return f"0x{start}{rest}" if is_cut else found[0]


def _open(data: bytes) -> list[PageObject]:
    reader = PdfReader(BytesIO(data))
    if reader.is_encrypted:
        raise UnreadableFile("That PDF is encrypted. Save a copy without its password.")
    if len(reader.pages) > _MAX_PAGES:
        raise UnreadableFile(f"That PDF has more than {_MAX_PAGES:,} pages. Split it into parts.")
    room = min(_MAX_DRAWING_BYTES, len(data) * _MAX_DRAWING_PER_BYTE)
    for page in reader.pages:  # inflating is quick and interpreting is slow, so measure first
        contents = page.get_contents()
        room -= 0 if contents is None else len(contents.get_data())
        if room < 0:
            raise _too_complex()
    return list(reader.pages)


def _extract(pages: list[PageObject]) -> list[str]:
    deadline = time.monotonic() + _MAX_SECONDS

    def keep_to_deadline(*_: object) -> None:
        # Forms that draw other forms multiply the work without adding to any size.
        if time.monotonic() > deadline:
            raise _too_complex()

    texts, length = [], 0
    for page in pages:
        texts.append(page.extract_text(visitor_operand_before=keep_to_deadline))
        length += len(texts[-1])
        check_text_length(length)
        keep_to_deadline()
    return texts


def _is_picture(page: PageObject, text: str) -> bool:
    length = len(text.strip())
    return not length or (length < _STAMP_CHARS and len(page.images) > 0)


def _too_complex() -> UnreadableFile:
    return UnreadableFile(
        "That PDF unpacks to too much content to read safely. "
        "Save the pages that you need as text or as a Word document."
    )
