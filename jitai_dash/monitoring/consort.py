"""The flow of participants from enrolment to analysis, as a CONSORT diagram has it."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from jitai_dash.core.account import account
from jitai_dash.core.analysis import Analysis
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.log import Log
from jitai_dash.core.results import Result, Row
from jitai_dash.core.snapshot import ParticipantStatus, Snapshot
from jitai_dash.inference.excursions import analysed_log
from jitai_dash.inference.resolving import resolve
from jitai_dash.monitoring.blinding import Telling, availability_tells
from jitai_dash.monitoring.cohort import CohortAnalysis, tally
from jitai_dash.monitoring.participation import Participation, Person
from jitai_dash.monitoring.trial import Trial


@dataclass(frozen=True)
class Statuses:
    """Some people, by their status."""

    counts: dict[ParticipantStatus, int]
    reasons: dict[str, int]
    """Of those who left. A blank one is none given."""

    @property
    def total(self) -> int:
        return sum(self.counts.values())


@dataclass(frozen=True)
class Consort(Result):
    """Everyone who enrolled has withdrawn, has not started, or has started."""

    enrolled: int
    withdrawn: int
    """Their data were erased, so they are neither in `not_started` nor in `started`."""
    withdrawn_before_starting: int
    not_started: Statuses
    started: Statuses
    """Those with a logged decision point."""
    excluded: int
    """An investigator has excluded all their rows."""
    without_outcome: int
    with_outcome: int
    """They have the study's outcome at an available decision point; or at any, where availability
    could tell the effect."""
    analysed: int | None
    """In the primary analysis. It reads actions and context, so None for a blinded reader."""
    running: bool

    @property
    def left(self) -> int:
        return sum(each.counts.get("left", 0) for each in (self.started, self.not_started))

    def rows(self) -> list[Row]:
        rows = [{"stage": key, "count": getattr(self, key)} for key in ("enrolled", "withdrawn")]
        for stage, group in (("not_started", self.not_started), ("started", self.started)):
            rows.append({"stage": stage, "count": group.total})
            rows += [{"stage": stage, "status": k, "count": n} for k, n in group.counts.items()]
            left = {"stage": stage, "status": "left"}
            rows += [left | {"reason": k, "count": n} for k, n in group.reasons.items()]
        last = ("excluded", "without_outcome", "with_outcome", "analysed")
        return rows + [{"stage": key, "count": getattr(self, key)} for key in last]


class ConsortAnalysis(CohortAnalysis[Consort]):
    """The flow of participants from enrolment to analysis, with those who left and why."""

    blinded: bool = Field(False, description="Leave out the number analysed.")

    def run(self, snapshot: Snapshot) -> Consort:
        log, cohort, trial = snapshot.log, self.cohort(snapshot), Trial(snapshot.log)
        blinded, named = self.blinded or snapshot.blinded, log.spec.participants.reason
        withheld = bool(blinded and named and Telling(log.spec).column(named))
        started = [each for each in cohort.people if each.decisions]
        waiting = [each for each in cohort.people if not each.decisions]
        followed = int(trial.followed.sum())
        among = trial.trusted if availability_tells(log.spec) else trial.available
        seen = int(np.count_nonzero(trial.count(among & ~np.isnan(log.outcome))))
        return Consort(
            enrolled=len(cohort.people) + cohort.withdrawn,
            withdrawn=cohort.withdrawn,
            withdrawn_before_starting=cohort.withdrawn_without_rows,
            not_started=_statuses(waiting, cohort, withheld),
            started=_statuses(started, cohort, withheld),
            excluded=len(started) - followed,
            without_outcome=followed - seen,
            with_outcome=seen,
            analysed=None if blinded else _analysed(log),
            running=not snapshot.finished and (snapshot.running or self.now is not None),
        )


def _statuses(people: Sequence[Person], cohort: Participation, withheld: bool) -> Statuses:
    spans = [each.span_on(cohort.today) for each in people]
    reasons = [span.reason for span in spans if span and span.status == "left" and not withheld]
    return Statuses(
        dict(Counter[ParticipantStatus](span.status if span else "active" for span in spans)),
        tally(reasons, (each.participant for each in cohort.people)),
    )


def _analysed(log: Log) -> int | None:
    """None where the primary analysis is refused, which its own result says."""
    with suppress(JitaiError):
        primary = resolve(log, Analysis())
        own = analysed_log(log, primary)
        used = account(own, primary.features, need_probability=own.has_probabilities).used
        return int(np.count_nonzero(np.bincount(own.participant.codes[used])))
    return None
