"""Blocks as plain text, for the terminal and for `repr`."""

import io
import re
from collections.abc import Iterable

from jitai_dash.views.blocks import Block, Table, Text, printed

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
UNBOUNDED = 400
"""A width at which no ordinary table folds."""


def inert(text: str) -> str:
    """Users' text, with the characters that would steer a terminal spelled out."""
    return _CONTROL.sub(lambda match: repr(match.group())[1:-1], text)


def as_text(blocks: Iterable[Block], width: int = UNBOUNDED) -> str:
    """The words and tables, a blank line apart. Tables fold to fit `width`."""
    parts = []
    for block in printed(blocks):
        if isinstance(block, Text):
            rule = "\n" + "-" * min(len(block.text), width) if block.style == "heading" else ""
            parts.append("Warning: " * (block.style == "warning") + block.text + rule)
        elif isinstance(block, Table):
            parts.append(f"{block.caption}\n{_grid(block, width)}".lstrip("\n"))
    return inert("\n\n".join(filter(None, parts)))


def _grid(table: Table, width: int) -> str:
    from rich import box, console, text
    from rich.table import Table as Grid

    grid, out = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False), io.StringIO()
    for heading, numeric in zip(table.headings, table.numeric, strict=False):
        side: console.JustifyMethod = "right" if numeric else "left"
        grid.add_column(text.Text(inert(heading)), justify=side, overflow="fold")
    for row in table.cells:
        grid.add_row(*(text.Text(inert(cell)) for cell in row))
    console.Console(file=out, width=width, color_system=None, force_jupyter=False).print(grid)
    return "\n".join(line.rstrip() for line in out.getvalue().splitlines())
