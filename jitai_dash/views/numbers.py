"""Descriptive numbers as a paper's tables give them."""

import numpy as np

from jitai_dash.core.arrays import Floats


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
