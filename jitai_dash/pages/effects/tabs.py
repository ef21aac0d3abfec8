"""The Effects page's tabs, each of which explores the analysis on screen."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import streamlit as st

from jitai_dash.core.analysis import Analysis
from jitai_dash.core.arrays import Categories
from jitai_dash.core.days import has_days
from jitai_dash.core.features import DAYS, feature_column
from jitai_dash.core.labels import action_name, term_name
from jitai_dash.core.section import Section
from jitai_dash.inference.effects import Effects
from jitai_dash.pages import widgets
from jitai_dash.pages.effects.picker import named
from jitai_dash.pages.session import Visit
from jitai_dash.views import effects, explorations
from jitai_dash.views.blocks import Block, Table

T = TypeVar("T")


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


_MOST_LAGS = 30
_TITLES = {
    "details": "Details",
    "anytime": "As data came in",
    "curve": "Curve",
    "lags": "Lags",
    "subgroups": "Subgroups",
    "participants": "Participants",
    "sensitivity": "Sensitivity",
    "region": "Joint region",
}
_PROXIMAL = ("anytime", "lags", "participants")
"""The tabs that mean nothing for a distal outcome."""


class Tabs:
    """A method for each tab, which draws its controls and gives its blocks."""

    def __init__(self, visit: Visit, chosen: Analysis, result: Effects) -> None:
        self.visit, self.chosen, self.result = visit, chosen, result
        self.study, self.page = visit.study, visit.controls(Exploration)
        self.clocks = [*[DAYS] * has_days(self.study.log), "@decision"]

    def show(self) -> None:
        hidden = _PROXIMAL if self.result.fit.method == "dcee" else ()
        with self.page.tabs("tab", {k: t for k, t in _TITLES.items() if k not in hidden}) as tab:
            widgets.draw(getattr(self, tab)())

    def details(self) -> Iterator[Block]:
        result = self.result
        rows = effects.flow_rows(result.rows_used, result.excluded, result.rows_awaited)
        caption = "Each row that is left out is counted under the first reason that applies."
        yield Table("rows", caption, rows)
        yield from effects.details(self.study, result)

    def anytime(self) -> Iterator[Block]:
        return effects.unstressed(effects.course(self.study.anytime_band(self.result.analysis)))

    def curve(self) -> Iterator[Block]:
        study, page = self.study, self.page
        numbers = [
            c for c in study.context if not isinstance(feature_column(study.log, c), Categories)
        ]
        with st.container(horizontal=True, vertical_alignment="bottom"):
            over = page.select(
                "over", "Effect along", named(study, self.clocks + numbers), width=320
            )
            about = "A smooth curve (a natural cubic spline) in place of a straight line."
            smooth = page.toggle("smooth", "Let it bend", help=about)
        found = study.effect_curve(over, smooth=smooth, analysis=self.result.analysis)
        yield from explorations.variation(found)
        self._offer_moderator(over)

    def lags(self) -> Iterator[Block]:
        most = self.page.number("lags", "Decisions ahead", 1, _MOST_LAGS, width=200)
        if found := self._awaited("Fitting each lag", partial(self.study.lagged_effects, most)):
            yield from explorations.lags(found)
        self._offer(f"Open lag {most} as an analysis", lag=most)

    def subgroups(self) -> Iterator[Block]:
        study, about = self.study, "A column with many different numbers is split into thirds."
        columns = named(study, [*study.context, *self.clocks])
        by = self.page.select("by", "Split by", columns, width=320, help=about)
        yield from explorations.variation(study.subgroup_effects(by, analysis=self.result.analysis))
        self._offer_moderator(by)

    def participants(self) -> Iterator[Block]:
        if found := self._awaited("Fitting each participant", self.study.participant_effects):
            names = {
                each.action: action_name(found.design, each.action) for each in found.estimates
            }
            of = self.page.select("of_action", "Action", names, width=320) if len(names) > 1 else ""
            yield from explorations.variation(found, action=of)

    def sensitivity(self) -> Iterator[Block]:
        if found := self._awaited("Leaving participants out", self.study.sensitivity):
            *blocks, table = explorations.sensitivity(found)
            assert isinstance(table, Table)
            caption = f"{table.caption} The download has every participant who was left out."
            yield from [*blocks, Table(table.name, caption, table.rows, found.rows())]

    def region(self) -> Iterator[Block]:
        names = effects.coefficient_names(self.result)
        yield effects.joint_tests(self.result.tests)
        with st.container(horizontal=True):
            across = self.page.select("across", "Across", names, default=names[-2:][0])
            up = self.page.select("up", "Up", names, default=names[-1])
        yield effects.region(self.result, across, up)

    def _awaited(self, work: str, explore: Callable[..., T]) -> T | None:
        """A long exploration of the analysis, with its progress. None if it was cancelled."""
        if widgets.cancelled(work):
            return None
        with widgets.progress(work) as progress:
            return explore(progress=progress, analysis=self.result.analysis)

    def _offer_moderator(self, column: str) -> None:
        name = widgets.escape(term_name(self.study.spec, column))
        self._offer(f"Open an analysis with {name} as its moderator", moderators=[column], at=())

    def _offer(self, label: str, **keys: object) -> None:
        """Links to what a tab explores as an analysis, which can then be added to the plan."""
        asked = self.chosen.changed(**keys).spelled
        self.visit.link("effects", label, ":material/open_in_new:", **asked)
