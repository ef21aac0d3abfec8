"""Effects as sentences and as tables for readers. Pages, commands and reports share them."""

from collections.abc import Callable, Mapping, Sequence

from jitai_dash.core.account import REASONS
from jitai_dash.core.features import INTERCEPT
from jitai_dash.core.results import Estimate, Row
from jitai_dash.core.spec import Design
from jitai_dash.core.text import counted, number, percent
from jitai_dash.inference.effects import Effects, JointTest
from jitai_dash.inference.sensitivity import Sensitivity, SensitivityCase
from jitai_dash.inference.variation import Variation
from jitai_dash.inference.wording import (
    TEST_QUESTIONS,
    action_name,
    as_ratio,
    p_text,
    term_name,
    verdict,
)

DEPARTURES = {
    "without_fallback": "Without fallback rows",
    "missing_drop": "Missing outcomes dropped",
    "missing_weighted": "Missing outcomes weighted for",
}


def standing(effects: Effects) -> str:
    return "Primary analysis" if effects.primary else "Exploratory analysis"


def summary(effects: Effects, design: Design) -> list[str]:
    """The result in plain words."""
    if not effects.moderators:
        return [verdict(design, effects.outcome, each, effects.level) for each in effects.estimates]
    sentences = [
        f"The effect of {action_name(design, each.action)} changes by {each} "
        + (f"where {each.term}." if "=" in each.term else f"for each unit of {each.term}.")
        for each in effects.estimates
        if each.term != INTERCEPT and each.excludes_zero
    ]
    tests = {test.target: test for test in effects.tests}
    if "effect" not in tests or "moderation" not in tests:
        return sentences
    return [
        _evidence(tests["effect"], "of an effect", effects.level),
        variation_sentence(tests["moderation"], ", ".join(effects.moderators), effects.level),
        *(sentences if tests["moderation"].p_value < 1 - effects.level else []),
    ]


def variation_sentence(test: JointTest, moderator: str, level: float) -> str:
    return _evidence(test, f"that the effect varies with {moderator}", level)


def _evidence(test: JointTest, claim: str, level: float) -> str:
    found = "evidence" if test.p_value < 1 - level else "no clear evidence"
    p = p_text(test.p_value)
    return f"There is {found} {claim} (p {p if '<' in p else '= ' + p})."


def rows_sentence(effects: Effects) -> str:
    left_out = "; ".join(
        f"{count:,} {REASONS[reason].lower()}" for reason, count in effects.excluded.items()
    )
    return (
        f"From {effects.rows_used:,} of {counted(effects.rows_logged, 'row')} and "
        f"{counted(effects.participants, 'participant')}."
        + (f" Left out: {left_out}." if left_out else "")
    )


def account_table(used: int, excluded: Mapping[str, int]) -> list[Row]:
    return [
        {"Rows": "Logged", "Count": used + sum(excluded.values())},
        *({"Rows": REASONS[reason], "Count": count} for reason, count in excluded.items()),
        {"Rows": "Used", "Count": used},
    ]


def label(estimate: Estimate, design: Design, moderated: bool) -> str:
    """A coefficient's name. It names the action only where there are several."""
    term = term_name(estimate.term, moderated)
    return f"{estimate.action}: {term[0].lower()}{term[1:]}" if len(design.actions) > 2 else term


def interval_cells(estimate: Estimate, level: float) -> Row:
    cells: Row = {f"Estimate ({percent(level)} interval)": str(estimate)}
    if estimate.scale != "difference":
        cells["As a ratio"] = as_ratio(estimate)
    if estimate.std_error is not None and estimate.p_value is not None:
        cells |= {"Std. error": number(estimate.std_error), "p": p_text(estimate.p_value)}
    return cells


def estimates_table(effects: Effects, design: Design) -> list[Row]:
    return [
        {
            "Term": label(each, design, bool(effects.moderators)),
            **interval_cells(each, effects.level),
            **({} if each.df is None else {"df": each.df}),
        }
        for each in effects.estimates
    ]


def variation_table(result: Variation, design: Design) -> list[Row]:
    several = len(design.actions) > 2
    return [
        {
            **({"Action": each.action} if several else {}),
            f"By {result.name}": each.term,
            **({} if result.is_curve else {"Rows used": int(value)}),
            **interval_cells(each, result.level),
        }
        for each, value in zip(result.estimates, result.values, strict=True)
    ]


def tests_table(tests: Sequence[JointTest]) -> list[Row]:
    return [
        {
            "Question": TEST_QUESTIONS[test.target],
            "Coefficients": test.coefficients,
            "Wald statistic": number(test.statistic),
            "Reference": "χ²" if test.df is None else f"Hotelling, df {test.df}",
            "p": p_text(test.p_value),
        }
        for test in tests
    ]


def sensitivity_cases(
    result: Sensitivity, alias: Callable[[str], str] = str
) -> list[tuple[str, Estimate, bool]]:
    """For each coefficient: as analysed, the two extreme omissions, and the other departures.

    Each comes with whether it changes the conclusion. `alias` names a participant.
    """
    by_term: dict[tuple[str, str], list[SensitivityCase]] = {}
    for case in result.scenarios:
        by_term.setdefault((case.estimate.action, case.estimate.term), []).append(case)
    moderated = any(term != INTERCEPT for _, term in by_term)
    cases = []
    for analysed, *others in by_term.values():
        cases.append(("As analysed", analysed.estimate, False))
        omitted = sorted(
            (case for case in others if case.participant is not None),
            key=lambda case: case.estimate.estimate,
        )
        for end, case in zip(("lowest", "highest"), omitted[:1] + omitted[-1:], strict=False):
            name = f"Without {alias(case.participant or '')} ({end})"
            cases.append((name, case.estimate, case.changes_conclusion))
        cases += [
            (DEPARTURES[case.kind], case.estimate, case.changes_conclusion)
            for case in others
            if case.participant is None
        ]
        cases += [
            (f"Missing outcomes shifted by {number(point.shift)}", point.estimate, True)
            for point in result.tipping
            if point.shift is not None and point.estimate is not None
            if point.action == analysed.estimate.action and not moderated
        ]
    return cases


def sensitivity_table(
    result: Sensitivity, design: Design, alias: Callable[[str], str] = str
) -> list[Row]:
    cases = sensitivity_cases(result, alias)
    moderated = any(estimate.term != INTERCEPT for _, estimate, _ in cases)
    return [
        {
            "Term": label(estimate, design, moderated),
            "Scenario": name,
            f"Estimate ({percent(result.level)} interval)": str(estimate),
            "Conclusion": "changes" if changes else "holds",
        }
        for name, estimate, changes in cases
    ]


def sensitivity_sentences(result: Sensitivity, design: Design) -> list[str]:
    sentences = []
    if result.participants_left_out:
        movers = {case.participant for case in result.scenarios if case.changes_conclusion} - {None}
        who = f"each of the {result.participants:,} participants"
        if result.participants_left_out < result.participants:
            who = f"each of the {result.participants_left_out} most influential participants"
        changes = (
            f"changes a conclusion for {len(movers)} of them" if movers else "changes no conclusion"
        )
        sentences.append(f"Leaving out {who} in turn {changes}.")
    if result.not_estimable:
        sentences.append(f"In {counted(result.not_estimable, 'scenario')} no estimate is possible.")
    for point in result.tipping:
        action = action_name(design, point.action)
        missing = counted(point.missing, "missing outcome")
        if point.shift is None:
            sentences.append(
                f"No values of the {missing} would change the conclusion on the average effect "
                f"of {action}."
            )
        else:
            sentences.append(
                f"To change the conclusion on the average effect of {action}, its effect among "
                f"the {missing} would have to be {number(abs(point.shift))} "
                f"{'larger' if point.shift > 0 else 'smaller'} than elsewhere, "
                "in the outcome's units."
            )
    if not result.missing_outcomes:
        sentences.append("No outcome is missing on a row that could otherwise be used.")
    elif not result.tipping:
        sentences.append("The missing outcomes cannot be predicted from the observed rows.")
    return sentences
