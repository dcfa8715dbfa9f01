"""Where a GPU's or NPU's files are in sysfs. The layout goes by driver, not by model."""

import re
from dataclasses import dataclass

from ovdiag.system.box.tree import Tree

_I915_CLOCKS = {"actual": "act", "ceiling": "max", "most": "RP0"}
_XE_CLOCKS = {"actual": "act", "ceiling": "max", "most": "rp0"}


@dataclass(frozen=True)
class PciDevice:
    tree: Tree
    folder: str
    # Its folder under /sys/class/drm, if it has one.
    card: str | None
    facts: dict[str, str]

    @property
    def address(self) -> str:
        return self.facts.get("PCI_SLOT_NAME", "")

    @property
    def pci_id(self) -> str:
        return self.facts.get("PCI_ID", "").upper()

    @property
    def is_display(self) -> bool:
        return bool(re.fullmatch(r"0?3[0-9A-Fa-f]{4}", self.facts.get("PCI_CLASS", "")))

    def clock_file(self, which: str) -> str | None:
        """Of the first GT, where inference runs."""
        i915, xe = _I915_CLOCKS[which], _XE_CLOCKS[which]
        places = [f"{self.folder}/tile0/gt0/freq0/{xe}_freq"]
        if self.card:
            places += [f"{self.card}/gt/gt0/rps_{i915}_freq_mhz", f"{self.card}/gt_{i915}_freq_mhz"]
        return next((place for place in places if self.tree.exists(place)), None)

    def clock_mhz(self, which: str) -> int | None:
        file = self.clock_file(which)
        return self.tree.number(file) if file else None

    def throttle_files(self) -> dict[str, str]:
        """By reason."""
        files = self.tree.glob(f"{self.folder}/tile0/gt0/freq0/throttle", "reason_*")
        if self.card:
            files += self.tree.glob(f"{self.card}/gt/gt0", "throttle_reason_*")
        by_reason = {file.rpartition("reason_")[2]: file for file in files}
        by_reason.pop("status", None)
        return by_reason

    def sensor_file(self, kind: str) -> str | None:
        """The package's `temp` or `energy`, by label where there are labels."""
        files = [
            file
            for folder in self.tree.glob(f"{self.folder}/hwmon", "hwmon*")
            for file in self.tree.glob(folder, f"{kind}*_input")
        ]
        labelled = [f for f in files if self.tree.text(f.replace("_input", "_label")) == "pkg"]
        return next(iter(labelled or files), None)


def pci_devices(tree: Tree) -> list[PciDevice]:
    """A partial copy may hold only the DRM side, or only the PCI side."""
    found: dict[str, PciDevice] = {}
    places: list[tuple[str, str | None]] = [
        (f"{card}/device", card)
        for card in tree.glob("/sys/class/drm", "card*")
        if re.search(r"/card\d+$", card)
    ]
    places += [(folder, None) for folder in tree.glob("/sys/bus/pci/devices", "*")]
    for folder, card in places:
        device = PciDevice(tree, folder, card, _facts(tree, folder))
        if device.pci_id:
            found.setdefault(device.address or folder, device)
    return list(found.values())


def _facts(tree: Tree, folder: str) -> dict[str, str]:
    lines = tree.text(f"{folder}/uevent").splitlines()
    facts = dict(line.strip().partition("=")[::2] for line in lines)
    if "PCI_ID" not in facts:
        vendor, device = (tree.text(f"{folder}/{name}")[2:] for name in ("vendor", "device"))
        facts["PCI_ID"] = f"{vendor}:{device}" if vendor and device else ""
    if "PCI_CLASS" not in facts:
        facts["PCI_CLASS"] = tree.text(f"{folder}/class")[2:]
    name = tree.resolve(folder).rpartition("/")[2]
    facts.setdefault("PCI_SLOT_NAME", name if ":" in name else "")
    if (
        "DRIVER" not in facts
        and (driver := tree.resolve(f"{folder}/driver").rpartition("/")[2]) != "driver"
    ):
        facts["DRIVER"] = driver
    return facts
