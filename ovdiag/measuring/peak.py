"""Times a model in turn with tests of what its device can do."""

import statistics
import threading
from contextlib import closing
from dataclasses import dataclass, replace

from ovdiag.measuring.alternation import COMPLETIONS_PER_REQUEST, SLICE_S
from ovdiag.measuring.evidence import needed
from ovdiag.measuring.lab import NotApplicableError
from ovdiag.records.headroom import INT8, Work
from ovdiag.records.protocol import CountWork, LoadPeakTests, Slice, TimePeak
from ovdiag.records.run import Run
from ovdiag.runner import child
from ovdiag.runner.catalog import model_path
from ovdiag.runner.session import FIRST_CALL_HANG_S, Session
from ovdiag.system import memory

ROUNDS = 3
# A test that reads more would strain a small box. A language model is far larger than any cache,
# so its test must be too, as far as there is room for building it.
_MOST_READ_BYTES, _MOST_FOR_LANGUAGE_BYTES, _SHARE_OF_FREE = 64 * 2**20, 256 * 2**20, 0.1


@dataclass(frozen=True)
class Race:
    work: Work
    precision: str | None
    calls_per_s: float
    peak_gflops: float
    peak_bytes_per_s: float
    latency_ms: float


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
    model = needed(run.model, "the model")
    # Dynamic quantization lets a language model with narrow weights compute in INT8.
    may_use_int8 = model.quantized or (model.language and model.has_narrow_weights)
    precision = INT8 if may_use_int8 and effective.has_int8 else effective.precision

    def timed() -> Slice:
        found = session.time_slice(SLICE_S, COMPLETIONS_PER_REQUEST)
        return replace(found, fps=found.fps / (effective.batch or 1))

    with closing(child.open_link(settings, stop)) as link:
        value_bytes = {INT8: 1, "f32": 4}.get(precision or "", 2)
        work = _work_of_text(run) or link.call(
            CountWork(settings, str(model_path(settings, stop)), value_bytes)
        )
        if not work.gflop:
            raise NotApplicableError("The model has no convolution or product that can be counted.")
        device, first = effective.devices[0].strip("()"), timed()
        gflops = work.gflop * (1000 / first.latency_ms if model.language else first.fps)
        room_bytes = min(_MOST_FOR_LANGUAGE_BYTES, int(_SHARE_OF_FREE * memory.free_bytes()))
        most_bytes = max(_MOST_READ_BYTES, room_bytes if model.language else 0)
        read_bytes = min(work.footprint_bytes, most_bytes)
        link.call(LoadPeakTests(device, precision, effective.precision, gflops, read_bytes))
        rounds = [
            (link.call(TimePeak(SLICE_S), hang_timeout_s=lambda: FIRST_CALL_HANG_S), timed())
            for _ in range(ROUNDS)
        ]
    # A disturbance can only lower a peak. A peak that is too high only makes the claim weaker.
    return Race(
        work,
        precision,
        statistics.median(own.fps for _, own in rounds),
        max(peak.gflops for peak, _ in rounds),
        max(peak.bytes_per_s for peak, _ in rounds),
        statistics.median(own.latency_ms for _, own in rounds),
    )


def _work_of_text(run: Run) -> Work | None:
    """Returns a language model's arithmetic for one prompt, and the weights that a token reads."""
    if not (run.model and (facts := run.model.language)):
        return None
    prompt_tokens = facts.lengths(run.settings.prompt_tokens, run.settings.new_tokens)[0]
    is_narrowed = run.model.weight_type == "f32" and run.effective.precision != "f32"
    token_bytes = facts.token_bytes // (2 if is_narrowed else 1)
    gflop = 2 * facts.body_weights * prompt_tokens / 1e9
    return Work(gflop, token_bytes, token_bytes, weight_bytes=token_bytes)
