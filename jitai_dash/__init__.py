"""Monitor and analyse mobile-health trials whose treatment policy learns as it goes."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jitai_dash.api.runs import save_run, saved_runs
    from jitai_dash.api.simulation import coverage, learning, power, simulate
    from jitai_dash.api.store import Store
    from jitai_dash.core.errors import InputError, JitaiError, NotEstimable, SpecError
    from jitai_dash.core.snapshot import Exclusion
    from jitai_dash.learner.actor_critic.online import ActorCritic
    from jitai_dash.reports.issuing import issue_report, make_report
    from jitai_dash.study import Study

    __version__: str

__all__ = [
    "ActorCritic",
    "Exclusion",
    "InputError",
    "JitaiError",
    "NotEstimable",
    "SpecError",
    "Store",
    "Study",
    "coverage",
    "issue_report",
    "learning",
    "make_report",
    "power",
    "save_run",
    "saved_runs",
    "simulate",
]

# Imported on first use, so that a command pays only for what it needs.
_HOMES = {
    "ActorCritic": "learner.actor_critic.online",
    "Exclusion": "core.snapshot",
    "InputError": "core.errors",
    "JitaiError": "core.errors",
    "NotEstimable": "core.errors",
    "SpecError": "core.errors",
    "Store": "api.store",
    "Study": "study",
    "issue_report": "reports.issuing",
    "make_report": "reports.issuing",
    "coverage": "api.simulation",
    "learning": "api.simulation",
    "power": "api.simulation",
    "save_run": "api.runs",
    "saved_runs": "api.runs",
    "simulate": "api.simulation",
}


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version("jitai-dash")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
