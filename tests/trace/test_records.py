"""The program can write anything into the ring."""

import json
import struct
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ovdiag.features.program.rules.verdict import judge_program
from ovdiag.records.machine import Machine
from ovdiag.records.program import Program
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.runner.trace import ring
from ovdiag.runner.trace.ledger import Ledger
from ovdiag.settings import Settings
from ovdiag.storage.formats import TEXT_FORMATS

_KEYS = ("file", "device", "is.NUM_STREAMS", "is.AUTO_BATCH_TIMEOUT", "input.0.type", "python")
_KEYS += ("input.0.shape", "input.0.fed", "is.EXECUTION_DEVICES", "asked.X", "12", "9" * 30)
_VALUES = st.text(max_size=12) | st.sampled_from(["/dev/zero", "/bin/sh", "\x1b[2J", "²", "GPU"])
_NUMBERS = st.integers(0, 3) | st.sampled_from([2**31, 2**32 - 1])
_TIMES = st.integers(0, 10**6) | st.sampled_from([-(2**62), 2**62])
_EVENTS = st.tuples(
    st.integers(0, 10) | st.just(ring.CALL),
    st.integers(0, 7),
    st.tuples(*[_TIMES] * 4),
    st.tuples(*[_NUMBERS] * 5),
    st.dictionaries(st.sampled_from(_KEYS), _VALUES, max_size=4),
)


def written(target, events, begun_ns):
    slots = []
    for kind, flags, (begin, length, gap, busy), (pid, *numbers), lines in events:
        begin += begun_ns
        body = struct.pack("4q4I", begin, begin + length // 4, gap, busy, *numbers)
        slots.append((kind, flags, pid, body))
        text = "".join(f"{key}\t{value}\n" for key, value in lines.items()).encode()
        parts = [text[at : at + 48] for at in range(0, len(text), 48)]
        slots += [(ring.TEXT, len(part), pid, part) for part in parts]
    with target.path.open("r+b") as file:
        file.seek(16)
        file.write(struct.pack("Q", len(slots)))
        file.seek(64)
        file.writelines(struct.pack("QHHI48s", i + 1, *slot) for i, slot in enumerate(slots))


def traced(events):
    with closing(ring.Ring()) as target:
        ledger = Ledger(begun_ns := time.monotonic_ns())
        written(target, events, begun_ns)
        time.sleep(0.002)
        ledger.add(target.take(is_last=True))
    return ledger.snapshot()


@settings(max_examples=60)
@given(st.lists(_EVENTS, max_size=40))
def test_any_records_make_a_report(events):
    trace, run = traced(events), Run(Settings(""), program=Program(1, "app"))
    report = Report(runs=(run,), findings=judge_program(run, trace, Machine()), trace=trace)
    json.loads(TEXT_FORMATS["json"](report), parse_constant=pytest.fail)
    assert "\x1b" not in TEXT_FORMATS["markdown"](report)
    assert 0 <= (trace.inside_share or 0) <= 1


def test_overlapping_calls_count_once_in_the_time_inside():
    def call(begin_us, length_us):
        return (
            ring.CALL,
            ring.IS_ASYNC,
            (1000 * begin_us, 4000 * length_us, 0, 0),
            (1, 1, 1, 1, 0),
            {},
        )

    warm_up = [call(0, 50), call(50, 50)]
    trace = traced([*warm_up, call(100, 200), call(200, 200), call(900, 200)])
    assert (trace.inside_share, trace.steady_s) == (0.5, 0.001)
    assert (trace.models[0].fps, trace.models[0].most_in_flight) == (3000, 2)


def test_a_ring_full_of_noise_is_counted_as_dropped():
    with closing(ring.Ring()) as target:
        target.path.write_bytes(np.random.default_rng(0).bytes(1 << 20))
        assert len(target.take(is_last=True).events) == 0
        assert target.dropped > 0
