"""The NPU's user-space side on Linux: firmware, loader, driver and compiler."""

from ovdiag.features.doctor.rules.findings import fault, not_applicable, passed, unknown
from ovdiag.records.box import (
    DENIED,
    MISSING,
    NPU_COMPILER_PAIR,
    NPU_DRIVER,
    NPU_LOADER,
    OLD_NPU_COMPILER,
    OLD_NPU_DRIVER,
    Box,
    Card,
    DeviceTable,
    version_numbers,
)
from ovdiag.records.finding import WARNING, Finding
from ovdiag.records.machine import Machine
from ovdiag.views.figures import listed

CHECK = "npu-runtime"
_DRIVER_PACKAGE = "intel-level-zero-npu"
_RELEASES = "https://github.com/intel/linux-npu-driver/releases"


def npu_runtime(box: Box, machine: Machine, table: DeviceTable) -> list[Finding]:
    if box.npus:
        return [_judged(box, machine, table, card) for card in box.npus]
    if box.cards is None and box.linux:
        return [unknown(CHECK, "The copied files lack /sys/bus/pci.")]
    return [not_applicable(CHECK, "No Intel NPU was found.")]


def _judged(box: Box, machine: Machine, table: DeviceTable, card: Card) -> Finding:
    if npu := machine.device("NPU"):
        return _without_compiler(box, card) or passed(
            CHECK, "OpenVINO sees the NPU.", f"It is {npu.full_name}.", card
        )
    if card.driver is None and (lacking := _without_firmware(box, table, card)):
        return lacking
    if card.driver is None or card.access in (MISSING, DENIED) or card.problem_code:
        return not_applicable(CHECK, "The NPU's driver or access must be mended first.", card)
    if found := _broken_library(box, card) or _too_old(box, table, card):
        return found
    if found := _without_firmware(box, table, card) or _without_compiler(box, card):
        return found
    if box.live:
        return _unexplained(box, card)
    if box.npu_libraries is None:
        return unknown(CHECK, "The copied files lack /usr/lib.", card)
    return passed(CHECK, "The NPU's libraries are installed.", "OpenVINO was not run.", card)


def _get(package: str) -> str:
    return f"Install {package} from Intel's NPU driver release."


def _broken_library(box: Box, card: Card) -> Finding | None:
    found = box.npu_libraries
    if found is None:
        return None
    if NPU_LOADER not in found:
        title, action = "The Level Zero loader is not installed.", "Install libze1, or level-zero."
        return fault(CHECK, (title, f"There is no {NPU_LOADER}.", action), card=card)
    if NPU_DRIVER in found and OLD_NPU_DRIVER in found:
        texts = (
            "An old NPU driver stops the new one from starting.",
            f"{OLD_NPU_DRIVER} was left beside {NPU_DRIVER}.",
            "Remove the old library. This finds it.",
        )
        return fault(CHECK, texts, "ldconfig -p | grep libze_intel_vpu", card=card)
    if NPU_DRIVER not in found and OLD_NPU_DRIVER not in found:
        title = "The NPU's user-space driver is not installed."
        texts = (title, f"There is no {NPU_DRIVER}.", _get(_DRIVER_PACKAGE))
        return fault(CHECK, texts, _RELEASES, card=card)
    return None


def _too_old(box: Box, table: DeviceTable, card: Card) -> Finding | None:
    npu, version = table.npu(card.pci_id), (box.packages or {}).get(_DRIVER_PACKAGE)
    if not (npu and npu.first_release and version):
        return None
    if version_numbers(version) >= version_numbers(npu.first_release):
        return None
    evidence = f"{npu.name} needs {npu.first_release} or later, and this is {version}."
    texts = (
        "The NPU's user-space driver is too old.",
        evidence,
        _get(f"a newer {_DRIVER_PACKAGE}"),
    )
    return fault(CHECK, texts, _RELEASES, card=card)


def _without_firmware(box: Box, table: DeviceTable, card: Card) -> Finding | None:
    """Returns the finding for missing firmware.

    A container has no firmware of its own.
    """
    npu, files = table.npu(card.pci_id), box.npu_firmware
    if not npu or files is None or box.container or any(f.startswith(npu.firmware) for f in files):
        return None
    evidence = f"/lib/firmware has no {npu.firmware} file."
    action = f"{_get('intel-fw-npu')} Then restart the box."
    return fault(CHECK, ("The NPU's firmware is missing.", evidence, action), _RELEASES, card=card)


def _without_compiler(box: Box, card: Card) -> Finding | None:
    found = box.npu_libraries
    if found is None or OLD_NPU_COMPILER in found or set(NPU_COMPILER_PAIR) <= set(found):
        return None
    lacking = listed(name for name in NPU_COMPILER_PAIR if name not in found)
    texts = (
        "The NPU driver has no compiler, so models may not compile.",
        f"There is no {lacking}, and no {OLD_NPU_COMPILER} of an older driver.",
        _get("intel-driver-compiler-npu"),
    )
    return fault(CHECK, texts, _RELEASES, card=card, status=WARNING)


def _unexplained(box: Box, card: Card) -> Finding:
    evidence = f"{card.node} opens, and its libraries are there."
    evidence = evidence if box.linux else "Windows reports no problem with it."
    action = "Update the NPU driver. All its parts must come from one release."
    texts = ("OpenVINO lists no NPU, and the cause is unknown.", evidence, action)
    return fault(CHECK, texts, *([_RELEASES] if box.linux else []), card=card)
