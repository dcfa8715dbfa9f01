"""Which layers hold the time? Profiling slows a model, so it gets a run of its own."""

import re
from dataclasses import dataclass, replace
from functools import partial

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring.evidence import RunRef
from ovdiag.measuring.lab import Lab, NotApplicableError
from ovdiag.records.finding import NOTE, OK, WARNING, Finding, Layer
from ovdiag.records.protocol import Profile
from ovdiag.runner.session import Session
from ovdiag.settings import Settings
from ovdiag.views.figures import count, percent, printable

_PROFILE_S = 0.7
# Below a third of the time, even a perfect kernel would not change the picture.
_DOMINANT_SHARE = 0.33
# For these, optimised kernels exist and are many times faster. For slices and gathers, the
# reference kernel is the usual one.
_HEAVY_TYPES = ("convolution", "fullyconnected", "matmul", "gemm")


@dataclass(frozen=True)
class Profiled:
    profiled: RunRef
    # Slowest first.
    layers: tuple[Layer, ...]


def profiling(settings: Settings) -> Settings:
    return replace(settings, properties=settings.properties | {"PERF_COUNT": "YES"})


def profile(session: Session) -> tuple[Layer, ...]:
    session.warm_up()
    layers = session.call(Profile(_PROFILE_S))
    if layers and not any(layer.time_ms for layer in layers):
        raise NotApplicableError("The device reports no times for its layers.")
    return layers


def measure(lab: Lab) -> Profiled:
    session = lab.engines.load_alone(profiling(lab.engines.sync_settings))
    return Profiled(lab.engines.ref(session), profile(session))


def _is_slow_kernel(layer: Layer) -> bool:
    heavy = any(word in layer.type.lower() for word in _HEAVY_TYPES)
    return heavy and "ref" in re.split("[_:]", layer.kernel.lower())


def judge(found: Profiled, case: Case) -> Finding:
    layers, top = found.layers, found.layers[0]
    slow = [layer for layer in layers if _is_slow_kernel(layer)]
    slow_share = sum(layer.share for layer in slow)
    reorder_share = sum(layer.share for layer in layers if "reorder" in layer.type.lower())
    evidence = printable(
        f"The slowest of {len(layers)} layers is {top.name}, with {percent(top.share)}."
    )
    finding = partial(
        case.finding,
        figures={
            "reference_share": slow_share,
            "reorder_share": reorder_share,
            "top_share": top.share,
        },
        detail=f"Slow reference kernels take {percent(slow_share)} of the layers' time. "
        f"Reorders take {percent(reorder_share)}.",
    )
    if slow_share >= _DOMINANT_SHARE:
        title = f"Layers with no fast kernel take {percent(slow_share)} of the layers' time."
        evidence = printable(
            f"{count(len(slow), 'layer')} ran on slow reference kernels, such as {slow[0].kernel}."
        )
        action = "Try static shapes, another precision, a newer driver or another device."
        gpu = case.report.machine.device(case.device)
        if gpu in case.report.machine.gpus and gpu and gpu.is_intel is False:
            title += " This GPU is not Intel's."
            action = "OpenVINO's fast kernels need an Intel GPU. Use one, or the CPU."
        return finding(WARNING, title, evidence, action)
    if reorder_share >= _DOMINANT_SHARE:
        title = (
            f"Converting between memory layouts takes {percent(reorder_share)} of the layers' time."
        )
        action = "Search for Reorder under Layers. Another input layout or type may avoid them."
        return finding(NOTE, title, evidence, action)
    return finding(OK, "No layer is held back by a slow kernel.", evidence)


CHECK = Check("layers", Profiled, measure, judge)
