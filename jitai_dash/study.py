"""Study: a study at one revision, with a method for each analysis. Each only delegates."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from importlib import import_module
from inspect import getdoc, signature
from operator import attrgetter
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, Unpack, cast

from jitai_dash.core.access import AccessError
from jitai_dash.core.account import RowFlow, account
from jitai_dash.core.analysis import Analysis, AnalysisKeys
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.features import DAYS, context
from jitai_dash.core.findings import Finding
from jitai_dash.core.keywords import (
    AnalysisKeywords,
    ExploringKeywords,
    LearnerKeywords,
    spelled_out,
)
from jitai_dash.core.learner import LearnerSettings, Limits
from jitai_dash.core.log import Log, per_log
from jitai_dash.core.moments import read_moment
from jitai_dash.core.procedure import Procedure
from jitai_dash.core.registry import ANALYSES
from jitai_dash.core.results import Result
from jitai_dash.core.section import Names
from jitai_dash.core.snapshot import Snapshot
from jitai_dash.core.spec import Spec, SpecSource
from jitai_dash.core.work import Progress
from jitai_dash.inference.band import Band, anytime_band, band_analysis
from jitai_dash.inference.effects import Effects, Estimator, estimate_effects
from jitai_dash.inference.excursions import analysed_log
from jitai_dash.inference.lags import Lags, over_lags
from jitai_dash.inference.plan import Plan, run_plan
from jitai_dash.inference.resolving import resolve
from jitai_dash.inference.result import WithFindings
from jitai_dash.inference.sensitivity import Sensitivity, sensitivity
from jitai_dash.inference.variation import Variation, by_participant, curve, subgroups
from jitai_dash.learner.actor_critic.penalty import (
    Floor,
    PenaltyPath,
    penalty_for_floor,
    penalty_path,
)
from jitai_dash.learner.actor_critic.surface import Surface, objective_surface
from jitai_dash.learner.curves import Curves, policy_curves
from jitai_dash.learner.drivers import Drivers, drivers
from jitai_dash.learner.exported import export_policy, export_prior
from jitai_dash.learner.gain import Gain, Rival, estimate_gain
from jitai_dash.learner.history import PolicyHistory, logged_history, policy_history
from jitai_dash.learner.intervals import with_intervals
from jitai_dash.learner.nulls import RESAMPLES, NullTest, Question, null_test
from jitai_dash.learner.policies import Policies, final_policies
from jitai_dash.learner.propensities import Propensities, propensities
from jitai_dash.learner.refit import Refit, recent_refits
from jitai_dash.learner.rerun import Rerun, rerun
from jitai_dash.learner.settings import settings_for
from jitai_dash.monitoring.blinding import availability_tells
from jitai_dash.monitoring.checks import Results, check_health, urgent_findings
from jitai_dash.monitoring.conduct import (
    Completeness,
    Enrolment,
    completeness,
    enrolment,
    is_long_over,
)
from jitai_dash.monitoring.dose import (
    Audit,
    AuditBy,
    Dose,
    DoseAnalysis,
    MissingByAction,
    audit,
    missing_by_action,
)
from jitai_dash.monitoring.findings import Health
from jitai_dash.monitoring.mismatch import ReplayAudit, replay_audit
from jitai_dash.monitoring.participation import Participation, participation
from jitai_dash.monitoring.roster import Measure, ParticipantDays, Roster, participant_days, roster
from jitai_dash.monitoring.timeline import Timeline, timeline
from jitai_dash.monitoring.trial import Trial
from jitai_dash.monitoring.work_list import WorkList, work_list

if TYPE_CHECKING:
    import pandas as pd

    from jitai_dash.derive.joins import Joins

T = TypeVar("T")
Found = TypeVar("Found", bound=WithFindings)
Now: TypeAlias = datetime | str | None
"""By default the wall clock for a running study, and otherwise the newest time in the log."""

_TREATMENT = attrgetter("treatment")
RESULTS_KEPT = 128
_TICK_SECONDS = 300


def _chosen(analysis: Analysis | str | None) -> Analysis:
    return analysis if isinstance(analysis, Analysis) else Analysis.of(based_on=analysis)


class _Memory:
    """The latest results. Threads that want one wait for the first; if it fails, the next tries."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, tuple[Lock, list[Any]]] = OrderedDict()
        self._lock = Lock()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            computing, found = self._kept.setdefault(key, (Lock(), []))
            self._kept.move_to_end(key)
            if len(self._kept) > RESULTS_KEPT:
                self._kept.popitem(last=False)
        with computing:
            if not found:
                found.append(compute())
        return cast(T, found[0])


@per_log
def _memory_of(log: Log) -> _Memory:
    """For results of the log alone, which a revision that only adds a note then shares."""
    return _Memory()


class Study:
    """A study at one revision. It never changes, remembers its results, and is thread-safe.

    Get one from `Store.study`, or from `Study.from_frame`.

    Example:
        >>> study = Store("trial.duckdb").study("walking")
        >>> study.effects()
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._memory, self._log_memory = _Memory(), _memory_of(snapshot.log)
        self._now: Now = None

    @classmethod
    def from_frame(
        cls,
        frame: "pd.DataFrame",
        spec: SpecSource | None = None,
        *,
        tables: Mapping[str, "pd.DataFrame"] | None = None,
    ) -> "Study":
        """Makes a study in memory, read by the same rules as a file.

        Args:
            frame: The log, with a row for each decision point.
            spec: The study file: its path, or a dictionary with its keys.
            tables: The study's other tables, by name: "participants", or any of [tables].

        Example:
            >>> Study.from_frame(pd.read_csv("log.csv", dtype=str), "study.toml")
        """
        from jitai_dash.ingest.frames import log_from_frame

        return cls(Snapshot(log_from_frame(frame, Spec.read({} if spec is None else spec), tables)))

    def joins(self) -> "Joins":
        """Says how the other tables meet the log: ids in one table only, and empty windows."""
        from jitai_dash.derive.joins import joins

        return self._of_log(joins)

    @property
    def log(self) -> Log:
        """The rows, as typed arrays in order of participant and decision."""
        return self.snapshot.log

    @property
    def spec(self) -> Spec:
        """The study file at this revision."""
        return self.log.spec

    @property
    def name(self) -> str:
        return self.snapshot.name

    @property
    def title(self) -> str:
        return self.spec.title or self.name

    @property
    def revision(self) -> int:
        return self.snapshot.revision

    @property
    def simulated(self) -> bool:
        """Whether the simulator made its rows."""
        return self.snapshot.truth is not None

    def run(self, procedure: Procedure[T]) -> T:
        """Runs an analysis that is a `Procedure`, once for each set of settings.

        A setting `now` that is None takes the study's clock.
        """
        if dict(procedure).get("now", False) is None:
            trial = self._trial(None)
            procedure = procedure.model_copy(update={"now": trial.moment(trial.clock)})

        def compute() -> T:
            log = self._log_for(*self.spec.planned.values())
            return procedure.run(replace(self.snapshot, log=log))

        return self._cached(procedure, compute, blind_safe=procedure.blind_safe)

    def require_unblinded(self) -> None:
        """Raises `AccessError` if the study is blinded."""
        if self.snapshot.blinded:
            raise AccessError(
                f'"{self.name}" is blinded, so only its blinded view and report are open. An '
                "editor can unblind it, on the Data page or with `jitai-dash unblind`."
            )

    def judged_at(self, now: Now) -> "Study":
        """The same study, whose health is judged at this moment unless a call names another.

        Example:
            >>> study.judged_at("2026-03-04 09:00").effects().findings
        """
        same = copy(self)
        same._now = now
        return same

    # Effects

    @property
    def context(self) -> Names:
        """The columns known before the decision."""
        return context(self.log)

    def analysis(self, chosen: Analysis | str | None = None) -> Analysis:
        """The complete analysis: the keys that were chosen, and the study file's for the rest.

        Example:
            >>> study.analysis(Analysis(level=0.9)).controls
        """
        return resolve(self.log, _chosen(chosen))

    @spelled_out
    def effects(
        self, analysis: Analysis | str | None = None, **settings: Unpack[AnalysisKeywords]
    ) -> Effects:
        """Estimates each action's effect against the reference, with its interval.

        What is left out comes from the study file's [effects], or from the planned analysis that
        is named; `[]` empties a list.

        Args:
            analysis: The name of a planned analysis; or several of these settings at once, such
                as another result's `analysis`.
            moderators: What the effect may vary with.
            controls: What predicts the outcome. Good controls narrow the interval.
            outcome: Another column to analyse. A distal outcome makes the analysis distal.
            outcome_type: "continuous", "binary" or "count".
            level: The confidence level.
            method: "wcls", "emee", "adaptive" or "unweighted"; or "anytime", for an interval
                that holds however often you look.
            cluster: "participant", or "row" for an interval about these participants only.
            missing: "weighted" corrects for missing outcomes, and "drop" leaves their rows out.
            where: A formula that picks the rows, such as "at_home = 1"; "" for all.
            at: Values of the moderators at which to give `contrasts`, such as `[{"day": 1}]`.
            alternative: "greater" or "less" for a one-sided `p_value`.
            lag: Take the outcome this many decisions later.
            span: How many decisions the outcome spans.
            action, actions, action_labels, probability, available: Another randomised component.
            show_controls: Add the controls' coefficients, as `control_estimates`.

        Example:
            >>> study.effects(moderators=["at_home"], level=0.9).to_frame()
        """
        result = self._result(estimate_effects, self._analysis(analysis, **settings))
        return replace(result, finished=self.snapshot.finished)

    def plan(self) -> Plan:
        """Runs every planned analysis, and adjusts the p-values within each family.

        An analysis that cannot be run has a `refusal` in the place of its `effects`.

        Example:
            >>> study.plan()["primary"].adjusted_p_value
        """
        found = self._cached("plan", lambda: run_plan(self.snapshot, self.effects))
        return found.with_findings(self.urgent_findings)

    @spelled_out
    def lagged_effects(
        self,
        most: int = 5,
        *,
        progress: Progress | None = None,
        **settings: Unpack[ExploringKeywords],
    ) -> Lags:
        """Estimates the average effect on the outcome at this decision and at each later one.

        Args:
            most: The last lag.
            progress: Called with (done, total). Raising from it cancels the work.
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing,
                where, at, alternative, lag, span, action, actions, action_labels, probability,
                available, show_controls: As for `effects`.

        Example:
            >>> study.lagged_effects(3).to_frame()
        """
        asked = self._analysis(**settings)
        return self._result(over_lags, asked, most, estimate=self.effects, progress=progress)

    def estimator(self, analysis: Analysis | str | None = None) -> Estimator:
        """Gives the rows and the terms of an analysis, from which it can be recomputed."""
        asked = self._analysis(analysis)
        return Estimator(self._log_for(asked), asked)

    @spelled_out
    def account(
        self, analysis: Analysis | str | None = None, **settings: Unpack[AnalysisKeywords]
    ) -> RowFlow:
        """Counts what becomes of every row in an analysis, whether or not it can be estimated.

        Args:
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing,
                where, at, alternative, lag, span, action, actions, action_labels, probability,
                available, show_controls: As for `effects`.

        Example:
            >>> study.account(controls=["stress"]).excluded
        """
        asked = self._analysis(analysis, **settings)
        log = analysed_log(self._log_for(asked), asked)
        return account(log, asked.features, need_probability=log.has_probabilities)

    @spelled_out
    def anytime_band(
        self, analysis: Analysis | str | None = None, **settings: Unpack[AnalysisKeywords]
    ) -> Band:
        """Follows the average effect over the trial, with an interval that holds at every look.

        Args:
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing,
                where, at, alternative, lag, span, action, actions, action_labels, probability,
                available, show_controls: As for `effects`.

        Example:
            >>> study.anytime_band().to_frame()
        """
        asked = self.analysis(band_analysis(self._analysis(analysis, **settings)))
        return self._result(anytime_band, asked, estimate=self.effects)

    @spelled_out
    def effect_curve(
        self, over: str = DAYS, *, smooth: bool = True, **settings: Unpack[ExploringKeywords]
    ) -> Variation:
        """Estimates the effect along a column of numbers.

        Args:
            over: The column; by default days in study.
            smooth: A natural cubic spline, or else a straight line.
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing,
                where, at, alternative, lag, span, action, actions, action_labels, probability,
                available, show_controls: As for `effects`.

        Example:
            >>> study.effect_curve("stress", smooth=False).test
        """
        return self._result(curve, self._analysis(**settings), over, smooth)

    @spelled_out
    def subgroup_effects(self, by: str, **settings: Unpack[ExploringKeywords]) -> Variation:
        """Estimates the effect in each subgroup.

        Args:
            by: A column. One with many different numbers is cut into thirds.
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing,
                where, at, alternative, lag, span, action, actions, action_labels, probability,
                available, show_controls: As for `effects`.

        Example:
            >>> study.subgroup_effects("at_home").to_frame()
        """
        return self._result(subgroups, self._analysis(**settings), by)

    @spelled_out
    def participant_effects(
        self, progress: Progress | None = None, **settings: Unpack[ExploringKeywords]
    ) -> Variation:
        """Estimates each participant's average effect from their own rows.

        Args:
            progress: Called with (done, total). Raising from it cancels the work.
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing,
                where, at, alternative, lag, span, action, actions, action_labels, probability,
                available, show_controls: As for `effects`.

        Example:
            >>> study.participant_effects().to_frame()
        """
        return self._result(by_participant, self._analysis(**settings), progress=progress)

    @spelled_out
    def sensitivity(
        self, progress: Progress | None = None, **settings: Unpack[ExploringKeywords]
    ) -> Sensitivity:
        """Refits without each participant and the fallback rows, and probes the missing outcomes.

        Args:
            progress: Called with (done, total). Raising from it cancels the work.
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing,
                where, at, alternative, lag, span, action, actions, action_labels, probability,
                available, show_controls: As for `effects`.

        Example:
            >>> study.sensitivity().tipping
        """
        asked = self._analysis(**settings)
        return self._result(sensitivity, asked, estimate=self.effects, progress=progress)

    # The policy

    @spelled_out
    def policy(
        self,
        *,
        intervals: bool = False,
        level: float = 0.95,
        progress: Progress | None = None,
        **settings: Unpack[LearnerKeywords],
    ) -> Policies:
        """Fits the learner to the log, and gives each one's critic and policy, or its posterior.

        Args:
            intervals: Add intervals for θ and the advantage.
            level: The confidence level.
            progress: Told (done, total). Raising from it cancels the work.
            kind: "actor-critic" or "posterior". Here and below, None keeps the study file's.
            penalty: The actor-critic's λ. A larger one keeps the policy nearer to equal chances.
            model: The posterior sampler's, as are the next four: "centred" or "per_action".
            prior_mean: One number, or one a term: the reward terms, then the policy terms.
            prior_sd: Likewise.
            noise_sd: The SD of the reward about its mean.
            smoothing: A `steepness` and an `offset`, or "none".
            updates: "step", "nightly" or "weekly". It bears on the gain, not on the final policy.
            delay_hours: How old a decision must be before an update takes it in.
            reward: The column to learn from.
            policy_features: What the chance of treatment may depend on; `[]` for nothing.
            reward_features: What the critic may use; `[]` for nothing.
            scale: "standard", "none", or a `centre` and `sd` by column.
            pooling: "participant" for a learner each, or "study" for one.
            limits: The lowest and highest probability; (0, 1) lifts the design's.
            participant: Fit only this participant's own learner.
            participants: Use only their rows.
            until: The last date that counts, in the study's time zone.
            until_decision: The last decision number that counts.

        Example:
            >>> study.policy(pooling="study", intervals=True).to_frame()
        """
        if intervals:
            found = self._of_refit(settings, with_intervals, level, progress=progress)
        else:
            found = self._of_refit(settings, final_policies)
        return replace(found, find_urgent=lambda: self.urgent_findings("policy"))

    @spelled_out
    def policy_summary(self, **settings: Unpack[LearnerKeywords]) -> str:
        """Says what the policy does, in plain words.

        Args:
            kind, penalty, model, prior_mean, prior_sd, noise_sd, smoothing, updates, delay_hours,
                reward, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> print(study.policy_summary())
        """
        curves = self._of_refit(settings, policy_curves, ())
        return str(import_module("jitai_dash.views.policy").summary(curves))

    @spelled_out
    def policy_curves(
        self, columns: Sequence[str] | None = None, **settings: Unpack[LearnerKeywords]
    ) -> Curves:
        """Gives the probability of treatment along each column, beside the logged one.

        Args:
            columns: By default, those that the policy depends on.
            kind, penalty, model, prior_mean, prior_sd, noise_sd, smoothing, updates, delay_hours,
                reward, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.policy_curves(["stress"]).to_frame()
        """
        return self._of_refit(settings, policy_curves, tuple(columns or ()))

    @spelled_out
    def policy_history(self, **settings: Unpack[LearnerKeywords]) -> PolicyHistory:
        """Gives θ and μ as the decisions came in.

        Args:
            kind, penalty, model, prior_mean, prior_sd, noise_sd, smoothing, updates, delay_hours,
                reward, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.policy_history(pooling="study").to_frame()
        """
        return self._of_refit(settings, policy_history)

    def logged_parameters(self, participant: str | None = None) -> PolicyHistory | None:
        """Gives the parameters that the trial's own learner logged, or None if it logged none.

        Args:
            participant: Only theirs.

        Example:
            >>> study.logged_parameters()
        """
        logged = self.snapshot.parameters
        if logged is None:
            return None
        return self._cached(
            (logged_history, participant), lambda: logged_history(logged, self.spec, participant)
        )

    def propensities(self, participant: str | None = None) -> Propensities:
        """Gives percentiles of the logged probabilities at each decision number.

        Args:
            participant: Only theirs.

        Example:
            >>> study.propensities().to_frame()
        """
        return self._of_log(propensities, participant)

    def probability_drivers(self, participant: str | None = None) -> Drivers:
        """Says which contexts moved the logged probability, week by week, whatever the algorithm.

        Args:
            participant: Only theirs.

        Example:
            >>> study.probability_drivers().to_frame()
        """
        return self._of_log(drivers, participant)

    def replay_audit(self, participant: str | None = None) -> ReplayAudit:
        """Replays the deployed learner, and says from when and perhaps why the log differs.

        Args:
            participant: Only their decisions.

        Example:
            >>> study.replay_audit().divergences
        """
        return self._cached(
            (replay_audit, participant), lambda: replay_audit(Trial(self.log), participant)
        )

    @spelled_out
    def what_if(self, **settings: Unpack[LearnerKeywords]) -> Rerun:
        """Refits the policy under other settings, beside the current one and the log.

        Args:
            kind, penalty, model, prior_mean, prior_sd, noise_sd, smoothing, updates, delay_hours,
                reward, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.what_if(penalty=0.02, limits=(0.1, 0.9))
        """
        current = None
        with suppress(JitaiError):
            current = self._of_refit({}, _TREATMENT)
        found = self._of_refit(settings, rerun, current, self.revision)
        return replace(found, find_urgent=lambda: self.urgent_findings("policy"))

    @spelled_out
    def policy_gain(
        self, *, level: float = 0.95, against: Rival = "log", **settings: Unpack[LearnerKeywords]
    ) -> Gain:
        """Estimates how the mean outcome would have changed, had this policy run instead.

        Args:
            against: The policy in the "log", or the "current" settings of the study file.
            level: The confidence level.
            kind, penalty, model, prior_mean, prior_sd, noise_sd, smoothing, updates, delay_hours,
                reward, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.policy_gain(pooling="study", penalty=0.02)
        """
        return self._of_refit(settings, estimate_gain, level, against)

    @spelled_out
    def penalty_path(
        self,
        *,
        level: float = 0.95,
        progress: Progress | None = None,
        **settings: Unpack[LearnerKeywords],
    ) -> PenaltyPath:
        """Gives θ, the range of probabilities and the gain, at nine penalties around this one.

        Args:
            level: The confidence level.
            progress: Told (done, total). Raising from it cancels the work.
            kind, penalty, model, prior_mean, prior_sd, noise_sd, smoothing, updates, delay_hours,
                reward, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.penalty_path(pooling="study").to_frame()
        """
        return self._of_refit(settings, penalty_path, level, progress=progress)

    @spelled_out
    def penalty_for_floor(
        self,
        floor: Limits,
        *,
        progress: Progress | None = None,
        **settings: Unpack[LearnerKeywords],
    ) -> Floor:
        """Finds the smallest penalty that keeps the probability in a range in 95% of contexts.

        Args:
            floor: The lowest and highest probability.
            progress: Told (done, total). Raising from it cancels the work.
            kind, penalty, model, prior_mean, prior_sd, noise_sd, smoothing, updates, delay_hours,
                reward, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.penalty_for_floor((0.2, 0.8)).penalty
        """
        return self._of_refit(settings, penalty_for_floor, tuple(floor), progress=progress)

    @spelled_out
    def policy_test(
        self,
        question: Question,
        *,
        feature: str | None = None,
        resamples: int = RESAMPLES,
        seed: int = 0,
        progress: Progress | None = None,
        **settings: Unpack[LearnerKeywords],
    ) -> NullTest:
        """Tests whether the policy is more than noise.

        Args:
            question: "learning" for any effect, or "personalisation" for one that varies.
            feature: Test the personalisation by this column alone.
            resamples: How many times the trial is rerun under the null.
            seed: The same seed gives the same result.
            progress: Told (done, total). Raising from it cancels the work.
            kind, penalty, model, prior_mean, prior_sd, noise_sd, smoothing, updates, delay_hours,
                reward, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.policy_test("personalisation", feature="stress", resamples=99).p_value
        """
        asked = question, feature, resamples, seed
        return self._of_refit(settings, null_test, *asked, progress=progress)

    @spelled_out
    def objective_surface(
        self, across: str | None = None, up: str | None = None, **settings: Unpack[LearnerKeywords]
    ) -> Surface:
        """Gives one learner's objective over two of its parameters.

        Args:
            across: A term of the policy; by default the first.
            up: Another; by default the next.
            kind, penalty, model, prior_mean, prior_sd, noise_sd, smoothing, updates, delay_hours,
                reward, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.objective_surface("intercept", "stress", pooling="study")
        """
        return self._of_refit(settings, objective_surface, across, up)

    @spelled_out
    def export_policy(self, **settings: Unpack[LearnerKeywords]) -> dict[str, Any]:
        """Gives one learner's policy, for `json.dump` and a live learner's `from_policy`.

        Args:
            kind, penalty, model, prior_mean, prior_sd, noise_sd, smoothing, updates, delay_hours,
                reward, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.export_policy(pooling="study")["theta"]
        """
        return self._of_refit(settings, export_policy, self.name, self.revision).model_dump(
            mode="json"
        )

    @spelled_out
    def export_prior(self, **settings: Unpack[LearnerKeywords]) -> dict[str, Any]:
        """Gives one learner's posterior as a prior: the keys of the next trial's [learner].

        Args:
            kind, penalty, model, prior_mean, prior_sd, noise_sd, smoothing, updates, delay_hours,
                reward, policy_features, reward_features, scale, pooling, limits, participant,
                participants, until, until_decision: As for `policy`.

        Example:
            >>> study.export_prior(kind="posterior", pooling="study")["prior_mean"]
        """
        return deepcopy(self._of_refit(settings, export_prior))

    # Health and participants

    @property
    def ended(self) -> bool:
        """Whether the trial is marked as finished, or its log stopped over 90 days ago."""
        return self.snapshot.finished or (not self.snapshot.running and is_long_over(self.log))

    def check(self, now: Now = None, *, blinded: bool = False) -> Health:
        """Runs every health check.

        Args:
            now: The moment to judge at, such as "2026-03-04 09:00". By default the wall clock for
                a running study, and otherwise the time of its newest row.
            blinded: Run only the checks that cannot tell the effect, as a blinded study does.

        Example:
            >>> [finding.message for finding in study.check().urgent]
        """
        trial, notes = self._trial(now), self.snapshot.notes
        blinded |= self.snapshot.blinded
        return self._cached(
            ("check", trial, blinded),
            lambda: check_health(trial, notes, blinded=blinded),
            blind_safe=blinded,
        )

    def urgent_findings(self, affects: Results = "effects", now: Now = None) -> tuple[Finding, ...]:
        """Finds the unresolved urgent findings that bear on some results.

        Args:
            affects: "effects" or "policy".
            now: As for `check`.

        Example:
            >>> assert not study.urgent_findings("effects")
        """
        trial, notes = self._trial(now), self.snapshot.notes
        return self._cached(
            ("urgent", trial, affects), lambda: urgent_findings(trial, notes, affects)
        )

    def enrolment(self, now: Now = None, *, participant: str | None = None) -> Enrolment:
        """Counts who has joined and who is active, by date. It is safe under blinding.

        Args:
            now: As for `check`.
            participant: One participant's id. By default, everyone.

        Example:
            >>> study.enrolment().active
        """
        return enrolment(self._trial(now).of(participant))

    def participation(self, now: Now = None) -> Participation:
        """Lists everyone who has enrolled, with their status. It is safe under blinding.

        Args:
            now: As for `check`. Without a clock, statuses are read as of the latest change.

        Example:
            >>> study.participation().counts["left"]
        """
        today = self._trial(now).today
        return self._cached(
            (participation, today), lambda: participation(self.snapshot, today), blind_safe=True
        )

    def work_list(self, now: Now = None) -> WorkList:
        """Lists who needs a call today, why, and since when. It is safe under blinding.

        Args:
            now: As for `check`.

        Example:
            >>> study.work_list().to_frame()
        """
        trial = self._trial(now)
        return self._cached(
            (work_list, trial),
            lambda: work_list(self.snapshot, trial, self.check(now)),
            blind_safe=True,
        )

    def completeness(self, now: Now = None) -> Completeness:
        """Counts available decisions and their outcomes, by day.

        It is safe under blinding, unless availability is derived from actions or outcomes.

        Args:
            now: As for `check`. It decides which outcomes are due.

        Example:
            >>> study.completeness().missing
        """
        trial = self._trial(now)
        safe = not availability_tells(self.spec)
        return self._cached(("completeness", trial), lambda: completeness(trial), blind_safe=safe)

    def missing_by_action(self, now: Now = None) -> MissingByAction:
        """Counts the outcomes that are due, and missing, after each action.

        Args:
            now: As for `check`.

        Example:
            >>> study.missing_by_action().to_frame()
        """
        self.require_unblinded()
        return missing_by_action(self._trial(now))

    def dose(self, participant: str | None = None) -> Dose:
        """Counts the treatments given, and expected from the probabilities, by day.

        Args:
            participant: One participant's id. By default, the average over everyone.

        Example:
            >>> study.dose().mean
        """
        return self.run(DoseAnalysis.of(participant=participant))

    def audit(self, participant: str | None = None, *, by: AuditBy = "probability") -> Audit:
        """Compares how often each action was chosen with its logged probability.

        Args:
            participant: One participant's id. By default, everyone.
            by: Group the decisions by "probability" or by "time".

        Example:
            >>> study.audit(by="time").to_frame()
        """
        return self._cached(
            ("audit", participant, by), lambda: audit(Trial(self.log).of(participant), by)
        )

    def roster(self, now: Now = None) -> Roster:
        """Lists the participants, with their dose, availability, missing outcomes and findings.

        Args:
            now: As for `check`.

        Example:
            >>> study.roster().to_frame().nlargest(5, "dose_7")
        """
        trial = self._trial(now)
        return self._cached(("roster", trial), lambda: roster(trial, self.check(now)))

    def participant_days(self, measure: Measure, participants: Sequence[str]) -> ParticipantDays:
        """Averages one measure over each day of some participants, as the heat map shows it.

        Args:
            measure: "treated", "probability", "available", "missing", "outcome" or "decisions".
            participants: Their ids.

        Example:
            >>> study.participant_days("available", study.log.participants).to_frame()
        """
        self.require_unblinded()
        return participant_days(self._trial(None), measure, participants)

    def timeline(
        self,
        participant: str,
        *,
        context: str | None = None,
        start: int | None = None,
        replay: bool = False,
    ) -> Timeline:
        """Lists up to 400 of one participant's decisions.

        Args:
            participant: Their id.
            context: A column to show beside each decision.
            start: The number of the first decision. By default, their latest are shown.
            replay: Add the probability that the deployed learner should have logged.

        Example:
            >>> study.timeline("P001", context="stress").to_frame()
        """
        self.require_unblinded()
        return timeline(self._trial(None), participant, context, start, replay=replay)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., Result]:
            """A registered analysis, as a method whose keywords are its settings."""
            if name not in ANALYSES:
                raise AttributeError(f"'Study' object has no attribute {name!r}")
            procedure = ANALYSES[name].procedure

            def method(**settings: object) -> Result:
                return self.run(procedure.of(**settings))

            fields = procedure.model_fields.items()
            lines = [f"    {key}: {field.description}" for key, field in fields]
            method.__doc__ = "\n".join([getdoc(procedure), "", "Args:", *lines])
            method.__name__, method.__signature__ = name, signature(procedure)
            return method

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *ANALYSES]

    def __repr__(self) -> str:
        return f"<Study {self.name!r}: {len(self.log):,} rows at revision {self.revision}>"

    def _cached(
        self, settings: Hashable, compute: Callable[[], T], *, blind_safe: bool = False
    ) -> T:
        """Computes a result once for its settings, which identify it since the data never change.

        A new analysis passes through here, and so is closed on a blinded study by default.
        """
        if not blind_safe:
            self.require_unblinded()
        return self._memory.get(settings, compute)

    def _of_log(self, run: Callable[..., T], *args: Hashable) -> T:
        return self._cached((run, *args), lambda: run(self.log, *args))

    def _result(self, run: Callable[..., Found], asked: Analysis, *args: Any, **how: Any) -> Found:
        """A remembered result, with the findings as they stand. `how` does not change it."""
        self.require_unblinded()
        log = self._log_for(asked)
        found = self._log_memory.get((run, asked, args), lambda: run(log, asked, *args, **how))
        return replace(found, find_urgent=self.urgent_findings)

    def _log_for(self, *analyses: AnalysisKeys) -> Log:
        """The log, able to work out the analyses' `where` even if it derives no column."""
        if self.log.derived or not any(each.where for each in analyses):
            return self.log
        return self._with_formulas

    @cached_property
    def _with_formulas(self) -> Log:
        from jitai_dash.derive.columns import DerivedColumns

        return replace(self.log, derived=DerivedColumns(self.log, {}))

    def _analysis(self, analysis: Analysis | str | None = None, **keywords: Any) -> Analysis:
        """The complete analysis, with the keywords of a method laid over it."""
        self.require_unblinded()
        return self.analysis(_chosen(analysis).changed(**keywords))

    def _of_refit(
        self, keywords: Mapping[str, Any], analysis: Callable[..., T], *args: Hashable, **how: Any
    ) -> T:
        """Analyses the refit that a method's keywords ask for. `how` does not change the result."""
        at = settings_for(self.spec, keywords, None if self.snapshot.blinded else self.log)
        return self._cached((analysis, at, args), lambda: analysis(self._refits(at), *args, **how))

    @cached_property
    def _refits(self) -> Callable[[LearnerSettings], Refit]:
        return recent_refits(self.log)

    def _trial(self, now: Now) -> Trial:
        snapshot, clock, now = self.snapshot, None, self._now if now is None else now
        running = snapshot.running if now is None else not snapshot.finished
        if now is not None:
            clock = read_moment(now, self.spec.design.time_zone).timestamp()
        elif running:
            # The clock moves in ticks, so that open pages can share results between them.
            clock = time.time() // _TICK_SECONDS * _TICK_SECONDS
            if self.simulated:  # played live, it runs ahead of the clock
                clock = max(clock, Trial(self.log).newest or clock)
        trial = Trial(self.log, clock, running, snapshot.changes, snapshot.statuses)
        return self._cached(("trial", clock, running), lambda: trial, blind_safe=True)
