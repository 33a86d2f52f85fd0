"""Builds the files that people hand in."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
from openpyxl import Workbook
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

ADDRESS = "0x52908400098527886E0F7030069857D2E4169EE7"
OTHER = "0x8617E340B3D01FA5F11F306F4090FD50E238070D"


def saved(save):
    file = BytesIO()
    save(file)
    return file.getvalue()


def xlsx(*sheets, hidden=()):
    """A sheet is a list of rows; a cell is a value, or a value and its number format."""
    book = Workbook()
    book.remove(book.active)
    for place, rows in enumerate(sheets, 1):
        sheet = book.create_sheet()
        sheet.sheet_state = "hidden" if place in hidden else "visible"
        for number, row in enumerate(rows, 1):
            for column, content in enumerate(row, 1):
                cell = sheet.cell(number, column)
                if isinstance(content, tuple):
                    cell.value, cell.number_format = content
                else:
                    cell.value = content
    return saved(book.save)


def docx_file(*blocks):
    """A block is a paragraph, a (style, paragraph) pair, or a table as a list of rows."""
    document = docx.Document()
    for block in blocks:
        if isinstance(block, list):
            table = document.add_table(0, len(block[0]))
            for row in block:
                for cell, text in zip(table.add_row().cells, row, strict=True):
                    cell.text = text
        else:
            style, text = block if isinstance(block, tuple) else (None, block)
            document.add_paragraph(text, style)
    return saved(document.save)


def pdf(*pages, password=None):
    """A page is its text, or its drawing operators as bytes."""
    writer = PdfWriter()
    font = _names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"))
    font |= _names(BaseFont=NameObject("/Helvetica"))
    for content in pages:
        if isinstance(content, str):
            shown = "".join(f"({line}) Tj T* " for line in content.split("\n"))
            content = f"BT /F1 11 Tf 14 TL 72 720 Td {shown}ET".encode()
        stream = DecodedStreamObject()
        stream.set_data(content)
        page = writer.add_blank_page(612, 792)
        page.update(_names(Resources=_names(Font=_names(F1=font))))
        page.replace_contents(stream.flate_encode(1))
    if password:
        writer.encrypt(password)
    return saved(writer.write)


def _names(**members):
    return DictionaryObject({NameObject(f"/{name}"): value for name, value in members.items()})


def rewritten(archive, part, change):
    """An Office file with one of its parts changed."""
    file = BytesIO()
    with ZipFile(BytesIO(archive)) as old, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == part else old.read(name))
    return file.getvalue()
