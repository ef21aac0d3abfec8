"""Study: the one door to every analysis of a snapshot."""

from collections.abc import Callable
from inspect import getdoc, signature
from typing import TYPE_CHECKING

from jitai_dash.core.registry import ANALYSES
from jitai_dash.core.results import Result
from jitai_dash.core.snapshot import Snapshot
from jitai_dash.core.spec import Spec, SpecSource
from jitai_dash.study.effects import EffectAnalyses
from jitai_dash.study.health import HealthAnalyses
from jitai_dash.study.policy import PolicyAnalyses

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Study"]


class Study(EffectAnalyses, PolicyAnalyses, HealthAnalyses):
    """A study at one revision. It never changes, and threads may share it."""

    @classmethod
    def from_frame(cls, frame: "pd.DataFrame", spec: SpecSource | None = None) -> "Study":
        """A study in memory, read by the same rules as a file."""
        from jitai_dash.ingest.frames import log_from_frame

        return cls(Snapshot(log_from_frame(frame, Spec.read({} if spec is None else spec))))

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
