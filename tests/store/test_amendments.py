import pytest

from jitai_dash.core.amendments import Edit, last_amended
from tests.ingest.logs import csv


def test_every_change_to_the_plan_is_on_record_with_what_the_study_held(store, frame):
    store.set_spec("trial", {"effects": {"controls": ["stress"]}}, by="statistician")
    store.load("trial", frame[:100])
    store.set_spec("trial", store.spec("trial").changed("labels", stress="Stress"))
    store.set_blinded("trial")
    store.set_spec("trial", store.spec("trial").changed("effects", moderators=["home"]), by="chair")
    store.set_blinded("trial", False)
    store.load("trial", frame, store.spec("trial").changed("rows", keep="day > 1"))
    store.undo("trial")
    store.undo("trial", 5)
    found = store.study("trial").snapshot.amendments
    some, every = frame.outcome[:100].count(), frame.outcome.count()
    assert [(each.revision, each.outcomes, each.loaded, each.blinded) for each in found] == [
        (1, 0, 0, False),
        (5, some, 100, True),
        (7, every, 1440, False),
        (8, some, 1440, False),
        (9, some, 1440, False),
    ]
    assert (found[1].by, found[1].edits) == (
        "chair",
        (Edit("effects", "moderators", None, ["home"]),),
    )
    assert [each.analyses for each in found] == [("primary",), ("primary",), (), (), ("primary",)]
    assert last_amended(store.study("trial", 8).snapshot.amendments, "primary").revision == 5


def test_a_table_or_derived_column_that_no_analysis_reads_amends_nothing(store, frame):
    def amended(section, **keys):
        made = store.set_spec("trial", store.spec("trial").changed(section, **keys))
        return store.study("trial").snapshot.amendments[-1].revision == made

    store.load("trial", frame)
    events = {"participant": "id", "day": "day", "count_by": ["severity"]}
    assert not amended("tables", events=events)
    assert not amended("participants", id="id", baseline=["age"], left="left_on")
    assert not amended("derive", events_before={"table": "events", "count": "severity", "days": -1})
    assert not amended("derive", unwell="events_before > 0")
    assert amended("effects", controls=["unwell"])
    assert amended("derive", events_before={"table": "events", "count": "severity", "days": -2})
    assert not amended("tables", events=events | {"count_by": []})
    assert amended("tables", events=events | {"complete": True})
    assert amended("effects", moderators=["age"])
    assert amended("participants", id="record")


def test_those_who_withdrew_are_counted_from_the_revision_that_brought_them(store):
    store.load("trial", csv("A,1,1,.5,1,1"))
    store.load("trial", csv("B,1,1,.5,1,1"))
    for name in ("B", "not yet enrolled"):
        store.withdraw("trial", name)
    assert [store.study("trial", n).snapshot.withdrawn for n in (1, 2, 4)] == [0, 1, 1]
    assert store.study("trial").snapshot.amendments[0].outcomes == 1


@pytest.mark.parametrize("with_rows", [False, True])
def test_a_key_that_is_given_its_default_overrules_the_inherited_one(store, frame, with_rows):
    inherits = {"effects": {"controls": ["stress"], "level": 0.9}, "analyses": {"plain": {}}}
    overrules = inherits | {"analyses": {"plain": {"controls": [], "level": 0.95}}}
    store.load("trial", frame, inherits)
    assert store.study("trial").effects(analysis="plain").analysis.controls == ("stress",)
    if with_rows:
        store.load("trial", frame, overrules)
    else:
        store.set_spec("trial", overrules)
    study = store.study("trial")
    found = study.effects(analysis="plain").analysis
    assert (found.controls, found.level) == ((), 0.95)
    assert last_amended(study.snapshot.amendments, "plain").revision == 2
