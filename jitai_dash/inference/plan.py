"""The analysis plan: every planned analysis, with its p-value adjusted within its family."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from jitai_dash.core.amendments import Amendment, last_amended
from jitai_dash.core.analysis import Analysis, Standing
from jitai_dash.core.errors import JitaiError
from jitai_dash.core.findings import Finding
from jitai_dash.core.results import Row, plain
from jitai_dash.core.snapshot import Snapshot
from jitai_dash.core.spec import Spec
from jitai_dash.inference.effects import Effects, Estimating
from jitai_dash.inference.result import WithFindings


@dataclass(frozen=True, eq=False)
class PlanEntry:
    """One planned analysis, with its result or the reason why it has none."""

    name: str
    title: str
    """Blank if the study file gives none."""
    role: Standing
    effects: Effects | None
    refusal: str | None
    amended: Amendment | None
    """When it was written or last changed. None outside a store."""
    adjusted_p_value: float | None = None

    @property
    def p_value(self) -> float | None:
        return self.effects.p_value if self.effects else None

    def summary(self) -> Row:
        """All but its estimates."""
        keys = ("name", "title", "role", "p_value", "adjusted_p_value", "refusal")
        return {key: getattr(self, key) for key in keys}


@dataclass(frozen=True, eq=False)
class Plan(WithFindings):
    """The planned analyses, the primary first. `plan["fading"]` is the one of that name."""

    analyses: tuple[PlanEntry, ...]
    amendments: tuple[Amendment, ...]
    spec: Spec

    def __getitem__(self, name: str) -> PlanEntry:
        return {each.name: each for each in self.analyses}[name]

    def with_findings(self, find_urgent: Callable[[], tuple[Finding, ...]]) -> "Plan":
        """The same plan, in which every result has the findings as they now stand."""
        analyses = (
            replace(each, effects=each.effects and replace(each.effects, find_urgent=find_urgent))
            for each in self.analyses
        )
        return replace(self, analyses=tuple(analyses), find_urgent=find_urgent)

    def rows(self) -> list[Row]:
        """A row for each estimate, whose own two-sided p-value is `term_p_value`."""
        return [
            each.summary() | row | {"term_p_value": row.get("p_value"), "p_value": each.p_value}
            for each in self.analyses
            for row in (each.effects.rows() if each.effects else [{}])
        ]

    def to_dict(self) -> Row:
        """What `plan --json` prints."""
        analyses = [
            each.summary()
            | (each.effects.to_dict() if each.effects else {"estimates": [], "contrasts": []})
            | each.summary()
            | {"amended": each.amended and _briefly(each.amended)}
            for each in self.analyses
        ]
        return {
            "multiplicity": self.spec.plan.multiplicity,
            "analyses": analyses,
            "amendments": plain(self.amendments),
            "findings": plain(self.findings),
        }


def _briefly(amendment: Amendment) -> Row:
    return {key: plain(getattr(amendment, key)) for key in ("revision", "made", "by", "outcomes")}


def run_plan(snapshot: Snapshot, estimate: Estimating) -> Plan:
    """Runs each planned analysis. One that is refused still counts in its family."""
    spec, entries = snapshot.log.spec, []
    for name, planned in spec.planned.items():
        try:
            effects, refusal = estimate(Analysis(based_on=name)), None
        except JitaiError as error:
            effects, refusal = None, str(error)
        amended = last_amended(snapshot.amendments, name)
        entries.append(
            PlanEntry(name, planned.title, spec.role_of(name), effects, refusal, amended)
        )
    adjusted: dict[str, float] = {}
    for role in ("primary", "secondary"):
        family = [each for each in entries if each.role == role]
        found = [1.0 if each.p_value is None else each.p_value for each in family]
        found = holm(found) if spec.plan.multiplicity == "holm" else found
        adjusted |= {e.name: p for e, p in zip(family, found, strict=True) if e.p_value is not None}
    entries = [replace(each, adjusted_p_value=adjusted.get(each.name)) for each in entries]
    return Plan(tuple(entries), snapshot.amendments, spec)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, which holds the family-wise error under any dependence."""
    adjusted, floor = list(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(adjusted)), key=p_values.__getitem__)):
        floor = adjusted[place] = min(max(floor, (len(adjusted) - rank) * p_values[place]), 1.0)
    return adjusted
