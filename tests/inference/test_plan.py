"""The analysis plan: its parts against hand computations, its refusals, and its page."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.stats.multitest import multipletests

from jitai_dash import Analysis, JitaiError, NotEstimable, SpecError, Store, Study
from jitai_dash.charts.theme import to_spec
from jitai_dash.core.spec import Spec
from jitai_dash.inference.plan import holm
from jitai_dash.inference.resolving import as_planned
from jitai_dash.views import view
from jitai_dash.views.blocks import Figure
from tests.dashboard import control, open_page, shown
from tests.inference.trials import columns, study_of
from tests.support import case, run, run_json

FOLDER = case("plan")
LOG, PEOPLE = (pd.read_csv(FOLDER / f"{name}.csv") for name in ("log", "participants"))
SPEC = Spec.read(FOLDER / "study.toml")
MESSAGE = {"action": "message", "actions": ["none", "tip", "reminder"], "available": False}


def study(log=LOG, spec=SPEC):
    return Study.from_frame(log, spec, tables={"participants": PEOPLE})


@pytest.fixture(scope="module")
def whole():
    return study()


@pytest.fixture
def store(store_path):
    store = Store(store_path)
    store.set_spec("trial", SPEC, by="Ana")
    store.load("trial", FOLDER / "log.csv")
    store.load("trial", FOLDER / "participants.csv", table="participants")
    return store


def by_hand(rows, outcome, weight=1):
    chance = np.where(rows.action == 1, rows.probability, 1 - rows.probability)
    x = np.column_stack([np.ones(len(rows)), rows.stress, rows.action - 0.5])
    return sm.WLS(np.asarray(outcome), x, weights=np.asarray(weight / chance)).fit().params


def later(log, column, ahead):
    keyed = log.set_index(["participant", "decision"])[column]
    return keyed.reindex(zip(log.participant, log.decision + ahead, strict=True)).to_numpy()


def test_holm_is_that_of_statsmodels():
    rng = np.random.default_rng(0)
    for size in (1, 2, 7, 30):
        found = (rng.random(size) ** 3).round(2).tolist()
        assert holm(found) == pytest.approx(multipletests(found, method="holm")[1])


def test_a_lag_and_a_span_count_by_decision_number_across_gaps():
    log = LOG.sample(frac=0.85, random_state=0)
    gappy, available = study(log), log.available == 1
    outcome = later(log, "outcome", 2)
    kept = available & ~np.isnan(outcome)
    found = gappy.effects(lag=2)
    assert found.estimates[0].estimate == pytest.approx(by_hand(log[kept], outcome[kept])[-1])
    assert found.excluded["no_later_decision"] == (available & ~kept).sum()

    log = log.assign(rest=np.where(available, (1 - log.action) / (1 - log.probability), 1))
    weight = later(log, "rest", 1) * later(log, "rest", 2)
    kept = available & ~np.isnan(weight)
    found = gappy.effects(span=3)
    expected = by_hand(log[kept], log.outcome[kept], weight[kept])[-1]
    assert (found.estimates[0].estimate, found.rows_used) == (pytest.approx(expected), kept.sum())


def test_a_lag_leaves_the_history_controls_and_a_context_as_they_were(whole):
    previous = LOG.groupby("participant").outcome.shift().fillna(0)
    rows = (LOG.available == 1) & (
        LOG.decision < LOG.groupby("participant").decision.transform("max")
    )
    found = whole.effects(lag=1, controls=["@previous_outcome"])
    expected = by_hand(LOG.assign(stress=previous)[rows], later(LOG, "outcome", 1)[rows])
    assert found.estimates[0].estimate == pytest.approx(expected[-1])
    calmer = study(spec=SPEC.changed("analyses", calmer={"outcome": "stress", "lag": 1}))
    expected = by_hand(LOG[rows], later(LOG, "stress", 1)[rows])
    assert calmer.effects("calmer").estimates[0].estimate == pytest.approx(expected[-1])


def test_the_controls_coefficients_come_on_request(whole):
    rows, found = LOG[LOG.available == 1], whole.effects(show_controls=True)
    assert [e.estimate for e in found.control_estimates] == pytest.approx(
        by_hand(rows, rows.outcome)[:2]
    )
    assert found.primary
    assert not whole.effects().control_estimates


def test_where_needs_no_derived_column_and_refuses_what_follows_the_decision():
    plain = Study.from_frame(LOG, {"effects": {"controls": ["stress"]}})
    rows = LOG[(LOG.available == 1) & (LOG.home == 1)]
    found = plain.effects(where="home = 1")
    assert found.estimates[0].estimate == pytest.approx(by_hand(rows, rows.outcome)[-1])
    assert plain.sensitivity(where="home = 1").scenarios[0].rows_used == len(rows)
    with pytest.raises(SpecError, match="not known before the decision"):
        plain.effects(where="outcome > 0")
    with pytest.raises(SpecError, match="not known before the decision"):
        plain.effects(outcome="opened", where='"Opened" > 0 or home')


def test_a_named_analysis_inherits_only_controls_level_and_missing():
    first = {"level": 0.9, "where": "home = 1", "lag": 1, "cluster": "row", "moderators": ["home"]}
    other = study(spec=SPEC.changed("effects", **first).changed("analyses", bare={}))
    found = other.effects("bare")
    assert found.rows() == other.effects(found.analysis).rows() == study().effects(level=0.9).rows()
    assert (found.name, found.role, found.one_sided) == ("bare", "secondary", False)


def test_each_analysis_survives_being_written_to_the_study_file(whole):
    for name in SPEC.planned:
        analysis = whole.analysis(name)
        again = study(spec=SPEC.changed("analyses", copy=as_planned(SPEC, analysis, "copy")))
        assert again.analysis("copy") == analysis.changed(based_on="copy")
        assert Analysis.of(**analysis.spelled) == analysis


def test_one_sided_tests_add_up_and_a_contrast_is_a_shifted_fit(whole):
    assert whole.effects(alternative="less").p_value + whole.effects().p_value == pytest.approx(1)
    shifted = study(LOG.assign(stress=LOG.stress - 2)).effects(moderators=["stress"]).estimates[0]
    (found,) = whole.effects(moderators=["stress"], at=[{"stress": 2}]).contrasts
    assert (found.lower, found.upper) == pytest.approx((shifted.lower, shifted.upper))


def test_a_contrast_of_two_actions_is_the_effect_with_another_reference(whole):
    other = MESSAGE | {"actions": ["tip", "reminder", "none"], "probability": [0.3, 0.3, 0.4]}
    expected, found = whole.effects(**other).estimates[0], whole.effects("message").contrasts[2]
    assert (found.action, found.versus) == ("reminder", "tip")
    assert (found.lower, found.upper) == pytest.approx((expected.lower, expected.upper))


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"outcome": "final_score", "method": "wcls"}, "must be dcee"),
        ({"outcome": "final_score", "lag": 1}, "no lag or span"),
        ({"method": "dcee"}, "changes within a participant"),
        ({"moderators": ["home", "day"], "alternative": "less"}, "single coefficient"),
        ({"moderators": ["home", "day"], "at": [{"day": 1}]}, 'add "home"'),
        ({"at": [{"day": 1}]}, "not a moderator"),
        (MESSAGE | {"probability": [0.4, 0.3, 0.3], "where": "message > 'p'"}, "not known before"),
        ({"where": "day >"}, "where"),
        ({"action": "message"}, "needs both action"),
        ({"action": "message", "probability": 0.5}, "none of its actions"),
        (MESSAGE | {"probability": [0.5, 0.3, 0.3]}, "sum to 1"),
        ({"span": 2, "controls": ["@previous_outcome"]}, "not complete by the next"),
    ],
)
def test_an_analysis_that_cannot_run_says_why_and_still_counts(keys, why):
    spec = Spec.read({**SPEC.model_dump(exclude_unset=True), "analyses": {"bad": keys, "good": {}}})
    plan = study(spec=spec).plan()
    assert why in plan["bad"].refusal
    assert plan["good"].adjusted_p_value == pytest.approx(2 * plan["good"].p_value)
    assert "“bad” cannot be run as written" in repr(plan)
    assert plan.to_dict()["analyses"][1]["p_value"] is None


def test_a_lag_is_refused_where_unavailable_rows_have_no_outcome():
    with pytest.raises(NotEstimable, match="No unavailable decision has an outcome"):
        study(LOG.assign(outcome=LOG.outcome.where(LOG.available == 1))).effects(lag=1)


def test_a_pending_outcome_is_not_due_yet(whole):
    found = whole.effects(outcome="opened_soon")
    last = LOG[LOG.decision > LOG.groupby("participant").decision.transform("max") - 2]
    assert (found.rows_awaited, found.rows_weighted_for) == (last.available.sum(), 0)
    assert "outcome not due yet" in repr(found)
    assert whole.sensitivity(outcome="opened_soon").missing_outcomes == 0


@pytest.mark.parametrize("name", ["next_decision", "opened_soon", "end_of_study", "message"])
def test_every_kind_of_analysis_can_be_explored(whole, name):
    curve = whole.effect_curve("stress", smooth=False, analysis=name)
    moderated = whole.effects(name, moderators=["stress"])
    assert curve.test.p_value == pytest.approx(moderated.p_value)
    assert len(whole.sensitivity(analysis=name).scenarios) > 30


def test_the_checks_cover_another_component(whole):
    assert not whole.check().urgent
    targeted = study(LOG.assign(message=LOG.message.where(LOG.stress < 0, "tip")))
    found = targeted.effects("message").findings
    assert {(each.code, each.component) for each in found} == {
        ("miscalibrated", "message"),
        ("imbalance", "message"),
    }
    assert found[0].message.startswith('In the component "message"')
    assert not targeted.effects().findings
    assert not targeted.urgent_findings("policy")


def test_no_interval_is_dropped_from_a_chart_unsaid():
    result = study_of(columns(0, 80, 100, 34)).effects(moderators=["x"])
    specs = [to_spec(each.chart()) for each in view(result) if isinstance(each, Figure)]
    drawn = [row for spec in specs for rows in spec["datasets"].values() for row in rows]
    assert sum("label" in row for row in drawn) == len(result.estimates) + len(result.anytime)


def test_every_key_is_a_flag(store):
    trial = store.study("trial")
    for name in SPEC.planned:
        expected = trial.effects(name)
        spelled = trial.analysis(name).model_copy(update={"based_on": None}).flags()
        for flags in (["--analysis", name], spelled):
            found = run_json(store.path, "effects", "trial", *flags)
            assert (found["name"], found["estimates"]) == (name, expected.rows())
    printed = run(store.path, "effects", "trial", "--analysis", "at_home", "--lags", "2")
    for words in ("5 secondary analyses, p = 0.050", "by Ana, when the study held no", "By lag"):
        assert words in printed
    with pytest.raises(JitaiError, match='Did you mean "fading"'):
        run(store.path, "effects", "trial", "--analysis", "fadng")


def test_heartsteps_reads_in_its_own_words():
    folder = case("heartsteps")
    log, *others = (
        pd.read_csv(folder / f"{n}.csv", dtype=str) for n in ("log", "participants", "evenings")
    )
    tables = dict(zip(("participants", "evenings"), others, strict=True))
    trial = Study.from_frame(log, folder / "plan.toml", tables=tables)
    said = " ".join(repr(trial.effects()).split())
    assert "an estimated 14% more steps in the next 30 minutes after a suggestion" in said
    assert "14% more (-1% to 31%)" in said
    assert "an estimated 14% more steps" in " ".join(repr(trial.plan()).split())
    for result in (
        trial.plan(),
        trial.effects("fading"),
        trial.lagged_effects(1),
        trial.anytime_band(),
    ):
        assert "log_steps" not in repr(result)


def test_effects_opens_on_the_plan_and_an_exploration_can_join_it(store):
    page = open_page(store, "effects", "trial")
    assert len(page.get("vega_lite_chart")) == 2
    assert "Of 5 secondary analyses, 1 finds evidence" in shown(page)
    control(page, "Analysis").select("fading").run()
    assert "Effect where day is 15" in shown(page)
    control(page, "Give the effect at").input("15").run()
    assert "write each point as day=1" in shown(page)
    control(page, "Give the effect at").input("day=1;day=15").run()
    control(page, "Lag").set_value(2).run()
    assert "not in the plan" in shown(page)
    expected = store.study("trial").effects("fading", lag=2)
    control(page, "Name").input("later")
    control(page, "Add it").click().run()
    assert not page.exception
    assert page.query_params["seen"] in (str(n := store.info("trial").revision), [str(n)])
    added = store.study("trial").plan()["later"]
    assert (added.role, added.effects.contrasts) == ("exploratory", expected.contrasts)
    assert f"by the test, when the study held {len(LOG):,} outcomes" in shown(page)
    control(page, "Remove “later”").click().run()
    assert "later" not in store.spec("trial").analyses
    assert "Audit trail" in shown(page)


def test_the_page_can_replace_an_analysis_but_not_for_a_viewer(store):
    query = {"based_on": "message", "where": "home = 1", "tab": "lags"}
    assert "Add it" not in [
        e.label for e in open_page(store, "effects", "trial", "viewer", **query).button
    ]
    page = open_page(store, "effects", "trial", **query)
    control(page, "Or let it replace “message”").click().run()
    assert store.spec("trial").analyses["message"] == SPEC.analyses["message"].model_copy(
        update={"where": "home = 1"}
    )
    assert "Changed on" in shown(page)
