"""The first questions about a new log: which column is which."""

from typing import Literal, get_args

import streamlit as st

from jitai_dash.core.section import Names, OutcomeType
from jitai_dash.derive.recipes import UNDEFINED
from jitai_dash.ingest.proposal import Proposal
from jitai_dash.ingest.roles import listed
from jitai_dash.pages.data import settings, uses
from jitai_dash.pages.data.questions import Questions

_YES_NO = ("0", "1")
_SOURCES = {"log": "It is in the log", "design": "It was always the same", "": "It is not known"}
_LATER = "To be derived"


def show(ask: Questions, proposal: Proposal) -> None:
    def role(*names: str) -> None:
        for name in names:
            label, about, none = settings.ROLES[name]
            proposed = proposal.roles[name] or (False if none == "None" else None)
            first = proposal.outcomes if name == "outcome" else ()
            later = (_LATER,) * (name in ("available", "outcome"))
            columns[name] = ask.column(label, about, proposed, none, later + first)
            if columns[name] == _LATER:
                columns[name] = uses.placeholder(name, ask.headings)
                ask.answers["derive"][columns[name]] = UNDEFINED

    st.subheader("1. Which column is which?", anchor=False)
    st.caption("What the file suggests is filled in, above its first values. Please check each.")
    columns = ask.answers["columns"]
    with st.container(border=True):
        ask.row(3)
        role("participant", "available", "day")
        ask.row(3)
        role("time", "date")
        columns["date"] = columns["date"] or None
        with ask.place():
            _key(ask, proposal)
    with st.container(border=True):
        ask.row(3)
        with ask.place():
            role("action")
            actions = _actions(ask, proposal.levels.get(columns["action"], ()))
        _probability(ask, proposal, actions)
    with st.container(border=True):
        ask.row(3)
        role("outcome")
        binary = proposal.levels.get(columns["outcome"]) == _YES_NO
        outcome(ask, "binary" if binary else "continuous", None)
    with st.container(border=True):
        ask.row(3)
        role("policy", "delivered")
        settings.updated(ask, proposal.roles["updated"])
        _lists(ask, proposal)


def _key(ask: Questions, proposal: Proposal) -> None:
    columns = ask.answers["columns"]
    about = "Numbers or names each person's decision points. Pick several for, say, day and slot."
    chosen = ask.several("Decision", about, ask.headings, listed(proposal.roles["decision"]))
    columns["decision"] = _one_or_several(chosen)
    if columns["time"] and not chosen:
        label = "Several decisions can share a time"
        columns["key"] = not st.checkbox(label, key=ask.key(label))


def _actions(ask: Questions, levels: Names) -> Names:
    if len(levels) < 2 or levels == _YES_NO:
        return _YES_NO
    about, key = "The reference, usually “do nothing”.", ask.key("Compare with", levels)
    reference = st.selectbox("Compare with", levels, key=key, help=about)
    ask.answers["design"]["actions"] = actions = tuple(dict.fromkeys([reference, *levels]))
    return actions


def _probability(ask: Questions, proposal: Proposal, actions: Names) -> None:
    proposed = listed(proposal.roles["probability"])
    source = ask.one_of(
        "Probability of treatment",
        "The chance with which the action was drawn. Without it there is no effect estimate, "
        "but the policy and most health checks still work.",
        _SOURCES,
        "log" if proposed else None,
    )
    ask.answers["columns"]["probability"] = False
    with ask.place():
        if source == "log":
            _probability_columns(ask, proposal, proposed, actions)
        elif source == "design":
            _constant_probability(ask, ("treatment",) if actions == _YES_NO else actions[1:])


def _probability_columns(
    ask: Questions, proposal: Proposal, proposed: Names, actions: Names
) -> None:
    if len(proposed) > 1:  # they go with the actions, whose order the user may have changed
        of_action = dict(zip(proposal.actions, proposed, strict=True))
        proposed = tuple(of_action[action] for action in actions if action in of_action)
    label, about = "Probability column", "One column; or one for each action, in order."
    chosen = ask.needed(label, ask.several(label, about, ask.headings, proposed))
    ask.answers["columns"]["probability"] = _one_or_several(chosen)
    if len(chosen) > 1:
        st.text("\n".join(f"{a}: {column}" for a, column in zip(actions, chosen, strict=False)))
    else:
        settings.reading(ask, proposal.probability_of, len(actions))


def _constant_probability(ask: Questions, treatments: Names) -> None:
    chances = [
        ask.needed(label, ask.number(label, 0.0, 1.0, step=0.05, format="%g", placeholder="0 to 1"))
        for label in (f"Chance of {name}" for name in treatments)
    ]
    if None not in chances:
        every = [round(1 - sum(chances), 12), *chances]
        ask.answers["design"]["probability"] = every if len(chances) > 1 else chances[0]


def outcome(ask: Questions, kind: OutcomeType, better: str | None) -> None:
    design = ask.answers["design"]
    about = "Higher for steps, say, and lower for cigarettes."
    ways = {way: f"A {way} outcome" for way in ("higher", "lower")}
    design["better"] = ask.one_of("Which is better", about, ways, better)
    about = "Continuous outcomes give a difference. Binary (yes or no) and counts give a ratio."
    kinds = {each: each.capitalize() for each in get_args(OutcomeType)}
    design["outcome_type"] = ask.one_of("Kind of outcome", about, kinds, kind)


def secondary(ask: Questions, offered: list[str], stated: Names = ()) -> list[str]:
    about = "Other things measured after the decision, for exploratory analyses."
    return ask.several("Secondary outcomes", about, offered, stated)


def _lists(ask: Questions, proposal: Proposal) -> None:
    ask.row(3)
    columns = ask.answers["columns"]
    others = [name for name in proposal.outcomes if name != columns["outcome"]]
    columns["secondary_outcomes"] = secondary(ask, others)
    label, about = "The policy's own parameters", "The Policy page draws them."
    columns["parameters"] = ask.several(label, about, ask.headings, proposal.parameters)
    settings.categories(ask)


def _one_or_several(names: list[str]) -> str | Names | Literal[False]:
    return names[0] if len(names) == 1 else tuple(names) or False
