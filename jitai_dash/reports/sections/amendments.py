"""When the analysis plan was written, and every change to it since."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date

from jitai_dash.core.amendments import Amendment, Edit
from jitai_dash.core.text import counted
from jitai_dash.reports.request import Request
from jitai_dash.views import plan
from jitai_dash.views.blocks import Block, Table, Text

_NO_RECORD = "The study is not in a store, so nothing records when its plan was written or changed."


@dataclass(frozen=True)
class OpenAmendment:
    """What a blinded reader may know of an amendment: no value, and no name that someone chose."""

    revision: int
    made: date
    by: str
    held: str
    informed: bool
    """Whether its author could have seen results."""
    keys: tuple[str, ...]

    @classmethod
    def of(cls, amendment: Amendment) -> "OpenAmendment":
        outcomes = amendment.outcomes
        held = f"up to {counted(amendment.loaded, 'row')}"
        if outcomes is not None:
            held = counted(outcomes, "outcome") if outcomes else "no outcomes"
        return cls(
            amendment.revision,
            amendment.made.astimezone(UTC).date(),
            amendment.by,
            held + ", blinded" * amendment.blinded,
            not amendment.blinded and bool(amendment.loaded if outcomes is None else outcomes),
            tuple(dict.fromkeys(map(_key, amendment.edits))) or ("An analysis added or removed",),
        )


def _key(edit: Edit) -> str:
    key = f": {edit.key.replace('_', ' ')}" * (edit.section != "derive")
    return f"In {plan.part_of(edit, named=False)}{key}"


def late(amendments: Sequence[OpenAmendment]) -> Iterator[Text]:
    """A warning, if the plan was changed when its results could be seen."""
    if informed := [each for each in amendments[1:] if each.informed]:
        last = informed[-1]
        times = {1: "once,", 2: "twice, last"}.get(len(informed), f"{len(informed):,} times, last")
        yield Text(
            f"The analysis plan was amended after outcomes had arrived: {times} on {last.made} "
            f"(UTC), when the study held {last.held}. See Amendments.",
            "warning",
        )


def _written(amendments: Sequence[OpenAmendment]) -> Text:
    if not amendments:
        return Text(_NO_RECORD)
    first, *later = amendments
    since = f"has had {counted(len(later), 'amendment')}" if later else "has not been amended"
    by = f" by {first.by}" * bool(first.by)
    return Text(
        f"The analysis plan was first stored on {first.made} (UTC){by}, "
        f"when the study held {first.held}. It {since} since."
    )


def opened(amendments: Sequence[Amendment]) -> tuple[OpenAmendment, ...]:
    return tuple(map(OpenAmendment.of, amendments))


def amendments(request: Request) -> Iterator[Block]:
    study = request.study
    yield _written(opened(study.snapshot.amendments))
    yield plan.amended(study.spec, study.snapshot.amendments)


def blinded(amendments: Sequence[OpenAmendment]) -> Iterator[Block]:
    yield _written(amendments)
    rows = [
        {"On": str(each.made), "By": each.by, "Revision": each.revision}
        | {"The study held": each.held, "Change": "; ".join(each.keys)}
        for each in amendments[1:]
    ]
    caption = "Every change to the study file that bears on an estimate. Values are withheld."
    yield Table("amendments", caption, rows)
