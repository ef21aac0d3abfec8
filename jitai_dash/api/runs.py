"""What-if runs that a store keeps under a name. Saving one changes no data and no study file."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Unpack

import tomli_w
from pydantic import ConfigDict

from jitai_dash.api.store import Document, Store
from jitai_dash.core.errors import JitaiError, NotEstimable, SpecError, suggest
from jitai_dash.core.keywords import LearnerKeywords, spelled_out
from jitai_dash.core.learner import LearnerSettings
from jitai_dash.core.results import Result, Row
from jitai_dash.core.section import Names, Section
from jitai_dash.learner.exported import read_json
from jitai_dash.learner.gain import Gain
from jitai_dash.learner.policies import Coefficient
from jitai_dash.learner.refit import TreatmentChance
from jitai_dash.learner.rerun import policy_row
from jitai_dash.learner.settings import CHANGEABLE, as_keywords
from jitai_dash.study import Study

KIND = "run"


class SavedRun(Section):
    """A stored format, which later releases must go on reading. The store adds the last three.

    Version 1 also spelled out the units and a label, which follow from the settings.
    """

    model_config = ConfigDict(extra="ignore")

    version: Literal[1, 2]
    settings: LearnerSettings
    actions: Names
    rows_used: int
    theta: tuple[Coefficient, ...]
    outline: TreatmentChance
    gain: Gain | None
    gain_over_current: Gain | None = None
    name: str = ""
    saved: datetime | None = None
    revision: int = 0

    @property
    def keywords(self) -> dict[str, Any]:
        """What gives this run again, from any of the policy's methods at its revision."""
        return as_keywords(self.settings)


@dataclass(frozen=True)
class SavedRuns(Result):
    """A study's saved what-if runs."""

    runs: tuple[SavedRun, ...]

    @classmethod
    def of(cls, documents: Sequence[Document]) -> "SavedRuns":
        contents = [
            {**each.content, "name": each.title, "saved": each.made, "revision": each.revision}
            for each in documents
        ]
        return cls(tuple(read_json(content, SavedRun, "a saved run") for content in contents))

    def named(self, name: str) -> SavedRun:
        """The run that has this name."""
        runs = {run.name: run for run in self.runs}
        if name not in runs:
            raise SpecError(f'No run is saved as "{name}". {suggest(name, runs)}')
        return runs[name]

    def comparable_gains(self) -> dict[str, Gain]:
        """The gains, by run, that are of the latest one's outcome. The study file can change."""
        gains = {run.name: run.gain for run in self.runs if run.gain}
        outcomes = [gain.outcome for gain in gains.values()]
        return {name: gain for name, gain in gains.items() if gain.outcome == outcomes[-1]}

    def rows(self) -> list[Row]:
        return [
            run.model_dump(include={"name", "saved", "revision", "rows_used"})
            | run.settings.model_dump(mode="json", include=set(CHANGEABLE))
            | policy_row(run.actions, run.outline, run.gain, run.theta)
            | {"gain_over_current": run.gain_over_current and run.gain_over_current.estimate}
            for run in self.runs
        ]


@spelled_out
def save_run(store: Store, study: Study, name: str, **changes: Unpack[LearnerKeywords]) -> None:
    """Keeps a what-if run in a store, with its settings, results and data revision.

    Args:
        store: The store that holds the study.
        study: The study, at the revision to use.
        name: What to call the run. A name that is taken is refused, so that no run is lost.
        kind, penalty, model, prior_mean, prior_sd, noise_sd, smoothing, updates, delay_hours,
            reward, policy_features, reward_features, scale, pooling, limits, participant,
            participants, until, until_decision: As for `Study.policy`.

    Example:
        >>> save_run(store, study, "bolder", pooling="study", penalty=0.02)
    """
    if any(document.title == name for document in store.documents(study.name, KIND)):
        raise SpecError(f'A run is already saved as "{name}". Choose another name, or delete it.')
    run, gain, over_current = study.what_if(**changes), None, None
    with suppress(NotEstimable):
        gain = study.policy_gain(**changes)
    with suppress(JitaiError):
        over_current = study.policy_gain(against="current", **changes)
    content = SavedRun(
        version=2,
        settings=run.settings,
        actions=study.spec.design.actions,
        rows_used=run.policies.rows_used,
        theta=run.theta,
        outline=run.new,
        gain=gain,
        gain_over_current=over_current,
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
    """Gives a study's saved what-if runs, oldest first.

    Args:
        store: The store that holds the study.
        study: The study's name.

    Example:
        >>> saved_runs(store, study.name).to_frame()
    """
    if store.info(study).blinded:
        store.study(study).require_unblinded()
    return SavedRuns.of(store.documents(study, KIND))


def prior_text(study: Study, **changes: Unpack[LearnerKeywords]) -> str:
    """A posterior as the next trial's prior, in the words of a study file."""
    origin = " ".join(f"{study.name}, revision {study.revision}".split())
    keys = tomli_w.dumps({"learner": study.export_prior(**changes)})
    return f"# The posterior of the study {origin}, as a prior.\n{keys}"


def delete_run(store: Store, study: str, name: str) -> None:
    names = [document.title for document in store.documents(study, KIND)]
    if name not in names:
        raise SpecError(f'No run is saved as "{name}". {suggest(name, names)}')
    store.delete_document(study, KIND, name)
