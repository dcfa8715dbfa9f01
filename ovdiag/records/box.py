"""What lies between the hardware and OpenVINO. `None` means that it could not be read."""

from dataclasses import dataclass, field

INTEL = "8086"
OPENS, MISSING, DENIED, PRESENT = ("opens", "missing", "denied", "present")


@dataclass(frozen=True)
class PcieLink:
    width: int
    most_width: int | None = None
    speed: str = ""
    most_speed: str = ""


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

    @property
    def is_intel(self) -> bool:
        return self.pci_id.startswith(INTEL)

    @property
    def is_discrete(self) -> bool:
        """An integrated Intel GPU sits on the root bus."""
        return ":00:" not in self.address and bool(self.address)

    @property
    def name(self) -> str:
        return f"{self.kind} {self.pci_id}" + (f" ({self.family})" if self.family else "")


@dataclass(frozen=True)
class Icd:
    """A file that names an OpenCL driver's library."""

    file: str
    library: str
    exists: bool | None = None
    load_error: str | None = None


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

    @property
    def intel_cards(self) -> list[Card]:
        return [card for card in self.cards or () if card.is_intel]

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
class LegacyFamily:
    name: str
    generation: int
    ids: tuple[str, ...]
    needs_newest: bool = False


@dataclass(frozen=True)
class AddressSpaceFault:
    kernel: str
    broken: str
    fixed: str
    variables: dict[str, str]


@dataclass(frozen=True)
class DeviceTable:
    """resources/intel_devices.toml"""

    legacy_from: str
    newest_legacy: str
    releases: str
    address_space_fault: AddressSpaceFault
    npus: dict[str, str]
    legacy: tuple[LegacyFamily, ...]

    def legacy_family(self, pci_id: str) -> LegacyFamily | None:
        vendor, _, device = pci_id.partition(":")
        return next((f for f in self.legacy if vendor == INTEL and device in f.ids), None)
