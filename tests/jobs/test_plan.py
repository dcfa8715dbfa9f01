"""The plan of a diagnosis, on a scripted clock."""

import threading

import pytest

from ovdiag.jobs.diagnose import DiagnoseJob, budget_for_rest, open_checks
from ovdiag.settings import Settings
from tests.fake_engine import FakeBox, copy_bound_ms, healthy_ms


def run(job, box, monkeypatch):
    box.install(monkeypatch)
    begun_s = box.now_s
    job.run(threading.Event())
    return box.now_s - begun_s


def test_a_whole_diagnosis_ends_when_it_knows_enough(monkeypatch):
    job = DiagnoseJob(Settings("builtin:tiny"), budget_s=900)
    assert run(job, FakeBox(), monkeypatch) < 40
    assert job.report().diagnosis.outcome == "clear"


@pytest.mark.parametrize("budget_s", [15, 20, 30])
def test_a_short_budget_keeps_time_to_confirm(monkeypatch, budget_s):
    job = DiagnoseJob(Settings("builtin:tiny"), budget_s=budget_s)
    assert run(job, FakeBox(copy_bound_ms), monkeypatch) <= budget_s
    assert "confirmed in a second test:" in job.report().diagnosis.detail


@pytest.mark.parametrize(("slowness", "budget_s"), [(1, 8), (10, 20), (40, 60)])
def test_the_estimate_of_the_rest_is_true(monkeypatch, slowness, budget_s):
    box = FakeBox(lambda settings: slowness * healthy_ms(settings))
    job = DiagnoseJob(Settings("builtin:tiny"), budget_s=budget_s)
    run(job, box, monkeypatch)
    rest_s, checks = budget_for_rest(job.report()), open_checks(job.report())
    more = job.continued(checks, rest_s)
    assert (bool(checks), run(more, box, monkeypatch)) == (True, pytest.approx(rest_s, rel=0.3))
    assert open_checks(more.report()) == []


def test_a_copy_that_cannot_matter_gets_no_trial(monkeypatch):
    job = DiagnoseJob(Settings("builtin:tiny"), ["zero-copy"])
    run(job, FakeBox(lambda settings: 20.0), monkeypatch)
    assert (len(job.report().runs), job.report().findings[0].evidence) == (
        1,
        "Copying takes 0.5% of each frame.",
    )


def test_a_slow_start_is_named_where_every_compile_is_cold(monkeypatch):
    job = DiagnoseJob(Settings("builtin:tiny"))
    run(job, FakeBox(compile_s=5.0), monkeypatch)
    assert [f.status for f in job.report().findings if f.id == "load-time"] == ["warning"]
