"""The checks through the command line and the pages."""

import json
from dataclasses import replace
from urllib.parse import parse_qsl

import pytest

from jitai_dash.api.store import Store
from jitai_dash.core.arrays import Categories
from jitai_dash.core.errors import JitaiError
from jitai_dash.simulation.engine import simulate_trial
from jitai_dash.simulation.faults import FAULTS, plant
from tests.dashboard import control, open_page, reopen, shown
from tests.support import CASES, run, run_json

ODD_ID = "[click](http://example.invalid)"


def load(store, trial):
    store.load("trial", trial.frame(), trial.spec)


@pytest.fixture
def store(store_path):
    """Three participants, of whom one with an awkward id was treated while unavailable."""
    healthy = simulate_trial("trial", participants=3, decisions=100, dropout=0, missing=0)
    planted = plant(healthy, "treated_while_unavailable")
    ids = [ODD_ID if id == planted.participant else id for id in healthy.participant.levels]
    store = Store(store_path)
    load(store, replace(planted.trial, participant=Categories(healthy.participant.codes, (*ids,))))
    return store


def words(page):
    assert not page.exception
    return shown(page)


def press(page, label):
    return next(button for button in page.button if button.label == label).click().run()


def test_check_exits_3_until_the_urgent_finding_is_noted(store):
    [finding] = run_json(store.path, "check", "trial", status=3)["findings"]
    assert (finding["code"], finding["participant"]) == ("treated_while_unavailable", ODD_ID)
    with pytest.raises(JitaiError, match="--participant or --all"):
        run(store.path, "note", "trial", finding["code"], "Seen.")
    run(store.path, "note", "trial", finding["code"], "Told the vendor.", "--participant", ODD_ID)
    printed = run(store.path, "check", "trial")
    assert "urgent, acknowledged" in printed
    assert "Told the vendor." in printed
    assert "The study is not running." in printed
    later = run_json(store.path, "check", "trial", "--now", "2026-01-01", status=3)
    assert later["findings"][0]["code"] == "stale_data"


def test_commands_keep_the_blind(store):
    assert len(run_json(store.path, "participants", "trial")["participants"]) == 3
    store.set_blinded("trial")
    assert run_json(store.path, "check", "trial")["findings"] == []
    with pytest.raises(JitaiError, match="blinded"):
        run(store.path, "participants", "trial")


def test_the_overview_leads_with_the_finding_and_ids_stay_text(store):
    said = words(open_page(store, "overview", "trial"))
    assert said.index("1 urgent finding needs attention") < said.index(
        "Treatment while unavailable"
    )
    assert "Urgent findings above bear on this result" in said
    for page in ("overview", "health", "effects"):
        said = words(open_page(store, page, "trial"))
        assert "click" in said
        assert ODD_ID not in said


def test_resolving_on_the_page_lifts_the_banner(store):
    page = open_page(store, "health", "trial")
    assert "Write what was found" in words(press(page, "Resolve"))
    page.text_area[0].input("A test message.")
    assert "A test message." in words(press(page, "Resolve"))
    assert "Urgent" not in words(open_page(store, "effects", "trial"))


def test_excluding_from_the_page_and_including_again(store):
    page = open_page(store, "participants", "trial", view="person")
    assert not page.text_input
    control(page, "Participant").select(ODD_ID).run()
    (reason,) = [each for each in page.text_input if "bias the effect" in each.help]
    reason.input("A member of staff")
    assert "Say from which decision" in words(press(page, "Exclude these decisions"))
    assert "Excluded, all decisions" in words(press(page, "Exclude the whole participant"))
    assert store.study("trial").account().excluded["excluded_by_user"] == 100
    assert store.study("trial").check().findings == ()
    assert "click" not in json.dumps(dict(page.query_params))
    press(page, "Include again")
    assert len(store.study("trial").check().urgent) == 1


def test_what_the_last_load_changed_and_the_way_from_a_person_to_the_evidence(store_path):
    trial, store = (
        simulate_trial("trial", participants=4, decisions=500, dropout=0),
        Store(store_path),
    )
    load(store, trial.take(trial.participant.codes < 3))
    load(store, trial.take((trial.participant.codes == 3) & (trial.decision != 7)))
    said = words(open_page(store, "overview", "trial", compare="true"))
    assert "499 rows added" in said
    assert "1 new participant.\n- New: **missing decisions**, for participant P004." in said
    page = open_page(store, "participants", "trial", view="person")
    control(page, "Participant").select("P004").run()
    control(page, "Show 400 decisions from number").set_value(1).run()
    again = reopen(page, store, "participants")
    assert control(again, "Show 400 decisions from number").value == 1
    [link] = [each.proto for each in again.get("page_link") if each.proto.label == "Evidence"]
    evidence = open_page(store, "health", **dict(parse_qsl(link.query_string)))
    assert "Missing decisions** · Participant P004" in words(evidence)


def test_the_overview_says_that_an_outcome_is_waiting(store):
    store.feed("trial", b'[{"participant": "P0O1", "decision": 3, "log_steps": 4.2}]')
    assert "1 outcome is waiting for a decision" in words(open_page(store, "overview", "trial"))


def test_a_finding_that_an_address_names_and_the_study_lacks_is_said(store):
    page = open_page(store, "health", "trial", check="stuck_policy", finding="P-GONE")
    assert "no longer find this" in words(page)
    assert not page.text_area


def test_a_viewer_cannot_write_a_note(store):
    page = open_page(store, "health", "trial", role="viewer")
    assert not page.text_area
    assert "Treatment while unavailable" in words(page)


@pytest.mark.parametrize("faults", [[fault] for fault in FAULTS[:8]] + [FAULTS[8:]], ids=len)
def test_every_kind_of_finding_has_a_chart(store_path, faults):
    people = 30 if len(faults) > 1 else 8
    trial = simulate_trial(
        "trial", participants=people, sampler="actor-critic", updates="step", late=0
    )
    for seed, fault in enumerate(reversed(faults)):
        trial = plant(trial, fault, seed).trial
    store = Store(store_path)
    load(store, trial)
    codes = {finding.code for finding in store.study("trial").check().findings}
    assert len(codes) >= len(faults) - 4
    for code in codes:
        page = open_page(store, "health", "trial", check=code)
        assert not [*page.exception, *page.error], code
        assert page.get("vega_lite_chart"), code


@pytest.mark.parametrize("name", ["three_actions", "stream_binary", "empty"])
def test_the_pages_open_on_other_shapes_of_study(store_path, name):
    store = Store(store_path)
    if name == "empty":
        store.set_spec(name, CASES / "smoking" / "study.toml")
    else:
        store.load(name, CASES / name / "log.csv", CASES / name / "study.toml")
    views = [("health", {"tab": tab}) for tab in ("findings", "audit", "checks")]
    views += [("participants", {"view": view}) for view in ("everyone", "days", "person")]
    for page, query in [("overview", {}), *views]:
        opened = open_page(store, page, name, **query)
        assert not opened.error
        assert words(opened)
