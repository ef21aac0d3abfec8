"""The first questions about a new log: which column is which."""

from collections.abc import Sequence
from typing import Literal, get_args

import streamlit as st

from jitai_dash.core.section import OutcomeType
from jitai_dash.ingest.roles import listed
from jitai_dash.pages.data_form import Form
from jitai_dash.pages.widgets import escape

_YES_NO = ("0", "1")
_IN_COLUMN, _CONSTANT, _UNKNOWN = "It is in the log", "It was always the same", "It is not known"
_OTHER_ROLES = {
    "day": ("Day in study", "Without it, days come from the time."),
    "policy": ("Policy version", "Which version of the policy made the decision."),
    "delivered": ("Delivered", "Whether the treatment reached the participant."),
}


def ask(form: Form) -> None:
    st.subheader("1. Which column is which?", anchor=False)
    st.caption("What the file suggests is filled in. Please check each answer.")
    _who_and_when(form)
    action, source, detail = st.container(border=True).columns(3)
    with action:
        actions = _action(form)
    with source:
        known = _probability_source(form)
    with detail:
        form.columns["probability"] = False
        if known == _IN_COLUMN:
            _probability_columns(form, actions)
        elif known == _CONSTANT:
            _constant_probability(form, actions)
    _outcome(form)
    _other_columns(form)


def _who_and_when(form: Form) -> None:
    box = st.container(border=True)
    (who, available), (number, time) = box.columns(2), box.columns(2)
    with who:
        form.role("participant", "Participant", "Each person's id.", "None: all one participant")
    with available:
        form.role(
            "available",
            "Availability",
            "Whether treatment was possible at that moment; not while driving, say. "
            "Overlooking such a column can turn a benefit into a harm.",
            "None: always available",
        )
    with number:
        chosen = form.several(
            "Decision number",
            form.proposal.columns,
            "Numbers each person's decision points. Pick several for, say, day and slot.",
            listed(form.proposal.roles["decision"]),
        )
        form.columns["decision"] = _one_or_several(chosen)
    with time:
        form.role("time", "Time", "When the decision was made.", "None", optional=True)


def _action(form: Form) -> tuple[str, ...]:
    form.role("action", "Action", "What was chosen: a prompt or nothing, say.")
    levels = form.proposal.levels.get(form.columns["action"], ())
    if len(levels) < 2 or levels == _YES_NO:
        return _YES_NO
    reference = st.selectbox("Compare with", levels, help="The reference, usually “do nothing”.")
    form.design["actions"] = actions = tuple(dict.fromkeys([reference, *levels]))
    return actions


def _probability_source(form: Form) -> str | None:
    label = "Probability of treatment"
    answer = st.radio(
        label,
        [_IN_COLUMN, _CONSTANT, _UNKNOWN],
        0 if form.proposal.roles["probability"] else None,
        key=form.key(label),
        help="The chance with which the action was drawn. Without it there is no effect "
        "estimate, but the policy and most health checks still work.",
    )
    return form.needed(label, answer)


def _probability_columns(form: Form, actions: Sequence[str]) -> None:
    label, proposal = "Probability column", form.proposal
    proposed = listed(proposal.roles["probability"])
    if len(proposed) > 1:  # they go with the actions, whose order the user may have changed
        of_action = dict(zip(proposal.actions, proposed, strict=True))
        proposed = tuple(of_action[action] for action in actions if action in of_action)
    chosen = form.several(
        label, proposal.columns, "One column; or one for each action, in order.", proposed
    )
    form.columns["probability"] = _one_or_several(form.needed(label, chosen))
    if len(chosen) > 1:
        st.text("\n".join(f"{a}: {column}" for a, column in zip(actions, chosen, strict=False)))
        return
    readings = {"treatment": "Treatment", "action_taken": "The action that was taken"}
    options = list(readings) if len(actions) == 2 else ["action_taken"]
    form.design["probability_of"] = st.radio(
        "It holds the chance of",
        options,
        options.index(proposal.probability_of) if len(options) > 1 else 0,
        lambda reading: readings[reading],
        help="Trials log both. On an untreated row with a 60% chance of treatment, the first "
        "kind says 0.6 and the second 0.4.",
    )


def _constant_probability(form: Form, actions: Sequence[str]) -> None:
    names = ["treatment"] if actions == _YES_NO else actions[1:]
    chances = []
    for label in (f"Chance of {name}" for name in names):
        chance = st.number_input(escape(label), 0.0, 1.0, None, 0.05, "%g", placeholder="0 to 1")
        if form.needed(label, chance) is not None:
            chances.append(chance or 0.0)
    if len(chances) == len(names):
        every = [round(1 - sum(chances), 12), *chances]
        form.design["probability"] = every if len(chances) > 1 else chances[0]


def _outcome(form: Form) -> None:
    outcome, better, kind = st.container(border=True).columns(3)
    with outcome:
        form.role("outcome", "Outcome", "What was measured soon after each decision.")
    label = "Which is better"
    answer = better.radio(
        label,
        ["higher", "lower"],
        None,
        lambda word: f"A {word} outcome",
        key=form.key(label),
        help="Higher for steps, say, and lower for cigarettes.",
    )
    form.design["better"] = form.needed(label, answer)
    kinds = get_args(OutcomeType)
    binary = form.proposal.levels.get(form.columns["outcome"]) == _YES_NO
    form.design["outcome_type"] = kind.selectbox(
        "Kind of outcome",
        kinds,
        kinds.index("binary" if binary else "continuous"),
        help="Continuous outcomes give a difference. Binary (yes or no) and count outcomes give "
        "a ratio.",
    )


def _other_columns(form: Form) -> None:
    proposal = form.proposal
    found = ", ".join(
        words[0].lower() for role, words in _OTHER_ROLES.items() if proposal.roles[role]
    )
    with st.expander(f"Other columns (found: {found})" if found else "Other columns"):
        for column, (role, words) in zip(st.columns(3), _OTHER_ROLES.items(), strict=True):
            with column:
                form.role(role, *words, "None", optional=True)
        form.columns["secondary_outcomes"] = form.several(
            "Secondary outcomes",
            [name for name in proposal.outcomes if name != form.columns["outcome"]],
            "Other things measured after the decision, for exploratory analyses.",
        )
        form.columns["parameters"] = form.several(
            "The policy's own parameters",
            proposal.columns,
            "Where the trial's learner logged them, the Policy page draws them.",
            proposal.parameters,
        )
        form.columns["categories"] = form.several(
            "Numbers that stand for categories",
            proposal.columns,
            "Such as 1 for home, 2 for work and 3 for elsewhere.",
        )


def _one_or_several(names: list[str]) -> str | tuple[str, ...] | Literal[False]:
    return names[0] if len(names) == 1 else tuple(names) or False
