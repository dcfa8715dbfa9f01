"""Do frames wait for a batch that OpenVINO gathers by itself?"""

from dataclasses import dataclass, replace

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.features.diagnose.rules.gain import Gain
from ovdiag.measuring.evidence import RunRef, Trial, needed
from ovdiag.measuring.lab import Lab, NotApplicableError
from ovdiag.records.comparison import LATENCY, SLOWER
from ovdiag.records.finding import (
    NOTE,
    OK,
    PROBLEM,
    REPAIR,
    SPEED,
    TRADE,
    UNCLEAR,
    WARNING,
    Finding,
)
from ovdiag.records.thresholds import WORTH_A_PRICE
from ovdiag.settings import differences, further_settings, unbatched
from ovdiag.settings.devices import device_kind, traits
from ovdiag.views.batching import FILE_NAME_NOTE, cure, is_automatic, never_fills, wait_sentence
from ovdiag.views.comparisons import speed_change
from ovdiag.views.figures import duration, percent, sentences, size

# However large its share, nobody feels a shorter wait.
_FELT_MS = 20.0


@dataclass(frozen=True)
class Batching:
    # Without the automatic batch: at the user's pace, or else at full speed.
    unbatched: Trial | None = None
    # Loaded with the further models, where one of them could be batched.
    further: RunRef | None = None


def _further_may_batch(lab: Lab) -> bool:
    on_others = (device_kind(each.device) != "CPU" for each in further_settings(lab.asked))
    return lab.asked.mode == "async" and any(on_others)


def measure(lab: Lab) -> Batching:
    if _further_may_batch(lab) and not lab.start.effective.auto_batch:
        session = lab.engines.load_alone(replace(lab.settings, also=lab.asked.also))
        return Batching(further=lab.engines.ref(session))
    if not any(traits(name).own_memory for name in lab.start.effective.devices):
        raise NotApplicableError("OpenVINO gathers no batches for the CPU.")
    found, rate = Batching(), lab.asked.camera_rate
    if not lab.start.effective.auto_batch:
        return found
    if wait_sentence(lab.start, rate):
        lab.show_early(found)
    with lab.optional("The run without the batch"):
        base, own = lab.engines.base, lab.settings
        if rate and not never_fills(lab.start):
            own = replace(own, rate=rate)
            base = lab.engines.session(own, host=base)
        sides = {"unbatched": lab.engines.session(unbatched(own))}
        found = Batching(
            lab.trials.alternate(base, sides, LATENCY if own.rate else lab.goal)["unbatched"]
        )
    return found


def judge(found: Batching, case: Case) -> Finding:
    batch = case.start.effective.auto_batch
    further = (
        () if found.further is None else case.run(found.further).effective.further_auto_batches
    )
    if not batch and max(further, default=1) > 1:
        title = f"One of the other models runs in automatic batches of {max(further)}."
        status = WARNING if case.settings.camera_rate else NOTE
        evidence = "Each of its results waits up to a second for the batch to fill."
        return case.finding(status, title, evidence, "For a camera, set ALLOW_AUTO_BATCHING to NO.")
    if not batch:
        return case.finding(
            OK, "No frame waits for an automatic batch.", "Each request runs at once."
        )
    wait = wait_sentence(case.start, case.settings.camera_rate)
    finding = _judge_wait(found, case, wait) if wait else _judge_full_batches(found, case, batch)
    figures = {"auto_batch": batch, "gpu_bytes": case.start.summary.gpu_bytes}
    note = FILE_NAME_NOTE if is_automatic(case.settings) else ""
    detail = sentences(
        _memory(case, next(iter(case.gains([found.unbatched])), None)), finding.detail, note
    )
    return replace(finding, figures=finding.figures | figures, detail=detail)


def _memory(case: Case, gain: Gain | None) -> str:
    ours, theirs = case.start.summary.gpu_bytes, gain.after.summary.gpu_bytes if gain else None
    if ours is None:
        return ""
    return f"With batches it uses {size(ours)} of GPU memory" + (
        f", against {size(theirs)} without." if theirs else "."
    )


def _judge_wait(found: Batching, case: Case, wait: str) -> Finding:
    is_paced = not never_fills(case.start)
    gain = next(iter(case.gains([found.unbatched], LATENCY if is_paced else None)), None)
    if gain is None:
        evidence = "OpenVINO holds each request back until its batch is full."
        return case.finding(PROBLEM, wait, evidence, cure(case.settings), cost=1.0)
    evidence = f"Without batches it is {gain.effect}."
    saved_ms = needed(gain.comparison.latency.a_value, "the latency") * gain.loss
    if is_paced and (not gain.is_faster or saved_ms < _FELT_MS):
        note = case.finding(NOTE, wait, evidence, "At this pace the batch costs little.", gain)
        return (
            note
            if gain.is_faster
            else case.open_question("Running without the batch", gain) or note
        )
    if not gain.is_advisable:
        return case.finding(
            PROBLEM, wait, evidence, f"{cure(case.settings)} {gain.price}", gain, cost=1.0
        )
    # Fresh processes confirm a fix at full speed, where a camera's wait does not show.
    return case.finding_with_fix(
        PROBLEM, wait, evidence, cure(case.settings), gain, REPAIR if is_paced else SPEED
    )


def _judge_full_batches(found: Batching, case: Case, batch: int) -> Finding:
    gain = case.gain(needed(found.unbatched, "the speed without the batch"))
    latency = case.gain(needed(found.unbatched, "the latency without the batch"), LATENCY)
    evidence = f"Without batches it is {gain.effect}."
    if gain.is_advisable:
        title = f"Automatic batches of {batch} cost {percent(gain.loss)} of the speed."
        return case.finding_with_fix(gain.status, title, evidence, cure(case.settings), gain, SPEED)
    with_ms, without_ms = latency.estimate.a_value, latency.estimate.b_value
    evidence += f" Batches change the latency from {duration(without_ms)} to {duration(with_ms)}."
    if gain.estimate.verdict == SLOWER and 1 / gain.speedup >= WORTH_A_PRICE:
        title = f"Automatic batches of {batch} make it {speed_change(1 / gain.speedup)}."
        action = f"Keep them for video files. With a camera, turn them off. {cure(case.settings)}"
        return case.finding(NOTE, title, evidence, action, gain)
    if (gain.estimate.low or 0) < 1 / WORTH_A_PRICE:
        return replace(
            case.skipped(UNCLEAR, f"Batches of {batch} may or may not help. {evidence}"),
            detail=gain.detail,
        )
    title = f"Automatic batches of {batch} add latency and memory, and no speed."
    fix = case.fix(TRADE, gain.after, **differences(gain.before.settings, gain.after.settings))
    return case.finding(
        WARNING, title, evidence, cure(case.settings), gain, fix=fix if gain.keeps_outputs else None
    )


CHECK = Check("auto-batch", Batching, measure, judge, compares=True)
