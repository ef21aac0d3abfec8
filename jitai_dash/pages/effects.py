"""Effects: does it work, for whom and when, and how sure are we?"""

from typing import get_args

import streamlit as st

from jitai_dash.charts.effects import effects_forest
from jitai_dash.core.errors import NotEstimable
from jitai_dash.core.section import OutcomeType
from jitai_dash.core.text import percent
from jitai_dash.inference import readable
from jitai_dash.inference.effects import Effects
from jitai_dash.inference.wording import ABOUT, SCALE_NAMES
from jitai_dash.pages import effects_panels, widgets
from jitai_dash.pages.health_banner import show_urgent
from jitai_dash.pages.session import Visit
from jitai_dash.pages.widgets import escape
from jitai_dash.study import Study
from jitai_dash.study.effects import Options

_MOST_SENTENCES = 4
_ANALYSIS_KEYS = ("moderators", "controls", "level", "outcome", "outcome_type", "by_row")


def show(visit: Visit) -> None:
    study = visit.study
    st.title("Effects")
    show_urgent(visit, affects="effects")
    options = pick_analysis(study)
    with widgets.panel():
        result = study.effects(**options)
        _headline(study, result)
        _estimators(study, result, options)
        query = {
            key: st.query_params.get_all(key) for key in _ANALYSIS_KEYS if key in st.query_params
        }
        visit.link("reports", "Export this analysis", ":material/description:", **query)
    if len(study.log) and study.log.has_probabilities:
        effects_panels.show(study, options)


def pick_analysis(study: Study) -> Options:
    planned, offered = study.spec.effects, study.context
    moderators, controls, level, more = st.columns([3, 3, 1.5, 1.3], vertical_alignment="bottom")
    options: Options = {}
    with moderators:
        options["moderators"] = widgets.pick_columns(
            "Moderators",
            offered,
            planned.moderators,
            "moderators",
            "What the effect may depend on. Only columns known before the decision are offered; "
            "add more on the Data page.",
        )
    with controls:
        options["controls"] = widgets.pick_columns(
            "Controls",
            offered,
            planned.controls,
            "controls",
            "What predicts the outcome. Good controls narrow the interval, and do not change "
            "what is being estimated.",
        )
    with level:
        options["level"] = widgets.pick_level()
    with more.popover("More", icon=":material/tune:", width="stretch"):
        options.update(_pick_more(study))
    return options


def _pick_more(study: Study) -> Options:
    roles = study.spec.columns
    outcome = st.selectbox(
        "Outcome",
        [roles.outcome_name, *roles.secondary_outcomes],
        key="outcome",
        bind="query-params",
        help="Secondary outcomes are named on the Data page.",
    )
    outcome_type: OutcomeType | None = st.selectbox(
        "Outcome type",
        get_args(OutcomeType),
        None,
        placeholder="Automatic",
        key="outcome_type",
        bind="query-params",
        help="Binary and count outcomes give ratios; continuous ones give differences.",
    )
    by_row = st.toggle(
        "Only about these participants",
        key="by_row",
        bind="query-params",
        help="Treats each decision, and not each participant, as the independent unit. The "
        "interval then says nothing of a wider population.",
    )
    return {"outcome": outcome, "outcome_type": outcome_type, "cluster": "row" if by_row else None}


def _headline(study: Study, result: Effects) -> None:
    st.badge(
        readable.standing(result),
        icon=":material/verified:" if result.primary else ":material/explore:",
        color="green" if result.primary else "orange",
        help="The primary analysis is the one in the study file. Any other is exploratory: with "
        "enough tries, something will look significant by chance.",
    )
    sentences = readable.summary(result, study.spec.design)[:_MOST_SENTENCES]
    st.markdown("##### " + escape(" ".join(sentences)), anchors=False)
    st.caption(escape(readable.rows_sentence(result)))


def _estimators(study: Study, result: Effects, options: Options) -> None:
    design = study.spec.design
    second: Effects | NotEstimable
    try:
        second = study.effects(**options | {"method": "adaptive"})
    except NotEstimable as refused:
        second = refused
    both = [result, second] if isinstance(second, Effects) else [result]
    shared_axis = len({each.estimates[0].scale for each in both}) == 1
    if shared_axis:
        caption = (
            f"Estimates and their {percent(result.level)} intervals. The dashed line is no effect."
        )
        widgets.chart(effects_forest(both, design), "effects", caption)
    else:
        st.caption(
            "The two estimators use different scales, so their numbers cannot be compared. On "
            "either, zero means no effect. Details, below, turns the first into a plain ratio."
        )
    if options["moderators"]:
        st.caption(
            "The first term is the effect where each moderator is zero, or in its reference "
            "category. A change is what one more unit of a moderator, or another category, adds."
        )
    pairs = ((result.method, result), ("adaptive", second))
    for column, (method, each) in zip(st.columns(2, border=True), pairs, strict=True):
        with column:
            role = "Recommended." if each is result else "For comparison."
            st.markdown(f"**{ABOUT[method].name}** ({method})")
            st.caption(f"{role} {ABOUT[method].assumes}")
            if isinstance(each, NotEstimable):
                widgets.refusal(each)
                continue
            if not shared_axis:
                widgets.chart(effects_forest([each], design), f"effects-{method}")
            _numbers(each, study)
    st.caption(escape(" ".join(result.notes[1:])))


def _numbers(result: Effects, study: Study) -> None:
    rows = readable.estimates_table(result, study.spec.design)
    if len(rows) == 1:
        (estimate,), (row,) = result.estimates, rows
        st.metric(f"{row['Term']}, as a {SCALE_NAMES[estimate.scale]}", escape(estimate))
        details = [f"{name}: {value}" for name, value in list(row.items())[2:] if value]
        terms = [f"**{name}:** {widgets.TERMS[name]}" for name in row if name in widgets.TERMS]
        st.caption(escape(" · ".join(details)), help="\n\n".join(terms))
    else:
        st.table(
            [
                {k: escape(v) for k, v in list(row.items())[:2]}
                | {"p": escape(row["p"]).replace(" ", "\N{NO-BREAK SPACE}")}
                for row in rows
            ],
            border="horizontal",
            hide_index=True,
        )
