"""What a study can be asked about treatment effects."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypedDict, Unpack

from jitai_dash.core.account import Account, account
from jitai_dash.core.features import context
from jitai_dash.core.log import Log
from jitai_dash.core.section import Names, OutcomeType
from jitai_dash.core.text import fold
from jitai_dash.core.work import Progress
from jitai_dash.inference.band import Band, anytime_band
from jitai_dash.inference.effects import Effects, Method, Settings, estimate_effects
from jitai_dash.inference.outcomes import with_outcome
from jitai_dash.inference.sandwich import Cluster
from jitai_dash.inference.sensitivity import Sensitivity, sensitivity
from jitai_dash.inference.variation import DAYS, Variation, by_participant, curve, subgroups
from jitai_dash.study.base import StudyBase


class Options(TypedDict, total=False):
    """Departures from the study file's analysis. None keeps what it says."""

    moderators: Sequence[str] | None
    controls: Sequence[str] | None
    level: float | None
    method: Method | None
    cluster: Cluster | None
    outcome: str | None
    outcome_type: OutcomeType | None


class EffectAnalyses(StudyBase):
    @property
    def context(self) -> Names:
        """The columns known before the decision."""
        return context(self.log)

    def account(self, **options: Unpack[Options]) -> Account:
        """What becomes of every row in an analysis, whether or not it can be estimated."""
        log, settings = self._analysis(options)
        return account(log, settings.features, need_probability=log.has_probabilities)

    def is_primary(self, **options: Unpack[Options]) -> bool:
        """Whether these options amount to the study file's analysis."""
        log, settings = self._analysis(options)
        return log is self.log and _same(settings, Settings.primary(self.spec))

    def effects(self, **options: Unpack[Options]) -> Effects:
        """Each action's effect against the reference, with its interval."""
        log, settings = self._analysis(options)
        primary = self.is_primary(**options)
        return self._cached(
            ("effects", log, settings), lambda: estimate_effects(log, settings, primary=primary)
        )

    def anytime_band(self, **options: Unpack[Options]) -> Band:
        """The interval that survives any number of looks, over the course of the trial."""
        log, settings = self._analysis(options)
        level = settings.level
        return self._cached(("band", log, level), lambda: anytime_band(log, level))

    def effect_curve(
        self, over: str = DAYS, *, smooth: bool = True, **options: Unpack[Options]
    ) -> Variation:
        """The effect along a column of numbers, or along days in study."""
        log, settings = self._analysis(options)
        return self._cached(
            ("curve", log, settings, over, smooth),
            lambda: curve(log, settings, over, smooth=smooth),
        )

    def subgroup_effects(self, by: str, **options: Unpack[Options]) -> Variation:
        log, settings = self._analysis(options)
        return self._cached(("subgroups", log, settings, by), lambda: subgroups(log, settings, by))

    def participant_effects(
        self, progress: Progress | None = None, **options: Unpack[Options]
    ) -> Variation:
        log, settings = self._analysis(options)
        return self._cached(
            ("participants", log, settings), lambda: by_participant(log, settings, progress)
        )

    def sensitivity(
        self, progress: Progress | None = None, **options: Unpack[Options]
    ) -> Sensitivity:
        log, settings = self._analysis(options)
        return self._cached(
            ("sensitivity", log, settings), lambda: sensitivity(log, settings, progress)
        )

    def _analysis(self, options: Options) -> tuple[Log, Settings]:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"Unexpected keyword argument {min(unknown)!r}.")
        log = with_outcome(self.log, options.get("outcome"), options.get("outcome_type"))
        planned = Settings.primary(log.spec)
        level = options.get("level")
        settings = Settings(
            moderators=_names(options.get("moderators"), planned.moderators),
            controls=_names(options.get("controls"), planned.controls),
            method=options.get("method") or planned.method,
            level=planned.level if level is None else level,
            cluster=options.get("cluster"),
        )
        if settings.method == "anytime":
            return log, replace(settings, moderators=(), controls=(), cluster=None)
        return log, settings


def _names(asked: Sequence[str] | None, planned: Names) -> Names:
    if asked is None:
        return planned
    return (asked,) if isinstance(asked, str) else tuple(dict.fromkeys(asked))


def _same(one: Settings, other: Settings) -> bool:
    def meaning(settings: Settings) -> object:
        named = (set(map(fold, names)) for names in (settings.moderators, settings.features))
        return *named, settings.method, settings.level, settings.cluster == "row"

    return meaning(one) == meaning(other)
