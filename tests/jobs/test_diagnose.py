"""Real faults, named by real experiments. Only differences of several times are asserted on."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import openvino.opset13 as ops
import pytest

import ovdiag
from ovdiag.features.diagnose.checks import CHECKS, RULES
from ovdiag.features.diagnose.job import DiagnoseJob, open_checks
from ovdiag.features.diagnose.rules.verdict import conclude
from ovdiag.settings import Settings
from ovdiag.system import memory
from tests import faults, models, support

pytestmark = pytest.mark.engine
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the fault needs Linux")


def diagnose(plant, only, budget=None):
    # Most checks end when they know enough, so room for a slow machine is free. `memory` uses it.
    budget = budget or (24 if only == "memory" else 200)
    words = ["diagnose", *plant.words, "--only", only, "--budget", budget, "--json", "-"]
    options = {"env": os.environ | plant.environment} if plant.environment else {}
    done = support.ovdiag(*words, **options)
    assert done.returncode == 0, done.stderr
    return {finding["id"]: finding for finding in json.loads(done.stdout)["findings"]}


def test_case_1_a_copy_bound_model_gets_zero_copy_confirmed_in_fresh_processes(cancel):
    job = DiagnoseJob(Settings("builtin:copy-bound"), ["zero-copy"], 200)
    job.run(cancel)
    report = job.report()
    (finding,), diagnosis = report.findings, report.diagnosis
    assert (finding.status, finding.figures["feed_share"] > 0.3) == ("problem", True)
    assert diagnosis.advice.settings.feed == "shared"
    assert "share_inputs=True" in diagnosis.advice.python
    assert "confirmed in a second test" in diagnosis.detail
    assert report.comparisons[-1].output_difference == 0
    more = job.continued(["warm-up"], 30)
    more.run(cancel)
    assert more.report().comparisons == report.comparisons
    assert "confirmed in a second test" in more.report().diagnosis.detail


@pytest.mark.usefixtures("no_spare_time")
def test_case_1_on_a_heavy_model_zero_copy_is_bounded_and_not_blamed():
    findings = ovdiag.diagnose("builtin:squeezenet", only="zero-copy", budget=200).findings
    (finding,) = [each for each in findings if each.id == "zero-copy"]
    assert finding.status != "problem"
    assert finding.figures["feed_share"] < 0.2
    assert finding.charts[0].points[0].label == "Inference"


def test_case_2_a_gpu_slower_than_the_cpu_never_repays_its_start(gpu):
    report = ovdiag.diagnose("builtin:tiny", only="device,warm-up", budget=200)
    device = report.findings[0]
    assert (device.id, device.status, device.device) == ("device", "problem", "CPU")
    assert "never makes up" in device.detail
    assert "of CPU time on GPU.0" in device.detail
    assert report.diagnosis.advice.settings.device == "CPU"
    assert report.findings[1].figures["first_ms"] == report.runs[0].summary.first_inference_ms


@pytest.mark.usefixtures("no_spare_time")
def test_case_3_fixed_costs_and_habits_are_priced():
    found = diagnose(faults.Plant(["builtin:tiny"]), "batch,per-call", 30)
    batches = [point["x"] for point in found["batch"]["charts"][0]["points"]]
    assert batches[:4] == [1, 2, 4, 8]
    assert found["batch"]["figures"]["per_frame_ms"] > 0
    habits = found["per-call"]["figures"]
    assert habits["new_compile_adds_ms"] > 10 * habits["reused_ms"]


def test_case_5_cold_and_cached_loads_leave_the_users_caches_alone(gpu, tmp_path, monkeypatch):
    monkeypatch.setenv("POCL_KERNEL_CACHE", "0")
    model, theirs = models.convolution(tmp_path), tmp_path / "their cache"
    theirs.mkdir()
    found = diagnose(faults.Plant([model, "--cache-dir", theirs]), "load-time,cache", 120)
    starts = found["load-time"]["figures"]
    assert starts["cold_ms"] > 2 * starts["model_cache_ms"]
    assert (starts["driver_cache_ms"] > 0, found["cache"]["status"]) == (True, "ok")
    assert list(theirs.iterdir()) == []


def test_case_5_memory_that_the_gpu_plugin_keeps_once_is_no_leak(gpu, tmp_path):
    finding = diagnose(faults.Plant([models.convolution(tmp_path)]), "memory", 30)["memory"]
    assert finding["status"] in ("ok", "note")
    assert finding["figures"]["kept_bytes"] > 20 * 2**20


@pytest.mark.parametrize(
    ("fault", "check", "status", "words"),
    [
        (
            faults.request_kept_on_every_reload,
            "memory",
            "problem",
            "Every reload of the model leaks",
        ),
        (faults.leak_while_running, "memory", "problem", "while the model runs"),
        (faults.damaged_cache_entry, "cache", "problem", "wrong outputs"),
        pytest.param(
            faults.unwritable_cache, "cache", "problem", "cannot be written", marks=linux_only
        ),
        (faults.cpu_hog, "contention", "warning", "Other programs are taking"),
        (faults.not_a_number, "outputs", "warning", "NaN"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_planted_fault_is_named(tmp_path, fault, check, status, words):
    with fault(tmp_path) as plant:
        finding = diagnose(plant, check)[check]
    assert (finding["status"], words in finding["title"]) == (status, True), finding


def test_auto_left_on_the_cpu_is_named(gpu):
    found = diagnose(faults.Plant(["builtin:tiny", "--device", "AUTO:CPU,GPU"]), "fallback", 60)
    assert found["fallback"]["title"] == "AUTO:CPU,GPU leaves the model on the CPU."


@pytest.mark.usefixtures("no_spare_time")
def test_changing_shapes_are_timed_three_ways(tmp_path):
    with faults.changing_shapes(tmp_path) as plant:
        finding = diagnose(plant, "dynamic-shape")["dynamic-shape"]
    evidence = finding["evidence"] + finding["detail"]
    assert "With the input fixed at the largest size" in evidence
    assert all(way in evidence for way in ("a repeated size", "after a change", "a new size"))


@pytest.mark.usefixtures("no_spare_time")
def test_the_gpu_checks_run_on_the_gpu_plugin(gpu):
    checks = ["layers", "busy-wait", "outputs", "precision", "idle-gaps", "throttling", "gpu-hang"]
    report = ovdiag.diagnose("builtin:tiny", only=checks, budget=200)
    found = {finding.id: finding for finding in report.findings}
    assert not [f for f in report.findings if f.status == "skipped" and f.reason != "unclear"]
    assert (found["outputs"].status, found["layers"].status) == ("ok", "warning")
    assert sum(layer.share for layer in report.diagnosis.layers) == pytest.approx(1)


def test_a_crash_costs_only_its_check(tmp_path):
    with faults.crash_when_profiling(tmp_path) as plant:
        found = diagnose(plant, "layers,per-call")
    assert (found["layers"]["status"], found["per-call"]["status"]) == ("skipped", "note")
    assert "crashed" in found["layers"]["evidence"]


@pytest.mark.alone
def test_a_short_budget_lists_the_rest_and_going_on_keeps_what_was_known(cancel):
    first = DiagnoseJob(Settings("builtin:copy-bound"), budget_s=0.1)
    first.run(cancel)
    pending = open_checks(first.report())
    assert {finding.id for finding in first.report().findings} == set(CHECKS)
    assert ("zero-copy" in pending, "warm-up" in pending) == (True, False)
    # A shared machine may really be busy, and that is a fault of its own.
    faults = {finding.id for finding in first.report().findings if finding.is_fault}
    assert faults <= {"contention", "cpu-quota"}
    assert first.report().diagnosis.outcome == ("found" if faults else "unsettled")
    second = first.continued(["per-call"], 60)
    second.run(cancel)
    statuses = {finding.id: finding.status for finding in second.report().findings}
    assert [statuses[name] for name in ("per-call", "outputs", "fallback")] == ["note", "ok", "ok"]


def test_in_process_skips_what_needs_a_fresh_process():
    report = ovdiag.diagnose("builtin:tiny", only="memory,load-time,outputs", in_process=True)
    assert {f.id: f.status for f in report.findings} == {
        "outputs": "ok", "load-time": "skipped", "memory": "skipped",
    }  # fmt: skip


@support.posix_only
def test_an_interrupt_keeps_the_findings_so_far():
    command = [*support.OVDIAG, "diagnose", "builtin:tiny", "--json", "-"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=support.ROOT, **pipes) as process:
        next(line for line in process.stderr if "zero-copy" in line)
        process.send_signal(signal.SIGINT)
        findings = json.loads(process.stdout.read())["findings"]
    statuses = {finding["id"]: finding["status"] for finding in findings}
    assert (process.returncode, statuses["fallback"], statuses["batch"]) == (130, "ok", "skipped")


@pytest.mark.parametrize(("level", "status"), [("warning", 3), ("problem", 0)])
def test_fail_on(tmp_path, level, status):
    with faults.not_a_number(tmp_path) as plant:
        done = support.ovdiag("diagnose", *plant.words, "--only", "outputs", "--fail-on", level)
    assert (done.returncode, "NaN" in done.stdout.splitlines()[0]) == (status, True)


def test_compare_gives_a_speedup_its_interval_and_a_verdict():
    words = ["builtin:copy-bound", "--a", "feed=copy", "--b", "feed=shared", "--seconds", 1]
    report = support.report_of("compare", *words)
    (comparison,) = report["comparisons"]
    feeds = [report["runs"][comparison[side]]["effective"]["feed"] for side in "ab"]
    assert (feeds, comparison["verdict"]) == (["copy", "shared"], "faster")
    assert 1 < comparison["low"] <= comparison["speedup"] <= comparison["high"]


def test_two_engines_that_do_not_fit_are_loaded_in_turn(monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda: 50 * 2**20)
    (comparison,) = ovdiag.compare("builtin:tiny", {}, {"batch": 2}, seconds=0.1).comparisons
    assert (comparison.loaded_in_turn, comparison.pairs, comparison.metric) == (
        True,
        6,
        "throughput",
    )


def test_the_python_interface_runs_and_refuses_bad_settings():
    assert (
        ovdiag.run("builtin:tiny", iterations=3, zero_copy=True).runs[0].effective.feed == "shared"
    )
    with pytest.raises(ovdiag.OvdiagError, match="There is no check 'leak'"):
        ovdiag.diagnose("builtin:tiny", only="leak")


@pytest.mark.alone
@pytest.mark.usefixtures("no_spare_time")
def test_memory_kept_for_each_width_gets_both_cures_although_the_height_may_not_vary(tmp_path):
    model = models.recogniser(tmp_path)
    found = diagnose(faults.Plant([model, "--data-shape", "[1,3,48,320]"]), "dynamic-shape", 90)
    finding = found["dynamic-shape"]
    assert (finding["status"], "Each new input shape keeps" in finding["title"]) == (
        "warning",
        True,
    )
    assert ("fixed shapes" in finding["action"], "Or set CPU_RUNTIME" in finding["action"]) == (
        True,
        True,
    )


@pytest.mark.usefixtures("no_spare_time")
def test_an_input_name_with_brackets_does_not_stop_the_shape_check(tmp_path):
    value = ops.parameter([1, 3, -1, -1], np.float32, name="feat[0]")
    value.output(0).set_names({"feat[0]"})
    model = models.save(tmp_path, "named", [ops.relu(value)], [value])
    finding = diagnose(faults.Plant([model]), "dynamic-shape", 60)["dynamic-shape"]
    assert (finding["reason"] in (None, "unclear"), finding["comparison"] is not None) == (
        True,
        True,
    )


def test_compare_gives_the_output_difference_between_two_models(tmp_path):
    a, b = (models.convolution(tmp_path, f"m{seed}", seed=seed) for seed in (1, 2))
    (comparison,) = ovdiag.compare(a, {}, {"model": b}, seconds=0.1).comparisons
    assert comparison.output_difference > 0.5


def test_a_model_too_quick_to_profile_does_not_fail_the_layers_check(tmp_path):
    with faults.not_a_number(tmp_path) as plant:
        assert diagnose(plant, "layers")["layers"]["reason"] in (None, "not-applicable")


def test_fewer_threads_are_tried_at_a_cameras_pace(tmp_path):
    model = models.stack(tmp_path, 20, (1, 32, 20, 20))
    report = ovdiag.diagnose(model, device="CPU", only="threads", rate=10, threads=2)
    (finding,), (comparison,) = report.findings, report.comparisons
    sides = [report.runs[comparison.a], report.runs[comparison.b]]
    assert [(run.effective.threads, run.settings.rate) for run in sides] == [(2, 10), (1, 10)]
    assert finding.evidence.startswith("With 1 thread, a frame takes ")
    saves = finding.figures["fewer_cpu_ms_per_frame"] <= 0.85 * finding.figures["cpu_ms_per_frame"]
    assert bool(finding.fix and "'INFERENCE_NUM_THREADS': '1'" in finding.fix.python) == saves
    # As after a comparison that was clear at once.
    few = tuple(
        replace(
            run, summary=replace(run.summary, latency_ms=replace(run.summary.latency_ms, p90=None))
        )
        for run in report.runs
    )
    assert conclude(replace(report, runs=few), RULES).findings[0].status != "skipped"
    unpaced = ovdiag.diagnose(model, device="CPU", only="threads")
    assert unpaced.findings[0].reason == "not-applicable"
