"""The `policy`, `what-if` and `runs` commands."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import typer

import jitai_dash
from jitai_dash.cli.options import (
    DEFAULT_STORE,
    AsJson,
    Level,
    Overwrite,
    Revision,
    Seed,
    StorePath,
    StudyName,
    Text,
    Texts,
    flag,
    grouped,
    opened,
)
from jitai_dash.cli.output import notice, progress_bar, show

if TYPE_CHECKING:
    from jitai_dash.core.results import Result
    from jitai_dash.study import Study
    from jitai_dash.views.blocks import Block

commands = typer.Typer()

Pair: TypeAlias = tuple[float, float] | None
Numbers: TypeAlias = list[float] | None


def _refit_keys(
    kind: Annotated[
        Literal["actor-critic", "posterior"] | None, flag("Replaces the study file's.")
    ] = None,
    penalty: Annotated[float | None, flag("Replaces the study file's λ.")] = None,
    pooling: Annotated[
        Literal["participant", "study"] | None,
        flag("A learner for each participant, or one for the study."),
    ] = None,
    until_decision: Annotated[int | None, flag("Keep decision numbers up to this.")] = None,
) -> dict[str, Any]:
    """The flags that both commands take, as keywords of `Study.policy`."""
    return {key: at for key, at in locals().items() if at is not None}


@commands.command()
@grouped(study=opened, changes=_refit_keys)
def policy(
    study: "Study",
    changes: dict[str, Any],
    participant: Annotated[Text, flag("Only this participant's own learner.", "ID")] = None,
    logged: Annotated[
        bool, flag("Fit nothing: show what moved the logged probability.", None, "--logged")
    ] = False,
    replay: Annotated[
        bool, flag("Audit the log against the deployed learner.", None, "--replay")
    ] = False,
    intervals: Annotated[bool, flag("Add confidence intervals.", None, "--intervals")] = False,
    level: Level = 0.95,
    as_json: AsJson = False,
) -> None:
    """Fit the study's learner to its log, and show its policy and its critic or posterior."""
    from jitai_dash.views import view

    if logged + replay + bool(intervals or changes) > 1:
        raise typer.BadParameter("--logged and --replay go alone, or with --participant.")
    if logged or replay:
        found = (study.replay_audit if replay else study.probability_drivers)(participant)
        show(study, found.to_dict(), view(found), as_json)
        return
    changes["participant"] = participant
    with progress_bar("Fitting") as progress:
        result = study.policy(intervals=intervals, level=level, progress=progress, **changes)
    show(study, result.to_dict(), _blocks(study, changes, result), as_json)


def _blocks(study: "Study", changes: dict[str, Any], *results: "Result") -> Iterator["Block"]:
    """Any warnings, what the policy does, and then each result's view."""
    from jitai_dash.views import view
    from jitai_dash.views.blocks import Text

    blocks = [block for result in results for block in view(result)]
    if study.policy(**changes).learned:
        blocks.insert(0, Text(study.policy_summary(**changes), "lead"))
    yield from sorted(blocks, key=lambda block: getattr(block, "style", None) != "warning")


_NEXT = "For all terms, or the next one. Repeat for more."
_FEATURES = 'Replaces the study file\'s; "" for none. Repeat for more.'


def _other_keys(
    model: Annotated[
        Literal["centred", "per_action"] | None, flag("The posterior sampler's.")
    ] = None,
    prior_mean: Annotated[Numbers, flag(_NEXT, "X")] = None,
    prior_sd: Annotated[Numbers, flag(_NEXT, "X")] = None,
    noise_sd: Annotated[float | None, flag("Of the reward about its mean.")] = None,
    smoothing: Annotated[
        Pair, flag("Smooth the probability; 0 0 for none.", "STEEPNESS OFFSET")
    ] = None,
    updates: Annotated[
        Literal["step", "nightly", "weekly"] | None, flag("When the learner updates.")
    ] = None,
    delay_hours: Annotated[
        float | None, flag("How old a decision must be for an update to take it in.")
    ] = None,
    reward: Annotated[Text, flag("What to learn from.", "NAME")] = None,
    policy_features: Annotated[Texts, flag(_FEATURES, "NAME", "--policy-feature")] = None,
    reward_features: Annotated[Texts, flag(_FEATURES, "NAME", "--reward-feature")] = None,
    scale: Annotated[Literal["standard", "none"] | None, flag("In SDs, or as logged.")] = None,
    limits: Annotated[Pair, flag("Clip the probability to this range.")] = None,
    participants: Annotated[
        Texts, flag("Use only their rows. Repeat for more.", "ID", "--participant")
    ] = None,
    until: Annotated[Text, flag("The last date to use.", "DATE")] = None,
) -> dict[str, Any]:
    """The rest of the learner's flags, as keywords of `Study.policy`."""
    keys = {key: at for key, at in locals().items() if at not in (None, (), [])}
    if smoothing:
        shape = dict(zip(("steepness", "offset"), smoothing, strict=True))
        keys["smoothing"] = shape if any(smoothing) else "none"
    return keys | {key: [*filter(None, keys[key])] for key in keys if key.endswith("features")}


@commands.command()
@grouped(changes=_refit_keys, others=_other_keys)
def what_if(
    name: StudyName,
    changes: dict[str, Any],
    others: dict[str, Any],
    saved: Annotated[
        Text, flag("Start from a saved run, at its revision.", "NAME", "--run")
    ] = None,
    floor: Annotated[
        Pair, flag("Use the smallest λ that keeps 95% of probabilities in this range.")
    ] = None,
    gain: Annotated[
        bool, flag("Add the gain over the log and the current settings.", None, "--gain")
    ] = False,
    path: Annotated[bool, flag("Add the path over the penalty.", None, "--path")] = False,
    tests: Annotated[
        bool, flag("Test whether the policy is more than noise.", None, "--tests")
    ] = False,
    test_feature: Annotated[Text, flag("Test the personalisation by one column.", "NAME")] = None,
    resamples: Annotated[int, flag("Reruns for each test.")] = 299,
    seed: Seed = 0,
    contour: Annotated[
        tuple[str, str] | None, flag("Add the objective over two parameters.", "TERM TERM")
    ] = None,
    level: Level = 0.95,
    save: Annotated[Text, flag("Keep this run.", "NAME")] = None,
    export: Annotated[Path | None, flag("Write the policy as JSON.")] = None,
    export_prior: Annotated[
        Path | None, flag("Write the posterior as the next trial's prior, in TOML.")
    ] = None,
    overwrite: Overwrite = False,
    revision: Revision = None,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Rerun a learner with other settings, and judge the policy that results."""
    from jitai_dash.api.runs import prior_text, save_run, saved_runs
    from jitai_dash.core.errors import JitaiError
    from jitai_dash.core.private import write_private

    if floor and "penalty" in changes:
        raise typer.BadParameter("Give --penalty or --floor, but not both.")
    kept = jitai_dash.Store(store)
    earlier = None if saved is None else saved_runs(kept, name).named(saved)
    if earlier and changes.get("kind") not in (None, earlier.settings.kind):
        raise typer.BadParameter(
            "A saved run keeps its kind of learner. Leave out --run or --kind."
        )
    study = kept.study(name, revision=earlier.revision if earlier and not revision else revision)
    changes = (earlier.keywords if earlier else {}) | changes | others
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
        save_run(kept, study, save, **changes)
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
    delete: Annotated[Text, flag("Delete this run.", "NAME")] = None,
    store: StorePath = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Compare a study's saved what-if runs."""
    from jitai_dash.api.runs import delete_run, saved_runs
    from jitai_dash.views import view

    kept = jitai_dash.Store(store)
    if delete is not None:
        delete_run(kept, name, delete)
    saved = saved_runs(kept, name)
    show(None, saved.to_dict(), view(saved), as_json)
