"""Spreadsheets: XLSX, ODS and the old XLS."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeAlias

import numpy as np

from jitai_dash.core import arrow
from jitai_dash.core.arrays import Ints
from jitai_dash.core.arrow import spell
from jitai_dash.core.errors import Advice, InputError, JitaiError, suggest
from jitai_dash.core.text import fold
from jitai_dash.ingest import layout, limits
from jitai_dash.ingest.table import Part, TextTable

Sheet: TypeAlias = Iterator[tuple[int, Sequence[Any]]]
"""Numbered rows. Nothing is read until the first is asked for."""

BATCH = 5_000
SPARSE_CELLS = 5_000_000
_ERROR = r"^#(DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!)$"
_FILLED = rb'"[^>/]*>(?!</(?:\w+:)?c>)'


def read(name: str, data: bytes, sheet: str | None, expected: Collection[str]) -> TextTable:
    """The sheet that is named, or the only one with anything on it, or with the expected names."""
    try:
        sheets = _zipped(name, data) if data.startswith(b"PK") else _old(data)
        if sheet is not None and sheet not in sheets:
            raise InputError(f'{name} has no sheet "{sheet}". {suggest(sheet, sheets)}')
        top, rows = _log_sheet(name, sheets if sheet is None else {sheet: sheets[sheet]}, expected)
        return _table(name, top, rows, expected, len(data))
    except (JitaiError, MemoryError):
        raise
    except Exception as error:  # the readers raise what they happen to meet
        raise InputError(
            f"{name} is not a workbook that can be read ({error}). Save it as XLSX or CSV, "
            "without a password."
        ) from None


def _log_sheet(
    name: str, sheets: dict[str, Sheet], expected: Collection[str]
) -> tuple[layout.Records, Sheet]:
    """Its first rows as text, and all its rows. No more than two sheets are held at a time."""
    titles: dict[bool, list[str]] = {True: [], False: []}
    for title in list(sheets):
        rows = ((line, row) for line, row in sheets.pop(title) if row.count("") < len(row))
        if first := list(islice(rows, layout.SAMPLE)):
            top = [list(map(spell, row)) for _, row in first]
            fits = max(layout.known(top, expected)) >= 2
            titles[fits].append(title)
            if fits or not titles[True]:
                found = top, chain(first, rows)
    choices = titles[True] or titles[False]
    if len(choices) > 1:
        raise InputError(
            f"{name} has several sheets: {', '.join(choices)}. "
            + Advice("Name the log's as sheet under [file] in the study file.", "sheet")
        )
    if not choices:
        raise layout.no_header(name)
    return found


def _table(
    name: str, top: layout.Records, rows: Sheet, expected: Collection[str], packed: int
) -> TextTable:
    row, size = layout.header_row(top, expected), 0
    rows, lines = islice(rows, row + 1, None), list[int]()
    pieces = [[arrow.text([])] for _ in top[0]]
    limits.check_shape(name, 0, len(pieces))
    while batch := list(islice(rows, BATCH)):
        lines += (line for line, _ in batch)
        for piece, cells in zip(pieces, zip(*(row for _, row in batch), strict=True), strict=True):
            piece.append(arrow.text(list(map(spell, cells))))
            size += piece[-1].nbytes
            limits.check_unpacked(name, size, packed, limits.REPEATED_BYTES)
    part = Part(name, len(lines), lambda: np.array(lines))
    table = layout.tidy(part, top[row], list(map(arrow.join, pieces)), expected)
    for title in [title for title in table.columns if fold(title) in expected]:
        errors = arrow.matches(table.columns[title], _ERROR)
        table.refuse(
            title, errors, "is a spreadsheet error", "Correct the formula, or empty the cell."
        )
    return table


def _zipped(name: str, data: bytes) -> dict[str, Sheet]:
    from python_calamine import CalamineWorkbook, CellError

    _weigh(name, data)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))

    def rows(title: str) -> Sheet:
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        grid: Any = sheet.iter_rows(preserve_errors=True) if sheet.end else ()
        for line, row in enumerate(grid, 1):
            if CellError in map(type, row):
                row = [cell.value if isinstance(cell, CellError) else cell for cell in row]
            yield line, row

    return {title: rows(title) for title in book.sheet_names}


def _weigh(name: str, data: bytes) -> None:
    """calamine makes a grid out to the farthest value, and copies shared text into every cell."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    limits.check_unpacked(name, sum(part.file_size for part in archive.infolist()), len(data))
    members = archive.namelist()
    if not any(re.search(r"workbook\.xml$|^content\.xml$", member) for member in members):
        raise InputError(
            f"{name} is neither a workbook nor a zip of one file. Unzip it, or save it as XLSX."
        )
    shared = b"".join(
        archive.read(each) for each in members if each.lower().endswith("sharedstrings.xml")
    )
    lengths = np.array([*map(len, re.split(rb"<(?:\w+:)?si\b", shared)[1:]), 0])
    spare = SPARSE_CELLS
    for member in filter(re.compile(r"worksheets/[^/]*$|^content\.xml$").search, members):
        xml = archive.read(member)
        for height, width, filled, size in (
            _ods(xml) if member == "content.xml" else [_xlsx(xml, lengths)]
        ):
            limits.check(name, height * width, limits.SHEET_CELLS, "cells on a sheet")
            limits.check_unpacked(name, size, len(data), limits.REPEATED_BYTES)
            spare -= max(height * width - limits.PACKING * filled, 0)
            if spare < 0:
                raise InputError(
                    f"{name} has more than {SPARSE_CELLS:,} empty cells, out to row {height:,} and "
                    f"column {width:,} of a sheet. Delete what stands far from the table."
                )


def _xlsx(xml: bytes, lengths: Ints) -> tuple[int, int, int, int]:
    """A sheet's height and width, its cells that hold anything, and the bytes of its text."""
    letters = set(re.findall(rb' r="([A-Z]{1,4})[0-9]+' + _FILLED, xml))
    last = max(letters, key=lambda word: (len(word), word), default=b"")
    width = sum((letter - 64) * 26**power for power, letter in enumerate(last[::-1]))
    rows = re.findall(rb' r="[A-Z]+([0-9]{1,12})' + _FILLED, xml)
    used = np.array(re.findall(rb' t="s"[^>]*>\s*<(?:\w+:)?v>([0-9]{1,12})', xml)).astype(int)
    size = int(lengths.take(used, mode="clip").sum())
    return max(map(int, set(rows)), default=0), width, len(rows), size


def _ods(xml: bytes) -> Iterator[tuple[int, int, int, int]]:
    """The same for each sheet, whose rows and cells may each say how often they are repeated."""

    def runs(xml: bytes, tag: bytes) -> list[tuple[int, bytes]]:
        found = re.split(rb"<table:(?:covered-)?table-" + tag + rb"(?=[ />])", xml)[1:]
        while found and b"office:value-type" not in found[-1]:
            found.pop()
        counts = (re.match(rb'[^>]*-repeated="([0-9]+)', each) for each in found)
        return [
            (int(count[1]) if count else 1, each) for count, each in zip(counts, found, strict=True)
        ]

    for sheet in xml.split(b"<table:table "):
        height = width = filled = size = 0
        for down, row in runs(sheet, b"row"):
            cells = runs(row, b"cell")
            height, width = height + down, max(width, sum(across for across, _ in cells))
            filled += len(cells)
            size += down * sum(across * len(cell) for across, cell in cells if b"<text:p" in cell)
        yield height, width, filled, size


def _old(data: bytes) -> dict[str, Sheet]:
    """calamine would fill the grids of all an XLS's sheets before any could be weighed."""
    import xlrd

    book = xlrd.open_workbook(
        file_contents=data, on_demand=True, ragged_rows=True, logfile=io.StringIO()
    )

    def value(kind: int, cell: Any) -> Any:
        if kind == xlrd.XL_CELL_DATE:
            moment = xlrd.xldate_as_datetime(cell, book.datemode)
            return moment.time() if cell < 1 else moment if cell % 1 else moment.date()
        if kind == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell]
        return bool(cell) if kind == xlrd.XL_CELL_BOOLEAN else cell

    def rows(title: str) -> Sheet:
        sheet = book.sheet_by_name(title)
        book.unload_sheet(title)
        for place in filter(sheet.row_len, range(sheet.nrows)):
            row = list(map(value, sheet.row_types(place), sheet.row_values(place)))
            yield place + 1, row + [""] * (sheet.ncols - len(row))

    return {title: rows(title) for title in book.sheet_names()}
