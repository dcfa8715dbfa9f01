"""The NPU, on made-up files: we have none."""

from dataclasses import replace

import pytest

from ovdiag.features.diagnose.changes import fitted_to
from ovdiag.features.doctor.rules.doctor import examined
from ovdiag.measuring.starts import past_driver_cache
from ovdiag.records.machine import Device, Machine
from ovdiag.records.report import Report
from ovdiag.records.run import ModelInfo, ModelInput, Run
from ovdiag.settings import Settings
from ovdiag.system.box.survey import device_table, survey
from ovdiag.system.box.tree import Tree
from tests import boxes
from tests.support import posix_only

NPU, LIBRARIES = "sys/bus/pci/devices/0000:00:0b.0", "usr/lib/x86_64-linux-gnu"
LOADER, DRIVER = f"{LIBRARIES}/libze_loader.so.1", f"{LIBRARIES}/libze_intel_npu.so.1"
COMPILER, FIRMWARE = (
    f"{LIBRARIES}/libnpu_driver_compiler.so",
    "lib/firmware/intel/vpu/vpu_50xx_v1.bin",
)
WHOLE = (
    boxes.N5105
    | boxes.uevent(NPU, "8086:B03E", "intel_vpu", "120000")
    | dict.fromkeys((LOADER, DRIVER, COMPILER, FIRMWARE, "dev/accel/accel0", "lib/firmware/a"), "")
    | {"dev/ovdiag-access.json": '{"/dev/accel/accel0": ["opens", 109]}'}
)
NEW_COMPILER = [f"{LIBRARIES}/libopenvino_intel_npu_compiler{end}.so" for end in ("_loader", "")]


def as_chip(device_id):
    return boxes.uevent(NPU, f"8086:{device_id}", "intel_vpu", "120000")


@posix_only
@pytest.mark.parametrize(
    ("changed", "is_seen", "status", "words"),
    [
        ({}, True, "ok", "sees the NPU"),
        ({}, False, "problem", "/dev/accel/accel0 opens"),
        ({LOADER: None}, False, "problem", "libze1"),
        ({DRIVER: None}, False, "problem", "intel-level-zero-npu"),
        ({f"{LIBRARIES}/libze_intel_vpu.so.1": ""}, False, "problem", "Remove the old library"),
        (boxes.packages(intel_level_zero_npu="1.19.0.2025"), False, "problem", "needs 1.28"),
        ({FIRMWARE: None}, False, "problem", "intel-fw-npu"),
        ({FIRMWARE: None, ".dockerenv": ""}, False, "problem", "the cause is unknown"),
        ({COMPILER: None}, True, "warning", "intel-driver-compiler-npu"),
        ({COMPILER: None} | dict.fromkeys(NEW_COMPILER, ""), True, "ok", "sees the NPU"),
        (
            {COMPILER: None, NEW_COMPILER[0]: ""},
            True,
            "warning",
            "no libopenvino_intel_npu_compiler.so",
        ),
        (as_chip("D71D"), False, "problem", "no vpu_60xx file"),
        (
            as_chip("FD3E") | boxes.packages(intel_level_zero_npu="1.30.0"),
            False,
            "problem",
            "needs 1.32",
        ),
        (as_chip("ABCD") | {LOADER: None}, False, "problem", "libze1"),
        ({"dev/accel/accel0": None}, False, "skipped", "mended first"),
    ],
)
def test_each_link_of_its_user_space_is_checked(tmp_path, changed, is_seen, status, words):
    box = replace(survey(Tree(boxes.write(tmp_path, WHOLE | changed)), live=False), live=True)
    report = Report(machine=Machine(devices=(Device("NPU", "Intel(R) AI Boost"),) * is_seen))
    (found,) = (f for f in examined(report, box, device_table()).findings if f.id == "npu-runtime")
    assert (found.status, words in f"{found.title} {found.evidence} {found.action}") == (
        status,
        True,
    )


def test_its_trial_gets_a_fixed_shape_and_no_f32():
    port = ModelInput("ids", "i64", "[1,?]", ((1, 64), (1, 128)), dynamic=True)
    own = Settings(device="CPU", precision="f32", data_shape="[1,64][1,128]")
    start = Run(own, model=ModelInfo((port,)))
    assert fitted_to("NPU", start) == Settings(device="NPU", shape="ids[1,128]")
    assert fitted_to("GPU", start) == replace(own, device="GPU")


def test_its_cold_start_goes_past_the_drivers_cache():
    found = [past_driver_cache(Settings(device=name)).properties for name in ("NPU.3720", "GPU")]
    assert found == [{"NPU_BYPASS_UMD_CACHING": "YES"}, {}]


def test_the_newest_gpus_have_a_family():
    names = [device_table().family(f"8086:{each}").name for each in ("D740", "D75F", "6750")]
    assert names == ["Nova Lake", "Nova Lake", "Crescent Island"]
