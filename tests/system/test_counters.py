"""On made-up /proc and /sys files, since there is no Intel GPU to read."""

import itertools
import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ovdiag.records.run import Counters, Run, Summary
from ovdiag.records.timeline import blend
from ovdiag.runner.watcher import Watcher
from ovdiag.settings import Settings
from ovdiag.system.box.tree import Tree
from ovdiag.system.counters import fdinfo
from ovdiag.system.counters.linux import LinuxMeter
from ovdiag.system.facts import cameras
from ovdiag.system.kernel_log import hang_lines
from ovdiag.system.load import LoadMeter
from ovdiag.views.counters import load_sentence
from tests import boxes
from tests.support import ROOT, posix_only, running

ADDRESS = "0000:00:02.0"


def size_text(size_bytes):
    """The kernel picks the largest unit that divides exactly."""
    for unit, factor in (("MiB", 2**20), ("KiB", 2**10)):
        if size_bytes and size_bytes % factor == 0:
            return f"{size_bytes // factor} {unit}"
    return str(size_bytes)


def i915(busy_ns, resident_bytes=0, client=7):
    return (
        f"pos:\t0\ndrm-driver:\ti915\ndrm-pdev:\t{ADDRESS}\ndrm-client-id:\t{client}\n"
        f"drm-total-system0:\t9 MiB\ndrm-resident-system0:\t{size_text(resident_bytes)}\n"
        f"drm-resident-stolen-system0:\t0\ndrm-engine-render:\t{busy_ns} ns\n"
        "drm-engine-video:\t999999999999 ns\ndrm-engine-capacity-video:\t2\n"
    )


def xe(cycles, total_cycles):
    return (
        f"drm-pdev: {ADDRESS}\ndrm-client-id: 3\ndrm-engine-capacity-ccs: 4\n"
        f"drm-cycles-rcs: 0\ndrm-total-cycles-rcs: {total_cycles}\n"
        f"drm-cycles-ccs: {cycles}\ndrm-total-cycles-ccs: {total_cycles}\n"
    )


def process(pid, *texts):
    files = {f"proc/{pid}/fd/{fd}": "->/dev/dri/renderD128" for fd in range(len(texts))}
    return files | {f"proc/{pid}/fdinfo/{fd}": text for fd, text in enumerate(texts)}


@given(st.integers(0, 2**20), st.sampled_from([1, 2**10, 2**20]))
def test_a_size_reads_the_same_in_any_unit(count, factor):
    assert fdinfo.parse(i915(0, count * factor)).resident_bytes == count * factor


@given(st.lists(st.tuples(st.integers(0, 5 * 10**8), st.integers(0, 10**8)), min_size=2))
def test_a_counter_that_steps_back_is_never_counted_twice(steps):
    meter = fdinfo.BusyMeter()
    true_ns = itertools.accumulate(work for work, _ in steps)
    shown_ns = [10**9 + total - back for total, (_, back) in zip(true_ns, steps, strict=True)]
    shares = [meter.read([fdinfo.parse(i915(ns))], i * 10**9) for i, ns in enumerate(shown_ns)]
    assert (shares[0], min(shares[1:]) >= 0) == (None, True)
    assert sum(shares[1:]) * 10**9 == pytest.approx(max(shown_ns) - shown_ns[0], abs=1)


@given(st.sets(st.integers(0, 9)), st.integers(0, 300), st.text())
def test_missing_keys_and_torn_reads_give_unknown_and_never_zero(dropped, cut, noise):
    lines = [line for index, line in enumerate(i915(5).splitlines()) if index not in dropped]
    text = "\n".join(lines)[:cut] + "\n" + noise.replace("drm", "")
    meter, clients = fdinfo.BusyMeter(), [client for client in [fdinfo.parse(text)] if client]
    share = [meter.read(clients, now_ns) for now_ns in (0, 10**9)][-1]
    assert share is None or "drm-engine-render" in text
    assert all(c.resident_bytes is None or "drm-resident" in text for c in clients)


def test_xe_is_timed_by_its_own_clock_and_one_full_engine_of_four_is_full():
    meter = fdinfo.BusyMeter()
    meter.read([fdinfo.parse(xe(100, 5000))], 0)
    assert meter.read([fdinfo.parse(xe(1100, 6000))], 123) == 1


def test_one_full_video_engine_of_two_is_half():
    meter, text = fdinfo.BusyMeter(fdinfo.VIDEO_ENGINES), i915(0)
    meter.read([fdinfo.parse(text.replace("999999999999", "0"))], 0)
    assert meter.read([fdinfo.parse(text)], 999999999999) == 0.5


@posix_only
@given(st.lists(st.integers(1, 4), max_size=6), st.integers(0, 6))
def test_repeated_clients_count_once_and_a_process_may_end_mid_read(tmp_path_factory, ids, ends_at):
    texts = [i915(1, client=each) if fd < ends_at else None for fd, each in enumerate(ids)]
    root = boxes.write(tmp_path_factory.mktemp("box"), process(9, *texts))
    found = sorted(int(client.id) for client in fdinfo.read_clients(root / "proc/9"))
    assert found == sorted(set(ids[:ends_at]))


@posix_only
@pytest.mark.parametrize("address", [ADDRESS, None])
def test_a_meter_joins_the_engine_to_its_card(tmp_path, address):
    sensors, now = f"{boxes.INTEGRATED}/hwmon/hwmon3", [0.0]
    flags = {
        f"{boxes.CARD}/gt/gt0/throttle_reason_{n}": int(n != "pl1")
        for n in ("pl1", "status", "thermal")
    }
    before = {f"{sensors}/temp1_input": 91000, f"{sensors}/energy1_input": 10**6}
    boxes.write(tmp_path, boxes.N5105 | flags | before | process(9, i915(0)))
    meter = LinuxMeter("GPU", address, [9], Tree(tmp_path), lambda: now[0])
    assert meter.latest() is None
    now[0] = 2.0
    boxes.write(
        tmp_path, {f"{sensors}/energy1_input": 13 * 10**6} | process(9, i915(15 * 10**8, 2**20))
    )
    assert meter.latest() == Counters(0.75, 2**20, 750, 91, 6, ("thermal",), video_share=0)


@posix_only
@pytest.mark.parametrize(
    ("pci_id", "driver", "kernel", "caveat"),
    [
        ("8086:46D1", "i915", "6.8.0", None),
        ("8086:56A5", "i915", "6.8.0", None),
        ("8086:7D55", "i915", "6.8.0", "upper-bound"),
        ("8086:56A5", "xe", "6.15.0-rc1", "upper-bound"),
        ("8086:E20B", "xe", "7.0.1", "upper-bound"),
        ("8086:E20B", "xe", "6.14.11", "unreliable"),
    ],
)
def test_a_busy_share_carries_its_caveat(tmp_path, pci_id, driver, kernel, caveat):
    files = boxes.uevent(boxes.INTEGRATED, pci_id, driver) | {"proc/sys/kernel/osrelease": kernel}
    boxes.write(tmp_path, boxes.N5105 | files | process(9, i915(0)))
    counters = LinuxMeter("GPU", ADDRESS, [9], Tree(tmp_path), itertools.count().__next__).latest()
    assert blend(Counters(), counters, 0.5).busy_caveat == caveat


@pytest.mark.parametrize(
    ("busy", "caveat", "words"),
    [
        (0.95, None, "95% of the time, so it is full"),
        (0.95, "upper-bound", "may have room"),
        (0.4, "upper-bound", "at most 40% of the time, so it waits for work"),
        (0.0, "unreliable", "cannot be told"),
    ],
)
def test_the_load_is_worded_by_its_caveat(busy, caveat, words):
    summary = Summary(counters=Counters(busy, busy_caveat=caveat))
    assert words in load_sentence(Run(Settings(""), summary=summary))


def test_an_npu_is_read_from_sysfs(tmp_path):
    folder, now = "sys/bus/pci/devices/npu", [0.0]
    boxes.write(
        tmp_path, boxes.uevent(folder, "8086:7D1D", "intel_vpu") | {f"{folder}/npu_busy_time_us": 5}
    )
    meter = LinuxMeter("NPU", None, [9], Tree(tmp_path), lambda: now[0])
    now[0] = 1.0
    boxes.write(tmp_path, {f"{folder}/npu_busy_time_us": 400_005})
    assert meter.latest() == Counters(busy_share=0.4)


@pytest.mark.parametrize(
    ("name", "address", "clock_mhz", "temperature_c"),
    [("a380-i915", "0000:0b:00.0", 600, 55), ("a380-xe", "0000:08:00.0", 0, 56),
     ("b580", "0000:09:00.0", 0, 54), ("cometlake", ADDRESS, 300, None)],
)  # fmt: skip
def test_real_captures(name, address, clock_mhz, temperature_c):
    capture = ROOT.parent / "shared" / "sysfs" / name
    if not capture.is_dir():
        pytest.skip("the LACT project's captures are not here")
    counters = LinuxMeter("GPU", address, [9], Tree(capture), itertools.count().__next__).latest()
    assert (counters.clock_mhz, counters.temperature_c) == (clock_mhz, temperature_c)
    assert (counters.busy_share, counters.throttled_by) == (None, ())


@posix_only
def test_another_programs_gpu_use_is_seen(tmp_path):
    other = os.getppid()
    boxes.write(tmp_path, process(other, i915(0)))
    meter = LoadMeter(os.getpid(), ADDRESS, tmp_path / "proc")
    time.sleep(0.05)
    boxes.write(tmp_path, process(other, i915(10**12)))
    assert [share for _, share in meter.read().gpu_users] == [1]


@pytest.mark.parametrize(
    "hang",
    [
        "i915 0000:00:02.0: [drm] GPU HANG: ecode 11:1:85dffffb",
        "Fence expiration time out i915-0000:00:02.0:python3[4211]:1a!",
    ],
)
def test_hangs_are_picked_out_of_the_kernel_log(hang):
    records = [f"6,9,1,-;{hang}\n DEVICE=+pci", "6,10,2,-;usb 1-1: Resetting port"]
    assert hang_lines(records) == [hang]


@posix_only
def test_a_watched_program_gets_the_counters_of_its_card(tmp_path, cancel):
    with running("plateau") as program:
        boxes.write(tmp_path, boxes.N5105 | process(program.pid, i915(0, 2**20)))
        watcher = Watcher(program.pid, Tree(tmp_path))
        watcher.run(1.5, cancel, lambda: None)
    summary = watcher.snapshot().summary
    assert (summary.counters.busy_share, summary.gpu_bytes) == (0, 2**20)


def test_a_cameras_metadata_node_is_not_offered(tmp_path):
    for index in (0, 1):
        boxes.write(tmp_path, {f"video{index}/index": index, f"video{index}/name": "Gate"})
    assert cameras(tmp_path) == {"/dev/video0": "Gate"}
