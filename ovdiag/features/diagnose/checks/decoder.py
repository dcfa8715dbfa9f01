"""Would the GPU's decoder help? Software, the GPU with a copy back, and surfaces, on the video."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from ovdiag.errors import OvdiagError
from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.features.diagnose.rules.decoding import (
    COPIED_BACK,
    IN_SOFTWARE,
    ON_SURFACES,
    judge_ways,
    way_of,
)
from ovdiag.measuring.evidence import RunRef, TrialsByName
from ovdiag.measuring.lab import Lab, NotApplicableError
from ovdiag.records.comparison import THROUGHPUT
from ovdiag.records.finding import Finding
from ovdiag.settings import SURFACE, ZERO_COPY, Settings, why_no_surfaces
from ovdiag.settings.sources import HARDWARE, SOFTWARE, VAAPI
from ovdiag.views.checks import NO_INTEL_GPU

# Long enough to time each stage alone, and the CPU's share.
_RUN_S = 1.0


@dataclass(frozen=True)
class Ways:
    # The user's own way.
    pipeline: RunRef
    # By the name of each other way.
    trials: TrialsByName = field(default_factory=dict)


def measure(lab: Lab) -> Ways:
    if not lab.asked.source:
        raise NotApplicableError("It needs a video: choose a source.")
    if not lab.has_video_engine:
        raise NotApplicableError(f"{NO_INTEL_GPU} under Linux.")
    base = lab.engines.load_alone(replace(lab.asked, cache=False, cache_dir=None, rate=None))
    base.warm_up()
    base.run(_RUN_S)
    own = base.snapshot()
    if own.pipeline and own.pipeline.footage and own.pipeline.footage.is_pictures:
        raise NotApplicableError("Pictures are decoded only in software.")
    others = _ways(base.settings, way_of(own))
    sessions = {name: lab.engines.session(each) for name, each in others.items()}
    trials = lab.trials.alternate(base, sessions, THROUGHPUT)
    base.close()
    for session in sessions.values():
        # Its run keeps the failure, and the rule tells it.
        with suppress(OvdiagError):
            if not session.failure:
                session.make_ready()
                session.run(_RUN_S)
        session.close()
    return Ways(lab.engines.ref(base), trials)


def _ways(own: Settings, own_way: str) -> dict[str, Settings]:
    """Returns the other ways. Each differs from the next in one thing."""
    on_cpu = replace(own, feed="copy") if own_way == ON_SURFACES else own
    ways = {
        IN_SOFTWARE: replace(on_cpu, decoder=SOFTWARE),
        COPIED_BACK: replace(on_cpu, decoder=VAAPI),
    }
    decoder = own.decoder if own.decoder in (SOFTWARE, HARDWARE) else VAAPI
    surfaces = replace(own, feed=SURFACE, decoder=decoder)
    if not why_no_surfaces(surfaces):
        ways[ON_SURFACES] = surfaces
        if on_cpu.feed == ZERO_COPY:
            # It would stand for surfaces once the decoder allowed them.
            ways = {n: s if s is surfaces else replace(s, feed="host") for n, s in ways.items()}
    return {name: settings for name, settings in ways.items() if name != own_way}


def judge(found: Ways, case: Case) -> Finding:
    return judge_ways(case, case.run(found.pipeline), found.trials)


CHECK = Check("decoder", Ways, measure, judge, compares=True)
