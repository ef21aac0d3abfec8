"""The two studies that an empty store opens on.

Their tables are simulated ahead of time and shipped, since compiling the samplers would hold up the
very first start for several seconds. data/regenerate.py makes them again. Each demo's TOML file
holds what its study file adds to its scenario's.
"""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jitai_dash.core.spec import Spec
from jitai_dash.simulation.scenario import Scenario

if TYPE_CHECKING:
    import pandas as pd

DEMOS = ("demo-activity", "demo-smoking")
FOLDER = Path(__file__).parent


def read_demo(name: str) -> tuple["pd.DataFrame", Spec, dict[str, Any], dict[str, "pd.DataFrame"]]:
    """A demo's log, study file, truth and other tables."""
    import pandas as pd

    log = pd.read_parquet(FOLDER / f"{name}.parquet")
    truth, log.attrs = {str(key): value for key, value in log.attrs.items()}, {}
    stated = Scenario.read(truth["scenario"]).spec.model_dump(exclude_unset=True, by_alias=True)
    added = tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
    spec = Spec.read(stated | added | {"labels": stated["labels"] | added["labels"]})
    tables = {
        table: pd.read_parquet(FOLDER / f"{name}.{table}.parquet")
        for table in ("participants", *spec.tables)
    }
    return log, spec, truth, tables
