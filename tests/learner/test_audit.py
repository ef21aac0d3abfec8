"""The replay audit, on trials that a service of its own ran; and what moved their probabilities."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from jitai_dash import ActorCritic, NotEstimable, Study
from jitai_dash.core.snapshot import Snapshot
from jitai_dash.learner.null_model import Deployment
from jitai_dash.learner.refit import Refit
from jitai_dash.learner.replay import replay
from jitai_dash.learner.settings import settings_for
from jitai_dash.learner.training import select
from tests.learner.service import FAULTS, Service
from tests.learner.studies import frame, study

SERVICES = [
    Service("nightly"),
    Service("weekly", 12, smoothed=False),
    Service("step", 30, "participant", participants=2),
]


def mismatches(made):
    return [found for found in made.check().findings if found.code == "policy_mismatch"]


@pytest.mark.parametrize("service", SERVICES, ids=str)
def test_a_healthy_trial_replays_under_its_own_schedule_alone(service):
    made, _ = service.run(0)
    assert made.replay_audit().largest < 1e-6
    assert "policy_mismatch" in made.check().passed
    other = made.spec.changed("learner", delay_hours=service.delay_hours + 12)
    assert mismatches(Study(Snapshot(replace(made.log, spec=other))))


@pytest.mark.parametrize("service", SERVICES, ids=str)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_with_its_start(service, fault):
    made, since = service.run(1, fault)
    (divergence,) = made.replay_audit().divergences
    assert (divergence.cause, divergence.time.timestamp()) == (fault, since)
    (finding,) = mismatches(made)
    assert finding.severity == "urgent"
    assert "One cause fits" in finding.message


def test_no_cause_is_named_for_a_fault_of_another_kind():
    made, _ = Service().run(2)
    log = made.log
    shifted = log.logged_probability + 0.01 * (log.decision > 40)
    (divergence,) = (
        Study(Snapshot(replace(log, logged_probability=shifted))).replay_audit().divergences
    )
    assert (divergence.cause, divergence.decision, divergence.searched) == (None, 41, True)


@pytest.mark.parametrize(
    ("nights", "cause"),
    [({}, None), ({9: 0}, "skipped_update"), ({9: 0, 10: 0, 11: 0}, "stale_state")],
)
def test_an_actor_critic_that_updates_nightly_and_later_catches_up(nights, cause):
    random, live, rows, waiting = (
        np.random.default_rng(0),
        ActorCritic(["u"], ["u"], seed=1),
        [],
        [],
    )
    for day in range(20):
        while waiting and day not in nights:
            live.update(*waiting.pop())
        for hour in (9, 13, 18):
            u = random.normal()
            made = live.decide({"u": u})
            waiting.append((made, made.action * u + random.normal()))
            time = f"2026-05-{day + 1:02} {hour}:00"
            rows.append((time, u, made.probability, made.action, waiting[-1][1]))
    rows = pd.DataFrame(rows, columns=["time", "u", "probability", "action", "outcome"])
    made = study(rows.assign(participant="P1", available=1), deployed=True, updates="nightly")
    found = [(one.cause, one.decision) for one in made.replay_audit().divergences]
    assert found == [(cause, 28)] * bool(cause)
    assert made.policy_test("learning", resamples=19).method == "learner"


def test_a_rerun_keeps_to_the_schedule():
    made, _ = Service("weekly", 12).run(3)
    ran = Deployment.of(
        Refit.of(select(made.log, settings := settings_for(made.spec)), settings, made.log)
    )
    log, rows = made.log, np.sort(ran.training.rows)
    action, chance = ran.redraw(np.tile(log.outcome[rows], (2, 1)), 1.0 - ran.training.action)
    assert action.tolist() == log.action[rows].tolist()
    assert chance == pytest.approx(replay(log)[rows, 1])


def test_only_a_deployed_learner_is_audited():
    with pytest.raises(NotEstimable, match="nothing to replay"):
        study().replay_audit()


def driven(chance, participants=12):
    rows, random = frame(participants, 140), np.random.default_rng(5)
    rows["day"] = (rows.decision - 1) // 5 + 1
    rows["v"], rows["idle"] = random.normal(size=(2, len(rows)))
    rows["person"] = np.repeat(random.normal(size=participants), 140)
    rows["probability"] = chance(rows)
    columns = {"context": ["v", "idle", "place", "person"]}
    return Study.from_frame(rows, {"columns": columns}).probability_drivers()


def test_drivers_give_each_weeks_slope_within_participants():
    found = driven(
        lambda at: (
            0.5 + 0.05 * at.person + 0.02 * ((at.day - 1) // 7) * at.v - 0.1 * (at.place == "work")
        )
    )
    moving = {one.term: one for one in found.drivers if one.moves}
    assert moving.keys() == {"v", "place=work"}
    assert [week.change for week in moving["v"].weeks] == pytest.approx(
        [0, 0.02, 0.04, 0.06], abs=2e-3
    )
    assert (moving["place=work"].per, moving["place=work"].change) == (
        "yes",
        pytest.approx(-0.1, abs=1e-3),
    )


def test_opposite_slopes_do_not_cancel():
    found = driven(lambda at: 0.5 + 0.05 * at.v * np.where(at.index < 840, 1, -1))
    first, *rest = found.drivers
    assert (first.term, first.moves, abs(first.change) < 0.01) == ("v", True, True)
    assert first.size == pytest.approx(0.05, rel=0.1)
    assert not any(one.moves for one in rest)


@pytest.mark.parametrize("participants", [1, 12])
def test_a_probability_that_ignores_the_context_has_no_driver(participants):
    for seed in range(8):
        noise = np.random.default_rng([1, seed]).normal(size=140 * participants)
        found = driven(lambda at, noise=noise: expit(noise + at.day / 20), participants)
        assert not any(one.moves for one in found.drivers)
