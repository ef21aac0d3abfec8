"""The keywords that many public calls share, listed once."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import wraps
from inspect import Parameter, signature
from typing import Literal, ParamSpec, TypedDict, TypeVar, get_args

from jitai_dash.core.analysis import Alternative, Analysis, Cluster, Method, Missing
from jitai_dash.core.learner import Kind, Pooling, RewardModel, Scaling, Updates
from jitai_dash.core.section import OutcomeType

P = ParamSpec("P")
T = TypeVar("T")


class AnalysisKeywords(TypedDict, total=False):
    """Those of `Study.effects`."""

    moderators: Sequence[str] | None
    controls: Sequence[str] | None
    outcome: str | None
    outcome_type: OutcomeType | None
    level: float | None
    method: Method | None
    cluster: Cluster | None
    missing: Missing | None
    where: str | None
    at: Sequence[Mapping[str, float | str] | str] | None
    alternative: Alternative | None
    lag: int | None
    span: int | None
    action: str | None
    actions: Sequence[str] | None
    action_labels: Sequence[str] | None
    probability: float | str | Sequence[float] | Sequence[str] | None
    available: str | Literal[False] | None
    show_controls: bool | None


class ExploringKeywords(AnalysisKeywords, total=False):
    """Those of a call that explores an analysis."""

    analysis: Analysis | str | None


class LearnerKeywords(TypedDict, total=False):
    """Those of `Study.policy`."""

    kind: Kind | None
    penalty: float | None
    model: RewardModel | None
    prior_mean: float | Sequence[float] | None
    prior_sd: float | Sequence[float] | None
    noise_sd: float | None
    smoothing: Mapping[str, float] | Literal["none"] | None
    updates: Updates | None
    delay_hours: float | None
    reward: str | None
    policy_features: Sequence[str] | None
    reward_features: Sequence[str] | None
    scale: Scaling | None
    pooling: Pooling | None
    limits: Sequence[float] | None
    participant: str | None
    participants: Sequence[str] | None
    until: date | str | None
    until_decision: int | None


def spelled_out(call: Callable[P, T]) -> Callable[P, T]:
    """Turns a call's `**settings: Unpack[...]` into named keywords, and refuses any other.

    `help`, notebooks and type checkers then all show the same explicit signature.
    """
    *own, shared = signature(call).parameters.values()
    named = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in get_args(shared.annotation)[0].__annotations__.items()
    ]
    explicit = signature(call).replace(parameters=[*own, *named])

    @wraps(call)
    def checked(*args: P.args, **keywords: P.kwargs) -> T:
        if unknown := keywords.keys() - explicit.parameters.keys():
            raise TypeError(
                f"{call.__name__}() got an unexpected keyword argument {min(unknown)!r}"
            )
        return call(*args, **keywords)

    checked.__signature__ = explicit  # type: ignore[attr-defined]
    return checked
