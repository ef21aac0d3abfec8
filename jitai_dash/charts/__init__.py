"""Results in, Altair charts out.

Each module loads on first use, so a view may name a chart without importing Altair.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jitai_dash.charts import (
        board as board,
        derived as derived,
        effects as effects,
        health as health,
        intervals as intervals,
        participants as participants,
        policy as policy,
        posterior as posterior,
        simulation as simulation,
        trial_policy as trial_policy,
        what_if as what_if,
    )
else:

    def __getattr__(name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return import_module(f"{__name__}.{name}")
