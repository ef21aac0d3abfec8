import json
import os
import shutil
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

from benchmarks.policy_checks import hard_objective, loss, optimum, shortfalls
from jitai_dash.learner import solving
from jitai_dash.learner.actor_critic.kernels import actor, expansion
from jitai_dash.learner.actor_critic.kernels.objective import objective
from jitai_dash.learner.actor_critic.solving import solve_actors
from jitai_dash.learner.kernels import running
from jitai_dash.learner.kernels.compiler import native
from jitai_dash.learner.kernels.decisions import clip_to_limits, draw_action
from tests.support import ROOT

seeds = st.integers(0, 2**32)


def critic(x, action, outcome, actions):
    return solving.ridge(x, action, outcome, actions, np.array([0]), np.array([len(action)]))[0]


@given(seeds, st.integers(2, 4), st.integers(1, 40))
def test_the_critic_is_ridge_regression(seed, actions, rows):
    random = np.random.default_rng(seed)
    x, action, y = (
        random.normal(size=(3, rows)),
        random.integers(actions, size=rows),
        random.normal(size=rows),
    )
    f = np.vstack([x, *(x * (action == k) for k in range(1, actions))])
    expected = np.linalg.solve(np.eye(len(f)) + f @ f.T, f @ y)
    assert critic(x, action, y, actions).ravel() == pytest.approx(expected, abs=1e-10)


def test_the_ridge_survives_beside_a_unix_time():
    time = 1_700_000_000
    mu = critic(np.array([[1.0], [time]]), np.array([1]), np.array([3.0]), 2)
    exact = [float(Fraction(3 * term, 3 + 2 * time**2)) for term in (1, time) * 2]
    assert mu.ravel() == pytest.approx(exact, rel=1e-9, abs=1e-15)


@given(seeds)
def test_the_objective_and_its_curvature_match_plain_numpy(seed):
    random = np.random.default_rng(seed)
    advantage, g, theta = (
        random.normal(size=(2, 700)),
        random.normal(size=(2, 700)),
        random.normal(size=4),
    )
    value, curvature = objective(advantage, g, 0.03, theta)
    assert value == pytest.approx(-loss(theta, advantage, g, 0.03)[0], abs=1e-12)
    numeric = optimize.approx_fprime(theta, lambda at: loss(at, advantage, g, 0.03)[1])
    assert curvature == pytest.approx(numeric, abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_the_actor_is_never_worse_than_many_scipy_starts(seed):
    assert shortfalls(seed, starts=30)[0] < 1e-8


@given(seeds)
def test_no_start_beats_a_certified_maximum(seed):
    random = np.random.default_rng(seed)
    advantage, g, _ = hard_objective(random)
    for penalty in 10.0 ** np.arange(-3, 3, 0.25):
        theta, certified = actor.best_policy(advantage, g, penalty)
        if certified:
            break
    assert certified
    for start in random.normal(0, 4, (5, theta.size)):
        rival = optimize.minimize(loss, start, (advantage, g, penalty), jac=True).fun
        assert loss(theta.ravel(), advantage, g, penalty)[0] <= rival + 1e-10


def test_the_bounds_behind_the_certificate_hold():
    z, step = np.linspace(0, 20, 201)[:, None], np.linspace(-60, 60, 2400)
    p = special.expit(z)
    assert (p * (1 - p) * (2 * p - 1)).max() < actor.BEND_OF_TWO
    above_tangent = special.expit(z + step) - p - p * (1 - p) * step
    assert (above_tangent <= actor.BEND_BEYOND * p * (1 - p) ** 2 * step**2 / 2 + 1e-15).all()

    random, one = np.random.default_rng(0), np.ones((1, 1))
    for treatments in random.integers(2, 6, 3000):
        gains = random.integers(2, size=treatments + 1).astype(float)
        logits = random.normal(0, 2, treatments)
        curvature = objective((gains[1:] - gains[0])[:, None], one, 0.0, logits)[1]
        assert -np.linalg.eigvalsh(curvature)[0] < actor.BEND_OF_MANY


def test_peaks_sought_on_a_sample_are_climbed_on_all_rows():
    advantage, g, penalty = hard_objective(np.random.default_rng(2))
    copies = 3 * actor.SEARCH_ROWS // g.shape[1]
    theta, certified = actor.best_policy(np.tile(advantage, copies), np.tile(g, copies), penalty)
    assert not certified
    assert theta == pytest.approx(actor.best_policy(advantage, g, penalty)[0], abs=1e-5)


def test_no_advantage_gives_the_uniform_policy():
    theta, certified = actor.best_policy(np.zeros((2, 5)), np.ones((2, 5)), 1e-4)
    assert certified
    assert not theta.any()


@pytest.mark.parametrize("unit", [1e3, 1e6, 1e9])
def test_a_term_in_huge_units_is_all_but_unpenalised(unit):
    random = np.random.default_rng(1)
    u = random.normal(size=300)
    advantage = (0.2 + 0.1 * u + random.normal(size=300))[None]
    theta, _ = actor.best_policy(advantage, np.array([u**0, unit * u]), 0.1)
    plain = np.array([u**0, u])
    modest = optimum(advantage, plain) / [1, unit]
    problem = advantage, plain * [[1], [unit]], 0.1
    assert loss(theta.ravel(), *problem)[0] <= loss(modest, *problem)[0]


@pytest.mark.parametrize("unit", [1e-6, 1e-10])
def test_a_term_in_tiny_units_keeps_its_digits(unit):
    u = np.random.default_rng(1).normal(size=300)
    advantage = 0.2 + 0.1 * u
    (theta,), _ = actor.best_policy(advantage[None], np.array([u**0, unit * u]), 0.1)
    p = special.expit(theta[0])  # The term moves no logit, so its condition has a closed form.
    assert theta[1] / unit == pytest.approx(p * (1 - p) * (advantage * u).mean() / 0.2, rel=1e-5)


def test_an_intercept_keeps_its_digits_beside_a_large_term_that_stands_in_for_it():
    g = np.array([np.ones(50), np.full(50, 1e4)])
    (theta,), _ = actor.best_policy(np.ones((1, 50)), g, 0.1)
    assert 1e4 * theta[0] / theta[1] == pytest.approx(1, rel=1e-3)  # The least ‖θ‖ for its logit.


@pytest.mark.parametrize(
    ("chances", "limits", "expected"),
    [
        ([0.3, 0.7], (0.1, 0.5), [0.5, 0.5]),
        ([0.95, 0.05], (0.1, 0.5), [0.9, 0.1]),
        ([0.02, 0.49, 0.49], (0.1, 0.8), [0.1, 0.45, 0.45]),
        ([0.9, 0.06, 0.04], (0.1, 0.5), [0.5, 0.3, 0.2]),
        ([1.0, 0.0, 0.0], (0.2, 0.8), [0.6, 0.2, 0.2]),
        ([1.0, 0.0, 0.0], (0.0, 0.5), [0.5, 0.25, 0.25]),
    ],
)
def test_clipping_by_hand(chances, limits, expected):
    chances = np.array(chances)
    native(clip_to_limits)(chances, *limits)
    assert chances == pytest.approx(expected)


@given(seeds, st.integers(3, 6), st.floats(0, 1), st.floats(0, 1))
def test_clipping_rescales_the_actions_that_are_free(seed, actions, low, high):
    raw = special.softmax(np.random.default_rng(seed).normal(0, 4, actions))
    limits = 0.99 * low / actions, (1.01 + high * (actions - 1.01)) / actions
    shift = optimize.brentq(lambda s: np.clip(raw * np.exp(s), *limits).sum() - 1, -99, 99)
    clipped = raw.copy()
    native(clip_to_limits)(clipped, *limits)
    assert clipped == pytest.approx(np.clip(raw * np.exp(shift), *limits), abs=1e-9)


def test_actions_are_drawn_by_their_chances():
    drawn = [draw_action(np.array([0.2, 0.5, 0.3]), (n + 0.5) / 100) for n in range(100)]
    assert np.bincount(drawn).tolist() == [20, 50, 30]


def test_kernels_compile_where_nothing_can_be_written(tmp_path):
    shutil.copytree(ROOT / "jitai_dash", tmp_path / "jitai_dash", ignore=lambda *_: ["__pycache__"])
    # Files where the folders should be stop even root from writing.
    blocked = tmp_path / "jitai_dash/learner/kernels/__pycache__"
    blocked.touch()
    code = "from jitai_dash.learner.kernels.ridge import *\n"
    code += "from jitai_dash.learner.kernels.compiler import *; print(native(new_ridge)(1).trace())"
    environment = {**os.environ, "XDG_CACHE_HOME": str(blocked), "NUMBA_CACHE_DIR": ""}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert float(printed) == 2


def test_a_kernel_is_compiled_again_when_one_that_it_calls_has_changed(tmp_path):
    shutil.copytree(ROOT / "jitai_dash", tmp_path / "jitai_dash", ignore=lambda *_: ["__pycache__"])
    folder, printed = tmp_path / "jitai_dash/learner/kernels", []
    kernel = "from .compiler import compiled\n{}\n@compiled()\ndef {}():\n    return {}\n"
    (folder / "outer.py").write_text(kernel.format("from .inner import inner", "outer", "inner()"))
    code = "from jitai_dash.learner.kernels.outer import outer\n"
    code += "from jitai_dash.learner.kernels.compiler import native; outer = native(outer)\n"
    code += "print(outer(), len(outer.stats.cache_hits))"
    for value in (1, 1, 22):
        (folder / "inner.py").write_text(kernel.format("", "inner", value))
        printed.append(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).split())
    assert printed == [[b"1", b"0"], [b"1", b"1"], [b"22", b"0"]]


def test_the_remainder_of_the_expansion_is_bounded():
    p = special.expit(np.linspace(-20, 20, 4001))
    fourth = p * (1 - p) * (1 - 2 * p) * (1 - 12 * p * (1 - p))
    assert 0.99 * 6 * expansion.REMAINDER < np.abs(fourth).max() < 6 * expansion.REMAINDER


@pytest.mark.parametrize(
    ("penalty", "sign", "followed"), [(0.1, 1.0, 1), (0.3, -1.0, 1), (0.015, 1.0, 0)]
)
def test_a_long_learner_is_followed_only_where_that_is_proven(penalty, sign, followed):
    random = np.random.default_rng(5)
    x = np.vstack([np.ones(3000), random.normal(size=(2, 3000))])
    action, stops = random.integers(2, size=3000), np.arange(2000, 3001)
    outcome = action * (0.2 + 0.2 * x[1] - 0.1 * x[2]) + random.normal(size=3000)
    starts, g = 0 * stops, x[:2].copy()
    mu = solving.ridge(x, action, outcome, 2, starts, stops)
    learner = actor.Actor(x, g, sign, penalty)
    theta, _ = solve_actors(learner, (starts, stops), mu)
    for span in range(0, len(stops), 50):
        problem = sign * mu[span, 1:] @ x[:, : stops[span]], g[:, : stops[span]], penalty
        root = optimize.root(lambda at, on=problem: loss(at, *on)[1], theta[span, 0], tol=1e-13).x
        assert theta[span, 0] == pytest.approx(root, abs=1e-6)
    served = native(expansion.follow_peak)(learner, starts, stops, mu, theta)
    assert (served > 3) == followed


@pytest.mark.parametrize("seed", range(6))
def test_the_actor_is_the_same_uncompiled(seed):
    advantage, g, _ = hard_objective(np.random.default_rng(seed))
    given = actor.Actor(advantage, g, 1.0, 0.03), 0, g.shape[1]
    picks, (plain, quick) = (
        np.eye(len(advantage) + 1, len(advantage), -1),
        np.zeros((2, len(advantage), len(g))),
    )
    with np.errstate(all="ignore"):
        proven = actor.solve_actor(*given, picks, plain)
    assert proven == native(actor.solve_actor)(*given, picks, quick)
    assert plain.tolist() == quick.tolist()


def test_a_job_that_overruns_is_started_over_compiled(monkeypatch):
    advantage, g, penalty = hard_objective(np.random.default_rng(2))
    expected, asked = actor.best_policy(advantage, g, penalty)[0], []
    monkeypatch.setattr(running, "LOADED", {})
    monkeypatch.setattr(running, "LOADING", 0.02)
    monkeypatch.setattr(running, "_spent", 0.0)
    monkeypatch.setattr(running, "native", lambda kernel: asked.append(kernel) or native(kernel))
    assert actor.best_policy(advantage, g, penalty)[0] == pytest.approx(expected, abs=1e-6)
    assert asked == [actor.solve_actor]
    assert running._spent > 0.02


@pytest.mark.parametrize(("executable", "started"), [("no such program", 0), (sys.executable, 1)])
def test_a_compiler_that_fails_leaves_the_work_to_this_process(monkeypatch, executable, started):
    monkeypatch.setattr(sys, "executable", executable)
    monkeypatch.setattr(running, "__package__", "no_such_module")
    monkeypatch.setattr(running, "_compilers", [])
    monkeypatch.setattr(running, "is_kept", lambda _: False)
    running._is_being_compiled(clip_to_limits)
    assert [compiler.wait() for compiler in running._compilers] == [1] * started
    assert not running._is_being_compiled(clip_to_limits)
    assert len(running._compilers) == started


_SMALL_JOBS = """
import json, sys
from jitai_dash import simulate
from jitai_dash.learner.kernels import running
running.LOADING = 60
found = []
for actions, sampler in (2, "posterior"), (3, "posterior"), (2, "fixed"):
    study = simulate("burden", participants=2, decisions=90, actions=actions, sampler=sampler)
    for kind in "posterior", "actor-critic":
        found += study.policy(kind=kind).policies[0].theta
        found.append(study.policy_gain(kind=kind, updates="weekly").estimate)
"""


def test_small_jobs_load_no_compiler_and_give_the_same_answers():
    code = _SMALL_JOBS + "print(json.dumps([found, 'numba' in sys.modules]))"
    plain, loaded = json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT))
    native(clip_to_limits)
    exec(_SMALL_JOBS.replace("running.LOADING = 60", ""), names := {})
    assert not loaded
    assert plain == names["found"]


def test_a_kernel_that_counts_no_references_keeps_none():
    chances = np.array([0.9, 0.06, 0.04])
    before = sys.getrefcount(chances)
    native(clip_to_limits)(chances, 0.1, 0.5)
    assert sys.getrefcount(chances) == before
