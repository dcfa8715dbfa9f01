"""Facts about the box and its OpenVINO devices."""

from dataclasses import dataclass, field

from ovdiag.settings.devices import device_kind

NO_LOADER = "The OpenCL loader is not installed."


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
