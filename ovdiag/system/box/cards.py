"""The GPUs and NPUs on the PCI bus, and whether this user may open them."""

import json
import os
import re
import stat
from dataclasses import replace
from typing import Any

from ovdiag.records.box import DENIED, INTEL, MISSING, OPENS, PRESENT, Card, DeviceTable, PcieLink
from ovdiag.system.box.sysfs import PciDevice, pci_devices
from ovdiag.system.box.tree import Tree

# An archive that is unpacked without root loses its owners, so a capture states what it saw.
ACCESS_FILE = "/dev/ovdiag-access.json"
_BRIDGE_OR_DISPLAY = ("0x030000", "0x060400")


def read_cards(tree: Tree, table: DeviceTable, live: bool) -> tuple[Card, ...] | None:
    if not (tree.exists("/sys/bus/pci/devices") or tree.exists("/sys/class/drm")):
        return () if live else None
    cards = []
    for device in pci_devices(tree):
        npu = table.npu(device.pci_id)
        # The driver also knows chips that are newer than our table.
        if npu or device.facts.get("DRIVER") == "intel_vpu":
            cards.append(_card(device, "NPU", npu.name if npu else None, live))
        elif device.is_display or device.card:
            family = table.family(device.pci_id)
            card = _card(device, "GPU", family.name if family else None, live)
            cards.append(replace(card, discrete=family.discrete if family else None))
    return tuple(cards)


def user_ids(tree: Tree) -> tuple[int, tuple[int, ...]] | None:
    """The user and their groups. A session has only the groups that it had at login."""
    status = tree.text("/proc/self/status", r"^(Uid|Gid|Groups):.*")
    ids = {
        key: re.findall(r"\d{1,10}", rest)
        for key, _, rest in (line.partition(":") for line in status.splitlines())
    }
    if not ids.get("Uid"):
        return None
    return int(ids["Uid"][0]), tuple(map(int, ids.get("Gid", [])[:1] + ids.get("Groups", [])))


def _card(device: PciDevice, kind: str, family: str | None, live: bool) -> Card:
    node = _node(device, kind)
    access, group = _access(device.tree, node, live) if device.facts.get("DRIVER") else (None, None)
    return Card(
        kind=kind,
        address=device.address,
        pci_id=device.pci_id,
        family=family,
        driver=device.facts.get("DRIVER"),
        node=node,
        access=access,
        node_group=group,
        bar2_bytes=_bar2_bytes(device),
        link=_real_link(device),
        ceiling_mhz=device.clock_mhz("ceiling"),
        most_mhz=device.clock_mhz("most"),
        ceiling_file=device.clock_file("ceiling"),
        virtual_function=device.tree.exists(f"{device.folder}/physfn"),
    )


def _node(device: PciDevice, kind: str) -> str:
    tree = device.tree
    own, folder, pattern, first = (
        ("drm", "/dev/dri", "renderD*", "renderD128")
        if kind == "GPU"
        else ("accel", "/dev/accel", "accel*", "accel0")
    )
    named = [name for name in tree.glob(f"{device.folder}/{own}", pattern) if tree.exists(name)]
    # A partial copy may not say which node is this card's.
    name = next(iter(named or tree.glob(folder, pattern)), first)
    return f"{folder}/{name.rpartition('/')[2]}"


def _access(tree: Tree, node: str, live: bool) -> tuple[str | None, int | None]:
    if not tree.exists("/dev"):
        return None, None
    if not tree.exists(node):
        return MISSING, None
    status = tree.path(node).stat()
    if live:
        return (OPENS if _opens(tree, node, os.O_RDWR) else DENIED), status.st_gid
    match _captured(tree).get(node):
        case [str(access), int(group)] if access in (OPENS, DENIED):
            return access, group
    user = user_ids(tree)
    if user is None:
        is_file = stat.S_ISREG(status.st_mode)
        shut = not status.st_mode & 0o666 or (is_file and not _opens(tree, node, os.O_RDONLY))
        return (DENIED if shut else PRESENT), status.st_gid
    shift = 6 if status.st_uid == user[0] else 3 if status.st_gid in user[1] else 0
    allowed = user[0] == 0 or (status.st_mode >> shift) & 0o6 == 0o6
    return (OPENS if allowed else DENIED), status.st_gid


def _opens(tree: Tree, node: str, flags: int) -> bool:
    try:
        os.close(os.open(tree.path(node), flags))
    except OSError:
        return False
    return True


def _captured(tree: Tree) -> dict[str, Any]:
    try:
        stated = json.loads(tree.text(ACCESS_FILE))
    except (ValueError, RecursionError):
        return {}
    return stated if isinstance(stated, dict) else {}


def _bar2_bytes(device: PciDevice) -> int | None:
    lines = device.tree.text(f"{device.folder}/resource").splitlines()
    ends = re.findall(r"0x([0-9a-fA-F]{1,16})", lines[2]) if len(lines) > 2 else []
    return int(ends[1], 16) - int(ends[0], 16) + 1 if len(ends) > 1 and int(ends[1], 16) else None


def _real_link(device: PciDevice) -> PcieLink | None:
    """An Arc card has a switch of its own, and the two ports behind it report 2.5 GT/s x1."""
    tree, folder = device.tree, device.tree.resolve(device.folder)
    for step in range(3):
        width = tree.number(f"{folder}/current_link_width")
        if not width:
            return None
        speed, most_speed = (tree.text(f"{folder}/{n}_link_speed") for n in ("current", "max"))
        link = PcieLink(width, tree.number(f"{folder}/max_link_width"), speed, most_speed)
        inside_card = (
            (link.most_width or width) == 1
            and (most_speed or speed).startswith("2.5")
            and (step == 0 or tree.text(f"{folder}/class") in _BRIDGE_OR_DISPLAY)
            and (step == 0 or tree.text(f"{folder}/vendor") == f"0x{INTEL}")
        )
        if not inside_card or step == 2:
            return link
        folder = folder.rpartition("/")[0]
    return None
