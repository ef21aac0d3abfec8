"""Overview: is the trial healthy, who needs attention, and what do we know so far?"""

import streamlit as st

from jitai_dash.charts import health as charts
from jitai_dash.charts.effects import anytime_chart
from jitai_dash.core.finding_text import day_and_time
from jitai_dash.core.findings import by_code
from jitai_dash.core.snapshot import Change
from jitai_dash.core.text import counted
from jitai_dash.inference.wording import verdict
from jitai_dash.monitoring.checks import bearing_on
from jitai_dash.monitoring.conduct import Enrolment
from jitai_dash.monitoring.findings import Health
from jitai_dash.monitoring.wording import ago, progress, whose
from jitai_dash.pages import widgets
from jitai_dash.pages.health_cards import badges
from jitai_dash.pages.session import Visit
from jitai_dash.pages.widgets import escape
from jitai_dash.study import Study

_MOST_CHECKS = 5
_SMALL_CHART = 270


def show(visit: Visit) -> None:
    study = visit.study
    st.title(escape(study.title), anchor=False)
    enrolment = study.enrolment()
    if not enrolment.decisions:
        st.info(progress(enrolment), icon=":material/hourglass_empty:")
        visit.link("data", "Upload a log", ":material/upload:")
        return
    with st.spinner("Checking the trial"):
        health = study.check()
    st.markdown(f"{progress(enrolment)} **{health.summary}**")
    _attention(visit, health)
    _metrics(study, enrolment)
    with st.container(border=True), widgets.panel():
        _effect(visit, health)
    if len(study.completeness().stretches) > 1:
        _trends(study, enrolment)
    loads = [c for c in study.snapshot.changes if c.kind in ("load", "feed") and not c.undone]
    if loads:
        _last_load(visit, loads[-1], health)


def _attention(visit: Visit, health: Health) -> None:
    """A line for each check. Nothing urgent is ever left off."""
    groups = list(by_code([*health.unresolved, *health.open("watch")]).values())
    if not groups:
        visit.link("health", health.coverage, ":material/checklist:", tab="All checks")
        return
    shown = max(_MOST_CHECKS, len(by_code(health.unresolved)))
    with st.container(border=True, gap="xxsmall"):
        for group in groups[:shown]:
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.markdown(
                    f"{badges(group[0])} &nbsp;**{group[0].title}:** {escape(whose(group))}",
                    width="stretch",
                )
                visit.link("health", "Evidence", ":material/arrow_forward:", check=group[0].code)
        if rest := groups[shown:]:
            visit.link("health", f"{sum(map(len, rest)):,} more to watch", check=rest[0][0].code)


def _metrics(study: Study, enrolment: Enrolment) -> None:
    complete, dose, waits = study.completeness(), study.dose(), study.spec.monitoring
    people, fresh, available, treated, outcomes = st.columns(5, gap="xsmall")
    active = enrolment.running and enrolment.active is not None
    people.metric(
        "Participants",
        f"{enrolment.participants:,}",
        delta_description=f"{enrolment.active:,} active" if active else "enrolled",
        help=f"Active participants have had a row in the last {waits.silent_days:g} days.",
        border=True,
    )
    newest, now = enrolment.newest, enrolment.now
    if newest is None or now is None:
        age, state = "Unknown", "the log has no times"
    elif enrolment.running:
        age, state = ago(newest, now), "running"
    else:
        age, state = f"{newest.day} {newest:%b}", f"{newest:%Y}; not running"
    fresh.metric(
        "Newest row",
        age,
        delta_description=state,
        help="A study is running if its newest row was under two weeks old when it was loaded, "
        "until it is marked as finished.",
        border=True,
    )
    available.metric(
        "Available",
        _share(complete.availability),
        delta_description=f"of {complete.decisions:,} decisions",
        help="The decisions at which the participant could be treated. Only these are randomised.",
        border=True,
    )
    daily = dose.unit == "day" and dose.mean is not None
    treated.metric(
        "Dose",
        f"{dose.mean:.1f}" if daily else _share(dose.mean),
        delta_description="treatments a day" if daily else "of decisions",
        help="For the average participant. A treatment is any action but the first in the design.",
        border=True,
    )
    outcomes.metric(
        "Outcomes in",
        _share(complete.complete),
        delta_description=f"{complete.missing:,} missing",
        help=f"Of those that are due, {waits.outcome_due_hours:g} hours after an available "
        "decision.",
        border=True,
    )


def _share(share: float | None) -> str:
    """Never rounded up to 100%, which would say that nothing is lacking."""
    if share is None:
        return "–"
    return f"{share if share == 1 else min(share, 0.99):.0%}"


def _effect(visit: Visit, health: Health) -> None:
    study, design = visit.study, visit.study.spec.design
    words, picture = st.columns([2, 3], gap="medium")
    words.subheader(
        "Is there an effect yet?",
        anchor=False,
        help="This uses the anytime interval, which stays valid however often you look. It covers "
        "the average effect so far, in these participants only, and is wider than the interval "
        "for one planned analysis.",
    )
    band = study.anytime_band()
    outcome = study.spec.columns.outcome_name
    doubted = bearing_on(health, "effects")
    with words:
        found = [design.sign * each.estimate for each in band.estimates if each.excludes_zero]
        if not found:
            st.badge("No clear effect so far", icon=":material/hourglass_top:", color="gray")
        if any(gain > 0 for gain in found):
            st.badge(
                "Yes, for the better",
                icon=":material/thumb_up:",
                color="gray" if doubted else "green",
            )
        if any(gain < 0 for gain in found):
            st.badge("Yes, for the worse", icon=":material/thumb_down:", color="red")
        for each in band.estimates:
            st.markdown(escape(verdict(design, outcome, each, band.level)))
        if doubted:
            st.markdown(":red[:material/error: **Urgent findings above bear on this result.**]")
        st.caption(
            "This anytime interval is safe to check daily. It uses no controls, so it differs from "
            "the planned analysis."
        )
        visit.link("effects", "For whom, and when?", ":material/arrow_forward:")
    with picture:
        widgets.chart(anytime_chart(band, design, outcome), "effect-so-far")


def _trends(study: Study, enrolment: Enrolment) -> None:
    st.subheader("How the trial has gone", anchor=False)
    drawn = {
        "completeness": charts.completeness_chart(study.completeness(), _SMALL_CHART),
        "dose": charts.dose_chart(study.dose(), _SMALL_CHART),
    }
    if enrolment.dates:
        drawn = {"enrolment": charts.enrolment_chart(enrolment, _SMALL_CHART), **drawn}
    for column, (name, chart) in zip(st.columns(len(drawn)), drawn.items(), strict=True):
        with column:
            widgets.chart(chart, name)


def _last_load(visit: Visit, load: Change, health: Health) -> None:
    st.subheader("The last load", anchor=False)
    st.markdown(
        f"On {day_and_time(load.made)}, {counted(load.added, 'row')} "
        f"added and {load.updated:,} updated."
    )
    earlier = [c for c in visit.study.snapshot.changes if c.revision < load.revision]
    if not earlier or not st.toggle("Compare with the study before it", key="compare"):
        return
    with widgets.panel(), st.spinner("Checking the study as it was"):
        before = visit.study_at(earlier[-1].revision)
        joined = set(visit.study.log.participants) - set(before.log.participants)
        lines = [f"- {counted(len(joined), 'new participant')}."]
        for change, findings in (
            ("New", health.lacking_in(before.check())),
            ("Gone", before.check().lacking_in(health)),
        ):
            lines += [
                f"- {change}: **{group[0].title.lower()}**, for {escape(whose(group))}."
                for group in by_code(findings).values()
            ]
        st.markdown("\n".join(lines if len(lines) > 1 else [*lines, "- The same findings."]))
