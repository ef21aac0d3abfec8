"""What the Policy and What if pages both draw."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

import streamlit as st

from jitai_dash.learner.curves import Curves
from jitai_dash.pages import widgets
from jitai_dash.study import Study
from jitai_dash.views import policy as views
from jitai_dash.views.blocks import Block, Text


def headline(study: Study, **changes: Any) -> Curves:
    """Says what a policy does, whether the trial ran it, and what it rests on."""
    with st.spinner("Fitting the learner"):
        curves = study.policy_curves(**changes)
    *warnings, note = views.basis(study.policy(**changes))
    widgets.draw(warnings)
    if curves.settings.deployed:
        st.badge(views.origin(curves.settings), icon=":material/play_circle:", color="green")
    else:
        st.badge(views.origin(curves.settings), icon=":material/history:", color="orange")
    widgets.draw([Text(views.summary(curves), "lead"), note])
    return curves


def draw_in_pairs(blocks: Iterable[Block]) -> None:
    """Draws text across the page, and charts and tables two abreast."""
    for text, group in groupby(blocks, lambda block: isinstance(block, Text)):
        left = list(group)
        while len(left) > 1 and not text:
            for column in st.columns(2, gap="large"):
                with column:
                    widgets.draw([left.pop(0)])
        widgets.draw(left)
