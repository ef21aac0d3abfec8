"""Small logs, typed out."""

import tempfile
from pathlib import Path

import numpy as np

from jitai_dash import JitaiError
from jitai_dash.api.store import Store, Upload
from jitai_dash.core.arrays import Categories
from jitai_dash.core.log import Log

FIELDS = Log.__dataclass_fields__.keys() - {"columns", "features", "derived", "source", "_memo"}
HEADER = "participant,decision,available,probability,action,outcome"


def csv(*rows, header=HEADER, name="log.csv"):
    return Upload(name, "\n".join([header, *rows, ""]).encode())


def rehearse(source, spec=None):
    """What a first load would give."""
    if isinstance(source, str | bytes):
        source = Upload("log.csv", source.encode() if isinstance(source, str) else source)
    store = Store(Path(tempfile.gettempdir()) / "no such folder" / "studies.duckdb")
    return store.load("trial", source, spec, dry_run=True)


def column(values, name="x", spec=None, separator=","):
    """The log of a file that has these cells in one more column."""
    rows = [f"P1,{i},1,0.5,{i % 2},1".replace(",", separator) for i in range(len(values))]
    rows = [f"{row}{separator}{value}" for row, value in zip(rows, values, strict=True)]
    header = f"{HEADER},{name}".replace(",", separator)
    return rehearse(csv(*rows, header=header), spec).log


def contents(log):
    """All that a log holds, in a form that can be compared. A column may be its refusal."""

    def plain(value):
        if isinstance(value, Categories):
            return value.levels, value.codes.tolist()
        return repr((value + 0).tolist()) if isinstance(value, np.ndarray) else value

    found = {name: plain(getattr(log, name)) for name in FIELDS}
    for name in log.columns:
        try:
            found["column", name] = plain(log.columns[name])
        except JitaiError as error:
            found["column", name] = refusal(error)
    return found


def refusal(error):
    """Without the file's name and lines, which differ between formats."""
    cells = [(each.column, each.why) for each in getattr(error, "problems", ())]
    return type(error), cells or str(error).replace("log.csv", "the data frame")
