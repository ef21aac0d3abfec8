"""Overview: is the trial healthy, who needs attention, and what do we know so far?"""

from typing import Literal

import streamlit as st

from jitai_dash.core.definitions import LOG
from jitai_dash.core.finding_text import calendar_day, day_and_time
from jitai_dash.core.findings import by_code
from jitai_dash.core.section import Section
from jitai_dash.core.snapshot import Change
from jitai_dash.core.text import counted
from jitai_dash.monitoring.findings import Health
from jitai_dash.pages import widgets
from jitai_dash.pages.health.badges import badges
from jitai_dash.pages.overview.calls import show_calls
from jitai_dash.pages.session import Visit
from jitai_dash.pages.widgets import escape
from jitai_dash.views import conduct
from jitai_dash.views.blocks import Figure
from jitai_dash.views.effects import is_watched, so_far
from jitai_dash.views.findings import whose

_MOST_CHECKS = 5


class OverviewState(Section):
    compare: bool = False
    """Whether to compare the study with how it stood before the last load."""


def show(visit: Visit) -> None:
    study = visit.study
    st.title(escape(study.title), anchor=False)
    enrolment = study.enrolment()
    if not enrolment.decisions:
        st.info(conduct.progress(enrolment), icon=":material/hourglass_empty:")
        visit.link("data", "Upload a log", ":material/upload:")
        if study.participation().people:
            show_calls(visit, study.work_list())
        return
    with st.spinner("Checking the trial"):
        health = study.check()
    st.markdown(f"{conduct.progress(enrolment)} **{health.summary}**")
    _attention(visit, health)
    completeness, dose = study.completeness(), study.dose()
    widgets.draw([conduct.headline(enrolment, completeness, dose, study.spec.monitoring)])
    show_calls(visit, study.work_list())
    with st.container(border=True), widgets.panel():
        _effect(visit)
    blocks = [
        *conduct.enrolment(enrolment),
        *conduct.completeness(completeness),
        *conduct.dose(dose),
    ]
    if trends := [block for block in blocks if isinstance(block, Figure)]:
        st.subheader("How the trial has gone", anchor=False)
        for column, figure in zip(st.columns(len(trends)), trends, strict=True):
            with column:
                widgets.chart(figure.chart(), figure.name)
    loads = [c for c in study.snapshot.changes if c.kind in ("load", "feed") and not c.undone]
    if loads:
        _last_load(visit, loads[-1], health)


def _attention(visit: Visit, health: Health) -> None:
    """A line for each check. Nothing urgent is ever left off."""
    groups = list(by_code([*health.unresolved, *health.open("watch")]).values())
    if not groups:
        visit.link("health", "See what was checked", ":material/checklist:", tab="checks")
        return
    shown = max(_MOST_CHECKS, len(by_code(health.unresolved)))
    with st.container(border=True, gap="xxsmall"):
        for group in groups[:shown]:
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                first = min((each.since for each in group if each.since), default=None)
                whom = whose(group) + (f", since {calendar_day(first)}" if first else "")
                st.markdown(
                    f"{badges(group[0])} &nbsp;**{group[0].title}:** {escape(whom)}",
                    width="stretch",
                )
                visit.link("health", "Evidence", ":material/arrow_forward:", check=group[0].code)
        if rest := groups[shown:]:
            visit.link("health", f"{sum(map(len, rest)):,} more to watch", check=rest[0][0].code)


def _effect(visit: Visit) -> None:
    study, design = visit.study, visit.study.spec.design
    words, picture = st.columns([2, 3], gap="medium")
    watching = is_watched(study)
    if not watching:
        words.subheader("The planned analysis", anchor=False)
    else:
        about = (
            "This is the planned analysis's estimate, with the anytime interval, which is wider "
            "and stays valid however often you look."
        )
        words.subheader("Is there an effect yet?", anchor=False, help=about)
    blocks = list(so_far(study))
    sentences = [block for block in blocks if not isinstance(block, Figure)]
    doubted = (study.anytime_band() if watching else study.effects()).findings
    with words:
        if watching:
            estimates = study.anytime_band().estimates
            found = [design.sign * each.estimate for each in estimates if each.excludes_zero]
            if not found:
                st.badge("No clear effect so far", icon=":material/hourglass_top:", color="gray")
            if any(gain > 0 for gain in found):
                colour: Literal["gray", "green"] = "gray" if doubted else "green"
                st.badge("Yes, for the better", icon=":material/thumb_up:", color=colour)
            if any(gain < 0 for gain in found):
                st.badge("Yes, for the worse", icon=":material/thumb_down:", color="red")
        widgets.draw(sentences)
        if doubted:
            st.markdown(":red[:material/error: **Urgent findings above bear on this result.**]")
        further = "The whole plan" if study.spec.analyses else "For whom, and when?"
        visit.link("effects", further, ":material/arrow_forward:")
    with picture:
        widgets.draw(block for block in blocks if isinstance(block, Figure))


def _last_load(visit: Visit, load: Change, health: Health) -> None:
    st.subheader("The last load", anchor=False)
    where = "the log" if load.table in (None, LOG) else f'the table "{escape(load.table)}"'
    st.markdown(
        f"On {day_and_time(load.made)}, {counted(load.added, 'row')} "
        f"added and {load.updated:,} updated, in {where}."
    )
    if waiting := visit.study.snapshot.waiting_outcomes:
        st.markdown(
            f"{counted(waiting, 'outcome is', 'outcomes are')} waiting for a decision that is not "
            "in the log. If that lasts, check the participant's id and the decision's number."
        )
    page = visit.controls(OverviewState)
    earlier = [c for c in visit.study.snapshot.changes if c.revision < load.revision]
    if not earlier or not page.toggle("compare", "Compare with the study before it"):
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
