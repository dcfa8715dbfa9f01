"""A 24-hour run on a simulated clock: the report's size, and whether every spike is still drawn."""

import itertools
import random
from dataclasses import replace

from ovdiag.qt.charts import series
from ovdiag.records.report import Report
from ovdiag.records.run import Counters
from ovdiag.runner.recorder import Recorder
from ovdiag.settings import Settings
from ovdiag.storage.json_format import from_json, to_json
from tests.runner.test_recorder import bucket

DAY_S, BUCKET_S, SPIKES = 86_400, 0.25, 200


def simulated(seconds, spikes=()):
    """`spikes` holds the buckets that have one. Counters make the samples as large as they get."""
    recorder = Recorder(Settings(device="CPU"), "day", itertools.count(0, BUCKET_S).__next__)
    usual, dice = bucket([2.0] * 125), random.Random(0)
    recorder.on_event(bucket([9.0], "first"), 2**27)
    for index in range(int(seconds / BUCKET_S)):
        noise = {
            "p50_ms": dice.gauss(2, 0.1),
            "max_ms": 500.0 if index in spikes else dice.gauss(3, 0.2),
        }
        counters = Counters(dice.random(), 2**27, 1100 * dice.random(), 70.5, dice.random())
        recorder.on_event(replace(usual, **noise), 2**27 + index, counters)
    return recorder.snapshot()


if __name__ == "__main__":
    spikes = set(random.Random(1).sample(range(int(DAY_S / BUCKET_S)), SPIKES))
    content = to_json(Report(runs=(simulated(DAY_S, spikes),))).encode()
    (run,) = from_json(content).runs
    drawn = series.SeriesBuilder().build([run]).table
    spiked = [row[series.TIME] for row in drawn if row[series.WORST] == 500]
    late_s = [
        min((t - (i + 2) * BUCKET_S for t in spiked if t >= (i + 2) * BUCKET_S), default=DAY_S)
        for i in spikes
    ]
    seen = sum(late <= max(sample.span_s for sample in run.samples) for late in late_s)
    print(
        f"{len(content) / 1e6:.2f} MB; {seen} of {SPIKES} spikes drawn, within {max(late_s):.0f} s"
    )
