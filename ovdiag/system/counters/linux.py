"""A GPU's or NPU's counters, from Linux's sysfs and fdinfo."""

import time
from collections.abc import Callable

from ovdiag.records.run import Counters
from ovdiag.system.box.sysfs import PciDevice, pci_devices
from ovdiag.system.box.tree import Tree
from ovdiag.system.counters import fdinfo
from ovdiag.system.counters.caveats import busy_caveat

# Reading wakes an xe GPU, and faster polling slows an NPU's job submission.
_EVERY_S = {"GPU": 0.45, "NPU": 0.95}


class LinuxMeter:
    def __init__(
        self,
        kind: str,
        address: str | None,
        pids: list[int],
        tree: Tree | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._kind, self._tree, self._clock = kind, tree or Tree(), clock
        self.pids = pids
        self._busy, self._totals = fdinfo.BusyMeter(), dict[str, int]()
        self._video = fdinfo.BusyMeter(fdinfo.VIDEO_ENGINES)
        self._address = address
        self._device = self._find_device()
        self._files = self._find_files(self._device) if self._device else {}
        self._throttles = self._device.throttle_files() if self._device else {}
        self._caveat = busy_caveat(self._device) if self._device else None
        self._read_at, self._has_span = self._clock(), False
        self._last = self._read(0.0)

    @property
    def knows_card(self) -> bool:
        return self._address is not None

    @property
    def why_no_busy_share(self) -> str | None:
        if not self._has_span:
            return None
        driver = self._device.facts.get("DRIVER") if self._device else None
        if driver in ("i915", "xe", "intel_vpu"):
            return f"this kernel's {driver} has no busy counter"
        return "this driver has no counters"

    def latest(self) -> Counters | None:
        """Reads again only when it is time to."""
        span_s = self._clock() - self._read_at
        if span_s >= _EVERY_S[self._kind]:
            self._read_at, self._has_span = self._read_at + span_s, True
            self._last = self._read(span_s)
        # The first reading was taken before the load began.
        return self._last if self._has_span and self._last != Counters() else None

    def _find_device(self) -> PciDevice | None:
        """By PCI address: OpenVINO's, or else that of the open card that holds most memory."""
        if self._kind == "GPU" and not self._address:
            fullest = max(self._clients(), key=lambda c: c.resident_bytes or 0, default=None)
            self._address = fullest.address if fullest else None
        for device in pci_devices(self._tree):
            is_npu = device.facts.get("DRIVER") == "intel_vpu"
            if is_npu if self._kind == "NPU" else device.address == self._address:
                return device
        return None

    def _clients(self) -> list[fdinfo.Client]:
        """A child inherits its parent's descriptors, and such a client counts once."""
        folders = (self._tree.root / "proc" / str(pid) for pid in self.pids)
        clients = (client for folder in folders for client in fdinfo.read_clients(folder))
        return list({(client.address, client.id): client for client in clients}.values())

    def _find_files(self, device: PciDevice) -> dict[str, str | None]:
        if self._kind == "NPU":
            names = {
                "mhz": "current_frequency_mhz",
                "busy": "busy_time_us",
                "memory": "memory_utilization",
            }
            return {key: f"{device.folder}/npu_{name}" for key, name in names.items()}
        sensors = {name: device.sensor_file(name) for name in ("temp", "energy")}
        return {"mhz": device.clock_file("actual"), **sensors}

    def _number(self, name: str) -> int | None:
        file = self._files.get(name)
        return self._tree.number(file) if file else None

    def _rate(self, name: str, span_s: float) -> float | None:
        """Of a total that counts in millionths."""
        total, before = self._number(name), self._totals.get(name)
        if total is None:
            return None
        self._totals[name] = total
        return (total - before) / 1e6 / span_s if before and span_s and total >= before else None

    def _read(self, span_s: float) -> Counters:
        if self._kind == "NPU":
            busy = self._rate("busy", span_s)
            return Counters(busy and min(1.0, busy), self._number("memory"), self._number("mhz"))
        clients = [c for c in self._clients() if c.address == self._address]
        sizes = [size for client in clients if (size := client.resident_bytes) is not None]
        millidegrees = self._number("temp")
        busy = self._busy.read(clients, int(self._read_at * 1e9))
        return Counters(
            busy_share=busy,
            busy_caveat=None if busy is None else self._caveat,
            video_share=self._video.read(clients, int(self._read_at * 1e9)),
            resident_bytes=sum(sizes) if sizes else None,
            clock_mhz=self._number("mhz"),
            temperature_c=None if millidegrees is None else millidegrees / 1000,
            power_w=self._rate("energy", span_s),
            throttled_by=tuple(
                name for name, file in self._throttles.items() if self._tree.number(file)
            ),
        )
