"""How much input is accepted. Each limit lies well above real use."""

from jitai_dash.core.errors import InputError

FILE_BYTES = 2_000_000_000
"""Also once unpacked."""
PACKING = 200
"""How many times its packed size a large file may unpack to. Real logs reach about 20."""
FEED_BYTES = 32_000_000
COLUMNS = 2_000
CELL_BYTES = 100_000
ROWS = 20_000_000
CELLS = 400_000_000
SHEET_CELLS = 50_000_000
"""Also of a statistics package's file, and of the cells that a text file leaves out."""
REPEATED_BYTES = 250_000_000
"""What text that is saved once and used in many cells may come to, however small the file."""
PROBLEMS = 1_000
"""Unreadable cells that one refusal lists."""


def check(file: str, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise InputError(
            f"{file} has more than {limit:,} {unit}, which is the limit. "
            "Split it, or leave out what the study does not need."
        )


def check_shape(file: str, rows: int, columns: int, cells: int = CELLS) -> None:
    check(file, columns, COLUMNS, "columns")
    check(file, rows, ROWS, "rows")
    check(file, rows * columns, cells, "cells")


def check_unpacked(file: str, size: int, packed: int, floor: int = FEED_BYTES) -> None:
    check(file, size, min(FILE_BYTES, max(PACKING * packed, floor)), "bytes once unpacked")


def check_sparse(file: str, rows: int, columns: int, size: int) -> None:
    """Refuses a shape with far more cells than its text, of `size` bytes, could spell."""
    check_shape(file, rows, columns)
    check(file, rows * columns - size, SHEET_CELLS, "cells left out of its rows")
