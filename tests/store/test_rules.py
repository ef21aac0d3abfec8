"""Which value stands, how a cell is read, and what can be a key: worked cases."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from jitai_dash import Exclusion, InputError, JitaiError, Store, Study
from jitai_dash.api.store import Upload
from jitai_dash.core.spec import Spec
from tests.support import run

LOGS = Path(__file__).parent / "logs"
HEADER = "participant,decision,action,outcome"
SPEC = {"columns": {"available": False}, "design": {"probability": 0.5}}


def spec(**sections):
    return SPEC | {name: SPEC.get(name, {}) | keys for name, keys in sections.items()}


@pytest.fixture
def load(store):
    def load(*rows, more="", header=HEADER, stated=None, name="log.csv", **options):
        first = not store.studies()
        upload = Upload(name, "\n".join([header + more, *rows, ""]).encode())
        return store.load("trial", upload, stated or (SPEC if first else None), **options)

    return load


@pytest.fixture
def log(store):
    return lambda **when: Store(store.path).study("trial", **when).log


def outcomes(load, *rows, **options):
    return load(*rows, header="participant,decision,outcome", **options)


def test_ticked_boxes_neither_settle_nor_suffer_the_decimal_mark(load, log, store):
    for more, ticks in (("", ""), (",ticks", ',"1,2"')):
        with pytest.raises(InputError, match="decimal or a whole number"):
            load(f'A,1,1,"1,234"{ticks}', f"A,2,0,980{ticks}", more=more)
    load('A,1,1,"1,234","1,2"', "A,2,0,980.5,3", 'A,3,0,1,"2,3"', more=",ticks")
    assert log().outcome.tolist() == [1234, 980.5, 1]
    assert b'"1,2"' in store.export_bytes("trial", "csv")


def test_cells_are_read_again_when_the_study_file_changes(load, log, store):
    load("A\t1\t1\t2.093\t1,2", header=f"{HEADER},ticks".replace(",", "\t"))
    assert log().outcome.tolist() == [2.093]
    store.set_spec("trial", spec(file={"decimal": ","}))
    assert (log().outcome.tolist(), log(revision=1).outcome.tolist()) == ([2093], [2.093])


def test_dates_are_read_again_and_each_file_keeps_its_own_order(load, log, store):
    load("A,1,1,1,02/03/2026", more=",time", stated=spec(file={"date_order": "day_first"}))
    store.set_spec("trial", spec(file={"date_order": "month_first"}))
    assert log(revision=1).time[0] - log().time[0] == 27 * 86_400
    load("B,1,1,1,13/03/2026", "B,2,1,1,02/04/2026", more=",time", stated=SPEC, mode="replace")
    load("C,1,1,1,03/13/2026", "C,2,1,1,04/02/2026", more=",time")
    assert_array_equal(log().time[:2], log().time[2:])


def test_an_unused_column_that_reads_two_ways_is_stored_but_not_analysed(load, log):
    load("A;1;1;5;1.234", header=f"{HEADER},x".replace(",", ";"))
    with pytest.raises(InputError, match="decimal"):
        log().column("x")


@pytest.mark.parametrize("field", ["probability", "time", "day", "policy", "delivered"])
def test_a_new_field_takes_no_role_unasked(load, log, store, field):
    load("A,1,1,5")
    value = "2026-01-01" if field == "time" else 1
    store.feed("trial", f"{HEADER},{field}\nA,2,1,6,{value}".encode())
    store.set_spec("trial", SPEC | {"title": "Renamed"})
    assert not getattr(log().spec.columns, field)
    assert log().probability.tolist() == [0.5, 0.5]
    store.set_spec("trial", spec(columns={field: field}))
    assert getattr(log().spec.columns, field) == field


def test_the_hour_that_a_clock_change_repeats(load, log):
    zone, rows = (
        {"time_zone": "America/Detroit"},
        ("A,1,1,5,2026-11-01 01:45", "A,2,0,6,2026-11-01 01:15"),
    )
    with pytest.raises(InputError, match="came twice"):
        load(*rows, more=",time", stated=spec(design=zone, columns={"decision": False}))
    load(*rows, more=",time", stated=spec(design=zone))
    assert (log().decision.tolist(), np.diff(log().time).tolist()) == ([1, 2], [1800])


@pytest.mark.parametrize("typed", ["Jose\u0301", "Jos\u2060é "])
def test_an_id_is_found_however_it_was_typed_or_copied(load, log, store, typed):
    load("José,1,1,5", "B,1,1,5")
    assert log().rows_of(typed) == slice(1, 2)
    store.exclude("trial", Exclusion(typed, "Ill"))
    assert log().excluded.tolist() == [False, True]
    assert store.withdraw("trial", typed).rows_removed == 1


@pytest.mark.parametrize(("wrong", "right"), [("A,1,1,500", "A,1,1,5"), ("A,1,0,5", "A,1,1,5")])
def test_a_correction_outlasts_exports_and_posts_until_it_is_undone(load, log, store, wrong, right):
    load(wrong)
    load(right, mode="correct")
    result = load(wrong, "A,2,0,1")
    store.feed("trial", f"{HEADER}\n{wrong}".encode())
    assert (result.passed_over, result.conflicting) == ({"corrected": 1}, 0)
    assert "a correction stands" in result.notices[0]
    assert (log().action.tolist(), log().outcome.tolist()) == ([1, 0], [5, 1])
    store.undo("trial", 2)
    assert f"A,1,{log().action[0]},{log().outcome[0]:g}" == wrong


@pytest.mark.parametrize("blank", ["", "NA"])
def test_a_blank_correction_clears_a_value_and_blocks_none_that_is_still_due(load, log, blank):
    load("A,1,1,500", "A,2,1,")
    assert load(f"A,1,1,{blank}", f"A,2,1,{blank}", mode="correct").updated >= 1
    load("A,1,1,500", "A,2,1,3", "A,3,1,4")
    assert_array_equal(log().outcome, [np.nan, 3, 4])


@pytest.mark.parametrize("mode", ["correct", "replace"])
@pytest.mark.parametrize(
    ("old", "new", "role"),
    [("1.1", "1.10", "categories"), ("1" * 18, "1" * 17 + "2", "context"), ("a", "b", "ignore")],
)
def test_a_correction_is_stored_however_small(load, store, mode, old, new, role):
    load(f"A,1,1,5,{old}", more=",x", stated=spec(columns={role: ["x"]}))
    assert load(f"A,1,1,5,{new}", more=",x", mode=mode).updated == 1
    assert store.export_bytes("trial", "csv").endswith(f'"{new}"\n'.encode())


def test_an_older_file_reverts_nothing_and_a_newer_one_can(load, log, store):
    load("A,1,1,5")
    own = store.export_bytes("trial", "csv")
    load("A,1,1,7")
    assert load("A,1,1,5").passed_over == {"older_file": 1}
    store.load("trial", Upload("own.csv", own))
    for value in (5, 7, 5):
        outcomes(load, f"A,1,{value}")
    assert log().outcome.tolist() == [7]
    load("A,1,1,5", "A,2,1,1")
    assert log().outcome.tolist() == [5, 1]


@pytest.mark.parametrize("stamps", [("2026-01-13 10:00", "14/01/2026 9:00"), ("9", "10")])
@pytest.mark.parametrize("step", [1, -1])
def test_the_value_updated_later_stands_in_any_order(load, log, stamps, step):
    for row in [f"A,1,0,5,{stamps[0]}", f"A,1,1,7,{stamps[1]}"][::step]:
        result = load(row, more=",modified", stated=spec(columns={"updated": "modified"}))
    assert (log().action.tolist(), log().outcome.tolist()) == ([1], [7])
    assert result.passed_over == ({} if step == 1 else {"updated_earlier": 1})


def test_an_unused_column_is_revised_with_its_outcome_but_a_feature_conflicts(load, log, store):
    load("A,1,1,5,148", more=",raw")
    assert load("A,1,1,7,1096", more=",raw").updated == 1
    assert (log().outcome.tolist(), log().column("raw").tolist()) == ([7], [1096])
    store.set_spec("trial", spec(columns={"context": ["raw"]}))
    assert log().conflicting.tolist() == [True, True]


def test_a_waiting_outcome_is_exported_and_leaves_with_a_replacement(load, log, store):
    load("A,1,1,5")
    outcomes(load, "A,2,9")
    store.load("copy", Upload("own.csv", store.export_bytes("trial", "csv")), SPEC)
    store.load("copy", Upload("next.csv", f"{HEADER}\nA,2,0,".encode()))
    assert store.study("copy").log.outcome.tolist() == [5, 9]
    load("A,1,1,5", mode="replace")
    load("A,2,0,")
    assert_array_equal(log().outcome, [5, np.nan])


def test_every_load_is_on_record_so_undo_is_exact(load, log, store):
    load("A,1,1,5", "Bad,1,1,6")
    load("A,1,1,5")
    store.undo("trial", 1)
    assert log().participants == ("A",)
    load("A,1,1,5", mode="replace")
    store.undo("trial")
    assert log().outcome.tolist() == [5]


def test_a_bare_undo_passes_over_posts_and_says_what_went(load, log, store):
    load("A,1,1,5")
    load("Wrong,1,1,5", name="wrong.csv")
    store.feed("trial", f"{HEADER}\nA,2,1,6".encode())
    assert "Undid revision 2 (Loaded wrong.csv: 1 added)" in run(store.path, "undo", "trial")
    assert (log().participants, log().outcome.tolist()) == (("A",), [5, 6])


@pytest.mark.parametrize("mode", ["merge", "replace", "correct"])
def test_an_exclusion_can_be_lifted_after_its_export_was_loaded(load, log, store, mode):
    load("A,1,1,5", "B,1,1,5")
    made = store.exclude("trial", Exclusion("A", "Ill"))
    store.load("trial", Upload("own.csv", store.export_bytes("trial", "csv")), mode=mode)
    store.undo("trial", made)
    assert not log().excluded.any()


def test_a_spoiled_feature_does_not_block_an_unrelated_change(load, log, store):
    load("A,1,1,5,unknown", more=",x", stated=spec(columns={"context": ["x"]}))
    made = store.exclude("trial", Exclusion("A", "Ill"))
    for number in (2, 3, 4, 5):
        last = store.feed("trial", f"{HEADER},x\nA,{number},1,5,{number}".encode()).revision
    store.undo("trial", made)
    store.undo("trial", last)
    store.set_spec("trial", spec(columns={"context": ["x"]}) | {"title": "Renamed"})
    assert log().excluded.tolist() == [False] * 4


def test_no_output_destroys_a_store_or_a_source_unasked(store, tmp_path):
    source, other = tmp_path / "log.csv", Store(tmp_path / "other.duckdb")
    source.write_text(f"{HEADER}\nA,1,1,5\n")
    store.load("trial", source, SPEC)
    other.load("other", source, SPEC)
    before = source.read_bytes(), other.path.read_bytes()
    for command in (
        ["backup", "-o", source],
        ["backup", "-o", other.path],
        ["export", "trial", "-o", source],
    ):
        with pytest.raises(JitaiError, match="would be lost"):
            run(store.path, *command)
    assert (source.read_bytes(), other.path.read_bytes()) == before
    run(store.path, "backup", "-o", other.path, "--overwrite")
    assert [study.name for study in Store(other.path).studies()] == ["trial"]


def test_every_revision_says_who_made_it(load, store, monkeypatch):
    monkeypatch.setenv("LOGNAME", "account")
    load("A,1,1,5", "B,1,1,5")
    store.feed("trial", f"{HEADER}\nA,2,1,6".encode(), by="phones")
    run(store.path, "exclude", "trial", "A", "--reason", "Ill", "--by", "coordinator")
    store.undo("trial", by="statistician")
    store.withdraw("trial", "B")
    made_by = [change.by for change in store.history("trial")]
    assert made_by == ["account", "phones", "coordinator", "statistician", "account"]


def test_a_date_that_is_no_key_is_refused_until_the_study_says_so(store):
    folder = LOGS / "date-is-not-a-key"
    with pytest.raises(InputError, match='"date" is no key'):
        store.load("trial", folder / "log.csv", folder / "study.toml")
    keyless = Spec.read(folder / "study.toml").changed("columns", key=False)
    assert store.load("trial", folder / "log.csv", keyless).added == 60
    assert store.study("trial").effects().estimates[0].estimate == pytest.approx(-0.156, abs=5e-4)


def test_event_ids_are_a_key_and_time_gives_the_order(store, log):
    frame = pd.read_csv(LOGS / "same-instant" / "log.csv", dtype=str)
    stated = {"columns": {"participant": False, "available": False, "decision": "event"}}
    assert store.load("trial", frame[::-1], stated).added == 40
    assert (np.diff(log().time) >= 0).all()
    assert len(Study.from_frame(frame, stated).log) == 40
    assert store.feed("trial", f"event,outcome\n{frame.event[0]},9".encode()).updated == 1
    store.exclude("trial", Exclusion("1", "A test of the service", 1, 2))
    assert (log().outcome[0], log().excluded.sum()) == (9, 2)


def test_event_ids_that_look_like_numbers_stay_apart(load, log):
    ids = ["1e5", "100000", "ab", "AB", "9" * 18, "9" * 17 + "8", "c0ffee"]
    assert load(*(f"A,{event},1,{n}" for n, event in enumerate(ids))).added == len(ids)
    assert outcomes(load, "A,100000,50").updated == 1
    assert sorted(log().outcome) == [0, 2, 3, 4, 5, 6, 50]


def test_a_word_among_decision_numbers_is_refused(load):
    load("A,1,1,5", "A,2,1,5")
    with pytest.raises(InputError, match="not a whole decision number"):
        load("A,three,1,5")


def test_named_slots_are_a_key_in_the_order_of_the_day(load, log):
    header, stated = (
        "participant,day,slot,action,outcome",
        spec(columns={"decision": ["day", "slot"]}),
    )
    load("A,2,morning,1,3", "A,1,evening,1,2", "A,1,morning,1,", header=header, stated=stated)
    assert load("A,1,Morning,1", header="participant,day,slot,outcome").updated == 1
    assert log().outcome.tolist() == [1, 2, 3]


def test_rows_of_another_repeating_form_are_not_decisions(load, log):
    result = load(
        "A,1,1,5,prompt", "A,1,,,diary", "A,2,NA,NA,diary", more=",redcap_repeat_instrument"
    )
    assert (result.added, result.conflicting, len(log())) == (1, 0, 1)
    assert "Passed over 2 rows" in result.notices[0]


def test_a_whole_row_corrects_only_the_cells_that_it_changes(load, log):
    load("A,1,1,5")
    load("A,1,0,5", mode="correct")
    load("A,1,1,7")
    assert (log().action.tolist(), log().outcome.tolist()) == ([0], [7])


def test_a_conflict_that_comes_again_gains_no_side(load, log):
    for _ in range(2):
        load("A,1,1,5,x", "A,1,0,5,y", more=",n")
    assert sorted(zip(log().action, log().column("n").labels(), strict=True)) == [
        (0, "y"),
        (1, "x"),
    ]


def test_ticked_boxes_as_context_do_not_multiply_the_outcome(load, log):
    header, rows = (
        f"{HEADER},ticks".replace(",", "\t"),
        ("A\t1\t1\t2.093\t3,1", "A\t2\t1\t3.104\t0,2"),
    )
    with pytest.raises(InputError, match="decimal"):
        load(*rows, header=header, stated=spec(columns={"context": ["ticks"]}))
    load(*rows, header=header, stated=spec(columns={"context": ["ticks"]}, file={"decimal": "."}))
    assert (log().outcome.tolist(), log().column("ticks").present()) == (
        [2.093, 3.104],
        ("0,2", "3,1"),
    )


def test_a_date_is_no_key_for_several_decisions_a_day(load):
    stated, header = spec(design={"decisions_per_day": 2}), "participant,time,action,outcome"
    with pytest.raises(InputError, match="2 decisions a day"):
        load("A,2026-01-01,1,5", header=header, stated=stated)
    assert "count once" in load(*["A,2026-01-01,1,5"] * 2, header=header).notices[0]


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_an_export_replaces_an_earlier_one_and_no_raw_log(load, store, tmp_path, ending):
    load("A,1,1,5")
    assert [store.export("trial", tmp_path / f"out.{ending}") for _ in range(2)] == [1, 1]
    raw = pd.DataFrame([["A", 1, 1, 5]], columns=HEADER.split(","))
    getattr(raw, f"to_{ending}")(tmp_path / f"raw.{ending}", index=False)
    with pytest.raises(JitaiError, match="would be lost"):
        store.export("trial", tmp_path / f"raw.{ending}")


def test_an_exclusion_is_not_restored_under_another_key(load, store):
    load("A,1,1,5,7", "A,2,1,5,1", more=",number")
    lifted = store.undo("trial", store.exclude("trial", Exclusion("A", "Ill", 1, 1)))
    store.set_spec("trial", spec(columns={"decision": "number"}))
    with pytest.raises(JitaiError, match="exclusion of revision 2"):
        store.undo("trial", lifted)
