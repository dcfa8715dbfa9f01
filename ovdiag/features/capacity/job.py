"""Searches for the most cameras that hold, and then holds them for longer."""

import itertools
import math
import statistics
from contextlib import ExitStack, closing
from dataclasses import replace

from ovdiag.errors import FILE_CHANGED, BadInputError, OvdiagError
from ovdiag.features.capacity import rules as cameras
from ovdiag.features.capacity.snippet import cameras_program
from ovdiag.features.capacity.sources import Sources
from ovdiag.features.capacity.ways import Server, ways_for, with_gpu_decoding
from ovdiag.measuring.alternation import has_room_beside
from ovdiag.measuring.job import Job, Progress
from ovdiag.records.capacity import DISTURBING_CORES, MEMORY, Capacity, Step, Way
from ovdiag.records.finding import FAILED, Gap
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report
from ovdiag.records.run import Effective, Run
from ovdiag.runner.catalog import inspect_model
from ovdiag.settings import SURFACE, ZERO_COPY, Settings, further_settings, why_no_surfaces
from ovdiag.settings.sources import DEVICE, MOST_CAMERAS, SOFTWARE, VAAPI
from ovdiag.system import memory
from ovdiag.system.box.survey import has_video_engine, usable_cores
from ovdiag.system.load import busy_programs
from ovdiag.system.scratch import scratch_folder
from ovdiag.views.figures import count

_STEP_S, _FLAT_OUT_S, _FLAT_OUT_ROUNDS = 3.0, 0.7, 2
_LEAST_FRAMES, _LEAST_FLAT_OUT_CALLS = 6, 8
# A way with more latency must be this much faster to go first.
_WORTH_LATENCY = 1.05
# A run that drops less than this may have met a hiccup of the box, so it gets a second try.
_HICCUP_SHARE = 0.05
# Beyond this many times the top speed, a count needs no run to fail.
_HOPELESS_FACTOR = 3
_MOST_CONFIRMATIONS = 4
_MEMORY_SHARE = 0.8
# Until a camera's memory is measured: its decoder's frames and converted copies, for each pixel.
_GUESSED_BYTES_PER_PIXEL = 30


class CapacityJob(Job):
    def __init__(self, asked: Capacity, machine: Machine | None = None) -> None:
        super().__init__(machine)
        self._found = asked
        self._runs: tuple[Run, ...] = (Run(asked.settings, trial=True),)
        self._servers: list[Server] = []
        self._sources = Sources(asked)
        # The most cameras that fit in the memory that is free.
        self._most_fitting = MOST_CAMERAS

    def _known(self) -> Report:
        return replace(self._empty, runs=self._runs, capacity=self._found)

    def _prepare(self) -> None:
        asked = self._found
        if asked.settings.rate not in (None, asked.fps):
            raise BadInputError("Each camera's rate is its fps. Leave out the rate setting.")
        if asked.camera_fps and not asked.sources:
            raise BadInputError("The camera's own rate is for decoding, so it needs a video.")
        if asked.camera_fps and asked.camera_fps < asked.fps:
            raise BadInputError(
                f"A camera that sends {asked.camera_fps:g} fps has too few frames to infer "
                f"{asked.fps:g} in a second."
            )
        settings = replace(asked.settings, rate=None, source=next(iter(asked.sources), None))
        self._found = replace(asked, settings=self._accepted(settings), usable_cores=usable_cores())

    def _measure(self) -> None:
        with ExitStack() as stack:
            if self._found.sources:
                self._tell(Progress("Opening the sources", done=0.0))
            self._sources.open(
                self._found.settings, stack.enter_context(scratch_folder()), self._cancel
            )
            own = self._found.settings
            if (own.feed == SURFACE or own.prepare == DEVICE) and self._sources.differ_in_size:
                raise BadInputError(
                    "The videos differ in size, and a model that resizes frames itself takes only "
                    "one. Leave out --feed surface and --prepare device."
                )
            rates = tuple(self._sources.rates.values())
            self._found = replace(
                self._found,
                gaps=tuple(self._sources.gaps),
                footage=next(iter(self._sources.footages), None),
                camera_fps=max(rates, default=None),
                source_fps=() if self._found.camera_fps else rates,
            )
            self._load_ways(stack)
            unmeasured = self._found
            self._count()
            cores, steps = self._found.disturbing_cores, self._found.steps
            if cores and steps and not steps[-1].is_disturbed:
                # The box has become quiet, so it may take more than it showed.
                self._found = replace(unmeasured, first_other_cores=cores)
                self._count()
            if self._found.disturbing_cores:
                self._found = replace(self._found, other_programs=", ".join(busy_programs()))
            self._conclude(finished=True)

    def _count(self) -> None:
        self._search(self._race_ways())
        self._try_fewer()
        self._confirm()

    def _load_ways(self, stack: ExitStack) -> None:
        own, ways = self._found.settings, []
        name, recording = self._sources.first or (None, None)
        own, footage = replace(own, source=name), self._found.footage
        asked = ways_for(own, self._found.fps, self._found.keeps_mode)
        for settings in with_gpu_decoding(asked, *self._what_the_gpu_decodes(own)):
            self._tell(Progress("Loading the model", done=0.05))
            self._make_room()
            self._servers.append(server := Server(settings, recording, self._cancel, self._guard))
            stack.enter_context(closing(server))
            try:
                ways.append(server.way(footage.decoder if footage else None))
            except OvdiagError as error:
                if not ways or error.failure == FILE_CHANGED:
                    self._runs = (replace(server.session.snapshot(), trial=True),)
                    raise
                ways.append(Way(settings, gap=Gap(FAILED, str(error))))
            if len(ways) == 1:
                self._runs = (server.load(),)
        self._found = replace(self._found, ways=tuple(ways))

    def _what_the_gpu_decodes(self, own: Settings) -> tuple[bool, bool]:
        """Returns whether to try it with a copy back, and with surfaces."""
        footages = self._sources.footages
        is_open = own.decoder == SOFTWARE and not self._found.keeps_decoder
        is_wanted = own.feed == ZERO_COPY or (is_open and own.feed == "copy")
        is_video = bool(footages) and not any(each.is_pictures for each in footages)
        if not (is_wanted and is_video and has_video_engine()):
            return False, False
        refusal = None
        if not why_no_surfaces(own):
            refusal = self._sources.why_not(replace(own, feed=SURFACE), self._cancel)
            if refusal is None:
                return is_open, True
        copying = replace(own, feed="copy", decoder=VAAPI)
        no_copy = self._sources.why_not(copying, self._cancel) if is_open else None
        self._found = replace(self._found, decoder_refusal=refusal or no_copy or "")
        return is_open and not no_copy, False

    def _make_room(self, wanted: Server | None = None) -> None:
        for server in self._servers:
            if server is not wanted and not has_room_beside(server.session):
                server.session.close()

    def _race_ways(self) -> list[int]:
        """Times each with frames as fast as it takes them. Returns their places, best first."""
        self._tell(Progress("Finding the best way to serve the cameras", done=0.1))
        ways = {place: way for place, way in enumerate(self._found.ways) if not way.gap}
        call_s = (self._runs[0].summary.first_inference_ms or 0) / 1000
        seconds = max(_FLAT_OUT_S, _LEAST_FLAT_OUT_CALLS * min(call_s, 1.0))
        runs: dict[int, list[Step]] = {place: [] for place in ways}
        for number in range(_FLAT_OUT_ROUNDS):
            for place in sorted(ways, reverse=bool(number % 2)):
                runs[place].append(self._flat_out(place, seconds))
        timed = [
            replace(w, most_fps=statistics.fmean(run.fps for run in runs[i])) if i in runs else w
            for i, w in enumerate(self._found.ways)
        ]
        # How a way decodes adds no latency, so its rank is that of its requests.
        kinds = [(way.settings.hint, way.requests, way.auto_batch) for way in timed]
        order = sorted(
            ways, key=lambda i: -(timed[i].most_fps or 0) / _WORTH_LATENCY ** kinds.index(kinds[i])
        )
        self._found = replace(self._found, ways=tuple(timed), best_way=order[0])
        alone = [
            self._servers[place].serve([None], (), None, 2 * seconds)
            for place in [each for each in order if not timed[each].decoder][:2]
            if self._found.sources
        ]
        every = [*alone, *itertools.chain(*runs.values())]
        # A single short run also shows the box's own housekeeping.
        other_cores = statistics.fmean(run.other_cores or 0 for run in every)
        if other_cores >= DISTURBING_CORES:
            self._found = replace(self._found, race_other_cores=other_cores)
        elif alone and not any(run.is_disturbed or run.lacks_memory for run in alone):
            most = int(max(run.fps for run in alone) / self._found.fps)
            self._found = replace(self._found, most_without_decoding=most)
        return order

    def _flat_out(self, way: int, seconds: float) -> Step:
        # Enough to keep every core decoding.
        feeding = min(8, math.ceil(self._found.usable_cores or 1) + 1) if self._found.sources else 1
        self._make_room(self._servers[way])
        number = max(1, min(feeding, self._fitting(way)))
        sources, strides = self._sources.addresses(number, False), self._sources.strides(number)
        # An inferred frame takes several decoded ones, so fewer come in the same time.
        length_s = seconds * min(2, max(strides, default=1))
        return self._servers[way].serve(sources, strides, None, length_s)

    def _search(self, order: list[int]) -> None:
        for way in order:
            # Each of the others gets a turn if it could take one camera more.
            reach = (self._found.ways[way].most_fps or 0) / self._found.fps
            if way != order[0] and reach < (self._found.most_cameras or 0) + 1:
                continue
            self._use_only(way)
            if self._found.max_latency_ms and not self._found.most_cameras and self._fitting(way):
                # If one camera is too late, all counts are.
                self._try(1, way)
                if not self._found.most_cameras:
                    continue
            asked = self._found.cameras
            if (
                way == order[0]
                and asked
                and asked > (self._found.most_cameras or 0)
                and asked <= min(_HOPELESS_FACTOR * max(1, reach), self._fitting(way))
            ):
                self._try(asked, way)
            estimate = (
                min(max(1, int(reach)), MOST_CAMERAS)
                if way == order[0]
                else (self._found.most_cameras or 0) + 1
            )
            while number := cameras.next_count(self._found.steps, way, estimate):
                number = min(number, fitting := self._fitting(way))
                if number <= (self._found.most_cameras or 0):
                    self._most_fitting = fitting
                    break
                self._try(number, way)

    def _try_fewer(self) -> None:
        """Also runs half the count, to give the latency chart a third point."""
        most, way = self._found.most_cameras or 0, self._found.best_way or 0
        half = most // 2
        if half and all(step.cameras > half for step in self._found.steps):
            self._use_only(way)
            self._try(half, way)

    def _use_only(self, way: int) -> None:
        for place, server in enumerate(self._servers):
            if place != way:
                server.session.close()

    def _fitting(self, way: int) -> int:
        """Returns how many cameras the free memory has room for, by what those so far took."""
        found, session = self._found, self._servers[way].session
        pixels = max((each.width * each.height for each in self._sources.footages), default=0)
        if not pixels:
            return MOST_CAMERAS
        each_bytes: float = _GUESSED_BYTES_PER_PIXEL * pixels
        sized = (step for step in found.steps if step.rss_bytes)
        largest = max(sized, key=lambda step: step.cameras, default=None)
        if largest and (measured := found.bytes_per_camera(largest)) is not None:
            # The first cameras reuse what the engine has freed, and so look small.
            each_bytes = max(each_bytes / min(4, largest.cameras), measured)
            each_bytes *= 1 + 1 / largest.cameras
        room_bytes = _MEMORY_SHARE * memory.free_bytes() - (found.ways[way].idle_bytes or 0)
        room_bytes += session.rss_bytes() if session.pid else 0
        return max(0, min(MOST_CAMERAS, int(room_bytes / each_bytes)))

    def _try(self, number: int, way: int) -> None:
        seconds = max(min(_STEP_S, self._found.confirm_s), _LEAST_FRAMES / self._found.fps)
        asked, most = self._found.cameras, self._found.most_cameras or 0
        answer = f"{count(asked, 'camera')} held. " if asked and asked <= most else ""
        self._tell(
            Progress(
                f"{answer}Trying {count(number, 'camera')}",
                done=min(0.65, 0.2 + 0.07 * len(self._found.steps)),
            )
        )
        step = self._step(number, way, seconds)
        if (
            not (step.holds or step.lacks_memory)
            and (step.dropped_share or 0) < _HICCUP_SHARE
            and not cameras.climbs(step, self._found.fps)
        ):
            self._step(number, way, seconds)

    def _step(self, number: int, way: int, seconds: float, is_confirmation: bool = False) -> Step:
        """Runs a number of cameras.

        It runs again if a camera stalled, since its load was missing.
        """
        while True:
            sources, strides = self._sources.addresses(number, True), self._sources.strides(number)
            step = self._servers[way].serve(sources, strides, self._found.fps, seconds)
            step = replace(self._sources.named_in(step), way=way, is_confirmation=is_confirmation)
            step = replace(step, holds=cameras.holds(step, self._found))
            self._found = replace(self._found, steps=(*self._found.steps, step))
            self._conclude()
            if not self._sources.replace_troubled(step):
                return step

    def _confirm(self) -> None:
        number, way = self._found.most_cameras or 0, self._found.best_way or 0
        self._use_only(way)
        for attempt in range(_MOST_CONFIRMATIONS):
            if number < 1:
                return
            seconds = max(
                self._found.confirm_s * (0.6 if attempt else 1), 2 * _LEAST_FRAMES / self._found.fps
            )
            self._tell(
                Progress(
                    f"Confirming {count(number, 'camera')} for {seconds:.0f} s",
                    done=0.7 + attempt / 10,
                )
            )
            step = self._step(number, way, seconds, is_confirmation=True)
            if not step.holds and self._found.limit is None and not attempt:
                # Nothing was full, so the box may have had a hiccup.
                step = self._step(number, way, seconds, is_confirmation=True)
            if step.holds:
                self._found = replace(self._found, is_confirmed=number == self._found.most_cameras)
                return
            # A count that held in a short run would be the answer, so it may not be passed over.
            lower = max(int(0.96 ** (attempt + 1) * number), self._found.most_cameras or 0)
            number = min(number - 1, lower)
        if number > (self._found.most_cameras or 0):
            self._try(number, way)

    def _conclude(self, finished: bool = False) -> None:
        found = self._found
        most, _ = cameras.bracket(found.steps, found.best_way or 0)
        way = next(
            (s.way for s in reversed(found.steps) if s.holds and s.cameras == most), found.best_way
        )
        found = replace(
            found, most_cameras=most if most or finished else None, best_way=way, finished=finished
        )
        failure = found.first_failure
        has_failed_next = failure and failure.cameras == most + 1
        is_memory = finished and self._most_fitting <= most < MOST_CAMERAS and not has_failed_next
        if found.footage and way is not None:
            found = replace(found, footage=replace(found.footage, decoder=found.ways[way].decoder))
        found = replace(found, limit=MEMORY if is_memory else cameras.limit_of(found))
        if finished:
            asked = found.cameras
            holds = None if asked is None or found.is_too_unsteady else asked <= most
            self._runs = self._runs_of(way or 0)
            found = replace(
                found, holds=holds, python=cameras_program(found, self._runs) if most else ""
            )
        self._found = found
        self._tell(Progress("", is_result=True))

    def _runs_of(self, way: int) -> tuple[Run, ...]:
        main = self._servers[way].loaded or self._runs[0]
        further = (
            Run(
                each,
                trial=True,
                model=inspect_model(each, self._cancel),
                effective=Effective(requests=main.effective.requests),
            )
            for each in further_settings(main.settings)
        )
        return (main, *further)
