"""The text of a Word document, with its headings, lists and tables marked as in Markdown."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import docx
from docx.oxml.ns import qn

from orgmem.intake.files import check_text_length, parsing, unpack

_PARAGRAPH, _TABLE, _ROW, _CELL, _RUN, _TEXT = map(
    qn, ("w:p", "w:tbl", "w:tr", "w:tc", "w:r", "w:t")
)
_CHARACTERS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
# Tracked deletions, the second copy of each text box, and text that is hidden or struck out.
_NOT_SHOWN = (
    ".//w:del | .//w:moveFrom | .//*[local-name() = 'Fallback']"
    " | .//w:r[(w:rPr/w:vanish | w:rPr/w:strike)[not(@w:val = '0' or @w:val = 'false')]]"
)


def read_docx(data: bytes) -> str:
    with parsing("docx"):
        document = docx.Document(unpack(data))
        marks = {style.style_id: _mark(style.name or "") for style in document.styles}
        body = document.element.body
        for element in body.xpath(_NOT_SHOWN):
            element.getparent().remove(element)
        _spell_out_links(body, document.part.rels)
        return "\n\n".join(filter(None, _blocks(body, marks)))


def _spell_out_links(body: Any, relationships: Mapping[str, Any]) -> None:
    """`Dashboard: here` is no fact without the address behind `here`."""
    added = 0
    for link in body.xpath(".//w:hyperlink[@r:id and w:r]"):
        target = relationships.get(link.get(qn("r:id")))
        address = target.target_ref if target else ""
        if address and re.sub(r"\A\w+:(//)?|/\Z", "", address) not in _text(link):
            added += len(address)
            check_text_length(added)
            link.findall(_RUN)[-1].add_t(f" ({address})")


def _mark(style_name: str) -> str:
    if heading := re.fullmatch(r"Heading ([1-6])|Title", style_name):
        return "#" * int(heading[1] or 1) + " "
    return "- " if style_name.startswith("List") else ""


def _blocks(parent: Any, marks: Mapping[str, str]) -> Iterator[str]:
    # The library's own paragraphs leave out tracked insertions and content controls.
    for element in parent:
        if element.tag == _TABLE:
            yield _table(element)
        elif element.tag != _PARAGRAPH:
            yield from _blocks(element, marks)
        elif text := _text(element):
            listed = element.pPr is not None and element.pPr.numPr is not None
            yield (marks.get(element.style) or "- " * listed) + text


def _table(table: Any) -> str:
    lines = []
    for row in table.iterchildren(_ROW):
        cells = [_cell(cell) for cell in row.iterchildren(_CELL)]
        lines.append("| " + " | ".join(cells) + " |")
    return "\n".join(lines)


def _cell(cell: Any) -> str:
    text = "\n".join(filter(None, map(_text, cell.iter(_PARAGRAPH))))
    return text.replace("|", "\\|").replace("\n", "<br>")


def _text(paragraph: Any) -> str:
    parts = (part for run in paragraph.iter(_RUN) for part in run)
    return "".join(
        part.text or "" if part.tag == _TEXT else _CHARACTERS.get(part.tag, "") for part in parts
    ).strip()
