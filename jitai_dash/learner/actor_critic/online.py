"""The actor-critic for a live service."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import SpecError
from jitai_dash.learner.actor_critic.kernels.actor import Actor, solve_actor
from jitai_dash.learner.actor_critic.kernels.policy import policy_chances
from jitai_dash.learner.exported import JsonSource, PolicyFile, read_json
from jitai_dash.learner.kernels.compiler import (
    native,
)
from jitai_dash.learner.kernels.ridge import new_ridge, solve_ridge, update_ridge
from jitai_dash.learner.live import Decision, LiveLearner, LiveState, Observation, observation


class _State(LiveState):
    format: Literal["jitai-dash learner"]
    learned: list[tuple[Observation, float]]
    theta: list[float]
    certified: bool


class ActorCritic(LiveLearner[_State]):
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

    _form = _State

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
        super().__init__("actor-critic", locals())
        model = self._model
        self._theta = model.initial(self._settings.initial_policy)
        self._mu = np.zeros((len(model.actions), len(model.reward.terms)))
        self._critic = new_ridge(self._mu.size)
        self._x, self._g = np.empty((self._mu.shape[1], 64)), np.empty((self._theta.shape[1], 64))
        self._learned: list[tuple[int, float]] = []
        self.mu_terms, self.theta_terms = model.mu_terms, model.theta_terms
        self.certified, self._solve = True, native(solve_actor)

    @classmethod
    def from_policy(cls, source: JsonSource, seed: int | None = None) -> "ActorCritic":
        """Makes a learner with an exported policy's θ, features, scale and limits.

        Args:
            source: The exported file, or its content as a dictionary.
            seed: Makes the draws repeatable.
        """
        policy = read_json(source, PolicyFile, "an exported policy")
        learner = cls(**policy.arguments("penalty"), initial_policy=policy.theta, seed=seed)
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

    def _update(self, made: Decision, x: Floats, g: Floats, reward: float) -> None:
        self._learn(x, g, made.action, reward)
        native(solve_ridge)(self._critic, self._mu)
        actor = Actor(self._x, self._g, self._sign, self._settings.penalty)
        self.certified = self._solve(actor, 0, self.updates, self._mu, self._theta)

    def _stored(self) -> dict[str, Any]:
        learned = [
            (observation(action, self._x[:, row], self._g[:, row]), reward)
            for row, (action, reward) in enumerate(self._learned)
        ]
        own = {"learned": learned, "theta": self.theta.tolist(), "certified": self.certified}
        return {"format": "jitai-dash learner", **own}

    def _resume(self, state: _State) -> None:
        for seen, reward in state.learned:
            self._learn(*self._arrays(seen), seen.action, reward)
        native(solve_ridge)(self._critic, self._mu)
        self._theta, self.certified = self._model.initial(state.theta), state.certified

    def _chances(self, g: Floats) -> Floats:
        chances = np.empty(len(self._mu))
        native(policy_chances)(g, 0, self._theta, *self._settings.limits, chances)
        return chances

    def _learn(self, x: Floats, g: Floats, action: int, reward: float) -> None:
        row = self.updates
        if row == self._x.shape[1]:
            self._x, self._g = (np.hstack([part, part]) for part in (self._x, self._g))
        self._x[:, row : row + 1], self._g[:, row : row + 1] = x, g
        native(update_ridge)(self._critic, self._x, row, action, reward)
        self._learned.append((action, reward))
