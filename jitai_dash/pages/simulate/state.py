"""What a reader can choose on the Simulate page."""

from pydantic import NonNegativeInt

from jitai_dash.core.section import OutcomeType, Section
from jitai_dash.simulation.power import SIZES
from jitai_dash.simulation.scenario import SamplerName


class SimulateState(Section):
    """A field that is named after a setting of the scenario replaces it, unless it is None."""

    scenario: str = "trial"
    seed: NonNegativeInt = 0
    outcome_type: OutcomeType | None = None
    sampler: SamplerName | None = None
    participants: int | None = None
    decisions: int | None = None
    actions: int | None = None
    probability: float | None = None
    limits: tuple[float, float] | None = None
    updates: str | None = None
    pooling: str | None = None
    penalty: float | None = None
    availability: float | None = None
    missing: float | None = None
    late: float | None = None
    dropout: float | None = None
    baseline_sd: float | None = None
    effect_sd: float | None = None
    fade: float | None = None
    noise_scale: float | None = None
    habituation: float | None = None
    rest: int | None = None
    treatment_dropout: float | None = None
    baseline: tuple[float, ...] | None = None
    effect: tuple[float, ...] | None = None
    response: tuple[float, ...] | None = None
    response_effect: tuple[float, ...] | None = None

    tab: str = "trial"
    runs: int = 50
    benefit: float | None = None
    sizes: str = ", ".join(map(str, SIZES))
    power_repetitions: int = 200
    standardised_effect: float = 0.1
    peak_day: int | None = None
    initial_effect: float = 0.0
    wanted_power: float = 0.8
    experiment: str = "two-arm"
    experiment_outcome: OutcomeType = "continuous"
    coverage_repetitions: int | None = None
    daily: bool = False
