"""The box's own libva: its displays, what they decode, and why one does not start."""

import ctypes as c
import functools
import os
import re
from contextlib import suppress
from pathlib import Path

from ovdiag.errors import DecoderError, MeasureError
from ovdiag.records import video_driver as links
from ovdiag.records.box import INTEL
from ovdiag.records.video_driver import RenderNode

_DECODING_ERROR, _DECODE_ENTRYPOINT = 0x17, 1
_LARGEST_WIDTH, _LARGEST_HEIGHT, _NOT_SUPPORTED = 18, 19, 0x80000000
_PROFILES = {"H.264": 7, "HEVC": 17, "10-bit HEVC": 18, "VP9": 19, "AV1": 32, "JPEG": 12}
_OnMessage = c.CFUNCTYPE(None, c.c_void_p, c.c_char_p)


class BrokenLinkError(DecoderError):
    def __init__(self, link: str, detail: str = "") -> None:
        super().__init__(f"{links.WHAT_IS_WRONG[link]} ovdiag doctor says more.", detail)
        self.link = link


def render_nodes() -> list[RenderNode]:
    """Returns Intel's first. A container may hide what they are."""
    nodes = []
    for path in sorted(Path("/dev/dri").glob("renderD*")):
        card, node = Path("/sys/class/drm", path.name, "device"), RenderNode(str(path))
        with suppress(OSError):
            is_intel = (card / "vendor").read_text().strip() == f"0x{INTEL}"
            node = RenderNode(str(path), card.resolve().name, is_intel)
        nodes.append(node)
    return sorted(nodes, key=lambda node: (node.is_intel is False, not node.is_intel))


class Display:
    """It is never ended, since OpenCL may use it for as long as the process lives."""

    def __init__(self, node: str) -> None:
        self.node, self.messages = node, list[str]()
        try:
            self._file = os.open(node, os.O_RDWR)
        except OSError as error:
            link = links.DENIED if isinstance(error, PermissionError) else links.NO_NODE
            raise BrokenLinkError(link, str(error)) from error
        try:
            self._start()
        except BrokenLinkError:
            os.close(self._file)
            raise

    def _start(self) -> None:
        try:
            self._va, drm = c.CDLL("libva.so.2"), c.CDLL("libva-drm.so.2")
        except OSError as error:
            raise BrokenLinkError(links.NO_LIBVA, str(error)) from error
        va, drm.vaGetDisplayDRM.restype = self._va, c.c_void_p
        va.vaQueryVendorString.restype = va.vaErrorStr.restype = c.c_char_p
        self.pointer = c.c_void_p(drm.vaGetDisplayDRM(self._file))
        if not self.pointer:
            raise BrokenLinkError(links.NO_NODE, f"libva does not take {self.node}.")
        self._on_message = _OnMessage(
            lambda _, text: self.messages.append(text.decode(errors="replace").strip())
        )
        va.vaSetInfoCallback(self.pointer, self._on_message, None)
        va.vaSetErrorCallback(self.pointer, self._on_message, None)
        status = va.vaInitialize(self.pointer, c.byref(c.c_int()), c.byref(c.c_int()))
        # libva keeps the callback's address, and would go on calling it.
        va.vaSetInfoCallback(self.pointer, None, None)
        va.vaSetErrorCallback(self.pointer, None, None)
        if status:
            log = "\n".join(self.messages)
            raise BrokenLinkError(broken_link(log), log)

    @property
    def driver(self) -> str:
        name: bytes = self._va.vaQueryVendorString(self.pointer) or b""
        return name.decode(errors="replace").removesuffix(" ()")

    def largest_sizes(self) -> dict[str, tuple[int, ...]]:
        """Returns the width and height for each usual codec that it decodes."""
        sizes: dict[str, tuple[int, ...]] = {}
        for name, profile in _PROFILES.items():
            asked = (c.c_uint * 4)(_LARGEST_WIDTH, 0, _LARGEST_HEIGHT, 0)
            status = self._va.vaGetConfigAttributes(
                self.pointer, profile, _DECODE_ENTRYPOINT, asked, 2
            )
            if not status and _NOT_SUPPORTED not in asked:
                sizes[name] = (asked[1], asked[3])
        return sizes

    def wait_for(self, surface: int) -> bool:
        """Waits until it is decoded. Returns False if its data was damaged."""
        status = self._va.vaSyncSurface(self.pointer, surface)
        if status not in (0, _DECODING_ERROR):
            raise MeasureError(f"The GPU's decoder failed: {self._va.vaErrorStr(status).decode()}.")
        return not status


@functools.cache
def display_of(node: str) -> Display:
    return Display(node)


def broken_link(log: str) -> str:
    """Reads libva's messages. It may try a second driver, and only the first one matters."""
    tried = re.findall(r"Trying to open (\S+/(\w+)_drv_video\.so)", log)
    found = [path for path, name in tried if name == tried[0][1] and Path(path).exists()]
    if not found:
        return links.NO_DRIVER
    if f"{found[0]} has no function __vaDriverInit" in log:
        return links.OLD_LIBVA
    if re.search(rf"dlopen of {re.escape(found[0])} failed.*undefined symbol: va", log):
        return links.OLD_LIBVA
    return links.UNKNOWN_CHIP if f"{found[0]} init failed" in log else links.BROKEN_DRIVER
