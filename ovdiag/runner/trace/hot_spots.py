"""Divides a program's time outside OpenVINO among its lines or functions.

Samples tell how that time is divided. The times of the calls tell how long it is.
"""

from collections.abc import Collection
from dataclasses import replace

from ovdiag.records.trace import CALL, HotSpot, Trace
from ovdiag.records.traced_model import ONNX_RUNTIME, OPENCV
from ovdiag.runner.trace.ledger import Ledger
from ovdiag.runner.trace.native_code import NativeCode
from ovdiag.runner.trace.python_lines import HotLine, PythonLines
from ovdiag.system.perf import SAMPLE_NS

LEAST_SAMPLES = 20
_LEAST_SHARE, _MOST_HOT_SPOTS = 0.01, 8
# With fewer, chance alone could open a gap of a tenth between the samples and the calls' times.
_SAMPLES_FOR_A_GAP = 200
_WITH_INFERENCE = "These lines include the time of the inference itself."


def as_spots(lines: list[HotLine], share: float, order: list[int]) -> tuple[HotSpot, ...]:
    """Divides a share of the time among the lines."""
    total = sum(line.samples for line in lines)
    spots = (
        HotSpot(where, share * n / total, None if before is None else order.index(before))
        for where, n, before in sorted(lines, key=lambda line: -line.samples)[:_MOST_HOT_SPOTS]
    )
    kept = tuple(spot for spot in spots if spot.share >= _LEAST_SHARE)
    return kept if total >= LEAST_SAMPLES else ()


def with_fallback(trace: Trace, ledger: Ledger, native: NativeCode) -> Trace:
    """Adds the time in which the calling threads run a framework's own layers."""
    steady, apis = ledger.steady, {model.api for model in trace.models} & {ONNX_RUNTIME, OPENCV}
    if not (steady and steady.busy_ns and apis and trace.work_share):
        return trace
    samples = sum(native.samples_in(api or "", ledger.calling_threads) for api in apis)
    return replace(
        trace, fallback_share=trace.work_share * min(1, samples * SAMPLE_NS / steady.busy_ns)
    )


def with_python_lines(trace: Trace, ledger: Ledger, lines: PythonLines) -> Trace:
    hot, steady, places = lines.hot_lines(ledger.call_lines), ledger.steady, lines.places()
    # The line that infers for longest is that of the busiest model.
    busiest = [replace(m, called_at=m.called_at or places.get(CALL, "")) for m in trace.models[:1]]
    steps = tuple(replace(s, where=s.where or places.get(s.kind, "")) for s in trace.steps)
    trace = replace(trace, models=(*busiest, *trace.models[1:]), steps=steps)
    if trace.inside_share is None or steady is None or not lines.stacks:
        return replace(trace, hot_spots_note=lines.error)
    share, note = trace.outside_share if lines.threads else trace.work_share or 0, ""
    if trace.is_held_by_callbacks:
        share = trace.callback_share or 0
    elif not (lines.calling_threads or ledger.places.python_pids or steady.async_calls):
        share, note = 1.0, _WITH_INFERENCE
    elif lines.threads and len(ledger.calling_threads) == 1:
        # A binding's copying and a framework's own layers are outside too, but in no line.
        share = min(share, sum(line.samples for line in hot) / lines.stacks.total())
        if ledger.places.python_pids and lines.stacks.total() >= _SAMPLES_FOR_A_GAP:
            trace = replace(trace, binding_share=trace.outside_share - share)
    return replace(trace, hot_spots=as_spots(hot, share, ledger.by_work), hot_spots_note=note)


def with_native_functions(
    trace: Trace, ledger: Ledger, native: NativeCode, helpers: Collection[int]
) -> Trace:
    """`helpers` are the threads that hold the calls up, if those are not the calling ones."""
    steady = ledger.steady
    if trace.inside_share is None or steady is None:
        return trace
    if trace.is_held_by_callbacks and steady.callback_thread:
        hot, share = native.hot_functions([steady.callback_thread]), trace.callback_cpu_share or 0
    elif helpers:
        hot, share = native.hot_functions(helpers), trace.outside_share
    else:
        hot = native.hot_functions(ledger.calling_threads)
        # Time in the kernel is not sampled, and belongs to no function.
        sampled_ns = SAMPLE_NS * sum(line.samples for line in hot)
        share = (trace.work_share or 0) * min(1, sampled_ns / max(1, steady.busy_ns))
    return replace(trace, hot_spots=as_spots(hot, share, ledger.by_work))
