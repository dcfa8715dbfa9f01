"""Is there a fixed cost per call?"""

from dataclasses import replace

from ovdiag.diagnosis.case import Case
from ovdiag.diagnosis.curves import fit_batch_curve
from ovdiag.records.comparison import THROUGHPUT
from ovdiag.records.finding import NOTE, OK, TRADE, Chart, Finding, Point
from ovdiag.wording.figures import change, duration


def judge(case: Case) -> list[Finding]:
    batches, times_ms = case.evidence.series["batches"], case.evidence.series["times_ms"]
    curve = fit_batch_curve(batches, times_ms)
    shape = f"is flat up to batch {curve.knee}" if curve.knee > 1 else "grows from the start"
    evidence = (
        f"From batch 1 to {batches[-1]:.0f}, a call's time {shape}: {duration(curve.fixed)} is "
        f"fixed, and each frame adds {duration(curve.per_frame)}."
    )
    gain = case.gain("best", THROUGHPUT)
    if gain and gain.is_advisable:
        size = gain.after.settings.batch
        finding = case.finding(
            gain.status_at_a_price if case.goal == THROUGHPUT else NOTE,
            f"A batch of {size} would raise throughput ({change(gain.speedup)}).",
            f"{evidence} Batch {size}: {gain.measured}. {gain.price}",
            "Batch frames if you have several at once and can afford the latency.",
            **case.advising(gain, TRADE),
        )
    elif gain and gain.is_faster:
        what = f"A batch of {gain.after.settings.batch}"
        finding = case.faster_but_different(what, gain, f"{evidence} {what}: {gain.measured}.")
    else:
        tried = f" Batch {gain.after.settings.batch}: {gain.measured}. {gain.price}" if gain else ""
        stopped = case.evidence.facts.get("stopped", "")
        title = "No other batch brings a clear gain."
        finding = case.finding(OK, title, f"{evidence}{tried} {stopped}".strip())
    figures = {"fixed_ms": curve.fixed, "per_frame_ms": curve.per_frame, "knee": curve.knee,
               "full_batch": curve.full}  # fmt: skip
    points = tuple(Point(ms / size, "", size) for size, ms in zip(batches, times_ms, strict=True))
    chart = Chart("Time for each frame against batch", "lines", "ms", points, "batch")
    return [replace(finding, figures=finding.figures | figures, charts=(chart,))]
