"""A live camera's timestamps, on a made-up clock."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ovdiag.engine.cameras.clocks import StreamClock, is_inferred

FRAME_S = 1 / 25


def played(stamp_of, work_s=0.01, frames=15_000):
    """Frames come at 25 fps and take `work_s` each. Returns the lateness of those inferred at 5."""
    clock, free, late_s = StreamClock(1 / 5, FRAME_S), 0.0, []
    for number in range(frames):
        got = max(free, number * FRAME_S)
        due = clock.due(stamp_of(number * FRAME_S), got, waited_s=got - free)
        if clock.takes(due):
            late_s.append(got - due)
        free = got + work_s
    return late_s


@pytest.mark.parametrize(
    "stamp_of",
    [
        lambda time_s: time_s,
        lambda time_s: time_s * (1 - 60e-6),
        lambda time_s: time_s * 0.993,
        lambda time_s: time_s * 1.01,
        lambda time_s: time_s / 2,
        lambda time_s: time_s - 0.2 * (time_s > 10),
        lambda time_s: time_s % 100,
        lambda time_s: time_s + 3600 * (time_s > 10),
    ],
)
def test_a_clock_that_drifts_or_jumps_is_no_latency(stamp_of):
    late_s = played(stamp_of)
    assert max(late_s) < 0.001
    assert len(late_s) == pytest.approx(600 * 5, abs=2)


def test_a_backlog_is_latency():
    assert played(lambda time_s: time_s, work_s=0.044, frames=500)[-1] == pytest.approx(2, abs=0.1)


@given(st.floats(1, 60))
def test_a_file_gives_one_frame_in_each_stride(stride):
    assert sum(is_inferred(n, stride) for n in range(3000)) == pytest.approx(3000 / stride, abs=1)
