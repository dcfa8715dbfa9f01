"""How near is the model to what its device can do? Only this check may blame the hardware."""

import math
from functools import partial

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.features.diagnose.rules.headroom import HEADROOM, Rates, headroom_from
from ovdiag.measuring.lab import Lab, NotApplicableError
from ovdiag.measuring.peak import race_the_peak, why_no_peak
from ovdiag.records.finding import NOTE, Finding
from ovdiag.records.headroom import COMPUTE, MEMORY, OVERHEAD
from ovdiag.views.comparisons import factor
from ovdiag.views.figures import listed, number, percent, sentences, size

_OPTIMIZE = (
    "ovdiag optimize, or Changes in the window, measures what INT8 or a smaller input would give."
)


def measure(lab: Lab) -> Rates:
    if reason := why_no_peak(lab.start):
        raise NotApplicableError(reason)
    race = race_the_peak(lab.engines.base, lab.budget)
    return Rates(
        race.work.gflop,
        race.work.traffic_bytes,
        race.calls_per_s,
        race.peak_gflops,
        race.peak_bytes_per_s,
        race.precision or "",
        ",".join(race.work.uncounted),
        race.work.weight_bytes,
    )


def judge(found: Rates, case: Case) -> Finding:
    room, at = headroom_from(found), f" at {found.precision}" if found.precision else ""
    evidence = sentences(
        f"It does {number(room.gflops, 2)} GFLOP a second, "
        f"where a test of pure arithmetic{at} does {number(room.peak_gflops, 2)}.",
        f"The arithmetic of {listed(room.uncounted)} layers could not be counted."
        if room.uncounted
        else "",
    )
    finding = partial(
        case.finding,
        NOTE,
        figures={"share": room.share, "memory_share": room.memory_share},
        detail=f"A call does {number(room.gflop)} GFLOP, and moves about "
        f"{size(found.traffic_bytes)}. The memory test read {size(found.peak_bytes_per_s)} a "
        "second. The tests are dense convolutions and products, timed alternately with the model.",
    )
    if room.share > 1:
        title = f"The model outran ovdiag's test of {case.device}, so the limit is not known."
        return finding(title, evidence, _OPTIMIZE)
    device = f"the {case.device}" if case.device.isalpha() else case.device
    share = f"at least {percent(room.share)}" if room.uncounted else percent(room.share)
    uses = f"It uses {share} of what {device} can do"
    if room.bound == COMPUTE:
        most = factor(math.ceil(10 / room.share) / 10)
        return finding(f"{uses}, so no setting can give more than {most}{at}.", evidence, _OPTIMIZE)
    if room.bound == MEMORY:
        title = f"Memory speed limits the model. {uses} in arithmetic."
        moved = (
            "Even at the memory's full speed, moving its weights and tensors takes about "
            f"{percent(min(1, room.memory_share or 0))} of each call."
        )
        if (found.weight_bytes or 0) <= found.traffic_bytes / 2:
            # The other tensors grow with a batch, so it would share little.
            return finding(title, f"{moved} {evidence}", _OPTIMIZE)
        action = (
            "Use a batch, which shares the weights among frames, or try INT8 with ovdiag optimize."
        )
        return finding(title, f"{moved} {evidence}", action)
    if room.bound == OVERHEAD:
        action = (
            "The time goes to small layers, copying or waiting. "
            "Layers, in the window, marks the slow layers."
        )
        return finding(f"{uses}. Neither arithmetic nor memory limits it.", evidence, action)
    return finding(f"{uses}. What limits it is not known.", evidence, "See Layers in the window.")


CHECK = Check(HEADROOM, Rates, measure, judge)
