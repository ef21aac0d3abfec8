"""Measures the posterior sampler's figures in docs/validation.md.

python -m benchmarks.posterior_checks [audit|tests|gain|speed]... [--repetitions R] [--seed S]
"""

import time

import numpy as np
from scipy import special, stats

from benchmarks.policy_checks import main
from jitai_dash.core.arrays import Categories
from jitai_dash.core.log import Log
from jitai_dash.learner.gain import folds, followed
from jitai_dash.learner.replay import replay
from jitai_dash.learner.settings import settings_for
from jitai_dash.learner.training import select
from jitai_dash.monitoring.mismatch import policy_mismatch
from jitai_dash.monitoring.trial import Trial
from tests.learner.service import A_MONDAY, FAULTS, Service

AUDITED = [
    Service("nightly"),
    Service("nightly", 12, smoothed=False),
    Service("weekly", 12),
    Service("nightly", 12, "participant", participants=2),
    Service("weekly", 0, "participant", participants=2, smoothed=False),
    Service("step", 30, "participant", participants=2),
    Service("step", participants=4),
]
TESTED = [
    Service("nightly", 12),
    Service("weekly", smoothed=False, rough=True),
    Service("nightly", 12, "participant", rough=True),
    Service("step", 0, "participant", participants=1, days=100, smoothed=False),
]


def check_audit(seeds):
    print(f"| trial | healthy, flagged | {' | '.join(FAULTS)} |\n" + "|---" * 7 + "|")
    for service in AUDITED:
        cells = []
        for fault in (None, *FAULTS):
            trials = (Trial(service.run(seed, fault)[0].log) for seed in seeds)
            signals = [next(policy_mismatch(trial), None) for trial in trials]
            found = np.mean([signal is not None for signal in signals])
            named = np.mean([bool(signal) and signal.facts["cause"] == fault for signal in signals])
            cells.append(f"{found:.0%}" + f", {named:.0%}" * bool(fault))
        print(f"| {service} | {' | '.join(cells)} |", flush=True)


def check_tests(seeds):
    def alarms(service, question, effect, seeds):
        tests = (
            service.run(seed, effect=effect)[0].policy_test(question, resamples=19, seed=seed)
            for seed in seeds
        )
        return np.mean([test.p_value <= 0.05 for test in tests])

    print("| trial | learning, no effect | personalisation, constant effect | power of each |")
    print("|---|---|---|---|")
    for service in TESTED:
        rates = [
            alarms(service, "learning", (0, 0), seeds),
            alarms(service, "personalisation", (0.3, 0), seeds),
            alarms(service, "learning", (0.1, -0.3), seeds[:50]),
            alarms(service, "personalisation", (0.1, -0.3), seeds[:50]),
        ]
        print("| {} | {:.3f} | {:.3f} | {:.2f}, {:.2f} |".format(service, *rates), flush=True)


def check_gain(seeds):
    """The gain of weekly updates under a tight prior. The truth is that on the scored rows."""
    changes = {"updates": "weekly", "prior_sd": 0.1}
    for service in TESTED:
        covered = []
        for study, _ in (service.run(seed, effect=(0.1, -0.3)) for seed in seeds):
            log, settings = study.log, settings_for(study.spec, changes)
            training = select(log, settings)
            rows = np.concatenate([block.scored for block in folds(training, settings)])
            shift = (followed(training, settings, rows) - log.probabilities[rows])[:, 1]
            gain = study.policy_gain(against="current", **changes)
            truth = np.mean(shift * (0.1 - 0.3 * log.columns["u"][rows]))
            covered.append(gain.lower <= truth <= gain.upper)
        print(f"| {service} | {np.mean(covered):.3f} |", flush=True)


def check_speed(_):
    """A million smoothed decisions of 1,000 participants, in CPU time."""
    random, size = np.random.default_rng(0), 1_000_000
    who, slot = np.divmod(np.arange(size), 1000)
    replay(Service().run(0)[0].log)
    began = time.process_time()
    for mean in np.linspace(-1, 1, 20):
        stats.norm.expect(lambda at: special.expit(5 * at - 0.7), loc=mean, scale=0.3)
    peer = (time.process_time() - began) / 20
    for service in (Service("nightly", 12), Service("step", 0, "participant")):
        log = Log.build(
            service.spec,
            participant=Categories(who, tuple(map(str, range(1000)))),
            decision=slot + 1,
            time=A_MONDAY + slot * 43_200.0 + who,
            action=random.integers(2, size=size),
            outcome=random.normal(size=size),
            logged_probability=random.uniform(0.2, 0.8, size),
            columns={"u": random.normal(size=size), "v": random.normal(size=size)},
        )
        began = time.process_time()
        replay(log)
        took = time.process_time() - began
        print(
            f"{service.pooling}, {service.updates}: {took:.2f} s, {peer * size / took:,.0f} times"
        )
    print(f"as fast as scipy.stats.norm.expect, at {1000 * peer:.1f} ms a decision.")


CHECKS = {
    "audit": (check_audit, 40),
    "tests": (check_tests, 400),
    "gain": (check_gain, 200),
    "speed": (check_speed, 1),
}


if __name__ == "__main__":
    main(CHECKS, __doc__)
