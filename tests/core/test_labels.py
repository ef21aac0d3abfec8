from jitai_dash.core import labels
from jitai_dash.core.spec import Spec

SPEC = Spec.read(
    {
        "columns": {"day": "study.day"},
        "design": {"action_labels": ["no suggestion", "a suggestion"]},
        "labels": {
            "y": {"name": "steps", "log": True},
            "sleep": {"unit": "hours"},
            "place": "where",
            "study.day": "day in study",
        },
    }
)


def test_columns_terms_and_actions_are_called_by_their_labels():
    assert labels.action_name(SPEC.design, "1") == "a suggestion"
    assert [labels.column_name(SPEC, name) for name in ("Y", "day", "x")] == [
        "steps",
        "day in study",
        "x",
    ]
    assert labels.column_title(SPEC, "y") == "steps (log)"
    assert labels.term_name(SPEC, "sleep:place=home") == "sleep (hours) × where: home"


def test_an_effect_on_a_logarithm_is_a_percentage():
    assert labels.as_percentage(0.1312, -0.0058, 0.2682) == ("14% more", "-1% to 31%")
    assert labels.as_percentage(-0.01005, -0.0202, 0) == ("1.0% less", "-2.0% to 0.0%")
