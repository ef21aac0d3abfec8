"""The list of health checks, and running them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from jitai_dash.core.findings import SEVERITIES, Finding, Severity
from jitai_dash.core.snapshot import Note
from jitai_dash.monitoring import mismatch, missingness, policy, randomisation, records, sensors
from jitai_dash.monitoring.findings import Health, NotChecked
from jitai_dash.monitoring.notes import with_notes
from jitai_dash.monitoring.trial import CannotCheck, Sign, Trial

Results: TypeAlias = Literal["effects", "policy"]


@dataclass(frozen=True)
class Check:
    look: Callable[[Trial], Iterable[Sign]]
    severity: Severity
    title: str
    advice: str
    affects: tuple[Results, ...] = ("effects", "policy")
    blind_safe: bool = False
    """It reads no action, probability, outcome value or context, so it cannot tell the effect."""
    timed: bool = False
    """Its answer changes with the clock, and not only with the log."""

    @property
    def code(self) -> str:
        return self.look.__name__


_CHECKS = (
    Check(
        records.stale_data,
        "urgent",
        "Stale data",
        "Check the export or the feed. If the trial has ended, mark the study as finished.",
        blind_safe=True,
        timed=True,
    ),
    Check(
        randomisation.invalid_probability,
        "urgent",
        "Invalid probability",
        "These rows are left out of the effects. Recover the probabilities from the service that "
        "decided, and load them again.",
    ),
    Check(
        randomisation.probability_out_of_limits,
        "urgent",
        "Probability outside the limits",
        "Check that the service clips the probability before it draws, and logs the clipped value.",
    ),
    Check(
        randomisation.miscalibrated,
        "urgent",
        "Miscalibrated randomisation",
        "Effects that use these rows are biased. Check which probability the service logs, and "
        "whether anything overrides its draw.",
    ),
    Check(
        randomisation.treated_while_unavailable,
        "urgent",
        "Treatment while unavailable",
        "This may be a safety matter. Check that the service tests availability before it sends.",
    ),
    Check(
        records.conflicting_duplicate,
        "urgent",
        "Conflicting duplicates",
        "Find which rows are right, and load a corrected export in place of these.",
        blind_safe=True,
    ),
    Check(
        policy.stuck_policy,
        "urgent",
        "Stuck policy",
        "Check that the update job runs, and that outcomes reach it.",
        affects=("policy",),
    ),
    Check(
        mismatch.policy_mismatch,
        "urgent",
        "Mismatch with the learner",
        "Compare the service's features, penalty, scale and limits with the study file.",
        affects=("policy",),
    ),
    Check(
        missingness.missing_outcomes,
        "watch",
        "Missing outcomes",
        "Check that the device syncs and that the outcome export is complete.",
        blind_safe=True,
        timed=True,
    ),
    Check(
        records.missing_decisions,
        "watch",
        "Missing decisions",
        "Check whether the decisions were never made, or were lost on the way to the log.",
        blind_safe=True,
    ),
    Check(
        randomisation.unusual_dose,
        "watch",
        "Unusual dose",
        "Check the random draw, and ask whether the burden is acceptable.",
    ),
    Check(
        sensors.flat_outcome,
        "watch",
        "Flat outcome",
        "Ask whether the tracker is worn. If it was not, exclude these decisions.",
    ),
    Check(
        sensors.outcome_out_of_range,
        "watch",
        "Outcome out of range",
        "Correct the values, or list a code for no reading as missing in the study file.",
    ),
    Check(
        sensors.stuck_context,
        "watch",
        "Frozen context",
        "Check the sensor or the permission that supplies it: the policy decides on a stale value.",
    ),
    Check(
        records.silent_participant,
        "watch",
        "Silent participant",
        "Contact them. If they have left the study, resolve this with a note.",
        blind_safe=True,
        timed=True,
    ),
    Check(
        records.time_order,
        "watch",
        "Times out of order",
        "Check the phone's clock and time zone. Analyses follow the logged times.",
        blind_safe=True,
    ),
    Check(
        policy.fallback_policy,
        "watch",
        "Fallback policy",
        "Find why the learner did not answer. The sensitivity analysis shows the effect without "
        "these rows.",
        blind_safe=True,
    ),
    Check(
        randomisation.delivery_mismatch,
        "watch",
        "Delivery mismatch",
        "Check notification permissions and the push service. Effects are those of the action "
        "chosen, delivered or not.",
    ),
    Check(
        randomisation.invalid_action,
        "watch",
        "Invalid action",
        "These rows are left out of every analysis. Check what the service logs against the "
        "actions in the study file.",
    ),
    Check(
        policy.pinned_at_limit,
        "info",
        "Pinned at a limit",
        "This is normal once the policy is sure. For them the limit, not the learner, sets the "
        "dose.",
    ),
)
CHECKS = {check.code: check for check in _CHECKS}
_RANK = {code: rank for rank, code in enumerate(CHECKS)}


def check_health(trial: Trial, notes: Sequence[Note] = (), *, blinded: bool = False) -> Health:
    """Blinded, it holds nothing that can depend on the effect: notes lose their text too."""
    findings: list[Finding] = []
    not_checked, passed = [], []
    for check in _CHECKS:
        if blinded and not check.blind_safe:
            not_checked.append(NotChecked(check.code, "It could tell the effect.", check.title))
            continue
        answer = _answer(check, trial)
        if isinstance(answer, NotChecked):
            not_checked.append(answer)
        elif shown := [f for f in answer if not (blinded and f.part == missingness.BY_ACTION)]:
            findings += shown
        else:
            passed.append(check.code)
    findings = with_notes(findings, [replace(n, text="") for n in notes] if blinded else notes)
    findings.sort(key=lambda f: (not f.is_open, SEVERITIES.index(f.severity), _RANK[f.code]))
    return Health(tuple(findings), tuple(not_checked), tuple(passed), trial.moment(trial.now))


def urgent_findings(trial: Trial, notes: Sequence[Note], affects: Results) -> tuple[Finding, ...]:
    """The unresolved urgent findings that bear on some results. No other check is run."""
    findings: list[Finding] = []
    for check in _CHECKS:
        if affects in check.affects and (check.severity == "urgent" or check.timed):
            answer = _answer(check, trial)
            findings += [] if isinstance(answer, NotChecked) else answer
    return Health(tuple(with_notes(findings, notes)), (), (), None).unresolved


def bearing_on(health: Health, results: Results) -> list[Finding]:
    return [finding for finding in health.unresolved if results in CHECKS[finding.code].affects]


def _answer(check: Check, trial: Trial) -> list[Finding] | NotChecked:
    def run() -> list[Finding] | NotChecked:
        try:
            if len(trial.log) == 0:
                raise CannotCheck("The study has no rows yet.")
            signs = sorted(
                check.look(trial), key=lambda s: (s.participant is not None, s.participant)
            )
        except CannotCheck as reason:
            return NotChecked(check.code, str(reason), check.title)
        return [_finding(check, trial, sign) for sign in signs]

    return run() if check.timed else trial.log.memo((check.code, trial.withdrawals), run)


def _finding(check: Check, trial: Trial, sign: Sign) -> Finding:
    log, severity = trial.log, sign.severity or check.severity
    first = last = since = None
    marks = sign.marks
    if sign.rows is not None:
        decisions = log.decision[sign.rows]
        first, last = sign.span or (int(decisions.min()), int(decisions.max()))
        since = None if log.time is None else trial.moment(np.fmin.reduce(log.time[sign.rows]))
        if marks is None:
            marks = {"rows": len(decisions), "last": last}
    return Finding(
        code=check.code,
        severity=severity,
        participant=None if sign.participant is None else log.participants[sign.participant],
        title=check.title,
        sentence=sign.sentence,
        advice=check.advice,
        first_decision=first,
        last_decision=last,
        since=since,
        who=sign.who,
        part=sign.part,
        evidence={
            "part": sign.part,
            "severity": severity,
            "marks": {name: float(value) for name, value in (marks or {}).items()},
            "slack": float(sign.slack),
        },
    )
