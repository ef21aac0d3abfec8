"""The posterior sampler for a live service."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from jitai_dash.core.arrays import Floats
from jitai_dash.core.errors import SpecError
from jitai_dash.core.learner import RewardModel
from jitai_dash.learner.exported import SAMPLER_KEYS, JsonSource, PosteriorFile, read_json
from jitai_dash.learner.kernels.compiler import (
    native,
)
from jitai_dash.learner.live import Decision, LiveLearner, LiveState
from jitai_dash.learner.model import parameter_names
from jitai_dash.learner.policies import Belief, beliefs
from jitai_dash.learner.posterior import PosteriorFit, rule_of, state_from
from jitai_dash.learner.posterior.kernels import chances_at, learn, workspace
from jitai_dash.learner.posterior.prior import prior_state, regression_terms


class _SamplerState(LiveState):
    format: Literal["jitai-dash posterior sampler"]
    updates: int
    posterior: list[list[list[float]]]


class PosteriorSampler(LiveLearner[_SamplerState]):
    """A Bayesian linear posterior sampler for a live service: one participant's, or a study's.

    It learns when `update` is called, so a nightly or weekly job makes those calls. Threads may
    share it.

    Args:
        reward_features: What the outcome may depend on, besides the intercept.
        policy_features: What the advantage of treatment, and so its chance, may depend on.
        model: "centred", the default for two actions; or "per_action", a regression on the reward
            features for each action.
        prior_mean: One number, or one a term: the reward terms, then the policy terms.
        prior_sd: Likewise.
        noise_sd: The SD of the outcome about its mean.
        smoothing: A `steepness` and an `offset`. Without it, the chance that treatment is better
            is clipped to the limits.
        actions: Their names, the reference first.
        better: Whether a "higher" or a "lower" outcome is better.
        limits: The lowest and highest probability.
        scale: "none", or a fixed `centre` and `sd` by column.
        levels: The values of each text column.
        columns: Any columns whose name holds a colon.
        seed: Makes the draws repeatable.

    Example:
        >>> sampler = PosteriorSampler(["urge"], ["urge"], prior_sd=0.5, limits=(0.2, 0.8), seed=1)
        >>> decision = sampler.decide({"urge": 0.7})
        >>> sampler.update(decision, outcome=1.3)
    """

    _form = _SamplerState

    def __init__(
        self,
        reward_features: Sequence[str] = (),
        policy_features: Sequence[str] = (),
        *,
        model: RewardModel | None = None,
        prior_mean: float | Sequence[float] = 0,
        prior_sd: float | Sequence[float] = 1,
        noise_sd: float = 1,
        smoothing: Mapping[str, float] | None = None,
        actions: Sequence[str] = ("0", "1"),
        better: Literal["higher", "lower"] = "higher",
        limits: Sequence[float] | None = None,
        scale: str | Mapping[str, Any] = "none",
        levels: Mapping[str, Sequence[str]] | None = None,
        columns: Sequence[str] = (),
        seed: int | None = None,
    ) -> None:
        super().__init__("posterior", locals())
        self._rule = rule_of(self._settings, self._sign)
        self._posterior = prior_state(self._settings, self._model)
        self.updates = 0

    @classmethod
    def from_policy(cls, source: JsonSource, seed: int | None = None) -> "PosteriorSampler":
        """Makes a sampler that goes on from an exported posterior, with its features and limits.

        Args:
            source: The exported file, or its content as a dictionary.
            seed: Makes the draws repeatable.
        """
        policy = read_json(source, PosteriorFile, "an exported posterior")
        sampler = cls(**policy.arguments(*SAMPLER_KEYS), seed=seed)
        try:
            if regression_terms(sampler._model) != policy.terms:
                raise ValueError("its terms do not match its features")
            sampler._take_up(state_from(np.array(policy.mean), np.array(policy.covariance)))
        except ValueError as error:
            raise SpecError(f"This posterior is damaged ({error}). Export it again.") from None
        return sampler

    @property
    def advantage(self) -> tuple[Belief, ...]:
        """The posterior `mean` and `sd` of each treatment's advantage, term by term."""
        model, first = self._model, -1 - len(self._model.policy.terms)
        with self._lock:
            fit = PosteriorFit(self._posterior[None, :, first:, first:].copy(), self._rule)
        names = parameter_names("theta", model.actions, model.theta_terms)
        return beliefs(fit.parameters, names)[0] or ()

    def _chances(self, g: Floats) -> Floats:
        chances = np.empty(len(self._model.actions))
        work = workspace(g, len(chances))
        native(chances_at)(self._posterior, self._rule, g, 0, work, chances)
        return chances

    def _update(self, made: Decision, x: Floats, g: Floats, reward: float) -> None:
        native(learn)(
            self._posterior, self._rule, x, g, 0, made.action, made.probabilities[1], reward
        )
        self.updates += 1

    def _stored(self) -> dict[str, Any]:
        own = {"updates": self.updates, "posterior": self._posterior.tolist()}
        return {"format": "jitai-dash posterior sampler", **own}

    def _resume(self, state: _SamplerState) -> None:
        self._take_up(np.array(state.posterior))
        self.updates = state.updates

    def _take_up(self, posterior: Floats) -> None:
        if posterior.shape != self._posterior.shape:
            raise ValueError("its posterior has the wrong size")
        if not (np.diagonal(posterior, axis1=1, axis2=2)[:, :-1] > 0).all():
            raise ValueError("a precision is not positive")
        self._posterior = posterior
