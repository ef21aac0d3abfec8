"""Writes the store that test_migration.py opens, and what its own release read from it.

Run it with the package of commit 1219c6e on the path: python make.py FOLDER [RANDOM_STUDIES]
"""

import gzip
import json
import random
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from jitai_dash import Exclusion, JitaiError, Store, issue_report, save_run
from jitai_dash.api.store import Upload

HEADER = "participant,decision,time,available,probability,action,outcome,raw,place"


def upload(*rows, header=HEADER):
    return Upload("log.csv", "\n".join([header, *rows, ""]).encode())


def contents(store, name):
    """All that a study holds, in a form that JSON keeps."""
    revisions = []
    for change in store.history(name):
        snapshot = store.study(name, change.revision).snapshot
        logged = snapshot.parameters
        revisions.append(
            {
                "change": [change.made.isoformat(), change.kind, change.summary, change.undone],
                "rows": [len(snapshot.log), snapshot.waiting_outcomes],
                "data_hash": snapshot.data_hash,
                "outcome_changed": int(snapshot.log.outcome_changed.sum()),
                "notes": [note.text for note in snapshot.notes],
                "exclusions": [exclusion.reason for exclusion in snapshot.exclusions],
                "parameters": logged and {key: [*each] for key, each in logged.values.items()},
            }
        )
    documents = [each for kind in ("run", "report") for each in store.documents(name, kind)]
    return {
        "rows": store.info(name).rows,
        "revisions": revisions,
        "documents": [[each.title, each.content, each.reproducible] for each in documents],
        "pseudonym_key": snapshot.pseudonym_key.hex(),
    }


def random_study(store, name, rng):
    def row():
        who, number = rng.choice("AB"), rng.randint(1, 2)
        cells = (
            rng.choice([f"2026-11-01 01:{60 - 15 * number}"] * 5 + [""]),
            rng.choice(["1", "1", "TRUE"]),
            rng.choice([".5"] * 6 + ["0.50", ".6", ""]),
            rng.choice("1111110"),
            rng.choice(["5", "5.0", "6", "7", "", "NA"]),
            rng.choice(["1.1"] * 5 + ["1.10", "2", ""]),
            rng.choice(["Home"] * 5 + ["home", "none", ""]),
        )
        return ",".join([who, str(number), *cells])

    columns = rng.choice(
        [{}, {"categories": ["raw"]}, {"ignore": ["place"]}, {"context": ["place"]}]
    )
    store.load(
        name, upload(row()), {"columns": columns, "design": {"time_zone": "America/Detroit"}}
    )
    for _ in range(9):
        step, file = rng.random(), upload(*(row() for _ in range(rng.randint(1, 4))))
        if rng.random() < 0.3:
            late = f"{rng.choice('AB')},{rng.randint(1, 3)},{rng.choice('567')}"
            file = upload(late, header="participant,decision,outcome")
        with suppress(JitaiError):
            if step < 0.15:
                store.undo(name, rng.randint(1, store.info(name).revision))
            elif step < 0.35:
                store.feed(name, file.data)
            else:
                store.load(
                    name, file, mode=rng.choice(["merge"] * 5 + ["correct"] * 2 + ["replace"])
                )


def worked_studies(store, folder):
    from jitai_dash.simulation.engine import simulate_trial

    trial = simulate_trial("trial", seed=1, participants=6, decisions=40)
    frame = trial.frame()
    store.load("trial", frame[::2], trial.spec)
    store.load("trial", Upload("de.csv", frame.to_csv(sep=";", decimal=",").encode()))
    who, gone = frame.participant.unique()[:2]
    store.exclude("trial", Exclusion(who, "In hospital", 3, 9))
    store.add_note("trial", "silent_participant", who, "resolved", "Phoned", {"days": 3})
    for rows in ([f"{who},1,0.25", f"{gone},1,0.1"], [f"{who},1,0.5", f"{who},2,0.75"]):
        store.load_parameters("trial", upload(*rows, header="participant,decision,theta"))
    save_run(store, store.study("trial"), "Cautious", penalty=0.5)
    issue_report(store, "trial", folder / "report.csv")
    store.withdraw("trial", gone)
    store.load("corrected", upload("A,1,,1,.5,1,500,,", "007,1,,1,.5,1,1,,"))
    store.load("corrected", upload("A,1,,1,.5,1,5,,"), mode="correct")
    store.load("corrected", upload("A,1,,1,.5,1,500,,", "A,2,,1,.5,1,1,,"))
    store.withdraw("corrected", "007")
    store.set_spec("empty", {"title": "No rows yet"})


if __name__ == "__main__":
    target, count = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 8
    with tempfile.TemporaryDirectory() as scratch:
        made = Store(Path(scratch) / "studies.duckdb")
        worked_studies(made, Path(scratch))
        for seed in range(count):
            random_study(made, f"random {seed}", random.Random(seed))
        token = made.create_token("phones", "feed", study="trial")
        expected = {each.name: contents(made, each.name) for each in made.studies()}
        (target / "expected.json").write_text(json.dumps({"token": token, "studies": expected}))
        (target / "store.gz").write_bytes(gzip.compress(made.path.read_bytes()))
