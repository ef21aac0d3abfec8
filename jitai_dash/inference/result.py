"""What every result of an analysis carries beside its numbers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from jitai_dash.core.analysis import Analysis
from jitai_dash.core.findings import Finding
from jitai_dash.core.results import INTERNAL, Result, Row, plain
from jitai_dash.core.spec import Design


@dataclass(frozen=True, eq=False, kw_only=True)
class AnalysisResult(Result):
    """A result with the complete analysis that made it, and the findings that bear on it."""

    analysis: Analysis = field(metadata=INTERNAL)
    design: Design = field(metadata=INTERNAL)
    find_urgent: Callable[[], tuple[Finding, ...]] = field(default=tuple, metadata=INTERNAL)
    """Called only when the findings are read or shown: the checks take longer than a fit."""

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The unresolved urgent findings that bear on this result."""
        return self.find_urgent()

    def to_dict(self) -> Row:
        return super().to_dict() | {"findings": plain(self.findings)}

    def __getstate__(self) -> dict[str, Any]:
        """Pickles the findings, and not the study that they come from."""
        return vars(self) | {"find_urgent": partial(tuple, self.findings)}
