"""Made-up boxes, as copies of their files. The layouts follow the kernel's documentation."""

import json

LIBRARY = "usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so"
ROOT_PORT = "sys/devices/pci0000:00/0000:00:01.0"
INTEGRATED = "sys/devices/pci0000:00/0000:00:02.0"
# An Arc card: its own two bridges, and then the GPU.
OUTER = f"{ROOT_PORT}/0000:01:00.0"
INNER = f"{OUTER}/0000:02:01.0"
ARC = f"{INNER}/0000:03:00.0"
CARD = f"{INTEGRATED}/drm/card0"


def packages(**versions):
    stanzas = (
        f"Package: {name.replace('_', '-')}\nStatus: install ok installed\nVersion: {version}\n"
        for name, version in (versions | {"ocl_icd_libopencl1": "2.3.1-1", "bash": "5.2"}).items()
    )
    return {"var/lib/dpkg/status": "\n".join(stanzas)}


def runtime(version):
    """A library that holds its version, on a system without dpkg."""
    return {LIBRARY: f"\0OpenCL 3.0 NEO\0{version}\0", "var/lib/dpkg/status": None}


def system(name, like="", version="1"):
    stated = f'VERSION_ID="{version}"\n' if version else ""
    return {"etc/os-release": f'ID={name}\nID_LIKE="{like}"\n{stated}'}


def uevent(folder, pci_id, driver, pci_class="30000"):
    bound = f"DRIVER={driver}\n" if driver else ""
    address = folder.rpartition("/")[2]
    text = f"{bound}PCI_CLASS={pci_class}\nPCI_ID={pci_id}\nPCI_SLOT_NAME={address}\n"
    return {f"{folder}/uevent": text}


def access(state, group=109):
    return {"dev/ovdiag-access.json": json.dumps({"/dev/dri/renderD128": [state, group]})}


def link(folder, width, most_width, speed="16.0"):
    return {
        f"{folder}/current_link_width": width,
        f"{folder}/max_link_width": most_width,
        f"{folder}/current_link_speed": "2.5 GT/s PCIe",
        f"{folder}/max_link_speed": f"{speed} GT/s PCIe",
        f"{folder}/vendor": "0x8086",
        f"{folder}/class": "0x030000" if folder == ARC else "0x060400",
    }


def bar2(size_bytes):
    rows = [(0, 0), (0, 0), (0x6000000000, 0x6000000000 + size_bytes - 1)]
    return {f"{ARC}/resource": "".join(f"{a:#018x} {b:#018x} {0:#018x}\n" for a, b in rows)}


def _gpu(folder, pci_id, driver):
    """A value that begins with -> is a symlink."""
    return uevent(folder, pci_id, driver) | {
        f"sys/bus/pci/devices/{folder.rpartition('/')[2]}": f"->/{folder}",
        "sys/class/drm/card0": f"->../../../{folder}/drm/card0",
        f"{folder}/drm/card0/device": "->../..",
        f"{folder}/drm/renderD128/dev": "226:128",
    }


_SOFTWARE = access("opens") | {
    "dev/dri/renderD128": "",
    "etc/group": "video:x:44:someone\nrender:x:109:someone\n",
    "etc/os-release": 'PRETTY_NAME="Ubuntu 22.04.5 LTS"\nID=ubuntu\nID_LIKE=debian\n',
    "etc/OpenCL/vendors/intel.icd": f"/{LIBRARY}\n",
    LIBRARY: "",
    "proc/cpuinfo": "processor: 0\nmodel name: Celeron N5105\nflags: sse4_2\nSerial: 123456\n" * 4,
    "proc/meminfo": "MemTotal: 8000000 kB\n",
    "proc/sys/kernel/osrelease": "6.5.0-41-generic",
    "proc/self/status": "Uid: 1000 1000\nGid: 1000 1000\nGroups: 27\n",
    "proc/self/cgroup": "0::/a/b\n",
    "sys/fs/cgroup/a/b/cpu.max": "max 100000",
}
N5105 = (
    _SOFTWARE
    | _gpu(INTEGRATED, "8086:4E61", "i915")
    | packages(intel_opencl_icd="22.14.22890-1")
    | {
        f"{CARD}/gt_max_freq_mhz": 800,
        f"{CARD}/gt_RP0_freq_mhz": 800,
        f"{CARD}/gt_act_freq_mhz": 750,
    }
)
A380 = (
    _SOFTWARE
    | _gpu(ARC, "8086:56A5", "xe")
    | packages(intel_opencl_icd="24.52.32224.5-1077~22.04")
    | link(ARC, 1, 1, "2.5")
    | link(INNER, 1, 1, "2.5")
    | link(OUTER, 8, 8)
    | bar2(8 * 2**30)
    | {f"{ARC}/tile0/gt0/freq0/{name}_freq": 2450 for name in ("max", "rp0")}
)


def write(root, files):
    """None leaves a file out."""
    for name, content in files.items():
        path = root / name
        if content is None:
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if str(content).startswith("->"):
            path.unlink(missing_ok=True)
            path.symlink_to(content[2:])
        else:
            path.write_text(str(content))
    return root
