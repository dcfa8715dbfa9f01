"""What happens before each call of the main model, and how long each stage takes."""

import base64
import statistics
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ovdiag.engine.loops import Window, now
from ovdiag.engine.pyav import pyav
from ovdiag.engine.readback import execution_devices
from ovdiag.engine.video.preparing import Decoded
from ovdiag.engine.video.source import Source
from ovdiag.engine.video.streams import LiveSource
from ovdiag.engine.video.supply import Supply, ThreadedSupply
from ovdiag.engine.workload import Workload
from ovdiag.records.video import FurtherModel, Picture, Pipeline, Stages
from ovdiag.settings import SURFACE
from ovdiag.settings.sources import OVERLAPPED

_PREVIEW_PX = (160, 90)
# Long enough to use up the frames that a decoder's threads had ready.
_DRAIN_S = 0.15
# Stages take turns, so that a passing disturbance cannot decide which is the slowest.
_ALONE_ROUNDS = 3
# A key frame costs several others, so decoding needs the longest turn.
_DECODE_ALONE_S, _STAGE_ALONE_S = 0.15, 0.05
_LEAST_CALLS = 2


class FramePipeline:
    def __init__(self, main: Workload, further: list[Workload], source: Source | None) -> None:
        self.further, self._main, self._source = further, main, source
        self._is_live = isinstance(source, LiveSource)
        self._threaded = bool(source) and (self._is_live or main.settings.decode == OVERLAPPED)
        self._supply: Supply | None = None
        self._frame = Decoded(None)
        self._spent_s = defaultdict[str, float](float)
        self._further_ms = [0.0] * len(further)
        self._counts = (0, 0.0, 0)
        # A preview of a surface would be a picture that comes back to the CPU.
        has_pixels = source and main.feed.name != SURFACE
        self._previewer = pyav().video.reformatter.VideoReformatter() if has_pixels else None
        own_notes = main.effective().notes
        self._further_notes = [
            f"Other model {number}: {note}"
            for number, workload in enumerate(further, 1)
            for note in workload.effective().notes
            if note not in own_notes
        ]
        main.call_before_each_frame(self._produce)
        for workload in further if source else ():
            workload.call_before_each_frame(partial(self._prepare_further, workload))
        self.rewind()

    @property
    def notes(self) -> list[str]:
        of_source = (self._source.damage, self._source.remark) if self._source else ()
        return [*filter(None, of_source), *self._further_notes]

    def rewind(self) -> None:
        if self._source and not (self._is_live and self._supply):
            if self._supply:
                self._supply.close()
            self._supply = (ThreadedSupply if self._threaded else Supply)(self._source)

    def begin(self) -> None:
        """Call it with the loop's queue full. What follows is counted."""
        if self._threaded:
            self._main.loop.advance(_DRAIN_S)
        self._restart_count()

    def rest(self) -> None:
        for workload in self.further:
            workload.loop.rest()

    def close(self) -> None:
        if self._supply and self._source:
            self._supply.close()
            self._source.close()

    def _restart_count(self) -> None:
        self._spent_s.clear()
        self._further_ms = [0.0] * len(self.further)
        loop = self._main.loop
        loop.idle_s, loop.missed_calls = 0.0, loop.missed_calls % 1
        if self._source and self._supply:
            self._counts = (self._supply.dropped, self._source.decode_s, self._source.decoded)

    def account_for(self, window: Window) -> Pipeline:
        """The window's means. Where stages overlap, each is the time that it held the loop up."""
        main, spent_s = self._main, self._spent_s
        frames = len(window.parts_ms) * main.batch
        dropped = int(main.loop.missed_calls) * main.batch if main.settings.rate else None
        stages = self._call_stages(window, sum(spent_s.values()) + main.loop.idle_s)
        stages = replace(stages, **{name: 1000 * s / frames for name, s in spent_s.items()})
        if self._is_live and self._supply:
            # The loop's wait was for the camera, not for the decoder.
            dropped = self._supply.dropped - self._counts[0]
            stages = replace(stages, decode_ms=self._decoder_ms(*self._counts[1:]))
        also = tuple(
            FurtherModel(execution_devices(workload.compiled), total_ms / frames)
            for workload, total_ms in zip(self.further, self._further_ms, strict=True)
        )
        self._restart_count()
        footage = self._source.footage if self._source else None
        return Pipeline(footage, stages, dropped_frames=dropped, also=also)

    def time_alone(self) -> Stages:
        # Under automatic batching, emptying the queue takes seconds, and a round holds many frames.
        count = 1 if self._main.auto_batch else _ALONE_ROUNDS
        if count > 1 or self._frame.picture is None:
            self._main.loop.fill()
        self._main.loop.rest()
        self.rest()
        rounds = [self._each_alone().measured for _ in range(count)]
        names = {name for times in rounds for name in times}
        return Stages(**{n: statistics.median(r[n] for r in rounds if n in r) for n in names})

    def _each_alone(self) -> Stages:
        main, loop = self._main, self._main.loop
        times: dict[str, float | None] = {}
        if self._supply:
            picture = self._frame.picture
            times["decode_ms"] = self._decode_alone_ms(self._supply)
            times["prepare_ms"] = _mean_ms(lambda: main.prepare(Decoded(picture), 0, 0))
        if self.further:
            # Their queues are filled first.
            self._run_further()
            times["also_ms"] = _mean_ms(self._run_further)
            self.rest()
        period_s, loop.period_s, loop.before_frame = loop.period_s, 0.0, None
        loop.advance(0)
        window = loop.advance(_STAGE_ALONE_S, _LEAST_CALLS)
        loop.rest()
        loop.period_s, loop.before_frame = period_s, self._produce
        return replace(self._call_stages(window, 0.0), **times)

    def preview(self) -> Picture | None:
        frame = self._frame.picture
        if frame is None or self._previewer is None:
            return None
        scale = min(_PREVIEW_PX[0] / frame.width, _PREVIEW_PX[1] / frame.height)
        width, height = (
            max(2, round(side * scale / 2) * 2) for side in (frame.width, frame.height)
        )
        small = self._previewer.reformat(
            frame, width, height, "rgb24", interpolation="POINT", threads=1
        )
        return Picture(width, height, base64.b64encode(small.to_ndarray().tobytes()).decode())

    def _produce(self, slot: int) -> None:
        spent_s = self._spent_s
        for place in range(self._main.batch):
            begun = now()
            if self._supply:
                self._frame = Decoded(self._supply.next())
                decoded = now()
                self._main.prepare(self._frame, slot, place)
                spent_s["decode_ms"] += decoded - begun
                begun = now()
                spent_s["prepare_ms"] += begun - decoded
            if self.further:
                self._run_further()
                spent_s["also_ms"] += now() - begun

    def _prepare_further(self, workload: Workload, slot: int) -> None:
        workload.prepare(self._frame, slot, 0)

    def _run_further(self) -> None:
        for index, workload in enumerate(self.further):
            self._further_ms[index] += float(workload.loop.advance(0, 1, 1).latencies_ms[0])

    def _call_stages(self, window: Window, elsewhere_s: float) -> Stages:
        frames = len(window.parts_ms) * self._main.batch
        feed_ms, infer_ms, readout_ms = (window.parts_ms.sum(axis=0) / frames).tolist()
        if self._main.settings.mode == "async":
            rest_ms = 1000 * (window.span_s - elsewhere_s) / frames
            infer_ms = max(0.0, rest_ms - feed_ms - readout_ms)
        return Stages(feed_ms=feed_ms, infer_ms=infer_ms, readout_ms=readout_ms)

    def _decoder_ms(self, earlier_s: float, earlier_frames: int) -> float | None:
        assert self._source
        frames = self._source.decoded - earlier_frames
        return 1000 * (self._source.decode_s - earlier_s) / frames if frames else None

    def _decode_alone_ms(self, supply: Supply) -> float | None:
        assert self._source
        _mean_ms(supply.next, _DRAIN_S)
        earlier = (self._source.decode_s, self._source.decoded)
        mean_ms = _mean_ms(supply.next, _DECODE_ALONE_S)
        return self._decoder_ms(*earlier) if self._is_live else mean_ms


def _mean_ms(action: Callable[[], object], least_s: float = _STAGE_ALONE_S) -> float:
    begun, calls = now(), 0
    while calls < _LEAST_CALLS or now() - begun < least_s:
        action()
        calls += 1
    return 1000 * (now() - begun) / calls
