"""Policy: what is it now, what does the critic believe, and how did both get here?"""

from collections.abc import Callable
from typing import Literal

import streamlit as st

from jitai_dash.charts import policy as charts
from jitai_dash.core.learner import NO_LIMITS
from jitai_dash.core.text import percent
from jitai_dash.learner import wording
from jitai_dash.learner.refit import Policies
from jitai_dash.pages import widgets
from jitai_dash.pages.health_banner import show_urgent
from jitai_dash.pages.policy_person import MU, THETA, label_badge, over_time
from jitai_dash.pages.session import Visit
from jitai_dash.pages.widgets import escape
from jitai_dash.study import Study


def show(visit: Visit) -> None:
    study = visit.study
    st.title("Policy")
    show_urgent(visit, affects="policy")
    headline, picker = st.columns([4, 1], gap="large")
    with picker:
        participant = _pick_participant(study)
    left, right = st.columns(2, gap="large")
    if len(study.log):
        with right, widgets.panel():
            _propensities(study, participant)
    fitted = False
    with headline, widgets.panel():
        with st.spinner("Fitting the learner"):
            summary = study.policy_summary(participant=participant)
        policies = study.policy(participant=participant)
        label_badge(policies)
        st.markdown("##### " + escape(summary), anchors=False)
        st.caption(escape(wording.basis(policies)))
        with left:
            _curves(study, participant)
        fitted = True
    if fitted:
        _tabs(study, participant)


def _pick_participant(study: Study) -> str | None:
    if len(study.log.participants) < 2:
        return None
    return st.selectbox(
        "Participant",
        study.log.participants,
        None,
        placeholder="Everyone",
        key="policy participant",
        help="Shows a learner that is fitted on this participant's decisions alone.",
    )


def _curves(study: Study, participant: str | None) -> None:
    curves = study.policy_curves(participant=participant)
    st.markdown(
        "**The policy across contexts**",
        help="The chance that the latest policy gives, along one feature in its own units.",
    )
    place, column = st.container(), None
    if len(curves.columns) > 1:
        column = st.selectbox("Feature", curves.columns, key="along", bind="query-params")
    with place:
        widgets.chart(charts.curves_chart(curves, column), "policy", charts.curves_caption(curves))


def _propensities(study: Study, participant: str | None) -> None:
    st.markdown(
        "**What the trial logged**",
        help="The propensity history: the chance that each available decision really had.",
    )
    spread = study.propensities()
    own = study.propensities(participant) if participant else None
    varied = any(each.least < each.most for each in spread.spreads)
    parts = ["The inner band holds 80% of decisions, and the outer one all."] * varied
    parts += ["Grey dashes are the design's limits."] * (spread.limits != NO_LIMITS)
    widgets.chart(charts.propensity_chart(spread, own), "propensities", " ".join(parts))


def _tabs(study: Study, participant: str | None) -> None:
    panels: dict[str, Callable[[Study, str | None], None]] = {
        "Over time": over_time,
        "Parameters": _parameters,
        "Intervals": _intervals,
    }
    widgets.tabs("view", panels, study, participant)


def _parameters(study: Study, participant: str | None) -> None:
    policies = study.policy(participant=participant)
    _theta_and_mu(policies)
    learned = policies.learned
    certainty = wording.certainty(sum(policy.certified for policy in learned), len(learned))
    st.caption(escape(f"{wording.term_help(policies.units)} {certainty}"))
    if len(policies.policies) > 1:
        st.markdown("**Each participant's θ**")
        widgets.table(wording.learner_table(policies, "theta"), "policies")


def _intervals(study: Study, participant: str | None) -> None:
    with st.container(width=200):
        level = widgets.pick_level()
    pooled = len(study.policy(participant=participant).learned) > 1
    if pooled:
        st.markdown(
            "Each participant has a policy of their own: choose one above for their intervals. "
            "These are for **an offline refit of one policy to everyone**."
        )
    policies = study.policy(
        participant=participant, pooling="study" if pooled else None, intervals=True, level=level
    )
    _theta_and_mu(policies, f"Estimates and their {percent(level)} intervals.")
    st.caption(escape(" ".join([wording.term_help(policies.units), *policies.notes])))


def _theta_and_mu(policies: Policies, caption: str = "") -> None:
    name, one = "-intervals" if policies.level else "", len(policies.policies) == 1
    if len(policies.learned) > 1:
        caption = "The median participant, and the middle 80%."
    parts: dict[Literal["theta", "mu"], tuple[str, str]] = {
        "theta": ("**The policy, θ**", THETA),
        "mu": ("**The critic, μ**", MU),
    }
    for part, (title, explanation) in parts.items():
        st.markdown(title, help=explanation)
        chart, table = st.columns([2, 3], gap="medium")
        with chart:
            widgets.chart(charts.parameters_chart(policies, part), part + name)
        with table:
            exact = [row for row in policies.rows() if row["parameter"] == part] if one else ()
            widgets.table(wording.parameter_table(policies, part), part + name, caption, exact)
