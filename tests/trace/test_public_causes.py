"""Causes from public reports: copied models and outputs, OpenMP's binding, a spinning wait."""

import os
from dataclasses import replace

import numpy as np
import openvino.opset13 as ops
import pytest

from ovdiag.features.program.rules import gains
from ovdiag.features.program.rules.config import judge_config
from ovdiag.features.program.rules.generation import judge_generation
from ovdiag.features.program.rules.held import judge_held_memory
from ovdiag.features.program.rules.outside import judge_outside
from ovdiag.features.program.rules.traced import Traced
from ovdiag.features.program.rules.tries import judge_tries
from ovdiag.records.comparison import FASTER, THROUGHPUT, Estimate
from ovdiag.records.language import Generation
from ovdiag.records.machine import Device, Machine
from ovdiag.records.program import BusyThread, Program
from ovdiag.records.run import Counters
from ovdiag.records.trace import Mark, Spans, Trace
from ovdiag.records.traced_model import TracedInput, TracedModel
from ovdiag.records.tries import Try
from ovdiag.runner.trace.models import described
from tests import models
from tests.support import require
from tests.trace.building import HABITS

MIB = 2**20
MODEL = TracedModel("m.xml", "CPU", calls=100, fps=20, in_flight=0.5, api="python", digest="ab")


def case_of(model, program=None, machine=None, **trace):
    trace = {"inside_share": 0.5, "work_share": 0.5, "fps": 20} | trace
    return Traced(Trace(models=(model,), **trace), program or Program(1, "a"), machine or Machine())


@pytest.mark.parametrize(
    ("has_driver", "video_share", "words"),
    [
        (True, None, "or for the GPU's decoder"),
        (True, 0.4, "or for the GPU's decoder"),
        (True, 0.05, "It keeps up"),
        (False, None, "It keeps up"),
    ],
)
def test_a_wait_that_may_be_for_the_gpus_decoder_is_no_speed_to_spare(
    has_driver, video_share, words
):
    case = case_of(
        MODEL, Program(1, "a", has_media_driver=has_driver), inside_share=0.15, work_share=0.05
    )
    assert words in judge_outside(replace(case, counters=Counters(video_share=video_share))).title


def test_copies_of_one_model_are_named(traced, tmp_path):
    given = ops.parameter([1, 2048], np.float32)
    weights = np.random.default_rng(0).random((2048, 8192), np.float32)
    model = models.save(tmp_path, "wide", [ops.matmul(given, weights, False, False)], [given])
    seen = traced(*HABITS, "a_copy_for_each_worker", model, 40)
    assert "keeps 4 compiled models of wide.xml" in seen.said("app-memory", "warning", "problem")
    assert (seen.model["output_bytes"], seen.model["largest_output"]) == (4 * 8192, "[1,8192]")


@pytest.mark.parametrize(
    ("kinds", "digest", "titles"),
    [
        ("ccc", "ab", ["It keeps 3 compiled models of m.xml, and all but the first take 200 MiB."]),
        ("crcrc", "ab", []),
        ("ccc", None, []),
    ],
)
def test_only_copies_of_one_file_that_are_held_together_count(kinds, digest, titles):
    names = {"c": "compile", "r": "release"}
    marks = tuple(Mark(n, names[k], 0, 1, (n + 1) * 100 * MIB) for n, k in enumerate(kinds))
    trace = Trace(models=(replace(MODEL, digest=digest),), marks=marks)
    found = judge_held_memory(trace)
    assert [finding.title for finding in found] == titles
    assert all("changes each one differently" in finding.action for finding in found)


@pytest.mark.parametrize(
    ("shape", "tokens_per_s", "count"),
    [("[1,2000,64000]", 50, 1), ("[1,1,64000]", 50, 0), ("[1,2000,64000]", None, 0)],
)
def test_logits_for_a_whole_prompt_are_named_if_it_writes(shape, tokens_per_s, count):
    text = Generation(tokens_per_s=tokens_per_s)
    model = replace(MODEL, generation=text, output_bytes=600 * MIB, largest_output=shape)
    titles = [finding.title for finding in judge_held_memory(Trace(models=(model,)))]
    assert titles == ["m.xml scores every place of a prompt, which takes 488 MiB."] * count


def test_a_language_model_without_state_is_named_and_gets_no_shared_outputs():
    past = (TracedInput("past_key_values.0.key", "f32", "[?,8,?,64]"),)
    model = replace(MODEL, generation=Generation(), inputs=past, output_bytes=60 * MIB)
    (finding,) = judge_generation(case := case_of(model, binding_share=0.4))
    assert (finding.status, "has no state" in finding.title) == ("problem", True)
    assert "share_outputs" not in judge_outside(case).action


@pytest.mark.parametrize(
    ("output_bytes", "share", "words"),
    [
        (128 * MIB, 0.45, "Copying the outputs"),
        (4000, 0.45, "Python's part"),
        (MIB, 0.05, "outside"),
    ],
)
def test_time_inside_pythons_infer_is_blamed_on_no_line(output_bytes, share, words):
    case = case_of(replace(MODEL, output_bytes=output_bytes), binding_share=share)
    assert words in judge_outside(case).title


@pytest.mark.parametrize(
    ("model", "work_share"),
    [({"output_bytes": 2**16, "fps": 50_000}, 0.5), ({"output_bytes": 128 * MIB}, 0.02)],
    ids=["Python's cost for each call", "a wait for its lock"],
)
def test_other_time_in_infer_is_not_called_copying(model, work_share):
    busy = Program(1, "a", threads=(BusyThread(1, 1, "a", 2, 0, (0, 1)),), allowed_cores=2)
    shares = {"binding_share": 0.45, "work_share": work_share}
    case = case_of(replace(MODEL, **model), busy, spans=Spans(("call",), threads=(1,)), **shares)
    assert "Python's part" in judge_outside(case).title


@pytest.mark.alone
def test_a_large_output_that_infer_copies_is_named(traced, tmp_path):
    given = ops.parameter([1, 1024], np.float32)
    wide = ops.broadcast(given, np.array([16384, 1024]))
    model = models.save(tmp_path, "wide", [wide], [given])
    said = traced(*HABITS, "plain", model, flags=("--seconds", 6)).said("app-outside", "problem")
    assert "Copying the outputs of wide.xml" in said
    assert "share_outputs=True" in said


@pytest.mark.alone
def test_openmps_binding_is_named_with_its_variable(traced, squeezenet):
    require(len(os.sched_getaffinity(0)) > 1, "needs two cores")
    environment = os.environ | {"OMP_PROC_BIND": "true"}
    seen = traced(*HABITS, "bound_by_openmp", squeezenet, flags=("--seconds", 3), env=environment)
    assert seen.finding("app-affinity")["changes"] == {"env.OMP_PROC_BIND": "false"}


@pytest.mark.parametrize(
    ("variables", "name"),
    [
        ({"OMP_PLACES": "cores"}, "OMP_PLACES"),
        ({"OMP_PLACES": "cores", "OMP_PROC_BIND": "FALSE"}, ""),
        ({"KMP_AFFINITY": "granularity=fine,compact", "OMP_PROC_BIND": "false"}, "KMP_AFFINITY"),
        ({"KMP_AFFINITY": "verbose,none"}, ""),
    ],
)
def test_only_a_variable_that_binds_counts(variables, name):
    assert described({f"binding.{key}": text for key, text in variables.items()}).bound_by == name


@pytest.mark.parametrize(
    ("throttle", "cores", "is_named"),
    [("MEDIUM", 1.0, True), ("MEDIUM", 0.2, False), ("LOW", 1.0, False)],
)
def test_a_thread_that_spins_for_the_gpu_is_named(throttle, cores, is_named):
    properties = {"GPU_QUEUE_THROTTLE": throttle, "NUM_STREAMS": "1"}
    case = case_of(
        replace(MODEL, device="GPU.0", latency_ms=10, properties=properties),
        Program(1, "a", threads=(BusyThread(1, 1, "a", cores, 0, (0, 1)),)),
        Machine(devices=(Device("GPU.0", "Intel UHD Graphics"),)),
        inside_share=0.95,
        work_share=0.05,
        spans=Spans(("call",), threads=(1,)),
    )
    changes = [finding.changes for finding in judge_config(case)]
    assert ({"property.GPU_QUEUE_THROTTLE": "LOW"} in changes) == is_named


@pytest.mark.parametrize(("together", "changes"), [(2.02, 1), (2.5, 2)])
def test_a_second_change_must_add_to_the_first(together, changes):
    def tried(speedup, **changed):
        figures = {THROUGHPUT: Estimate(speedup=speedup, low=1.8, high=2.6, verdict=FASTER)}
        known = {"goal": THROUGHPUT, "pairs": 5, "is_final": True, "output_difference": 0.0}
        return Try(changed, figures=figures, speedup=speedup, low=1.8, **known)

    tries = (tried(together, hint="latency", threads="default"), tried(2.0, hint="latency"))
    assert len(gains.lead_try(Trace(tries=tries)).changes) == changes
    assert [len(each.changes) for each in judge_tries(case_of(MODEL, tries=tries), [])] == [changes]
