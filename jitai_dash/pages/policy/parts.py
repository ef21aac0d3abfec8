"""What the Policy and What if pages both draw."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import streamlit as st

from jitai_dash.core.labels import column_name
from jitai_dash.core.spec import Spec
from jitai_dash.learner.curves import Curves
from jitai_dash.pages import widgets
from jitai_dash.pages.controls import Controls
from jitai_dash.study import Study
from jitai_dash.views import policy as views
from jitai_dash.views.blocks import Block, Figure, Text


def headline(study: Study, **changes: Any) -> Curves:
    """Says what a policy does, whether the trial ran it, and what it rests on."""
    with st.spinner("Fitting the learner"):
        curves = study.policy_curves(**changes)
    *warnings, note = views.basis(study.policy(**changes))
    widgets.draw(warnings)
    ran, origin = curves.settings.deployed, views.origin(curves.settings)
    icon = ":material/play_circle:" if ran else ":material/history:"
    st.badge(origin, icon=icon, color="green" if ran else "orange")
    widgets.draw([Text(views.summary(curves), "lead"), note])
    return curves


def draw_in_pairs(blocks: Iterable[Block]) -> None:
    """Draws a view, with its charts two abreast. Not for forests, whose labels need the width."""
    for figures, group in groupby(blocks, lambda block: isinstance(block, Figure)):
        left = list(group)
        while figures and len(left) > 1:
            for column in st.columns(2, gap="large"):
                with column:
                    widgets.draw([left.pop(0)])
        widgets.draw(left)


def pick_column(controls: Controls[Any], columns: Sequence[str], spec: Spec) -> str | None:
    """The column to draw the policy along. It is a choice only where there are several."""
    if len(columns) > 1:
        named = {column: column_name(spec, column) for column in columns}
        return str(controls.select("along", "Feature", named, width=320))
    return next(iter(columns), None)
