"""The `simulate`, `learning`, `power`, `sample-size` and `coverage` commands."""

import tomllib
from datetime import date
from typing import Annotated, Any, Literal, TypeAlias

import typer

import jitai_dash
from jitai_dash.cli.options import (
    DEFAULT_STORE,
    AsJson,
    Level,
    Seed,
    StorePath,
    StudyName,
    Text,
    Texts,
    flag,
    grouped,
)
from jitai_dash.cli.output import notice, print_json, progress_bar, say, show
from jitai_dash.core.errors import SpecError

commands = typer.Typer()

_NAMES = "trial, smoking, no-effect, two-arm, contextual, or a trial-like one such as habituation"
_SET = (
    "Any other setting of the scenario, as in availability=0.7 or 'limits=[0.1, 0.9]'. Repeat for "
    "more."
)
Keys: TypeAlias = dict[str, Any]
Participants = Annotated[int | None, flag("By default, the scenario's.")]
Repetitions = Annotated[int, flag("How many trials to simulate.")]


def _scenario_keys(
    scenario: Annotated[Text, flag(f"{_NAMES}.", "NAME")] = None,
    fitted_from: Annotated[Text, flag("Fit the scenario to this study.", "STUDY", "--from")] = None,
    decisions: Annotated[int | None, flag("Of each participant.")] = None,
    changes: Annotated[Texts, flag(_SET, "KEY=VALUE", "--set")] = None,
    seed: Seed = 0,
    store: StorePath = DEFAULT_STORE,
) -> Keys:
    """The scenario, the seed and what `--set` says, as keywords of the Python functions."""
    from jitai_dash.simulation.scenario import require_settings

    if scenario and fitted_from:
        raise SpecError("Give --scenario or --from, but not both.")
    source = scenario if fitted_from is None else jitai_dash.Store(store).study(fitted_from)
    require_settings(settings := dict(map(_setting, changes or ())))
    return settings | _given(scenario=source, decisions=decisions, seed=seed)


def _design_keys(
    actions: Annotated[int | None, flag("How many, counting no treatment.")] = None,
    sampler: Annotated[
        Literal["actor-critic", "posterior", "fixed"] | None,
        flag("What decides. By default, the scenario's."),
    ] = None,
    outcome_type: Annotated[Literal["continuous", "binary", "count"] | None, typer.Option()] = None,
) -> Keys:
    return _given(**locals())


@commands.command()
@grouped(keys=_scenario_keys, design=_design_keys)
def simulate(
    name: StudyName,
    keys: Keys,
    design: Keys,
    participants: Participants = None,
    fault: Annotated[str | None, flag("Plant what this health check looks for.", "CODE")] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Play the trial into the running dashboard.")
    ] = False,
    seconds: Annotated[float, typer.Option(min=0, max=86_400, help="How long --live takes.")] = 60,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace a simulated study of this name.")
    ] = False,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Simulate a trial, and save it as a study with its truth."""
    from jitai_dash.api.simulation import is_blinded, save_trial, scenario_of
    from jitai_dash.simulation.engine import simulate_trial
    from jitai_dash.simulation.faults import plant
    from jitai_dash.views.simulation import truth_sentence

    source, seed = keys.pop("scenario", "trial"), keys.pop("seed")
    settings = keys | design | _given(participants=participants)
    if live and is_blinded(source):
        raise SpecError("A trial fitted to a blinded study cannot be played live. Drop --live.")
    made = scenario_of(source, **({"start": date.today()} if live else {}) | settings)
    if fault and made.actions > 2:
        raise SpecError("A fault can be planted only in a trial with two actions.")
    with progress_bar("Simulating") as progress:
        trial = simulate_trial(made, seed=seed, progress=progress)
    kept, planted = jitai_dash.Store(store), None
    if fault:
        faulty = plant(trial, fault, seed)
        trial, who = faulty.trial, faulty.participant
        planted = {"code": fault, "participant": who}
        notice(f"Planted {fault} in {f'participant {who}' if who else 'the whole study'}.")
    if live:
        from jitai_dash.server.player import play

        with progress_bar("Playing") as progress:
            play(store, name, trial, seconds=seconds, replace=replace, progress=progress)
    else:
        save_trial(kept, name, trial, blinded=is_blinded(source), replace=replace)
    blinded = kept.info(name).blinded
    if as_json:
        saved = {"study": name, "rows": len(trial), "participants": made.participants}
        truth = None if blinded else trial.truth
        print_json({**saved, "blinded": blinded, "fault": planted, "truth": truth})
        return
    say(f'Saved {len(trial):,} simulated rows as "{name}".')
    say("It is blinded, like the study it came from." if blinded else truth_sentence(trial.truth))


@commands.command()
@grouped(keys=_scenario_keys)
def learning(
    keys: Keys,
    runs: Annotated[int, flag("How many learners to follow.")] = 200,
    as_json: AsJson = False,
) -> None:
    """Show how fast the actor-critic learns a known truth, and its regret."""
    _experiment("learning", design={}, **locals())


@commands.command()
@grouped(keys=_scenario_keys, design=_design_keys)
def power(
    keys: Keys,
    design: Keys,
    participants: Annotated[list[int] | None, flag("A size to try. Repeat for more.")] = None,
    average_effect: Annotated[
        list[float] | None,
        typer.Option(
            "--effect",
            help="The average change in the outcome; for binary and count outcomes, a log ratio. "
            "Where lower is better, a benefit is negative. Repeat for each treatment.",
        ),
    ] = None,
    repetitions: Repetitions = 200,
    level: Level = 0.95,
    as_json: AsJson = False,
) -> None:
    """Plan a trial: power and outcome against its size, with and without adaptivity."""
    _experiment("power", **locals())


@commands.command()
def sample_size(
    effect: Annotated[float, flag("The average effect, in SDs of the outcome.")],
    days: Annotated[int, typer.Option(min=1, help="Of each participant.")] = 42,
    decisions_per_day: Annotated[int, typer.Option(min=1)] = 5,
    probability: Annotated[float, flag("The fixed chance of treatment.")] = 0.5,
    availability: Annotated[float, flag("The share of decisions available.")] = 1,
    peak_day: Annotated[
        int | None, flag("Make the effect quadratic in the day, and largest then.")
    ] = None,
    initial_effect: Annotated[float, flag("Such an effect on the first day.")] = 0,
    power: Annotated[float, flag("The power wanted.")] = 0.8,
    level: Level = 0.95,
    as_json: AsJson = False,
) -> None:
    """Give the closed-form sample size of Liao, Klasnja, Tewari and Murphy (2016)."""
    assumed = {name: value for name, value in locals().items() if name != "as_json"}
    from jitai_dash.api import simulation
    from jitai_dash.views import view

    result = simulation.sample_size(**assumed)
    show(None, result.to_dict(), view(result), as_json)


@commands.command()
@grouped(keys=_scenario_keys, design=_design_keys)
def coverage(
    keys: Keys,
    design: Keys,
    repetitions: Repetitions = 1000,
    participants: Participants = None,
    level: Annotated[
        float | None, flag("By default 0.9 for two-arm and contextual, else 0.95.")
    ] = None,
    curve: Annotated[
        bool, typer.Option("--curve", help="Also analyse two-arm or contextual part-way through.")
    ] = False,
    anytime: Annotated[
        bool, flag("Refit each trial every day, which takes most of the time.")
    ] = True,
    as_json: AsJson = False,
) -> None:
    """Count how often the intervals hold the truth in simulated trials.

    `--scenario trials` runs every trial-like scenario.
    """
    _experiment("coverage", **locals())


def _experiment(name: str, keys: Keys, design: Keys, as_json: bool, **flags: object) -> None:
    """Calls the Python function of this name, whose keywords are the command's other flags."""
    from jitai_dash.api import simulation
    from jitai_dash.views import view

    with progress_bar("Simulating") as progress:
        result = getattr(simulation, name)(progress=progress, **keys | design | _given(**flags))
    show(None, result.to_dict(), view(result), as_json)


def _given(**flags: object) -> Keys:
    return {name: value for name, value in flags.items() if value not in (None, (), [])}


def _setting(change: str) -> tuple[str, object]:
    """Reads KEY=VALUE. The value is as in a study file, though a word needs no quotes."""
    key, equals, text = (part.strip() for part in change.partition("="))
    if not equals:
        raise SpecError(f'--set takes KEY=VALUE, as in availability=0.7, not "{change}".')
    try:
        return key, tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return key, None if text == "none" else text
