"""The learner's results on a terminal."""

from collections.abc import Sequence

from jitai_dash.api.runs import SavedRuns
from jitai_dash.cli.output import print_table, print_title, say
from jitai_dash.core.text import number, percent
from jitai_dash.learner import wording
from jitai_dash.learner.actor_critic.penalty import Floor, PenaltyPath
from jitai_dash.learner.actor_critic.surface import Surface
from jitai_dash.learner.gain import Gain
from jitai_dash.learner.nulls import NullTest
from jitai_dash.learner.refit import Policies, parameter_label
from jitai_dash.learner.settings import Changes
from jitai_dash.study import Study

_CONTOUR_STEP = 10


def print_policies(study: Study, result: Policies, changes: Changes) -> None:
    _heading(study, result, changes)
    for parameter, title in (("theta", "Policy, θ"), ("mu", "Critic, μ")):
        say(f"\n{title}\n")
        print_table(wording.parameter_table(result, parameter))
    if len(result.policies) > 1:
        say("\nEach participant's θ\n")
        table = _each_interval(result) if result.level else wording.learner_table(result, "theta")
        print_table(table)
    say()
    certified = sum(policy.certified for policy in result.learned)
    certainty = wording.certainty(certified, len(result.learned))
    for note in (wording.term_help(result.units), certainty, *result.notes):
        say(f"- {note}")


def _heading(study: Study, result: Policies, changes: Changes) -> None:
    print_title(study)
    say(f"{result.label}, with a penalty of {result.settings.penalty:g}\n")
    if result.learned:
        say(study.policy_summary(**changes))
    say(wording.basis(result))


def _each_interval(result: Policies) -> list[dict[str, object]]:
    names = [parameter_label(result.actions, *name) for name in result.names("theta")]
    headings = [f"{name} ({percent(result.level or 0)} interval)" for name in names]
    return [
        {
            "Participant": policy.participant,
            "Decisions": policy.decisions,
            **dict(zip(headings, policy.intervals or [None] * len(names), strict=True)),
            "Why none": policy.no_intervals,
        }
        for policy in result.policies
    ]


def print_what_if(
    study: Study,
    changes: Changes,
    floor: Floor | None = None,
    gain: Gain | None = None,
    path: PenaltyPath | None = None,
    contour: Surface | None = None,
    tests: Sequence[NullTest] = (),
) -> None:
    run = study.what_if(**changes)
    _heading(study, run.policies, changes)
    if floor:
        say(wording.floor_sentence(floor))
    for table in (wording.outline_table(run), wording.parameter_table(run.policies, "theta")):
        say()
        print_table(table)
    say("\n" + wording.certainty(run.certified, run.learners))
    if gain:
        say(f"\n{wording.gain_sentence(gain)}\n{wording.gain_basis(gain)}\n{wording.GAIN_NOTE}")
    if path:
        say("\nThe path over the penalty\n")
        print_table(wording.path_table(path))
    if contour:
        _print_contour(contour)
    for test in tests:
        say(f"\n{wording.null_question(test)}")
        say(f"{wording.null_sentence(test)}\n{wording.null_basis(test)}")


def _print_contour(surface: Surface) -> None:
    every = slice(None, None, _CONTOUR_STEP)
    headings = [f"{value:z.3g}" for value in surface.across_values[every]]
    heights = surface.objective[every, every].T.tolist()
    say(f"\nThe objective, with {surface.across} across and {surface.up} up\n")
    rows = [
        {"": number(up), **dict(zip(headings, row, strict=True))}
        for up, row in zip(surface.up_values[every], heights, strict=True)
    ]
    print_table(rows[::-1])


def print_runs(saved: SavedRuns) -> None:
    """A column for each run, as there are more facts than runs."""
    rows = saved.rows()
    facts = list(rows[0])[1:]
    print_table([{"": fact, **{row["Run"]: row[fact] for row in rows}} for fact in facts])
