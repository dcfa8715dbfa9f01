"""What a verdict may say, with faults injected through scripted engines."""

import itertools
import json
import shutil
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import ovdiag
from ovdiag.cli import main as cli
from ovdiag.errors import OvdiagError
from ovdiag.features.diagnose.checks import CHECKS, RULES
from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.job import DiagnoseJob, open_checks
from ovdiag.features.diagnose.rules.verdict import conclude
from ovdiag.records import protocol
from ovdiag.settings import Settings
from ovdiag.storage.formats import to_markdown
from ovdiag.storage.json_format import from_json, to_json
from tests.fake_engine import FAULTS, FakeBox, copy_bound_ms, healthy_ms

BOXES = {
    "healthy": {},
    "copy-bound": {"call_ms": copy_bound_ms},
    "dynamic": {"dynamic": True},
}
_drawn = set()


@pytest.fixture
def model(tmp_path):
    (tmp_path / "model.onnx").write_bytes(b"weights")
    return tmp_path / "model.onnx"


def diagnosed(model, box, only=None, budget_s=300, **asked):
    job = DiagnoseJob(Settings(str(model), **asked), only, budget_s)
    with pytest.MonkeyPatch.context() as patch, suppress(OvdiagError):
        box.install(patch)
        job.run(threading.Event())
    return job


def found_in(job):
    return {finding.id: finding for finding in job.report().findings}


def assert_honest(job, box, asked):
    report = job.report()
    if not job.has_begun:
        return
    assert report.diagnosis.outcome != "clear" or not box.was_hit, box.commands[box.fault_at]
    assert {finding.id for finding in report.findings} >= set(asked)
    # Many faults end in the same words, and drawing those again would show nothing new.
    words = (
        report.diagnosis.verdict,
        *((f.id, f.status, f.title, f.evidence) for f in report.findings),
    )
    if words not in _drawn:
        _drawn.add(words)
        assert from_json(to_json(report).encode()) == report
        assert "ovdiag itself" not in to_markdown(report)
    for finding in report.findings:
        assert (finding.status == "skipped") == (finding.reason is not None)
        if finding.fix and finding.comparison is not None:
            grounds = report.comparisons[finding.comparison]
            assert (grounds.verdict, grounds.output_difference) == ("faster", 0)
    if advice := report.diagnosis.advice:
        assert advice.settings in [
            finding.fix.settings for finding in report.findings if finding.fix
        ]
        doubt = found_in(job).get("confirmation")
        assert doubt is None or doubt.reason == "no-time"
    if report.diagnosis.outcome == "unsettled":
        assert report.open_findings or report.diagnosis.verdict.startswith("No check applies")


@pytest.mark.parametrize("kind", ["healthy", "dynamic"])
def test_a_healthy_box_is_clear(model, kind):
    report = diagnosed(model, FakeBox(**BOXES[kind])).report()
    assert (report.diagnosis.outcome, report.open_findings) == ("clear", [])
    assert report.diagnosis.verdict.startswith("No fault in ")
    assert "hardware" not in report.diagnosis.verdict


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(list(BOXES)), st.sampled_from(FAULTS), st.integers(0, 330), st.booleans())
def test_no_fault_at_any_step_ends_as_an_all_clear(model, kind, fault, step, cached):
    box = FakeBox(**BOXES[kind], fault=fault, fault_at=step)
    assert_honest(diagnosed(model, box, cache=cached), box, CHECKS)


@pytest.mark.slow
@pytest.mark.parametrize("check", [name for name, each in CHECKS.items() if each.needs_run])
def test_every_step_of_every_check_is_covered(model, check):
    kind = BOXES[{"zero-copy": "copy-bound", "dynamic-shape": "dynamic"}.get(check, "healthy")]
    diagnosed(model, clean := FakeBox(**kind), [check], 40, cache=True)
    kinds = [None, *map(type, clean.commands[:60]), None]
    # Within a row of equal commands, such as slices, the first and the last stand for all.
    steps = (n for n in range(len(kinds) - 2) if len(set(kinds[n : n + 3])) > 1)
    # Every check begins with the same starting run, so one check covers that.
    first = 0 if check == "outputs" else kinds.index(protocol.RunLoop) - 1
    for step in (n for n in steps if n >= first):
        for fault in FAULTS:
            box = FakeBox(**kind, fault=fault, fault_at=step)
            assert_honest(diagnosed(model, box, [check], 40, cache=True), box, [check])


def last_step(model, only, **kind):
    diagnosed(model, clean := FakeBox(**kind), only)
    return max(i for i, each in enumerate(clean.commands) if isinstance(each, protocol.TimeSlice))


def test_advice_goes_when_its_confirmation_crashes_and_returns_when_it_holds(model, monkeypatch):
    step = last_step(model, ["zero-copy"], call_ms=copy_bound_ms)
    box = FakeBox(copy_bound_ms, fault="crash", fault_at=step)
    job = diagnosed(model, box, ["zero-copy"])
    found, diagnosis = found_in(job), job.report().diagnosis
    assert (diagnosis.advice, found["zero-copy"].fix, diagnosis.outcome) == (
        None,
        None,
        "unsettled",
    )
    assert (found["confirmation"].reason, "crashed" in diagnosis.verdict) == ("failed", True)
    assert diagnosis.verdict.startswith("Not confirmed: Copying frames")
    box.install(monkeypatch)
    again = job.continued(open_checks(job.report()), 60)
    again.run(threading.Event())
    assert (again.report().diagnosis.advice.settings.feed, again.report().open_findings) == (
        "shared",
        [],
    )


def test_noise_makes_a_check_unclear_and_the_headline_says_so(model):
    box = FakeBox(lambda settings: 5.0, noise=0.5)
    job = diagnosed(model, box, ["warm-up", "device"])
    assert (found_in(job)["device"].status, found_in(job)["device"].reason) == (
        "skipped",
        "unclear",
    )
    assert job.report().diagnosis.verdict == "No fault in 1 check. Device is unclear."


def test_wrong_gpu_outputs_get_the_correct_cpu_and_no_feed_on_that_gpu(model):
    box = FakeBox(
        lambda settings: 1.0 if settings.device == "CPU" else copy_bound_ms(settings),
        output=lambda settings: 1.0 if settings.device == "CPU" else 0.1,
    )
    job = diagnosed(model, box, ["device", "zero-copy", "outputs"])
    advice = job.report().diagnosis.advice.settings
    assert (found_in(job)["outputs"].status, advice.device, advice.feed) == (
        "problem",
        "CPU",
        "copy",
    )
    assert "Your present ones do not" in found_in(job)["device"].action
    slow_cpu = replace(box, call_ms=lambda s: 50.0 if s.device == "CPU" else copy_bound_ms(s))
    assert (
        diagnosed(model, slow_cpu, ["device", "zero-copy", "outputs"]).report().diagnosis.advice
        is None
    )


def test_the_f32_side_is_warmed_up_before_it_is_timed(model):
    box = FakeBox(output=lambda s: 1.0 if s.precision == "f32" else 0.5)
    assert found_in(diagnosed(model, box, ["outputs"]))["outputs"].fix.settings.precision == "f32"
    kinds = [type(command) for command in box.commands]
    last_load = len(kinds) - kinds[::-1].index(protocol.Load)
    assert protocol.WarmUp in kinds[last_load : kinds.index(protocol.TimeSlice)]


def test_a_slow_gpu_is_not_called_hung(model):
    job = diagnosed(model, FakeBox(lambda s: 1300 * healthy_ms(s)), ["batch", "gpu-hang"], 3000)
    assert found_in(job)["gpu-hang"].status == "ok"
    assert found_in(job)["batch"].figures["per_frame_ms"] == pytest.approx(6500, rel=0.05)


def test_a_hang_in_the_first_inference_is_noticed(model):
    box = FakeBox(fault="hang", fault_at=2)
    job = diagnosed(model, box)
    assert isinstance(box.commands[2], protocol.WarmUp)
    assert (found_in(job)["gpu-hang"].status, box.now_s < 300) == ("problem", True)


def test_a_rule_that_raises_fails_only_its_check(model):
    report = diagnosed(model, FakeBox(), ["warm-up", "fallback"]).report()
    report = conclude(report, RULES | {"warm-up": lambda case, evidence: None + 1})
    assert [(f.id, f.reason) for f in report.findings] == [
        ("fallback", None),
        ("warm-up", "failed"),
    ]
    assert report.diagnosis.outcome == "unsettled"


@pytest.mark.parametrize("change", ["replaced", "removed"])
@pytest.mark.parametrize(
    "words",
    [["diagnose"], ["compare"], ["run"], ["matrix", "--devices", "CPU"]],
    ids=lambda w: w[0],
)
def test_a_model_that_changes_stops_the_job(model, monkeypatch, capsys, words, change):
    def meddle(command):
        if isinstance(command, protocol.RunLoop | protocol.TimeSlice) and model.exists():
            model.write_bytes(b"other weights") if change == "replaced" else model.unlink()

    FakeBox(on_command=meddle).install(monkeypatch)
    assert status_of(monkeypatch, words[0], model, *words[1:]) == 1
    out, errors = capsys.readouterr()
    assert "while it was being measured" in errors
    assert "while it was being measured" in " ".join(out.split())


def status_of(monkeypatch, *words):
    monkeypatch.setattr(cli, "_cancel_on_signals", threading.Event)
    return cli.main([str(word) for word in words])


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (["--only", "async"], 1),
        (["--only", "async,warm-up"], 0),
        (["--only", "async,warm-up", "--fail-on", "problem"], 1),
        (["--only", "pipeline"], 0),
    ],
)
def test_the_exit_status_after_a_crash(model, monkeypatch, capsys, flags, status):
    FakeBox(fault="crash", fault_at=8).install(monkeypatch)
    assert status_of(monkeypatch, "diagnose", model, *flags, "--json", "-") == status
    out, errors = capsys.readouterr()
    diagnosis = json.loads(out)["diagnosis"]
    assert diagnosis["outcome"] == "unsettled"
    if "pipeline" not in flags:
        assert "The sync or async check failed. " in diagnosis["verdict"]
        assert "run it again with --only async" in errors


def test_no_time_for_any_check_is_a_failure(model, monkeypatch):
    FakeBox().install(monkeypatch)
    assert status_of(monkeypatch, "diagnose", model, "--only", "async", "--budget", 1) == 1


def test_a_full_temporary_disk_is_not_blamed_on_the_model(model, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=60_000))
    for finding in diagnosed(model, FakeBox(), ["cache", "load-time"]).report().findings:
        assert (finding.reason, "disk is full" in finding.evidence) == ("failed", True)


def test_compare_starts_each_side_several_times(model, monkeypatch):
    box = FakeBox().install(monkeypatch)
    (comparison,) = ovdiag.compare(model, {}, {}).comparisons
    assert sum(isinstance(command, protocol.WarmUp) for command in box.commands) == 8
    assert (comparison.verdict, comparison.low < 0.99, comparison.high > 1.01) == (
        "same",
        True,
        True,
    )


def test_more_time_settles_a_near_tie_with_new_processes(model):
    def loads_and_status(budget_s):
        box = FakeBox(lambda settings: 5.0 if settings.device == "GPU" else 4.95)
        status = found_in(diagnosed(model, box, ["device"], budget_s))["device"].status
        return sum(isinstance(command, protocol.Load) for command in box.commands), status

    assert loads_and_status(None) == (4, "ok")


def test_an_input_file_that_changes_stops_the_diagnosis(model, tmp_path):
    data = tmp_path / "frame.npy"
    data.write_bytes(b"one frame")
    box = FakeBox(
        on_command=lambda c: isinstance(c, protocol.RunLoop) and data.write_bytes(b"another")
    )
    report = diagnosed(model, box, ["outputs"], inputs=(f"={data}",)).report()
    assert report.diagnosis.verdict.startswith("The file frame.npy changed")


def test_the_cache_is_not_blamed_for_a_model_that_samples_noise(model):
    draws = itertools.cycle([1.0, 5.0, 9.0])
    report = diagnosed(model, FakeBox(output=lambda settings: next(draws)), ["cache"]).report()
    assert (report.findings[0].reason, report.diagnosis.outcome) == ("unclear", "unsettled")


def test_a_new_check_is_one_definition_and_one_line(model, monkeypatch, capsys):
    @dataclass(frozen=True)
    class Weights:
        count: int

    def judge(found, case):
        return case.finding("warning", f"It has {found.count} weights.", "So many.", "Prune it.")

    check = Check(
        "weight-count",
        Weights,
        lambda lab: Weights(lab.start.model.weights),
        judge,
    )
    monkeypatch.setitem(CHECKS, check.id, check)
    monkeypatch.setitem(RULES, check.id, check.rule)
    FakeBox().install(monkeypatch)
    assert status_of(monkeypatch, "diagnose", model, "--only", check.id, "--markdown", "-") == 0
    assert all("It has 1000 weights." in text for text in capsys.readouterr())


def test_the_outputs_are_checked_first_and_however_short_the_budget(model):
    box = FakeBox(output=lambda settings: 1.0 if settings.device == "CPU" else 0.1)
    report = diagnosed(model, box, budget_s=1).report()
    assert report.diagnosis.verdict.startswith("The outputs of GPU at f16 are off by")
    measured = [each.check for each in report.diagnosis.evidence if CHECKS[each.check].needs_run]
    assert measured[0] == "outputs"


@pytest.mark.parametrize(
    ("device", "status", "title"),
    [
        ("GPU", "warning", "the outputs are right. Yours are off by"),
        ("CPU", "note", "the outputs change."),
    ],
)
def test_a_slower_device_with_other_outputs_is_a_finding(model, device, status, title):
    box = FakeBox(
        lambda settings: 5.0 if settings.device == device else 20.0,
        output=lambda settings: 1.0 if settings.device == "CPU" else 0.1,
    )
    finding = found_in(diagnosed(model, box, ["device"], device=device))["device"]
    assert (finding.status, title in finding.title) == (status, True), finding.title


def test_the_same_outputs_name_what_they_were_set_against(model):
    report = diagnosed(model, FakeBox(copy_bound_ms), ["zero-copy"]).report()
    assert "The outputs are the same as with your settings." in report.diagnosis.detail


def test_async_from_the_cpu_does_not_turn_batching_on_with_the_move_to_a_gpu(model):
    box = FakeBox(lambda s: healthy_ms(s) / (1.5 if s.mode == "async" else 1))
    job = DiagnoseJob(Settings(str(model), "CPU"), ["device", "async"], goal="throughput")
    with pytest.MonkeyPatch.context() as patch:
        box.install(patch)
        job.run(threading.Event())
    advice = job.report().diagnosis.advice.settings
    assert (advice.device, advice.mode, advice.properties) == (
        "GPU",
        "async",
        {"ALLOW_AUTO_BATCHING": "NO"},
    )


@pytest.mark.parametrize(
    ("stored", "device", "status"),
    [("f16", "CPU", "note"), ("f32", "CPU", "ok"), ("f16", "GPU", "ok")],
)
def test_f16_weights_only_halve_the_file_on_a_cpu(model, stored, device, status):
    report = diagnosed(model, FakeBox(), ["precision"], device=device).report()
    start = replace(report.runs[0], model=replace(report.runs[0].model, weight_type=stored))
    (finding,) = conclude(replace(report, runs=(start, *report.runs[1:])), RULES).findings
    assert finding.status == status
    assert ("only halve the file: this CPU computes in f32" in finding.title) == (status == "note")
