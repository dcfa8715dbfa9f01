"""Real faults, met by the real OpenCL loader and GPU plugin."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ovdiag
from ovdiag.features.doctor.job import examine_here
from ovdiag.runner import catalog
from ovdiag.settings import Settings
from ovdiag.system.box.tree import Tree
from tests import boxes
from tests.support import report_of, require

pytestmark = [
    pytest.mark.engine,
    pytest.mark.skipif(sys.platform != "linux", reason="the doctor's checks are for Linux"),
]


def register(library):
    Path(os.environ["OCL_ICD_VENDORS"], "vendor.icd").write_text(f"{library}\n")


def register_driver(folder, statement):
    require(shutil.which("gcc"), "needs gcc")
    source = (
        f"#include <unistd.h>\nvoid *clGetExtensionFunctionAddress(const char *n) {{ {statement} }}"
    )
    command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", folder / "libbad.so"]
    subprocess.run(command, input=source, text=True, check=True)
    register(folder / "libbad.so")


def opencl_finding(report):
    """Not the note about another vendor's GPU, which a software device may get."""
    return next(f for f in report["findings"] if f["id"] == "opencl" and not f["device"])


def test_a_working_gpu_is_seen_with_its_properties_and_no_ids(gpu):
    report = report_of("doctor")
    properties = report["machine"]["devices"][1]["properties"]
    assert (opencl_finding(report)["status"], report["chain"][-1]["text"]) == ("ok", "sees GPU")
    assert ("GPU_UARCH_VERSION" in properties, "DEVICE_UUID" in properties) == (True, False)


def test_no_icd_is_a_problem_only_beside_a_gpu(tmp_path, cancel):
    assert "No OpenCL driver is installed" in opencl_finding(report_of("doctor"))["evidence"]
    report = examine_here(Settings(), cancel, tree=Tree(boxes.write(tmp_path, boxes.N5105)))
    assert (report.findings[0].id, report.findings[0].status) == ("opencl", "problem")
    assert next(link.name for link in report.chain if link.status == "problem") == "OpenCL driver"


@pytest.mark.parametrize("library", ["/opt/gone/libgone.so", "libgone.so.1"])
def test_an_icd_that_names_a_missing_library(library):
    register(library)
    finding = opencl_finding(report_of("doctor"))
    assert (finding["status"], finding["title"]) == (
        "problem",
        "An OpenCL driver's library is missing.",
    )
    assert f"names {Path(library).name}" in finding["evidence"]


def test_a_crashing_driver_is_named_and_the_cpu_still_diagnosed(tmp_path):
    register_driver(tmp_path, "return *(void *volatile *)0;")
    report = ovdiag.diagnose("builtin:tiny", only="opencl,warm-up")
    assert (report.findings[0].status, report.runs[0].summary.fps > 0) == ("problem", True)
    assert "SIGSEGV" in report.findings[0].evidence
    assert "libbad.so" in report.findings[0].evidence
    assert report.diagnosis.verdict.startswith("A driver crashes or hangs")


def test_a_diagnosis_sets_aside_the_npu_that_the_doctor_raises(tmp_path, monkeypatch, cancel):
    npu = boxes.uevent("sys/bus/pci/devices/0000:00:0b.0", "8086:7D1D", None, "120000")
    monkeypatch.setattr("ovdiag.features.doctor.job.Tree", lambda: Tree(boxes.write(tmp_path, npu)))
    diagnosed = ovdiag.diagnose("builtin:tiny", only="gpu-driver")
    assert [finding.status for finding in diagnosed.findings] == ["note"]
    assert examine_here(Settings(), cancel).findings[0].status == "problem"


def test_a_hanging_driver_is_named(tmp_path, monkeypatch, cancel):
    register_driver(tmp_path, "for (;;) pause();")
    monkeypatch.setattr(catalog, "LISTING_PATIENCE_S", 6)
    finding = examine_here(Settings(), cancel).findings[0]
    assert (finding.status, "stopped answering" in finding.evidence) == ("problem", True)


def test_it_works_when_openvino_does_not_import(tmp_path):
    (tmp_path / "openvino.py").write_text("raise ImportError('libtbb.so.12 is missing')")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path))
        report = report_of("doctor")
    assert "libtbb.so.12 is missing" in opencl_finding(report)["evidence"]
    assert report["machine"]["cores"] >= 1
