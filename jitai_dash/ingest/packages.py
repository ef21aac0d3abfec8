"""The files of statistics packages: SPSS, Stata, SAS and R."""

import io
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from jitai_dash.core import arrow
from jitai_dash.core.arrow import spell
from jitai_dash.core.errors import Advice, InputError, JitaiError
from jitai_dash.core.spec import File, Spec
from jitai_dash.core.text import fold
from jitai_dash.ingest import cells, layout, limits, r_files, roles
from jitai_dash.ingest.table import Part, TextTable, damaged
from jitai_dash.ingest.typed import from_series

_KINDS = {
    "sav": ("an SPSS file", rb"\$FL[23]@\(#\)"),
    "dta": ("a Stata file", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"),
    "sas7bdat": ("a SAS file", rb"\x00{12}\xc2\xea\x81\x60"),
    "xport": ("a SAS transport file", rb"HEADER RECORD\*{7}LIB"),
    "r": ("an R file", rb"(RD[XA][23]\n)?(X\n\x00\x00\x00[\x02\x03]|A\n[23]\n[0-9]{6}\n)"),
}


def kind_of(data: bytes) -> str | None:
    return next((kind for kind, (_, mark) in _KINDS.items() if re.match(mark, data)), None)


def read(name: str, data: bytes, kind: str, spec: Spec) -> TextTable:
    """Missing codes become blank. Labelled values stay codes, unless the labels are meant."""
    try:
        with warnings.catch_warnings(action="ignore"):
            found = list(
                (r_files.read if kind == "r" else partial(_readstat, kind))(name, data, spec.file)
            )
    except UnicodeError:
        raise InputError(
            f"{name} holds text that is not {spec.file.encoding}. "
            + Advice('Set encoding under [file], such as "cp1252" for Windows.', "encoding")
        ) from None
    except (JitaiError, MemoryError):
        raise
    except Exception as error:  # the readers raise what they happen to meet
        raise damaged(name, _KINDS[kind][0], error) from None
    if not found:
        raise layout.no_header(name)
    header, columns = [title for title, _, _ in found], [codes for _, codes, _ in found]
    expected, spec, coded = roles.expected_names(spec), roles.resolve(spec, header), []
    for place, (title, column, labels) in enumerate(found):
        if not labels:
            continue
        codes, spelled = arrow.distinct(column), {spell(k): v for k, v in labels.items()}
        words = arrow.take(arrow.text([spelled.get(k, k) for k in codes.levels]), codes.codes)
        if fold(f"{title}.label") in expected:
            header.append(f"{title}.label")
            columns.append(words)
        if (used := set(codes.levels) - {""}) and used <= spelled.keys():
            if _labels_meant(title, {code: spelled[code] for code in used}, spec):
                columns[place] = words
            else:
                coded.append(title)
    return layout.tidy(Part(name, len(columns[0]), coded=tuple(coded)), header, columns, expected)


def _labels_meant(name: str, labels: Mapping[str, str], spec: Spec) -> bool:
    """Whether the codes only number the labels, as Stata's `encode` and haven's factors do."""
    named, codes, words = spec.columns, arrow.text(list(labels)), arrow.text(list(labels.values()))
    if name in (named.action, named.delivered, named.available):
        options = ("0", "1") if name == named.available else spec.design.actions
        by_code, by_label = ((cells.choices(each, options) >= 0).all() for each in (codes, words))
        if by_code != by_label:
            return bool(by_label)
    return name == named.participant or bool(arrow.matches(words, cells.PLAIN).all())


def _readstat(kind: str, name: str, data: bytes, saved: File) -> Iterator[r_files.Variable]:
    import pyreadstat

    # These do not record their encoding, so their bytes are kept (as Latin-1) and decoded here.
    unmarked = kind == "xport" or (kind == "dta" and not re.match(rb".{28}(11[89]|12)", data))
    load = partial(getattr(pyreadstat, f"read_{kind}"), encoding="latin1" if unmarked else None)

    def decoded(text: Any) -> Any:
        if not unmarked or not isinstance(text, str):
            return text
        with suppress(UnicodeError):
            return text.encode("latin1").decode()
        return text.encode("latin1").decode(
            "cp1252" if saved.encoding == "utf-8" else saved.encoding
        )

    _, about = load(io.BytesIO(data), metadataonly=True)
    limits.check_shape(name, about.number_rows or 0, about.number_columns, limits.SHEET_CELLS)
    if kind == "xport":  # which does not count its rows, but pads the last with spaces
        rows = data[data.index(b"HEADER RECORD*******OBS") + 80 :]
        rest = len(rows) % sum(about.variable_storage_width.values())
        if len(data) % 80 or rows[len(rows) - rest :].strip():
            raise ValueError("its last row is incomplete")
    # pyreadstat knows only a few of the ways in which Stata may display a date.
    shown = [each for each in about.original_variable_types.values() if each]
    frame, about = load(
        io.BytesIO(data),
        extra_date_formats=[each for each in shown if re.match("%-?t?d", each)],
        extra_datetime_formats=[
            each for each in shown if re.match("%-?t[cC](?!HH:MM(:SS)?$)", each)
        ],
    )
    for title, series in frame.items():
        stored, labels = (
            about.readstat_variable_types[title],
            about.variable_value_labels.get(title, {}),
        )
        if stored == "float" and series.dtype == float:
            series = series.astype(np.float32)  # or 0.1 would gain digits
        text = arrow.filled(from_series(series.map(decoded) if stored == "string" else series))
        yield decoded(title), text, {code: decoded(label) for code, label in labels.items()}
