"""The analysis bundle: each analysis's rows, and scripts that recompute the plan from them.

The scripts are the same in every bundle. They read the analyses from the CSV files, so nothing that
a user has named ever becomes code.
"""

import io
import re
from collections.abc import Iterator
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import pyarrow as pa
from pyarrow import csv

from jitai_dash.core.analysis import Analysis
from jitai_dash.core.errors import JitaiError, SpecError
from jitai_dash.core.results import Row
from jitai_dash.core.tables import inert, to_csv
from jitai_dash.inference.contrasts import terms_at
from jitai_dash.inference.effects import Effects
from jitai_dash.inference.estimators import RegressionFit
from jitai_dash.inference.sample import Sample
from jitai_dash.reports.formats.layout import TEMPLATES
from jitai_dash.reports.request import Request
from jitai_dash.reports.sections import summary
from jitai_dash.reports.sections.provenance import Provenance
from jitai_dash.views.plan import amended

_FIXED = ("README.txt", "recompute.R", "recompute.py")
_PRIVATE_FILE = 0o100600 << 16


def bundle(request: Request) -> bytes:
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        for name, data in _files(request):
            entry = ZipInfo(name)
            entry.external_attr = _PRIVATE_FILE
            archive.writestr(entry, data, ZIP_DEFLATED, compresslevel=1)
    return content.getvalue()


def _files(request: Request) -> Iterator[tuple[str, bytes]]:
    """One at a time, since each analysis of a long log is large."""
    study, main = request.study, request.effects
    yield from _analysis(request, main).items()
    listed: list[Row] = []
    for row, analysis in _analyses(request):
        folder, why = f"analyses/{len(listed) + 1:02d}", ""
        try:
            result = study.effects(analysis)
            row |= {"alternative": result.analysis.alternative, "p_value": result.p_value}
            if result.analysis == main.analysis or (main.name and main.name == row["name"]):
                folder = "."
            else:
                for name, data in _analysis(request, result).items():
                    yield f"{folder}/{name}", data
        except JitaiError as error:
            folder, why = "", request.names.scrub(str(error))
        listed.append(
            {"folder": folder, "alternative": None, "p_value": None, "why_not": why} | row
        )
    first = ("name", "role", "folder", "alternative", "p_value")
    listed = [{key: row[key] for key in first} | row for row in listed]
    yield "plan.csv", to_csv(listed, "utf-8")
    about = {
        "Study": study.title,
        "Simulated": "yes" if study.simulated else "no",
        "Analysis": main.role,
        "Outcome": main.outcome,
        "Reference action": main.reference,
        "Warning": " ".join(warning.text for warning in summary.urgent(request)) or "none",
    }
    source = Provenance.of(study, request.now).table(flags=request.flags).rows
    yield "about.csv", to_csv([*({"Item": k, "Value": v} for k, v in about.items()), *source])
    if changes := amended(study.spec, study.snapshot.amendments).rows:
        told = [row | {"Change": request.without_ids(row["Change"])} for row in changes]
        yield "amendments.csv", to_csv(told)
    yield "study.toml", request.without_ids(study.spec.to_toml()).encode()
    for name in _FIXED:
        yield name, (TEMPLATES / name).read_bytes()


def _analyses(request: Request) -> Iterator[tuple[Row, Analysis]]:
    """The plan, the report's own analysis if the plan lacks it, and the secondary outcomes."""
    plan = request.study.plan()
    for each in plan.analyses:
        adjustment = "" if each.role == "exploratory" else plan.spec.plan.multiplicity
        row = {"adjusted_p_value": each.adjusted_p_value, "adjustment": adjustment}
        yield {"name": each.name, "role": each.role, **row}, Analysis(based_on=each.name)
    if request.effects.name is None:
        yield {"name": "(this report's)", "role": "exploratory"}, request.analysis
    for outcome, analysis in request.secondary.items():
        yield {"name": f"(effect on {outcome})", "role": "secondary outcome"}, analysis


def _analysis(request: Request, result: Effects) -> dict[str, bytes]:
    """The analysed rows, what their feature columns hold, and what was reported."""
    fit = result.fit
    if fit.method == "unweighted" and fit.apart:
        raise SpecError("The scripts cannot recompute an unweighted fit in which an action closes.")
    request.names.require_anonymous(result.analysis.features)
    rows, sample = _rows(request, result)
    terms = [
        {
            "column": _column(n, term),
            "term": term,
            "role": "moderator" if n < sample.moderators else "control",
        }
        for n, term in enumerate(sample.terms)
    ]
    analysis: Row = {"method": result.method, "level": result.level, "cluster": result.cluster}
    analysis |= {"estimator": fit.method, "family": fit.family}
    reported = [row | analysis | _progress(fit, row["action"]) for row in result.rows()]
    files = {
        "rows.csv": rows,
        "terms.csv": to_csv(terms, "utf-8"),
        "reported.csv": to_csv(reported, "utf-8"),
    }
    if contrasts := [*_contrasts(request, result, sample)]:
        files["contrasts.csv"] = to_csv(contrasts, "utf-8")
    return files


def _contrasts(request: Request, result: Effects, sample: Sample) -> Iterator[Row]:
    assert sample.moderation is not None
    for each in result.contrasts:
        if each.at or each.versus != result.reference:
            values = terms_at(request.study.log, sample.moderation, each.at).tolist()
            yield {
                "action": result.fit.actions.index(each.action),
                "versus": result.fit.actions.index(each.versus),
                "at": each.term,
                **{key: getattr(each, key) for key in ("estimate", "std_error", "lower", "upper")},
                **_progress(result.fit, each.action, each.versus),
                **{_column(n, sample.terms[n]): value for n, value in enumerate(values)},
            }


def _progress(fit: RegressionFit, *actions: str) -> Row:
    """For an anytime interval, the rows used over those planned, of the action with the least."""
    if not fit.planned_decisions:
        return {}
    own = (each for name, each in zip(fit.actions[1:], fit.support, strict=True) if name in actions)
    least = min(own, key=lambda each: (each.df or 0, each.rows))
    return {"progress": least.rows / fit.planned_decisions}


def _rows(request: Request, result: Effects) -> tuple[bytes, Sample]:
    model = request.study.estimator(result.analysis)
    log, rows, distal = model.log, model.rows(), result.fit.method == "dcee"
    sample = model.sample(rows)
    # Actions that have no estimate are left out, and the others numbered as in reported.csv.
    codes = [sample.actions.index(action) for action in result.fit.actions]
    weight = np.ones(len(sample)) if sample.weight is None else sample.weight
    kept = np.flatnonzero(np.isin(sample.action, codes) & (distal | (weight > 0)))
    rows, sample, weight = rows[kept], sample.take(kept), weight[kept]
    # Numbered and ordered by pseudonym, since the log's own order is that of the ids.
    names, rank = np.unique([request.names(own) for own in log.participants], return_inverse=True)
    ids = rank[sample.participant]
    table = {
        "id": ids + 1,
        "participant": pa.array([inert(name) for name in names.tolist()]).take(ids),
        "decision": log.decision[rows],
        "available": (weight > 0).astype(np.int8),
        "action": np.searchsorted(codes, sample.action),
        "probability": np.where(weight > 0, sample.probability, 0.5),
        "probability_of_treatment": np.where(weight > 0, log.probabilities[rows, 1], 0.5),
        "outcome": pa.array(sample.outcome, mask=~sample.observed),
        **{_column(n, term): sample.features[:, n] for n, term in enumerate(sample.terms)},
    }
    if len(sample.actions) > 2:
        del table["probability_of_treatment"]
    if result.analysis.span > 1:
        table["span_weight"] = weight
    if sample.open is not None and result.fit.apart:
        table |= {f"open_{k}": 1 * sample.open[:, code] for k, code in enumerate(codes) if k}
    text = io.BytesIO()
    csv.write_csv(pa.table(table).take(np.argsort(ids, kind="stable")), text)
    return text.getvalue(), sample


def _column(place: int, term: str) -> str:
    """A name that needs no quoting in R or Python."""
    return f"x{place}_{re.sub('[^A-Za-z0-9]+', '_', term)[:30].strip('_')}" if place else term
