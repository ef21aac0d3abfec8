import numpy as np
import pandas as pd
import pytest

from jitai_dash.core.spec import Spec
from jitai_dash.ingest.proposal import propose
from tests.support import CASES, ROOT, case


def proposed(frame):
    return {role: column for role, column in propose(frame).roles.items() if column}


@pytest.fixture
def daily():
    """Six people for 40 days, with no column that says so."""
    random = np.random.default_rng(1)
    return pd.DataFrame(
        {"user": np.repeat(list("abcdef"), 40), "sent": random.integers(2, size=240)}
    )


@pytest.fixture
def frame():
    return pd.read_csv(CASES / "adaptive_24" / "log.csv")


def test_heartsteps_gets_its_roles_and_is_asked_for_its_outcome():
    folder = case("heartsteps")
    proposal, stated = propose(folder / "log.csv"), Spec.read(folder / "study.toml").columns
    for role in ("participant", "decision", "time", "day", "available", "action"):
        assert proposal.roles[role] == getattr(stated, role)
    assert proposal.roles["outcome"] is None
    assert stated.outcome in proposal.outcomes[:2]
    assert "jbsteps30pre.log" in proposal.context


def test_the_example_gets_the_roles_of_its_study_file():
    stated = Spec.read(ROOT / "data" / "example.toml").columns
    found = propose(ROOT / "data" / "example.csv").roles
    assert found == {role: getattr(stated, role) for role in found} | {"outcome": None}


def test_other_usual_names(frame):
    names = {
        "participant": "SubjectID",
        "decision": "decision_point",
        "time": "decision_timestamp",
        "day": "Day in study",
        "available": "is_eligible",
        "probability": "rand_prob",
        "action": "A",
        "outcome": "Y",
    }
    renamed = frame.rename(columns=names).assign(id=range(len(frame)), prev_action=frame.home)
    assert proposed(renamed) == names


def test_nothing_is_proposed_where_two_columns_fit_or_the_name_is_negated(frame):
    frame = frame.rename(columns={"action": "send_walk", "home": "send_stretch"})
    roles = propose(frame.rename(columns={"available": "not_available"})).roles
    assert (roles["action"], roles["available"]) == (None, None)


def test_a_day_and_a_slot_make_the_key(frame):
    frame["decision"] = (frame.decision - 1) % 3
    assert propose(frame).roles["decision"] == ("day", "decision")


def test_the_reading_that_fits_is_proposed(frame):
    assert propose(frame).probability_of == "treatment"
    frame["probability"] = np.where(frame.action == 1, frame.probability, 1 - frame.probability)
    assert propose(frame).probability_of == "action_taken"


def test_named_actions_with_a_probability_each():
    frame = pd.read_csv(CASES / "three_actions" / "log.csv").drop(columns="probability")
    frame["action"] = frame.action.replace("reminder", "alarm")
    proposal = propose(frame.assign(p_tip=0.2, p_none=0.5, p_alarm=0.3, theta_0=frame.stress))
    assert proposal.actions == ("none", "alarm", "tip")
    assert proposal.roles["probability"] == ("p_none", "p_alarm", "p_tip")
    assert (proposal.parameters, proposal.context) == (("theta_0",), ("stress",))


def test_a_day_in_study_is_known_by_its_values(daily):
    days, random = np.tile(np.arange(40), 6), np.random.default_rng(2)
    impostors = daily.assign(
        after_9pm_day_before=random.integers(2, size=240),
        day=days % 7,
        steps_day=random.integers(9000, size=240),
        days_since_prompt=days % 5,
        first_day=(days > 0).astype(int),
    )
    assert "day" not in proposed(impostors)
    for order in (1, -1):
        found = proposed(impostors.assign(days_since_download=days)[::order])
        assert found["day"] == found["decision"] == "days_since_download"

    timed = daily.assign(time=pd.Timestamp("2025-03-01") + pd.to_timedelta(days, "D"))
    found = proposed(
        timed.assign(active_days=days // 3, days_in=days).sample(frac=1, random_state=1)
    )
    assert found["day"] == "days_in"


def test_other_roles_are_judged_by_their_values_too(daily):
    random = np.random.default_rng(3)
    counts = {"step": random.integers(90_000, size=240), "received": random.integers(6, size=240)}
    assert proposed(daily.assign(**counts)) == {"participant": "user", "action": "sent"}


def test_event_ids_named_slots_and_times_of_day_make_keys(daily):
    days = np.tile(np.arange(40) // 2, 6)
    dates = (pd.Timestamp("2025-03-01") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d")
    slots = ["morning", "evening"] * 120
    events = [f"e{number * 7919 % 10_007:x}" for number in range(240)]
    assert proposed(daily.assign(event_id=events, date=dates))["decision"] == "event_id"
    assert proposed(daily.assign(day=days, slot=slots))["decision"] == ("day", "slot")
    assert proposed(daily.assign(date=dates, window=slots))["decision"] == ("date", "window")
    found = proposed(daily.assign(date=dates, time=["8:30", "19:05"] * 120))
    assert (found["date"], found["time"], found.get("decision")) == ("date", "time", None)
    assert "decision" not in proposed(daily.assign(date=dates, event=slots))


def test_the_time_of_an_update_is_not_the_time_of_the_decision(frame):
    edited = frame.assign(last_modified=frame.time, model_updated_at=frame.time)
    found = proposed(edited[edited.columns[::-1]])
    assert (found["time"], found["updated"]) == ("time", "last_modified")
