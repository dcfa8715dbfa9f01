"""Facts about the box and its OpenVINO devices."""

import re
from dataclasses import dataclass, field

from ovdiag.records.box import INTEL, Card
from ovdiag.records.conditions import Conditions
from ovdiag.settings.devices import device_kind

NO_LOADER = "The OpenCL loader is not installed."
_PRECISIONS = {"FP16": "FP16", "INT8": "INT8"}
_WANTED = {"GPU": _PRECISIONS | {"USM": "GPU_USM_MEMORY"}, "NPU": _PRECISIONS}


@dataclass(frozen=True)
class Device:
    name: str
    full_name: str = ""
    # "integrated" or "discrete"
    type: str | None = None
    driver: str | None = None
    capabilities: tuple[str, ...] = ()
    execution_units: int | None = None
    memory_bytes: int | None = None
    pci_address: str | None = None
    properties: dict[str, str] = field(default_factory=dict)

    @property
    def is_intel(self) -> bool | None:
        """None where neither its vendor id nor its name says."""
        vendor = re.search(r"vendor=0x(\w+)", self.properties.get("DEVICE_ARCHITECTURE", ""))
        if vendor:
            return vendor[1] == INTEL
        maker = re.search(r"intel|nvidia|\bamd\b", self.full_name.lower())
        return maker[0] == "intel" if maker else None

    @property
    def lacks(self) -> tuple[str, ...]:
        """Empty also where the device does not list what it has."""
        wanted = _WANTED.get(device_kind(self.name), {}) if self.capabilities else {}
        return tuple(word for word, name in wanted.items() if name not in self.capabilities)


@dataclass(frozen=True)
class Machine:
    cpu: str = ""
    cores: int | None = None
    memory_bytes: int | None = None
    architecture: str = ""
    os: str = ""
    kernel: str = ""
    python: str = ""
    ovdiag: str = ""
    openvino: str | None = None
    devices: tuple[Device, ...] = ()
    no_gpu_reason: str | None = None
    # Set when a driver crashed or hung, so that only the CPU was listed.
    listing_error: str | None = None
    # Of ovdiag's own process, which its engines take over.
    conditions: Conditions | None = None

    @property
    def gpus(self) -> tuple[Device, ...]:
        return tuple(device for device in self.devices if device_kind(device.name) == "GPU")

    @property
    def best_device(self) -> str:
        return self.gpus[0].name if self.gpus else "CPU"

    def device(self, name: str | None) -> Device | None:
        """OpenVINO calls its first GPU either `GPU` or `GPU.0`."""
        wanted = (name or "").strip("()").removesuffix(".0")
        return next((d for d in self.devices if d.name.removesuffix(".0") == wanted), None)

    def gpu_of(self, card: Card) -> Device | None:
        """By PCI address. Where the driver gives none, by the device id, or else the vendor."""
        device_id = "0x" + card.pci_id.partition(":")[2].lower().lstrip("0")
        placed = (gpu for gpu in self.gpus if gpu.pci_address == card.address)
        alike = (
            gpu
            for gpu in self.gpus
            if gpu.is_intel
            and not gpu.pci_address
            and gpu.properties.get("GPU_DEVICE_ID", device_id) == device_id
        )
        return next(placed, None) or next(alike, None)
