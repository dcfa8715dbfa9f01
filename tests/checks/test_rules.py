"""The rules, on evidence recorded on an NVIDIA H100 and on changes to it."""

from dataclasses import replace

import pytest

from ovdiag.engine.failures import failing_as
from ovdiag.errors import HUNG, MeasureError
from ovdiag.features.diagnose.checks import RULES
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.features.diagnose.rules.verdict import conclude
from ovdiag.records.comparison import Estimate
from ovdiag.records.finding import Evidence, Layer
from ovdiag.records.language import Generation
from ovdiag.records.run import Counters, Effective, Run, Sample, Summary
from ovdiag.settings import Settings
from tests.reports import stored

MODELS = ("squeezenet", "copy-bound", "resnet50")


def judged(report):
    report = conclude(replace(report, findings=()), RULES)
    return report, {finding.id: finding for finding in report.findings}


def with_evidence(report, check, **changes):
    evidence = tuple(
        replace(each, **{k: getattr(each, k) | v for k, v in changes.items()})
        if each.check == check
        else each
        for each in report.diagnosis.evidence
    )
    return replace(report, diagnosis=replace(report.diagnosis, evidence=evidence))


def with_comparisons(report, check, estimate=None, **changes):
    (evidence,) = [each for each in report.diagnosis.evidence if each.check == check]
    if estimate:
        changes |= {key: getattr(estimate, key) for key in ("speedup", "low", "high", "verdict")}
        changes |= {"latency": estimate, "throughput": estimate}
    comparisons = tuple(
        replace(each, **changes) if index in evidence.comparisons.values() else each
        for index, each in enumerate(report.comparisons)
    )
    return replace(report, comparisons=comparisons)


@pytest.mark.parametrize("model", MODELS)
def test_what_the_h100_showed(model):
    report, found = judged(stored(f"h100-{model}"))
    problems = {check for check, finding in found.items() if finding.status == "problem"}
    assert problems - {"device"} == ({"zero-copy"} if model == "copy-bound" else set())
    assert ("never makes up" in found["device"].detail, "device" in problems) == (True, True)
    assert (found["memory"].status, found["outputs"].status) == ("note", "ok")
    assert (found["busy-wait"].status, found["busy-wait"].fix) == ("note", None)
    assert report.diagnosis.advice.settings.device == "CPU"
    for finding in report.findings:
        assert all(text.endswith(".") for text in (finding.title, finding.evidence, finding.action))


def test_resnet_gains_next_to_nothing_from_zero_copy_and_runs_reference_kernels():
    found = judged(stored("h100-resnet50"))[1]
    assert found["zero-copy"].title.startswith("Zero-copy will not help")
    assert found["zero-copy"].figures["feed_share"] < 0.05
    assert found["layers"].figures["reference_share"] > 0.9


@pytest.mark.parametrize(
    ("estimate", "status"),
    [
        (Estimate(1.18, 1.1, 1.3, "faster", 10, 8.5), "problem"),
        (Estimate(1.17, 1.1, 1.3, "faster", 10, 8.5), "warning"),
        (Estimate(1.5, 1.02, 2.0, "faster", 10, 6.7), "warning"),
        (Estimate(1.04, 1.03, 1.05, "faster", 10, 9.6), "ok"),
        (Estimate(1.5, 0.9, 2.0, "inconclusive", 10, 6.7), "skipped"),
    ],
)
def test_a_problem_is_a_sure_loss_of_fifteen_percent(estimate, status):
    report = with_comparisons(stored("h100-resnet50"), "device", estimate)
    found = judged(with_comparisons(report, "confirmation", estimate))[1]
    assert found["device"].status == status


def test_a_faster_gpu_repays_its_start():
    slower_cpu = Estimate(0.5, 0.4, 0.6, "slower", 100, 50)
    finding = judged(with_comparisons(stored("h100-resnet50"), "device", slower_cpu))[1]["device"]
    assert (finding.status, "makes up for that after" in finding.detail) == ("ok", True)


def test_a_change_that_alters_the_outputs_is_not_advised():
    found = judged(with_comparisons(stored("h100-resnet50"), "device", output_difference=0.4))[1]
    assert (found["device"].reason, found["device"].fix) == ("unclear", None)


def test_a_change_whose_outputs_were_not_compared_is_not_advised():
    found = judged(with_comparisons(stored("h100-resnet50"), "device", output_difference=None))[1]
    assert ("could not be compared" in found["device"].title, found["device"].fix) == (True, None)


@pytest.mark.parametrize("figure", ["difference", "frames", "non_finite", "self_difference"])
def test_a_missing_figure_fails_its_check(figure):
    report = with_evidence(stored("h100-squeezenet"), "outputs", figures={figure: None})
    assert judged(report)[1]["outputs"].reason == "failed"


@pytest.mark.parametrize("check", ["async", "batch", "zero-copy"])
def test_a_gain_with_other_outputs_is_not_called_no_gain(check):
    twice = Estimate(2, 1.9, 2.1, "faster", 5, 10)
    report = with_comparisons(stored("h100-squeezenet"), check, twice, output_difference=0.4)
    finding = judged(report)[1][check]
    assert ("is faster, but the outputs differ by 40%" in finding.title, finding.fix) == (
        True,
        None,
    )


@pytest.mark.parametrize(("failed", "outcome"), [(False, "clear"), (True, "unsettled")])
def test_a_check_that_broke_rules_out_the_all_clear(failed, outcome):
    report = stored("h100-squeezenet")
    only = (Evidence("warm-up"), Evidence("memory", skipped="It did not run.", failed=failed))
    report = judged(replace(report, diagnosis=replace(report.diagnosis, evidence=only)))[0]
    assert report.diagnosis.outcome == outcome


def test_a_gain_that_fresh_processes_refute_is_withdrawn():
    no_gain = Estimate(1.0, 0.98, 1.02, "same", 8, 8)
    report, found = judged(with_comparisons(stored("h100-copy-bound"), "confirmation", no_gain))
    assert (found["zero-copy"].status, found["device"].status) == ("note", "note")
    assert report.diagnosis.advice is None


def test_async_is_a_problem_only_when_throughput_is_the_goal():
    report = with_comparisons(
        stored("h100-squeezenet"), "async", Estimate(1.4, 1.3, 1.5, "faster", 5, 7)
    )
    wanted = replace(report, diagnosis=replace(report.diagnosis, goal="throughput"))
    assert [judged(each)[1]["async"].status for each in (report, wanted)] == ["note", "problem"]


@pytest.mark.parametrize(
    ("figures", "status"),
    [
        ({"difference": 1.0, "non_finite": 9}, "problem"),
        ({"difference": 0.1}, "warning"),
        ({"difference": 0.5, "self_difference": 0.5}, "skipped"),
    ],
)
def test_wrong_outputs(figures, status):
    report = with_evidence(stored("h100-squeezenet"), "outputs", figures=figures)
    assert judged(report)[1]["outputs"].status == status


def test_the_creep_of_a_healthy_driver_is_no_leak_even_over_few_cycles():
    report = stored("h100-resnet50")
    (evidence,) = [each for each in report.diagnosis.evidence if each.check == "memory"]
    few = {name: values[:8] for name, values in evidence.series.items()}
    assert judged(with_evidence(report, "memory", series=few))[1]["memory"].status == "note"
    on_gpu = {"gpu_bytes": tuple(cycle * 2.0**27 for cycle in range(8))}
    assert judged(with_evidence(report, "memory", series=on_gpu))[1]["memory"].status == "problem"


def judged_alone(check, run, **evidence):
    report = stored("h100-squeezenet")
    evidence = Evidence(check, {"sustained": len(report.runs)}, **evidence)
    return RULES[check](Case(replace(report, runs=(*report.runs, run)), evidence), evidence)[0]


@pytest.mark.parametrize(
    ("late_frames", "reasons", "status", "words"),
    [
        (100, (), "ok", "holds"),
        (70, (), "note", "30% slower"),
        (70, ("thermal", "prochot"), "warning", "held back by heat."),
        (100, ("pl1",), "note", "its power limit"),
    ],
)
def test_throttling_needs_the_gpus_own_word(late_frames, reasons, status, words):
    samples = tuple(
        Sample(t, "steady", 100 if t < 6 else late_frames, span_s=1,
               counters=Counters(0.5, throttled_by=reasons * (t >= 6)))
        for t in range(1, 13)
    )  # fmt: skip
    run = Run(Settings(), summary=Summary(seconds=12, counters=Counters(0.5)), samples=samples)
    finding = judged_alone("throttling", run)
    assert (finding.status, words in finding.title) == (status, True)
    assert "busy 50% of the time, so it waits for work" in finding.detail


def test_a_few_stalled_tokens_are_no_slowing_down():
    samples = tuple(Sample(t, "steady", 160 if t < 6 else 30, 6.0, span_s=1) for t in range(1, 13))
    run = Run(Settings(), summary=Summary(seconds=12), samples=samples, generation=Generation())
    assert judged_alone("throttling", run).status == "ok"


@pytest.mark.parametrize(
    ("error", "logged", "status"),
    [(None, None, "ok"), (None, 2, "warning"), ("It stopped.", 0, "problem")],
)
def test_gpu_hang(error, logged, status):
    run = Run(Settings(), effective=Effective(("GPU.0",)), error=error, failure=error and HUNG)
    evidence = {"figures": {"kernel_hangs": logged}, "facts": {"last": "GPU HANG"}}
    assert judged_alone("gpu-hang", run, **evidence).status == status


def test_another_program_on_the_gpu_is_named():
    other = {"figures": {"other_gpu_share": 0.6}, "facts": {"gpu_users": "ffmpeg"}}
    finding = judged(with_evidence(stored("h100-squeezenet"), "contention", **other))[1][
        "contention"
    ]
    assert (finding.status, finding.evidence.startswith("ffmpeg")) == ("warning", True)


@pytest.mark.parametrize(
    "kernel", ["ocl:ref:any__f16", "ocl:reusable:ref", "convolution_gpu_ref__f32"]
)
def test_reference_kernels_are_known_by_either_spelling(kernel):
    layers = (Layer("conv", "Convolution", kernel, "f16", 5.0, 1.0),)
    report, evidence = stored("h100-squeezenet"), Evidence("layers", {"profiled": 0}, layers=layers)
    (finding,) = RULES["layers"](Case(report, evidence), evidence)
    assert (finding.status, finding.title.endswith("This GPU is not Intel's.")) == ("warning", True)


@pytest.mark.parametrize(
    "code", ["CL_OUT_OF_RESOURCES", "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"]
)
def test_a_gpu_that_gives_up_is_named_with_its_three_causes(code):
    with pytest.raises(MeasureError) as caught, failing_as("Inference failed"):
        raise RuntimeError(f"[GPU] clFinish, error code: -5 {code}")
    run = Run(Settings(), error=str(caught.value), failure=caught.value.failure)
    finding = judged_alone("gpu-hang", run)
    assert finding.status == "problem"
    assert all(cause in finding.evidence for cause in ("hung", "memory", "wrong address"))
