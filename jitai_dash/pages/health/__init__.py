"""Health: what is wrong, since when, and has someone dealt with it?"""

import streamlit as st

from jitai_dash.core.finding_text import day_and_time
from jitai_dash.core.findings import by_code
from jitai_dash.core.section import Section
from jitai_dash.core.text import counted
from jitai_dash.monitoring.checks import CHECKS, Results
from jitai_dash.monitoring.findings import Health
from jitai_dash.pages import alerts, widgets
from jitai_dash.pages.controls import Controls
from jitai_dash.pages.health.badges import ICONS, address_of, icon
from jitai_dash.pages.health.card import show_finding
from jitai_dash.pages.health.evidence import show_audit
from jitai_dash.pages.health.notes import show_notes
from jitai_dash.pages.session import Visit
from jitai_dash.views import findings as views

_TABS = {
    "findings": "Findings",
    "notes": "Notes",
    "audit": "Randomisation audit",
    "checks": "All checks",
    "alerts": "Alerts",
}


class HealthState(Section):
    tab: str | None = None
    check: str | None = None
    finding: str | None = None
    """As `address_of` gives it."""
    table: bool = False
    participant: str | None = None
    """Whose randomisation is audited."""


def show(visit: Visit) -> None:
    study, page = visit.study, visit.controls(HealthState)
    st.title("Health")
    with st.spinner("Checking the trial"):
        health = study.check()
    st.markdown(f"##### {health.summary}", anchors=False)
    ran = len(CHECKS) - len(health.not_checked)
    st.caption(
        f"{ran} of {len(CHECKS)} checks ran"
        + (f", as of {day_and_time(health.now)}." if health.now else "."),
        help="Urgent: the trial or its results are being harmed now. Watch: worth a look this "
        "week. A running study is judged by the clock, and any other as of its newest row.",
    )
    alerts.show_failures(visit)
    with page.tabs("tab", _TABS) as tab:
        if tab == "findings":
            _findings(visit, page, health)
            widgets.draw([views.not_checked(health)])
        elif tab == "audit":
            st.markdown("Were treatments given as often as their logged probabilities say?")
            everyone = study.log.participants
            who = page.select(
                "participant", "Participant", everyone, placeholder="Everyone", width=260
            )
            show_audit(study, who)
        elif tab == "notes":
            show_notes(visit)
        elif tab == "alerts":
            alerts.show(visit)
        else:
            _checks(health)


def show_urgent(visit: Visit, affects: Results) -> None:
    """The warning for the top of a page whose results some findings bear on."""
    if findings := visit.study.urgent_findings(affects):
        widgets.draw(views.urgent(findings))
        label = "See the evidence on the Health page"
        visit.link("health", label, ":material/monitor_heart:", check=findings[0].code)


def _findings(visit: Visit, page: Controls[HealthState], health: Health) -> None:
    """The finding on show stays until the reader picks another, even once it has cleared."""
    groups, opened = by_code(health.findings), visit.form("findings")
    first = opened.hold("check", next(iter(groups))) if groups else None
    labels = {code: f"{icon(of[0])} {of[0].title} ({len(of):,})" for code, of in groups.items()}
    if (code := page.state.check or first) in CHECKS:
        labels.setdefault(code, f"{ICONS['resolved']} {CHECKS[code].title} (0)")
    if code is None:
        if health.passed:
            said = f"{counted(len(health.passed), 'check')} found nothing."
            st.success(said, icon=ICONS["resolved"])
        return
    more = {"label_visibility": "collapsed", "wrap": True, "clears": ["finding"]}
    page.select("check", "Check", labels, look="pills", default=first, **more)
    group = {address_of(visit, each): each for each in groups.get(code, [])}
    first = opened.hold(f"finding {code}", next(iter(group))) if group else "none"
    names = {key: views.subject(f) + f" ({f.part})" * bool(f.part) for key, f in group.items()}
    names.setdefault(page.state.finding or first, "A finding that has cleared")
    with st.container(border=True):
        key = page.select("finding", "Whose finding", names, default=first, width=360)
        if key in group:
            show_finding(visit, group[key], list(group.values()))
        else:
            said = "The checks no longer find this. Its rows may have been corrected or excluded."
            st.info(said, icon=ICONS["resolved"])
    if page.toggle("table", "Show all findings as a table"):
        rows = [
            {name.replace("_", " ").capitalize(): v for name, v in r.items()} for r in health.rows()
        ]
        widgets.table(rows, f"findings-{visit.study.revision}", exact=health.rows())


def _checks(health: Health) -> None:
    results = dict.fromkeys(health.passed, "Found nothing")
    results |= {each.code: f"Not checked. {each.reason}" for each in health.not_checked}
    for code, group in by_code(health.findings).items():
        results[code] = f"{counted(len(group), 'finding')}, {sum(f.is_open for f in group):,} open"
    rows = [{"Check": check.title, "Result": results[code]} for code, check in CHECKS.items()]
    exact = [{"Code": code, **row} for code, row in zip(CHECKS, rows, strict=True)]
    caption = "Their thresholds are in the study file, on the Data page."
    widgets.table(rows, "checks", caption, exact, height="content")
