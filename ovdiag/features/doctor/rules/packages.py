"""Which of Intel's runtimes a box has, and how its distribution installs one."""

from dataclasses import dataclass

from ovdiag.records.box import Box, Card, DeviceTable, version_numbers

_REGULAR = "intel-opencl-icd"
_INTELS_LEGACY, _DEBIANS_LEGACY = "intel-opencl-icd-legacy1", "intel-opencl-icd-legacy"


@dataclass(frozen=True)
class _Manager:
    install: str
    reinstall: str
    loader: str
    runtime: str
    media: str


@dataclass(frozen=True)
class Remedy:
    action: str
    commands: tuple[str, ...] = ()


_APT = _Manager("apt install", "apt install --reinstall", "ocl-icd-libopencl1", _REGULAR,
                "intel-media-va-driver libva-drm2")  # fmt: skip
_DNF = _Manager("dnf install", "dnf reinstall", "ocl-icd", "intel-opencl", "intel-media-driver")
_ZYPPER = _Manager("zypper install", "zypper install --force", "libOpenCL1", "intel-opencl",
                   "intel-media-driver libva-drm2")  # fmt: skip
_PACMAN = _Manager("pacman -S", "pacman -S", "ocl-icd", "intel-compute-runtime",
                   "intel-media-driver")  # fmt: skip
_MANAGERS = {
    "debian": _APT, "ubuntu": _APT, "fedora": _DNF, "suse": _ZYPPER, "opensuse": _ZYPPER,
    "arch": _PACMAN,
}  # fmt: skip


def installed_version(box: Box, legacy: bool) -> str | None:
    """None if that runtime is absent, and empty if it is there but its version cannot be read."""
    package = _package(box, legacy)
    listed = (box.packages or {})[package] if package else None
    runtimes = [icd for icd in box.icds or () if icd.is_intel_runtime and icd.exists is not False]
    own = [icd.version or "" for icd in runtimes if icd.is_legacy_runtime == legacy]
    if not any(icd.version for icd in runtimes):
        return listed or ("" if own and not _package(box, not legacy) else None)
    if not own:
        return None
    # The library is what gets loaded. A package that agrees with it has one more number.
    read = max(own, key=version_numbers)
    agrees = listed and (not read or version_numbers(listed)[:3] == version_numbers(read)[:3])
    return listed if agrees else read


def get_loader(box: Box) -> Remedy:
    manager = _manager(box)
    commands = (f"sudo {manager.install} {manager.loader}",) if manager else ()
    return Remedy("Install the OpenCL loader.", commands)


def get_media_driver(box: Box) -> Remedy:
    manager = _manager(box)
    commands = (f"sudo {manager.install} {manager.media}",) if manager else ()
    return Remedy("To decode there, install Intel's media driver with libva.", commands)


def get_runtime(box: Box, table: DeviceTable, card: Card | None) -> Remedy:
    """For a box that has none for this card."""
    manager, family = _manager(box), table.family(card.pci_id) if card else None
    action = "Install Intel's OpenCL runtime (compute-runtime)."
    if family in table.legacy:
        if manager is not _APT or _is_debian_unreleased(box):
            return get_legacy(box, table)
        action += f" If apt's is {table.legacy_from} or later, take {_INTELS_LEGACY}"
        action += f" from {table.releases}."
    elif family and family.first_release:
        action += f" If your system's is before {family.first_release}, use {table.releases}."
    return Remedy(action, (f"sudo {manager.install} {manager.runtime}",) if manager else ())


def get_legacy(box: Box, table: DeviceTable) -> Remedy:
    if _is_debian_unreleased(box):
        return Remedy("Install the legacy runtime.", (f"sudo apt install {_DEBIANS_LEGACY}",))
    intels = f"{_INTELS_LEGACY} {table.newest_legacy} and its dependencies from {table.releases}"
    if _manager(box) is not _APT:
        return Remedy(f"Install your system's legacy runtime, or else {intels}.")
    return Remedy(
        f"Install {_DEBIANS_LEGACY} if apt has it, or else {intels}.",
        (f"sudo apt install ./{_INTELS_LEGACY}_{table.newest_legacy}_amd64.deb",),
    )


def reinstall_commands(box: Box, legacy: bool) -> tuple[str, ...]:
    manager = _manager(box)
    package = _package(box, legacy) if legacy else manager and manager.runtime
    return (f"sudo {manager.reinstall} {package}",) if manager and package else ()


def _package(box: Box, legacy: bool) -> str | None:
    names = (_INTELS_LEGACY, _DEBIANS_LEGACY) if legacy else (_REGULAR,)
    return next((name for name in names if name in (box.packages or {})), None)


def _manager(box: Box) -> _Manager | None:
    return next((_MANAGERS[name] for name in box.distributions if name in _MANAGERS), None)


def _is_debian_unreleased(box: Box) -> bool:
    """Testing and sid state no version. They have a legacy package of their own."""
    return box.distributions[:1] == ("debian",) and not box.distribution_version
