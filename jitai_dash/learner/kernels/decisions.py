"""Holds the actions' probabilities within limits, and draws an action from them."""

from jitai_dash.core.arrays import Floats
from jitai_dash.learner.kernels.compiler import VECTOR, compiled


@compiled(f"void({VECTOR}, float64, float64)")
def clip_to_limits(chances: Floats, lower: float, upper: float) -> None:
    """With two actions the limits bound the chance of treatment; with more, that of every action.

    Actions that stay inside the limits keep their ratios (Bitran and Hax, 1981). The limits must
    leave room: K · lower ≤ 1 ≤ K · upper.
    """
    if len(chances) == 2:
        if not lower <= chances[1] <= upper:
            chances[1] = lower if chances[1] < lower else upper
            chances[0] = 1.0 - chances[1]
        return
    # An action that is held at a limit is marked by a minus sign.
    for _ in range(len(chances)):
        room, free, short, over = 1.0, 0.0, 0.0, 0.0
        for k in range(len(chances)):
            if chances[k] < 0.0:
                room += chances[k]
            else:
                chances[k] += 1e-300
                free += chances[k]
        for k in range(len(chances)):
            if chances[k] >= 0.0:
                chances[k] = chances[k] / free * abs(room)
                short += lower - chances[k] if chances[k] < lower else 0.0
                over += chances[k] - upper if chances[k] > upper else 0.0
        if short == over == 0.0:
            break
        for k in range(len(chances)):
            if short >= over and 0.0 <= chances[k] < lower:
                chances[k] = -lower
            elif short < over and chances[k] > upper:
                chances[k] = -upper
    for k in range(len(chances)):
        chances[k] = abs(chances[k])


@compiled(f"int64({VECTOR}, float64)")
def draw_action(chances: Floats, uniform: float) -> int:
    """The action on which a uniform number falls. With two, treatment if it is below p."""
    for action in range(len(chances) - 1, 0, -1):
        uniform -= chances[action]
        if uniform < 0.0:
            return action
    return 0
