"""At a camera's pace, do fewer threads hold the rate for less CPU time?"""

from dataclasses import dataclass, field, replace

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.features.diagnose.rules.gain import Gain
from ovdiag.measuring.evidence import TrialsByName, needed
from ovdiag.measuring.lab import Lab, NotApplicableError
from ovdiag.records.comparison import LATENCY
from ovdiag.records.finding import NOTE, OK, TRADE, Finding
from ovdiag.records.run import Run
from ovdiag.views.figures import count, duration, fps, percent

# A slower pace would take minutes, and the threads fall asleep between frames at this one too.
_LEAST_FPS = 5.0
_TURN_S = 0.6
# Calls may take this share of the time between frames. The program needs the rest.
_MOST_BUSY_SHARE = 0.8
# CPU time differs by a few percent between two processes with the same settings.
_WORTHWHILE_SAVING = 0.15


@dataclass(frozen=True)
class Fewer:
    trials: TrialsByName = field(default_factory=dict)


def measure(lab: Lab) -> Fewer:
    rate, effective = lab.asked.camera_rate, lab.start.effective
    most_fps = needed(lab.start.summary.fps, "the fps")
    if not rate:
        raise NotApplicableError("It needs a camera's pace: give a rate.")
    if effective.devices != ("CPU",) or (effective.threads or 1) < 2:
        raise NotApplicableError("It applies only to a model on several threads of the CPU.")
    if rate > _MOST_BUSY_SHARE * most_fps:
        raise NotApplicableError("The model needs all its threads for this rate.")
    own = replace(lab.settings, rate=max(rate, min(_LEAST_FPS, most_fps / 4)))
    counts = sorted({1, (effective.threads or 2) // 2})
    sessions = {str(each): lab.engines.session(replace(own, threads=each)) for each in counts}
    return Fewer(lab.trials.alternate(lab.engines.session(own), sessions, LATENCY, _TURN_S))


def judge(found: Fewer, case: Case) -> Finding:
    gains = case.gains(found.trials.values(), LATENCY)
    own_ms = _cpu_ms(needed(next(iter(gains), None), "the speed with fewer threads").before)
    holding = [gain for gain in gains if gain.keeps_outputs and _holds_the_rate(gain)]
    best = min(holding, key=lambda gain: _cpu_ms(gain.after), default=None)
    if best is None:
        evidence = "With fewer, a call takes nearly all the time between two frames, or more."
        return case.finding(OK, "The model needs its threads at this rate.", evidence)
    threads, cpu_ms = best.after.settings.threads or 1, _cpu_ms(best.after)
    evidence = (
        f"With {count(threads, 'thread')}, a frame takes {duration(cpu_ms)} of CPU time, against "
        f"{duration(own_ms)}. The call itself is {best.effect}."
    )
    figures = {"cpu_ms_per_frame": own_ms, "fewer_cpu_ms_per_frame": cpu_ms}
    saving = 1 - cpu_ms / own_ms
    if saving < _WORTHWHILE_SAVING:
        return case.finding(
            OK, "Fewer threads would save little CPU time.", evidence, figures=figures
        )
    title = (
        f"With {count(threads, 'thread')} it still holds {fps(best.after.settings.rate)}, "
        f"for {percent(saving)} less CPU time."
    )
    action = f"Set INFERENCE_NUM_THREADS to {threads}, if CPU time matters more than latency."
    fix = case.fix(TRADE, best.after, threads=threads)
    return case.finding(NOTE, title, evidence, action, figures=figures, fix=fix)


def _cpu_ms(run: Run) -> float:
    """Returns the CPU time of one frame."""
    return 1000 * needed(run.summary.cpu_cores, "the CPU use") / needed(run.summary.fps, "the fps")


def _holds_the_rate(gain: Gain) -> bool:
    run = gain.after
    frames_at_once = (run.effective.batch or 1) * (run.effective.streams or 1)
    between_ms = 1000 * frames_at_once / needed(run.settings.rate, "the rate")
    # A comparison that is clear at once has too few calls for a p90.
    slow_ms = run.summary.latency_ms.p90 or run.summary.latency_ms.max
    return needed(slow_ms, "the latency") <= _MOST_BUSY_SHARE * between_ms


CHECK = Check("threads", Fewer, measure, judge)
