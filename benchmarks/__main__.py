"""Times everything, and prints the tables of docs/performance.md."""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import features, feed, pages, peers
from benchmarks.logs import Shape
from benchmarks.measure import Row, by_shape, command, print_table, seconds, shown

PARTS = ("peers", "python", "commands", "experiments", "pages", "buttons", "crowd", "feed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rows", nargs="+", type=int, default=[7_500, 100_000, 1_000_000])
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Commands are timed as users run them.
    with tempfile.TemporaryDirectory() as folder:
        shapes = [
            Shape(n, long, Path(folder), asked.seed) for n in asked.rows for long in (False, True)
        ]
        for part in asked.only:
            run(part, shapes)


def run(part: str, shapes: list[Shape]) -> None:
    largest = max(shapes, key=lambda shape: shape.rows)
    rows: list[Row]
    match part:
        case "peers":
            rows = [*peers.regressions(largest.rows, largest.seed), peers.load(largest)]
            rows += peers.first_uses(largest)
            rows += [peers.learner(steps, largest.seed) for steps in (1_000, 10_000)]
            print_table(f"Beside peers, on {largest.rows:,} rows", rows)
        case "python":
            times = {str(shape): features.through_python(shape) for shape in shapes}
            print_table("Python, in seconds", by_shape("job", times))
        case "commands":
            times = {str(shape): features.through_commands(shape) for shape in shapes}
            print_table("Whole commands, in seconds (peak MB)", by_shape("command", times))
        case "experiments":
            help_time = seconds(lambda: command(largest.folder, "--help"))
            rows = [
                {"job": "`--help`", "seconds": shown(help_time)},
                *pages.first_chart(largest.folder),
                *features.first_use(min(shapes, key=lambda shape: shape.rows)),
            ]
            print_table("Starting, and experiments", [*rows, *features.experiments()])
        case "pages":
            rows = []
            times = {str(shape): pages.browse(shape, rows) for shape in shapes}
            title = "Pages, in seconds: first visit / median control / slowest control"
            print_table(title, by_shape("page", times))
            print_table("Controls over half a second", rows)
        case "buttons":
            print_table(f"Long work, on {largest.rows:,} rows", list(pages.long_work(largest)))
        case "crowd":
            print_table(f"Browsing {largest.rows:,} rows together", list(pages.crowd(largest)))
        case "feed":
            rates = feed.measure(largest.rows)
            rows = [{"measure": name, "value": f"{value:,.1f}"} for name, value in rates.items()]
            print_table(f"The feed, into {largest.rows:,} rows", rows)


main()
