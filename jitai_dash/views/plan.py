"""The analysis plan and its audit trail, in words, tables and charts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from jitai_dash.core.amendments import Amendment, Edit
from jitai_dash.core.analysis import PRIMARY
from jitai_dash.core.features import INTERCEPT
from jitai_dash.core.labels import SCALE_NAMES, column_name, column_title, effect_title
from jitai_dash.core.results import EffectScale, Estimate, Row
from jitai_dash.core.spec import Spec
from jitai_dash.core.text import counted, interval, percent
from jitai_dash.derive.recipes import UNDEFINED
from jitai_dash.inference.effects import Effects
from jitai_dash.inference.plan import Plan, PlanEntry
from jitai_dash.views import estimates as words
from jitai_dash.views import shows
from jitai_dash.views.blocks import Block, Details, Refusal, Table, Text
from jitai_dash.views.effects import proviso
from jitai_dash.views.findings import urgent

if TYPE_CHECKING:
    from jitai_dash.charts.effects import Point
    from jitai_dash.study import Study

_MOST_NAMED = 5
_OTHER = "the study's other settings"
_SHARED = {
    "columns": "the columns' roles",
    "file": "how files are read",
    "design": "the design",
    "participants": "the participant table",
    "tables": "the other tables",
    "derive": "the derived columns",
    "rows": "the rule for rows",
    "plan": "how p-values are adjusted",
}
"""The sections of the study file that every analysis rests on."""


@shows(Plan)
def plan(result: Plan) -> Iterator[Block]:
    yield from urgent(result.findings)
    yield from summary(result)
    yield from forests(result)
    yield table(result)
    yield from audit(result)


def title(spec: Spec, name: str) -> str:
    """What readers call a planned analysis. No two are called the same."""
    own = spec.planned[name].title
    if own and sum(each.title == own for each in spec.planned.values()) > 1:
        return f"{own} ({name})"
    return own or ("Primary analysis" if name == PRIMARY else name)


def summary(result: Plan) -> Iterator[Text]:
    """What each family of analyses found, and which analyses could not be run."""
    yield Text(" ".join(_families(result)), "lead")
    if (primary := result[PRIMARY].effects) and len(primary.estimates) == 1:
        said = words.verdicts(primary.estimates, primary, proviso(primary))
        yield Text(" ".join([*said, *words.scope(primary)]))
    ran = [each.effects for each in result.analyses if each.effects]
    if not all(each.finished for each in ran):
        yield Text(
            "These p-values and intervals are for one planned look at the data. Until then, go "
            "by each analysis's anytime interval.",
            "note",
        )
    for each in result.analyses:
        if each.refusal:
            counts = " It still counts in the adjustment." * _adjusts(result.spec, each.role)
            name = title(result.spec, each.name)
            yield Refusal(f"“{name}” cannot be run as written. {each.refusal}{counts}", "warning")


def _family(result: Plan, role: str) -> list[PlanEntry]:
    return [each for each in result.analyses if each.role == role]


def _adjusts(spec: Spec, role: str) -> bool:
    holm = spec.plan.multiplicity == "holm" and role != "exploratory"
    return holm and sum(spec.role_of(name) == role for name in spec.planned) > 1


def _holds(entry: PlanEntry) -> bool:
    p_value = entry.adjusted_p_value
    return bool(entry.effects and p_value is not None and p_value < 1 - entry.effects.level)


def _families(result: Plan) -> Iterator[str]:
    for role in ("primary", "secondary"):
        family = _family(result, role)
        if len(family) == 1:
            (only,) = family
            if only.effects and only.p_value is not None:
                found = words.evidence(only.p_value, words.claim(only.effects), only.effects.level)
                yield f"In the {role} analysis, {found[0].lower()}{found[1:]}"
            else:
                yield f"The {role} analysis has no {'test' if only.effects else 'result'}."
        elif family:
            clear = [f"“{title(result.spec, each.name)}”" for each in family if _holds(each)]
            how = "after Holm's adjustment" if _adjusts(result.spec, role) else "with no adjustment"
            which = f": {words.listed(clear)}" * (0 < len(clear) <= _MOST_NAMED)
            yield (
                f"Of {len(family)} {role} analyses, {len(clear) or 'none'} "
                f"{'find' if len(clear) > 1 else 'finds'} evidence {how}{which}."
            )
    if others := len(_family(result, "exploratory")):
        yield f"{counted(others, 'other is', 'others are')} exploratory."


def _leading(result: Effects) -> Iterator[tuple[str, Estimate]]:
    """The coefficients that an analysis tests, and its effects at the chosen points."""
    named = words.named(result, result.estimates)
    yield from ((term, e) for term, e in named if not result.moderators or e.term != INTERCEPT)
    for each in result.contrasts:
        if each.at and each.versus == result.reference:
            yield words.contrast_label(each, result.spec), each


def forests(result: Plan) -> Iterator[Block]:
    """One forest plot for each scale."""
    scales: dict[EffectScale, list[tuple[Point, Effects]]] = {}
    for entry in result.analyses:
        if effects := entry.effects:
            name = title(result.spec, entry.name)
            for term, each in _leading(effects):
                label = f"{name} · {term}" if len(effects.estimates) > 1 else name
                scales.setdefault(each.scale, []).append(
                    ((each, label, entry.role.capitalize()), effects)
                )
    for scale, rows in scales.items():
        points, results = zip(*rows, strict=True)
        several = len({each.outcome for each in results}) > 1
        axis = f"Effect on each analysis's outcome ({SCALE_NAMES[scale]})"
        roles = words.listed([*dict.fromkeys(role.lower() for *_, role in points)])
        levels = words.listed([*map(percent, sorted({each.level for each in results}))])
        caption = (
            f"The {roles} analyses whose scale is a {SCALE_NAMES[scale]}, with {levels} intervals, "
            "which are two-sided and not adjusted."
        )
        caption += " Each is in its outcome's own units." * (several and scale == "difference")
        axis = axis if several else effect_title(results[0].spec, scale)
        yield from words.forests(f"plan {scale}", caption, points, axis)


def table(result: Plan) -> Table:
    """A row for each analysis, over one for each coefficient if it is not of one average effect."""
    rows: list[Row] = []
    exact: list[Row] = []
    heading = f"Estimate ({percent(result.spec.effects.level)} interval)"
    for entry in result.analyses:
        effects, own, adjusted = entry.effects, entry.summary(), entry.adjusted_p_value
        rows.append(
            {
                "Analysis": title(result.spec, entry.name),
                heading: None if effects else "Cannot be run",
                "p": words.p_text(entry.p_value),
                "Adjusted p": words.p_text(adjusted) if _adjusts(result.spec, entry.role) else None,
                "Role": entry.role,
                "About": effects and "; ".join(_about(result.spec, effects)),
            }
        )
        if effects is None or len(effects.estimates) > 1:
            exact.append(own)
        if effects is None:
            continue
        for term, each in _leading(effects):
            if len(effects.estimates) > 1:
                rows.append({"Analysis": f"· {term}"})
            rows[-1][heading] = _read(each)
            (numbers,) = words.exact([each], effects.analysis, entry.role)
            exact.append(own | numbers | {"term_p_value": each.p_value, "p_value": entry.p_value})
    how = " Holm's method adjusts the primary analyses as one family and the secondary as another."
    caption = (
        f"Unless it says otherwise, an analysis is about {_outcome(result.spec)}. "
        "p tests its moderators if it has any, and else its effects."
    )
    holm = _adjusts(result.spec, "primary") or _adjusts(result.spec, "secondary")
    return Table("plan", caption + how * holm, rows, exact)


def _outcome(spec: Spec) -> str:
    name = column_title(spec, spec.columns.outcome_name)
    return "the study's outcome" if name == "outcome" else name


def _read(estimate: Estimate) -> str:
    if ends := words.ratio(estimate):
        return f"{'odds ' * (estimate.scale == 'log_odds_ratio')}ratio {interval(*ends)}"
    return f"{SCALE_NAMES[estimate.scale]} " * (estimate.scale != "difference") + str(estimate)


def _about(spec: Spec, result: Effects) -> Iterator[str]:
    """In a few words, how an analysis differs from a plain one."""
    analysis = result.analysis
    if analysis.probability is not None:
        yield f"component: {column_name(spec, analysis.action or '')}"
    if result.outcome != spec.columns.outcome_name:
        yield _outcome(result.spec)
    for applies, told in (
        (result.fit.method == "dcee", "distal"),
        (analysis.lag, f"lag {analysis.lag}"),
        (analysis.span > 1, f"span {analysis.span}"),
        (analysis.where, f"where {analysis.where}"),
        (result.one_sided, "one-sided p"),
        (analysis.method == "anytime", "anytime interval"),
        (analysis.level != spec.effects.level, f"{percent(analysis.level)} interval"),
    ):
        if applies:
            yield told


def standing_in(study: "Study", name: str) -> Iterator[Text]:
    """As `standing`, but runs the other analyses only if they bear on this one."""
    if _adjusts(study.spec, study.spec.role_of(name)):
        yield from standing(study.plan(), name)
    elif told := history(study.spec, study.snapshot.amendments, name):
        yield Text(told, "note")


def standing(result: Plan, name: str) -> Iterator[Text]:
    """What the plan adds to one analysis's own result: its adjusted p-value, and its history."""
    entry = result[name]
    if entry.adjusted_p_value is not None and _adjusts(result.spec, entry.role):
        size = len(_family(result, entry.role))
        reading = "which is still evidence" if _holds(entry) else "which is no clear evidence"
        yield Text(
            f"With Holm's adjustment for the {size} {entry.role} analyses, "
            f"{words.p_equals(entry.adjusted_p_value)}, {reading}."
        )
    if told := history(result.spec, result.amendments, name):
        yield Text(told, "note")


def history(spec: Spec, amendments: Sequence[Amendment], name: str) -> str:
    """When an analysis was written and last changed, by whom, and how much was known then."""
    own = [each for each in amendments if name in each.analyses]
    if not own:
        return ""
    told = [f"Written {_when(spec, own[0])}."]
    if len(own) > 1:
        times = f"Changed {len(own) - 1} times, last" if len(own) > 2 else "Changed"
        told.append(f"{times} {_when(spec, own[-1])}.")
    later = [each for each in amendments if each.revision > own[0].revision and _shared(each)]
    if later:
        sections = words.listed(sorted({s for each in later for s in _shared(each)}))
        told.append(f"All analyses rest on {sections}, last changed {_when(spec, later[-1])}.")
    return " ".join(told)


def _shared(amendment: Amendment) -> set[str]:
    sections = (edit.section.partition(".")[0] for edit in amendment.edits if not edit.analysis)
    return {_SHARED.get(section, _OTHER) for section in sections}


def _moment(spec: Spec, amendment: Amendment) -> str:
    return f"{amendment.made.astimezone(ZoneInfo(spec.design.time_zone)):%Y-%m-%d %H:%M %Z}"


def _held(amendment: Amendment) -> str:
    if amendment.outcomes is None:
        return f"up to {counted(amendment.loaded, 'row')}"
    return counted(amendment.outcomes, "outcome") if amendment.outcomes else "no outcomes"


def _when(spec: Spec, amendment: Amendment) -> str:
    return (
        f"on {_moment(spec, amendment)}{f' by {amendment.by}' * bool(amendment.by)}, when the "
        f"study held {_held(amendment)}{' and was blinded' * amendment.blinded}"
    )


def audit(result: Plan) -> Iterator[Block]:
    """When each analysis was last written, and every amendment."""
    spec, amendments = result.spec, result.amendments
    versions = Counter(name for each in amendments for name in each.analyses)
    rows = [
        {
            "Analysis": title(spec, each.name),
            "Was": "changed" if versions[each.name] > 1 else "written",
            **_circumstances(spec, each.amended),
        }
        for each in result.analyses
        if each.amended
    ]
    if shared := [each for each in amendments[1:] if _shared(each)]:
        what = f"All, through {words.listed(sorted(_shared(shared[-1])))}"
        rows.append({"Analysis": what, "Was": "changed", **_circumstances(spec, shared[-1])})
    caption = "When each analysis was written or last changed, and what the study held then."
    yield Table("audit trail", caption, rows)
    if len(amendments) > 1:
        yield Details(counted(len(amendments) - 1, "amendment"), [amended(spec, amendments)])


def _circumstances(spec: Spec, amendment: Amendment) -> Row:
    return {
        "On": _moment(spec, amendment),
        "By": amendment.by,
        "Revision": amendment.revision,
        "The study held": _held(amendment) + ", blinded" * amendment.blinded,
    }


def amended(spec: Spec, amendments: Sequence[Amendment]) -> Table:
    """Every change to the plan since it was first written."""
    rows = [
        _circumstances(spec, each) | {"Change": change}
        for each in amendments[1:]
        for change in _changes(each)
    ]
    return Table("amendments", "Every change to the study file that bears on an estimate.", rows)


def _changes(amendment: Amendment) -> list[str]:
    sections: dict[str, list[str]] = {}
    for edit in amendment.edits:
        sections.setdefault(part_of(edit), []).append(_edit(edit))
    told = [f"In {part}: {'; '.join(edits)}" for part, edits in sections.items()]
    return told or [f"Added or removed {words.listed(amendment.analyses)}"]


def part_of(edit: Edit, *, named: bool = True) -> str:
    """What an edit changed; with the name of its analysis or table only if `named`."""
    kind, _, name = edit.section.partition(".")
    if name and named:
        return f"the {'analysis' if edit.analysis else 'table'} “{name}”"
    if edit.analysis:
        return "another analysis" if name else "the primary analysis"
    return _SHARED.get(kind, _OTHER)


def _edit(edit: Edit) -> str:
    key = edit.key if edit.section == "derive" else edit.key.replace("_", " ")
    now = "removed" if edit.after is None else f"set to {_value(edit.after)}"
    return f"{key} {now}" + f" (was {_value(edit.before)})" * (edit.before is not None)


def _value(value: object) -> str:
    match value:
        case dict():
            return "(" + ", ".join(f"{key} {_value(each)}" for key, each in value.items()) + ")"
        case list() | tuple():
            return ", ".join(map(_value, value)) or "none"
        case bool():
            return "yes" if value else "no"
        case str():
            return "undefined" if value == UNDEFINED else f"“{value}”"
    return str(value)
