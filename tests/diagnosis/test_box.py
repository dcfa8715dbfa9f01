import os
import tarfile
from dataclasses import replace

import pytest

from ovdiag.features.doctor.job import examine_copy
from ovdiag.features.doctor.rules import doctor
from ovdiag.features.doctor.rules.relevance import weighed_for
from ovdiag.features.doctor.view import box_verdict
from ovdiag.records.machine import Device, Machine
from ovdiag.records.report import Report
from ovdiag.settings import Settings
from ovdiag.system.box.survey import device_table, survey
from ovdiag.system.box.tree import Tree
from ovdiag.views.inventory import inventory
from tests import boxes
from tests.boxes import A380, CARD, INTEGRATED, N5105, OUTER, access, packages, uevent
from tests.support import ROOT, ovdiag, posix_only, report_of

pytestmark = posix_only
CAPTURES = ROOT.parent / "shared" / "sysfs"
DOCKER = {".dockerenv": ""}
TOO_NEW = packages(intel_opencl_icd="24.35.30872.22-1")
TIGER_LAKE = N5105 | uevent(INTEGRATED, "8086:9A49", "i915")
GEMINI_LAKE = N5105 | uevent(INTEGRATED, "8086:3185", "i915")
KERNEL_6_8 = TIGER_LAKE | {"proc/sys/kernel/osrelease": "6.8.0-31-generic"}
NO_ICD = {"etc/OpenCL/vendors/intel.icd": None}
NPU = "sys/bus/pci/devices/0000:00:0b.0"
METEOR_LAKE = N5105 | uevent(INTEGRATED, "8086:7D55", "i915")
NO_DPKG = {"var/lib/dpkg/status": None, "usr/lib64/libOpenCL.so.1": ""}
GUEST = {"proc/cpuinfo": "processor: 0\nflags: hypervisor\n"}
SHARE = "sys/bus/pci/devices/0000:00:02.1"
IDLE_NPU = uevent(NPU, "8086:7D1D", None, "120000")
IGPU = Device("GPU", "Intel(R) UHD Graphics", "integrated", pci_address="0000:00:02.0")
NVIDIA = Device("GPU", "NVIDIA H200", properties={"DEVICE_ARCHITECTURE": "GPU: vendor=0x10de"})
V1_QUOTA = {
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": 50000,
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": 100000,
}
# The box, then the check, its status, the first broken link, and words of its fix.
BROKEN = {
    "no driver": (
        N5105 | uevent(INTEGRATED, "8086:4E61", None),
        "gpu-driver",
        "problem",
        "Kernel driver",
        "modprobe",
    ),
    "passed through": (
        N5105 | uevent(INTEGRATED, "8086:4E61", "vfio-pci"),
        "gpu-driver",
        "problem",
        "Kernel driver",
        "vfio",
    ),
    "NPU with no driver": (
        N5105 | uevent(NPU, "8086:7D1D", None, "120000"),
        "gpu-driver",
        "problem",
        None,
        "intel_vpu",
    ),
    "outside render": (
        N5105 | access("denied"),
        "gpu-access",
        "problem",
        "Permission",
        "usermod -aG render",
    ),
    "container's group": (
        N5105 | DOCKER | access("denied", 992),
        "gpu-access",
        "problem",
        "Permission",
        "--group-add 992",
    ),
    "container without dri": (
        N5105 | DOCKER | {"dev/dri/renderD128": None},
        "gpu-access",
        "problem",
        "Device file",
        "--device /dev/dri",
    ),
    "no loader": (
        N5105 | {"var/lib/dpkg/status": "Package: bash\n"},
        "opencl",
        "problem",
        "OpenCL loader",
        "ocl-icd-libopencl1",
    ),
    "no ICD": (N5105 | NO_ICD, "opencl", "problem", "OpenCL driver", "intel-opencl-icd"),
    "another's ICD": (
        N5105 | NO_ICD | {"etc/OpenCL/vendors/pocl.icd": "libpocl.so"},
        "opencl",
        "problem",
        "OpenCL driver",
        "intel-opencl-icd",
    ),
    "library gone": (
        N5105 | {boxes.LIBRARY: None, "usr/bin/sh": ""},
        "opencl",
        "problem",
        "OpenCL driver",
        "--reinstall",
    ),
    "runtime too new": (
        N5105 | TOO_NEW,
        "runtime-version",
        "problem",
        "Runtime version",
        "intel-opencl-icd-legacy1",
    ),
    "too new, without dpkg": (
        N5105 | boxes.runtime("25.13.033276") | NO_DPKG | boxes.system("fedora"),
        "runtime-version",
        "problem",
        "Runtime version",
        "legacy runtime",
    ),
    "too new on Debian sid": (
        N5105 | TOO_NEW | boxes.system("debian", version=None),
        "runtime-version",
        "problem",
        "Runtime version",
        "apt install intel-opencl-icd-legacy",
    ),
    "too old": (
        METEOR_LAKE | packages(intel_opencl_icd="22.43.24595.41-1"),
        "runtime-version",
        "problem",
        "Runtime version",
        "current runtime",
    ),
    "too old, without dpkg": (
        N5105 | uevent(INTEGRATED, "8086:46D4", "i915") | boxes.runtime("23.43.027642") | NO_DPKG,
        "runtime-version",
        "problem",
        "Runtime version",
        "current runtime",
    ),
    "an old library beside a new package": (
        METEOR_LAKE | boxes.runtime("22.43.24595") | TOO_NEW,
        "runtime-version",
        "problem",
        "Runtime version",
        "current runtime",
    ),
    "no runtime to be had": (
        N5105 | NO_ICD | uevent(INTEGRATED, "8086:0412", "i915") | access("denied"),
        "runtime-version",
        "warning",
        None,
        "Use the CPU",
    ),
    "Debian's legacy only": (
        TIGER_LAKE | packages(intel_opencl_icd_legacy="24.35.30872.45-1"),
        "runtime-version",
        "problem",
        "Runtime version",
        "install intel-opencl-icd",
    ),
    "legacy only": (
        TIGER_LAKE | packages(intel_opencl_icd_legacy1="24.35.30872.36"),
        "runtime-version",
        "problem",
        "Runtime version",
        "install intel-opencl-icd",
    ),
    "old legacy": (
        GEMINI_LAKE | packages(intel_opencl_icd_legacy1="24.35.30872.22"),
        "runtime-version",
        "warning",
        None,
        "30872.36",
    ),
    "24.05 on 6.8": (
        KERNEL_6_8 | packages(intel_opencl_icd="24.05.28454.6"),
        "runtime-version",
        "problem",
        "Runtime version",
        "OverrideGpuAddressSpace=48",
    ),
    "small BAR": (A380 | boxes.bar2(256 * 2**20), "rebar", "problem", None, "Above 4G Decoding"),
    "riser": (A380 | boxes.link(OUTER, 1, 8), "pcie", "problem", None, "x16 slot"),
    "capped": (
        N5105 | {f"{CARD}/gt_max_freq_mhz": 400},
        "throttling",
        "problem",
        None,
        "echo 800 | sudo tee /sys/class/drm/card0/gt_max",
    ),
    "quota above": (
        N5105 | {"sys/fs/cgroup/a/cpu.max": "200000 100000"},
        "cpu-quota",
        "warning",
        None,
        "THREADS to 2",
    ),
    "quota v1": (N5105 | V1_QUOTA, "cpu-quota", "warning", None, "THREADS to 1"),
}
HEALTHY = {
    "N5105": N5105,
    "N5105 with both runtimes": N5105
    | packages(intel_opencl_icd="25.1", intel_opencl_icd_legacy1="24.35.30872.36"),
    "N5105 with Debian's legacy runtime": N5105
    | packages(intel_opencl_icd="26.27.1", intel_opencl_icd_legacy="24.35.30872.45-1"),
    "the first runtime that knows the GPU": METEOR_LAKE | boxes.runtime("22.53.25242") | NO_DPKG,
    "an integrated GPU at a guest's address": A380
    | GUEST
    | uevent(boxes.ARC, "8086:46D1", "i915")
    | boxes.bar2(256 * 2**20),
    "a card behind a guest's made-up link": A380 | GUEST | boxes.link(OUTER, 1, 8),
    "a host that shares its GPU": TIGER_LAKE
    | uevent(SHARE, "8086:9A49", "vfio-pci")
    | {f"{SHARE}/physfn": f"->/{INTEGRATED}"},
    "Gemini Lake": GEMINI_LAKE | packages(intel_opencl_icd_legacy1="24.35.30872.36"),
    "Tiger Lake, whose id is near a legacy one": TIGER_LAKE | TOO_NEW,
    "24.13 on 6.8": KERNEL_6_8 | packages(intel_opencl_icd="24.13.29138.7"),
    "container with dri": N5105 | DOCKER | {"sys/fs/cgroup/a/cpu.max": "400000 100000"},
    "Arc with an idle link": A380,
    "no GPU": {
        name: text for name, text in (N5105 | NO_ICD).items() if "pci" not in name + str(text)
    }
    | uevent("sys/bus/pci/devices/0000:00:01.0", "1A03:2000", "ast"),
}


def examined(folder, files):
    return examine_copy(Tree(boxes.write(folder, files)))


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_box_gets_one_finding_with_its_fix(tmp_path, name):
    files, check, status, link, fix = BROKEN[name]
    report = examined(tmp_path, files)
    (finding,) = [f for f in report.findings if f.status not in ("ok", "skipped")]
    assert (finding.id, finding.status) == (check, status)
    assert fix in " ".join([finding.action, *finding.commands])
    assert next((each.name for each in report.chain if each.status == "problem"), None) == link


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_box_passes_every_check(tmp_path, name):
    report = examined(tmp_path, HEALTHY[name])
    assert {f.reason or f.status for f in report.findings} - {"not-applicable"} == {"ok"}
    assert "problem" not in {link.status for link in report.chain}


@pytest.mark.parametrize(
    ("groups", "status"),
    [("27", "problem"), (f"27 {os.getegid()}", "ok")] if os.name == "posix" else [],
)
def test_in_a_plain_copy_the_nodes_group_decides(tmp_path, groups, status):
    user = {
        "proc/self/status": f"Uid: 54321\nGid: 54321\nGroups: {groups}\n",
        "dev/ovdiag-access.json": None,
    }
    boxes.write(tmp_path, N5105 | user).joinpath("dev/dri/renderD128").chmod(0o660)
    assert [f.status for f in examine_copy(Tree(tmp_path)).findings if f.id == "gpu-access"] == [
        status
    ]


def test_a_partial_copy_skips_what_it_lacks_and_never_reads_this_box(tmp_path):
    arc_only = {name: text for name, text in A380.items() if name.startswith(boxes.ARC)}
    files = {
        name.replace(boxes.ARC, "sys/class/drm/card1/device"): t for name, t in arc_only.items()
    }
    report = examined(tmp_path, files | {"etc": "->/etc", "proc": "->../../../../../../proc"})
    statuses = {finding.id: finding.status for finding in report.findings}
    assert {statuses[check] for check in ("gpu-access", "opencl", "pcie", "cpu-quota")} == {
        "skipped"
    }
    assert (statuses["gpu-driver"], report.machine.cpu, report.machine.os) == ("ok", "", "")


@pytest.mark.skipif(not CAPTURES.is_dir(), reason="the LACT project's captures are not here")
@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("a380-i915", ("8086:56A5", "i915", 2450)),
        ("a380-xe", ("8086:56A5", "xe", 2450)),
        ("b580", ("8086:E20B", "xe", 2850)),
        ("cometlake", ("8086:9B41", "i915", 1150)),
    ],
)
def test_real_captures_read_correctly_and_raise_nothing(name, facts):
    report = examine_copy(Tree(CAPTURES / name))
    assert [(card.pci_id, card.driver, card.most_mhz) for card in report.box.cards] == [facts]
    assert {finding.status for finding in report.findings} == {"ok", "skipped"}


@pytest.mark.parametrize(
    "name",
    [
        "outside render",
        "riser",
        "too new, without dpkg",
        "runtime too new",
        "container without dri",
    ],
)
def test_a_capture_gives_the_same_findings_and_holds_no_names(tmp_path, name):
    box, capture = boxes.write(tmp_path / "box", BROKEN[name][0]), tmp_path / "box.tar.gz"
    first, again = (
        report_of("doctor", "--root", box, "--capture", capture),
        report_of("doctor", "--root", capture),
    )
    assert [again[key] for key in ("findings", "box", "machine")] == [
        first[key] for key in ("findings", "box", "machine")
    ]
    with tarfile.open(capture) as archive:
        text = b"".join(archive.extractfile(each).read() for each in archive if each.isfile())
    assert (b"someone" in text, b"123456" in text, b"bash" in text) == (False, False, False)


def test_a_wrong_root_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("no archive")
    for root, complaint in (
        (tmp_path, "none of the folders"),
        (tmp_path / "notes.txt", "neither a folder"),
    ):
        done = ovdiag("doctor", "--root", root)
        assert (done.returncode, complaint in done.stderr) == (2, True)


def live(folder, files, *devices):
    box = replace(survey(Tree(boxes.write(folder, files)), live=False), live=True)
    machine = Machine(devices=(Device("CPU"), *devices))
    return doctor.examined(Report(created="", machine=machine), box, device_table())


def raised(report):
    return [(f.id, f.status) for f in report.findings if f.status not in ("ok", "skipped")]


@pytest.mark.parametrize(
    ("system", "commands"),
    [
        (("linuxmint", "ubuntu debian"), ("sudo apt install intel-opencl-icd",)),
        (("fedora",), ("sudo dnf install intel-opencl",)),
        (("opensuse-leap", "suse opensuse"), ("sudo zypper install intel-opencl",)),
        (("manjaro", "arch"), ("sudo pacman -S intel-compute-runtime",)),
        (("nixos",), ()),
    ],
)
def test_the_command_suits_the_distribution(tmp_path, system, commands):
    report = examined(tmp_path, TIGER_LAKE | NO_ICD | NO_DPKG | boxes.system(*system))
    assert report.findings[0].commands == commands
    assert [f.reason for f in report.findings if f.id == "runtime-version"] == ["not-applicable"]


@pytest.mark.parametrize("icd", [{}, NO_ICD])
def test_a_legacy_gpu_is_never_told_to_update(tmp_path, icd):
    first = live(tmp_path, N5105 | NO_DPKG | icd | boxes.system("fedora")).findings[0]
    assert (first.status, "legacy runtime" in first.action) == ("problem", True)
    assert "update" not in first.action


@pytest.mark.parametrize("change", [NO_DPKG, uevent(INTEGRATED, "8086:F740", "xe")])
def test_an_unknown_version_or_chip_is_unclear(tmp_path, change):
    findings = examined(tmp_path, TIGER_LAKE | change).findings
    assert [f.reason for f in findings if f.id == "runtime-version"] == ["unclear"]


@pytest.mark.parametrize("pci_id", ["8086:0166", "8086:0412", "8086:0F31", "8086:22B1"])
def test_an_unsupported_gpu_has_no_link_to_mend(tmp_path, pci_id):
    report = live(tmp_path, N5105 | uevent(INTEGRATED, pci_id, "i915"))
    assert box_verdict(report) == "This GPU is too old for OpenVINO."
    assert "problem" not in {link.status for link in report.chain}


def test_no_id_is_in_two_families():
    table = device_table()
    ids = [each for f in (*table.unsupported, *table.legacy, *table.current) for each in f.ids]
    assert [one for one in ids if sum(other.startswith(one) for other in ids) > 1] == []


def test_openvino_says_whether_an_unknown_gpu_in_a_guest_is_a_card(tmp_path):
    files = A380 | GUEST | uevent(boxes.ARC, "8086:F740", "xe") | boxes.bar2(256 * 2**20)
    gpu = replace(IGPU, pci_address="0000:03:00.0")
    assert raised(live(tmp_path, files, gpu)) == []
    assert raised(live(tmp_path, files, replace(gpu, type="discrete"))) == [("rebar", "problem")]
    assert [f.reason for f in examined(tmp_path, files).findings if f.id == "rebar"] == ["unclear"]


@pytest.mark.parametrize(
    ("files", "devices"),
    [({"dev/dxg": ""}, ()), ({"dev/dxg": ""}, (replace(IGPU, pci_address=None),)), ({}, (IGPU,))],
)
def test_a_gpu_that_the_pci_bus_hides_is_not_denied(tmp_path, files, devices):
    report = live(tmp_path, HEALTHY["no GPU"] | files, *devices)
    assert "no Intel GPU" not in f"{box_verdict(report)} {report.findings} {report.chain}"


def test_the_inventory_says_what_a_gpu_lacks(tmp_path):
    gpus = (replace(IGPU, capabilities=("FP32", "INT8")), Device("GPU.1", "Silent"))
    lines = dict(inventory(live(tmp_path, N5105, *gpus)))
    assert lines["Device GPU"].endswith("lacks FP16 and USM")
    assert lines["Device GPU.1"] == "Silent"


def test_another_vendors_gpu_is_noted_where_it_is_used(tmp_path):
    report = live(tmp_path, HEALTHY["no GPU"], NVIDIA)
    assert box_verdict(report).endswith("It is not an Intel GPU.")
    on_gpu, on_cpu = (weighed_for(Settings(device=name), report) for name in ("GPU", "CPU"))
    assert (raised(on_gpu), raised(on_cpu)) == ([("opencl", "note")], [])


@pytest.mark.parametrize(
    ("change", "devices", "asked", "status"),
    [
        (IDLE_NPU, (IGPU,), "GPU", "note"),
        (IDLE_NPU, (IGPU,), "CPU", "note"),
        (IDLE_NPU, (IGPU,), "AUTO", "note"),
        (IDLE_NPU, (IGPU,), "AUTO:NPU,CPU", "problem"),
        ({f"{CARD}/gt_max_freq_mhz": 400}, (IGPU,), "CPU", "note"),
        ({f"{CARD}/gt_max_freq_mhz": 400}, (IGPU,), "GPU.0", "problem"),
        ({f"{CARD}/gt_max_freq_mhz": 400}, (IGPU,), "AUTO", "problem"),
        (access("denied"), (), None, "problem"),
        (access("denied"), (), "CPU", "note"),
        (access("denied"), (Device("NPU"),), "NPU", "note"),
        (access("denied"), (NVIDIA,), "GPU", "note"),
        (NO_ICD, (), None, "problem"),
        (NO_ICD, (NVIDIA,), "GPU", "note"),
        (V1_QUOTA, (IGPU,), "GPU", "warning"),
    ],
)
def test_only_a_device_that_the_run_wants_can_be_its_cause(
    tmp_path, change, devices, asked, status
):
    report = live(tmp_path, N5105 | change, *devices)
    assert report.findings[0].is_fault
    assert weighed_for(Settings(device=asked), report).findings[0].status == status


def test_a_driverless_npu_neither_heads_a_cpu_run_nor_hides_a_lost_gpu(tmp_path):
    alone = live(tmp_path / "a", HEALTHY["no GPU"] | IDLE_NPU)
    beside = live(tmp_path / "b", TIGER_LAKE | IDLE_NPU)
    assert [raised(weighed_for(Settings(), each)) for each in (alone, beside)] == [
        [("gpu-driver", "note")],
        [("opencl", "problem"), ("gpu-driver", "note")],
    ]
