"""The built-in scenarios."""

from typing import Any

from jitai_dash.core.errors import SpecError, suggest
from jitai_dash.simulation.scenario import Scenario

# Lei, Tewari and Murphy's example. They name no distribution for the contexts.
_SMOKING: dict[str, Any] = {
    "title": "Urge-surfing prompts to smoke less",
    "action_labels": ("no prompt", "a prompt"),
    "labels": {
        "cigarettes_per_hour": {"name": "smoking", "unit": "cigarettes an hour"},
        "urge": "urge to smoke",
        "affect": "negative affect",
    },
    "decisions": 300,
    "decisions_per_day": 3,
    "contexts": [{"name": "urge", "values": (0, 1)}, {"name": "affect", "values": (0, 1)}],
    "features": ("urge", "affect", "urge:affect"),
    "outcome": "cigarettes_per_hour",
    "better": "lower",
    "baseline": (1.2, 0.8, 0.5, 0),
    "effect": (-0.5, -0.2, 0.3, -0.15),
    "noise": "truncated",
    "noise_scale": 0.1,
    "sampler": "actor-critic",
}

# Zhang, Janson and Murphy's experiment.
_CONTEXTUAL: dict[str, Any] = {
    "title": "A contextual bandit with no effect",
    "contexts": [{"name": "x1", "values": (0, 5)}, {"name": "x2", "values": (0, 5)}],
    "features": ("x1", "x2"),
    "baseline": (0.1, 0.1, 0.1),
    "effect": (0, 0, 0),
    "noise": "t5",
    "limits": (0.05, 0.95),
}

_TRIAL: dict[str, Any] = {
    "title": "Walking suggestions",
    "action_labels": ("no suggestion", "a suggestion"),
    "labels": {
        "log_steps": {"name": "steps in the next 30 minutes", "log": True},
        "walked": "a walk in the next 30 minutes",
        "active_minutes": "active minutes in the next hour",
        "log_steps_before": {"name": "steps in the 30 minutes before", "log": True},
        "at_home": "at home",
        "stress": {"name": "stress", "unit": "1 to 5"},
    },
    "participants": 40,
    "decisions": 210,
    "enrolment_days": 28,
    "availability": 0.8,
    "dropout": 0.1,
    "missing": 0.02,
    "late": 0.1,
    "contexts": [
        {"name": "log_steps_before", "values": (0, 2.2, 3, 3.5, 4, 4.5, 5, 5.8, 7.5)},
        {"name": "at_home", "values": (0, 1), "shares": (0.55, 0.45)},
        {"name": "stress", "values": (1, 2, 3, 4, 5), "shares": (0.15, 0.25, 0.25, 0.2, 0.15)},
    ],
    "features": ("log_steps_before", "at_home", "stress"),
    "scale": {
        "log_steps_before": {"centre": 4, "sd": 1.6},
        "at_home": {"centre": 0, "sd": 1},
        "stress": {"centre": 3, "sd": 1.3},
        "log_steps": {"centre": 5, "sd": 1},
    },
    "outcome": "log_steps",
    "baseline": (5, 0.4, -0.3, -0.1),
    "effect": (0.15, 0, 0.25, -0.15),
    "baseline_sd": 0.4,
    "effect_sd": 0.1,
    "fade": 0.5,
    "autocorrelation": 0.2,
    "limits": (0.2, 0.8),
    "updates": "nightly",
    "log_policy": True,
    "log_delivered": True,
}

_PLAIN: dict[str, Any] = {
    **dict.fromkeys(("dropout", "missing", "late", "baseline_sd", "effect_sd", "fade"), 0),
    "autocorrelation": 0,
    "decisions": 150,
    "enrolment_days": 1,
    "limits": (0.1, 0.9),
    "updates": "step",
}
_DIFFER = {**_PLAIN, "baseline_sd": 1, "effect_sd": 0.3}
_ALONE = {**_PLAIN, "participants": 1, "decisions": 1000, "drift": 2}
_NO_EFFECT = {"effect": (0, 0, 0, 0), "effect_sd": 0}
_STAGGERED = {**_DIFFER, "baseline_sd": 0.4, "decisions": 105, "enrolment_days": 14}
_RESPONSE = {"response": (0.1, 0.4, 0.8, -0.6), "response_effect": (0.8, 0, -0.5, -0.4)}
_BURDEN = {"habituation": 0.9, "rest": 1, "treatment_dropout": 0.01, **_RESPONSE}
_FEEDBACK: dict[str, dict[str, Any]] = {
    "habituation": {"title": "Habituation", "habituation": 0.9},
    "rest": {"title": "Rest after a prompt", "rest": 2},
    "leaving": {"title": "Prompts drive people out", "treatment_dropout": 0.01},
    "nonresponse": {"title": "Missing by action and context", **_RESPONSE},
    "burden": {"title": "Prompts that tire people", **_BURDEN},
}

TRIALS: dict[str, dict[str, Any]] = {
    "identical": {**_PLAIN, "title": "Identical participants"},
    "baselines-differ": {**_PLAIN, "title": "Baselines differ", "baseline_sd": 1},
    "drift": {**_PLAIN, "title": "Baselines drift", "drift": 2},
    "carried-noise": {**_PLAIN, "title": "Noise carries over", "autocorrelation": 0.7},
    "effects-differ": {**_DIFFER, "title": "Baselines and effects differ"},
    "carried-effect": {**_PLAIN, "title": "The effect carries over", "carryover": 0.3},
    "pooled": {**_DIFFER, "title": "One sampler for all, who differ", "pooling": "study"},
    "actor-critic": {**_DIFFER, "title": "Actor-critics, who differ", "sampler": "actor-critic"},
    "twelve": {**_DIFFER, "title": "Twelve participants, who differ", "participants": 12},
    "five": {**_DIFFER, "title": "Five participants, who differ", "participants": 5},
    "three": {**_DIFFER, "title": "Three participants, who differ", "participants": 3},
    "one": {**_ALONE, "title": "One participant, drifting"},
    "trial": {},
    "looks": {**_NO_EFFECT, "title": "No effect"},
    "looks-differ": {
        **_STAGGERED,
        **_NO_EFFECT,
        "title": "Effects differ around zero",
        "effect_sd": 0.5,
    },
    "looks-one": {**_ALONE, **_NO_EFFECT, "title": "No effect, one participant"},
    **{
        name + suffix: {**_STAGGERED, **own, "title": own["title"] + said, "pooling": pooling}
        for name, own in _FEEDBACK.items()
        for suffix, said, pooling in (("", "", "participant"), ("-pooled", ", pooled", "study"))
    },
    "burden-eight": {
        **_STAGGERED,
        **_BURDEN,
        "title": "Prompts that tire eight people, pooled",
        "pooling": "study",
        "participants": 8,
    },
}
"""The scenarios in which the intervals are tested: the realistic trial, with these settings."""
EVERY_TRIAL = "trials"
STREAMS = ("two-arm", "contextual")
"""Zhang, Janson and Murphy's experiments: one long stream, and regions for all coefficients."""

PRESETS: dict[str, dict[str, Any]] = {
    "smoking": _SMOKING,
    "no-effect": {**_SMOKING, "title": "Prompts that do nothing", "effect": (0, 0, 0, 0)},
    "two-arm": {"title": "Two arms with the same mean"},
    "contextual": _CONTEXTUAL,
    "trial": _TRIAL,
}
_VARIANTS = {**TRIALS, **{f"trial-{kind}": {"outcome_type": kind} for kind in ("binary", "count")}}


def _trial_with(outcome: str, centre: float, sd: float, intercept: float) -> dict[str, Any]:
    contexts = {name: scale for name, scale in _TRIAL["scale"].items() if name != "log_steps"}
    return {
        "outcome": outcome,
        "scale": {**contexts, outcome: {"centre": centre, "sd": sd}},
        "baseline": (intercept, *_TRIAL["baseline"][1:]),
        "autocorrelation": 0,
    }


_BY_OUTCOME_TYPE: dict[tuple[str, str], dict[str, Any]] = {
    ("trial", "binary"): _trial_with("walked", 0.35, 0.5, -0.6),
    ("trial", "count"): _trial_with("active_minutes", 2.3, 2, 0.7),
    # The sampler assumes unit noise, so it is given rewards whose SD is about 1.
    ("contextual", "binary"): {"scale": {"outcome": {"centre": 0.5, "sd": 0.5}}},
    ("contextual", "count"): {"scale": {"outcome": {"centre": 0, "sd": 1.4}}},
}


def make_scenario(scenario: str | Scenario, **settings: object) -> Scenario:
    """A built-in scenario, or one already made, with some settings replaced."""
    if isinstance(scenario, Scenario):
        return scenario.changed(**settings) if settings else scenario
    name = scenario.replace("_", "-")
    if name not in (names := [*PRESETS, *_VARIANTS]):
        hint = suggest(name, {*names, EVERY_TRIAL} - {name})
        raise SpecError(f'There is no scenario "{scenario}". {hint}')
    base, settings = name if name in PRESETS else "trial", _VARIANTS.get(name, {}) | settings
    by_type = _BY_OUTCOME_TYPE.get((base, str(settings.get("outcome_type"))), {})
    return Scenario.read({"name": name, **PRESETS[base], **by_type, **settings})
