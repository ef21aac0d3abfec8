"""Alerts, against a real mail server and a real web server."""

import re
import socket
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from jitai_dash import Alerts, JitaiError, Store
from jitai_dash.api.alerts.channels import service_of
from jitai_dash.api.alerts.messages import digest_due
from jitai_dash.cli import app
from jitai_dash.server.alerting import alerting
from tests.alerts.servers import SECRET, Hook, Mail
from tests.dashboard import control, open_page, serving, shown
from tests.support import run, run_json

NOW = datetime.now(UTC).replace(microsecond=0)
IDS = [f"ID{number}x" for number in range(4711, 4717)]
INVALID = "walk: 1 urgent finding", "Urgent: Invalid probability (1)"


def rows(decisions, who=IDS, probability=0.5):
    """Decision 60 was an hour ago, and each earlier one five hours before the next."""
    frame = pd.MultiIndex.from_product([who, decisions], names=["participant", "decision"])
    frame, random = frame.to_frame(index=False), np.random.default_rng(decisions[0])
    return frame.assign(
        time=[NOW - timedelta(hours=1 + 5 * max(60 - each, 0)) for each in frame.decision]
        + pd.to_timedelta(np.maximum(frame.decision - 60, 0), "min"),
        action=(frame.decision + random.integers(2)) % 2,
        probability=probability,
        available=1,
        outcome=random.normal(8642, 1, len(frame)).round(3),
    )


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "studies.duckdb")
    store.load("walk", rows(range(1, 61)))
    return store


def opened(kind):
    inbox = kind()
    yield inbox
    inbox.stop()


@pytest.fixture
def hook():
    yield from opened(Hook)


@pytest.fixture(params=[Hook, Mail])
def inbox(request):
    yield from opened(request.param)


@pytest.fixture(autouse=True)
def no_monday(monkeypatch, request):
    """The tests move the clock, and those of alerts must not meet a digest on the way."""
    if "digest" not in request.node.name:
        monkeypatch.setattr("jitai_dash.api.alerts.messages.digest_due", lambda *_: False)


def break_it(store, decision=61, who=IDS[:1]):
    store.load("walk", rows([decision], who, probability=1.2345))


def notify(store, hours=0):
    """As a new process would."""
    return Alerts(Store(store.path), "walk").notify(NOW + timedelta(hours=hours))


def note(store):
    for finding in store.study("walk").check().urgent:
        store.add_note("walk", finding.code, finding.participant, "resolved", "", finding.evidence)


def test_one_fault_gives_one_alert_with_no_id_or_value(store, inbox):
    Alerts(store, "walk").add("team", inbox.address, link="https://me:pw@t.org/x?token=abc")
    assert notify(store).sent == ()
    assert inbox.messages == []
    break_it(store)
    assert notify(store).sent == (("team", "alert"),)
    break_it(store, 62)
    assert notify(store, 2).sent == notify(store, 30).sent == ()
    ((title, body),) = inbox.messages
    assert (title, *body.splitlines()) == (*INVALID, "", "https://t.org/health?study=walk")
    assert not re.search(r"ID47|864\d|1\.23", "".join(inbox.raw))


def test_an_alert_is_delivered_after_an_outage_which_health_shows(store, inbox):
    Alerts(store, "walk").add("team", inbox.address)
    break_it(store)
    inbox.stop()
    notify(store)
    failure = notify(store, 1).failing["team"]
    assert (failure.since, failure.tried) == (NOW, NOW + timedelta(hours=1))
    page = shown(open_page(store, "health", "walk", "viewer"))
    assert 'Messages have not reached "team"' in page
    assert SECRET not in page
    inbox.start()
    assert not notify(store, 2).failing
    notify(store, 3)
    assert inbox.titles == [INVALID[0]]
    assert "have not reached" not in shown(open_page(store, "health", "walk"))


@pytest.mark.parametrize("inbox", [Mail], indirect=True)
def test_a_dead_mailbox_does_not_affect_the_other_recipients(store, inbox):
    with pytest.raises(JitaiError, match='"bo" is not an e-mail address'):
        Alerts(store, "walk").add("team", inbox.address_of("bo"))
    Alerts(store, "walk").add("team", inbox.address_of("a@x.org, gone@x.org,b+c@x.org"))
    break_it(store)
    notify(store)
    assert list(notify(store, 1).failing) == ["team (gone@x.org)"]
    assert inbox.recipients == ["a@x.org", "b+c@x.org"]


@pytest.mark.parametrize("status", [302, 500])
def test_a_refusal_is_a_failure_and_no_redirect_is_followed(store, hook, status):
    alerts, hook.status = Alerts(store, "walk"), status
    alerts.add("team", hook.address)
    with pytest.raises(JitaiError, match=f'did not reach "team".*{status}') as refusal:
        alerts.test("team")
    assert SECRET not in str(refusal.value)
    assert hook.raw == []
    hook.status = 200
    alerts.test("team")
    asked = urlsplit(hook.path)
    assert (asked.path, parse_qs(asked.query)) == (
        f"/hook/{SECRET}",
        {"to": ["a b"], "sig": ["x/y"]},
    )


def test_the_dashboard_tries_a_failing_destination_less_and_less_often(store, hook):
    alerts, hook.status = Alerts(store, "walk"), 500
    alerts.add("team", hook.address)
    break_it(store)
    moments = [NOW + timedelta(minutes=minute) for minute in (0, 1, 2, 3, 4, 7, 8, 200, 259, 260)]
    tried = {alerts.notify(each, patient=True).failing["team"].tried for each in moments}
    assert sorted((each - NOW).seconds // 60 for each in tried) == [0, 1, 2, 4, 8, 200, 260]


def test_a_fault_that_spreads_or_returns_alerts_again_but_never_floods(store, hook):
    Alerts(store, "walk").add("team", hook.address)
    break_it(store)
    notify(store)
    break_it(store, 61, IDS[1:2])
    assert not notify(store, 19).sent
    assert notify(store, 20).sent
    note(store)  # and it reopens before the next round
    break_it(store, 62)
    assert not notify(store, 20.5).sent
    assert notify(store, 21).sent
    assert hook.titles == [INVALID[0], "walk: 2 urgent findings", INVALID[0]]


def test_programs_that_notify_at_once_send_one_alert(store, hook):
    Alerts(store, "walk").add("team", hook.address)
    break_it(store)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(notify, [store] * 3))
    assert hook.titles == [INVALID[0]]


def test_a_digest_comes_once_a_week_until_the_trial_is_finished(store, hook):
    Alerts(store, "walk").add("team", hook.address)
    week = 8 * 24
    assert notify(store, week).sent == (("team", "alert"), ("team", "digest"))
    assert notify(store, week).sent == ()
    assert hook.titles[1] == "walk: weekly digest"
    assert "Urgent: Stale data (1)" in hook.messages[1][1]
    store.set_finished("walk")
    assert notify(store, 2 * week).sent == ()


def test_a_digest_is_due_on_monday_morning_in_the_study_s_zone():
    def due(last, now):
        return digest_due(*map(datetime.fromisoformat, (last, now)), "America/Detroit")

    assert not due("2026-03-03T00:00Z", "2026-03-09T11:59Z")  # clocks went forward on the 8th
    assert due("2026-03-03T00:00Z", "2026-03-09T12:00Z")
    assert due("2026-03-03T00:00Z", "2026-03-12T00:00Z")
    assert not due("2026-03-09T12:00Z", "2026-03-16T11:59Z")


def test_a_blinded_study_alerts_only_on_what_cannot_tell_the_effect(store, hook):
    Alerts(store, "walk").add("team", hook.address)
    break_it(store)
    store.set_blinded("walk")
    assert not notify(store).sent
    notify(store, 100)
    assert hook.messages[0][1].splitlines()[:2] == ["Urgent: Stale data (1)", ""]
    assert "team" in shown(open_page(store, "blinded", "walk"))


def test_with_no_destination_nothing_leaves_the_machine(store, monkeypatch):
    break_it(store)
    reached = []
    monkeypatch.setattr(socket.socket, "connect", lambda _, to: reached.append(to))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *to, **_: reached.append(to))
    with alerting(store):
        run(store.path, "check", "walk", "--notify", status=3)
    assert reached == []
    assert not list(store.path.parent.glob("*.alerts*"))


def test_the_running_dashboard_alerts_and_a_restart_does_not_repeat_it(store, hook):
    Alerts(store, "walk").add("team", hook.address)
    with alerting(store, 0.05):
        break_it(store)
        wait_for(hook, 1)
    Alerts(store, "walk").add("second", hook.address)
    with serving(store.path):
        wait_for(hook, 2)
    assert hook.titles == [INVALID[0]] * 2
    assert not notify(store).sent


def wait_for(inbox, messages):
    until = time.monotonic() + 60
    while len(inbox.messages) < messages and time.monotonic() < until:
        time.sleep(0.02)


def test_the_commands_never_show_or_copy_the_secret(store, hook, tmp_path):
    add = ["alerts", "add", "walk", "team", "--store", str(store.path)]
    assert CliRunner().invoke(app, add, input=f"{hook.address}\n").exit_code == 0
    break_it(store)
    hook.status = 503
    with pytest.raises(JitaiError, match=r'not reached "team".*503'):
        run(store.path, "check", "walk", "--notify")
    hook.status = 200
    assert run_json(store.path, "check", "walk", "--notify", status=3)["findings"]
    run(store.path, "alerts", "test", "walk", "team")
    assert hook.titles == [INVALID[0], "walk: alerts work"]
    listed = run_json(store.path, "alerts", "list", "walk")
    assert [(each["name"], each["service"]) for each in listed["destinations"]] == [
        ("team", "Webhook")
    ]
    assert SECRET not in str(listed) + run(store.path, "alerts", "list", "walk")

    def holders():
        return [each for each in tmp_path.iterdir() if SECRET.encode() in each.read_bytes()]

    store.backup(tmp_path / "backup.duckdb")
    (file,) = holders()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert not Alerts(Store(tmp_path / "backup.duckdb"), "walk").destinations().destinations
    store.withdraw("walk", IDS[-1])
    assert holders() == [file]
    assert not notify(store, 30).sent
    run(store.path, "alerts", "remove", "walk", "team")
    assert holders() == []
    Alerts(store, "walk").add("team", hook.address)
    store.delete("walk")
    assert holders() == []


def test_an_editor_adds_tests_and_removes_a_destination_on_the_page(store, hook):
    page = open_page(store, "health", "walk", tab="alerts", service="Webhook")
    assert "Alerts are off" in shown(page)
    control(page, "Name").input("team")
    control(page, "Webhook's address").input(SECRET)
    control(page, "Add the destination").click().run()
    assert "not one for e-mail" in page.error[0].value
    control(page, "Webhook's address").input(hook.address)
    control(page, "Add the destination").click().run()
    control(page, "Send a test to team").click().run()
    assert hook.titles == ["walk: alerts work"]
    assert control(page, "Webhook's address").value == ""
    assert SECRET not in shown(page)
    viewer = open_page(store, "health", "walk", "viewer", tab="alerts")
    assert "working" in shown(viewer)
    assert not viewer.main.button
    control(page, "Remove team").click().run()
    assert "Alerts are off" in shown(page)


@pytest.mark.parametrize(
    ("address", "service"),
    [
        ("https://hooks.slack.com/services/T000/B000/XXXX", "Slack"),
        (
            "https://a.b.logic.azure.com:443/workflows/64e/triggers/manual/paths/invoke?sig=K0",
            "Teams",
        ),
        ("mailtos://me:pw@mail.example.org?from=me@example.org&to=you@example.org", "E-mail"),
        ("https://example.org/hook", "Webhook"),
        ("syslog://", None),
        ("ftp://example.org", None),
        ("https://[", None),
        ("", None),
    ],
)
def test_addresses_are_told_apart_without_being_contacted(address, service):
    if service:
        assert service_of(address) == service
    else:
        with pytest.raises(JitaiError, match="e-mail"):
            service_of(address)


def test_a_run_that_judged_at_a_later_time_silences_no_alert_and_no_digest(store, hook):
    Alerts(store, "walk").add("team", hook.address)
    break_it(store)
    notify(store, 365 * 24)
    break_it(store, 62, IDS[1:2])
    assert notify(store, 1).sent == (("team", "alert"),)
    assert ("team", "digest") in notify(store, 8 * 24).sent


def test_a_simulated_study_that_is_replaced_leaves_no_address_behind(store, hook):
    store.save_simulated("rehearsal", rows([1]), {}, {})
    Alerts(store, "rehearsal").add("team", hook.address)
    store.save_simulated("rehearsal", rows([1]), {}, {})
    assert hook.address not in store.path.with_name("studies.duckdb.alerts").read_text()
