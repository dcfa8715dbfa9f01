"""Times a model in turn with tests of what its device can do."""

import statistics
import threading
from contextlib import closing
from dataclasses import dataclass

from ovdiag.measuring.alternation import COMPLETIONS_PER_REQUEST, SLICE_S
from ovdiag.measuring.lab import NotApplicableError
from ovdiag.records.headroom import INT8, Work
from ovdiag.records.protocol import CountWork, LoadPeakTests, TimePeak
from ovdiag.records.run import Run
from ovdiag.runner import child
from ovdiag.runner.catalog import model_path
from ovdiag.runner.session import FIRST_CALL_HANG_S, Session

ROUNDS = 3


@dataclass(frozen=True)
class Race:
    work: Work
    precision: str | None
    calls_per_s: float
    peak_gflops: float
    peak_bytes_per_s: float


def why_no_peak(run: Run) -> str | None:
    if run.model and run.model.is_blob:
        return "A blob does not show its layers, so its arithmetic cannot be counted."
    if len(run.effective.devices) > 1:
        return "The model runs on several devices at once."
    if run.model and run.model.changes_shape:
        return "The input size changes from call to call, and so does the arithmetic."
    return None


def race_the_peak(session: Session, stop: threading.Event) -> Race:
    """Times the model against tests of the device. Those get an engine of their own."""
    session.make_ready()
    run, settings = session.snapshot(), session.settings
    if reason := why_no_peak(run):
        raise NotApplicableError(reason)
    effective = run.effective
    is_int8 = run.model and run.model.quantized and effective.has_int8
    precision = INT8 if is_int8 else effective.precision

    def calls_per_s() -> float:
        return session.time_slice(SLICE_S, COMPLETIONS_PER_REQUEST).fps / (effective.batch or 1)

    with closing(child.open_link(settings, stop)) as link:
        value_bytes = {INT8: 1, "f32": 4}.get(precision or "", 2)
        work = link.call(CountWork(settings, str(model_path(settings, stop)), value_bytes))
        if not work.gflop:
            raise NotApplicableError("The model has no convolution or product that can be counted.")
        device, gflops = effective.devices[0].strip("()"), work.gflop * calls_per_s()
        link.call(
            LoadPeakTests(device, precision, effective.precision, gflops, work.footprint_bytes)
        )
        rounds = [
            (link.call(TimePeak(SLICE_S), hang_timeout_s=lambda: FIRST_CALL_HANG_S), calls_per_s())
            for _ in range(ROUNDS)
        ]
    # A disturbance can only lower a peak. A peak that is too high only makes the claim weaker.
    return Race(
        work,
        precision,
        statistics.median(rate for _, rate in rounds),
        max(peak.gflops for peak, _ in rounds),
        max(peak.bytes_per_s for peak, _ in rounds),
    )
