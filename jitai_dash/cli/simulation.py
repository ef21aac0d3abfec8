"""The `simulate`, `learning`, `power`, `sample-size` and `coverage` commands."""

import tomllib
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from jitai_dash.cli.options import DEFAULT_STORE, AsJson, Level, Seed, StorePath, StudyName
from jitai_dash.cli.output import notice, print_json, progress_bar, say, show
from jitai_dash.core.errors import SpecError

if TYPE_CHECKING:
    from jitai_dash.api.simulation import ScenarioLike

commands = typer.Typer()

_NAMES = "trial, smoking, no-effect, two-arm, contextual, or a trial-like one such as habituation"
ScenarioName = Annotated[str | None, typer.Option("--scenario", metavar="NAME", help=f"{_NAMES}.")]
FittedFrom = Annotated[
    str | None, typer.Option("--from", metavar="STUDY", help="Fit the scenario to this study.")
]
Participants = Annotated[int | None, typer.Option(help="By default, the scenario's.")]
Decisions = Annotated[int | None, typer.Option(help="Of each participant.")]
SamplerFlag = Annotated[
    Literal["actor-critic", "posterior", "fixed"] | None,
    typer.Option(help="What decides. By default, the scenario's."),
]
OutcomeFlag = Annotated[Literal["continuous", "binary", "count"] | None, typer.Option()]
Actions = Annotated[int | None, typer.Option(help="How many, counting no treatment.")]
Repetitions = Annotated[int, typer.Option(help="How many trials to simulate.")]
Changes = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Any other setting of the scenario, as in availability=0.7 or 'limits=[0.1, 0.9]'. "
        "Repeat for more.",
    ),
]


@commands.command()
def simulate(
    context: typer.Context,
    name: StudyName,
    scenario: ScenarioName = None,
    fitted_from: FittedFrom = None,
    participants: Participants = None,
    decisions: Decisions = None,
    actions: Actions = None,
    sampler: SamplerFlag = None,
    outcome_type: OutcomeFlag = None,
    changes: Changes = None,
    seed: Seed = 0,
    fault: Annotated[
        str | None, typer.Option(metavar="CODE", help="Plant what this health check looks for.")
    ] = None,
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
    from jitai_dash.api.store import Store
    from jitai_dash.simulation.engine import simulate_trial
    from jitai_dash.simulation.faults import plant
    from jitai_dash.views.simulation import truth_sentence

    source = _source(scenario, fitted_from, store) or "trial"
    flags = ("participants", "decisions", "actions", "sampler", "outcome_type")
    settings = _settings(changes, {flag: context.params[flag] for flag in flags})
    if live and is_blinded(source):
        raise SpecError("A trial fitted to a blinded study cannot be played live. Drop --live.")
    made = scenario_of(source, **({"start": date.today()} if live else {}) | settings)
    if fault and made.actions > 2:
        raise SpecError("A fault can be planted only in a trial with two actions.")
    with progress_bar("Simulating") as progress:
        trial = simulate_trial(made, seed=seed, progress=progress)
    planted = None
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
        save_trial(Store(store), name, trial, blinded=is_blinded(source), replace=replace)
    blinded = Store(store).info(name).blinded
    if as_json:
        saved = {"study": name, "rows": len(trial), "participants": made.participants}
        truth = None if blinded else trial.truth
        print_json({**saved, "blinded": blinded, "fault": planted, "truth": truth})
        return
    say(f'Saved {len(trial):,} simulated rows as "{name}".')
    say("It is blinded, like the study it came from." if blinded else truth_sentence(trial.truth))


@commands.command()
def learning(
    context: typer.Context,
    scenario: ScenarioName = None,
    fitted_from: FittedFrom = None,
    runs: Annotated[int, typer.Option(help="How many learners to follow.")] = 200,
    decisions: Decisions = None,
    changes: Changes = None,
    seed: Seed = 0,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Show how fast the actor-critic learns a known truth, and its regret."""
    _experiment("learning", **context.params)


@commands.command()
def power(
    context: typer.Context,
    scenario: ScenarioName = None,
    fitted_from: FittedFrom = None,
    participants: Annotated[
        list[int] | None, typer.Option(help="A size to try. Repeat for more.")
    ] = None,
    average_effect: Annotated[
        list[float] | None,
        typer.Option(
            "--effect",
            help="The average change in the outcome; for binary and count outcomes, a log ratio. "
            "Where lower is better, a benefit is negative. Repeat for each treatment.",
        ),
    ] = None,
    decisions: Decisions = None,
    actions: Actions = None,
    sampler: SamplerFlag = None,
    outcome_type: OutcomeFlag = None,
    changes: Changes = None,
    repetitions: Repetitions = 200,
    level: Level = 0.95,
    seed: Seed = 0,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Plan a trial: power and outcome against its size, with and without adaptivity."""
    _experiment("power", **context.params)


@commands.command()
def sample_size(
    context: typer.Context,
    effect: Annotated[float, typer.Option(help="The average effect, in SDs of the outcome.")],
    days: Annotated[int, typer.Option(min=1, help="Of each participant.")] = 42,
    decisions_per_day: Annotated[int, typer.Option(min=1)] = 5,
    probability: Annotated[float, typer.Option(help="The fixed chance of treatment.")] = 0.5,
    availability: Annotated[float, typer.Option(help="The share of decisions available.")] = 1,
    peak_day: Annotated[
        int | None, typer.Option(help="Make the effect quadratic in the day, and largest then.")
    ] = None,
    initial_effect: Annotated[float, typer.Option(help="Such an effect on the first day.")] = 0,
    power: Annotated[float, typer.Option(help="The power wanted.")] = 0.8,
    level: Level = 0.95,
    as_json: AsJson = False,
) -> None:
    """Give the closed-form sample size of Liao, Klasnja, Tewari and Murphy (2016)."""
    from jitai_dash.api import simulation
    from jitai_dash.views import view

    result = simulation.sample_size(**{k: v for k, v in context.params.items() if k != "as_json"})
    show(None, result.to_dict(), view(result), as_json)


@commands.command()
def coverage(
    context: typer.Context,
    scenario: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"{_NAMES}; or trials, for every trial-like scenario."),
    ] = None,
    fitted_from: FittedFrom = None,
    outcome_type: OutcomeFlag = None,
    repetitions: Repetitions = 1000,
    participants: Participants = None,
    decisions: Decisions = None,
    actions: Actions = None,
    sampler: SamplerFlag = None,
    changes: Changes = None,
    level: Annotated[
        float | None, typer.Option(help="By default 0.9 for two-arm and contextual, else 0.95.")
    ] = None,
    curve: Annotated[
        bool, typer.Option("--curve", help="Also analyse two-arm or contextual part-way through.")
    ] = False,
    anytime: Annotated[
        bool, typer.Option(help="Refit each trial every day, which takes most of the time.")
    ] = True,
    seed: Seed = 0,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Count how often the intervals hold the truth in simulated trials."""
    _experiment("coverage", **context.params)


def _experiment(
    name: str,
    scenario: str | None,
    fitted_from: str | None,
    store: Path,
    changes: list[str] | None,
    as_json: bool,
    **flags: object,
) -> None:
    """Calls the Python function of this name, whose keywords are the command's other flags."""
    from jitai_dash.api import simulation
    from jitai_dash.views import view

    settings = _settings(changes, {"scenario": _source(scenario, fitted_from, store), **flags})
    with progress_bar("Simulating") as progress:
        result = getattr(simulation, name)(progress=progress, **settings)
    show(None, result.to_dict(), view(result), as_json)


def _source(scenario: str | None, fitted_from: str | None, store: Path) -> "ScenarioLike | None":
    from jitai_dash.api.store import Store

    if scenario and fitted_from:
        raise SpecError("Give --scenario or --from, but not both.")
    return scenario if fitted_from is None else Store(store).study(fitted_from)


def _settings(changes: list[str] | None, flags: dict[str, object]) -> dict[str, Any]:
    """What `--set` says, and then the flags that were given."""
    from jitai_dash.simulation.scenario import require_settings

    settings = dict(map(_setting, changes or ()))
    require_settings(settings)
    return settings | {name: value for name, value in flags.items() if value not in (None, (), [])}


def _setting(change: str) -> tuple[str, object]:
    """Reads KEY=VALUE. The value is as in a study file, though a word needs no quotes."""
    key, equals, text = (part.strip() for part in change.partition("="))
    if not equals:
        raise SpecError(f'--set takes KEY=VALUE, as in availability=0.7, not "{change}".')
    try:
        return key, tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return key, None if text == "none" else text
