"""Holds the actions' probabilities within limits, and draws an action from them."""

from jitai_dash.learner.kernels.compiler import Vector, compiled


@compiled()
def clip_to_limits(chances: Vector, lower: float, upper: float) -> None:
    """With two actions the limits bound the chance of treatment; with more, that of every action.

    Actions that stay inside the limits keep their ratios (Bitran and Hax, 1981). The limits must
    leave room: K · lower ≤ 1 ≤ K · upper.
    """
    if len(chances) == 2:
        if not lower <= chances[1] <= upper:
            chances[1] = lower if chances[1] < lower else upper
            chances[0] = 1.0 - chances[1]
        return
    held = 0  # A bit for each action that is at a limit; a list would be allocated for every row.
    for _ in range(len(chances)):
        room, free, count, short, over = 1.0, 0.0, 0, 0.0, 0.0
        for k in range(len(chances)):
            if held >> k & 1:
                room -= chances[k]
            else:
                free, count = free + chances[k], count + 1
        for k in range(len(chances)):
            if not held >> k & 1:
                chances[k] = abs(room) * (chances[k] / free if free else 1 / count)
                short += lower - chances[k] if chances[k] < lower else 0.0
                over += chances[k] - upper if chances[k] > upper else 0.0
        if short == over == 0.0:
            break
        for k in range(len(chances)):
            if chances[k] < lower if short >= over else chances[k] > upper:
                chances[k], held = lower if short >= over else upper, held | 1 << k


@compiled()
def draw_action(chances: Vector, uniform: float) -> int:
    """The action on which a uniform number falls. With two, treatment if it is below p."""
    for action in range(len(chances) - 1, 0, -1):
        uniform -= chances[action]
        if uniform < 0.0:
            return action
    return 0
