"""The `policy`, `what-if` and `runs` commands."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from jitai_dash.cli.options import (
    DEFAULT_STORE,
    AsJson,
    Level,
    Overwrite,
    Revision,
    Seed,
    StorePath,
    StudyName,
)
from jitai_dash.cli.output import notice, progress_bar, show

if TYPE_CHECKING:
    from jitai_dash.core.results import Result
    from jitai_dash.study import Study
    from jitai_dash.views.blocks import Block

commands = typer.Typer()

Penalty = Annotated[float | None, typer.Option(help="Replaces the study file's λ.")]
Kind = Annotated[
    Literal["actor-critic", "posterior"] | None, typer.Option(help="Replaces the study file's.")
]
Pooling = Annotated[
    Literal["participant", "study"] | None,
    typer.Option(help="A learner for each participant, or one for the study."),
]
UntilDecision = Annotated[int | None, typer.Option(help="Keep decision numbers up to this.")]


def _repeated(flag: str, explanation: str, metavar: str = "NAME") -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{explanation} Repeat for more.")


@commands.command()
def policy(
    name: StudyName,
    participant: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this participant's own learner.")
    ] = None,
    logged: Annotated[
        bool, typer.Option("--logged", help="Fit nothing: show what moved the logged probability.")
    ] = False,
    replay: Annotated[
        bool, typer.Option("--replay", help="Audit the log against the deployed learner.")
    ] = False,
    kind: Kind = None,
    penalty: Penalty = None,
    pooling: Pooling = None,
    until_decision: UntilDecision = None,
    intervals: Annotated[
        bool, typer.Option("--intervals", help="Add confidence intervals.")
    ] = False,
    level: Level = 0.95,
    revision: Revision = None,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Fit the study's learner to its log, and show its policy and its critic or posterior."""
    from jitai_dash.api.store import Store
    from jitai_dash.views import view

    fitting = intervals or any(at is not None for at in (kind, penalty, pooling, until_decision))
    if logged + replay + fitting > 1:
        raise typer.BadParameter("--logged and --replay go alone, or with --participant.")
    study = Store(store).study(name, revision=revision)
    if logged or replay:
        found = (study.replay_audit if replay else study.probability_drivers)(participant)
        show(study, {**found.to_dict(), "revision": study.revision}, view(found), as_json)
        return
    changes: dict[str, Any] = {
        "kind": kind,
        "participant": participant,
        "penalty": penalty,
        "pooling": pooling,
        "until_decision": until_decision,
    }
    with progress_bar("Fitting") as progress:
        result = study.policy(intervals=intervals, level=level, progress=progress, **changes)
    content = {**result.to_dict(), "revision": study.revision}
    show(study, content, _blocks(study, changes, result), as_json)


def _blocks(study: "Study", changes: dict[str, Any], *results: "Result") -> Iterator["Block"]:
    """Any warnings, what the policy does, and then each result's view."""
    from jitai_dash.views import view
    from jitai_dash.views.blocks import Text

    blocks = [block for result in results for block in view(result)]
    if study.policy(**changes).learned:
        blocks.insert(0, Text(study.policy_summary(**changes), "lead"))
    yield from sorted(blocks, key=lambda block: getattr(block, "style", None) != "warning")


@commands.command()
def what_if(
    name: StudyName,
    saved: Annotated[
        str | None,
        typer.Option("--run", metavar="NAME", help="Start from a saved run, at its revision."),
    ] = None,
    kind: Kind = None,
    model: Annotated[
        Literal["centred", "per_action"] | None, typer.Option(help="The posterior sampler's.")
    ] = None,
    prior_mean: Annotated[
        list[float] | None, _repeated("--prior-mean", "For all terms, or the next one.", "X")
    ] = None,
    prior_sd: Annotated[
        list[float] | None, _repeated("--prior-sd", "For all terms, or the next one.", "X")
    ] = None,
    noise_sd: Annotated[float | None, typer.Option(help="Of the reward about its mean.")] = None,
    smoothing: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="STEEPNESS OFFSET", help="Smooth the probability; 0 0 for none."),
    ] = None,
    updates: Annotated[
        Literal["step", "nightly", "weekly"] | None, typer.Option(help="When the learner updates.")
    ] = None,
    delay_hours: Annotated[
        float | None, typer.Option(help="How old a decision must be for an update to take it in.")
    ] = None,
    reward: Annotated[str | None, typer.Option(metavar="NAME", help="What to learn from.")] = None,
    penalty: Penalty = None,
    floor: Annotated[
        tuple[float, float] | None,
        typer.Option(help="Use the smallest λ that keeps 95% of probabilities in this range."),
    ] = None,
    policy_feature: Annotated[
        list[str] | None, _repeated("--policy-feature", 'Replaces the study file\'s; "" for none.')
    ] = None,
    reward_feature: Annotated[
        list[str] | None, _repeated("--reward-feature", 'Replaces the study file\'s; "" for none.')
    ] = None,
    scale: Annotated[
        Literal["standard", "none"] | None, typer.Option(help="In SDs, or as logged.")
    ] = None,
    pooling: Pooling = None,
    limits: Annotated[
        tuple[float, float] | None, typer.Option(help="Clip the probability to this range.")
    ] = None,
    participant: Annotated[
        list[str] | None, _repeated("--participant", "Use only their rows.", "ID")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="The last date to use.")] = None,
    until_decision: UntilDecision = None,
    gain: Annotated[
        bool, typer.Option("--gain", help="Add the gain over the log and the current settings.")
    ] = False,
    path: Annotated[bool, typer.Option("--path", help="Add the path over the penalty.")] = False,
    tests: Annotated[
        bool, typer.Option("--tests", help="Test whether the policy is more than noise.")
    ] = False,
    test_feature: Annotated[
        str | None, typer.Option(metavar="NAME", help="Test the personalisation by one column.")
    ] = None,
    resamples: Annotated[int, typer.Option(help="Reruns for each test.")] = 299,
    seed: Seed = 0,
    contour: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="TERM TERM", help="Add the objective over two parameters."),
    ] = None,
    level: Level = 0.95,
    save: Annotated[str | None, typer.Option(metavar="NAME", help="Keep this run.")] = None,
    export: Annotated[Path | None, typer.Option(help="Write the policy as JSON.")] = None,
    export_prior: Annotated[
        Path | None, typer.Option(help="Write the posterior as the next trial's prior, in TOML.")
    ] = None,
    overwrite: Overwrite = False,
    revision: Revision = None,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Rerun a learner with other settings, and judge the policy that results."""
    import json
    from contextlib import suppress

    from jitai_dash.api.runs import prior_text, save_run, saved_runs
    from jitai_dash.api.store import Store
    from jitai_dash.core.errors import JitaiError
    from jitai_dash.core.private import write_private

    if floor and penalty is not None:
        raise typer.BadParameter("Give --penalty or --floor, but not both.")
    opened = Store(store)
    earlier = None if saved is None else saved_runs(opened, name).named(saved)
    if earlier and kind not in (None, earlier.settings.kind):
        raise typer.BadParameter(
            "A saved run keeps its kind of learner. Leave out --run or --kind."
        )
    study = opened.study(name, revision=earlier.revision if earlier and not revision else revision)
    shape = smoothing and dict(zip(("steepness", "offset"), smoothing, strict=True))
    changes: dict[str, Any] = {
        "kind": kind,
        "model": model,
        "prior_mean": prior_mean or None,
        "prior_sd": prior_sd or None,
        "noise_sd": noise_sd,
        "smoothing": "none" if smoothing == (0, 0) else shape,
        "updates": updates,
        "delay_hours": delay_hours,
        "reward": reward,
        "penalty": penalty,
        "policy_features": list(filter(None, policy_feature)) if policy_feature else None,
        "reward_features": list(filter(None, reward_feature)) if reward_feature else None,
        "scale": scale,
        "pooling": pooling,
        "limits": limits,
        "participants": participant or None,
        "until": until,
        "until_decision": until_decision,
    }
    if earlier:
        changes = earlier.keywords | {key: at for key, at in changes.items() if at is not None}
    extra: dict[str, Any] = {}
    with progress_bar("Rerunning") as progress:
        if floor:
            extra["floor"] = study.penalty_for_floor(floor, progress=progress, **changes)
            changes["penalty"] = extra["floor"].penalty
        run = study.what_if(**changes)
        exported = export and json.dumps(study.export_policy(**changes), indent=2)
        prior = export_prior and prior_text(study, **changes)
        if gain:
            extra["gain"] = study.policy_gain(level=level, **changes)
            with suppress(JitaiError):  # As when these are the current settings.
                over = study.policy_gain(level=level, against="current", **changes)
                extra["gain_over_current"] = over
        if path:
            extra["path"] = study.penalty_path(level=level, progress=progress, **changes)
        if contour:
            extra["contour"] = study.objective_surface(*contour, **changes)
        if tests or test_feature:
            how: dict[str, Any] = {"resamples": resamples, "seed": seed, "progress": progress}
            extra["tests"] = [study.policy_test("learning", **how, **changes)]
            if test_feature or run.settings.policy_features:
                how["feature"] = test_feature
                extra["tests"].append(study.policy_test("personalisation", **how, **changes))
    if save is not None:
        save_run(opened, study, save, **changes)
        notice(f'Saved the run as "{save}".')
    if export and exported:
        write_private(export, exported.encode(), overwrite=overwrite)
        notice(f"Wrote the policy to {export}.")
    if export_prior and prior:
        write_private(export_prior, prior.encode(), overwrite=overwrite)
        notice(f"Wrote the prior to {export_prior}.")
    content = {**run.to_dict(), "policies": run.policies.policies, **extra}
    asked = extra.pop("tests", [])
    show(study, content, _blocks(study, changes, run, *extra.values(), *asked), as_json)


@commands.command()
def runs(
    name: StudyName,
    delete: Annotated[str | None, typer.Option(metavar="NAME", help="Delete this run.")] = None,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Compare a study's saved what-if runs."""
    from jitai_dash.api.runs import delete_run, saved_runs
    from jitai_dash.api.store import Store
    from jitai_dash.views import view

    opened = Store(store)
    if delete is not None:
        delete_run(opened, name, delete)
    saved = saved_runs(opened, name)
    show(None, saved.to_dict(), view(saved), as_json)
