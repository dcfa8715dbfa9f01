"""A trace explains programs of each kind, in the terms of the way that they call OpenVINO."""

import os
import subprocess

import pytest

from ovdiag.features.program.rules.memory import judge_memory
from ovdiag.features.program.rules.outside import judge_outside
from ovdiag.features.program.rules.shapes import with_shapes
from ovdiag.features.program.rules.traced import Traced
from ovdiag.records.machine import Machine
from ovdiag.records.program import BusyThread, Program
from ovdiag.records.trace import Spans, Trace
from ovdiag.records.traced_model import Shapes, TracedModel
from tests import models
from tests.diagnosis.test_program import watch_of
from tests.support import customers_environment, ovdiag, require
from tests.trace.building import HABITS, PROGRAMS

pytestmark = pytest.mark.engine
MIB = 2**20


@pytest.fixture
def sessions(tmp_path):
    python = customers_environment("onnxruntime") / "bin/python"
    return [python, PROGRAMS / "sessions.py", models.onnx_reader(tmp_path)]


def test_an_async_program_is_told_to_keep_its_queue(traced, squeezenet):
    finding = traced(*HABITS, "queue_every_batch", squeezenet, 150).finding("app-requests")
    assert finding["title"] == "It makes a new request for every frame."
    assert "AsyncInferQueue(compiled)  # once" in finding["example"]
    assert (finding["status"] == "note") == (finding["figures"]["share"] < 1 - 1 / 1.05)


@pytest.mark.parametrize("has_perf", [True, False], ids=["perf events", "the probe's own samples"])
def test_a_native_programs_hot_function_is_named(traced, cpp, tiny, has_perf, tmp_path):
    refusal = "from ovdiag.system import root_helper\nroot_helper._PERF_EVENT_OPEN.clear()"
    (tmp_path / "sitecustomize.py").write_text(refusal)
    environment = os.environ | ({} if has_perf else {"PYTHONPATH": str(tmp_path)})
    seen = traced(cpp, "prepare_slowly", tiny, 10**9, flags=["--seconds", 5], env=environment)
    assert (seen.trace["library_cores"] is not None) == has_perf
    assert "prepare_slowly() in habits takes" in seen.said("app-outside", "problem")
    assert seen.model["api"] == "native"


@pytest.mark.alone
def test_a_step_in_memory_is_tied_to_its_one_large_input(traced, tmp_path):
    model = models.classifier(tmp_path, (1, 3, -1, -1))
    seen = traced(*HABITS, "one_large_page", model, 100)
    assert "Its input was [1,3,1200,1200]" in seen.said("app-memory", "problem", "warning")
    assert "release_memory" in seen.finding("app-memory")["example"]
    assert "always gets the same" not in seen.said("app-config", "note", "warning")
    assert seen.trace["outcome"] == "found"
    mended = traced(*HABITS, "one_large_page_given_back", model, 100)
    assert not mended.said("app-memory", "problem", "warning")


@pytest.mark.alone
def test_growth_is_tied_to_new_shapes_and_advice_is_for_onnx_runtime(traced, sessions):
    seen = traced(*sessions, 8, "CPU", "widths")
    said = seen.said("app-memory", "problem")
    assert "for each new input shape" in said, (seen.finding("app-memory"), seen.model["shapes"])
    assert (seen.model["api"], seen.model["shapes"]["count"] > 8) == ("onnxruntime", True)
    assert not any("core." in finding["example"] for finding in seen.findings)


def test_a_provider_that_falls_back_is_named(traced, sessions):
    seen = traced(*sessions, 5, "NPU")
    said = seen.said("app-fallback", "problem")
    assert "asked OpenVINO for NPU, which this box lacks" in said
    assert "fallen back to CPUExecutionProvider" in said
    assert "compile_model" not in seen.done.stdout


@pytest.mark.alone
def test_spinning_threads_are_named_and_the_fix_stops_them(traced, squeezenet, tmp_path):
    require(len(os.sched_getaffinity(0)) > 1, "needs two cores")
    library = tmp_path / "libspins.so"
    build = ["gcc", "-O2", "-fopenmp", "-shared", "-fPIC", PROGRAMS / "spins.c", "-o", library]
    subprocess.run(build, check=True)

    def trace(**variables):
        environment = os.environ | {"LIBRARY": str(library)} | variables
        program = [*HABITS, "openmp_between_calls", squeezenet]
        return traced(*program, flags=["--seconds", 4], env=environment)

    seen = trace(OMP_WAIT_POLICY="ACTIVE")
    figures = seen.finding("app-slowed")["figures"]
    is_slowed = figures["latency_ms"] >= 1.25 * figures["alone_ms"]
    assert seen.trace["library_cores"]["openmp"] > 0.1
    assert ("OMP_WAIT_POLICY=PASSIVE" in seen.finding("app-slowed")["example"]) == is_slowed
    assert "OpenMP" not in trace(OMP_WAIT_POLICY="PASSIVE").finding("app-slowed")["title"]


def test_a_cache_that_is_missed_at_every_start_is_named(traced, squeezenet, tmp_path):
    def trace(folder):
        environment = os.environ | {"FOLDER": str(tmp_path / folder)}
        return traced(*HABITS, "set_on_the_core", squeezenet, 5, env=environment)

    assert "The folder is 0x55b462f366b0." in trace("0x55b462f366b0").said("app-config", "warning")
    assert [trace("cache").model["cache_miss"] for _ in range(2)] == ["filled", None]


def test_a_compile_that_throws_is_told_with_its_error(tiny):
    done = ovdiag("trace", "--diagnose", "--", *HABITS, "plain", tiny, 1, "NO_SUCH_DEVICE")
    said = " ".join((done.stdout + done.stderr).split())
    assert "Compiling tiny.xml for NO_SUCH_DEVICE failed" in said
    assert "compiled none" not in said


def test_no_fault_needs_the_model_diagnosed(squeezenet):
    done = ovdiag("trace", "--seconds", 3, "--", *HABITS, "plain", squeezenet)
    assert "No fault" not in done.stdout
    assert "Inference takes" in done.stdout.partition("\n\n")[0].replace("\n", "")


@pytest.mark.alone
def test_a_program_that_waits_for_its_own_process_has_no_speed_to_spare(traced, squeezenet):
    seen = traced(*HABITS, "decoder_in_a_process", squeezenet, flags=["--seconds", 6])
    assert "It waits for its process" in seen.said("app-outside", "problem")


@pytest.mark.alone
def test_work_before_a_call_that_throws_is_no_sleep(traced, tmp_path):
    seen = traced(*HABITS, "works_and_throws", models.fails_when_inferring(tmp_path), 200)
    assert seen.trace["work_share"] > 0.7 * (1 - seen.trace["inside_share"])


@pytest.mark.parametrize(
    ("decoder_cores", "callback_share", "title"),
    [
        (0.1, 0.0, "It keeps up, and waits 40% of the time."),
        (0.5, 0.0, "It waits 40% of the time, while its other threads work."),
        (0.1, 0.5, "Its callbacks take 50% of the time, and hold its requests up."),
    ],
)
def test_only_a_wait_that_nothing_fills_is_speed_to_spare(decoder_cores, callback_share, title):
    trace = Trace(
        inside_share=0.55,
        work_share=0.05,
        callback_share=callback_share,
        callback_cpu_share=callback_share,
        spans=Spans(("call",), (0.0,), (1.0,), (1,)),
        openvino_threads=(2,),
    )
    cores = {1: 0.6, 2: 0.5, 3: decoder_cores}
    threads = tuple(BusyThread(1, n, "app", each, 0, (0, 1)) for n, each in cores.items())
    assert (
        judge_outside(Traced(trace, Program(1, "app", threads=threads), Machine())).title == title
    )


@pytest.mark.parametrize(("gained_mib", "has_more"), [(190, False), (120, True)])
def test_growth_outside_the_calls_is_not_laid_to_the_shapes(gained_mib, has_more):
    shapes = Shapes(100, first_s=0.1, last_s=20, gained_bytes=gained_mib * MIB)
    trace = Trace(models=(TracedModel("m.xml", "CPU", shapes=shapes),))
    run = watch_of(lambda t_s: 10 * t_s)
    finding = with_shapes(judge_memory(run), run, trace)
    assert finding.figures["kept_bytes"] == gained_mib * MIB
    assert ("outside those calls" in finding.evidence) == has_more


def test_the_start_up_is_not_counted_as_growth_for_the_shapes():
    shapes = Shapes(100, first_s=3, last_s=20, gained_bytes=34 * MIB)
    trace = Trace(models=(TracedModel("m.xml", "CPU", shapes=shapes),), steady_from_s=3)
    run = watch_of(lambda t_s: 200 + 2 * t_s if t_s > 2.5 else 0)
    finding = with_shapes(judge_memory(run), run, trace)
    assert "for each new input shape" in finding.title
    assert "outside those calls" not in finding.evidence
