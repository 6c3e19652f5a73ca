"""Excel workbooks."""

import zipfile
from collections.abc import Iterator
from typing import Any

import openpyxl

from hpcnet.errors import InputError
from hpcnet.study.limits import MAX_WORKBOOK_BYTES
from hpcnet.study.text import File, Line, join_cells


def sheet_lines(file: File) -> Iterator[Line]:
    """The rows of the workbook's table, numbered and tab-separated."""
    try:
        with file.open("rb") as stream:
            _check_archive(str(file), zipfile.ZipFile(stream))
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            width = 0
            for number, row in enumerate(_table_sheet(str(file), book).iter_rows(values_only=True), 1):
                width = max(width, len(row))  # a sheet does not store a row's final empty cells
                yield number, join_cells(map(_as_text, row)) + "\t" * (width - len(row))
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(f"{file} is a damaged workbook or zip file ({error}). Save it again.") from None


def _check_archive(name: str, archive: zipfile.ZipFile) -> None:
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError(
            f"{name} is a zip archive, not an xlsx workbook. Unpack it, or pass an R/qtl2 zip as "
            "--cross-file."
        )
    if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
        raise InputError(f"{name} unpacks to more than the limit of 1 GB for a workbook. Save it as csv.")


def _table_sheet(name: str, book: Any) -> Any:
    """The only visible sheet with a table on it. Sheets of notes, one column wide, do not count."""
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    widths = {}
    for sheet in sheets:
        sheet.reset_dimensions()  # some writers state a wrong size
        rows = sheet.iter_rows(max_row=50, values_only=True)
        widths[sheet] = max((sum(cell is not None for cell in row) for row in rows), default=0)
    tables = [sheet for sheet in sheets if widths[sheet] > 1]
    if len(tables) > 1:
        titles = ", ".join(sheet.title for sheet in tables)
        raise InputError(f"{name} has tables on several sheets ({titles}). Save the one you mean on its own.")
    return max(sheets, key=widths.__getitem__)


def _as_text(cell: object) -> str:
    return "" if cell is None else " ".join(str(cell).split())
