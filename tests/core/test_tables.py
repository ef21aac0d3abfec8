"""Text in a spreadsheet stays text."""

import re

import pyarrow as pa
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jitai_dash.core.tables import FORMULA, inert, inert_column, to_csv


def test_excel_gets_a_byte_order_mark_and_no_formula():
    rows = [{"=id": "José", "x": -1.5}, {"=id": " @SUM(A1)", "x": "-4.5"}, {"=id": "-1+2"}]
    lines = ["\ufeff'=id,x", "José,-1.5", "' @SUM(A1),-4.5", "'-1+2,", ""]
    assert to_csv(rows).decode() == "\r\n".join(lines)


@settings(max_examples=300)
@example(["-1\n", "'=1", "-.5e3"])
@given(st.lists(st.text("'=+-@ \t\r\n1.ea", max_size=5)))
def test_cells_and_columns_are_escaped_alike_and_it_can_be_undone(cells):
    escaped = inert_column(pa.array([*cells, None], pa.large_string())).to_pylist()
    assert escaped == [*map(inert, cells), None]
    assert [re.sub(f"^'({FORMULA})", r"\1", cell) for cell in escaped[:-1]] == cells
