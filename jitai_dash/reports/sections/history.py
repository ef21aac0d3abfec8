"""A report among those issued before it: its record, what has changed, and how to make it again."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from jitai_dash.core.errors import JitaiError
from jitai_dash.core.labels import SCALE_NAMES
from jitai_dash.core.results import Estimate, Row, plain
from jitai_dash.core.text import counted, percent
from jitai_dash.reports.request import Request
from jitai_dash.reports.sections import provenance
from jitai_dash.reports.sections.board import Pack
from jitai_dash.views.blocks import Block, Table, Text
from jitai_dash.views.estimates import term_labels

_CHANGED = (
    "Effects now correct for missing outcomes, where their rows were left out; the anytime "
    "interval is built on the main estimate; and the health checks have been revised. To leave "
    'those rows out as before, choose missing = "drop".'
)


def record(request: Request) -> Row:
    """What the store keeps of this report. It names no participant."""
    study, now = request.study, request.now
    kept = provenance.Provenance.of(study, now).record(Pack(study, now))
    kept |= {"analysis": request.compared_as, "methods": provenance.METHODS, "estimates": []}
    with suppress(JitaiError):
        result = request.effects
        kept["role"] = result.role
        kept["counts"]["rows_used"] = result.rows_used
        kept["estimates"] = plain(result.estimates)
    return kept


def method_changed(request: Request) -> Iterator[Block]:
    """A warning, if this revision has been reported under earlier defaults."""
    alike = [d for d in request.earlier if d.revision == request.study.revision]
    if older := [*filter(provenance.by_older_methods, alike)]:
        yield Text(
            f"The method has changed since this revision was reported on {older[-1].made:%Y-%m-%d}"
            f", so the numbers may differ from that report's. {_CHANGED}",
            "warning",
        )


def changes(request: Request) -> Iterator[Block]:
    now = record(request)
    last = provenance.last_issued(request.earlier, request.study.revision, now["analysis"])
    yield from provenance.changes(now, last)
    if last is None:
        return
    if provenance.by_older_methods(last):
        yield Text(f"The method has changed since that report. {_CHANGED}", "warning")
    since = sum(each.revision > last.revision for each in request.study.snapshot.amendments)
    if since:
        told = f"The analysis plan has had {counted(since, 'amendment')} since that report."
        yield Text(told, "warning")
    spec = request.study.spec
    with suppress(JitaiError):
        spec = request.effects.spec
    rows: dict[object, Row] = {}
    for when, kept in (("Then", last.content), ("Now", now)):
        estimates = [Estimate(**each) for each in kept["estimates"]]
        for each, term in zip(estimates, term_labels(estimates, spec), strict=True):
            blank = {"Term": term, "Scale": SCALE_NAMES[each.scale], "Then": None, "Now": None}
            rows.setdefault((each.action, term, each.scale), blank)[when] = str(each)
    caption = (
        f"The estimates and their {percent(request.level)} intervals, then and now. A second "
        "look at ordinary intervals raises the chance of a false finding."
    )
    if last.content["study_file_hash"] != now["study_file_hash"]:
        caption += " With the study file, the analysis itself may have changed."
    yield Table("estimates then and now", caption, list(rows.values()))


def reproducibility(request: Request, sections: Sequence[str]) -> Iterator[Block]:
    """`sections` are those that the command would have to name."""
    source = provenance.Provenance.of(request.study, request.now)
    named = [word for key in sections for word in ("--section", key)]
    yield source.table(flags=[*request.flags, *named, *["--notes"] * request.notes])
    alike = (each for each in request.earlier if each.revision == source.revision)
    if any(each.content["data_hash"] != source.data_hash for each in alike):
        yield Text(
            "An earlier report from this revision had another data hash, as happens when a "
            "participant withdraws. Its numbers can no longer be reproduced.",
            "warning",
        )
    if not request.names.ids:
        yield Text(
            "Participants appear under pseudonyms, which are the same in every report of this "
            "study. In investigators' own words, […] stands for a number that could be an id.",
            "note",
        )
    yield Text("The study file", "heading")
    # A list takes one line here, where the study file gives each item its own.
    text = request.study.spec.to_toml().replace("[\n    ", "[").replace(",\n    ", ", ")
    yield Text(text.replace(",\n]", "]").strip(), "listing")
