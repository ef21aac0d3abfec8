"""What the learners of a live service share: decide, then learn from the outcome."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from os import PathLike
from pathlib import Path
from secrets import token_hex
from threading import Lock
from typing import Any, Generic, Literal, Self, TypeVar

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import InputError, SpecError
from jitai_dash.core.features import columns_of
from jitai_dash.core.learner import LearnerSettings
from jitai_dash.core.private import write_private
from jitai_dash.core.section import Section
from jitai_dash.core.spec import Spec
from jitai_dash.learner.contexts import declared, one_row
from jitai_dash.learner.exported import JsonSource, read_json
from jitai_dash.learner.kernels.decisions import draw_action
from jitai_dash.learner.model import OUTCOME, Model
from jitai_dash.learner.settings import settings_for


@dataclass(frozen=True)
class Decision:
    """An action that a live learner drew, with what to log of it."""

    number: int
    """Counts this learner's decisions from 1."""
    action: int
    """An index into the actions; 0 is the reference."""
    label: str
    """The action's name."""
    probability: float
    """What to log: the chance of treatment or, with three or more actions, of the one taken."""
    probabilities: tuple[float, ...]
    key: str = field(compare=False, repr=False)
    """Tells it from another learner's decision that has the same number."""


class Observation(Section):
    action: int
    x: list[float]
    g: list[float]


class LiveState(Section):
    format: str
    version: Literal[1]
    settings: dict[str, Any]
    decisions: int
    waiting: list[tuple[Decision, Observation]]
    random: tuple[str, str]
    """PCG64's state and increment, as text: many JSON tools would round integers this long."""


_LEARNER_KEYS = LearnerSettings.model_fields.keys()

Saved = TypeVar("Saved", bound=LiveState)


class LiveLearner(ABC, Generic[Saved]):
    """Draws actions, keeps each decision until its outcome comes, and saves and restores itself."""

    _form: type[Saved]

    def __init__(self, kind: str, given: Mapping[str, Any]) -> None:
        """`given` has the arguments of the subclass, most of which are keys of a study file."""
        design = {key: given[key] for key in ("actions", "better", "limits")}
        learner = {key: given[key] for key in (given.keys() - design.keys()) & _LEARNER_KEYS}
        spec = Spec.read({"design": design, "learner": learner | {"kind": kind, "deployed": True}})
        self._settings = settings = settings_for(spec)
        self._columns = columns_of(settings.features, given["columns"])
        levels, seed = declared(self._columns, given["levels"] or {}), given["seed"]
        model = Model.of(settings, spec.design.actions, levels)
        if isinstance(settings.scale, dict):
            model = model.fixed(settings.scale, OUTCOME, ())
        self._model, self._levels = model, {**model.reward.levels, **model.policy.levels}
        self._arguments = {
            **spec.design.model_dump(mode="json", include=set(design)),
            **spec.learner.model_dump(mode="json", include=set(learner)),
            "levels": self._levels,
            "columns": self._columns,
        }
        if seed is not None and seed < 0:
            raise SpecError("The seed must be a whole number, zero or more.")
        self._sign = float(spec.design.sign)
        self._random = np.random.Generator(np.random.PCG64(seed))
        self._lock = Lock()
        self._waiting: dict[int, tuple[Decision, Floats, Floats]] = {}
        self.decisions = 0

    def probabilities(self, context: Mapping[str, object]) -> tuple[float, ...]:
        """Gives each action's chance in `context`, without making a decision."""
        g = self._terms(context)[1]
        with self._lock:
            return tuple(self._chances(g).tolist())

    def decide(self, context: Mapping[str, object]) -> Decision:
        """Draws an action for `context`, which must hold a value for every feature."""
        x, g = self._terms(context)
        with self._lock:
            chances = self._chances(g)
            action, every = draw_action(chances, self._random.random()), tuple(chances.tolist())
            self.decisions += 1
            logged = every[1 if len(every) == 2 else action]
            label = self._model.actions[action]
            decision = Decision(self.decisions, action, label, logged, every, token_hex(6))
            self._waiting[decision.number] = decision, x, g
        return decision

    def update(self, decision: Decision | int, outcome: float | None) -> None:
        """Learn from a decision, or its number, once and in any order.

        An outcome of None or NaN says that none will come, and nothing is learned.
        """
        if outcome is not None and not isinstance(outcome, float | Real | np.bool_):
            raise InputError(f"An outcome must be a number, or None if it is missing: {outcome!r}.")
        missing = outcome is None or math.isnan(outcome)
        reward = self._model.scaled(np.array([0.0 if missing else outcome], dtype=np.float64))
        with self._lock:
            made, x, g = self._claim(decision)
            if not missing:
                self._update(made, x, g, reward.item())

    def state(self) -> dict[str, Any]:
        """Gives all that `restore` needs, for JSON. It holds contexts, so keep it private."""
        with self._lock:
            random = self._random.bit_generator.state["state"]
            return self._form(
                version=1,
                settings=self._arguments,
                decisions=self.decisions,
                waiting=[(d, observation(d.action, x, g)) for d, x, g in self._waiting.values()],
                **self._stored(),
                random=(str(random["state"]), str(random["inc"])),
            ).model_dump(mode="json")

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Writes the state to a private file. A crash leaves the previous one whole.

        Args:
            path: The file. An earlier saved learner there is replaced.
            overwrite: Replace a file of any other kind too.
        """
        write_private(Path(path), json.dumps(self.state()).encode(), overwrite=overwrite)

    @classmethod
    def restore(cls, source: JsonSource) -> Self:
        """Makes a learner from what `save` or `state` gave. It goes on exactly as it would have."""
        state = read_json(source, cls._form, "a saved learner")
        try:
            learner = cls(**state.settings)
            learner._resume(state)
            learner._waiting = {d.number: (d, *learner._arrays(own)) for d, own in state.waiting}
            random = dict(zip(("state", "inc"), map(int, state.random), strict=True))
            generator = learner._random.bit_generator
            generator.state = {**generator.state, "state": random}
        except (TypeError, ValueError, OverflowError) as error:
            raise SpecError(f"This saved learner is damaged ({error}). Use a backup.") from None
        learner.decisions = state.decisions
        return learner

    def _terms(self, context: Mapping[str, object]) -> tuple[Floats, Floats]:
        return self._model.matrices(one_row(context, self._columns, self._levels), 1)

    def _arrays(self, seen: Observation) -> tuple[Floats, Floats]:
        if not 0 <= seen.action < len(self._model.actions):
            raise ValueError(f"there is no action {seen.action}")
        sizes = len(self._model.reward.terms), len(self._model.policy.terms)
        return np.reshape(seen.x, (sizes[0], 1)), np.reshape(seen.g, (sizes[1], 1))

    @abstractmethod
    def _chances(self, g: Floats) -> Floats: ...

    @abstractmethod
    def _update(self, made: Decision, x: Floats, g: Floats, reward: float) -> None: ...

    @abstractmethod
    def _stored(self) -> dict[str, Any]:
        """The keys of the saved form that only this kind has."""

    @abstractmethod
    def _resume(self, state: Saved) -> None: ...

    def _claim(self, decision: Decision | int) -> tuple[Decision, Floats, Floats]:
        number = decision.number if isinstance(decision, Decision) else decision
        waiting = self._waiting.get(number)
        if waiting is None and number in range(1, self.decisions + 1):
            raise InputError(f"Decision {number} has had its outcome, and counts only once.")
        if waiting is None or (isinstance(decision, Decision) and decision.key != waiting[0].key):
            raise InputError(
                f"This learner did not make decision {number}. Update the one that did."
            )
        return self._waiting.pop(number)


def observation(action: int, x: Floats, g: Floats) -> Observation:
    return Observation(action=action, x=x.ravel().tolist(), g=g.ravel().tolist())
