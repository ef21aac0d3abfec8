"""What every analysis of a study shares: the snapshot, and a memory of recent results."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, TypeVar

from jitai_dash.core.access import AccessError
from jitai_dash.core.log import Log
from jitai_dash.core.procedure import Procedure
from jitai_dash.core.snapshot import Snapshot
from jitai_dash.core.spec import Spec

T = TypeVar("T")

RESULTS_KEPT = 128


class StudyBase:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._results: OrderedDict[Hashable, Any] = OrderedDict()
        self._lock = Lock()

    @property
    def log(self) -> Log:
        return self.snapshot.log

    @property
    def spec(self) -> Spec:
        return self.log.spec

    @property
    def name(self) -> str:
        return self.snapshot.name

    @property
    def title(self) -> str:
        return self.spec.title or self.name

    @property
    def revision(self) -> int:
        return self.snapshot.revision

    @property
    def simulated(self) -> bool:
        return self.snapshot.truth is not None

    def run(self, procedure: Procedure[T]) -> T:
        """The result of any analysis, which is computed once for each set of settings."""
        return self._cached(
            procedure, lambda: procedure.run(self.snapshot), blind_safe=procedure.blind_safe
        )

    def require_unblinded(self) -> None:
        if self.snapshot.blinded:
            raise AccessError(
                f'"{self.name}" is blinded, so only its blinded view and report are open. An '
                "editor can unblind it, on the Data page or with `jitai-dash unblind`."
            )

    def _cached(
        self, settings: Hashable, compute: Callable[[], T], *, blind_safe: bool = False
    ) -> T:
        """A snapshot never changes, so its settings alone identify a result.

        Every analysis passes through here, so a new one is closed on a blinded study by default.
        """
        if not blind_safe:
            self.require_unblinded()
        with self._lock:
            if settings in self._results:
                self._results.move_to_end(settings)
                kept: T = self._results[settings]
                return kept
        result = compute()
        with self._lock:
            self._results[settings] = result
            if len(self._results) > RESULTS_KEPT:
                self._results.popitem(last=False)
        return result
