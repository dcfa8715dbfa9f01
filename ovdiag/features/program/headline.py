"""A program's headline: its worst fault, and the largest part of its frame."""

from collections.abc import Sequence

from ovdiag.features.program import frame, try_words, words
from ovdiag.features.program.process_words import watch_caption
from ovdiag.features.program.rules import gains
from ovdiag.features.program.rules.gains import lead_try
from ovdiag.features.program.rules.generation import has_wide_weights
from ovdiag.features.program.rules.traced import Traced
from ovdiag.features.program.rules.tries import CHECK
from ovdiag.records.finding import CLEAR, FOUND, NOTE, Finding
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.records.thresholds import PROBLEM_LOSS, WORTH_SAVING
from ovdiag.records.trace import Trace
from ovdiag.settings import Settings
from ovdiag.views.captions import example_name, model_name
from ovdiag.views.figures import fps, listed, number, percent, printable, sentences

# These findings say themselves where the time goes.
_ABOUT_THE_FRAME = ("app-outside", "app-compile", "app-fallback", "app-video")


def of_watch(run: Run, findings: Sequence[Finding]) -> str:
    """Returns the headline of a program whose calls were not seen."""
    grave = [finding.title for finding in findings if finding.is_fault]
    # The threads are news only if something is wrong with them.
    hot = [f.title for f in findings if f.id == "app-outside" and f.status == NOTE]
    plain = [f.title for f in findings if f.id in ("app-memory", "app-device")]
    return " ".join(grave or hot or plain or [f"{watch_caption(run)}."])


def of_trace(case: Traced, run: Run, findings: Sequence[Finding]) -> str:
    trace, crash = case.trace, words.program_failure(case.trace)
    worst = next((finding for finding in findings if finding.is_fault), None)
    if fix := lead_finding(trace, findings):
        return fix.title
    if trace.inside_share is None:
        if trace.is_attached and not trace.main_model:
            return of_watch(run, findings)
        seen = next((f.title for f in findings if f.id == "app-outside"), "")
        fault = worst.title if worst and worst.title != seen else ""
        if trace.main_model:
            return fault or words.speed_sentence(trace)
        return sentences(crash, fault or seen)
    largest, share = largest_part(case)
    if worst:
        names_it = worst.id in _ABOUT_THE_FRAME and worst.cost >= share - 1e-6
        return sentences(crash, worst.title, "" if names_it else largest)
    no_fault = "No fault was found." if trace.outcome == CLEAR else ""
    return sentences(crash, no_fault, words.speed_sentence(trace), largest)


def lead_finding(trace: Trace, findings: Sequence[Finding]) -> Finding | None:
    """Returns the finding of the try that the headline is about."""
    lead = lead_try(trace)
    return next((f for f in findings if lead and (f.id, f.changes) == (CHECK, lead.changes)), None)


def _after_tries(report: Report, trace: Trace) -> str:
    """Returns the cause that the fix mends and its answers, or says that nothing helped."""
    if lead := lead_try(trace):
        habits = (f for f in report.program_findings if f.id != CHECK and f.is_fault and f.changes)
        cause = next((f.title for f in habits if f.changes.items() <= lead.changes.items()), "")
        path = trace.saved_model
        saved = path and f"It is saved as {model_name(Settings(path))}, with {example_name(path)}."
        if lead.speedup is None or lead.failure:
            return try_words.figures_sentence(lead, trace)
        return sentences(cause, try_words.answers_sentence(lead, trace), saved)
    if not trace.is_proved:
        return ""
    if not trace.tries:
        return "No setting was found that is worth trying in it."
    if any(map(gains.helps, trace.tries)):
        return "What made it faster has a price, or was not confirmed."
    return "No change that was tried in it showed a gain."


def largest_part(case: Traced) -> tuple[str, float]:
    """Returns a sentence on it, and its share."""
    trace = case.trace
    whole = "each frame" if trace.fps else "the time"
    if trace.is_held_by_callbacks:
        share = trace.callback_share or 0.0
        return f"Its callbacks take {percent(share)} of the time.", share
    parts = {
        "Loading and making requests take": trace.steps_share,
        "Its own code takes": case.own_share,
        "The framework's own layers take": trace.fallback_share or 0.0,
    }
    parts["Waiting for the decoder takes"] = waiting = case.decoder_wait_share
    by_model = frame.model_shares(trace) or {"": trace.inside_share or 0.0}
    for name, whole_share in by_model.items():
        share = whole_share * (1 - waiting / (trace.inside_share or 1))
        calls = sum(m.calls_per_frame or 0 for m in trace.models if words.name_of(m) == name)
        if frame.times(calls) not in ("0", "1") and calls > 1:
            parts[f"{name} runs {frame.times(calls)} times a frame, and takes"] = share
        else:
            parts[f"{name if len(by_model) > 1 else words.INFERENCE} takes"] = share
    if not case.is_paced:
        waits = "It waits for" if trace.work_share is not None else "It is outside OpenVINO for"
        parts[waits] = trace.outside_share - case.own_share - (trace.fallback_share or 0.0)
    said, share = max(parts.items(), key=lambda pair: pair[1])
    keeps_up = f"It keeps up, and waits {percent(trace.waiting_share)} of the time."
    is_mixed = case.takes_surfaces and case.counters.video_share is None
    largest = f"{said} {percent(share)} of {whole}{', with any wait for the decoder' * is_mixed}."
    return printable(sentences(keeps_up if case.is_paced else "", largest)), share


def subheading(report: Report, headline: str) -> str:
    trace = report.trace
    assert trace
    speed = "" if (own := words.speed_sentence(trace)) in headline else own
    if said := _after_tries(report, trace):
        return said if lead_try(trace) else sentences(speed, said)
    if trace.generation:
        return sentences(speed, _of_text(trace))
    if trace.reach and len(trace.reach.points) > 1:
        alone, *best = [
            fps(point.y) if trace.reach.unit == "fps" else f"{number(point.y, 2)} calls a second"
            for point in trace.reach.points[1:]
        ]
        better = f", and {best[0]} with better ones" if best else ""
        name = words.name_of(trace.models[trace.diagnosed_model]) if len(trace.models) > 1 else ""
        return sentences(
            speed, f"{name or 'The model'} alone reaches {alone} with the same settings{better}."
        )
    if trace.main_model and not trace.fps:
        return sentences(speed, "Its frames cannot be told from its calls.")
    return sentences(speed, _next_step(trace))


def _of_text(trace: Trace) -> str:
    """Gives each model's share in a pipeline, and else names weights that could be smaller."""
    shares = {
        name: each for name, each in frame.model_shares(trace).items() if each >= WORTH_SAVING
    }
    if len(shares) > 1:
        parts = (f"{name} takes {percent(share)}" for name, share in shares.items())
        return f"Of its time, {listed(parts)}."
    wide = next((m for m in trace.models if has_wide_weights(m) and m.outcome is None), None)
    if wide:
        return f"Its weights are {wide.weight_type}. Diagnose it to see what smaller ones give."
    return _next_step(trace)


def _next_step(trace: Trace) -> str:
    waiting = [model for model in trace.models if model.is_notable and model.outcome is None]
    if not waiting or (trace.inside_share or 0) < PROBLEM_LOSS or trace.outcome == FOUND:
        return ""
    name = words.name_of(waiting[0]) if len(trace.working_models) > 1 else "the model"
    return f"Diagnose {name} to see what would be faster."
