import os
import sys
import threading
import time

import pytest

from ovdiag.system.threads import ThreadMeter
from tests.support import require


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize(("pinned_glances", "is_pinned"), [(8, True), (1, False)])
def test_a_thread_that_is_pinned_only_between_readings(pinned_glances, is_pinned):
    cores, meter = sorted(os.sched_getaffinity(0)), ThreadMeter()
    require(len(cores) > 1, "needs two cores")
    meter.busy_threads([os.getpid()])
    for glance in range(20):
        os.sched_setaffinity(0, cores[:1] if glance < pinned_glances else cores)
        meter.glance()
    end_s = time.thread_time() + 0.1
    while time.thread_time() < end_s:
        pass
    (own,) = (t for t in meter.busy_threads([os.getpid()]) if t.id == threading.get_native_id())
    assert list(own.allowed) == (cores[:1] if is_pinned else cores)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_thread_that_began_between_two_readings_counts_whole():
    meter, has_worked, may_end = ThreadMeter(), threading.Event(), threading.Event()

    def work():
        while time.thread_time() < 0.1:
            pass
        has_worked.set()
        may_end.wait()

    meter.busy_threads([os.getpid()])
    (thread := threading.Thread(target=work)).start()
    has_worked.wait()
    seen = [each.id for each in meter.busy_threads([os.getpid()])]
    may_end.set()
    assert thread.native_id in seen
