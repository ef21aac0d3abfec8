"""The two studies that an empty store opens on.

Their logs are simulated ahead of time and shipped, since compiling the samplers would hold up the
very first start for several seconds. data/regenerate.py makes them again.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

DEMOS: dict[str, dict[str, Any]] = {
    "demo-activity": {"scenario": "trial", "seed": 1},
    "demo-smoking": {"scenario": "smoking", "participants": 40, "seed": 1},
}


def demo_path(name: str) -> Path:
    return Path(__file__).parent / f"{name}.parquet"


def read_demo(name: str) -> tuple["pd.DataFrame", dict[str, Any]]:
    import pandas as pd

    frame = pd.read_parquet(demo_path(name))
    truth, frame.attrs = {str(key): value for key, value in frame.attrs.items()}, {}
    return frame, truth
