"""A table file as lines of text: opening it, and finding its separator and its header."""

import csv
import io
import os
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa

from hpcnet.errors import InputError
from hpcnet.study.limits import MAX_LINE_CHARACTERS

File = Path | zipfile.Path
Line = tuple[int, str]  # its number in the file, and its text

COMPRESSION = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\x28\xb5\x2f\xfd": "zstd"}
SEPARATORS = "\t;,| "
SNIFFED_LINES, SNIFFED_CHARACTERS = 60, 200_000
MAX_LINES_A_CELL = 50
_OPEN_QUOTE = re.compile(r'(^|[\t,;])"([^"]|"")*$')
_FILLED = re.compile(r'[^\s,;|"]')
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class TextTable:
    """A table whose header has been read. `lines` yields the rest, once."""

    name: str
    separator: str
    header: list[str]
    header_line: int
    lines: Iterator[Line]

    def rows(self, pad: bool = False) -> Iterator[tuple[int, list[str]]]:
        return ((line[0], self.cells(line, pad)) for line in self.lines)

    def cells(self, line: Line, pad: bool = False) -> list[str]:
        """Without `pad` a short row is refused, since nothing says which of its cells was left out."""
        cells, width = split_cells(line[1], self.separator), len(self.header)
        if any(cells[width:]) or (len(cells) < width and not pad):
            raise InputError(
                f"{self.name}, line {line[0]} ({shorten(cells[0])!r}): {len(cells)} cells, but the header on "
                f"line {self.header_line} has {width}. Give every row one cell a column, with NA for a "
                "missing value, and check that the file is not cut short."
            )
        return cells if len(cells) == width else (cells + [""] * width)[:width]


def existing_file(source: str | os.PathLike[str] | zipfile.Path) -> File:
    file = source if isinstance(source, zipfile.Path) else Path(source).expanduser()
    if not file.exists() or file.is_dir():
        problem = "is a folder, not a file" if file.exists() else "does not exist"
        raise InputError(f"{file} {problem}. Check the path.")
    if isinstance(file, Path) and not file.is_file():
        raise InputError(f"{file} is a pipe or a device, which can be read only once. Save it as a file.")
    return file


def first_bytes(file: File, count: int = 4) -> bytes:
    """The start of a file's content, after decompression."""
    try:
        with _open(file) as stream:
            return bytes(stream.read(count))
    except OSError as error:
        raise _unreadable(file, error) from None


def byte_lines(file: File) -> Iterator[bytes]:
    """Every line, undecoded, for a quick look at a large file."""
    try:
        with _open(file) as stream:
            yield from stream
    except OSError as error:
        raise _unreadable(file, error) from None


def read_lines(file: File) -> Iterator[Line]:
    """The lines that hold something. The first sheet of a workbook comes as tab-separated lines."""
    if first_bytes(file) == b"PK\x03\x04":
        from hpcnet.study.formats.workbook import sheet_lines

        return (line for line in sheet_lines(file) if _FILLED.search(line[1]))
    return _whole_records(file, _text_lines(file))


def open_table(file: File, lines: Iterable[Line] | None = None, separator: str | None = None) -> TextTable:
    """Find the header below any titles and comments. `lines` stands in for a table inside a larger file."""
    rest = iter(read_lines(file) if lines is None else lines)
    comment, top = _first_lines(rest)
    if not top:
        raise InputError(f"{file} holds no table. Check that it is the right file and that it is whole.")
    if declared := re.match(r'"?sep=(.)"?\W*$', top[0][1]):
        separator, top = declared[1], top[1:] or top
    separator = separator or _separator([line for _, line in top])
    rows = [split_cells(line, separator) for _, line in top]
    width = _usual_width(rows)
    first = next(i for i, row in enumerate(rows) if not _is_title(row, width, rows[i + 1 :]))
    number, header, body = top[first][0], rows[first], top[first + 1 :]
    if comment and first == 0:
        commented = split_cells(comment[1].lstrip("# "), separator)
        is_prose = comment[1].startswith("# ") and separator != "\t"
        if len(commented) == width > 1 and all(commented[1:]) and not is_prose:
            number, header, body = comment[0], commented, top
    elif body and len(header) == width - 1 and all(row[-1] for row in rows[first + 1 :]):
        header = ["", *header]  # R leaves out the cell above the row names
    while len(header) > 1 and not header[-1] and not any(any(row[len(header) - 1 :]) for row in rows[first:]):
        header = header[:-1]
    data = (
        line for line in chain(body, rest) if not _is_comment(line[1]) or _is_row(line[1], separator, width)
    )
    return TextTable(str(file), separator, header, number, data)


def all_rows(file: File) -> Iterator[tuple[int, list[str]]]:
    """Every row of a table that has no header and no titles. Rows may differ in length."""
    separator = open_table(file).separator
    lines = (line for line in read_lines(file) if not _is_comment(line[1]))
    return ((number, split_cells(line, separator)) for number, line in lines)


def split_cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    if '"' not in line:
        cells = line.split(separator)
    else:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:  # one enormous cell: this is not the file's separator
            cells = [line]
    return list(map(str.strip, cells))


def join_cells(cells: Iterable[str]) -> str:
    """A tab-separated line that `split_cells` takes apart again."""
    return "\t".join(
        '"' + cell.replace('"', '""') + '"' if '"' in cell or "\t" in cell else cell for cell in cells
    )


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def shorten(text: str, length: int = 40) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def examples(values: Iterable[object], count: int = 3) -> str:
    """The first few values, for a message."""
    shown = [shorten(str(value)) for _, value in zip(range(count + 1), values, strict=False)]
    return ", ".join(shown[:count] + ["..."] * (len(shown) > count))


def _open(file: File) -> io.BufferedReader:
    raw = file.open("rb")
    start = raw.read(4)
    raw.seek(0)
    compression = next((name for magic, name in COMPRESSION.items() if start.startswith(magic)), None)
    return io.BufferedReader(pa.input_stream(raw, compression=compression), 2**16)


def _text_lines(file: File) -> Iterator[Line]:
    try:
        with io.TextIOWrapper(_open(file), encoding="utf-8-sig") as text:
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS), ""), 1):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{file}, line {number}: longer than the limit of {MAX_LINE_CHARACTERS:,} "
                        "characters. Write one marker or gene a row, or use PLINK or VCF."
                    )
                if number == 1 and "\0" in line:
                    raise _not_text(file, 0)
                if _FILLED.search(line):
                    line = line.removesuffix("\n")
                    yield number, line if line.isascii() else unicodedata.normalize("NFC", line)
    except UnicodeDecodeError as error:
        raise _not_text(file, error.object[error.start]) from None
    except (OSError, zipfile.BadZipFile) as error:
        raise _unreadable(file, error) from None


def _whole_records(file: File, lines: Iterator[Line]) -> Iterator[Line]:
    """Join the lines of a quoted cell that holds line breaks, as spreadsheets write one."""
    for number, line in lines:
        if '"' in line and line.count('"') % 2 and not _is_comment(line) and _OPEN_QUOTE.search(line):
            for _, more in islice(lines, MAX_LINES_A_CELL):
                line = f"{line} {more}"
                if more.count('"') % 2:
                    break
            else:
                raise InputError(
                    f"{file}, line {number}: a quotation mark is never closed. Close or remove it."
                )
        yield number, line


def _not_text(file: File, byte: int) -> InputError:
    return InputError(
        f"{file} is not UTF-8 text (it holds the byte 0x{byte:02x}). If it is a table in another encoding, "
        "such as UTF-16 or Windows-1252, save it as UTF-8 or xlsx."
    )


def _unreadable(file: File, error: Exception) -> InputError:
    return InputError(f"{file} cannot be read ({error}). Check that it is whole and that you may read it.")


def _is_comment(line: str) -> bool:
    return line.startswith(("#", '"#'))


def _is_row(line: str, separator: str, width: int) -> bool:
    """An ID may start with # too."""
    return width > 1 and line[1:2] != " " and sum(map(bool, split_cells(line, separator))) > width / 2


def _first_lines(lines: Iterator[Line]) -> tuple[Line | None, list[Line]]:
    """The last of the opening comments, which may be a header, and the lines after it."""
    comment, size = None, 0
    top: list[Line] = []
    for line in lines:
        if not top and _is_comment(line[1]):
            comment = line
            continue
        top.append(line)
        size += len(line[1])
        if len(top) >= SNIFFED_LINES or (size > SNIFFED_CHARACTERS and len(top) > 6):
            break
    return comment, top


def _usual_width(rows: list[list[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width] * min(width, 2), width))


def _separator(lines: list[str]) -> str:
    """The first separator that most lines hold. Commas may be decimal marks, so semicolons come first."""
    lines = [line for line in lines if not _is_comment(line)]
    for separator in SEPARATORS:
        split = [separator in line and len(split_cells(line, separator)) > 1 for line in lines]
        if separator in "\t " and split[-1] and 2 * sum(split) >= len(lines):
            return separator
        if 2 * sum(split) > len(lines):
            # Lists inside a column ("a;b") leave the header without the mark.
            first = lines[split.index(True)]
            above = lines[split.index(True) - 1] if not split[0] else ""
            if not any(0 < above.count(other) == first.count(other) for other in SEPARATORS[:3]):
                return separator
    return "\t"


def _is_title(row: list[str], width: int, below: list[list[str]]) -> bool:
    """Titles, export details and group names above the header do not fill the table's columns."""
    if not below or width == 1:
        return False
    filled, usual = sum(map(bool, row)), max(sum(map(bool, other)) for other in below)
    if filled < usual / 2 or (filled == 1 < usual and bool(row[0])):
        return True
    header_follows = len(below[0]) >= width and all(below[0][:usual]) and not any(map(is_number, below[0]))
    if len(row) == width - 1 and all(row):
        # R's header lacks a cell, and stands above letters if they are genotypes, which repeat.
        return header_follows and len(set(below[0])) == width and width < 6
    if len(row) > width and any(len(other) == len(row) for other in below):
        return False
    return header_follows and (len(row) != width or not all(row[1:usual]))
