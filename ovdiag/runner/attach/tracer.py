"""Traces a program that is already running, as far as the rights allow.

It never stops or signals the program. Root sees its calls through uprobes. Its own user sees only
samples of where it runs.
"""

import math
import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import psutil

from ovdiag.errors import CancelledError
from ovdiag.records.program import CONTAINER
from ovdiag.records.run import Run, Sample
from ovdiag.records.trace import ASYNC_CALL, CALL, Trace
from ovdiag.records.traced_model import TracedModel
from ovdiag.runner.attach.uprobes import Uprobes, why_no_uprobes
from ovdiag.runner.attach.weights import mapped_models, reachable_file
from ovdiag.runner.trace.hot_spots import LEAST_SAMPLES, as_spots
from ovdiag.runner.trace.models import UNKNOWN
from ovdiag.runner.trace.native_code import IN_OPENVINO
from ovdiag.runner.trace.python_stacks import kind_of
from ovdiag.runner.trace.ring import Batch
from ovdiag.runner.trace.tracer import Samples, Tracer, fills_the_box
from ovdiag.runner.watcher import READING_S, Watcher
from ovdiag.system import programs
from ovdiag.system.perf import SAMPLE_NS

_COUNTS = (
    "compiles", "releases", "requests", "calls", "async_calls", "failed_calls", "most_in_flight",
    "threads",
)  # fmt: skip
# A few short threads are a program's housekeeping. One for each frame may make its calls.
_MOST_NEW_THREADS_PER_S = 0.5
_POLL_S, _LEAST_POLL_S, _MOST_FILLED = 0.25, 0.02, 0.4
_SHORT_THREADS = "It keeps starting threads, and calls on a new thread cannot be counted."
_NO_ENDS = "The end of its async calls cannot be seen, so their latency is not known."
_TAKES_TEXT = "It works on text or speech. To get its tokens a second, start it under ovdiag."
_NOT_TOLD_APART = "Its models cannot be told apart. To get its fps, start it under ovdiag."


def _why_no_frames(trace: Trace) -> str:
    if not trace.models:
        return ""
    most_called = max(trace.models, key=lambda model: model.fps or 0)
    if most_called.name == UNKNOWN:
        # These may be the calls of several models, counted as one.
        return _NOT_TOLD_APART
    return _TAKES_TEXT if most_called.takes_text else ""


def unseen_model(path: str) -> TracedModel:
    """Returns a model of which only the file is known."""
    return TracedModel(path, "", **dict.fromkeys(_COUNTS))  # type: ignore[arg-type]


class AttachedTracer(Tracer):
    _watcher: Watcher

    def __init__(self, pid: int) -> None:
        super().__init__()
        self._watcher = Watcher(pid, enrich=self._with_calls)
        self._watcher.on_reading = self._poll
        self._unseen, self._poll_s = why_no_uprobes(), _POLL_S
        self._uprobes = Uprobes(self.ledger.places, not self._unseen)
        # The processes that have OpenVINO loaded, and the one that has each model's file mapped.
        self._pids: list[int] = []
        self._files: dict[str, int] = {}

    def follow(
        self, seconds: float | None, stop: threading.Event, on_sample: Callable[[], None]
    ) -> None:
        """Goes on until the time is up, the program ends or `stop` is set."""
        with ExitStack() as steps, suppress(CancelledError):
            steps.callback(self._uprobes.close)
            steps.callback(self._take, is_last=True)
            steps.callback(self._lines.finish)
            self.ledger.begun_ns = time.monotonic_ns()
            self._look_for_processes()
            self._poll()
            self._watcher.run(seconds, stop, on_sample)

    def _look_for_processes(self) -> None:
        for process in self._watcher.family if psutil.LINUX else ():
            if process.pid not in self._pids and programs.has_openvino(process):
                self._pids.append(process.pid)
                self._files |= dict.fromkeys(mapped_models(process.pid), process.pid)
                with suppress(psutil.Error):
                    self._notice_python(process)

    def _notice_python(self, process: psutil.Process) -> None:
        if programs.is_python(process.name()):
            self._python_pids.add(process.pid)
        # A diagnosis runs this Python, so it must be no other user's, and in no container.
        is_own = process.uids().real == os.geteuid()
        if is_own and programs.identify(process).runs_as != CONTAINER:
            self.python = self.python or programs.python_of(process)

    def _poll(self) -> None:
        self._uprobes.poll(self._pids)
        events = self._uprobes.samplers.open.values()
        self._is_sampled |= bool(events)
        if any(each.filled > _MOST_FILLED for each in events):
            self._poll_s = max(_LEAST_POLL_S, self._poll_s * 0.75)

    def _fetch(self, is_last: bool) -> tuple[Batch, Samples]:
        self.dropped_events = self._uprobes.lost
        return self._uprobes.take()

    def _is_ours(self, pid: int) -> bool:
        return pid in self._pids

    def _with_calls(self, sample: Sample) -> Sample:
        self._look_for_processes()
        sample = super()._with_calls(sample)
        # The kernel's buffers are read at every reading of the memory.
        every_s = self._poll_s if fills_the_box(sample) else min(self._poll_s, READING_S)
        self._watcher.readings = math.ceil(self._watcher.sample_s / every_s)
        return sample

    def _sample_lines(self) -> None:
        if self._uprobes.is_on:
            super()._sample_lines()
        elif self._python_pids and self._lines.is_idle:
            threads = self.run().program.threads  # type: ignore[union-attr]
            if busy := [each.pid for each in threads or () if each.pid in self._python_pids]:
                # No thread has this id, so those count that py-spy sees in a call.
                self._lines.sample(busy[0], {0})

    def run(self) -> Run:
        return self._watcher.snapshot()

    def trace(self) -> Trace:
        trace, uprobes = replace(super().trace(), is_attached=True), self._uprobes
        most = max(2, _MOST_NEW_THREADS_PER_S * self.run().duration_s)
        if uprobes.started_threads > most and (uprobes.ended_callers > 2 or not trace.main_model):
            return self._from_samples(trace, _SHORT_THREADS)
        if not uprobes.is_on:
            return self._from_samples(trace, uprobes.error or self._unseen)
        models = [
            replace(model, compiles=None, releases=None, requests=model.requests or None)
            for model in trace.models
        ]
        if len(models) == len(self._files) == 1:
            # Reshaping or preprocessing has changed its input.
            models = [replace(models[0], name=next(iter(self._files)))]
        unseen = _NO_ENDS if trace.main_model and trace.inside_share is None else ""
        if why := _why_no_frames(trace):
            trace, unseen = replace(trace, fps=None), why
            models = [replace(m, calls_per_frame=None, ms_per_frame=None) for m in models]
        return replace(trace, models=tuple(models) or self._mapped_models(), unseen=unseen)

    def _mapped_models(self) -> tuple[TracedModel, ...]:
        return tuple(map(unseen_model, self._files))

    def _from_samples(self, seen: Trace, why: str) -> Trace:
        """Returns what the samples alone tell: no frames, but where the time goes."""
        run, stacks = self.run(), self._lines.stacks
        trace = Trace(
            models=self._mapped_models(),
            library_cores=seen.library_cores,
            hot_spots_note=self._lines.error,
            is_attached=True,
            unseen=why,
        )
        if not self._python_pids:
            hot = [each for each in self._native.hot_functions(None) if each.where != IN_OPENVINO]
            cores = sum(each.samples for each in hot) * SAMPLE_NS / 1e9 / max(1, run.duration_s)
            return replace(trace, hot_spots=as_spots(hot, min(1.0, cores), []))
        if stacks.total() < LEAST_SAMPLES:
            return trace
        kinds = [(kind_of(stack), samples) for stack, samples in stacks.items()]
        inside = sum(n for kind, n in kinds if kind in (CALL, ASYNC_CALL)) / stacks.total()
        outside = sum(n for kind, n in kinds if not kind) / stacks.total()
        hot_spots = as_spots(self._lines.hot_lines({}), outside, [])
        trace = replace(trace, hot_spots=hot_spots, steady_s=run.duration_s)
        if any(kind == ASYNC_CALL for kind, _ in kinds):
            # Its calls go on while it runs its own lines.
            return trace
        return replace(trace, inside_share=inside, work_share=self._work_share(inside))

    def _work_share(self, inside_share: float) -> float | None:
        """On the CPU a thread runs during its blocking call. The rest of its running is its own."""
        program, ids = self.run().program, self._lines.calling_ids
        assert program
        own = [t.cores + (t.waiting_share or 0) for t in program.threads or () if t.id in ids]
        if len(own) != len(ids) or not own or program.gpu_open or program.npu_open:
            return None
        return min(1 - inside_share, max(0.0, sum(own) / len(own) - inside_share))

    def model_file(self, place: int, folder: Path) -> Path | None:
        name = self.trace().models[place].name
        if name not in self._files:
            return None
        program = self.run().program
        # The program may have ended, or let go of it. Only a container has other files there.
        is_here = program and program.runs_as != CONTAINER and Path(name).is_file()
        return reachable_file(self._files[name], name, folder) or (Path(name) if is_here else None)
