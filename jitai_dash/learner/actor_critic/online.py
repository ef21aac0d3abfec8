"""The learner for a live service: decide, then learn from the outcome."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from os import PathLike
from pathlib import Path
from secrets import token_hex
from threading import Lock
from typing import Any, Literal

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import InputError, SpecError
from jitai_dash.core.features import columns_of
from jitai_dash.core.private import write_private
from jitai_dash.core.section import Section
from jitai_dash.core.spec import Spec
from jitai_dash.learner.actor_critic.exported import JsonSource, PolicyFile, read_json
from jitai_dash.learner.actor_critic.kernels.actor import solve_actor
from jitai_dash.learner.actor_critic.kernels.policy import policy_chances
from jitai_dash.learner.contexts import declared, one_row
from jitai_dash.learner.kernels.decisions import draw_action
from jitai_dash.learner.kernels.ridge import new_ridge, solve_ridge, update_ridge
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


class _Observation(Section):
    action: int
    x: list[float]
    g: list[float]


class _State(Section):
    format: Literal["jitai-dash learner"]
    version: Literal[1]
    settings: dict[str, Any]
    decisions: int
    learned: list[tuple[_Observation, float]]
    waiting: list[tuple[Decision, _Observation]]
    theta: list[float]
    certified: bool
    random: tuple[str, str]
    """PCG64's state and increment, as text: many JSON tools would round integers this long."""


class ActorCritic:
    """A learner for a live service: for one participant, or for a pooled study.

    Threads may share it.

    Args:
        reward_features: What the critic may use, besides the intercept.
        policy_features: What the chance of treatment may depend on.
        penalty: λ. A larger one keeps the policy nearer to equal chances.
        actions: Their names, the reference first.
        better: Whether a "higher" or a "lower" outcome is better.
        limits: The lowest and highest probability.
        initial_policy: θ until the first update; by default zeros.
        scale: "none", or a fixed `centre` and `sd` by column.
        levels: The values of each text column.
        columns: Any columns whose name holds a colon.
        seed: Makes the draws repeatable.

    Example:
        >>> learner = ActorCritic(["urge"], ["urge"], limits=(0.2, 0.8), seed=1)
        >>> decision = learner.decide({"urge": 0.7})
        >>> learner.update(decision, outcome=1.3)
    """

    def __init__(
        self,
        reward_features: Sequence[str] = (),
        policy_features: Sequence[str] = (),
        penalty: float = 0.1,
        *,
        actions: Sequence[str] = ("0", "1"),
        better: Literal["higher", "lower"] = "higher",
        limits: Sequence[float] | None = None,
        initial_policy: Sequence[float] | None = None,
        scale: str | Mapping[str, Any] = "none",
        levels: Mapping[str, Sequence[str]] | None = None,
        columns: Sequence[str] = (),
        seed: int | None = None,
    ) -> None:
        design = {"actions": actions, "better": better, "limits": limits}
        learner = {
            "reward_features": reward_features,
            "policy_features": policy_features,
            "penalty": penalty,
            "initial_policy": initial_policy,
            "scale": scale,
        }
        spec = Spec.read({"design": design, "learner": learner | {"deployed": True}})
        self._settings = settings = settings_for(spec)
        self._columns = columns_of(settings.features, columns)
        model = Model.of(settings, spec.design.actions, declared(self._columns, levels or {}))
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
        self._theta = model.initial(spec.learner.initial_policy)
        self._mu = np.zeros((len(model.actions), len(model.reward.terms)))
        self._critic = new_ridge(self._mu.size)
        self._x, self._g = np.empty((self._mu.shape[1], 64)), np.empty((self._theta.shape[1], 64))
        self._learned: list[tuple[int, float]] = []
        self._waiting: dict[int, tuple[Decision, Floats, Floats]] = {}
        self.mu_terms, self.theta_terms = model.mu_terms, model.theta_terms
        self.decisions = 0
        self.certified = True

    @classmethod
    def from_policy(cls, source: JsonSource, seed: int | None = None) -> "ActorCritic":
        """Makes a learner with an exported policy's θ, features, scale and limits.

        Args:
            source: The exported file, or its content as a dictionary.
            seed: Makes the draws repeatable.
        """
        policy = read_json(source, PolicyFile, "an exported policy")
        settings = policy.model_dump(
            exclude={"format", "version", "theta", "theta_terms", "source"}
        )
        settings["scale"] = settings["scale"] or "none"
        learner = cls(**settings, initial_policy=policy.theta, seed=seed)
        if learner.theta_terms != policy.theta_terms:
            raise SpecError("This policy's theta_terms do not match its features. Export it again.")
        return learner

    @property
    def theta(self) -> Floats:
        return self._theta.flatten()

    @property
    def mu(self) -> Floats:
        return self._mu.flatten()

    @property
    def updates(self) -> int:
        return len(self._learned)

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
            if missing:
                return
            self._learn(x, g, made.action, reward.item())
            solve_ridge(self._critic, self._mu)
            penalty = self._settings.penalty
            self.certified = solve_actor(
                self._x, self._g, 0, self.updates, self._mu, self._sign, penalty, self._theta
            )

    def state(self) -> dict[str, Any]:
        """Gives all that `restore` needs, for JSON. It holds every context, so keep it private."""
        with self._lock:
            random = self._random.bit_generator.state["state"]
            return _State(
                format="jitai-dash learner",
                version=1,
                settings=self._arguments,
                decisions=self.decisions,
                learned=[
                    (_observation(action, self._x[:, row], self._g[:, row]), reward)
                    for row, (action, reward) in enumerate(self._learned)
                ],
                waiting=[(d, _observation(d.action, x, g)) for d, x, g in self._waiting.values()],
                theta=self.theta.tolist(),
                certified=self.certified,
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
    def restore(cls, source: JsonSource) -> "ActorCritic":
        """Makes a learner from what `save` or `state` gave. It goes on exactly as it would have."""
        state = read_json(source, _State, "a saved learner")
        try:
            learner = cls(**state.settings)
            for seen, reward in state.learned:
                learner._learn(*learner._arrays(seen), seen.action, reward)
            learner._waiting = {d.number: (d, *learner._arrays(own)) for d, own in state.waiting}
            learner._theta = learner._model.initial(state.theta)
            random = dict(zip(("state", "inc"), map(int, state.random), strict=True))
            generator = learner._random.bit_generator
            generator.state = {**generator.state, "state": random}
        except (TypeError, ValueError, OverflowError) as error:
            raise SpecError(f"This saved learner is damaged ({error}). Use a backup.") from None
        solve_ridge(learner._critic, learner._mu)
        learner.decisions, learner.certified = state.decisions, state.certified
        return learner

    def _terms(self, context: Mapping[str, object]) -> tuple[Floats, Floats]:
        return self._model.matrices(one_row(context, self._columns, self._levels), 1)

    def _arrays(self, seen: _Observation) -> tuple[Floats, Floats]:
        if not 0 <= seen.action < len(self._mu):
            raise ValueError(f"there is no action {seen.action}")
        return np.reshape(seen.x, (len(self._x), 1)), np.reshape(seen.g, (len(self._g), 1))

    def _chances(self, g: Floats) -> Floats:
        chances = np.empty(len(self._mu))
        policy_chances(g, 0, self._theta, *self._settings.limits, chances)
        return chances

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

    def _learn(self, x: Floats, g: Floats, action: int, reward: float) -> None:
        row = self.updates
        if row == self._x.shape[1]:
            self._x, self._g = (np.hstack([part, part]) for part in (self._x, self._g))
        self._x[:, row : row + 1], self._g[:, row : row + 1] = x, g
        update_ridge(self._critic, self._x, row, action, reward)
        self._learned.append((action, reward))


def _observation(action: int, x: Floats, g: Floats) -> _Observation:
    return _Observation(action=action, x=x.ravel().tolist(), g=g.ravel().tolist())
