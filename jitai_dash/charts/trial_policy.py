"""What the trial did: the contexts that moved its probability, and its replay."""

from collections.abc import Sequence

import altair as alt
import pandas as pd

from jitai_dash.charts.policy import APART, numbers, styled
from jitai_dash.charts.theme import ALERT, DASHES, HEIGHT, MAIN, MUTED, PALETTE, rules
from jitai_dash.core.days import local_clock
from jitai_dash.core.labels import action_name
from jitai_dash.monitoring.mismatch import ReplayAudit

_VERDICTS = ["Agrees", "Differs"]


def weekly_chart(
    rows: Sequence[tuple[str, int, float]], x_title: str, y_title: str
) -> alt.LayerChart:
    """Rows of (series, period, change in a probability), drawn in percentage points."""
    frame = pd.DataFrame(rows, columns=["series", "start", "change"])
    frame["change"] *= 100
    names, starts = list(dict.fromkeys(frame["series"])), sorted(set(frame["start"].tolist()))
    colour = styled(alt.Color, names, PALETTE)
    axis = alt.Axis(values=starts[:: len(starts) // 12 + 1], format="d")
    base = alt.Chart(frame).encode(
        x=alt.X("start:Q", title=x_title, axis=axis, scale=alt.Scale(zero=False, padding=12)),
        y=alt.Y("change:Q", title=y_title),
        tooltip=[
            "series:N",
            alt.Tooltip("start:Q", title=x_title),
            alt.Tooltip("change:Q", format=".1f"),
        ],
    )
    layers = [
        rules([0]),
        base.mark_point(filled=True, opacity=1).encode(color=colour.legend(None)),
        base.mark_line(strokeWidth=2.2).encode(colour, styled(alt.StrokeDash, names, DASHES)),
    ]
    return alt.LayerChart(layer=layers, height=HEIGHT + 20 + 20 * len(names), resolve=APART)


def _replayed(audit: ReplayAudit) -> tuple[pd.DataFrame, alt.Chart]:
    frame = pd.DataFrame(map(vars, audit.points))
    frame["verdict"] = [_VERDICTS[differs] for differs in frame.pop("differs")]
    frame["gap"] = frame["logged"] - frame["replayed"]
    legend = alt.Legend(orient="top", title=None)
    dots = alt.Chart(frame).mark_point(size=28, opacity=0.6, strokeWidth=1.3)
    return frame, dots.encode(
        color=alt.Color("verdict:N", legend=legend).scale(domain=_VERDICTS, range=[MAIN, ALERT]),
        shape=alt.Shape("verdict:N", legend=legend).scale(
            domain=_VERDICTS, range=["circle", "triangle-up"]
        ),
        tooltip=["decision:Q", *numbers("logged", "replayed", form=".4f")],
    )


def replay_chart(audit: ReplayAudit) -> alt.LayerChart:
    """The replayed probability against the logged one, with the line on which they agree."""
    frame, dots = _replayed(audit)
    both, design = frame[["logged", "replayed"]].to_numpy(), audit.spec.design
    ends = [max(both.min() - 0.02, 0), min(both.max() + 0.02, 1)]
    of = f" of {action_name(design, design.actions[1])}" * (len(design.actions) == 2)
    scale, axis = alt.Scale(domain=ends, nice=False), alt.Axis(format="%", tickCount=5)
    x = alt.X("logged:Q", title=f"Logged chance{of}", scale=scale, axis=axis)
    y = alt.Y("replayed:Q", title=f"Replayed chance{of}", scale=scale, axis=axis)
    equal = alt.Chart(pd.DataFrame({"logged": ends, "replayed": ends}))
    line = equal.mark_line(color=MUTED, strokeDash=[4, 3], strokeWidth=1)
    layers = [each.encode(x=x, y=y) for each in (line, dots)]
    return alt.LayerChart(layer=layers, height=HEIGHT + 60)


def gap_chart(audit: ReplayAudit) -> alt.LayerChart:
    """The logged probability less the replayed one, over the trial."""
    frame, dots = _replayed(audit)
    x = alt.X("decision:Q", title="Decision number", scale=alt.Scale(zero=False))
    if frame["time"].notna().all():
        frame["time"] = 1000 * local_clock(frame["time"].to_numpy(), audit.spec.design.time_zone)
        x = alt.X("time:T", title="Date", scale=alt.Scale(type="utc"))
        x = x.axis(format="%-d %b", tickCount=6)
    reach = max(float(frame["gap"].abs().max()) * 1.05, 3 * audit.tolerance)
    y = alt.Y("gap:Q", title="Logged less replayed", scale=alt.Scale(domain=[-reach, reach]))
    layers = [rules([-audit.tolerance, audit.tolerance]), dots.encode(x=x, y=y.axis(format="~%"))]
    return alt.LayerChart(layer=layers, height=HEIGHT + 60)
