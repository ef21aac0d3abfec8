"""For each finding, the chart that shows it."""

import streamlit as st

from jitai_dash.charts import health as charts
from jitai_dash.charts.participants import Panel, heat_map, timeline_chart
from jitai_dash.core.findings import Finding
from jitai_dash.monitoring.timeline import WINDOW
from jitai_dash.pages import widgets
from jitai_dash.study import Study

MOST_HEAT_ROWS = 50

_PANELS: dict[str, tuple[Panel, ...]] = {
    "invalid_action": ("action",),
    "invalid_probability": ("probability", "action"),
    "probability_out_of_limits": ("probability",),
    "stuck_policy": ("probability", "action"),
    "policy_mismatch": ("probability",),
    "fallback_policy": ("probability", "action"),
    "unusual_dose": ("probability", "action"),
    "missing_outcomes": ("action", "outcome"),
    "flat_outcome": ("outcome",),
    "outcome_out_of_range": ("outcome",),
    "stuck_context": ("context",),
    "time_order": ("time",),
}


def show_evidence(study: Study, finding: Finding) -> None:
    code, participant = finding.code, finding.participant
    short_days = code == "missing_decisions" and not study.log.numbered
    if short_days and study.log.time is None:
        widgets.chart(heat_map(study.participant_days("decisions", [participant or ""])), code)
    elif short_days or code in ("stale_data", "silent_participant"):
        widgets.chart(charts.arrivals_chart(study.enrolment(participant=participant)), code)
    elif code == "miscalibrated":
        show_audit(study, participant, code)
    elif code == "pinned_at_limit":
        who = finding.who[:MOST_HEAT_ROWS]
        caption = f"The first {len(who)} of them." if len(who) < len(finding.who) else ""
        widgets.chart(heat_map(study.participant_days("probability", who)), code, caption)
    elif finding.kind == "missing_by_action":
        widgets.chart(charts.missing_by_action_chart(study.missing_by_action()), code)
    elif code == "missing_outcomes" and participant is None:
        widgets.chart(charts.completeness_chart(study.completeness()), code)
    else:
        _timeline(study, finding, finding.who[0] if participant is None else participant)


def _timeline(study: Study, finding: Finding, participant: str) -> None:
    first, last = finding.first_decision or 0, finding.last_decision or 0
    timeline = study.timeline(
        participant,
        context=finding.part if finding.code == "stuck_context" else None,
        start=first - WINDOW // 3,
        replay=finding.code == "policy_mismatch",
    )
    drawn = timeline_chart(timeline, _PANELS.get(finding.code, ("action",)), (first, last))
    widgets.chart(drawn, finding.code, "The decisions that the finding covers are shaded.")


def show_audit(study: Study, participant: str | None, name: str) -> None:
    audits = [study.audit(participant), study.audit(participant, by="time")]
    audits = audits[audits[0].weighted :]
    for column, audit in zip(st.columns(len(audits)), audits, strict=True):
        with column:
            outside = sum(point.outside for point in audit.points)
            said = (
                f"Beyond chance: {outside} of {len(audit.points)}." if outside else "Within chance."
            )
            widgets.chart(charts.audit_chart(audit), f"{name}-by-{audit.against}", said)
    st.caption(
        "The dashed line is what the logged probabilities promise, and the band is how far chance "
        "alone can take a point from it. In about 1 healthy trial in 20, a point falls outside."
    )
