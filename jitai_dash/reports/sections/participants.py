"""Who took part, and what was known of them before their first decision."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from jitai_dash.core.arrays import Categories, Column, Floats, is_missing
from jitai_dash.core.labels import column_title
from jitai_dash.core.results import Row
from jitai_dash.core.text import counted, natural_key
from jitai_dash.reports.request import Request
from jitai_dash.views.blocks import Block, Table, Text, attempt

_MOST_LEVELS = 20


def withdrawals(remaining: int, withdrawn: int) -> str:
    """'37 participants enrolled, one of whom withdrew.', and what follows from it."""
    return (
        f"{counted(remaining + withdrawn, 'participant')} enrolled, "
        f"{'one' if withdrawn == 1 else f'{withdrawn:,}'} of whom withdrew. Their data were "
        "erased, so no other number here includes them."
    ) * bool(withdrawn)


def participants(request: Request) -> Iterator[Block]:
    study = request.study
    size = len(study.log.participants)
    told = withdrawals(size, study.snapshot.withdrawn)
    yield Text(told or f"The log has {counted(size, 'participant')}.")
    if study.spec.participants.baseline:
        yield from attempt("The baseline table", partial(_baseline, request))
    else:
        yield Text("The study file names no baseline columns, under [participants].", "note")


def _baseline(request: Request) -> Iterator[Block]:
    log = request.study.log
    table = log.derived.tables.get("participants") if log.derived else None
    if table is None:
        yield Text("The participants' table has not been loaded, so there is no baseline table.")
        return
    own = np.flatnonzero(table.participant.recoded(log.participants).codes >= 0)
    size, rows, exact = len(log.participants), [], []
    heading = f"All participants (n = {size:,})"
    for name in log.spec.participants.baseline:
        column = table.column(name)[own]
        title, known = column_title(log.spec, name), column[~is_missing(column)]
        lines = [*_described(known, request)]
        if lacking := size - len(known):
            lines.append(("missing, n", f"{lacking:,}", {"Count": lacking}))
        for place, (what, shown, numbers) in enumerate(lines):
            rows.append({"Characteristic": title * (place == 0), "Summary": what, heading: shown})
            exact.append({"Characteristic": title, **numbers})
    caption = "The participants at baseline. Percentages are of those with a value."
    if others := len(table) - len(own):
        caption += f" It leaves out {counted(others, 'person', 'people')} with no logged decision."
    yield Table("baseline", caption, rows, exact)


def _described(known: Column, request: Request) -> Iterator[tuple[str, str, Row]]:
    """Each line's name, its cell, and its numbers at full precision."""
    if not len(known):
        return
    if isinstance(known, Categories):
        levels = sorted(known.present(), key=natural_key)
        # Such a column holds names, addresses or remarks, and not a characteristic.
        if len(levels) > _MOST_LEVELS or len(levels) == len(known) > 3:
            yield "different values, n", f"{len(levels):,}", {"Count": len(levels)}
            return
        counts = np.bincount(known.recoded(levels).codes).tolist()
        ids = set(request.study.log.participants)
        for level, count in zip(levels, counts, strict=True):
            yield _share(request.names(level) if level in ids else level, count, len(known))
    elif is_binary(known):
        yield _share("yes (1)", int(known.sum()), len(known))
    else:
        low, median, high = np.percentile(known, [25, 50, 75]).tolist()
        mean, spread = float(known.mean()), float(known.std(ddof=1)) if len(known) > 1 else None
        said = partial(rounded, beside=spread or abs(mean))
        yield "mean (SD)", mean_and_sd(known), {"Mean": mean, "SD": spread}
        quartiles = {"Median": median, "Lower quartile": low, "Upper quartile": high}
        yield "median (quartiles)", f"{said(median)} ({said(low)}, {said(high)})", quartiles


def _share(level: str, count: int, of: int) -> tuple[str, str, Row]:
    return f"{level}, n (%)", count_and_share(count, of), {"Count": count, "Share": count / of}


def is_binary(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def count_and_share(count: int, of: int) -> str:
    return f"{count:,} ({count / of:.1%})" if of else "0"


def rounded(value: float, beside: float) -> str:
    """To the place of the third digit of `beside`, which is as a rule a standard deviation."""
    places = max(0, 2 - int(np.floor(np.log10(beside)))) if beside > 0 else 1
    return f"{value:z,.{places}f}" if places < 9 and abs(value) < 1e12 else f"{value:.3g}"


def mean_and_sd(values: Floats) -> str:
    if len(values) < 2:
        return "".join(rounded(value, abs(value)) for value in values)
    spread = float(values.std(ddof=1))
    return f"{rounded(values.mean(), spread)} ({rounded(spread, spread)})"
