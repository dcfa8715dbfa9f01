"""What lies between the hardware and OpenVINO. `None` means that it could not be read."""

import re
from dataclasses import dataclass, field

from ovdiag.records.video_driver import VideoDriver

INTEL = "8086"
OPENS, MISSING, DENIED, PRESENT = ("opens", "missing", "denied", "present")
ALWAYS, WITH_VM_BIND = ("always", "with-vm-bind")
NPU_LIBRARIES = (
    "libze_loader.so.1",
    "libze_intel_npu.so.1",
    "libze_intel_vpu.so.1",
    "libnpu_driver_compiler.so",
    "libopenvino_intel_npu_compiler_loader.so",
    "libopenvino_intel_npu_compiler.so",
)
# From driver 1.35 on, the compiler is the last two.
NPU_LOADER, NPU_DRIVER, OLD_NPU_DRIVER, OLD_NPU_COMPILER, *NPU_COMPILER_PAIR = NPU_LIBRARIES
# In the order of Windows' EFFECTIVE_POWER_MODE.
POWER_MODES = (
    "battery saver",
    "best power efficiency",
    "balanced",
    "high performance",
    "best performance",
)
POWER_SAVER = "power saver"
# Device Manager's codes.
NEEDS_RESTART, DISABLED, NO_DRIVER = 14, 22, 28


@dataclass(frozen=True)
class PcieLink:
    width: int
    most_width: int | None = None
    speed: str = ""
    most_speed: str = ""


@dataclass(frozen=True)
class Icd:
    """A file that names an OpenCL driver's library."""

    file: str
    library: str
    exists: bool | None = None
    load_error: str | None = None
    # As written in the library, for Intel's GPU runtime.
    version: str | None = None

    @property
    def is_intel_runtime(self) -> bool:
        return "igdrcl" in self.library

    @property
    def is_legacy_runtime(self) -> bool:
        return "igdrcl_legacy" in self.library


@dataclass(frozen=True)
class Card:
    # "GPU" or "NPU"
    kind: str
    address: str
    # "8086:4E61"
    pci_id: str
    family: str | None = None
    driver: str | None = None
    node: str | None = None
    # PRESENT: the node is there, and a copy does not say whether its user could open it.
    access: str | None = None
    node_group: int | None = None
    bar2_bytes: int | None = None
    link: PcieLink | None = None
    ceiling_mhz: int | None = None
    most_mhz: int | None = None
    ceiling_file: str | None = None
    # By OpenVINO's word or the PCI id.
    discrete: bool | None = None
    # An SR-IOV function: a share of another card, made for a virtual machine.
    virtual_function: bool = False
    # These are Windows' own. The code is Device Manager's, and 0 for no problem.
    problem_code: int | None = None
    driver_version: str | None = None
    opencl_driver: Icd | None = None

    @property
    def is_intel(self) -> bool:
        return self.pci_id.startswith(INTEL)

    @property
    def is_discrete(self) -> bool:
        """An unknown GPU goes by its address: an integrated one sits on the root bus."""
        if self.discrete is not None:
            return self.discrete
        return ":00:" not in self.address and bool(self.address)

    @property
    def is_for_a_guest(self) -> bool:
        return self.virtual_function and self.driver not in ("i915", "xe")

    @property
    def name(self) -> str:
        return f"{self.kind} {self.pci_id}" + (f" ({self.family})" if self.family else "")


@dataclass(frozen=True)
class Power:
    """Windows' settings, in our own words: a plan's name is the user's text."""

    # "power saver", "balanced", "high performance" or "custom"
    plan: str | None = None
    # One of POWER_MODES.
    mode: str | None = None
    on_battery: bool | None = None


@dataclass(frozen=True)
class Box:
    # False for a copy of another box's files.
    live: bool = True
    linux: bool = True
    instruction_sets: tuple[str, ...] = ()
    container: str | None = None
    virtual_machine: str | None = None
    governor: str | None = None
    cards: tuple[Card, ...] | None = None
    # WSL2 reaches the GPU through /dev/dxg rather than a PCI device.
    has_dxg: bool = False
    user_groups: tuple[int, ...] | None = None
    group_names: dict[str, str] = field(default_factory=dict)
    has_loader: bool | None = None
    icds: tuple[Icd, ...] | None = None
    # Installed packages that matter, with their versions.
    packages: dict[str, str] | None = None
    # 0 when there is no quota.
    quota_cores: float | None = None
    throttled_share: float | None = None
    openvino_error: str | None = None
    listing_error: str | None = None
    found_with_workaround: bool = False
    # From os-release: ID and then each of ID_LIKE, and VERSION_ID.
    distributions: tuple[str, ...] = ()
    distribution_version: str | None = None
    # Those of NPU_LIBRARIES that were found, and the names of the NPU's firmware files.
    npu_libraries: tuple[str, ...] | None = None
    npu_firmware: tuple[str, ...] | None = None
    # Only on Windows.
    power: Power | None = None
    # Why Windows' devices could not be listed.
    survey_error: str | None = None
    # One for each Intel GPU. None where they were not tried.
    video_drivers: tuple[VideoDriver, ...] | None = None
    # Running programs with OpenVINO that may not use every core, as "name (cores)".
    held_programs: str = ""

    @property
    def has_video_engine(self) -> bool:
        """Says whether VA-API could decode here, given its drivers."""
        return self.linux and bool(self.intel_gpus)

    @property
    def is_windows(self) -> bool:
        return self.power is not None

    @property
    def intel_cards(self) -> list[Card]:
        return [card for card in self.cards or () if card.is_intel and not card.is_for_a_guest]

    @property
    def npus(self) -> list[Card]:
        return [card for card in self.intel_cards if card.kind == "NPU"]

    @property
    def intel_gpus(self) -> list[Card]:
        return [card for card in self.intel_cards if card.kind == "GPU"]


@dataclass(frozen=True)
class ChainLink:
    name: str
    # A finding's status.
    status: str
    text: str


@dataclass(frozen=True)
class Family:
    name: str
    # PCI device ids, or their first digits.
    ids: tuple[str, ...]
    discrete: bool = False
    # Of a legacy family.
    generation: int | None = None
    needs_newest: bool = False
    # No earlier runtime knows it.
    first_release: str | None = None
    # When the runtime keeps its ring on the engine between jobs: ALWAYS or WITH_VM_BIND.
    direct_submission: str | None = None


@dataclass(frozen=True)
class AddressSpaceFault:
    kernel: str
    broken: str
    fixed: str
    variables: dict[str, str]


@dataclass(frozen=True)
class Npu:
    name: str
    # How its firmware's files begin.
    firmware: str
    # No earlier user-space driver knows it.
    first_release: str | None = None


@dataclass(frozen=True)
class DeviceTable:
    """resources/intel_devices.toml"""

    legacy_from: str
    newest_legacy: str
    releases: str
    address_space_fault: AddressSpaceFault
    npus: dict[str, Npu]
    unsupported: tuple[Family, ...]
    legacy: tuple[Family, ...]
    current: tuple[Family, ...]

    def family(self, pci_id: str) -> Family | None:
        vendor, _, device = pci_id.partition(":")
        families = (*self.unsupported, *self.legacy, *self.current)
        return next((f for f in families if vendor == INTEL and device.startswith(f.ids)), None)

    def npu(self, pci_id: str) -> Npu | None:
        vendor, _, device = pci_id.partition(":")
        return self.npus.get(device) if vendor == INTEL else None

    def is_legacy(self, card: Card) -> bool:
        return self.family(card.pci_id) in self.legacy

    def is_unsupported(self, card: Card) -> bool:
        return self.family(card.pci_id) in self.unsupported


def version_numbers(version: str) -> tuple[int, ...]:
    """Without Debian's epoch and revision, or a kernel's suffix."""
    upstream = re.match(r"(?:\d+:)?([\d.]*)", version)
    return tuple(map(int, re.findall(r"\d{1,9}", upstream[1] if upstream else "")))
