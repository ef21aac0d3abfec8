"""The registered analyses of a page, each with a control for each of its settings."""

from typing import Any

import streamlit as st
from pydantic import create_model
from pydantic.fields import FieldInfo

from jitai_dash.core.procedure import choices, holds, is_list, names_participants
from jitai_dash.core.registry import ANALYSES
from jitai_dash.core.section import Section
from jitai_dash.pages import widgets
from jitai_dash.pages.controls import Controls
from jitai_dash.pages.session import Visit
from jitai_dash.study import Study
from jitai_dash.views import view


class Opened(Section):
    """Which of them is shown. Only that one is computed."""

    more: str | None = None


def show(visit: Visit, page: str) -> None:
    titles = {name: entry.title for name, entry in ANALYSES.items() if entry.page == page}
    if not titles:
        return
    st.divider()
    name = visit.controls(Opened).select(
        "more", "More analyses", titles, look="pills", placeholder="None"
    )
    if name:
        procedure = ANALYSES[name].procedure
        # In the address a setting carries its analysis's name, to keep clear of the page's own.
        fields: dict[str, Any] = {
            f"{name}_{key}": (field.annotation, field)
            for key, field in procedure.model_fields.items()
        }
        controls = visit.controls(create_model(name, __base__=Section, **fields))
        with st.container(horizontal=True, vertical_alignment="bottom"):
            for key, field in procedure.model_fields.items():
                label = field.title or key.replace("_", " ").capitalize()
                if key != "now":  # The page judges at its own moment.
                    _control(controls, visit.study, f"{name}_{key}", label, field)
        settings = {key.removeprefix(f"{name}_"): value for key, value in controls.chosen.items()}
        widgets.draw(view(visit.study.run(procedure.of(**settings))), name)


def _control(page: Controls[Any], study: Study, name: str, label: str, field: FieldInfo) -> None:
    """Text is a participant, if its name says so, and otherwise a column of the context."""
    kind, people = field.annotation, names_participants(name)
    more: dict[str, Any] = {"help": field.description}
    if field.default is None and not holds(kind, bool):
        more["placeholder"] = "Everyone" if people else "Automatic"
    options = choices(kind) or (study.log.participants if people else study.context)
    if holds(kind, bool):
        page.toggle(name, label, **more)
    elif name.endswith("_level"):
        page.level(name, width=200)
    elif holds(kind, int, float):
        page.number(name, label, step=1 if holds(kind, int) else None, width=200, **more)
    else:
        (page.multiselect if is_list(kind) else page.select)(
            name, label, options, width=260, **more
        )
