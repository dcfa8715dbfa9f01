"""What the headroom check may claim."""

from dataclasses import replace

import pytest

from ovdiag.features.diagnose.checks import RULES
from ovdiag.features.diagnose.rules.headroom import Rates
from ovdiag.features.diagnose.rules.verdict import conclude
from ovdiag.measuring.evidence import store
from ovdiag.records.finding import Evidence, Layer
from ovdiag.views.layers import layer_rows
from tests.reports import stored

RATES = Rates(1.0, 1e6, 55, 100, 1e9, "f16")


def judged(evidence):
    report = stored("h100-resnet50")
    return conclude(
        replace(report, diagnosis=replace(report.diagnosis, evidence=(evidence,))), RULES
    )


@pytest.mark.parametrize(
    ("changes", "bound", "title"),
    [
        (
            {},
            "compute",
            "It uses 55% of what GPU.0 can do, so no setting can give more than 1.9× at f16.",
        ),
        ({"uncounted": "Loop"}, "compute", "It uses at least 55%"),
        ({"calls_per_s": 10, "traffic_bytes": 7e7}, "memory", "Memory speed limits the model."),
        ({"calls_per_s": 10}, "overhead", "Neither arithmetic nor memory limits it."),
        ({"calls_per_s": 10, "uncounted": "Loop"}, None, "What limits it is not known."),
        ({"calls_per_s": 130}, None, "so the limit is not known."),
    ],
)
def test_it_claims_only_what_the_figures_bear_out(changes, bound, title):
    report = judged(store("headroom", replace(RATES, **changes)))
    assert report.headroom.bound == bound
    assert title in report.findings[0].title
    assert ("Loop layers could not be counted" in report.findings[0].evidence) == (
        "uncounted" in changes
    )


def test_a_missing_figure_gives_no_headroom():
    report = judged(Evidence("headroom", figures={"gflop": 1.0}))
    assert (report.headroom, report.findings[0].reason) == (None, "failed")


def test_only_a_layer_that_takes_time_is_marked_as_far_below_the_peak():
    layers = [
        Layer("good", "Convolution", "", "", 10.0, 0.5, gflop=0.6),
        Layer("slow", "Convolution", "", "", 9.0, 0.45, gflop=0.045),
        Layer("small", "Convolution", "", "", 0.1, 0.005, gflop=0.0001),
        Layer("pool", "MaxPool", "", "", 0.9, 0.045),
    ]
    rows = layer_rows(layers, peak_gflops=100)
    assert [row.peak_share for row in rows] == [*map(pytest.approx, (0.6, 0.05, 0.01)), None]
    assert [row.name for row in rows if row.is_far_below_peak] == ["slow"]


@pytest.mark.parametrize(("weight_bytes", "advises_batch"), [(6e7, True), (1.2e7, False)])
def test_a_batch_is_advised_only_where_weights_are_most_of_the_traffic(weight_bytes, advises_batch):
    rates = replace(RATES, calls_per_s=10, traffic_bytes=7e7, weight_bytes=weight_bytes)
    (finding,) = judged(store("headroom", rates)).findings
    assert ("batch" in finding.action) == advises_batch
