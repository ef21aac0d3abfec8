"""A data frame's typed columns are read as their text would be."""

import numpy as np
import pandas as pd

from jitai_dash import JitaiError, Study
from jitai_dash.api.store import Upload
from tests.ingest.logs import contents, refusal, rehearse

SIZE = 24


def drawn(rng):
    """A frame whose columns have any type that could hold them, and now and then a fault."""

    def one_of(*options):
        return options[rng.integers(len(options))]

    def typed(values, *kinds, gaps=0.3, faults=()):
        series = pd.Series(values)
        if faults and rng.random() < 0.06:
            series = series.astype(float).mask(series.index == rng.integers(SIZE), one_of(*faults))
        else:
            series = series.astype(one_of(*kinds))
        return series.mask(rng.random(SIZE) < 0.2) if rng.random() < gaps else series

    whole, flags = ("int64", "uint8", "Int32", "float64"), ("bool", "boolean", "int8", "float64")
    steps, ids = np.arange(SIZE) % 8, np.arange(SIZE) // 8 + 9
    start = pd.Timestamp(one_of("2025-03-03 09:00", "2025-11-01 22:30:00.25", "2025-03-09"))
    times = pd.Series(start + pd.to_timedelta(steps, one_of("h", "h", "D")))
    times = one_of(times, times.dt.tz_localize("UTC").dt.tz_convert(one_of("UTC", "Asia/Kolkata")))
    frame = pd.DataFrame(
        {
            "participant": typed(ids, *whole, "str", "category", gaps=0.02),
            "decision": typed(steps + 1, *whole, gaps=0.02, faults=(1.5, np.inf)),
            "time": typed(times.dt.as_unit(one_of("ms", "us", "ns")), times.dtype, gaps=0.1),
            "available": typed(rng.random(SIZE) < 0.8, *flags, faults=(2, -9)),
            "action": typed(rng.integers(2, size=SIZE), *flags, "category", faults=(7, -0.0)),
            "delivered": typed(rng.integers(2, size=SIZE), *flags, faults=(3, -9)),
            "probability": typed(rng.integers(3, 8, SIZE) / 10, "float64", "float32", "Float64"),
            "outcome": typed(rng.normal(size=SIZE), "float64", "object", faults=(-np.inf, -9)),
            "policy": typed(rng.integers(1, 3, SIZE), *whole, "str"),
            "x": typed(rng.integers(one_of(1, 4), size=SIZE), *whole, faults=(1e300, np.inf)),
            "thirds": typed(rng.integers(1000, 2000, SIZE) / 1000, "float64"),
            "remark": rng.choice(one_of(["a", "A ", "NA"], ["a, b", ""], ["1,5", "2,25"]), SIZE),
            "woke": times.dt.tz_localize(None).dt.floor("min") + pd.Timedelta(seconds=7),
        }
    )
    if rng.random() < 0.4:  # rows that come again, some with another value
        again = frame.sample(4, random_state=rng)
        changed = one_of("outcome", "x", "action", "woke")
        frame = pd.concat([frame, again.assign(**{changed: again[changed].shift(1)})])
    columns = {"context": ["x"], "categories": one_of([], ["x"])}
    design = {"time_zone": one_of("UTC", "America/Detroit"), "missing": one_of([], [-9])}
    spec = {"columns": columns | one_of({}, {}, {"decision": False}), "design": design}
    return one_of(frame, frame.sample(frac=1, random_state=rng)), spec


def read(source, spec):
    try:
        upload = isinstance(source, Upload)
        return contents((rehearse if upload else Study.from_frame)(source, spec).log)
    except JitaiError as error:
        return refusal(error)


def test_a_typed_frame_equals_its_table_as_text():
    refused = 0
    for seed in range(CASES := 80):
        frame, spec = drawn(np.random.default_rng(seed))
        found = read(frame, spec)
        assert found == read(Upload("log.csv", as_csv(frame)), spec), seed
        refused += isinstance(found, tuple)
    assert 0 < refused < CASES / 2


def as_csv(frame):
    """pandas writes 9.0 and True where a file of ids or levels has 9 and true."""
    text = frame.astype("str").replace(r"^(-?[0-9]+)\.0$", r"\1", regex=True)
    return text.replace({"True": "true", "False": "false", "-0": "0"}).to_csv(index=False).encode()


def test_changing_a_frame_afterwards_does_not_change_the_study():
    frame = pd.DataFrame({"action": [0, 1], "outcome": [1.0, 2.0], "x": [3.0, 4.0]})
    study = Study.from_frame(frame, {"columns": {"participant": False, "available": False}})
    frame.loc[0, ["outcome", "x"]] = 9.0
    assert (study.log.outcome[0], study.log.column("x")[0]) == (1, 3)
