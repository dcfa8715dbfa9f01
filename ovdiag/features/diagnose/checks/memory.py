"""Leak, or kept once? Memory while running, and its floor over loads and releases."""

from dataclasses import dataclass, replace
from functools import partial

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring import starts
from ovdiag.measuring.curves import floor, lasting_growth
from ovdiag.measuring.evidence import RunRef, needed
from ovdiag.measuring.lab import Lab
from ovdiag.records.finding import FAILED, NOTE, OK, PROBLEM, REPAIR, Chart, Finding, Gap, Point
from ovdiag.records.protocol import Release, TrimHeap
from ovdiag.records.run import FIRST, READ, START, STEADY, Run
from ovdiag.records.thresholds import is_within_rounding
from ovdiag.settings.devices import device_kind, traits
from ovdiag.views.figures import MIB, size

LONG_RUN = "long run"
# One cycle is thrown away, and a trend needs six steps to stand out from the allocator's spikes.
_LEAST_CYCLES = 8
# Where compiling is slow, four steps must do.
_LEAST_SLOW_CYCLES, _SLOW_COMPILE_S = 6, 0.4
_MOST_CYCLES = 40
_LEAST_RUN_S = 3.0
_MOST_RUN_S = 20.0
# Healthy reloads creep as the heap fragments and the driver's pools fill: ResNet-50 on an H100 rose
# by 1.5 MiB a cycle at first, and by 0.2 after thirty. A kept model or request costs far more.
_CREEP_BYTES = 0.5 * MIB
_LEAK_BYTES = 2 * MIB
_LEAK_SHARE_OF_WEIGHTS = 0.05
# Growth while running must be this fast and this large in all, to rule out pools that fill once.
_RUNNING_LEAK_BYTES_PER_S = 0.5 * MIB
_RUNNING_LEAK_BYTES = 4 * MIB
# An idle engine with its libraries holds about 70 MiB; beyond this, users suspect a leak.
_KEPT_NOTE_BYTES = 100 * MIB
_COMPILER_BYTES = 50 * MIB


@dataclass(frozen=True)
class Cycles:
    cycling: RunRef
    loaded_bytes: tuple[float, ...]
    released_bytes: tuple[float, ...]
    # Empty where the C library cannot trim, and without a GPU.
    trimmed_bytes: tuple[float, ...] = ()
    gpu_bytes: tuple[float, ...] = ()
    # Where a driver compiles: starts that tell the compiler's memory from the model's.
    cold: RunRef | None = None
    everyday: RunRef | None = None
    cached: RunRef | None = None
    cached_difference: float | None = None


def _least_cycles(lab: Lab) -> int:
    return _LEAST_CYCLES if lab.pace.compile_s < _SLOW_COMPILE_S else _LEAST_SLOW_CYCLES


def _run_s(lab: Lab) -> float:
    return max(_LEAST_RUN_S, 8 * lab.pace.round_s)


def measure(lab: Lab) -> Cycles:
    lab.need_fresh_processes()
    if not traits(lab.settings.device).driver_cache:
        return _cycle(lab)
    (cold, everyday), trip = starts.uncached(lab), starts.round_trip(lab)
    return replace(
        _cycle(lab),
        cold=cold,
        everyday=everyday,
        cached=trip.cached.run,
        cached_difference=trip.difference,
    )


def _cycle(lab: Lab) -> Cycles:
    settings = lab.settings
    if device_kind(settings.device) == "AUTO":
        # Its background compile would still be running at each release.
        settings = replace(settings, device=lab.start.effective.devices[0].strip("()"))
    session = lab.engines.load_alone(settings, "reloading")
    session.warm_up()
    session.run(max(_run_s(lab), min(_MOST_RUN_S, lab.budget.left_s / 3)))
    loaded, released, trimmed, on_gpu = [], [], [], []
    for cycle in range(_MOST_CYCLES):
        if cycle >= _least_cycles(lab) and lab.budget.left_s <= 0:
            break
        if cycle:
            session.load()
        loaded.append(session.rss_bytes())
        if (gpu_bytes := session.call(Release())) is not None:
            on_gpu.append(gpu_bytes)
        released.append(session.rss_bytes())
        if session.call(TrimHeap()):
            trimmed.append(session.rss_bytes())
    lab.shared_measurement(LONG_RUN, lambda: lab.engines.ref(session))
    if 0 < len(on_gpu) < len(loaded):
        lab.gaps.append(Gap(FAILED, "The GPU's memory could not be read after every release."))
    return Cycles(lab.engines.ref(session), (*loaded,), (*released,), (*trimmed,), (*on_gpu,))


def judge(found: Cycles, case: Case) -> Finding:
    run, left = case.run(found.cycling), found.trimmed_bytes or found.released_bytes
    # The first cycle loads libraries and builds kernels, which stay.
    growth, gpu_growth = lasting_growth(left[1:]), lasting_growth(found.gpu_bytes[1:])
    running = _growth_while_running(run)
    idle = min(
        (s.rss_bytes for s in run.samples if s.phase in (START, READ) and s.rss_bytes), default=None
    )
    kept = floor(left)[1] - needed(idle, "the memory before loading")
    evidence = (
        f"Over {len(left)} reloads, the memory with no model loaded went from "
        f"{size(floor(left)[1])} to {size(floor(left)[-2])}."
    )
    detail = f"With the model loaded, RSS was {size(found.loaded_bytes[-1])}."
    if found.trimmed_bytes:
        trimmed = max(a - b for a, b in zip(found.released_bytes, left, strict=True))
        detail += f" malloc_trim gave back up to {size(max(0, trimmed))}."
    if found.gpu_bytes:
        evidence += f" {size(found.gpu_bytes[-1])} stayed on the GPU."
    figures = {"growth_bytes_per_cycle": growth,
               "gpu_growth_bytes_per_cycle": gpu_growth if found.gpu_bytes else None,
               "running_bytes_per_s": running, "kept_bytes": kept, "cycles": len(left)}  # fmt: skip
    finding = _conclude(case, evidence, max(growth, gpu_growth), running, kept)
    if compiler := _compiler(found, case):
        figures |= compiler.figures
        if finding.is_fault or growth >= _CREEP_BYTES:
            detail += f" {compiler.title} {compiler.evidence}"
        else:
            finding, detail = compiler, f"{evidence} {detail}"
    return replace(finding, figures=figures, charts=(_chart(found),), detail=detail)


def _compiler(found: Cycles, case: Case) -> Finding | None:
    """Tells of the memory that compiling kernels keeps, where that is much."""
    if found.cold is None or found.everyday is None or found.cached is None:
        return None
    cached = case.run(found.cached)
    cold_bytes, everyday_bytes, cached_bytes = (
        needed(_first_rss_bytes(case.run(ref)), "the memory after a start")
        for ref in (found.cold, found.everyday, found.cached)
    )
    kept_bytes = cold_bytes - cached_bytes
    if kept_bytes < _COMPILER_BYTES or not cached.effective.loaded_from_cache:
        return None
    title = f"The GPU's compiler keeps {size(kept_bytes)} of memory. This is not a leak."
    evidence = (
        f"RSS is {size(cold_bytes)} with no cache, {size(everyday_bytes)} on a usual start "
        f"and {size(cached_bytes)} with the model cache."
    )
    finding = partial(case.finding, NOTE, title, evidence, figures={"compiler_bytes": kept_bytes})
    if case.settings.cache:
        return finding("With your model cache, only the first start needs that memory.")
    if not is_within_rounding(found.cached_difference):
        return finding(
            "The model cache avoids it. See the model cache check before you turn it on."
        )
    action = "Set CACHE_DIR. The compiler then runs only once."
    return finding(action, fix=case.fix(REPAIR, cached, cache=True))


def _first_rss_bytes(run: Run) -> int | None:
    return next((s.rss_bytes for s in run.samples if s.phase == FIRST and s.frames), None)


def _conclude(case: Case, evidence: str, growth: float, running: float, kept: float) -> Finding:
    model = needed(case.start.model, "the model")
    if running:
        title = f"Memory grows by {size(running * 60)} a minute while the model runs."
        action = "Watch it on the Live tab for some minutes. If it goes on, report it to OpenVINO."
        return case.finding(
            PROBLEM,
            title,
            "It rose through the whole run, although the model was loaded only once.",
            action,
            cost=1.0,
        )
    if growth >= max(_LEAK_BYTES, _LEAK_SHARE_OF_WEIGHTS * model.weight_bytes):
        title = f"Every reload of the model leaks {size(growth)}."
        action = "Load the model once and keep it. If you must reload, release every request too."
        return case.finding(PROBLEM, title, evidence, action)
    if growth >= _CREEP_BYTES:
        title = f"Memory grows by {size(growth)} a reload. That is too little to call a leak."
        action = "If you reload often, run this check for longer to see if the growth stops."
        return case.finding(NOTE, title, evidence, action)
    if model.dynamic:
        evidence += " New input sizes may keep more."
    if kept >= _KEPT_NOTE_BYTES:
        title = f"The process keeps {size(kept)} after the model is released. This is not a leak."
        action = "Plan for it. Libraries, the driver and its kernels stay until the process ends."
        return case.finding(NOTE, title, evidence, action)
    scope = "at these input shapes" if model.dynamic else "while running or reloading"
    return case.finding(OK, f"No memory leaks {scope}.", evidence)


def _growth_while_running(run: Run) -> float:
    """In bytes a second, or 0."""
    samples = [sample for sample in run.samples if sample.phase == STEADY and sample.rss_bytes]
    needed(samples[4:] or None, "the memory while running")
    per_sample = lasting_growth([sample.rss_bytes or 0 for sample in samples])
    per_second = per_sample * (len(samples) - 1) / (samples[-1].t_s - samples[0].t_s)
    large = per_sample * len(samples) >= _RUNNING_LEAK_BYTES
    return per_second if large and per_second >= _RUNNING_LEAK_BYTES_PER_S else 0.0


def _chart(found: Cycles) -> Chart:
    lines = {"loaded": found.loaded_bytes, "released": found.released_bytes,
             "after malloc_trim": found.trimmed_bytes, "GPU": found.gpu_bytes}  # fmt: skip
    points = tuple(
        Point(value / MIB, name, cycle)
        for name, values in lines.items()
        for cycle, value in enumerate(values, 1)
    )
    return Chart("Memory over loads and releases", "lines", "MiB", points, "cycle")


CHECK = Check("memory", Cycles, measure, judge)
