"""Turns an engine's events into a Run."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ovdiag.errors import OvdiagError
from ovdiag.records.histogram import Histogram
from ovdiag.records.language import Generation
from ovdiag.records.protocol import (
    Bucket,
    Event,
    ModelRead,
    PhaseBegan,
    Previewed,
    PromptRead,
    TimedAlone,
    TookEffect,
)
from ovdiag.records.run import (
    FIRST,
    START,
    STEADY,
    WARM_UP,
    Counters,
    Effective,
    Latency,
    Run,
    Sample,
    Summary,
)
from ovdiag.records.timeline import Timeline, blend, blend_pipelines
from ovdiag.records.video import Picture, Pipeline
from ovdiag.settings import SURFACE, Settings
from ovdiag.system.load import Competition

# With fewer samples, the percentile's 95% interval has no upper end worth the name.
P90_LEAST_CALLS = 64
P99_LEAST_CALLS = 662


class Recorder:
    def __init__(self, settings: Settings, label: str, clock: Callable[[], float]) -> None:
        self._run = Run(settings, label)
        self._clock, self._started = clock, clock()
        self._timeline, self._histogram = Timeline(), Histogram()
        self._summary = Summary()
        self._frames = 0
        # In every phase.
        self.calls = 0
        self._seconds = self._counted_s = self._cpu_s = self._max_ms = 0.0
        self._part_sums_ms = [0.0, 0.0, 0.0]
        # The owner may replace this, to see a part of the run on its own.
        self.latest = Histogram()
        self.phase = START
        self.effective = Effective()
        self.slowest_ms = self.compile_ms = 0.0
        self.cache_fault: str | None = None
        self.digest: str | None = None
        # The latest reading, which goes into the next samples.
        self.competition = Competition()
        # It is no part of the Run, so that it reaches no file unasked.
        self.preview: Picture | None = None

    def on_event(
        self, event: Event, rss_bytes: int | None, counters: Counters | None = None
    ) -> None:
        match event:
            case ModelRead(model):
                self._run = replace(self._run, model=replace(model, digest=self.digest))
            case TookEffect(effective):
                self.effective = effective
            case Previewed(picture):
                self.preview = picture
            case TimedAlone(stages):
                self._add_sample(Sample(0, WARM_UP, rss_bytes=rss_bytes))
                pipeline = replace(self._run.pipeline or Pipeline(), alone=stages)
                self._run = replace(self._run, pipeline=pipeline)
            case PromptRead():
                self._add_prompt(event)
            case Bucket():
                self._add_bucket(event, rss_bytes, counters)
            case _ if self.phase not in (WARM_UP, STEADY):
                # No frames mark time yet, and memory is what moves.
                self._add_sample(Sample(0, self.phase, rss_bytes=rss_bytes))
        if isinstance(event, PhaseBegan):
            self.phase = event.phase
        self.note_peak(rss_bytes)

    def note(self, **figures: Any) -> None:
        self._summary = replace(self._summary, **figures)

    def note_peak(self, rss_bytes: int | None) -> None:
        if rss_bytes and rss_bytes > (self._summary.rss_peak_bytes or 0):
            self.note(rss_peak_bytes=rss_bytes)

    def fail(self, error: OvdiagError) -> None:
        log = error.detail or None
        self._run = replace(self._run, error=str(error), failure=error.failure, log=log)

    def snapshot(self) -> Run:
        summary, generation = self._steady_summary(), self._run.generation
        if generation:
            generation = replace(generation, tokens_per_s=summary.fps)
            summary = replace(summary, fps=None, feed_ms=None, readout_ms=None)
        return replace(
            self._run,
            generation=generation,
            effective=replace(self.effective, cache_fault=self.cache_fault),
            summary=summary,
            samples=tuple(self._timeline.samples),
        )

    def _add_sample(self, sample: Sample) -> None:
        t_s = self._clock() - self._started
        previous_s = self._timeline.samples[-1].t_s if self._timeline.samples else 0.0
        span_s = sample.span_s or t_s - previous_s
        self._timeline.add(replace(sample, t_s=round(t_s, 4), span_s=round(span_s, 7)))

    def _add_prompt(self, prompt: PromptRead) -> None:
        self.calls += 1
        self.slowest_ms = max(self.slowest_ms, prompt.took_ms)
        if prompt.phase == STEADY:
            known = self._run.generation or Generation()
            prompts, mean_ms = known.prompts + 1, known.first_token_ms or 0.0
            mean_ms += (prompt.took_ms - mean_ms) / prompts
            generation = Generation(prompt.prompt_tokens, mean_ms, None, prompt.new_tokens, prompts)
            self._run = replace(self._run, generation=generation)

    def _add_bucket(self, bucket: Bucket, rss_bytes: int | None, counters: Counters | None) -> None:
        if self.effective.feed == SURFACE and counters:
            bucket = replace(bucket, gpu_bytes=counters.resident_bytes)
        self._add_sample(
            Sample(
                t_s=0,
                phase=bucket.phase,
                frames=bucket.frames,
                p50_ms=round(bucket.p50_ms, 5),
                max_ms=round(bucket.max_ms, 5),
                rss_bytes=rss_bytes,
                gpu_bytes=bucket.gpu_bytes,
                span_s=bucket.span_s,
                cpu_cores=round(bucket.cpu_s / bucket.span_s, 3),
                counters=counters,
                other_cores=self.competition.other_cores,
                waiting_share=self.competition.waiting_share,
            )
        )
        self.calls += bucket.calls
        self.slowest_ms = max(self.slowest_ms, bucket.max_ms)
        if rss_bytes:
            self.note(rss_bytes=rss_bytes)
        self.note(gpu_bytes=bucket.gpu_bytes)
        if counters:
            self._counted_s += bucket.span_s
            share = bucket.span_s / self._counted_s
            self.note(counters=blend(self._summary.counters, counters, share))
        if bucket.phase == FIRST:
            self.note(first_inference_ms=bucket.max_ms)
        elif bucket.phase == STEADY:
            self._histogram.add(bucket.bins, bucket.counts)
            self.latest.add(bucket.bins, bucket.counts)
            self._frames += bucket.frames
            if bucket.pipeline:
                share = bucket.frames / self._frames
                pipeline = blend_pipelines(self._run.pipeline, bucket.pipeline, share)
                self._run = replace(self._run, pipeline=pipeline)
            self._seconds += bucket.span_s
            self._cpu_s += bucket.cpu_s
            self._max_ms = max(self._max_ms, bucket.max_ms)
            for part, milliseconds in enumerate(bucket.part_sums_ms):
                self._part_sums_ms[part] += milliseconds

    def _steady_summary(self) -> Summary:
        calls = self._histogram.total
        if not calls:
            return self._summary
        feed_ms, infer_ms, readout_ms = (total / calls for total in self._part_sums_ms)
        return replace(
            self._summary,
            iterations=calls,
            seconds=self._seconds,
            fps=self._frames / self._seconds,
            latency_ms=Latency(
                p50=self._percentile_ms(50, 1),
                p90=self._percentile_ms(90, P90_LEAST_CALLS),
                p99=self._percentile_ms(99, P99_LEAST_CALLS),
                max=self._max_ms,
            ),
            latency_counts=self._histogram.coarse(),
            feed_ms=feed_ms,
            infer_ms=infer_ms,
            readout_ms=readout_ms,
            cpu_cores=self._cpu_s / self._seconds,
        )

    def _percentile_ms(self, percent: float, least_calls: int) -> float | None:
        if self._histogram.total < least_calls:
            return None
        return min(self._histogram.percentile_ms(percent) or 0.0, self._max_ms)
