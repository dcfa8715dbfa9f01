import itertools

import numpy as np
import pytest

from ovdiag.records.histogram import LOG_BIN_WIDTH
from ovdiag.records.protocol import Bucket
from ovdiag.records.timeline import MOST_SAMPLES, thinned
from ovdiag.runner.recorder import Recorder
from ovdiag.settings import Settings


def bucket(latencies_ms, phase="steady", batch=1):
    bins, counts = np.unique(np.floor(np.log(latencies_ms) / LOG_BIN_WIDTH), return_counts=True)
    return Bucket(
        phase=phase,
        span_s=0.25,
        cpu_s=0.5,
        calls=len(latencies_ms),
        frames=len(latencies_ms) * batch,
        p50_ms=float(np.median(latencies_ms)),
        max_ms=float(max(latencies_ms)),
        part_sums_ms=(0, sum(latencies_ms), 0),
        bins=bins.astype(int).tolist(),
        counts=counts.tolist(),
    )


def recorded(buckets):
    recorder = Recorder(Settings(), "", itertools.count(0, 0.25).__next__)
    for each in buckets:
        recorder.on_event(each, 2**20)
    return recorder.snapshot()


def test_percentiles_cover_the_whole_run_within_one_percent():
    latencies = np.random.default_rng(0).lognormal(1, 1, 50_000)
    found = recorded(bucket(part) for part in np.split(latencies, 100)).summary.latency_ms
    expected = np.percentile(latencies, [50, 90, 99, 100])
    assert [found.p50, found.p90, found.p99, found.max] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("calls", "shown"), [(63, 1), (64, 2), (661, 2), (662, 3)])
def test_tails_are_withheld_until_there_are_enough_calls(calls, shown):
    latency = recorded([bucket([2.0] * calls)]).summary.latency_ms
    assert [value is not None for value in (latency.p50, latency.p90, latency.p99)] == [
        index < shown for index in range(3)
    ]


def test_only_steady_state_makes_the_figures_and_fps_counts_the_batch():
    summary = recorded(
        [bucket([900.0], "first"), bucket([50.0], "warm-up"), bucket([10.0] * 5, batch=4)]
    ).summary
    assert (summary.fps, summary.iterations, summary.latency_ms.max) == (80, 5, 10)
    assert (summary.first_inference_ms, summary.cpu_cores) == (900, 2)


def test_a_long_run_stays_small_and_keeps_its_spike_and_frames():
    usual, spike = bucket([1.0, 1.0]), bucket([1.0, 500.0])
    run = recorded(spike if index == 77 else usual for index in range(30_000))
    assert len(run.samples) <= MOST_SAMPLES
    assert sum(sample.frames for sample in run.samples) == 60_000
    (spiked,) = [sample for sample in run.samples if sample.max_ms == 500]
    assert spiked.t_s - spiked.span_s <= 19.5 <= spiked.t_s


def test_many_stretches_are_thinned_together_and_keep_spikes_and_frames():
    run = recorded(bucket([1.0, 500.0 if index == 77 else 1.0]) for index in range(1000))
    runs = thinned([run] * 24, 3000)
    assert sum(len(each.samples) for each in runs) <= 3000
    assert {max(sample.max_ms for sample in each.samples) for each in runs} == {500}
    assert {sum(sample.frames for sample in each.samples) for each in runs} == {2000}
