"""What the one-screen picture and the run cards say."""

from dataclasses import replace

import pytest

from ovdiag.features.run.card_words import card_text
from ovdiag.records.report import Report, side_by_side
from ovdiag.records.run import Effective, ModelInfo
from ovdiag.views.captions import device_caption
from tests.reports import lead_view, live_run, stored


@pytest.mark.parametrize("name", ["h100-copy-bound", "h100-resnet50", "h100-squeezenet"])
def test_a_diagnosis_has_one_baseline_though_other_runs_came_before(name):
    report = stored(name)
    start = report.runs[0].summary
    said = lead_view(replace(report, runs=(*report.runs, live_run(7), live_run(9))))
    bars = {change.measure.name: change.before for change in said.result.changes}
    assert (bars["Throughput"], bars["Latency"]) == (start.fps, start.latency_ms.p50)
    assert [p.y for p in said.proof.points if p.tone == "base"] in ([start.latency_ms.p50], [])
    assert any("compile_model" in line for line in said.action.code)


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        (live_run(100), live_run(120, mode="async"), ("20% faster than A", "Latency 10 → 8.3 ms")),
        (
            live_run(100, start_s=4),
            live_run(97, start_s=0.2, cache=True),
            ("Start-up 4.0 s → 200 ms",),
        ),
        (
            live_run(20, rate=40),
            live_run(40, rate=40, mode="async"),
            ("Latency 50 → 25 ms", "Dropped frames 50% → 0%"),
        ),
    ],
)
def test_a_card_tells_the_change_in_the_measure_that_it_affects(before, after, lines):
    assert card_text(Report(runs=(before, after)), "B").lines == lines


def test_two_reports_show_what_changed_on_the_box_too():
    old = replace(stored("h100-resnet50"), diagnosis=None, comparisons=(), runs=(live_run(50),))
    new = replace(
        old, machine=replace(old.machine, kernel="9.9"), runs=(live_run(75, mode="async"),)
    )
    said = lead_view(side_by_side([("old.png", old), ("new.png", new)]))
    assert said.headline == (
        "new.png is 50% faster than old.png (50 → 75 fps). The likeliest cause is the settings: "
        "async."
    )
    assert [text for _, text in said.action.rows] == ["async", f"{old.machine.kernel} → 9.9"]
    assert "old.png does not record its cores" in said.alerts[0]


def test_a_quantized_model_is_not_said_to_run_in_floats():
    effective = Effective(("CPU",), "bf16", has_int8=True)
    run = replace(live_run(), model=ModelInfo(quantized=True), effective=effective)
    assert device_caption(run) == "On CPU, INT8 and bf16"


def test_a_cache_that_was_only_filled_gets_no_credit():
    filled = replace(
        live_run(start_s=0.5, cache=True), effective=Effective(loaded_from_cache=False)
    )
    said = lead_view(Report(runs=(live_run(start_s=1), filled))).headline
    assert said == "Run B has filled the cache. Start again to use the cache."


def test_the_runs_are_gone_through_a_few_times_however_many_they_are(monkeypatch):
    passes, stretches = [], Report.stretches.fget
    monkeypatch.setattr(Report, "stretches", property(lambda r: passes.append(1) or stretches(r)))
    runs = tuple(live_run(100 + number, seconds=2) for number in range(500))
    assert len(lead_view(Report(runs=runs)).lines) > 400
    assert len(passes) < 50
