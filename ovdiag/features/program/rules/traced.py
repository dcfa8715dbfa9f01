"""What the rules for a traced program share."""

import math
from dataclasses import dataclass, field

from ovdiag.records.finding import NOTE, PROBLEM, WARNING
from ovdiag.records.machine import Machine
from ovdiag.records.program import BusyThread, Program, busy_helper
from ovdiag.records.run import Counters
from ovdiag.records.thresholds import PROBLEM_LOSS, WORTH_SAVING
from ovdiag.records.trace import SPARE_SHARE, Trace
from ovdiag.records.traced_model import TracedModel
from ovdiag.settings.changes import Changes, for_model
from ovdiag.settings.devices import device_kind

PRECISION = "INFERENCE_PRECISION_HINT"
_FULL_SHARE, _AS_LONG = 0.85, 0.7
# Passing tensors to a very small model takes about this long in any Python program.
_FELT_MS = 1.0
# The share is of all of them, and one stream keeps only one busy.
_MOST_VIDEO_ENGINES = 2


@dataclass(frozen=True)
class Traced:
    trace: Trace
    program: Program
    machine: Machine
    # Whether other programs took the cores that it wanted.
    is_disturbed: bool = False
    # The GPU's, in the steady time.
    counters: Counters = field(default_factory=Counters)

    @property
    def fills_the_video_engine(self) -> bool:
        return (self.counters.video_share or 0) >= _FULL_SHARE

    @property
    def takes_surfaces(self) -> bool:
        return any(model.takes_surfaces and model.calls for model in self.trace.models)

    @property
    def decoder_wait_share(self) -> float:
        """The time in which a call waits for its surface to be decoded. It looks like inference."""
        busy, video = self.counters.busy_share, self.counters.video_share
        if not self.takes_surfaces or busy is None or video is None:
            return 0.0
        # Submitting also leaves the GPU idle during a call, so the gap must fit the decoder's time.
        gap = (self.trace.inside_share or 0) - busy
        return min(video, gap) if gap >= _AS_LONG * video else 0.0

    @property
    def helper(self) -> BusyThread | None:
        """Another thread of its own, for which the calling threads wait."""
        if self.trace.waiting_share < SPARE_SHARE:
            return None
        inferring = {*self.trace.calling_threads, *(self.trace.openvino_threads or ())}
        return busy_helper(self.program, inferring, self.trace.inside_share or 0)

    @property
    def fills_the_cpu(self) -> bool:
        threads = self.program.threads or ()
        cores = self.program.allowed_cores or math.inf
        return sum(thread.cores for thread in threads) >= _FULL_SHARE * cores

    @property
    def other_threads(self) -> list[BusyThread]:
        """Those of its own that neither call OpenVINO nor work for it, such as a decoder's."""
        trace, threads = self.trace, self.program.threads or ()
        callers = trace.calling_threads
        if trace.openvino_threads is None:
            inferring = {thread.pid for thread in threads if thread.id in callers}
            return [thread for thread in threads if inferring and thread.pid not in inferring]
        return [t for t in threads if callers and t.id not in {*callers, *trace.openvino_threads}]

    @property
    def may_wait_for_itself(self) -> bool:
        """Whether its other threads work about as long as it waits."""
        waiting, cores = self.trace.waiting_share, sum(t.cores for t in self.other_threads)
        return waiting >= SPARE_SHARE and cores >= _AS_LONG * waiting

    @property
    def may_wait_for_the_decoder(self) -> bool:
        """Whether the GPU's decoder works about as long as it waits, or has no counter to tell."""
        waiting, video = self.trace.waiting_share, self.counters.video_share
        is_as_long = video is None or _MOST_VIDEO_ENGINES * video >= _AS_LONG * waiting
        return bool(self.program.has_media_driver) and waiting >= SPARE_SHARE and is_as_long

    @property
    def is_paced(self) -> bool:
        """Whether it waits for something other than its own work, such as a camera."""
        is_working = (
            self.helper
            or self.fills_the_cpu
            or self.fills_the_video_engine
            or self.may_wait_for_itself
            or self.may_wait_for_the_decoder
            or self.trace.is_held_by_callbacks
            # Between two tokens it waits for its own work, such as GenAI's sampler.
            or (self.trace.generation and (self.trace.generation.idle_share or 0) < SPARE_SHARE)
        )
        # On a crowded box it also sleeps while its own threads, such as a decoder's, lack a core.
        least = max(SPARE_SHARE, (self.trace.work_share or 0) if self.is_disturbed else 0)
        is_known = self.trace.work_share is not None and self.is_felt(self.trace.waiting_share)
        return is_known and self.trace.waiting_share >= least and not is_working

    @property
    def own_share(self) -> float:
        """The share of the time in its own code. If it waits for its own threads, that counts."""
        trace = self.trace
        share = trace.outside_share if self.helper or self.fills_the_cpu else trace.work_share
        return max(0.0, (share or 0.0) - (trace.fallback_share or 0.0))

    def for_model(self, model: TracedModel, changes: Changes) -> dict[str, str]:
        """Limits the changes to this model, if the program has others."""
        names = {each.name for each in self.trace.working_models}
        return for_model(model.name if len(names) > 1 else "", changes)

    def is_felt(self, share: float) -> bool:
        """Says whether this share of the time is more than any program takes around a call."""
        main = self.trace.main_model
        return not main or 1000 * share / (self.trace.fps or main.fps or 1) >= _FELT_MS

    def status_of_loss(self, share: float) -> str:
        """Returns the status for a loss. A program with speed to spare loses no frames by it."""
        if share < WORTH_SAVING:
            return NOTE
        return PROBLEM if share >= PROBLEM_LOSS and not self.is_paced else WARNING


def is_on_cpu(model: TracedModel) -> bool:
    """A name in brackets stands in for another device, and counts as that name here."""
    return {device_kind(name.strip("()")) for name in model.device.split()} <= {"CPU"}


def usual_precision(model: TracedModel, machine: Machine) -> str | None:
    """Returns the one that its device takes unasked."""
    device = machine.device(model.device)
    return device.properties.get(PRECISION) if device else None
