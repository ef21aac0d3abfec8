"""The rows analysed, the effects, how they vary, the anytime band and the sensitivity analyses."""

from collections.abc import Iterator
from functools import partial

from jitai_dash.core.analysis import PRIMARY, Analysis
from jitai_dash.core.days import has_days
from jitai_dash.core.features import BUILT_IN, DAYS, columns_of
from jitai_dash.core.labels import SCALE_NAMES, column_name
from jitai_dash.core.results import Row
from jitai_dash.core.snapshot import Exclusion
from jitai_dash.core.text import counted, fold, percent
from jitai_dash.reports.request import Request
from jitai_dash.views import effects as view
from jitai_dash.views import estimates as words
from jitai_dash.views import explorations, plan
from jitai_dash.views.blocks import Block, Details, Refusal, Table, Text, attempt

_MOST_SUBGROUPINGS = 3


def flow(request: Request) -> Iterator[Block]:
    study = request.study
    account = study.account(request.analysis)
    used = len(account.used)
    yield Text(
        f"The log has {counted(account.rows, 'row')}, one for each decision point, and the "
        f"analysis uses {used:,}. Each of the others is counted under the first reason that "
        "applies to it."
    )
    rows = view.flow_rows(used, account.excluded, account.awaited)
    shown = [row | {"Share": f"{row['Count'] / max(account.rows, 1):.1%}"} for row in rows]
    yield Table("rows", "From the rows logged to the rows analysed.", shown, rows)
    if waiting := study.snapshot.waiting_outcomes:
        yield Text(f"Outcomes that arrived before their decision, and wait for it: {waiting:,}.")
    if exclusions := study.snapshot.exclusions:
        listed = [_exclusion(request, each) for each in exclusions]
        why = (
            ", and why." if request.notes else ". Their reasons are left out: they can name people."
        )
        yield Table("exclusions", f"What investigators have excluded{why}", listed)


def _exclusion(request: Request, exclusion: Exclusion) -> Row:
    ends = (("from", exclusion.first_decision), ("to", exclusion.last_decision))
    return {
        "Participant": request.names(exclusion.participant),
        "Decisions": " ".join(f"{word} {end}" for word, end in ends if end is not None) or "all",
        "Reason": request.names.scrub(exclusion.reason) if request.notes else None,
    }


def effects(request: Request) -> Iterator[Block]:
    study = request.study
    if request.departs:
        yield Text("The primary analysis", "heading")
        yield from attempt("It", partial(_primary, request))
        yield Text(f"The {'exploratory' if request.exploratory else 'chosen'} analysis", "heading")
    yield from attempt("This section", partial(_chosen, request))
    if secondary := request.secondary:
        yield Text("Secondary outcomes", "heading")
        yield Text("Each is analysed as the main outcome is, with no adjustment for their number.")
        for outcome, analysis in secondary.items():
            what = f"The effect on {column_name(study.spec, outcome)}"
            yield from attempt(what, partial(_secondary, request, analysis))


def _chosen(request: Request) -> Iterator[Block]:
    result = request.effects
    if "summary" not in request.sections:
        yield from view.unstressed(view.headline(result))
    yield from view.estimates(result)
    if result.moderators:
        yield view.joint_tests([each for each in result.tests if each.target != "all"])
    if result.name:
        yield from plan.standing_in(request.study, result.name)
    for block in view.details(request.study, result):
        repeats = isinstance(block, Table) and block.name == "by action"
        if not (repeats and "actions" in request.sections):
            yield block


def _primary(request: Request) -> Iterator[Block]:
    yield view.table(request.anonymous(request.study.effects()), "primary")
    yield from plan.standing_in(request.study, PRIMARY)


def _secondary(request: Request, analysis: Analysis) -> Iterator[Block]:
    result = request.study.effects(analysis)
    yield from view.unstressed([next(view.headline(result))])
    yield view.table(result, f"effect on {result.outcome}", "secondary")


def moderation(request: Request) -> Iterator[Block]:
    result, study = request.effects, request.study
    yield Text(
        "This section is exploratory. It was not planned in the study file, and is not adjusted "
        "for the number of comparisons."
    )
    yield from attempt("The effect over the course of the study", partial(_curve, request))
    roles = study.spec.columns
    covered = {fold(name) for name in (roles.day, roles.participant, *BUILT_IN) if name}
    offered = columns_of(result.moderators or study.context, study.log.columns)
    columns = [name for name in offered if fold(name) not in covered]
    for column in columns[:_MOST_SUBGROUPINGS]:
        what = f"Subgroups of {column_name(study.spec, column)}"
        yield from attempt(what, partial(_subgroups, request, column))
    if others := [column_name(study.spec, name) for name in columns[_MOST_SUBGROUPINGS:]]:
        yield Text(f"Subgroups of {', '.join(others)} are not shown.", "note")


def _curve(request: Request) -> Iterator[Block]:
    over = DAYS if has_days(request.study.log) else "@decision"
    line = request.study.effect_curve(over, smooth=False, analysis=request.effects.analysis)
    return (block for block in explorations.variation(line) if not isinstance(block, Details))


def _subgroups(request: Request, column: str) -> Iterator[Block]:
    return explorations.variation(
        request.study.subgroup_effects(column, analysis=request.effects.analysis)
    )


def anytime(request: Request) -> Iterator[Block]:
    study = request.study
    course = partial(study.anytime_band, request.analysis)
    yield from attempt("This section", lambda: view.unstressed(view.course(course())))
    primary = [name for name in study.spec.planned if study.spec.role_of(name) == "primary"]
    if len(primary) > 1 or request.departs or study.spec.effects.moderators:
        yield from _primaries(request, primary)


def _primaries(request: Request, names: list[str]) -> Iterator[Block]:
    """The anytime interval of every term of each primary analysis."""
    rows, exact = [], []
    for name in names:
        entry, title = request.plan[name], plan.title(request.study.spec, name)
        if not (result := entry.effects) or not result.anytime:
            why = entry.refusal or "It needs a proximal outcome, enough rows, and a robust method."
            yield Refusal(f"“{title}” has no anytime interval. {why}")
            continue
        found, outcome = result.anytime, column_name(result.spec, result.outcome)
        for term, each in zip(words.term_labels(found, result.spec), found, strict=True):
            about = {"Analysis": title, "Outcome": outcome, "Term": term}
            scale = {"Scale": SCALE_NAMES[each.scale], "Level": percent(result.level)}
            rows.append(about | scale | {"Estimate (anytime interval)": str(each)})
        more = {"method": "anytime", "rows_used": result.rows_used, "name": name}
        exact += words.exact(found, result.analysis, "monitoring", **more)
    caption = (
        "Each primary analysis with its anytime interval, which holds however often the board "
        "looks. The intervals are not adjusted for the number of analyses."
    )
    yield Table("anytime of the primary analyses", caption, rows, exact)


def sensitivity(request: Request) -> Iterator[Block]:
    result = request.study.sensitivity(analysis=request.effects.analysis)
    return explorations.sensitivity(result, request.names)
