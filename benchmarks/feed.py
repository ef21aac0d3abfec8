"""The feed's rates into a large study, while its Overview is open in Chromium.

python -m benchmarks.feed
"""

import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from benchmarks.measure import seconds
from jitai_dash import Store
from jitai_dash.simulation.engine import simulate_trial
from tests.browser.support import MARKS, chromium, new_page
from tests.dashboard import serving

DECISIONS = 200
BATCH = 20_000
BATCHES = 5
CLIENTS = 16
POSTS = 640
REFRESHES = 9


def refresh(path, posts):
    """The median CPU time of bringing an open study up to date after one post."""
    store, times = Store(path), []
    store.study("trial")
    for post in posts:
        store.feed("trial", post.encode())
        started = time.process_time()
        store.study("trial")
        times.append(time.process_time() - started)
    return median(times)


def measure(rows=1_000_000):
    extra = BATCH * BATCHES + REFRESHES + POSTS + 1
    trial = simulate_trial(
        "trial",
        seed=1,
        participants=(rows + extra) // DECISIONS + 1,
        decisions=DECISIONS,
        dropout=0,
    )
    frame = trial.frame().sort_values("time", kind="stable")
    coming = frame[rows : rows + extra]
    batches = [
        coming[at : at + BATCH].to_csv(index=False) for at in range(0, BATCH * BATCHES, BATCH)
    ]
    *singles, last = (
        coming[BATCH * BATCHES :]
        .to_json(orient="records", lines=True, date_format="iso")
        .splitlines()
    )
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder) / "studies.duckdb")
        store.load("trial", frame[:rows], trial.spec)
        opening = seconds(lambda: Store(store.path).study("trial"), 3)
        refreshing = refresh(store.path, singles[:REFRESHES])
        token = store.create_token("benchmark", "feed")
        with serving(store.path) as server, chromium() as browser:

            def post_all(bodies, clients):
                started = time.perf_counter()
                with ThreadPoolExecutor(clients) as pool:
                    answers = list(pool.map(lambda body: server.post("trial", body, token), bodies))
                return sum(answer["added"] for _, answer in answers) / (
                    time.perf_counter() - started
                )

            def seconds_until_shown(total):
                started = time.perf_counter()
                page.get_by_text(re.compile(f"^{total:,} rows, revision")).wait_for()
                page.wait_for_selector("[data-test-script-state=notRunning]")
                return time.perf_counter() - started

            page = new_page(browser)
            page.goto(server.link)
            page.wait_for_selector(MARKS, state="attached")
            rates = {
                "milliseconds to open the study": 1000 * opening,
                "milliseconds of CPU for a refresh": 1000 * refreshing,
                "rows a second, in batches": post_all(batches, 1),
                "single-row posts a second": post_all(singles[REFRESHES:], CLIENTS),
            }
            # The worst moment to post is just after the page has taken a snapshot.
            seconds_until_shown(rows + extra - 1)
            post_all([last], 1)
            return rates | {"seconds until a row shows": seconds_until_shown(rows + extra)}


if __name__ == "__main__":
    for name, value in measure().items():
        print(f"{name}: {value:,.1f}")
