"""Which data a report rests on, and what has changed since the last one."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256

import jitai_dash
from jitai_dash.api.store import Document
from jitai_dash.core.results import Row
from jitai_dash.reports.sections.board import Pack
from jitai_dash.study import Study
from jitai_dash.views.blocks import Block, Table, Text

MINUTE = "%Y-%m-%d %H:%M %Z"
METHODS = 2
"""Raised whenever a default changes a report's numbers. A record without it is of the first."""

_COUNTS = {
    "enrolled": "Enrolled",
    "left": "Left the trial",
    "participants": "Participants with a decision point",
    "withdrawn": "Withdrew, data erased",
    "decisions": "Decision points logged",
    "available": "Decision points available",
    "due": "Outcomes due",
    "missing": "Outcomes missing",
    "rows_used": "Rows analysed",
    "urgent": "Urgent findings not resolved",
    "watch": "Open findings to watch",
}


def software() -> str:
    return f"jitai-dash {jitai_dash.__version__}"


@dataclass(frozen=True)
class Provenance:
    """What identifies the data without telling anything of them."""

    revision: int
    made: datetime | None
    """When the revision was. None for a study in memory."""
    data_hash: str
    study_file_hash: str
    newest: datetime | None
    now: datetime | None
    withdrawn: int
    original: Document | None
    """The issued report of which this is a copy."""

    @classmethod
    def of(
        cls, study: Study, now: datetime | None, original: Document | None = None
    ) -> "Provenance":
        changes = study.snapshot.changes
        return cls(
            revision=study.revision,
            made=changes[-1].made.astimezone(UTC) if changes else None,
            data_hash=study.snapshot.data_hash,
            study_file_hash=sha256(study.spec.to_toml().encode()).hexdigest(),
            newest=study.enrolment(now).newest,
            now=now,
            withdrawn=study.snapshot.withdrawn + study.snapshot.withdrawn_without_rows,
            original=original,
        )

    @property
    def byline(self) -> str:
        today, first = datetime.now(UTC), self.original
        differs = first and (
            first.content["data_hash"] != self.data_hash or by_older_methods(first)
        )
        parts = (
            f"Issued {first.made.astimezone(UTC) if first else today:%Y-%m-%d}",
            f"made again, with differences, {today:%Y-%m-%d}" if differs else "",
            f"revision {self.revision}" if self.made else "",
            f"decisions up to {self.newest:%Y-%m-%d}" if self.newest else "",
        )
        return " · ".join(filter(None, parts))

    def table(self, cut_off: str = MINUTE, flags: Sequence[str] = ()) -> Table:
        again = shlex.join(["--revision", str(self.revision), *flags])
        if self.now:
            again += f" --now {self.now.isoformat()}"
        facts = {
            "Revision": self.revision if self.made else "none: the study is not in a store",
            "Cut-off": self.made and f"{self.made:{cut_off}}, when that revision was made",
            "Newest decision": self.newest and f"{self.newest:{MINUTE}}",
            "Health judged as of": self.now and f"{self.now:{MINUTE}}",
            "Withdrawals": f"{self.withdrawn:,}, whose data are erased" if self.withdrawn else None,
            "Data hash": self.data_hash,
            "Study file hash": self.study_file_hash,
            "Software": software(),
            "To make it again": self.made and f"Add {again} to the report command",
        }
        rows = [{"Item": item, "Value": fact} for item, fact in facts.items() if fact is not None]
        return Table("source", "The data and the software behind this report.", rows)

    def record(self, pack: Pack) -> Row:
        """What the store keeps of an issued report. Later releases must be able to read it."""
        enrolment = pack.study.enrolment(self.now)
        health = pack.study.check(self.now, blinded=pack.blinded)
        return {
            "revision": self.revision,
            "data_hash": self.data_hash,
            "study_file_hash": self.study_file_hash,
            "now": self.now and self.now.isoformat(),
            "counts": {
                "participants": enrolment.participants,
                "withdrawn": self.withdrawn,
                "decisions": enrolment.decisions,
                "urgent": len(health.unresolved),
                "watch": len(health.open("watch")),
                **pack.counts(),
            },
        }


def by_older_methods(document: Document) -> bool:
    return "estimates" in document.content and document.content.get("methods", 1) < METHODS


def last_issued(issued: Sequence[Document], revision: int, analysis: object) -> Document | None:
    """The last report of this analysis from an earlier revision.

    Reports from this revision do not count, so that a second format agrees with the first.
    """
    earlier = [d for d in issued if d.revision < revision and d.content["analysis"] == analysis]
    return max(earlier, key=lambda document: (document.revision, document.made), default=None)


def changes(record: Row, last: Document | None) -> Iterator[Block]:
    if last is None:
        yield Text("No report of this kind was issued from an earlier revision.")
        return
    then = last.content
    data, study_file = (
        "changed" if then[key] != record[key] else "not changed"
        for key in ("data_hash", "study_file_hash")
    )
    yield Text(
        f"The last report from an earlier revision was issued on {last.made:%Y-%m-%d}, from "
        f"revision {last.revision}. Since then the data have {data}, and the study file has "
        f"{study_file}."
    )
    pairs = {
        label: (then["counts"][key], record["counts"][key])
        for key, label in (_COUNTS | {k: k for k in record["counts"] if k not in _COUNTS}).items()
        if key in then["counts"] and key in record["counts"]
        if key != "withdrawn" or record["counts"][key]
    }
    exact = [
        {"Item": k, "Then": old, "Now": new, "Change": new - old} for k, (old, new) in pairs.items()
    ]
    shown = [row | {"Change": f"{row['Change']:+,}" if row["Change"] else "0"} for row in exact]
    yield Table("counts", "The counts, then and now.", shown, exact)
