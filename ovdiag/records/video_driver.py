"""What lies between a GPU's video engine and OpenVINO. `None` means that it was not tried."""

from dataclasses import dataclass, field

NO_NODE, DENIED, NO_LIBVA, NO_DRIVER = "no-node", "denied", "no-libva", "no-driver"
BROKEN_DRIVER, OLD_LIBVA, UNKNOWN_CHIP = "broken-driver", "old-libva", "unknown-chip"
CRASHES = "crashes"
WHAT_IS_WRONG = {
    NO_NODE: "There is no GPU's device file in /dev/dri.",
    DENIED: "This user may not open the GPU's device file.",
    NO_LIBVA: "The libraries libva and libva-drm are missing.",
    NO_DRIVER: "The GPU's media driver is missing.",
    BROKEN_DRIVER: "The media driver does not load.",
    OLD_LIBVA: "libva is older than the media driver.",
    UNKNOWN_CHIP: "The media driver does not start on this GPU.",
    CRASHES: "The media driver crashes or hangs.",
}
# They tell libva which driver to load, and from where.
VARIABLES = ("LIBVA_DRIVER_NAME", "LIBVA_DRIVERS_PATH")


@dataclass(frozen=True)
class RenderNode:
    path: str
    address: str | None = None
    is_intel: bool | None = None


@dataclass(frozen=True)
class VideoDriver:
    # The PCI address of its GPU.
    address: str = ""
    # The first link that is broken, and what libva or the system said of it.
    broken_link: str | None = None
    log: str = ""
    name: str | None = None
    # The largest width and height of each codec that it decodes.
    largest: dict[str, tuple[int, ...]] = field(default_factory=dict)
    # Those of VARIABLES without which it works.
    harmful_variables: tuple[str, ...] = ()
    # Whether OpenVINO takes its surfaces. None where OpenVINO does not see the GPU.
    shares_surfaces: bool | None = None
    # Whether the runtime that Quick Sync needs for this GPU is there.
    has_qsv: bool | None = None
    # Why ovdiag's own decoder cannot be loaded.
    decoder_error: str | None = None
    # Why it does not decode the video that the user named. Empty if it does.
    video_error: str | None = None


def decodes_phrase(largest: dict[str, tuple[int, ...]]) -> str:
    """Such as "H.264 up to 4096×4096, HEVC up to 8192×8192"."""
    return ", ".join(f"{name} up to {'×'.join(map(str, size))}" for name, size in largest.items())
