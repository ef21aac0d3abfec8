"""A small service that decides with ActorCritic and posts to the feed.

FEED_TOKEN=... python service.py http://127.0.0.1:8501/api/studies/pilot/decisions
"""

import json
import os
import random
import sys
import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener
from uuid import uuid4

from jitai_dash import ActorCritic

BATCH_ROWS = 10_000
PATIENCE_SECONDS = 60
TRY_AGAIN = (None, 408, 429, 502, 503, 504)  # no answer, a busy store, or a proxy with no dashboard
UNSENT = "unsent.jsonl"


@dataclass
class Batch:
    """The first `size` rows of the outbox."""

    size: int
    key: str = field(default_factory=lambda: str(uuid4()))
    made: float = field(default_factory=time.monotonic)


class Service:
    def __init__(self, feed, token):
        self.feed, self.token = feed, token
        self.outbox, self.batch, self.unsent = [], None, 0
        # The same settings as service.toml, so that the dashboard can replay every decision.
        self.learners = defaultdict(lambda: ActorCritic(["urge"], ["urge"], limits=[0.1, 0.9]))

    def decide(self, participant, urge):
        decision = self.learners[participant].decide({"urge": urge})
        self.outbox.append(
            {
                "participant": participant,
                "decision": decision.number,
                "time": datetime.now(UTC).isoformat(),
                "urge": urge,
                "action": decision.action,
                "probability": decision.probability,
            }
        )
        return decision

    def observe(self, participant, decision, calm):
        self.learners[participant].update(decision, outcome=calm)
        self.outbox.append({"participant": participant, "decision": decision.number, "calm": calm})

    def flush(self):
        """Posts the outbox, oldest rows first. If the feed is out of reach, they stay in it."""
        most = BATCH_ROWS
        while self.outbox:
            # A batch that got no answer may have been stored, so it goes again just as it was.
            self.batch = batch = self.batch or Batch(min(len(self.outbox), most))
            rows = self.outbox[: batch.size]
            status, answer = self.post(rows, batch.key)
            if status in (413, 422) and batch.size > 1:  # too large, or it holds a bad row
                self.batch, most = None, batch.size // 2
                continue
            if status in TRY_AGAIN and time.monotonic() - batch.made < PATIENCE_SECONDS:
                print(f"The rows will be sent again. {answer}", file=sys.stderr)
                return
            if status == 200:
                most = min(2 * most, BATCH_ROWS)
            else:
                self.set_aside(rows, answer)
            del self.outbox[: batch.size]
            self.batch = None

    def post(self, rows, key):
        """Gives the status, or None if there was no answer, and the answer's text."""
        headers = {"Authorization": f"Bearer {self.token}", "Idempotency-Key": key}
        request = Request(self.feed, json_lines(rows).encode(), headers)
        try:
            try:
                # Health data should not pass through whatever proxy the environment names.
                response = build_opener(ProxyHandler({})).open(request, timeout=60)
            except HTTPError as refusal:
                response = refusal
            with response:
                return response.status, response.read().decode(errors="replace")
        except (OSError, HTTPException) as error:
            return None, f"The feed is out of reach: {error}"

    def set_aside(self, rows, why):
        """Keeps rows in a private file, to be loaded once the cause is mended."""
        with open(UNSENT, "a", encoding="utf-8", opener=partial(os.open, mode=0o600)) as file:
            file.write(json_lines(rows))
        self.unsent += len(rows)
        print(f"Rows that could not be delivered are in {UNSENT}. {why}", file=sys.stderr)


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def main():
    """Five pretend participants, whom a prompt calms when their urge is high."""
    service = Service(sys.argv[1], os.environ["FEED_TOKEN"])
    people = [f"P{number}" for number in range(1, 6)]
    for _ in range(20):
        urges = {person: random.random() for person in people}
        decisions = {person: service.decide(person, urges[person]) for person in people}
        service.flush()
        for person, decision in decisions.items():
            calm = decision.action * (urges[person] - 0.3) + random.gauss(0, 0.2)
            service.observe(person, decision, calm)
    service.flush()
    while service.outbox:
        time.sleep(5)
        service.flush()
    sys.exit(1 if service.unsent else 0)


if __name__ == "__main__":
    main()
