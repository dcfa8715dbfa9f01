"""Whether a count of cameras holds, which count to try next, and what gives out first."""

from collections.abc import Sequence

from ovdiag.records import capacity as limits
from ovdiag.records.capacity import MOST_DROPPED, Capacity, Step
from ovdiag.settings.devices import device_kind
from ovdiag.settings.sources import MOST_CAMERAS

# Latency climbs if it rises by this share of a frame's time, and by this share of itself.
_RISE_OF_PERIOD, _RISE_OF_LATENCY = 0.33, 0.25
# The rise is from the middle of a run's first third to the middle of its last.
_BETWEEN_THIRDS, _LONG_RUN_S = 2 / 3, 10
_FULL_SHARE, _WAITING_SHARE = 0.85, 0.7
# Below this rate, Python's share of a frame cannot be what limits.
_OWN_LOOP_FPS = 2000


def climbs(step: Step, fps: float) -> bool:
    allowed_s = _RISE_OF_PERIOD / fps
    if step.seconds >= _LONG_RUN_S:
        # Slow cameras take long to drop a frame. A backlog that grows at this rate would get there.
        allowed_s = min(allowed_s, MOST_DROPPED * _BETWEEN_THIRDS * step.seconds)
    least_ms = max(1000 * allowed_s, _RISE_OF_LATENCY * (step.latency_ms or 0))
    return (step.latency_rise_ms or 0) > least_ms


def keeps_up(step: Step, fps: float) -> bool:
    is_measured = step.dropped_share is not None and step.latency_ms is not None
    return is_measured and (step.dropped_share or 0) < MOST_DROPPED and not climbs(step, fps)


def holds(step: Step, asked: Capacity) -> bool:
    is_late = asked.max_latency_ms is not None and (step.latency_ms or 0) > asked.max_latency_ms
    return keeps_up(step, asked.fps) and not is_late


def bracket(steps: Sequence[Step], way: int) -> tuple[int, int]:
    """Returns the most cameras that held, and the fewest above that which did not with this way.

    A count's last run with a way is the one that stands. So a failed confirmation overrules.
    """
    latest = {(step.cameras, step.way): step for step in steps}.values()
    refuted = {
        way: min(
            (s.cameras for s in latest if s.way == way and s.is_confirmation and not s.holds),
            default=MOST_CAMERAS + 1,
        )
        for way in {step.way for step in latest}
    }
    low = max((s.cameras for s in latest if s.holds and s.cameras < refuted[s.way]), default=0)
    failed = (s.cameras for s in latest if not s.holds and s.way == way and s.cameras > low)
    return low, min(failed, default=MOST_CAMERAS + 1)


def next_count(steps: Sequence[Step], way: int, estimate: int) -> int | None:
    """Goes out from the estimate in growing strides, and then halves what is left."""
    low, high = bracket(steps, way)
    if high - low <= 1:
        return None
    if low < estimate < high:
        return estimate
    stride = max(1, estimate // 16, low - estimate, estimate - high)
    if low >= estimate:
        return min(low + stride, (low + high + 1) // 2 if high <= MOST_CAMERAS else MOST_CAMERAS)
    return max(high - stride, (low + high) // 2)


def limit_of(capacity: Capacity) -> str | None:
    """Returns None where nothing was full, or no count failed."""
    step = capacity.first_failure
    if step and step.lacks_memory:
        return limits.MEMORY
    if step is None or step.dropped_share is None:
        return None
    if keeps_up(step, capacity.fps):
        return limits.LATENCY
    video = limits.DECODING if step.decode_cores >= step.prepare_cores else limits.PREPARING
    video_cores, used = (
        step.decode_cores + step.prepare_cores,
        step.cpu_cores + (step.other_cores or 0),
    )
    way = capacity.ways[step.way]
    if way.decoder and _is_video_engine_full(step, used / (capacity.usable_cores or 1)):
        return limits.VIDEO_ENGINE
    is_device_busy = step.calls_in_flight >= _FULL_SHARE * min(way.requests or 1, way.streams or 1)
    if step.cameras * capacity.fps >= _OWN_LOOP_FPS and not is_device_busy and not capacity.sources:
        return limits.OWN_LOOP
    if used >= _FULL_SHARE * (capacity.usable_cores or 1):
        if max(step.decode_cores, step.prepare_cores) >= used / 2:
            return video
        is_on_cpu = device_kind(way.settings.device) == "CPU"
        if is_on_cpu:
            return limits.DEVICE if step.cpu_cores - video_cores >= 2 / 3 * used else limits.CPU
        # A GPU's driver may spin while it waits, which fills the cores and limits nothing.
        is_gpu_full = is_device_busy and video_cores + (step.other_cores or 0) < used / 2
        return limits.DEVICE if is_gpu_full else limits.CPU
    if step.busiest_camera_share >= _FULL_SHARE:
        return video
    return limits.DEVICE if is_device_busy else None


def _is_video_engine_full(step: Step, cpu_share: float) -> bool:
    """Without a counter, it is full if the cameras mostly wait for it, with cores to spare."""
    if step.video_share is not None and step.video_share >= _FULL_SHARE:
        return True
    is_waited_for = step.waiting_for_decoder >= _WAITING_SHARE * step.cameras
    return is_waited_for and cpu_share < _FULL_SHARE
