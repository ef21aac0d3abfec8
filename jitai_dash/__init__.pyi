from .api.alerts import Alerts as Alerts, Destinations as Destinations
from .api.runs import SavedRuns as SavedRuns, save_run as save_run, saved_runs as saved_runs
from .api.simulation import (
    coverage as coverage,
    learning as learning,
    power as power,
    sample_size as sample_size,
    simulate as simulate,
)
from .api.store import Store as Store
from .core.account import RowFlow as RowFlow
from .core.analysis import Analysis as Analysis
from .core.errors import (
    InputError as InputError,
    JitaiError as JitaiError,
    NotEstimable as NotEstimable,
    SpecError as SpecError,
)
from .core.findings import Finding as Finding
from .core.results import Estimate as Estimate, Result as Result
from .core.snapshot import Exclusion as Exclusion
from .inference.band import Band as Band
from .inference.effects import Effects as Effects
from .inference.lags import Lags as Lags
from .inference.plan import Plan as Plan
from .inference.sensitivity import Sensitivity as Sensitivity
from .inference.variation import Variation as Variation
from .learner.actor_critic.online import ActorCritic as ActorCritic
from .learner.actor_critic.penalty import Floor as Floor, PenaltyPath as PenaltyPath
from .learner.actor_critic.surface import Surface as Surface
from .learner.curves import Curves as Curves
from .learner.drivers import Drivers as Drivers
from .learner.gain import Gain as Gain
from .learner.history import PolicyHistory as PolicyHistory
from .learner.nulls import NullTest as NullTest
from .learner.policies import Policies as Policies
from .learner.posterior.online import PosteriorSampler as PosteriorSampler
from .learner.propensities import Propensities as Propensities
from .learner.rerun import Rerun as Rerun
from .monitoring.accrual import Accrual as Accrual
from .monitoring.baseline import Baseline as Baseline
from .monitoring.conduct import Completeness as Completeness, Enrolment as Enrolment
from .monitoring.consort import Consort as Consort
from .monitoring.dose import Audit as Audit, Dose as Dose, MissingByAction as MissingByAction
from .monitoring.events import Events as Events
from .monitoring.findings import Health as Health
from .monitoring.mismatch import ReplayAudit as ReplayAudit
from .monitoring.participation import Participation as Participation
from .monitoring.retention import Retention as Retention
from .monitoring.roster import ParticipantDays as ParticipantDays, Roster as Roster
from .monitoring.timeline import Timeline as Timeline
from .monitoring.work_list import WorkList as WorkList
from .reports.issuing import issue_report as issue_report, make_report as make_report
from .reports.model import Report as Report
from .simulation.coverage import Coverage as Coverage
from .simulation.learning import Learning as Learning
from .simulation.power import Power as Power
from .simulation.sample_size import SampleSize as SampleSize
from .simulation.scenario import Scenario as Scenario
from .store.receipt import LoadResult as LoadResult
from .store.withdrawal import Withdrawal as Withdrawal
from .study import Study as Study

__version__: str
