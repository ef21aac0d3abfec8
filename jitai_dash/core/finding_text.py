"""What the health checks say. A check gives a code and facts, and this puts them into words.

Every form of a finding carries its message, JSON too, so this lies below the views. No sentence
holds a participant's id.
"""

from collections.abc import Mapping
from datetime import date, datetime
from string import Formatter
from typing import Any

from jitai_dash.core.text import counted


class Wording:
    def __init__(self, title: str, advice: str, *sentences: str) -> None:
        self.title, self.advice, self.sentences = title, advice, sentences


_FEED = "Check the export or the feed."

COMPONENT_ADVICE = (
    "Compare this component's actions, probability and available in the study file with what the "
    "service does. A single probability column must hold the chance of treatment."
)

_AVAILABLE = "{rows:#available decision has|available decisions have}"
_USUAL = "It usually changes within {usual:#decision}."
_FROZEN = (
    "The {what} has not changed for the last {ongoing:,} available decisions.",
    "The {what} did not change for {ended:,} available decisions, and has since moved again.",
    "Its value: {value:.4g}.",
    _USUAL,
)
_STAY = (
    "They stopped after {stay:#day} in the study, and {planned:g} are planned.",
    "They stopped after {stay:#day} in the study, and {longer:,} of the {others:#other} stayed "
    "at least {margin:g} days longer.",
)
_BALANCE = (
    "The action was {action} at {high_share:.0%} of the decisions where that value was {side}, "
    "and at {low_share:.0%} of the others. The probabilities promised {high_promised:.0%} and "
    "{low_promised:.0%}."
)
_BEHIND = "The table that they are derived from has not caught up with {awaited:,} of them."
_TARGETING = (
    "Either the service targets treatment and logs another probability, or this column is "
    "measured after the decision."
)

HEADINGS = {
    "stale_data": Wording(
        "Stale data",
        f"{_FEED} If the trial has ended, mark the study as finished.",
        "No new row for {days:.1f} days. The newest is from {newest}.",
    ),
    "invalid_probability": Wording(
        "Invalid probability",
        "These rows are left out of the effects. Recover the probabilities from the service that "
        "decided, and load them again.",
        f"{_AVAILABLE} no usable probability.",
        "It is missing at {blank:,}.",
        "It is not strictly between 0 and 1 at {impossible:,}.",
        "The chances are out of range, or do not sum to 1, at {inconsistent:,}.",
    ),
    "probability_out_of_limits": Wording(
        "Probability outside the limits",
        "Check that the service clips the probability before it draws, and logs the clipped value.",
        "{rows:#probability lies|probabilities lie} outside the limits, {low:g} to {high:g}.",
        "The furthest is {furthest:.4g}.",
    ),
    "miscalibrated": Wording(
        "Miscalibrated randomisation",
        "Effects that use these rows are biased. Check which probability the service logs, and "
        "whether anything overrides its draw.",
        "The action was {action} at {share:.0%} of {decisions:#decision}, but their probabilities "
        "promised {promised:.0%}.",
        "These are the decisions at which it was {where}.",
    ),
    "imbalance": Wording(
        "Imbalance",
        "Check that the service logs the probability that it drew with, when the column is "
        "measured, and which decision each outcome belongs to. Until then, effects may be biased.",
        'Treatment depends on "{column}" more than its probabilities say.',
        _BALANCE,
        _TARGETING,
    ),
    "treated_while_unavailable": Wording(
        "Treatment while unavailable",
        "This may be a safety matter. Check that the service tests availability before it sends.",
        "{rows:#treatment was|treatments were} logged while the participant was unavailable.",
    ),
    "conflicting_duplicate": Wording(
        "Conflicting duplicates",
        "Find which rows are right, and load a corrected export in place of these.",
        "{rows:#row disagrees|rows disagree} with another row for the same decision, and no "
        "analysis uses such rows.",
    ),
    "repeated_decision": Wording(
        "Repeated decisions",
        "Check whether the service retries its writes. Load an export without the repeats in "
        "place of this one, or identify decisions by their number and not by their time.",
        "{rows:#row follows|rows follow} another within {seconds:g} seconds, and so a decision "
        "counts twice.",
    ),
    "constant_outcome": Wording(
        "Constant outcome",
        "Choose as the outcome a column that is measured after each decision.",
        "Each participant has one value of the outcome throughout, so it cannot show the effect of "
        "a single decision.",
    ),
    "stuck_policy": Wording(
        "Stuck policy", "Check that the update job runs, and that outcomes reach it.", *_FROZEN
    ),
    "policy_mismatch": Wording(
        "Mismatch with the learner",
        "Compare the service's features, prior or penalty, limits and updates with the study file.",
        "The replayed learner first differs from the log at decision {decision}, with "
        "{replayed:.4f} against the logged {logged:.4f}.",
        "In all, {rows:#replayed decision differs|replayed decisions differ}.",
        "This dates from {since}.",
        "One cause fits the log: {cause}.",
        "This begins after {excuse}, which can explain it.",
    ),
    "missing_outcomes": Wording(
        "Missing outcomes",
        "Check that the device syncs and that the outcome export is complete.",
        "{missing:,} of the {due:#outcome} due ({share:.1%}) {missing:?is|are} missing.",
        _BEHIND,
    ),
    "low_availability": Wording(
        "Low availability",
        "Nobody is randomised while unavailable. Check the rule or the sensor that decides "
        "availability, and that its column is still filled in.",
        "Available at {available:,} of the latest {rows:#decision}.",
        "They span {days:#day}.",
        "Before that it was {before:.0%}.",
    ),
    "stopped_together": Wording(
        "Stopping together",
        f"{_FEED} An app update or a site's outage can do this.",
        "{stopped:,} of the {active:,} who were taking part had their last row on one date, while "
        "the others went on.",
    ),
    "missing_decisions": Wording(
        "Missing decisions",
        "Check whether the decisions were never made, or were lost on the way to the log.",
        "{lost:#decision is|decisions are} missing from the numbering: {gaps}.",
        "There {more:?is|are} {more:#more gap}.",
    ),
    "unusual_dose": Wording(
        "Unusual dose",
        "Check the random draw, and ask whether the burden is acceptable.",
        "{dose:#treatment} at the {decisions:,} available decisions of their last week, where the "
        "probabilities lead one to expect {expected:.1f}.",
        "{dose:#treatment} in their last week, above the study's limit of {limit:,}.",
    ),
    "flat_outcome": Wording(
        "Flat outcome",
        "Check whether the tracker was worn. If not, exclude these decisions.",
        "The outcome was {value:.4g} at {length:,} decisions in a row.",
        "It had that value at {same:,.0f} of the {earlier:,.0f} before.",
        "This is the longest of {runs} such runs.",
    ),
    "outcome_out_of_range": Wording(
        "Outcome out of range",
        "Correct the values, or list a code for no reading as missing in the study file.",
        "{rows:#outcome lies|outcomes lie} outside the range {low:g} to {high:g}: {values}.",
    ),
    "stuck_context": Wording(
        "Frozen context",
        "Check the sensor or the permission that supplies it: the policy decides on a stale value.",
        '"{column}" kept one value for {same:,} decisions in a row.',
        '"{column}" was missing for {blank:,} decisions in a row.',
        "Its value: {value:.4g}.",
        _USUAL,
    ),
    "missing_context": Wording(
        "Missing context",
        "Check the sensor, the permission or the export that supplies it.",
        '"{column}" is missing at {rows:,} of {decisions:#available decision}. An analysis that '
        "uses it leaves those out.",
    ),
    "silent_participant": Wording(
        "Silent participant",
        "Contact them. If they are away or have left, record that as their status.",
        "No row for {days:.0f} days.",
        *_STAY,
    ),
    "stopped_early": Wording(
        "Stopped early",
        "If the export is complete, record as their status that they left or completed.",
        *_STAY,
    ),
    "randomised_while_away": Wording(
        "Randomised while away",
        "Stop the service for them, or correct their status. A status changes no effect: to leave "
        "these decisions out, exclude them.",
        "They were available for treatment at {rows:#decision} while paused, or after they had "
        "left or completed. The analyses use {rows:?it|them}.",
    ),
    "not_started": Wording(
        "Not started",
        "Ask whether the app is installed and signed in.",
        "They enrolled {days:#day} ago, and have no row yet.",
    ),
    "long_pause": Wording(
        "Long pause",
        "Ask when they will be back, or whether they have left.",
        "They have been paused for {days:#day}, with no end date.",
    ),
    "contact": Wording("Note", ""),
    "time_order": Wording(
        "Times out of order",
        "Check the phone's clock and time zone. Analyses follow the logged times.",
        "The row with {counter} {early:.0f} is timed {hours:,.1f} hours before the one with "
        "{counter} {late:.0f}.",
        "Time runs backwards in {places:,} places.",
    ),
    "future_time": Wording(
        "Times in the future",
        "Check the phone's clock. These rows are analysed, but do not count as the newest.",
        "{rows:#row is|rows are} dated in the future, as late as {latest}.",
    ),
    "stuck_day": Wording(
        "Frozen day in study",
        "Correct the day column. The checks and the dose count their days by date meanwhile, but "
        "effects by day use the column as logged.",
        "The day in study did not advance for {rows:#decision}, over {days:#day}.",
    ),
    "fallback_policy": Wording(
        "Fallback policy",
        "Find why the learner did not answer. The sensitivity analysis shows the effect without "
        "these rows.",
        "{rows:#decision} came from a fallback policy.",
    ),
    "delivery_mismatch": Wording(
        "Delivery mismatch",
        "Check notification permissions and the push service. Effects are those of the action "
        "chosen, delivered or not.",
        "Delivery disagrees with the action at {rows:#decision}.",
        "Chosen but not delivered: {lost:,}.",
        "Delivered but not chosen: {extra:,}.",
    ),
    "invalid_action": Wording(
        "Invalid action",
        "These rows are left out of every analysis. Check what the service logs against the "
        "actions in the study file.",
        f"{_AVAILABLE} no action, or one that is not in the design.",
    ),
    "pinned_at_limit": Wording(
        "Pinned at a limit",
        "This is normal once the policy is sure. For them the limit, not the learner, sets the "
        "dose.",
        "{pinned:#participant has|participants have} had at least {share:.0%} of their last "
        "{window:,} probabilities on one limit: {upper:,} on the upper and {lower:,} on the lower.",
    ),
}
"""By check, and by the kinds of finding and the other subjects of notes that have their own title.

A sentence is left out where a fact that it needs is absent. `{n:#row}` and `{n:#row is|rows are}`
give a count with its noun, and `{n:?is|are}` the word alone.
"""

SENTENCES: dict[str, tuple[str, ...]] = {
    "misread_as_treatment": (
        "The probability column is read as the chance of treatment, but the actions fit the chance "
        'of the action taken. Change its reading: probability_of = "action_taken".',
    ),
    "misread_as_action_taken": (
        "The probability column is read as the chance of the action taken, but the actions fit the "
        'chance of treatment. Change its reading: probability_of = "treatment".',
    ),
    "miscalibrated_weights": (
        "Over {rows:#decision}, {action} was chosen {ratio:.2f} times as often as its logged "
        "probabilities imply.",
    ),
    "outcome_imbalance": (
        "Treatment depends on the previous outcome more than its probabilities say.",
        _BALANCE,
        "Either outcomes overlap the next decision or are shifted by a row, or the service targets "
        "treatment and logs another probability.",
    ),
    "outage": (
        "Outcomes are not arriving: {missing:,} of the latest {due:,} due ({share:.0%}) are "
        "missing.",
        _BEHIND,
    ),
    "past_outage": (
        "Outcomes did not arrive for a time: {missing:,} of {due:,} due in a row ({share:.0%}) "
        "are missing.",
    ),
    "missing_by_action": (
        "Outcomes go missing unequally, which can bias the effect: {most:.1%} after {most_after}, "
        "and {least:.1%} after {least_after}.",
    ),
    "short_days": (
        "{lost:#decision is|decisions are} missing: {days:#day has|days have} fewer than the "
        "planned {planned}.",
    ),
    "missing_code": (
        "{rows:#outcome looks|outcomes look} like a code for missing, but would be analysed as "
        "measured: {values}.",
    ),
}
"""Of the kinds of finding that stand under their check's title."""

CAUSES = {
    "skipped_update": "an update was skipped",
    "doubled_update": "an update was applied twice",
    "stale_state": "the state went stale, and took in no further updates",
    "lost_prior": "the prior was lost",
    "reset": "the learner lost its state, and began again",
}
"""Of a mismatch with the deployed learner."""
_TERMS = {
    **CAUSES,
    "policy_id": "policy id",
    "late_outcome": "a late or revised outcome",
    "awaited_outcome": "an outcome that has not arrived yet",
    "conflict": "a conflicting duplicate",
    "withdrawal": "a participant's outcomes were withdrawn",
}
_CODED = ("what", "excuse", "cause")
"""The facts that are codes."""

NOT_CHECKED = {
    "blinded": "It could tell the effect.",
    "no_rows": "The study has no rows yet.",
    "no_times": "The log has no times.",
    "no_days": "The log has no days or times.",
    "no_day_column": "The log does not have both times and a day in study.",
    "no_numbers": "The log has no decision numbers.",
    "no_schedule": "The log has neither consecutive decision numbers, nor days and a planned "
    "number of decisions a day.",
    "no_planned_end": "One participant's expected end needs the planned days in the study.",
    "not_running": "The study is not running.",
    "few_participants": "There are too few participants to compare.",
    "no_probabilities": "The log has no probabilities.",
    "only_taken": "The log has only the chance of the action taken.",
    "no_dose_rule": "The log lacks the chance of treatment, and the study sets no weekly limit.",
    "not_randomised": "No available decision has an action and a valid probability.",
    "misread": "The probability column is misread.",
    "no_limits": "The study file sets no limits.",
    "always_available": "Participants are always available.",
    "no_delivery": "The log does not say what was delivered.",
    "no_policy_ids": "The log has no policy ids.",
    "no_fallbacks": "The study file lists no fallback policies.",
    "ids_static": "The policy id has seldom or never advanced.",
    "probability_static": "The probability has seldom or never moved.",
    "few_decisions": "Nobody has had enough available decisions yet.",
    "not_deployed": "The study file does not say that the trial ran this learner.",
    "not_replayed": "No decision could be replayed.",
    "none_due": "No outcome is due yet.",
    "no_outcomes": "No outcome has arrived yet.",
    "binary_outcome": "Long runs are normal in a yes-or-no outcome.",
    "constant_outcome": "The outcome never changes within a participant.",
    "no_context": "The study file names no context columns.",
}
"""Why a check could not be run."""


class _Sentence(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec.startswith("#"):
            return counted(round(value), *format_spec[1:].split("|"))
        if format_spec.startswith("?"):
            return format_spec[1:].split("|")[int(value != 1)]
        if isinstance(value, tuple):
            return ", ".join(map(_item, value))
        return day_and_time(value) if isinstance(value, datetime) else f"{value:{format_spec}}"


def _item(value: float | tuple[int, int]) -> str:
    if isinstance(value, tuple):
        return " to ".join(map(str, dict.fromkeys(value)))
    return f"{value:.10g}"


def describe(kind: str, facts: Mapping[str, Any]) -> str:
    """What a finding of some kind saw, with its numbers."""
    worded = {
        **facts,
        **{key: _TERMS.get(facts[key], facts[key]) for key in _CODED if key in facts},
    }
    worded["side"] = f'"{facts["level"]}"' if "level" in facts else "above average"
    said = []
    for sentence in SENTENCES.get(kind) or HEADINGS[kind].sentences:
        try:
            said.append(_Sentence().vformat(sentence, (), worded))
        except KeyError:
            continue
    return " ".join(said)


def health_summary(urgent: int, acknowledged: int, watch: int, *, checked: bool) -> str:
    """The trial's health in a sentence, from the counts of its findings."""
    if urgent:
        state = f"{counted(urgent, 'urgent finding needs', 'urgent findings need')} attention"
    elif acknowledged:
        state = f"{counted(acknowledged, 'urgent finding')} acknowledged but not resolved"
    elif watch:
        state = "Nothing is urgent"
    else:
        state = "Nothing needs attention" if checked else "No check could run"
    return f"{state}; {counted(watch, 'finding')} to watch." if watch else f"{state}."


def calendar_day(moment: date) -> str:
    return f"{moment.day} {moment:%b %Y}"


def day_and_time(moment: datetime) -> str:
    return f"{calendar_day(moment)} at {moment:%H:%M %Z}"
