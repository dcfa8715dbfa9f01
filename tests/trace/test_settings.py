"""A traced model's settings are read whole, and a diagnosis takes only those that were chosen."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from ovdiag.features.program.rules.config import judge_config
from ovdiag.features.program.rules.traced import Traced
from ovdiag.features.program.traced_model import settings_of
from ovdiag.records.machine import Device, Machine
from ovdiag.records.program import Program
from ovdiag.records.trace import Trace
from ovdiag.records.traced_model import TracedModel
from ovdiag.storage.json_format import from_json
from tests.trace.building import HABITS

PRECISION = "INFERENCE_PRECISION_HINT"
IN_F32 = TracedModel("m.xml", "CPU", "CPU", {PRECISION: "f32"}, calls=99, fps=9, in_flight=0.9)


def box_whose_cpu_takes(precision):
    cpu = Device("CPU", capabilities=("FP32", "BF16"), properties={PRECISION: precision})
    return Machine(devices=(cpu,))


def settings_in(seen):
    report = from_json(seen.done.stdout.encode())
    return settings_of(report.trace.models[0], Path("m.xml"), report.machine)


@pytest.mark.parametrize(("usual", "is_chosen"), [("f32", False), ("bf16", True)])
def test_f32_is_a_choice_only_where_the_device_would_take_another(usual, is_chosen):
    machine = box_whose_cpu_takes(usual)
    assert (settings_of(IN_F32, Path("m.xml"), machine).precision == "f32") == is_chosen
    asked = replace(IN_F32, asked={PRECISION: "f32"})
    (finding,) = judge_config(Traced(Trace(models=(asked,)), Program(1, "app"), machine))
    assert (finding.status == "warning") == is_chosen
    assert settings_of(asked, Path("m.xml"), machine).precision == "f32"


def test_what_is_set_on_the_core_counts(traced, tiny, tmp_path):
    seen = traced(*HABITS, "set_on_the_core", tiny, 20, env=os.environ | {"FOLDER": str(tmp_path)})
    assert (settings_in(seen).threads, seen.model["has_cache"]) == (1, True)


def test_an_import_is_no_compile_that_a_cache_could_save(traced, tiny):
    models = traced(*HABITS, "imports", tiny, 20).trace["models"]
    assert [(each["is_imported"], each["calls"]) for each in models] == [(True, 20), (False, 0)]


@pytest.mark.parametrize("device", ["CPU", "AUTO"])
def test_settings_are_checked_under_auto_too(traced, squeezenet, device):
    seen = traced(*HABITS, "throughput_hint", squeezenet, 30, device)
    assert "set up for throughput" in seen.said("app-config", "warning")


@pytest.mark.parametrize("releases", [0, 2])
def test_two_blocking_workers_are_blocking_however_they_end(releases):
    model = replace(IN_F32, compiles=2, releases=releases, most_in_flight=2, most_in_flight_each=1)
    assert settings_of(model, Path("m.xml"), Machine()).mode == "sync"
