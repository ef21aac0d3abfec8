"""Urgent findings, for the pages whose results they affect."""

import streamlit as st

from jitai_dash.core.findings import by_code
from jitai_dash.monitoring.checks import Results, bearing_on
from jitai_dash.monitoring.wording import whose
from jitai_dash.pages.session import Visit
from jitai_dash.pages.widgets import escape


def show_urgent(visit: Visit, affects: Results) -> None:
    bearing = bearing_on(visit.study.check(), affects)
    if not bearing:
        return
    lines = [f"- {group[0].title}: {escape(whose(group))}." for group in by_code(bearing).values()]
    st.error(
        "\n".join(["**Urgent findings bear on these results.**", *lines]), icon=":material/error:"
    )
    visit.link("health", "See the evidence on the Health page", ":material/monitor_heart:")
