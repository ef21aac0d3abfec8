"""Results in, Altair charts out.

Each module loads on first use, so a view may name a chart without importing Altair.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jitai_dash.charts import board as board
    from jitai_dash.charts import derived as derived
    from jitai_dash.charts import effects as effects
    from jitai_dash.charts import health as health
    from jitai_dash.charts import intervals as intervals
    from jitai_dash.charts import participants as participants
    from jitai_dash.charts import policy as policy
    from jitai_dash.charts import posterior as posterior
    from jitai_dash.charts import simulation as simulation
    from jitai_dash.charts import trial_policy as trial_policy
    from jitai_dash.charts import what_if as what_if
else:

    def __getattr__(name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return import_module(f"{__name__}.{name}")
