"""The Effects page's tabs, each of which explores the analysis on screen."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

import streamlit as st

from jitai_dash.core.analysis import Analysis
from jitai_dash.core.arrays import Categories
from jitai_dash.core.days import has_days
from jitai_dash.core.features import DAYS, feature_column
from jitai_dash.core.labels import action_name, term_name
from jitai_dash.core.section import Section
from jitai_dash.inference.effects import Effects
from jitai_dash.pages import widgets
from jitai_dash.pages.controls import Controls
from jitai_dash.pages.effects.picker import named
from jitai_dash.pages.session import Visit
from jitai_dash.study import Study
from jitai_dash.views import effects, explorations
from jitai_dash.views.blocks import Block, Table


class Exploration(Section):
    """The open tab, and what each tab's own controls hold."""

    tab: str | None = None
    over: str | None = None
    smooth: bool = False
    by: str | None = None
    lags: int = 5
    of_action: str | None = None
    across: str | None = None
    up: str | None = None


Page: TypeAlias = Controls[Exploration]

_MOST_LAGS = 30
_PROXIMAL = ("anytime", "lags", "participants")
"""The tabs that mean nothing for a distal outcome."""


def show(visit: Visit, chosen: Analysis, result: Effects) -> None:
    page, distal = visit.controls(Exploration), result.fit.method == "dcee"
    titles = {
        code: title for code, (title, _) in _TABS.items() if not distal or code not in _PROXIMAL
    }
    with page.tabs("tab", titles) as tab:
        widgets.draw(_TABS[tab][1](page, visit.study, result))
        for label, analysis in _as_analyses(page, tab, visit.study, chosen):
            visit.link("effects", label, ":material/open_in_new:", **analysis.spelled)


def _as_analyses(
    page: Page, tab: str, study: Study, chosen: Analysis
) -> Iterator[tuple[str, Analysis]]:
    """What a tab explores, as analyses of their own, which can then be added to the plan."""
    state = page.state
    if tab == "lags":
        yield f"Open lag {state.lags} as an analysis", chosen.changed(lag=state.lags)
    elif tab in ("curve", "subgroups"):
        by = state.over or _clocks(study)[0] if tab == "curve" else state.by or _groupings(study)[0]
        label = (
            f"Open an analysis with {widgets.escape(term_name(study.spec, by))} as its moderator"
        )
        yield label, chosen.changed(moderators=[by], at=())


def _groupings(study: Study) -> list[str]:
    return [*study.context, *_clocks(study)]


def _details(page: Page, study: Study, result: Effects) -> Iterable[Block]:
    caption = "Each row that is left out is counted under the first reason that applies."
    yield Table(
        "rows", caption, effects.flow_rows(result.rows_used, result.excluded, result.rows_awaited)
    )
    yield from effects.details(study, result)


def _anytime(page: Page, study: Study, result: Effects) -> Iterable[Block]:
    return effects.unstressed(effects.course(study.anytime_band(result.analysis)))


def _clocks(study: Study) -> list[str]:
    return [*[DAYS] * has_days(study.log), "@decision"]


def _lags(page: Page, study: Study, result: Effects) -> Iterable[Block]:
    most = page.number("lags", "Decisions ahead", 1, _MOST_LAGS, width=200)
    if widgets.cancelled(work := "Fitting each lag"):
        return ()
    with widgets.progress(work) as progress:
        found = study.lagged_effects(most, progress=progress, analysis=result.analysis)
    return explorations.lags(found)


def _curve(page: Page, study: Study, result: Effects) -> Iterable[Block]:
    numbers = [c for c in study.context if not isinstance(feature_column(study.log, c), Categories)]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        over = page.select(
            "over", "Effect along", named(study, [*_clocks(study), *numbers]), width=320
        )
        about = "A smooth curve (a natural cubic spline) in place of a straight line."
        smooth = page.toggle("smooth", "Let it bend", help=about)
    return explorations.variation(study.effect_curve(over, smooth=smooth, analysis=result.analysis))


def _subgroups(page: Page, study: Study, result: Effects) -> Iterable[Block]:
    about = "A column with many different numbers is split into thirds."
    by = page.select("by", "Split by", named(study, _groupings(study)), width=320, help=about)
    return explorations.variation(study.subgroup_effects(by, analysis=result.analysis))


def _participants(page: Page, study: Study, result: Effects) -> Iterable[Block]:
    if widgets.cancelled(work := "Fitting each participant"):
        return ()
    with widgets.progress(work) as progress:
        found = study.participant_effects(progress, analysis=result.analysis)
    actions = {each.action: action_name(result.design, each.action) for each in found.estimates}
    action = page.select("of_action", "Action", actions, width=320) if len(actions) > 1 else ""
    return explorations.variation(found, action=action)


def _sensitivity(page: Page, study: Study, result: Effects) -> Iterable[Block]:
    if widgets.cancelled(work := "Leaving participants out"):
        return ()
    with widgets.progress(work) as progress:
        found = study.sensitivity(progress, analysis=result.analysis)
    *blocks, table = explorations.sensitivity(found)
    assert isinstance(table, Table)
    caption = f"{table.caption} The download has every participant who was left out."
    return [*blocks, Table(table.name, caption, table.rows, found.rows())]


def _region(page: Page, study: Study, result: Effects) -> Iterable[Block]:
    names = effects.coefficient_names(result)
    yield effects.joint_tests(result.tests)
    with st.container(horizontal=True):
        across = page.select("across", "Across", names, default=names[-2:][0])
        up = page.select("up", "Up", names, default=names[-1])
    yield effects.region(result, across, up)


_TABS: dict[str, tuple[str, Callable[[Page, Study, Effects], Iterable[Block]]]] = {
    "details": ("Details", _details),
    "anytime": ("As data came in", _anytime),
    "curve": ("Curve", _curve),
    "lags": ("Lags", _lags),
    "subgroups": ("Subgroups", _subgroups),
    "participants": ("Participants", _participants),
    "sensitivity": ("Sensitivity", _sensitivity),
    "region": ("Joint region", _region),
}
