"""The board's and the funder's pack, which the open and the closed report share."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from jitai_dash.core.errors import JitaiError
from jitai_dash.core.log import Log
from jitai_dash.core.registry import ANALYSES
from jitai_dash.monitoring.blinding import availability_tells
from jitai_dash.monitoring.conduct import Completeness
from jitai_dash.study import Study
from jitai_dash.views import board
from jitai_dash.views.blocks import Block, Text


def _is_dated(log: Log) -> bool:
    return log.time is not None or bool(log.spec.participants.enrolled)


PACK: dict[str, Callable[[Log], object]] = {
    "consort": lambda log: True,
    "accrual": lambda log: _is_dated(log) or log.spec.design.planned_participants,
    "retention": _is_dated,
    "baseline": lambda log: log.spec.participants.baseline,
    "events": lambda log: any(each.count_by for each in log.spec.tables.values()),
}
"""The registered analyses in it, and whether a study has what each is about."""


def registered(study: Study, name: str, **shared: object) -> Any:
    """The result of a registered analysis, with those of a report's settings that it takes."""
    procedure = ANALYSES[name].procedure
    taken = {key: value for key, value in shared.items() if key in procedure.model_fields}
    return study.run(procedure.of(**taken))


@dataclass(frozen=True)
class Pack:
    study: Study
    now: datetime | None
    blinded: bool = False

    def __getitem__(self, name: str) -> Any:
        return registered(self.study, name, now=self.now, blinded=self.blinded)

    @property
    def completeness(self) -> Completeness | None:
        """None where it could tell a blinded reader the effect."""
        withheld = self.blinded and availability_tells(self.study.spec)
        return None if withheld else self.study.completeness(self.now)

    def summary(self) -> Iterator[Block]:
        """What a board looks for first. A refusal is for its own section to give."""
        yield Text(board.enrolled(self["consort"]))
        if self.study.spec.design.planned_participants:
            yield Text(board.against_target(self["accrual"]))
            yield from board.change_of_pace(self["accrual"].projection)
        with suppress(JitaiError):
            yield from board.recorded(self["events"])

    def counts(self) -> dict[str, int]:
        """Those that the next report is compared with."""
        flow = self["consort"]
        counts = {"enrolled": flow.enrolled, "left": flow.left}
        if complete := self.completeness:
            counts |= {key: getattr(complete, key) for key in ("available", "due", "missing")}
        with suppress(JitaiError):
            loaded = (each for each in self["events"].tables if each.counts)
            counts |= {f"Rows of {each.table}": each.counts[0].events for each in loaded}
        return counts
