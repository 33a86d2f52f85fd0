"""The facts that a document's layout gives away: labelled lines, addresses, tables, sections."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, islice

from orgmem.domain.chains import CHAINS, chain_named
from orgmem.domain.entries import MAX_VALUE_BYTES
from orgmem.domain.requests import Save
from orgmem.domain.retirement import declares_retired, is_danger, retirement
from orgmem.intake import markup
from orgmem.intake.columns import (
    MOST_COLUMNS,
    Choice,
    Columns,
    Field,
    Holds,
    choose_columns,
    find_columns,
    holds,
    names_chain,
)
from orgmem.intake.files import UnreadableFile, some
from orgmem.intake.markup import Aside, Line, replaced_in, take_asides, warnings_in_comments
from orgmem.intake.qualifiers import (
    Qualifiers,
    Remark,
    addresses_in,
    chain_around,
    chain_label,
    is_address,
    links_to,
)
from orgmem.intake.rows import REPEATS_ADDRESSES, Naming, Row, Table, read_rows

_MAX_FACTS = 5_000
_DEEPEST_BULLET = 8
_MAX_NAME_WORDS = 6
_MAX_NAME_CHARS = 60
_MAX_HEADING_CHARS = 500
_MAX_ADDRESS_NAME_WORDS = 16
_SHORT_SECTION_CHARS = 1_200
_FULL_LINE_CHARS = 60
_SHORTEST_FOLDED_CHARS = 20

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.+)")
_RULE = re.compile(r"\s*([-=*_~])\1{2,}\s*")
_BULLET = re.compile(r"\s*(?:[-*+•◦▪\uf0b7\x7f]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?")
_BOLD_LINE = re.compile(r"\s*(?:\*\*|__)([^*_]{1,80})(?:\*\*|__):?")
_NUMBERING = re.compile(r"\A\d+(?:\.\d+)*[.)]\s+|\A\d+(?:\.\d+)+\s+")
# The colon of a URL or of a time has no space after it.
_LABEL = re.compile(
    rf"([^:：]{{1,{_MAX_NAME_CHARS}}})(?::(?:\*\*|__|\*)?(?:\s+|$)|：(?:\*\*)?)(.*)"
)
_REST_OF_A_LINK = re.compile(r"(?=\S*[a-zA-Z])(?=\S*[\d/])[!-~]+")
_ONE_WORD_VALUE = re.compile(r"\A[^:]*+:\**\s++\S++\Z")
_LISTED_IN_CODE = re.compile(r"""[\w "'.-]{0,60}[:=]?[ "']*\w{26,}["',;]*(?: +(?:#|//).*)?""")
_ABOUT_THE_DOCUMENT = re.compile(
    r"(?i)(?:last[ _-])?(?:updated?|modified|edited|revised|reviewed)(?: (?:on|by|at))?|authors?"
    r"|(?:doc|document|page) (?:owner|version|status)|(?:table of )?contents"
)
_TABLE_RULE = re.compile(r":?-+:?")
_PUNCTUATION = " \t-–—=:：→>|,.;\"'"
_AROUND_A_NAME = _PUNCTUATION + "(){}[]"
_SENTENCE_ENDS = (".", "!", "?", "。", "！", "？")


@dataclass(slots=True)
class _Section:
    level: int
    heading: str
    lines: list[Line] = field(default_factory=list)
    warning: str = ""  # a sentence that says not to use the addresses in it


def find_facts(text: str, title: str = "") -> Table:
    """`title` names the text of a document that has no headings."""
    lines, asides = take_asides(list(markup.lines_of(text)))
    sections = list(_sections(lines))
    rows: list[Row] = []
    left_out = []
    above: list[_Section] = []
    for section in sections:
        above = [*(other for other in above if other.level < section.level), section]
        reader = _SectionReader(above)
        found = list(islice(reader.read(), _MAX_FACTS + 1))
        if any(is_address(row.value) for row in found) and not any(map(_is_wordy, section.lines)):
            reader.has_prose = False  # the rest are the list's own captions, such as `Base`
        name = section.heading or (title if len(sections) == 1 else "")
        if reader.has_prose and (whole := reader.as_one_fact(name, found)):
            found.append(whole)
        elif reader.has_prose:
            start = next(line.number for line in section.lines if line.text)
            left_out.append(f"“{name}”" if name else f"line {start} onwards")
        rows += found
        if len(rows) > _MAX_FACTS:
            raise UnreadableFile(
                f"That document has more than {_MAX_FACTS:,} possible facts, too many to review. "
                "Split it, or import them as a table."
            )
    notes = []
    if left_out:
        notes.append(f"Left out, as too long or without a heading: the text of {some(left_out)}.")
    if missed := _lines_with_other_addresses(text, rows):
        notes.append(
            f"Left out, as unnamed, struck out or commented out: addresses on line {some(missed)}."
        )
    return Table(rows, notes, [*asides, *warnings_in_comments(text), *_warnings_in_prose(lines)])


def _lines_with_other_addresses(text: str, rows: Sequence[Row]) -> list[str]:
    values = (row.value for row in rows)
    remarks = (remark.text for row in rows if row.about for remark in row.about.remarks)
    offered = {found.lower() for text in (*values, *remarks) for found in addresses_in(text)}
    return [
        str(number)
        for number, line in enumerate(markup.split_lines(text), 1)
        if any(address.lower() not in offered for address in addresses_in(markup.plain(line)))
    ]


def _warnings_in_prose(lines: Sequence[Line]) -> Iterator[Aside]:
    """A sentence such as "0x… was compromised" holds for the table three pages up."""
    for line in lines:
        if not (addresses := addresses_in(line.text)) or _in_table(line.text):
            continue
        if len(addresses) > 1:
            yield from replaced_in(markup.plain(line.text))
        elif not _label(line.text):
            said = markup.plain(line.text).replace(addresses[0], "it")
            if is_danger(said) or declares_retired(said):
                yield addresses[0], said.strip(_AROUND_A_NAME)


def _sections(lines: Sequence[Line]) -> Iterator[_Section]:
    marked = any(_HEADING.match(line.text) for line in lines if not line.is_code)
    texts = ["", *(line.text for line in lines), ""]
    section = _Section(0, "")
    for line, before, after in zip(lines, texts, texts[2:], strict=False):
        if not line.is_code and _RULE.fullmatch(line.text):
            continue
        if not line.is_code and (title := _title(line.text, before, after, guess=not marked)):
            yield section
            marks = _HEADING.match(line.text)
            level = len(marks[1]) if marks else 1 if after.startswith("=") else 2
            named = _named_address(title)  # a heading may be a fact itself
            heading = _NUMBERING.sub("", markup.plain(named[0] if named else title).strip("#*_ "))
            section = _Section(level, heading, [replace(line, text=title)] if named else [])
        else:
            section.lines.append(line)
    yield section


class _SectionReader:
    def __init__(self, above: Sequence[_Section]) -> None:
        self._section = section = above[-1]
        self._headings = tuple(other.heading for other in above if other.heading)
        self._chain = _chain_stated_in(section.lines)
        section.warning = _warning_in(section.lines)
        warnings = (other.warning for other in reversed(above))
        self._warning = next(filter(None, warnings), "")
        self._caption = ""  # a bold line or a tab's title, which lasts until the next one
        self._bullets: list[tuple[int, str]] = []  # those that the line stands under, by indent
        self.has_prose = False

    def read(self) -> Iterator[Row]:
        runs = groupby(self._section.lines, lambda at: (at.is_code, _in_table(at.text)))
        for (is_code, is_table), run in runs:
            read = self._code if is_code else self._table if is_table else self._prose
            yield from read(list(run))

    def as_one_fact(self, name: str, found: Sequence[Row]) -> Row | None:
        """A second copy of an address would have no chain, and would outlive its replacement."""
        lines = self._section.lines
        body = "\n".join(line.text for line in lines).strip("\n")
        is_list = any(is_address(row.value) for row in found)
        most = _SHORT_SECTION_CHARS if is_list else MAX_VALUE_BYTES
        if not name or len(body.encode(errors="replace")) > most:
            return None
        row = self._with_warning(_fact(lines[0], name, body, self._headings[:-1]))
        return replace(row, caution=REPEATS_ADDRESSES) if is_list else row

    @property
    def _parents(self) -> tuple[str, ...]:
        nearer = (self._caption, *(name for _, name in self._bullets))
        return *self._headings, *filter(None, nearer)

    def _labelled_fact(self, line: Line, name: str, value: str) -> Row:
        value, remarks = markup.read_value(value)
        chains = [each for each in remarks if not each.label and chain_named(each.text) in CHAINS]
        stated = [self._chain] if self._chain and is_address(value) else []
        parents = (*self._parents, *stated, *(chain_label(remark.text) for remark in chains))
        links = links_to(value, line.text) if is_address(value) else ()
        others = tuple(each for each in dict.fromkeys([*remarks, *links]) if each not in chains)
        return self._with_warning(_fact(line, markup.plain(name), value, parents, others))

    def _with_warning(self, row: Row) -> Row:
        if self._warning and row.about and addresses_in(row.value):
            remarks = (Remark("", self._warning), *row.about.remarks)
            return replace(row, about=replace(row.about, remarks=remarks))
        return row

    def _code(self, lines: Sequence[Line]) -> Iterator[Row]:
        """Only a plain listing, as in `Vault = 0x…`. Addresses in a program are examples."""
        self.has_prose = True
        for line in lines[1:]:
            if _LISTED_IN_CODE.fullmatch(line.text[:400]) and (named := _named_address(line.text)):
                yield self._labelled_fact(line, *named)

    def _table(self, lines: Sequence[Line]) -> Iterator[Row]:
        grid = [(line, _cells(line.text)) for line in lines]
        if len(grid[0][1]) > MOST_COLUMNS:
            self.has_prose = True
            return
        is_ruled = len(grid) > 1 and all(map(_TABLE_RULE.fullmatch, grid[1][1]))
        header, body = [markup.plain(cell) for cell in grid[0][1]], grid[1 + is_ruled :]
        read = [[markup.read_value(cell) for cell in cells] for _, cells in body]
        contents = [holds(row[at][0] for row in read if at < len(row)) for at in range(len(header))]
        is_listing = Holds.ADDRESSES in contents and not any(map(addresses_in, header))
        columns = choose_columns(header, contents, Choice()).describing()
        if not (is_ruled or find_columns(header).is_header or (is_listing and len(header) > 2)):
            body, read = grid, [[markup.read_value(cell) for cell in grid[0][1]], *read]
            columns = Columns({})
        if not (columns.parallel or {Field.KEY, Field.VALUE} <= columns.positions.keys()):
            columns = Columns({Field.KEY: 0, Field.VALUE: 1}, ["", ""])
        yield from self._table_rows([line for line, _ in body], read, columns)

    def _table_rows(
        self, lines: Sequence[Line], rows: Sequence[Sequence[markup.Value]], columns: Columns
    ) -> Iterator[Row]:
        values = columns.parallel or (columns.positions[Field.VALUE],)
        # An empty first cell continues the name or the chain above it.
        may_span = 0 in (columns.positions.get(Field.KEY), columns.positions.get(Field.CHAIN))
        parents, first_above, is_parallel = self._parents, "", bool(columns.parallel)
        for line, row in zip(lines, rows, strict=True):
            cells = [cell[0] if at in values else _as_words(cell) for at, cell in enumerate(row)]
            if cells[0] and not any(cells[1:]) and not is_address(cells[0]):
                is_subheading = chain_around([cells[0]]) or retirement(cells[0])
                parents = (*self._parents, cells[0]) if is_subheading else self._parents
            if len(cells) != len(columns.names) or not any(cells[at] for at in values):
                self.has_prose = self.has_prose or any(cells[1:])
                continue
            cells[0] = first_above = cells[0] or (first_above if may_span else "")
            for at in values:  # one at a time, because each cell has its own link
                alone = ["" if n != at and n in values else cell for n, cell in enumerate(cells)]
                for found in read_rows(f"line {line.number}", alone, columns, parents):
                    yield from self._if_a_fact(found, row[at][1], is_parallel=is_parallel)

    def _if_a_fact(self, row: Row, beside: Sequence[Remark], *, is_parallel: bool) -> Iterator[Row]:
        save, about = row.request, row.about
        if isinstance(save, Save) and save.value and about:
            is_short = len(save.key) <= _MAX_NAME_CHARS and not is_parallel
            if is_short or addresses_in(save.value):
                about = replace(about, remarks=(*beside, *about.remarks))
                yield self._with_warning(replace(row, naming=Naming.LAYOUT, about=about))
                return
        self.has_prose = True

    def _prose(self, lines: Sequence[Line]) -> Iterator[Row]:
        texts, index = [line.text for line in lines], 0
        while index < len(texts):
            line, text, index = lines[index], texts[index], index + 1
            if not text.strip(" -*+") or line.is_aside:  # a bullet may have been struck out
                continue
            self._close_bullets(text)
            if not (label := _label(text) or _named_address(text)):
                self._pass_over(line)
                continue
            name, value = label
            start, belongs = index, _is_wrapped if value else _is_item
            while index < len(texts) and not _starts_a_fact(texts[index]):
                if not belongs(texts[index], texts[index - 1], text):
                    break
                index += 1
            rest = [each.strip() for each in texts[start:index] if each]
            if value := " ".join([value, *rest]) if value else "\n".join(rest):
                yield self._labelled_fact(line, name, value)
            if name and (_BULLET.match(text) or not value):
                self._open_bullet(text, name)

    def _pass_over(self, line: Line) -> None:
        caption = _BOLD_LINE.fullmatch(line.text)
        if line.is_caption or caption:
            self._caption = markup.plain(line.text)
        elif _BULLET.match(line.text) or line.text.endswith((":", "：")):
            self._open_bullet(line.text, _BULLET.sub("", line.text, count=1))
        self.has_prose = self.has_prose or not line.is_caption

    def _open_bullet(self, text: str, name: str) -> None:
        """A line that is no bullet stands over the whole list that follows it."""
        indent = markup.indent(text) if _BULLET.match(text) else -1
        name = markup.plain(name)[:200].rstrip(":： ")
        self._bullets = [*self._bullets[-_DEEPEST_BULLET:], (indent, name)]

    def _close_bullets(self, text: str) -> None:
        # `Compromised:` also stands over the plain `name: address` lines below it.
        is_listed = _BULLET.match(text) or markup.indent(text) or addresses_in(text)
        indent = markup.indent(text) if is_listed else -1
        self._bullets = [bullet for bullet in self._bullets if bullet[0] < indent]


def _fact(
    line: Line, name: str, value: str, parents: tuple[str, ...], remarks: tuple[Remark, ...] = ()
) -> Row:
    about = Qualifiers("", parents, remarks)
    caution = "It is about the document itself." if _ABOUT_THE_DOCUMENT.fullmatch(name) else None
    where = f"line {line.number}"
    return Row(where, Save(name, value), naming=Naming.LAYOUT, about=about, caution=caution)


def _is_wordy(line: Line) -> bool:
    return len(_content(line.text).split()) > 2 and not addresses_in(line.text)


def _chain_stated_in(lines: Sequence[Line]) -> str:
    """`Network: Base` holds for the addresses around it, if the section names no other."""
    labels = filter(None, (_label(line.text) for line in lines if not line.is_code))
    stated = {markup.plain(value) for name, value in labels if names_chain(name)}
    return chain_label(only) if len(stated) == 1 and chain_named(only := stated.pop()) else ""


def _warning_in(lines: Sequence[Line]) -> str:
    """A sentence such as "This deployment is deprecated." One that ends in a colon leads a list."""
    for line in lines:
        stands_apart = line.is_code or line.is_caption or line.is_aside
        is_prose = not (stands_apart or _in_table(line.text) or _BULLET.match(line.text))
        if is_prose and line.text and not addresses_in(line.text):
            if _BOLD_LINE.fullmatch(line.text) and len(line.text.split()) < 4:
                continue
            for sentence in re.split(r"(?<=[.!])\s", markup.plain(line.text)):
                if declares_retired(sentence) and not sentence.endswith(":"):
                    return sentence.strip("> ")
    return ""


def _title(text: str, before: str, after: str, *, guess: bool) -> str | None:
    if len(text) > _MAX_HEADING_CHARS:
        return None
    if heading := _HEADING.match(text):
        return heading[2]
    words = _NUMBERING.sub("", text)
    is_listed = re.search(r"[:：|\t]", words) or _BULLET.match(words)
    if not _is_name(words) or is_listed or addresses_in(words):
        return None
    if _RULE.fullmatch(after):
        return text
    # PDFs and plain text mark no headings: there, one is a short line that is not in a sentence.
    follows_an_end = not before or before.endswith(_SENTENCE_ENDS) or _label(before)
    in_a_list = _BULLET.match(text) and (_BULLET.match(before) or _BULLET.match(after))
    stands_alone = follows_an_end and not in_a_list and not words.endswith(",")
    capitalised = words[0].isalpha() and not words[0].islower()
    return text if guess and stands_alone and capitalised else None


def _in_table(text: str) -> bool:
    return text.lstrip().startswith("|") or ("|" in text and not re.search(r"[:：]\s", text))


def _as_words(cell: markup.Value) -> str:
    text, remarks = cell
    return markup.plain(" ".join([text, *(remark.text for remark in remarks if not remark.label)]))


def _cells(text: str) -> list[str]:
    cells = re.split(r"(?<!\\)\|", text.strip().removeprefix("|").removesuffix("|"))
    return [cell.strip().replace("\\|", "|").replace("<br>", "\n") for cell in cells]


def _starts_a_fact(text: str) -> bool:
    named = _label(text) or _named_address(text)
    return bool(named and named[0]) or bool(_BOLD_LINE.fullmatch(text))


def _content(text: str) -> str:
    bullet = _BULLET.match(text)
    return text[bullet.end() :] if bullet else text.lstrip()


def _label(text: str) -> tuple[str, str] | None:
    content = _content(text)
    if match := _LABEL.fullmatch(content) or re.fullmatch(r"([^\t]+)\t++([^\t]+)", content):
        name = _NUMBERING.sub("", match[1].strip("*_`> "))
        if name.count("[") > name.count("]"):  # the colon is inside a link
            return None
        return (name, match[2].strip()) if _is_name(name) and not addresses_in(name) else None
    return None


def _named_address(text: str) -> tuple[str, str] | None:
    """`Vault - 0x…`, `0x… (Vault)`, a link to an explorer, or an address under its heading."""
    if not addresses_in(text) or not (parts := markup.around_address(_content(text))):
        return None
    before, address, after = parts
    name = re.sub(r"\A(?:[Tt]he|[Oo]ur) | (?:is|at|is at)\Z", "", before.strip(_PUNCTUATION))
    most = _MAX_ADDRESS_NAME_WORDS if before.rstrip().endswith(":") else _MAX_NAME_WORDS
    if len(name.split()) > most or (not name and len(after.split()) > _MAX_NAME_WORDS + 1):
        return None
    if name or retirement(after):
        return name, f"{address} {after}"
    return after.strip(_AROUND_A_NAME + "#/"), address


def _is_item(text: str, previous: str, first: str) -> bool:
    """Whether a line is part of what `Signers:` introduces: a list, or the lines right below."""
    if _BULLET.match(text) and _BULLET.match(first):
        return markup.indent(text) > markup.indent(first)
    if not text or _BULLET.match(text):
        return True
    return _is_wrapped(text, previous, first) if _BULLET.match(previous) else bool(previous)


def _is_wrapped(text: str, previous: str, first: str) -> bool:
    """Whether a line is the rest of the value above it, which must not be offered cut short."""
    if not text or _BULLET.match(text):
        return False
    if markup.indent(text) > markup.indent(first) or previous.endswith(","):
        return True
    if previous is first and addresses_in(first) and not _ONE_WORD_VALUE.search(first):
        return text.lstrip()[0].islower() and not addresses_in(text)
    if previous is first and _ONE_WORD_VALUE.search(first):
        # An address, a link or a number is whole, unless more of the like follows a long one.
        is_long = len(first.split()[-1]) >= _SHORTEST_FOLDED_CHARS
        return is_long and bool(_REST_OF_A_LINK.fullmatch(text))
    is_full = len(previous) > _FULL_LINE_CHARS and not previous.endswith(_SENTENCE_ENDS)
    return is_full or text.lstrip()[0].islower()


def _is_name(text: str) -> bool:
    return (
        len(text) <= _MAX_NAME_CHARS
        and len(text.split()) <= _MAX_NAME_WORDS
        and any(map(str.isalpha, text))
        and not text.endswith((".", "!", "。", "！"))
    )
