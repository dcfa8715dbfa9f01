"""Windows' rules, on facts that we wrote from Microsoft's documentation."""

from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest

from ovdiag.features.doctor.rules.doctor import examined
from ovdiag.features.doctor.rules.relevance import weighed_for
from ovdiag.features.doctor.view import box_verdict
from ovdiag.records.box import Box, Card, Icd, Power
from ovdiag.records.machine import Device, Machine
from ovdiag.records.report import Report
from ovdiag.settings import Settings
from ovdiag.system import memory
from ovdiag.system.box.survey import device_table
from ovdiag.views.inventory import inventory

ICD = Icd("OpenCLDriverName", "C:\\Windows\\igdrcl64.dll", True)
CARD = Card(
    "GPU",
    "0000:00:02.0",
    "8086:46D1",
    driver="igfxn",
    problem_code=0,
    driver_version="32.0.101.6078",
    opencl_driver=ICD,
)
BOX = Box(linux=False, cards=(CARD,), icds=(), has_loader=True, power=Power("balanced", "balanced"))
GPU = Device("GPU", "Intel(R) UHD Graphics", "integrated", pci_address=CARD.address)


def report_on(card=(), devices=(), **changed):
    box = replace(BOX, **{"cards": (replace(CARD, **dict(card)),)} | changed)
    return examined(Report(machine=Machine(devices=tuple(devices))), box, device_table())


def faults(report):
    return [(finding.id, finding.status) for finding in report.findings if finding.is_fault]


def test_a_sound_box_shows_its_whole_chain_its_driver_and_its_power():
    report = report_on(devices=[GPU])
    assert [link.status for link in report.chain] == ["ok"] * 5
    assert box_verdict(report).endswith("nothing is in its way.")
    lines = dict(inventory(report))
    assert (lines["Power"], lines["GPU"][-13:]) == ("plan balanced, mode balanced", "32.0.101.6078")


@pytest.mark.parametrize(
    ("card", "check", "link", "words"),
    [
        ({"problem_code": 22}, "gpu-driver", "Device Manager", "Enable it"),
        ({"problem_code": 28, "driver": None}, "gpu-driver", "Device Manager", "has no driver"),
        ({"problem_code": 14}, "gpu-driver", "Device Manager", "Restart Windows"),
        ({"problem_code": 43}, "gpu-driver", "Device Manager", "code 43"),
        ({"problem_code": 999}, "gpu-driver", "Device Manager", "code 999"),
        ({"driver": "BasicDisplay"}, "gpu-driver", "Driver", "basic display driver"),
        ({"opencl_driver": None}, "opencl", "OpenCL driver", "is not installed"),
        ({"opencl_driver": replace(ICD, exists=False)}, "opencl", "OpenCL driver", "igdrcl64"),
        ({}, "opencl", "OpenVINO", "the cause is unknown"),
    ],
)
def test_the_first_broken_link_is_the_only_fault(card, check, link, words):
    report = report_on(card)
    first = report.findings[0]
    assert faults(report) == [(check, "problem")]
    assert words in f"{first.title} {first.evidence} {first.action}"
    assert next(each.name for each in report.chain if each.status == "problem") == link
    assert "sudo" not in str(report.findings)


@pytest.mark.parametrize(
    ("power", "status"),
    [
        (Power("power saver"), "warning"),
        (Power("balanced", "best power efficiency"), "warning"),
        (Power("balanced", "best performance", True), "warning"),
        (Power("custom", "best performance", False), "ok"),
        (Power("balanced"), "skipped"),
    ],
)
def test_power_counts_whatever_the_device(power, status):
    report = weighed_for(Settings(device="CPU"), report_on(devices=[GPU], power=power))
    assert [f.status for f in report.findings if f.id == "power-mode"] == [status]


def test_devices_that_cannot_be_listed_are_no_all_clear():
    report = report_on(cards=None, survey_error="error 5")
    assert "could not be checked" in box_verdict(report)
    assert box_verdict(report_on(cards=())).startswith("This box has no Intel GPU")


def test_an_npu_that_openvino_misses_is_named():
    report = report_on({"kind": "NPU", "pci_id": "8086:643E", "driver": "npu"})
    assert faults(report) == [("npu-runtime", "problem")]


def test_memory_is_the_private_bytes_which_windows_does_not_trim(monkeypatch):
    used = SimpleNamespace(rss=10, private=900, vms=900)
    monkeypatch.setattr(psutil.Process, "memory_info", lambda self: used)
    assert memory.rss_bytes(psutil.Process().pid) == 900


def test_under_the_power_saver_plan_the_plan_is_changed_first():
    report = report_on(devices=[GPU], power=Power("power saver"))
    (found,) = (f for f in report.findings if f.id == "power-mode")
    assert found.action.startswith("Choose the Balanced plan")
