"""The analysis bundle: the used rows, and scripts that recompute the main table from them.

The scripts are the same in every bundle. They read the analysis from the CSV files, so nothing that
a user has named ever becomes code.
"""

import io
import re
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import pyarrow as pa
from pyarrow import csv

from jitai_dash.core.analysis import ROBUST
from jitai_dash.core.errors import SpecError
from jitai_dash.core.tables import inert, to_csv
from jitai_dash.inference.effects import Estimator
from jitai_dash.reports.formats.layout import TEMPLATES
from jitai_dash.reports.request import Request
from jitai_dash.reports.sections import summary
from jitai_dash.reports.sections.provenance import Provenance

_FIXED = ("README.txt", "recompute.R", "recompute.py")
_PRIVATE_FILE = 0o100600 << 16


def bundle(request: Request) -> bytes:
    study, result = request.study, request.effects
    if result.method not in ROBUST:
        raise SpecError(f"The bundle's scripts recompute wcls and emee, and not {result.method}.")
    request.names.require_anonymous(result.controls)
    rows, terms = _rows(request)
    analysis = {"method": result.method, "level": result.level, "cluster": result.cluster}
    about = {
        "Study": study.title,
        "Simulated": "yes" if study.simulated else "no",
        "Analysis": "primary" if result.primary else "exploratory",
        "Outcome": result.outcome,
        "Reference action": result.reference,
        "Warning": " ".join(warning.text for warning in summary.urgent(request)) or "none",
    }
    source = Provenance.of(study, request.now).table().rows
    files = {
        "rows.csv": rows,
        "terms.csv": terms,
        "reported.csv": to_csv([row | analysis for row in result.rows()], "utf-8"),
        "about.csv": to_csv([*({"Item": k, "Value": v} for k, v in about.items()), *source]),
        "study.toml": study.spec.to_toml().encode(),
        **{name: (TEMPLATES / name).read_bytes() for name in _FIXED},
    }
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        for name, data in files.items():
            entry = ZipInfo(name)
            entry.external_attr = _PRIVATE_FILE
            archive.writestr(entry, data, ZIP_DEFLATED, compresslevel=1)
    return content.getvalue()


def _rows(request: Request) -> tuple[bytes, bytes]:
    """The analysed rows, and what their feature columns hold."""
    result = request.effects
    model = Estimator(request.study.log, result.analysis)
    log, rows = model.log, model.rows()
    sample = model.sample(rows)
    # Actions that have no estimate are left out, and the others numbered as in reported.csv.
    codes = [sample.actions.index(action) for action in result.fit.actions]
    kept = np.flatnonzero(np.isin(sample.action, codes))
    rows, sample = rows[kept], sample.take(kept)
    # Numbered and ordered by pseudonym, since the log's own order is that of the ids.
    names, rank = np.unique([request.names(own) for own in log.participants], return_inverse=True)
    ids = rank[sample.participant]
    columns = [_column(place, term) for place, term in enumerate(sample.terms)]
    table = {
        "id": ids + 1,
        "participant": pa.array([inert(name) for name in names.tolist()]).take(ids),
        "decision": log.decision[rows],
        "available": np.ones(len(sample), dtype=np.int8),
        "action": np.searchsorted(codes, sample.action),
        "probability": sample.probability,
        "probability_of_treatment": log.probabilities[rows, 1],
        "outcome": pa.array(sample.outcome, mask=~sample.observed),
        **dict(zip(columns, sample.features.T, strict=True)),
    }
    if len(sample.actions) > 2:
        del table["probability_of_treatment"]
    if sample.open is not None and result.fit.apart:
        table |= {f"open_{k}": 1 * sample.open[:, code] for k, code in enumerate(codes) if k}
    text = io.BytesIO()
    csv.write_csv(pa.table(table).take(np.argsort(ids, kind="stable")), text)
    terms = [
        {
            "column": column,
            "term": term,
            "role": "moderator" if n < sample.moderators else "control",
        }
        for n, (column, term) in enumerate(zip(columns, sample.terms, strict=True))
    ]
    return text.getvalue(), to_csv(terms, "utf-8")


def _column(place: int, term: str) -> str:
    """A name that needs no quoting in R or Python."""
    return f"x{place}_{re.sub('[^A-Za-z0-9]+', '_', term)[:30].strip('_')}" if place else term
