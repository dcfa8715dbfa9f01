import math
import random
from dataclasses import replace

import pytest

from ovdiag.features.program.rules.device import judge_device
from ovdiag.features.program.rules.memory import allowing_for_text, judge_memory
from ovdiag.records.machine import Device, Machine
from ovdiag.records.program import BusyThread, Program, busy_helper
from ovdiag.records.run import Counters, Run, Sample, Summary, Usage
from ovdiag.records.timeline import Timeline
from ovdiag.settings import Settings

MIB = 2**20


def watch_of(mib_at, seconds=20, step_s=0.25, gpu_mib_at=None):
    timeline = Timeline()
    for step in range(1, int(seconds / step_s) + 1):
        readings = [int(MIB * (100 + mib_at(step_s * (step - part / 5)))) for part in range(5)]
        usage, t_s = Usage(max(readings), min(readings), MIB, 4), step * step_s
        gpu_bytes = gpu_mib_at and int(MIB * gpu_mib_at(t_s))
        timeline.add(Sample(t_s, "steady", span_s=step_s, usage=usage, gpu_bytes=gpu_bytes))
    program = Program(7, "app", free_bytes=3600 * MIB)
    return Run(Settings(""), samples=tuple(timeline.samples), program=program)


def test_no_sawtooth_is_called_a_leak_whatever_its_period_phase_and_noise():
    for seed in range(400):
        dice = random.Random(seed)
        period_s, height = math.exp(dice.uniform(-2, 2.8)), dice.uniform(5, 500)
        phase_s, noise = dice.uniform(0, period_s), dice.uniform(0, 0.2) * height

        def mib_at(t_s):
            return height * ((t_s + phase_s) / period_s % 1) + noise * dice.random()  # noqa: B023

        assert judge_memory(watch_of(mib_at)).status != "problem", (period_s, height, noise)


@pytest.mark.parametrize(
    ("mib_at", "status", "words"),
    [
        (lambda t: t, "problem", "3,600 MiB an hour. Memory will run out in about 1 h"),
        (lambda t: 20 * (t // 3), "problem", "It leaks"),
        (lambda t: 200 * (1 - math.exp(-t / 2)), "ok", "stayed level"),
        (lambda t: 200 * (1 - math.exp(-t / 10)), "note", "too early"),
        (lambda t: 300 * (t > 9), "ok", "stayed level"),
        (lambda t: 300 * (t > 16), "note", "too early"),
        (lambda t: t / 20, "note", "grows slowly"),
        (lambda t: 5 * (t > 2) - 2 * (t > 9) + 2 * (t > 14), "note", "grows slowly"),
        (lambda t: 0, "ok", "level"),
    ],
)
def test_shapes(mib_at, status, words):
    finding = judge_memory(watch_of(mib_at))
    assert (finding.status, words in finding.title) == (status, True), finding.title


@pytest.mark.parametrize(
    ("mib_per_s", "seconds", "status"),
    [(1, 20, "note"), (20, 20, "problem"), (0.5, 200, "problem")],
)
def test_a_language_models_cache_may_fill_at_first(mib_per_s, seconds, status):
    run = watch_of(lambda t: mib_per_s * t, seconds)
    assert allowing_for_text(judge_memory(run), run).status == status


def test_a_slow_leak_under_a_sawtooth_survives_a_day_of_merging():
    run = watch_of(lambda t: 40 * (t / 70 % 1) + t / 3600, seconds=86400, step_s=10)
    assert judge_memory(run).figures["leak_bytes_per_hour"] == pytest.approx(MIB, rel=0.2)


def test_a_leak_of_gpu_memory_is_named_as_such():
    finding = judge_memory(watch_of(lambda t: 0, gpu_mib_at=lambda t: 50 + t))
    assert finding.title == "It leaks 3,600 MiB an hour on the GPU."


def test_a_heap_that_settles_in_a_few_steps_is_no_leak():
    # Ultralytics, which opens its video again every 3 s.
    steps = {1.5: 2.8, 2.5: 0.5, 3.5: 7.1, 6.5: 3.8}
    run = watch_of(lambda t: 360 + sum(mib for at, mib in steps.items() if t > at), 9, step_s=1)
    assert "too little to call a leak" in judge_memory(run).title
    assert judge_memory(watch_of(lambda t: 360 + 2 * t, 9, step_s=1)).status == "problem"


def test_a_short_watch_is_not_judged():
    assert judge_memory(watch_of(lambda t: 100 * t, seconds=5)).status == "skipped"


@pytest.mark.parametrize(
    ("plugins", "gpu_open", "busy", "cores", "status", "words"),
    [
        ((), False, None, 1, "skipped", "not known"),
        (("CPU",), True, 0.5, 1, "warning", "does not infer on the GPU"),
        (("CPU", "GPU"), False, None, 1, "warning", "does not infer on the GPU"),
        (("CPU", "GPU"), True, None, 1, "note", "cannot be seen"),
        (("CPU", "GPU"), True, 0.0, 2, "warning", "runs on the CPU"),
        (("CPU", "GPU"), True, 0.0, 0, "note", "idle"),
        (("GPU",), True, 0.6, 1, "ok", "busy 60%"),
    ],
)
def test_device(plugins, gpu_open, busy, cores, status, words):
    program = Program(7, "app", openvino="2025.1.0", plugins=plugins, gpu_open=gpu_open)
    run = Run(
        Settings(""), summary=Summary(cpu_cores=cores, counters=Counters(busy)), program=program
    )
    finding = judge_device(run, Machine(devices=(Device("GPU"),)))
    assert (finding.status, words in finding.title) == (status, True), finding.title


@pytest.mark.parametrize(
    ("busy", "caveat", "status", "words"),
    [
        (0.0, "unreliable", "skipped", "cannot be seen"),
        (0.6, "unreliable", "ok", "It uses the GPU."),
        (0.6, "upper-bound", "ok", "at most 60%"),
        (0.0, "upper-bound", "warning", "runs on the CPU"),
    ],
)
def test_a_doubtful_busy_share_claims_no_more_than_it_shows(busy, caveat, status, words):
    summary = Summary(cpu_cores=2, counters=Counters(busy, busy_caveat=caveat))
    program = Program(7, "app", plugins=("GPU",), gpu_open=True)
    finding = judge_device(Run(Settings(""), summary=summary, program=program), Machine())
    assert (finding.status, words in finding.title) == (status, True), finding.title


def test_a_leak_stays_a_problem_when_its_only_process_ends():
    run = watch_of(lambda t: 20 * t if t < 19.6 else -90)
    assert judge_memory(replace(run, program=replace(run.program, ended=True))).status == "problem"


def test_a_box_without_a_gpu_is_not_told_to_use_one():
    program = Program(7, "app", plugins=("CPU",), gpu_open=False)
    finding = judge_device(Run(Settings(""), program=program), Machine(devices=(Device("CPU"),)))
    assert (finding.status, "compile_model" in finding.action) == ("ok", False)


@pytest.mark.parametrize(("cores", "is_helper"), [(0.8, True), (0.62, False)])
def test_a_thread_that_never_rests_is_told_from_openvinos_own(cores, is_helper):
    thread = BusyThread(1, 2, "decoder", cores, 0.18, (0, 1))
    assert bool(busy_helper(Program(1, "app", threads=(thread,)), {1}, 0.78)) is is_helper
