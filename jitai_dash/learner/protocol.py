"""What curves, the gain, the noise tests, the replay and the simulator need of a learner.

Every call works on a batch: all participants' learners, or one learner at many sizes. A span is
the rows that one of them has learned from. Feature matrices are terms by rows.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol, TypeAlias

from jitai_dash.core.arrays import Bools, Floats, Ints
from jitai_dash.core.learner import Limits
from jitai_dash.core.work import Progress
from jitai_dash.learner.environment import Environment, Schedule
from jitai_dash.learner.training import Spans, Training

Lean: TypeAlias = Literal["probability", "advantage"]
Parameters: TypeAlias = dict[str, Floats]
"""Under "theta" the policy's, as spans by treatments by policy terms. A learner with a critic has
"mu", as spans by actions by reward terms: the baseline, then each treatment's advantage. One with a
posterior has "sd", and its "theta" is the advantage's mean."""


class Fit(Protocol):
    """What has been learned from each of some spans."""

    @property
    def parameters(self) -> Parameters: ...

    @property
    def certified(self) -> Bools:
        """For each span, whether its policy is proven to be the best, not just the best found."""

    def probabilities(self, g: Floats, bounds: Ints, limits: Limits) -> Floats:
        """Rows by actions: the policy of span i, in the contexts from bounds[i] to the next."""

    @property
    def measure(self) -> Lean:
        """What `leanings` are in."""

    def leanings(self, g: Floats, bounds: Ints) -> Floats:
        """Rows by actions: how far it favours each over the others, before any limits.

        With two actions, each column is as large as treatment's lead. The noise tests compare
        these, so they must go on growing with the evidence.
        """


class Pace(NamedTuple):
    """How a simulation is run."""

    marks: Sequence[int] = ()
    """Rising numbers of decisions, after which to note the parameters."""
    progress: Progress | None = None
    threads: int | None = None
    linear: bool = False
    """Its time must be linear in the rows, as in `follow`: a noise test makes hundreds."""


class Learner(Protocol):
    """A contextual bandit with given settings. It holds no state of its own."""

    @property
    def quick(self) -> bool:
        """Whether an update takes the same time however many rows came before."""

    def advantage(self, training: Training) -> Floats:
        """Learners by treatments by the terms of `training.z`, perhaps without a whole fit."""

    def fit(
        self, training: Training, spans: Spans | None = None, advantage: Floats | None = None
    ) -> Fit:
        """Learns from each span; by default, from each learner's rows.

        An empty span gives the initial policy. `advantage` replaces the estimated one.
        """

    def replay(self, training: Training, spans: Spans, g: Floats, effort: int | None) -> Floats:
        """Rows by actions: the probabilities in context i after learning from span i.

        A learner that would visit more than `effort` earlier rows in all may leave some rows NaN.
        """

    def follow(self, training: Training, spans: Spans, g: Floats) -> Floats:
        """As `replay`, for every row and in linear time. To do so it may lag a little behind."""

    def simulate(self, environment: Environment, schedule: Schedule, pace: Pace) -> Parameters:
        """Makes every decision of a simulated trial, or of a rerun in the logged contexts.

        Returns each learner's parameters, with the marks as the second axis.
        """

    def without_prior(self) -> Sequence["Learner"]:
        """The learners that a service might run, had it lost what this one starts from."""
