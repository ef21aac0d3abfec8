"""A withdrawal holds whatever happens to the study, and so does the blind."""

import pytest

from jitai_dash import Exclusion, JitaiError, SpecError
from tests.ingest.logs import csv
from tests.store.test_privacy import everything

MAIL = "alice@example.org"
BOTH = "email,pid,decision,action,outcome,diary"
ROWS = (f"{MAIL},7,1,1,11,her secret", "bob@example.org,8,1,0,22,")


def keyed_by(column, **more):
    columns = {"participant": column, "available": False, **more}
    return {"columns": columns, "design": {"probability": 0.5}}


def plain(*rows, **file):
    return csv(*rows, header="participant,decision,action,outcome,note", **file)


@pytest.mark.parametrize("typed", ["7", MAIL])
def test_she_leaves_revisions_that_knew_her_by_another_id(store, typed):
    first = csv(
        *(row.replace(",7,", ",").replace(",8,", ",") for row in ROWS),
        header=BOTH.replace("pid,", ""),
    )
    store.load("trial", first, keyed_by("email"))
    store.load("trial", csv(*ROWS, header=BOTH), keyed_by("pid"), mode="replace")
    assert store.withdraw("trial", typed).rows_removed == 2
    assert store.study("trial", revision=1).log.participants == ("bob@example.org",)
    assert "alice" not in everything(store.path)
    assert "secret" not in everything(store.path)


@pytest.mark.parametrize("known", [True, False], ids=["pid was a column", "pid is new"])
def test_she_does_not_return_under_another_id_column(store, known):
    old = [row.replace(",7,", ",,").replace(",8,", ",,") for row in ROWS]
    store.load("trial", csv(*(ROWS if known else old), header=BOTH), keyed_by("email"))
    store.withdraw("trial", MAIL)
    rows = [row.partition(",")[2] for row in ROWS] if known else ROWS
    header = BOTH.removeprefix("email,") if known else BOTH
    result = store.load("trial", csv(*rows, header=header), keyed_by("pid"), mode="replace")
    assert (result.withdrawn, result.held_back) == ((1, 0) if known else (0, 1))
    assert store.study("trial").log.participants == ("8",)


def test_a_column_that_was_the_participant_by_mistake_costs_nobody_else(store):
    rows = [f"{who},north,{n + 2 * who},1,5" for who in (1, 2) for n in (1, 2)]
    store.load("trial", csv(*rows, header="pid,site,decision,action,outcome"), keyed_by("site"))
    store.set_spec("trial", keyed_by("pid"))
    assert store.withdraw("trial", "north").rows_removed == 0
    assert store.withdraw("trial", "1").rows_removed == 2
    assert store.study("trial").log.participants == ("2",)


@pytest.mark.parametrize(
    ("gone", "alike"), [(MAIL, "Alice@example.org"), ("007", "7"), ("7", "007")]
)
def test_an_id_that_resembles_hers_is_held_back_until_someone_answers(store, gone, alike):
    store.load("trial", plain(f"{gone},1,1,5,", "B,1,1,5,"), keyed_by("participant"))
    store.withdraw("trial", gone)
    coming = plain(f"{alike},1,1,5,", "B,2,1,5,")
    for result in (store.load("trial", coming), store.feed("trial", coming.data)):
        assert (result.held_back_ids, result.rows_read) == ({alike: 1}, 2)
        assert "Held back" in result.notices[0]
    assert store.study("trial").log.participants == ("B",)
    assert store.load("trial", coming, admit=[alike]).added == 1
    assert store.load("trial", plain(f"{alike},2,1,5,")).added == 1
    store.withdraw("trial", alike)
    assert store.load("trial", coming).withdrawn == 1


def test_her_id_stays_out_of_cells_and_names_that_come_later(store):
    export = plain(f"{MAIL},1,1,5,", f"B,1,1,5,lives with {MAIL}.", "B,2,1,5,ask carol@example.org")
    store.load("trial", export, keyed_by("participant"), by=MAIL)
    store.create_token(f"phone of {MAIL}", "feed")
    store.withdraw("trial", MAIL)
    store.load("trial", export)
    store.load("trial", plain(f"B,3,1,5,{MAIL.upper()}", name=f"{MAIL}.csv"))
    store.exclude("trial", Exclusion("B", f"Shares a phone with {MAIL}"))
    store.create_token(f"{MAIL} again", "viewer")
    assert "alice" not in everything(store.path).lower()
    assert store.study("trial").log.column("note").present() == ("ask carol@example.org",)


def test_her_id_in_a_feature_becomes_a_level_of_its_own(store):
    export = plain("Ann,1,1,5,Bea", "Bea,1,1,5,Ann", "Cyd,1,1,5,Ann", "Dee,1,1,5,Bea")
    store.load("trial", export, keyed_by("participant", context=["note"]))
    for name in ("Ann", "Bea"):
        store.withdraw("trial", name)
    assert store.load("trial", export).unchanged == 2
    levels = store.study("trial").log.column("note").present()
    assert [level[:10] for level in levels] == ["[withdrawn"] * 2
    assert "Ann" not in everything(store.path)


def test_she_can_withdraw_before_her_rows_come(store):
    store.load("trial", plain("P01,1,1,5,"), keyed_by("participant"))
    done = store.withdraw("trial", "P02")
    assert (done.rows_removed, "P01" in done.notices[0]) == (0, False)
    assert store.load("trial", plain("P01,2,1,5,", "P02,1,1,5,")).withdrawn == 1


def test_a_withdrawal_changes_nobody_elses_value(store):
    store.load("trial", plain("A,1,1,5,"), keyed_by("participant"))
    store.load("trial", plain("A,1,1,7,"))
    store.load("trial", plain("A,1,1,5,", "B,1,1,1,"))
    store.withdraw("trial", "B")
    store.set_spec("trial", keyed_by("participant") | {"title": "Renamed"})
    assert [store.study("trial", n).log.outcome.tolist() for n in (3, 5)] == [[5], [5]]


@pytest.mark.parametrize(
    ("section", "keys"),
    [
        ("design", {"outcome_type": "count"}),
        ("design", {"missing": ["0"]}),
        ("columns", {"available": "action", "action": "note"}),
        ("file", {"decimal": ","}),
    ],
)
def test_a_blinded_study_cannot_be_read_another_way(store, section, keys):
    store.load("trial", plain("A,1,1,4.25,1"), keyed_by("participant"))
    changed = store.spec("trial").changed(section, **keys)
    store.set_blinded("trial")
    for attempt in (
        lambda: store.set_spec("trial", changed),
        lambda: store.load("trial", plain("A,2,1,1,1"), changed),
        lambda: store.load("trial", plain("A,2,1,1,1"), changed, dry_run=True),
    ):
        with pytest.raises(SpecError, match="is blinded") as refusal:
            attempt()
        assert "4.25" not in str(refusal.value)
    store.set_spec("trial", store.spec("trial").changed("design", decisions_per_day=3))


def test_neither_an_undo_nor_a_feature_gets_round_the_blind(store):
    rows = [f"A,{n},1,0,{'secret' if n == 1 else n}" for n in range(1, 5)]
    store.load("trial", plain(*rows), keyed_by("participant") | {"design": {"missing": ["0"]}})
    store.set_spec("trial", keyed_by("participant"))
    store.set_blinded("trial")
    with pytest.raises(JitaiError, match="is blinded"):
        store.undo("trial", 2)
    with pytest.raises(JitaiError, match='"note" do not fit') as refusal:
        store.set_spec("trial", keyed_by("participant") | {"effects": {"controls": ["note"]}})
    assert ("secret" in str(refusal.value), refusal.value.problems) == (False, ())


def test_a_blinded_dry_run_tells_nothing_of_a_guess(store):
    store.load("trial", plain("A,1,1,1,"), keyed_by("participant"))
    store.set_blinded("trial")
    right, wrong = (
        store.load("trial", plain(row), dry_run=True) for row in ("A,1,1,1,", "A,1,0,0,")
    )
    assert right.to_dict() == wrong.to_dict()


@pytest.mark.parametrize("typed", ["p001", "P01"])
def test_a_mistyped_withdrawal_is_not_taken_for_one_that_comes_early(store, typed):
    store.load("trial", plain("P001,1,1,5,"), keyed_by("participant"))
    with pytest.raises(JitaiError, match='but has "P001"'):
        store.withdraw("trial", typed)
