import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from jitai_dash import InputError, JitaiError, SpecError, Store, Study
from jitai_dash.api.store import Upload
from jitai_dash.core.account import account
from jitai_dash.core.snapshot import Exclusion
from tests.ingest.logs import HEADER, csv


def counts(result):
    return result.added, result.updated, result.unchanged


def outcomes(*rows):
    return csv(*rows, header="participant,decision,outcome")


def stored(store, **when):
    return store.study("trial", **when).log.outcome.tolist()


def digest(frame, spec=None):
    return Study.from_frame(frame, spec).snapshot.data_hash


def test_a_cumulative_export_adds_only_what_is_new(store, frame):
    store.load("trial", frame[frame.day <= 10])
    assert counts(store.load("trial", frame)) == (720, 0, 720)
    again = store.load("trial", frame.sample(frac=1, random_state=1))
    assert (counts(again), again.revision) == ((0, 0, 1440), 3)
    assert store.study("trial").snapshot.data_hash == digest(frame)
    assert digest(frame.assign(stress=frame.stress.shift())) != digest(frame)


def test_unchanged_is_judged_on_values(store):
    header = f"{HEADER},time,place,seen"
    store.load(
        "trial",
        csv("A,1,1,0.5,1,0.30000000000000004,2026-01-13 08:00,Home,2026-02-03", header=header),
    )
    respelled = "A,1.0,TRUE,50%,yes,0.3,13/01/2026 8:00,home,03/02/2026"
    backwards = [",".join(line.split(",")[::-1]) for line in (header.upper(), respelled)]
    result = store.load("trial", csv(backwards[1], header=backwards[0]))
    assert (counts(result), result.revision, result.reordered) == ((0, 0, 1), 2, True)


def test_exact_duplicates_count_once(store):
    result = store.load("trial", csv("A,1,1,.5,1,2", "A,1,1,.5,1,2", "A,1,1,0.5,1,2.0"))
    assert (counts(result), result.conflicting, stored(store)) == ((1, 0, 2), 0, [2])


def test_outcomes_come_late_or_early_and_are_revised_but_never_erased(store):
    assert store.load("trial", outcomes("A,2,7")).waiting == 1
    assert (stored(store), store.study("trial").snapshot.waiting_outcomes) == ([], 1)
    store.load("trial", csv("A,1,1,.5,1,", "A,2,1,.5,0,", "A,3,1,.5,0,1"))
    assert counts(store.load("trial", outcomes("A,1,5"))) == (0, 1, 0)
    assert counts(store.load("trial", csv("A,1,1,.5,1,6"))) == (0, 1, 0)
    assert counts(store.load("trial", csv("A,1,1,,1,NA", "A,2,1,.5,0,"))) == (0, 0, 2)
    assert (stored(store), stored(store, revision=3)) == ([6, 7, 1], [5, 7, 1])
    assert store.study("trial").log.outcome_changed.tolist() == [True, False, False]


def test_a_decision_file_may_lack_the_outcome_column(store):
    result = store.load("trial", csv("A,1,1,.5,1", header=HEADER.removesuffix(",outcome")))
    assert result.excluded == {"missing_outcome": 1}
    store.load("trial", outcomes("A,1,5"))
    assert stored(store) == [5]


def test_an_old_export_loaded_again_keeps_a_revised_outcome_unless_it_corrects(store):
    store.load("trial", csv("A,1,1,.5,1,5"))
    store.load("trial", outcomes("A,1,6"))
    assert counts(store.load("trial", csv("A,1,1,.5,1,5", "A,2,1,.5,1,1"))) == (1, 0, 1)
    assert stored(store) == [6, 1]
    store.load("trial", csv("A,1,1,.5,1,5"), mode="correct")
    assert stored(store) == [5, 1]


@pytest.mark.parametrize(
    ("row", "header"),
    [
        ("A,1,TRUE,0.50,1,5.0,", f"{HEADER},mood"),
        ("A,1,1,.5,1,5,3", f"{HEADER},mood"),
        ("A,1,1,.5,1,5,,home", f"{HEADER},mood,place"),
    ],
    ids=["respelled", "a blank filled", "a new column"],
)
def test_an_export_that_repeats_its_outcome_keeps_the_revised_one(store, row, header):
    store.load("trial", csv("A,1,1,.5,1,5,", header=f"{HEADER},mood"))
    store.load("trial", outcomes("A,1,6"))
    store.load("trial", csv(row, row.replace("A", "B"), header=header))
    assert stored(store) == stored(Store(store.path)) == [6, 5]
    store.load("trial", csv("A,1,1,.5,1,7"))
    store.load("trial", outcomes("A,1,6.0", "B,1,8"))
    assert stored(store) == [7, 8]


@pytest.mark.parametrize("revised", [outcomes("A,1,6"), csv("A,1,1,,1,6")])
def test_an_outcome_revised_during_a_conflict_is_kept(store, revised):
    store.load("trial", csv("A,1,1,.5,1,5", "A,1,1,.6,1,5"))
    assert counts(store.load("trial", revised)) == (0, 1, 0)
    store.load("trial", csv("A,1,.6", header="participant,decision,probability"), mode="correct")
    assert stored(store) == [6]


def test_conflicts_are_kept_and_flagged_until_someone_chooses(store):
    spec = {"design": {"actions": ["none", "tip"]}}
    store.load(
        "trial", csv("A,1,1,.5,none,1", "A,2,1,.5,tip,2", "A,2,1,.5,tip,3", "A,3,1,.5,tip,4"), spec
    )
    result = store.load("trial", csv("A,1,1,.5,tip,1"))
    assert (counts(result), result.conflicting) == ((1, 0, 0), 2)
    assert 'disagree in "action"' in result.notices[0]
    assert account(store.study("trial").log).excluded == {"conflicting_duplicate": 4}
    store.load("trial", csv("A,1,1,.5,none,1"), mode="correct")
    assert store.study("trial").log.conflicting.tolist() == [False, True, True, False]
    assert store.load("trial", csv("A,1,1,.5,tip,1", "A,2,1,.5,tip,2"), mode="replace").removed == 2
    assert (stored(store), store.info("trial").rows) == ([1, 2], 2)
    store.undo("trial")
    assert stored(store) == [1, 2, 3, 4]


def test_a_column_that_differs_between_exports_can_be_ignored(store):
    header, spec = f"{HEADER},exported", {"columns": {"ignore": ["exported"]}}
    store.load("trial", csv("A,1,1,.5,1,1,Monday", header=header), spec)
    assert counts(store.load("trial", csv("A,1,1,.5,1,1,Friday", header=header))) == (0, 0, 1)


def test_undoing_a_load_keeps_the_rows_that_a_later_one_held(store, frame):
    store.load("trial", frame[:600])
    store.load("trial", frame[300:])
    store.undo("trial", 1)
    assert store.study("trial").snapshot.data_hash == digest(frame[300:])
    store.undo("trial", 3)
    assert store.study("trial").snapshot.data_hash == digest(frame)
    assert [change.undone for change in store.history("trial")] == [False, False, True, False]


@pytest.mark.parametrize(
    "change",
    [lambda store: store.withdraw("trial", "B"), lambda store: store.set_finished("trial")],
    ids=["withdrawal", "finish"],
)
def test_undo_takes_back_no_load_in_place_of_a_change_that_cannot_be_undone(store, change):
    store.load("trial", csv("A,1,1,.5,1,5", "B,1,1,.5,1,6"))
    change(store)
    with pytest.raises(JitaiError, match=r"Revision 2 .* cannot be undone"):
        store.undo("trial")
    assert stored(store)[0] == 5
    store.undo("trial", 1)
    assert stored(store) == []


def test_rows_without_a_key_need_append_or_replace(store):
    log = csv("A,1,1,1", "A,1,1,1", header="participant,available,action,outcome")
    store.load("trial", log)
    with pytest.raises(InputError, match="append them"):
        store.load("trial", log)
    store.load("trial", log, mode="append")
    assert store.study("trial").log.decision.tolist() == [1, 2, 3, 4]
    store.load("trial", log, mode="replace")
    assert len(stored(store)) == store.info("trial").rows == 2


def test_time_is_the_key_without_a_decision_column(store, frame):
    store.load("trial", frame[:900].drop(columns="decision"))
    unix = pd.to_datetime(frame.time).astype("datetime64[s]").astype(int)
    assert counts(store.load("trial", frame.drop(columns="decision").assign(time=unix))) == (
        540,
        0,
        900,
    )
    result = store.load("trial", frame)
    assert (result.added, store.study("trial").log.numbered) == (0, False)
    assert 'The new column "decision" is stored, with no role' in " ".join(result.notices)


def test_later_files_may_have_other_columns(store, frame):
    store.load("trial", frame[:700].drop(columns="opened"))
    result = store.load("trial", frame[700:].drop(columns="home"))
    assert (result.new_columns, result.missing_columns) == (("opened",), ("home",))
    assert_array_equal(
        store.study("trial").log.column("opened"), frame.opened.where(frame.index >= 700)
    )
    assert "opened" not in store.study("trial", revision=1).log.columns
    for needed in ("available", "action", "decision"):
        with pytest.raises(SpecError, match=f'no column "{needed}"'):
            store.load("trial", frame.drop(columns=needed))


def test_a_later_word_does_not_turn_a_number_column_into_categories(store, frame):
    store.load("trial", frame[:-1], {"effects": {"controls": ["stress"]}})
    with pytest.raises(InputError, match='"high"'):
        store.load("trial", frame[-1:].assign(stress="high"))


def test_a_refused_load_or_a_dry_run_changes_nothing(store, frame):
    assert store.load("trial", frame, dry_run=True).added == 1440
    assert not store.exists
    store.load("trial", frame[:100])
    before = store.path.read_bytes()
    assert counts(store.load("trial", frame, dry_run=True)) == (1340, 0, 100)
    with pytest.raises(InputError):
        store.load("trial", [frame, frame.assign(outcome="lots")], {"title": "Other"})
    assert store.path.read_bytes() == before


def test_ids_that_a_spreadsheet_has_respelled_are_pointed_out(store):
    store.load("trial", csv("007,1,1,.5,1,1"))
    assert '"7" and "007"' in store.load("trial", csv("7,1,1,.5,1,1")).notices[0]


def test_the_study_file_is_versioned_and_roles_can_change(store, frame):
    store.load("trial", frame)
    store.set_spec("trial", {"columns": {"outcome": "opened", "decision": False}})
    assert_array_equal(stored(store), frame.opened)
    assert_array_equal(stored(store, revision=1), frame.outcome)
    assert counts(store.load("trial", pd.concat([frame, frame[:1].assign(participant="new")]))) == (
        1,
        0,
        1440,
    )
    with pytest.raises(InputError, match="is not 0 or 1"):
        store.set_spec("trial", {"design": {"outcome_type": "binary"}})
    store.undo("trial", 2)
    assert counts(store.load("trial", frame)) == (0, 0, 1440)
    assert store.spec("trial").columns.outcome is None


def test_as_of_gives_the_same_numbers_after_later_loads(store, frame):
    store.load("trial", frame[:900])
    then, before = datetime.now(UTC), store.study("trial")
    time.sleep(0.01)
    store.load("trial", frame.assign(outcome=frame.outcome + frame.action))
    for old in (before, Store(store.path).study("trial", as_of=then.isoformat())):
        assert old.effects().to_dict() == Study.from_frame(frame[:900]).effects().to_dict()
        assert_array_equal(old.log.column("opened"), frame.opened[:900])
    assert store.study("trial", as_of=f"{datetime.now(UTC):%Y-%m-%d}").revision == 2
    for wrong in ({"as_of": "2001-01-01"}, {"as_of": "soon"}, {"revision": 3}, {"revision": 0}):
        with pytest.raises(JitaiError):
            store.study("trial", **wrong)


def test_a_snapshot_is_shared_until_another_program_writes(store, frame):
    store.load("trial", frame[:100])
    assert store.study("trial") is store.study("trial")
    Store(store.path).load("trial", frame)
    assert len(store.study("trial").log) == 1440


def test_exclusions_cover_later_rows_and_can_be_lifted(store, frame):
    store.load("trial", frame[frame.decision <= 30])
    store.exclude("trial", Exclusion("P001", "Shared their phone"))
    span = store.exclude("trial", Exclusion("P002", "In hospital", 29, 33))
    assert store.load("trial", frame).excluded["excluded_by_user"] == 65
    store.undo("trial", span)
    assert store.study("trial").log.excluded.sum() == 60
    with pytest.raises(SpecError, match="run from 1 to 60"):
        store.exclude("trial", Exclusion("P001", "Typo", 70, 80))
    with pytest.raises(SpecError, match="Did you mean"):
        store.exclude("trial", Exclusion("P0001", "Typo"))


def test_an_excluded_span_stays_on_its_rows_when_earlier_ones_arrive(store, frame):
    frame = frame.drop(columns="decision")
    store.load("trial", frame[5:])
    store.exclude("trial", Exclusion("P001", "Travelling", 2, 3))
    store.load("trial", frame)
    assert np.flatnonzero(store.study("trial").log.excluded).tolist() == [6, 7]
    with pytest.raises(SpecError, match="exclusion of revision 2"):
        store.set_spec("trial", {"design": {"time_zone": "Asia/Tokyo"}})


def test_a_study_runs_if_its_newest_row_was_fresh_until_it_is_finished(store):
    for name, age in (("old", 15), ("trial", 13), ("misdated", -400)):
        when = datetime.now(UTC) - timedelta(days=age)
        store.load(name, csv(f"A,1,1,.5,1,1,{when.isoformat()}", header=f"{HEADER},time"))
    assert [store.study(name).snapshot.running for name in ("old", "trial", "misdated")] == [
        False,
        True,
        False,
    ]
    store.set_finished("trial")
    assert not store.study("trial").snapshot.running


def test_logged_parameters_from_columns_or_a_second_file(store):
    rows = [f"A,{i},1,.5,1,1,{theta}" for i, theta in enumerate([0, 0, 0, 0.5, 0.5, 0.5])]
    store.load(
        "trial", csv(*rows, header=f"{HEADER},theta"), {"columns": {"parameters": ["theta"]}}
    )
    assert store.study("trial").snapshot.parameters.decision.tolist() == [0, 3, 5]
    updates = Upload("updates.csv", b"Participant;Decision;theta_0\nA;4;0,2\nA;2;0,1\n")
    assert [store.load_parameters("trial", updates) for _ in range(2)] == [2, 0]
    assert (
        store.load_parameters("trial", csv("A,4,0.3", header="participant,decision,theta_0")) == 1
    )
    assert store.study("trial").snapshot.parameters.values["theta_0"].tolist() == [0.1, 0.3]


def test_real_and_simulated_rows_never_mix(store, frame):
    store.save_simulated("made up", frame[:100], {}, {"effect": 0.1}, demo=True)
    store.load("trial", frame)
    assert store.feed("made up", frame.to_csv(index=False).encode(), simulated=True).added == 1340
    assert store.study("made up").snapshot.truth == {"effect": 0.1}
    for mixing in (
        lambda: store.load("made up", frame),
        lambda: store.feed("made up", csv("A,1,1,.5,1,1").data),
        lambda: store.feed("trial", csv("A,1,1,.5,1,1").data, simulated=True),
        lambda: store.save_simulated("trial", frame, {}, {}),
    ):
        with pytest.raises(JitaiError, match=r"simulated|already has"):
            mixing()


def test_blinding_is_recorded_and_covers_old_revisions_and_fitted_scenarios(store, frame):
    store.load("trial", frame)
    store.save_simulated("fitted", frame, {}, {"fitted_from": store.study("trial").snapshot.id})
    store.set_blinded("trial")
    assert store.study("trial", revision=1).snapshot.blinded
    assert store.study("fitted").snapshot.blinded
    with pytest.raises(JitaiError, match="blinded"):
        store.export_bytes("trial", "csv")
    with pytest.raises(JitaiError, match="cannot be undone"):
        store.undo("trial", 2)
    store.set_blinded("trial", False, by="the chair")
    assert store.history("trial")[-1].summary == "Unblinded by the chair"
    assert not store.study("fitted").snapshot.blinded


def test_a_planned_rule_for_rows_must_name_columns_that_the_log_has(store, frame):
    spec = {"analyses": {"late": {"where": "decison > 3"}}}
    refusal = r'\[analyses.late\] where: There is no column "decison". Did you mean "decision"'
    with pytest.raises(SpecError, match=refusal):
        store.load("trial", frame, spec)
    store.load("trial", frame)
    with pytest.raises(SpecError, match=refusal):
        store.set_spec("trial", spec)
    assert store.set_spec("trial", {"analyses": {"late": {"where": "Decision > 3"}}}) == 2
