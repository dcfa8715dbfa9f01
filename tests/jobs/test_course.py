"""How a diagnosis proceeds and ends, on a scripted clock."""

import re
import threading
from contextlib import suppress
from dataclasses import replace

import pytest

from ovdiag.errors import CancelledError
from ovdiag.features.diagnose.job import DiagnoseJob, open_checks
from ovdiag.records.run import Latency
from ovdiag.settings import Settings
from tests.fake_engine import FakeBox, copy_bound_ms, healthy_ms
from tests.reports import lead_view, live_run

TINY = Settings("builtin:tiny")


def run(job, box, monkeypatch, stop_at=None):
    """Returns the seconds that it took. It is stopped when the stage `stop_at` begins."""
    box.install(monkeypatch)
    begun_s, cancel = box.now_s, threading.Event()
    with suppress(CancelledError):
        job.run(cancel, lambda progress: progress.stage == stop_at and cancel.set())
    return box.now_s - begun_s


@pytest.mark.parametrize("budget_s", [None, 900])
def test_a_whole_diagnosis_ends_when_it_knows_enough(monkeypatch, budget_s):
    job = DiagnoseJob(TINY, budget_s=budget_s)
    assert run(job, FakeBox(), monkeypatch) < 40
    assert job.report().diagnosis.outcome == "clear"


def test_a_slow_model_has_every_check_answered(monkeypatch):
    job = DiagnoseJob(TINY)
    assert run(job, FakeBox(lambda settings: 200 * healthy_ms(settings)), monkeypatch) > 300
    assert (job.report().diagnosis.outcome, job.report().open_findings) == ("clear", [])


@pytest.mark.parametrize("budget_s", [15, 20, 30])
def test_a_short_time_limit_is_kept_and_the_fix_is_confirmed(monkeypatch, budget_s):
    job = DiagnoseJob(TINY, budget_s=budget_s)
    assert run(job, FakeBox(copy_bound_ms), monkeypatch) <= budget_s
    assert "confirmed in a second test:" in job.report().diagnosis.detail


@pytest.mark.parametrize(("slowness", "budget_s"), [(1, 8), (10, 20), (40, 60)])
def test_going_on_answers_what_a_time_limit_left_out(monkeypatch, slowness, budget_s):
    box = FakeBox(lambda settings: slowness * healthy_ms(settings))
    job = DiagnoseJob(TINY, budget_s=budget_s)
    run(job, box, monkeypatch)
    assert open_checks(job.report())
    more = job.continued(open_checks(job.report()))
    run(more, box, monkeypatch)
    assert open_checks(more.report()) == []


def with_two_faults_ms(settings):
    """The CPU takes 70% of the time of the GPU, and copying takes 60% of either."""
    call_ms = 14.0 if settings.device == "CPU" else 20.0
    return call_ms * (1 if settings.feed == "copy" else 0.4) * (settings.batch or 1)


def test_a_stop_leaves_the_leading_fix_proven(monkeypatch):
    job = DiagnoseJob(TINY)
    run(job, FakeBox(with_two_faults_ms), monkeypatch, stop_at="Checking precision")
    advice = job.report().diagnosis.advice.settings
    assert (advice.device, advice.feed) == ("CPU", "zero-copy")
    assert "confirmed in a second test:" in job.report().diagnosis.detail


def test_a_stop_during_a_confirmation_leaves_the_earlier_fix_and_says_so(monkeypatch):
    job, cancel = DiagnoseJob(TINY), threading.Event()
    FakeBox(with_two_faults_ms).install(monkeypatch)

    def stop(progress):
        if progress.stage == "Confirming the fix" and job.report().findings[0].id == "zero-copy":
            cancel.set()

    with pytest.raises(CancelledError):
        job.run(cancel, stop)
    report = job.report()
    advice = report.diagnosis.advice.settings
    assert (advice.device, advice.feed) == ("CPU", "copy")
    assert report.diagnosis.verdict.startswith(
        f"{report.findings[0].title} Its fix is not confirmed yet. "
        "What is confirmed is to run it on CPU"
    )
    assert "CPU" not in lead_view(report).action.text


def test_without_a_stop_the_fixes_are_confirmed_together(monkeypatch):
    job = DiagnoseJob(TINY)
    run(job, FakeBox(with_two_faults_ms), monkeypatch)
    assert job.report().diagnosis.verdict.endswith(
        "Run it on CPU and turn zero-copy on: 3.6× faster, with these fixes together."
    )


def test_the_loss_and_the_gain_in_a_headline_are_of_one_test(monkeypatch):
    def drifting_ms(settings):
        """Copying takes half of each call at first, and 60% from the confirmation on."""
        is_late = any(getattr(command, "least_s", 0) > 0.3 for command in box.commands)
        return 4.0 + (6.0 if is_late else 4.0) * (settings.feed == "copy")

    job, box = DiagnoseJob(TINY, ["zero-copy"]), FakeBox(drifting_ms, noise=0.001)
    run(job, box, monkeypatch)
    assert re.findall(r"[\d.]+[%×]", job.report().diagnosis.verdict) == ["60%", "2.5×"]


def test_a_near_tie_is_clear_and_states_no_loss(monkeypatch):
    job = DiagnoseJob(TINY, ["device"])
    run(job, FakeBox(lambda s: 5.0 if s.device == "GPU" else 4.9, noise=0.1), monkeypatch)
    assert job.report().diagnosis.outcome == "clear"
    assert "not clearly faster (" in job.report().findings[0].evidence


def test_a_gain_in_fps_that_costs_latency_says_so_in_the_headline(monkeypatch):
    box = FakeBox(lambda settings: 5.0, async_speedup=1.5)
    job = DiagnoseJob(TINY, ["async"], goal="throughput")
    run(job, box, monkeypatch)
    assert "% faster. Latency rises (5.0 → " in job.report().diagnosis.verdict


def test_a_copy_that_cannot_matter_gets_no_trial(monkeypatch):
    job = DiagnoseJob(TINY, ["zero-copy"])
    run(job, FakeBox(lambda settings: 20.0), monkeypatch)
    assert len(job.report().runs) == 1
    assert job.report().findings[0].evidence == "Copying the inputs takes 0.5% of each frame."


def test_a_slow_start_is_named_where_every_compile_is_cold(monkeypatch):
    job = DiagnoseJob(TINY)
    run(job, FakeBox(compile_s=5.0), monkeypatch)
    assert [f.status for f in job.report().findings if f.id == "load-time"] == ["warning"]


def test_a_gain_that_can_only_be_a_note_takes_fewer_turns(monkeypatch):
    def pairs(goal):
        job = DiagnoseJob(TINY, ["async"], goal=goal)
        run(job, FakeBox(lambda settings: 5.0, async_speedup=1.2, noise=0.06), monkeypatch)
        return job.report().comparisons[0].pairs

    assert pairs("latency") == 6 < pairs("throughput")


def one_thread_ms(settings):
    return 9.0 if settings.threads == 1 else 5.0


def test_with_bad_tuning_and_one_request_both_are_blamed_and_mended(monkeypatch):
    job = DiagnoseJob(replace(TINY, threads=1), ["async"], goal="throughput")
    run(job, FakeBox(one_thread_ms, async_speedup=1.25, noise=0.001), monkeypatch)
    assert job.report().diagnosis.verdict.startswith(
        "Your tuning (threads 1) and one request at a time cost 56% of the speed. "
        "Run 4 requests at once, turn automatic batching off and leave the threads to OpenVINO: 2."
    )


def test_a_rival_of_the_first_test_does_not_split_the_headline(monkeypatch):
    def drifting_ms(settings):
        is_late = any(getattr(command, "least_s", 0) > 0.3 for command in box.commands)
        return (8.0 if is_late else 10.0) if settings.threads == 1 else 5.0

    box = FakeBox(drifting_ms, async_speedup=1.0, noise=0.0001)
    job = DiagnoseJob(replace(TINY, threads=1), ["async"], goal="throughput")
    run(job, box, monkeypatch)
    loss, gain = re.findall(r"(\d+)%", job.report().diagnosis.verdict)
    assert (loss in ("37", "38"), gain) == (True, "60")


def test_after_a_drift_the_confirmed_fix_has_the_figures_of_its_own_test(monkeypatch):
    def slowing_ms(settings):
        is_late = any(getattr(command, "least_s", 0) > 0.3 for command in box.commands)
        return copy_bound_ms(settings) * (1.4 if is_late else 1)

    job, box = DiagnoseJob(TINY, ["zero-copy"]), FakeBox(slowing_ms, noise=0.0001)
    run(job, box, monkeypatch)
    assert "(14 → 7.0 ms). The box's speed had changed" in job.report().diagnosis.detail


def test_a_stop_after_a_first_small_gain_leaves_it_proven(monkeypatch):
    job = DiagnoseJob(TINY)
    box = FakeBox(lambda s: healthy_ms(s) + 0.7 * (s.feed == "copy"))
    run(job, box, monkeypatch, stop_at="Checking precision")
    assert job.report().findings[0].status == "warning"
    assert job.report().diagnosis.detail.startswith("The fix was confirmed")


def test_a_doubt_about_fps_leaves_a_diagnosis_for_latency_clear(monkeypatch):
    outcomes = {}
    for goal in ("latency", "throughput"):
        job = DiagnoseJob(TINY, ["async"], goal=goal)
        run(job, FakeBox(lambda settings: 5.0, async_speedup=1.05, noise=0.5), monkeypatch)
        outcomes[goal] = (job.report().diagnosis.outcome, job.report().findings[0].status)
    assert outcomes == {"latency": ("clear", "note"), "throughput": ("unsettled", "skipped")}


def test_an_applied_fix_that_costs_latency_says_so_too(monkeypatch):
    job = DiagnoseJob(TINY, ["async"], goal="throughput")
    run(job, FakeBox(lambda settings: 5.0, async_speedup=1.5), monkeypatch)
    report, fast = job.report(), live_run(300)
    summary = replace(fast.summary, latency_ms=Latency(12.0))
    applied = replace(fast, settings=report.diagnosis.advice.settings, summary=summary)
    headline = lead_view(replace(report, runs=(*report.runs, applied))).headline
    assert headline.startswith("With the fix it is ")
    assert headline.endswith("Latency rises (5.0 → 12 ms).")


@pytest.mark.parametrize(
    ("copy_share", "first"), [(0.27, "device"), (0.33, "device"), (0.6, "zero-copy")]
)
def test_noise_does_not_choose_between_two_like_causes(monkeypatch, copy_share, first):
    def call_ms(settings):
        copying = 1 / (1 - copy_share) if settings.feed == "copy" else 1
        return (3.5 if settings.device == "CPU" else 5.0) * copying

    job = DiagnoseJob(TINY, ["device", "zero-copy"])
    run(job, FakeBox(call_ms), monkeypatch)
    assert job.report().findings[0].id == first
