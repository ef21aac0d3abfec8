"""What a study can be asked about treatment effects."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import TypeVar

from jitai_dash.core.account import RowFlow, account
from jitai_dash.core.analysis import Analysis, Cluster, Method, Missing
from jitai_dash.core.features import DAYS, context
from jitai_dash.core.section import Names, OutcomeType
from jitai_dash.core.work import Progress
from jitai_dash.inference.band import Band, anytime_band, band_analysis
from jitai_dash.inference.effects import Effects, estimate_effects
from jitai_dash.inference.resolving import analysed_log, is_primary, resolve
from jitai_dash.inference.result import AnalysisResult
from jitai_dash.inference.sensitivity import Sensitivity, sensitivity
from jitai_dash.inference.variation import Variation, by_participant, curve, subgroups
from jitai_dash.study.health import HealthAnalyses

Found = TypeVar("Found", bound=AnalysisResult)


class EffectAnalyses(HealthAnalyses):
    @property
    def context(self) -> Names:
        """The columns known before the decision."""
        return context(self.log)

    def analysis(self, chosen: Analysis | None = None) -> Analysis:
        """The complete analysis: the keys that were chosen, and the study file's for the rest.

        Example:
            >>> study.analysis(Analysis(level=0.9)).controls
        """
        return resolve(self.log, chosen or Analysis())

    def is_primary(self, analysis: Analysis | None = None) -> bool:
        """Whether an analysis amounts to the study file's.

        Example:
            >>> study.is_primary(Analysis(level=0.9))
        """
        return is_primary(self.log, self.analysis(analysis))

    def effects(
        self,
        analysis: Analysis | None = None,
        *,
        moderators: Sequence[str] | None = None,
        controls: Sequence[str] | None = None,
        outcome: str | None = None,
        outcome_type: OutcomeType | None = None,
        level: float | None = None,
        method: Method | None = None,
        cluster: Cluster | None = None,
        missing: Missing | None = None,
    ) -> Effects:
        """Estimates each action's effect against the reference, with its interval.

        What is left out comes from the study file's [effects]; `[]` empties a list.

        Args:
            analysis: Several of these settings at once, such as another result's `analysis`.
            moderators: What the effect may vary with.
            controls: What predicts the outcome. Good controls narrow the interval.
            outcome: Another column to analyse.
            outcome_type: "continuous", "binary" or "count".
            level: The confidence level.
            method: "wcls", "emee", "adaptive" or "unweighted"; or "anytime", for an interval
                that holds however often you look.
            cluster: "participant", or "row" for an interval about these participants only.
            missing: "weighted" corrects for missing outcomes, and "drop" leaves their rows out.

        Example:
            >>> study.effects(moderators=["at_home"], level=0.9).to_frame()
        """
        asked = self._analysis(
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing
        )
        result = self._result(("effects", asked), lambda: estimate_effects(self.log, asked))
        return replace(result, finished=self.snapshot.finished)

    def account(
        self,
        analysis: Analysis | None = None,
        *,
        moderators: Sequence[str] | None = None,
        controls: Sequence[str] | None = None,
        outcome: str | None = None,
        outcome_type: OutcomeType | None = None,
        level: float | None = None,
        method: Method | None = None,
        cluster: Cluster | None = None,
        missing: Missing | None = None,
    ) -> RowFlow:
        """Counts what becomes of every row in an analysis, whether or not it can be estimated.

        Args:
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing:
                As for `effects`.

        Example:
            >>> study.account(controls=["stress"]).excluded
        """
        asked = self._analysis(
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing
        )
        log = analysed_log(self.log, asked)
        return account(log, asked.features, need_probability=log.has_probabilities)

    def anytime_band(
        self,
        analysis: Analysis | None = None,
        *,
        moderators: Sequence[str] | None = None,
        controls: Sequence[str] | None = None,
        outcome: str | None = None,
        outcome_type: OutcomeType | None = None,
        level: float | None = None,
        method: Method | None = None,
        cluster: Cluster | None = None,
        missing: Missing | None = None,
    ) -> Band:
        """Follows the average effect over the trial, with an interval that holds at every look.

        Args:
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing:
                As for `effects`.

        Example:
            >>> study.anytime_band().to_frame()
        """
        asked = self._analysis(
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing
        )
        last = self.effects(band_analysis(asked))
        return self._result(("band", last.analysis), lambda: anytime_band(self.log, last))

    def effect_curve(
        self,
        over: str = DAYS,
        *,
        smooth: bool = True,
        analysis: Analysis | None = None,
        moderators: Sequence[str] | None = None,
        controls: Sequence[str] | None = None,
        outcome: str | None = None,
        outcome_type: OutcomeType | None = None,
        level: float | None = None,
        method: Method | None = None,
        cluster: Cluster | None = None,
        missing: Missing | None = None,
    ) -> Variation:
        """Estimates the effect along a column of numbers.

        Args:
            over: The column; by default days in study.
            smooth: A natural cubic spline, or else a straight line.
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing:
                As for `effects`.

        Example:
            >>> study.effect_curve("stress", smooth=False).test
        """
        asked = self._analysis(
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing
        )
        return self._result(
            ("curve", asked, over, smooth), lambda: curve(self.log, asked, over, smooth=smooth)
        )

    def subgroup_effects(
        self,
        by: str,
        *,
        analysis: Analysis | None = None,
        moderators: Sequence[str] | None = None,
        controls: Sequence[str] | None = None,
        outcome: str | None = None,
        outcome_type: OutcomeType | None = None,
        level: float | None = None,
        method: Method | None = None,
        cluster: Cluster | None = None,
        missing: Missing | None = None,
    ) -> Variation:
        """Estimates the effect in each subgroup.

        Args:
            by: A column. One with many different numbers is cut into thirds.
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing:
                As for `effects`.

        Example:
            >>> study.subgroup_effects("at_home").to_frame()
        """
        asked = self._analysis(
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing
        )
        return self._result(("subgroups", asked, by), lambda: subgroups(self.log, asked, by))

    def participant_effects(
        self,
        progress: Progress | None = None,
        *,
        analysis: Analysis | None = None,
        moderators: Sequence[str] | None = None,
        controls: Sequence[str] | None = None,
        outcome: str | None = None,
        outcome_type: OutcomeType | None = None,
        level: float | None = None,
        method: Method | None = None,
        cluster: Cluster | None = None,
        missing: Missing | None = None,
    ) -> Variation:
        """Estimates each participant's average effect from their own rows.

        Args:
            progress: Called with (done, total). Raising from it cancels the work.
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing:
                As for `effects`.

        Example:
            >>> study.participant_effects().to_frame()
        """
        asked = self._analysis(
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing
        )
        return self._result(
            ("participants", asked), lambda: by_participant(self.log, asked, progress)
        )

    def sensitivity(
        self,
        progress: Progress | None = None,
        *,
        analysis: Analysis | None = None,
        moderators: Sequence[str] | None = None,
        controls: Sequence[str] | None = None,
        outcome: str | None = None,
        outcome_type: OutcomeType | None = None,
        level: float | None = None,
        method: Method | None = None,
        cluster: Cluster | None = None,
        missing: Missing | None = None,
    ) -> Sensitivity:
        """Refits without each participant and the fallback rows, and probes the missing outcomes.

        Args:
            progress: Called with (done, total). Raising from it cancels the work.
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing:
                As for `effects`.

        Example:
            >>> study.sensitivity().tipping
        """
        asked = self._analysis(
            analysis, moderators, controls, outcome, outcome_type, level, method, cluster, missing
        )
        result, average = self.effects(asked), self.effects(asked.averaged)
        return self._result(
            ("sensitivity", asked), lambda: sensitivity(self.log, result, average, progress)
        )

    def _result(self, key: Hashable, compute: Callable[[], Found]) -> Found:
        """A remembered result, with the findings as they stand: they move with the clock."""
        return replace(self._cached(key, compute), find_urgent=self.urgent_findings)

    def _analysis(self, analysis: Analysis | None, *values: object) -> Analysis:
        """The complete analysis, given a value or None for each of its keys in turn."""
        self.require_unblinded()
        keys = dict(zip(Analysis.model_fields, values, strict=True))
        return self.analysis((analysis or Analysis()).changed(**keys))
