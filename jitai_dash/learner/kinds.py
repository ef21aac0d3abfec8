"""The kinds of learner, by their names in a study file or a scenario."""

from collections.abc import Callable

from jitai_dash.core.learner import LearnerSettings
from jitai_dash.learner.actor_critic import ActorCriticLearner
from jitai_dash.learner.posterior import PosteriorLearner
from jitai_dash.learner.protocol import Learner

LEARNERS: dict[str, Callable[[LearnerSettings], Learner]] = {
    "actor-critic": ActorCriticLearner,
    "posterior": PosteriorLearner,
}
