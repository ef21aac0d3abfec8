"""Health: what is wrong, since when, and has someone dealt with it?"""

from collections.abc import Sequence

import streamlit as st

from jitai_dash.core.errors import SpecError
from jitai_dash.core.finding_text import calendar_day, day_and_time
from jitai_dash.core.findings import Finding, by_code
from jitai_dash.core.text import counted
from jitai_dash.monitoring.checks import CHECKS
from jitai_dash.monitoring.findings import Health
from jitai_dash.monitoring.wording import extent
from jitai_dash.pages import widgets
from jitai_dash.pages.health_cards import CHOSEN, ICONS, badges, icon
from jitai_dash.pages.health_evidence import show_audit, show_evidence
from jitai_dash.pages.participants_exclusions import offer_exclusion
from jitai_dash.pages.session import Visit
from jitai_dash.pages.widgets import escape

_MOST_AT_ONCE = 100


def show(visit: Visit) -> None:
    study = visit.study
    st.title("Health")
    with st.spinner("Checking the trial"):
        health = study.check()
    st.markdown(f"##### {health.summary}", anchors=False)
    st.caption(
        health.coverage + (f", as of {day_and_time(health.now)}." if health.now else "."),
        help="Urgent: the trial or its results are being harmed now. Watch: worth a look this "
        "week. A running study is judged by the clock, and any other as of its newest row.",
    )
    findings, audit, checks = st.tabs(
        ["Findings", "Randomisation audit", "All checks"], key="tab", bind="query-params"
    )
    if findings.open:
        with findings:
            _findings(visit, health)
            _not_checked(health)
    if audit.open:
        with audit, widgets.panel():
            st.markdown("Were treatments given as often as their logged probabilities say?")
            everyone = study.log.participants
            participant = st.selectbox(
                "Participant", everyone, None, placeholder="Everyone", key="audited", width=260
            )
            show_audit(study, participant, "audit")
    if checks.open:
        with checks:
            _checks(health)


def _findings(visit: Visit, health: Health) -> None:
    groups = by_code(health.findings)
    if not groups:
        if health.passed:
            st.success(
                f"{counted(len(health.passed), 'check')} found nothing.", icon=ICONS["resolved"]
            )
        return

    def label(code: str) -> str:
        return f"{icon(groups[code][0])} {CHECKS[code].title} ({len(groups[code]):,})"

    asked = st.query_params.get("check")
    code = st.pills(
        "Check",
        list(groups),
        default=asked if asked in groups else next(iter(groups)),
        required=True,
        format_func=label,
        key="health check",
        label_visibility="collapsed",
        wrap=True,
    )
    st.query_params["check"] = code
    with st.container(border=True):
        finding = _pick(groups[code])
        _card(visit, finding, groups[code])
    with st.expander(
        f"All {counted(len(health.findings), 'finding')} as a table", key="table", on_change="rerun"
    ) as table:
        if table.open:
            widgets.table(health.rows(), f"findings-{visit.study.revision}")


def _pick(group: Sequence[Finding]) -> Finding:
    """By name and not by place, so that new data never moves a note to someone else's finding."""
    named = {_name(finding): finding for finding in group}
    if len(named) == 1:
        return group[0]
    key = f"health {group[0].code}"
    wanted = st.session_state.pop(CHOSEN, None)
    if own := [name for name, finding in named.items() if wanted and finding.participant == wanted]:
        st.session_state[key] = own[0]
    return named[st.selectbox(f"Whose finding, of {len(named):,}", list(named), key=key, width=360)]


def _name(finding: Finding) -> str:
    who = "Whole study" if finding.participant is None else f"Participant {finding.participant}"
    return f"{who} ({finding.part})" if finding.part else who


def _card(visit: Visit, finding: Finding, group: Sequence[Finding]) -> None:
    st.markdown(f"{badges(finding)} &nbsp;**{finding.title}** · {escape(_name(finding))}")
    st.markdown(escape(f"{finding.message} {extent(finding)}"))
    with widgets.panel():
        show_evidence(visit.study, finding)
    st.markdown(f"**What to do.** {finding.advice}")
    for note in finding.notes:
        st.markdown(
            f"{ICONS[note.status]} **{note.status.capitalize()} on {calendar_day(note.written)}:** "
            f"{escape(note.text)}"
        )
    if finding.status == "reopened":
        st.caption("There has been new evidence since the last note.")
    with st.container(horizontal=True):
        if visit.can_edit:
            _offer_note(visit, finding, [other for other in group if other.is_open])
        if finding.participant is not None:
            offer_exclusion(
                visit, finding.participant, finding.first_decision, finding.last_decision
            )
            if st.button("Open participant", icon=":material/person:"):
                visit.go("participants", participant=finding.participant, view="One person")


def _offer_note(visit: Visit, finding: Finding, alike: Sequence[Finding]) -> None:
    key = f"note {finding.key}"
    with (
        st.popover("Add a note", icon=":material/edit_note:"),
        st.form(key, clear_on_submit=True, border=False, width=380),
    ):
        text = st.text_area(
            "What was found or done?",
            key=f"{key} text",
            help="An acknowledged finding has been seen, and still stands beside the results. A "
            "resolved one has been dealt with. Either reopens only on new evidence.",
        )
        everyone = 1 < len(alike) <= _MOST_AT_ONCE and st.checkbox(
            f"For all {len(alike)} open findings of this check", key=f"{key} all"
        )
        with st.container(horizontal=True):
            acknowledge = st.form_submit_button("Acknowledge", icon=ICONS["acknowledged"])
            resolve = st.form_submit_button("Resolve", icon=ICONS["resolved"])
        if acknowledge or resolve:
            with widgets.panel():
                if not text.strip():
                    raise SpecError("Write what was found or done.")
                for each in alike if everyone else [finding]:
                    visit.store.add_note(
                        visit.study.name,
                        each.code,
                        each.participant,
                        "resolved" if resolve else "acknowledged",
                        text,
                        each.evidence,
                    )
                st.rerun()


def _not_checked(health: Health) -> None:
    titles: dict[str, list[str]] = {}
    for each in health.not_checked:
        titles.setdefault(each.reason, []).append(each.title)
    if titles:
        lines = [
            f"- **{', '.join(alike).capitalize()}:** {escape(why)}" for why, alike in titles.items()
        ]
        st.caption("\n".join(["**Not checked, which is not a pass**", *lines]))


def _checks(health: Health) -> None:
    results = dict.fromkeys(health.passed, "Found nothing")
    results |= {each.code: f"Not checked. {each.reason}" for each in health.not_checked}
    for code, group in by_code(health.findings).items():
        results[code] = f"{counted(len(group), 'finding')}, {sum(f.is_open for f in group):,} open"
    rows = [
        {"Check": check.title, "Result": results[code], "Code": code}
        for code, check in CHECKS.items()
    ]
    caption = "Thresholds are set under [monitoring] in the study file."
    widths = {"Check": 190, "Result": 490, "Code": 190}
    columns = {name: st.column_config.Column(width=width) for name, width in widths.items()}
    widgets.table(rows, "checks", caption, height="content", column_config=columns)
