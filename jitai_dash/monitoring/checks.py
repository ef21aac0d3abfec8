"""The list of health checks, and running them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from jitai_dash.core.components import component_log, planned_components
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.finding_text import HEADINGS, NOT_CHECKED
from jitai_dash.core.findings import SEVERITIES, Finding, Severity
from jitai_dash.core.labels import column_name
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.snapshot import Change, Note, StatusEntry
from jitai_dash.core.work import run_all
from jitai_dash.monitoring import (
    balance,
    mismatch,
    missingness,
    policy,
    randomisation,
    records,
    sensors,
)
from jitai_dash.monitoring.blinding import availability_tells
from jitai_dash.monitoring.findings import Health, NotChecked
from jitai_dash.monitoring.notes import as_finding, with_notes
from jitai_dash.monitoring.trial import CannotCheck, Signal, Trial

Results: TypeAlias = Literal["effects", "policy"]
Answer: TypeAlias = list[tuple[Finding, Signal]] | NotChecked

_ROWS_FOR_THREADS = 200_000


@dataclass(frozen=True)
class Check:
    look: Callable[[Trial], Iterable[Signal]]
    severity: Severity
    """The gravest that its findings can be."""
    affects: tuple[Results, ...] = ("effects", "policy")
    blind_safe: bool = False
    """It reads no action, probability, outcome value or context, so it cannot tell the effect."""
    counts_available: bool = False
    """It is not blind-safe after all where availability is derived from actions or outcomes."""
    timed: bool = False
    """Its answer changes with the clock, and not only with the log."""
    by_status: bool = False
    """Its answer changes with who is paused or has left."""
    each_component: bool = False
    """It is also run on every other randomised component that the plan analyses."""

    @property
    def code(self) -> str:
        return self.look.__name__

    @property
    def title(self) -> str:
        return HEADINGS[self.code].title


_CHECKS = (
    Check(records.stale_data, "urgent", blind_safe=True, timed=True),
    Check(randomisation.invalid_probability, "urgent", each_component=True),
    Check(randomisation.probability_out_of_limits, "urgent"),
    Check(balance.miscalibrated, "urgent", each_component=True),
    Check(balance.imbalance, "urgent", each_component=True),
    Check(randomisation.treated_while_unavailable, "urgent", each_component=True),
    Check(records.conflicting_duplicate, "urgent", blind_safe=True),
    Check(records.repeated_decision, "urgent", blind_safe=True),
    Check(sensors.constant_outcome, "urgent", by_status=True),
    Check(policy.stuck_policy, "urgent", affects=("policy",)),
    Check(mismatch.policy_mismatch, "urgent", affects=("policy",)),
    Check(
        missingness.missing_outcomes, "urgent", blind_safe=True, counts_available=True, timed=True
    ),
    Check(
        missingness.low_availability,
        "urgent",
        blind_safe=True,
        counts_available=True,
        by_status=True,
    ),
    Check(records.stopped_together, "urgent", blind_safe=True, timed=True),
    Check(records.missing_decisions, "watch", blind_safe=True, by_status=True),
    Check(
        records.randomised_while_away,
        "watch",
        blind_safe=True,
        counts_available=True,
        by_status=True,
    ),
    Check(randomisation.unusual_dose, "watch"),
    Check(sensors.flat_outcome, "watch", by_status=True),
    Check(sensors.outcome_out_of_range, "watch"),
    Check(sensors.stuck_context, "watch", by_status=True),
    Check(sensors.missing_context, "watch", by_status=True),
    Check(records.silent_participant, "watch", blind_safe=True, timed=True),
    Check(records.time_order, "watch", blind_safe=True),
    Check(records.future_time, "watch", blind_safe=True, timed=True),
    Check(records.stuck_day, "watch", blind_safe=True),
    Check(policy.fallback_policy, "watch", blind_safe=True),
    Check(randomisation.delivery_mismatch, "watch"),
    Check(randomisation.invalid_action, "watch", each_component=True),
    Check(policy.pinned_at_limit, "info"),
)
CHECKS = {check.code: check for check in _CHECKS}


def check_health(
    trial: Trial,
    notes: Sequence[Note] = (),
    *,
    blinded: bool = False,
    checks: Sequence[Check] = _CHECKS,
) -> Health:
    """Runs the checks. Blinded, the result holds nothing that can depend on the effect."""
    found, not_checked, passed, withdrawals = [], [], [], trial.withdrawals
    tells = blinded and availability_tells(trial.log.spec)

    def run(check: Check) -> Answer:
        if blinded and (not check.blind_safe or (check.counts_available and tells)):
            return NotChecked(check.code, NOT_CHECKED["blinded"], check.title)
        if check.timed:
            return _answer(check, trial)
        statuses = trial.statuses if check.by_status else ()
        return _untimed_answer(trial.log, check, withdrawals, statuses)

    answers = run_all(run, checks, threads=2 if len(trial.log) >= _ROWS_FOR_THREADS else 1)
    for check, answer in zip(checks, answers, strict=True):
        others = _of_components(trial.log, check) if check.each_component and not blinded else []
        not_checked += [each for each in others if isinstance(each, NotChecked)]
        found += [pair for each in others if not isinstance(each, NotChecked) for pair in each]
        if isinstance(answer, NotChecked):
            not_checked.append(answer)
        elif shown := [a for a in answer if not (blinded and a[0].kind == "missing_by_action")]:
            found += shown
        elif not any(others):
            passed.append(check.code)
    findings = with_notes(trial, found, [replace(n, text="") for n in notes] if blinded else notes)
    findings.sort(key=lambda f: (not f.is_open, SEVERITIES.index(f.severity)))
    return Health(tuple(findings), tuple(not_checked), tuple(passed), trial.moment(trial.now))


def urgent_findings(trial: Trial, notes: Sequence[Note], affects: Results) -> tuple[Finding, ...]:
    """The unresolved urgent findings that bear on some results. No other check is run."""
    checks = [each for each in _CHECKS if each.severity == "urgent" and affects in each.affects]
    found = check_health(trial, notes, checks=checks).unresolved
    return tuple(each for each in found if affects == "effects" or each.component is None)


@per_log
def _untimed_answer(
    log: Log, check: Check, withdrawals: tuple[Change, ...], statuses: tuple[StatusEntry, ...]
) -> Answer:
    return _answer(check, Trial(log, changes=withdrawals, statuses=statuses))


@per_log
def _of_components(log: Log, check: Check) -> list[Answer]:
    answers: list[Answer] = []
    for component in planned_components(log.spec) if len(log) else ():
        if check.code == "treated_while_unavailable" and component.available is False:
            continue
        name = component.action or ""
        try:
            answer = _answer(check, Trial(component_log(log, component)), name)
        except JitaiError as refusal:
            answer = NotChecked(check.code, str(refusal), check.title)
        if isinstance(answer, NotChecked):
            answer = replace(answer, title=f"{check.title} ({column_name(log.spec, name)})")
        answers.append(answer)
    return answers


def _answer(check: Check, trial: Trial, component: str | None = None) -> Answer:
    try:
        if len(trial.log) == 0:
            raise CannotCheck("no_rows")
        signals = sorted(
            check.look(trial), key=lambda s: (s.participant is not None, s.participant)
        )
    except CannotCheck as lack:
        return NotChecked(check.code, " ".join(NOT_CHECKED[why] for why in lack.args), check.title)
    except JitaiError as refusal:
        return NotChecked(check.code, str(refusal), check.title)
    if component:
        signals = [
            replace(each, component=component, part=f"{component} {each.part}".strip())
            for each in signals
        ]
    return [(as_finding(trial, check.code, check.severity, each), each) for each in signals]
