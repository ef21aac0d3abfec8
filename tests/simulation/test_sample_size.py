import numpy as np
import pytest
from scipy import stats

from jitai_dash import SpecError
from jitai_dash.api.simulation import power, sample_size
from tests.dashboard import control, open_page, shown
from tests.support import run, run_json

HEARTSTEPS = {"days": 42, "decisions_per_day": 5, "probability": 0.4, "availability": 0.7}


def test_a_constant_effect_needs_what_the_r_package_says():
    assert sample_size(0.1, **HEARTSTEPS).participants == 25


@pytest.mark.parametrize(
    ("effect", "initial", "peak"), [(0.1, 0, 29), (-0.06, -0.02, 22), (2, 0, 40)]
)
def test_a_quadratic_effect_needs_the_first_size_with_the_power(effect, initial, peak):
    day = np.repeat(np.arange(42), 5)
    z = np.vander(day, 3, increasing=True)
    d = np.linalg.solve([[1, 0, 0], z.mean(axis=0), [0, 1, 2 * (peak - 1)]], [initial, effect, 0])
    n = np.arange(7, 300)
    shift = n * (0.7 * 0.4 * 0.6 * d @ z.T @ z @ d)
    powers = stats.ncf.sf(stats.f.ppf(0.9, 3, n - 6), 3, n - 6, shift)
    shape = {"peak_day": peak, "initial_effect": initial, "power": 0.85, "level": 0.9}
    found = sample_size(effect, **HEARTSTEPS, **shape)
    assert found.participants == n[powers >= 0.85][0]
    assert found.power == pytest.approx(powers[powers >= 0.85][0])


def test_where_its_assumptions_hold_the_simulation_agrees():
    plain = {"sampler": "fixed", "probability": 0.4, "availability": 0.7, "decisions": 50}
    plain |= {"average_effect": 0.3, "noise_scale": 2}
    size = power("two-arm", participants=5, repetitions=1, **plain).closed_form
    assert size.assumptions.effect == pytest.approx(0.15)
    result = power("two-arm", participants=size.participants, repetitions=600, **plain)
    assert result.plans[0].power == pytest.approx(size.power, abs=0.05)
    assert f"asks for {size.participants} participants" in repr(result)


@pytest.mark.parametrize("settings", [{"average_effect": 0}, {"outcome_type": "binary"}])
def test_power_gives_no_formula_where_there_is_none(settings):
    assert power(participants=5, repetitions=1, **settings).closed_form is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"effect": 0}, "So small an effect"),
        ({"effect": float("nan")}, "effect cannot be"),
        ({"probability": 40}, "probability cannot be 40"),
        ({"power": 80}, "power cannot be 80"),
        ({"level": 0.05}, "level must be"),
        ({"initial_effect": 0.05}, "needs a peak day"),
        ({"peak_day": 3}, "later peak"),
        ({"peak_day": 29, "initial_effect": 0.2}, "smaller than the average"),
    ],
)
def test_what_the_formula_cannot_take_is_refused(settings, message):
    with pytest.raises(SpecError, match=message):
        sample_size(**{"effect": 0.1, **settings})


def test_the_command_and_the_page_give_the_same_size(store_path):
    flags = ["sample-size", "--effect", 0.1, "--probability", 0.4, "--availability", 0.7]
    assert run_json(None, *flags)["participants"] == 25
    assert "people's effects do not differ" in run(None, *flags)
    app = open_page(store_path, "simulate", tab="formula", probability="0.4", availability="0.7")
    assert "asks for 25 participants" in shown(app)
    quadratic = sample_size(0.1, peak_day=29, **HEARTSTEPS).participants
    assert f"asks for {quadratic} " in shown(control(app, "Peak day").set_value(29).run())
