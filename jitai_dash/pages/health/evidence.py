"""For each finding, the chart that shows it."""

from dataclasses import replace

import streamlit as st

from jitai_dash.charts.health import arrivals_chart, balance_chart
from jitai_dash.charts.participants import MOST_HEAT_ROWS
from jitai_dash.core.components import component_log, planned_components
from jitai_dash.core.findings import Finding
from jitai_dash.monitoring.roster import Measure
from jitai_dash.monitoring.timeline import WINDOW, Panel
from jitai_dash.pages import widgets
from jitai_dash.study import Study
from jitai_dash.views import conduct, participants

_MEASURES: dict[str, Measure] = {
    "missing_outcomes": "missing",
    "low_availability": "available",
    "constant_outcome": "outcome",
    "pinned_at_limit": "probability",
}
"""For a finding about many participants, what their heat map shows, if not the count of rows."""
_PANELS: dict[str, Panel] = {
    "invalid_probability": "probability",
    "probability_out_of_limits": "probability",
    "stuck_policy": "probability",
    "policy_mismatch": "probability",
    "fallback_policy": "probability",
    "unusual_dose": "probability",
    "missing_outcomes": "outcome",
    "flat_outcome": "outcome",
    "outcome_out_of_range": "outcome",
    "stuck_context": "context",
    "missing_context": "context",
    "time_order": "time",
    "future_time": "time",
    "repeated_decision": "time",
}


def show_evidence(study: Study, finding: Finding) -> None:
    code, who = finding.code, finding.participant
    for component in planned_components(study.spec):
        if finding.component and component.action == finding.component:
            study = Study(replace(study.snapshot, log=component_log(study.log, component)))
            break
    if code in ("stale_data", "silent_participant"):
        widgets.chart(arrivals_chart(study.enrolment(participant=who)), code)
    elif code == "miscalibrated":
        show_audit(study, who)
    elif code == "imbalance":
        widgets.chart(balance_chart(finding.facts), code)
    elif finding.kind == "missing_by_action":
        widgets.draw(conduct.missing_by_action(study.missing_by_action()))
    elif code == "policy_mismatch" or (
        who is not None and finding.kind not in ("short_days", "stuck_day")
    ):
        _timeline(study, finding, finding.who[0] if who is None else who)
    else:
        people = (finding.who or study.log.participants) if who is None else (who,)
        days = study.participant_days(_MEASURES.get(code, "decisions"), people[:MOST_HEAT_ROWS])
        widgets.draw(participants.days(days))
        if len(people) > MOST_HEAT_ROWS:
            st.caption(f"The first {MOST_HEAT_ROWS} of {len(people):,} participants.")


def _timeline(study: Study, finding: Finding, participant: str) -> None:
    first, last = finding.first_decision or 0, finding.last_decision or 0
    timeline = study.timeline(
        participant,
        context=finding.facts.get("column"),
        start=first - WINDOW // 3,
        replay=finding.code == "policy_mismatch",
    )
    panel = _PANELS.get(finding.code)
    widgets.draw(
        participants.timeline(timeline, [panel, "action"] if panel else ["action"], (first, last))
    )


def show_audit(study: Study, participant: str | None) -> None:
    audits = [study.audit(participant), study.audit(participant, by="time")]
    audits = audits[audits[0].weighted :]
    for column, audit in zip(st.columns(len(audits)), audits, strict=True):
        with column:
            widgets.draw(conduct.audit(audit))
    st.caption("In about 1 healthy trial in 20, a point falls outside the band.")
