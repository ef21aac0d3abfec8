"""What-if runs that a store keeps under a name. Saving one changes no data and no study file."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Unpack

from jitai_dash.api.store import Document, Store
from jitai_dash.core.errors import NotEstimable, SpecError, suggest
from jitai_dash.core.learner import LearnerSettings
from jitai_dash.core.results import Result, Row
from jitai_dash.core.section import Names, Section
from jitai_dash.learner import wording
from jitai_dash.learner.actor_critic.exported import read_json
from jitai_dash.learner.gain import Gain
from jitai_dash.learner.refit import parameter_label
from jitai_dash.learner.rerun import Outline, Parameter
from jitai_dash.learner.settings import Changes
from jitai_dash.study import Study

KIND = "run"


class SavedRun(Section):
    """A stored format, which later releases must go on reading. The store adds the last three."""

    version: Literal[1]
    settings: LearnerSettings
    actions: Names
    units: str
    rows_used: int
    theta: tuple[Parameter, ...]
    outline: Outline
    gain: Gain | None
    name: str = ""
    saved: datetime | None = None
    revision: int = 0


@dataclass(frozen=True)
class SavedRuns(Result):
    runs: tuple[SavedRun, ...]

    @classmethod
    def of(cls, documents: Sequence[Document]) -> "SavedRuns":
        contents = [
            {**each.content, "name": each.title, "saved": each.made, "revision": each.revision}
            for each in documents
        ]
        return cls(tuple(read_json(content, SavedRun, "a saved run") for content in contents))

    def to_dict(self) -> Row:
        return {"runs": [run.model_dump(mode="json") for run in self.runs]}

    def comparable_gains(self) -> dict[str, Gain]:
        """By run, for the outcome of the latest one: the study file may have changed since."""
        gains = {run.name: run.gain for run in self.runs if run.gain}
        outcomes = [gain.outcome for gain in gains.values()]
        return {name: gain for name, gain in gains.items() if gain.outcome == outcomes[-1]}

    def rows(self) -> list[Row]:
        """A row for each run, with the same columns in all."""
        rows = [
            {
                "Run": run.name,
                "Revision": run.revision,
                **wording.outline_cells(run.outline),
                "Gain": run.gain and str(run.gain),
                **wording.settings_cells(run.settings),
                "Rows": run.rows_used,
                "Saved": f"{run.saved:%Y-%m-%d}",
                **{
                    f"θ {parameter_label(run.actions, one.action, one.term)}": one.value
                    for one in run.theta
                },
            }
            for run in self.runs
        ]
        blank = dict.fromkeys(name for row in rows for name in row)
        return [blank | row for row in rows]


def save_run(store: Store, study: Study, name: str, **changes: Unpack[Changes]) -> None:
    """A name that is taken is refused, so that no run is lost."""
    if any(document.title == name for document in store.documents(study.name, KIND)):
        raise SpecError(f'A run is already saved as "{name}". Choose another name, or delete it.')
    run, gain = study.what_if(**changes), None
    with suppress(NotEstimable):
        gain = study.policy_gain(**changes)
    content = SavedRun(
        version=1,
        settings=run.settings,
        actions=study.spec.design.actions,
        units=run.units,
        rows_used=run.rows_used,
        theta=run.theta,
        outline=run.new,
        gain=gain,
    )
    # A median over one or two learners is somebody's own policy, and must go when they withdraw.
    few = study.log.participants if len(study.log.participants) <= 2 else ()
    store.save_document(
        study.name,
        KIND,
        name,
        content.model_dump(mode="json", exclude_unset=True),
        revision=study.revision,
        participants=run.settings.participants or few,
    )


def saved_runs(store: Store, study: str) -> SavedRuns:
    """Oldest first."""
    if store.info(study).blinded:
        store.study(study).require_unblinded()
    return SavedRuns.of(store.documents(study, KIND))


def delete_run(store: Store, study: str, name: str) -> None:
    names = [document.title for document in store.documents(study, KIND)]
    if name not in names:
        raise SpecError(f'No run is saved as "{name}". {suggest(name, names)}')
    store.delete_document(study, KIND, name)
