"""What every result of an analysis carries beside its numbers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from jitai_dash.core.analysis import Analysis
from jitai_dash.core.findings import Finding
from jitai_dash.core.results import INTERNAL, Estimate, Result, Row, plain
from jitai_dash.core.spec import Design, Spec


@dataclass(frozen=True, eq=False, kw_only=True)
class WithFindings(Result):
    """A result that carries the urgent findings that bear on it."""

    find_urgent: Callable[[], tuple[Finding, ...]] = field(
        default=tuple, compare=False, metadata=INTERNAL
    )
    """Called only when the findings are read or shown: the checks take longer than a fit."""

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The unresolved urgent findings that bear on this result."""
        return self.find_urgent()

    def to_dict(self) -> Row:
        """What `--json` prints."""
        return super().to_dict() | {"findings": plain(self.findings)}

    def __getstate__(self) -> dict[str, Any]:
        """Pickles the findings, and not the study that they come from."""
        return vars(self) | {"find_urgent": partial(tuple, self.findings)}


@dataclass(frozen=True, eq=False, kw_only=True)
class AnalysisResult(WithFindings):
    """A result with the complete analysis that made it."""

    analysis: Analysis = field(metadata=INTERNAL)
    spec: Spec = field(metadata=INTERNAL)
    """The study file, with the analysis's own outcome and component in their roles."""

    @property
    def design(self) -> Design:
        """That of the component which is analysed."""
        return self.spec.design

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The unresolved urgent findings, but for those about another randomised component."""
        return tuple(f for f in self.find_urgent() if f.component in (None, self.analysis.action))

    @property
    def level(self) -> float:
        """The confidence level of its intervals."""
        return self.analysis.level

    @property
    def outcome(self) -> str:
        """The name of the outcome's column."""
        return str(self.analysis.outcome)

    @cached_property
    def _logged(self) -> bool:
        return self.spec.label(self.outcome).log

    def is_logged(self, estimate: Estimate) -> bool:
        """Whether an estimate is a difference in logarithms, and so can be said as a percentage."""
        return self._logged and estimate.scale == "difference"

    def to_dict(self) -> Row:
        """What `--json` prints, which starts with the analysis."""
        return self.analysis.stated | super().to_dict()
