"""How far a GPU's busy share can be trusted."""

from ovdiag.records.box import ALWAYS, WITH_VM_BIND, version_numbers
from ovdiag.records.run import UNRELIABLE, UPPER_BOUND
from ovdiag.system.box.survey import device_table, kernel_release
from ovdiag.system.box.sysfs import PciDevice

# Before this, xe adds a job's time only when it leaves the engine.
_XE_COUNTS_RUNNING_JOBS = (6, 15)


def busy_caveat(device: PciDevice) -> str | None:
    """With direct submission the runtime stays on the engine through short gaps."""
    is_xe = device.facts.get("DRIVER") == "xe"
    if is_xe and version_numbers(kernel_release(device.tree)) < _XE_COUNTS_RUNNING_JOBS:
        return UNRELIABLE
    family = device_table().family(device.pci_id)
    # A GPU that the table lacks is newer than it.
    when = family.direct_submission if family else WITH_VM_BIND
    # Of the i915 drivers only Intel's out-of-tree one has VM bind, and it has this file.
    has_vm_bind = is_xe or device.tree.exists(f"{device.card}/prelim_uapi_version")
    return UPPER_BOUND if when == ALWAYS or (when and has_vm_bind) else None
