"""A process's GPU use, from the DRM keys in /proc/PID/fdinfo (i915 and xe)."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ovdiag.system import rights

_UNITS = {"": 1, "ns": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
# Inference runs on one or the other, depending on the GPU.
INFERENCE_ENGINES = ("render", "compute", "rcs", "ccs")
VIDEO_ENGINES = ("video", "vcs")
# Longer prefixes first.
_KEY = re.compile(r"drm-(engine-capacity|engine|total-cycles|cycles|resident|memory)-(.+)")


@dataclass
class Client:
    address: str
    id: str
    # By kind of key and then by engine or region.
    values: dict[str, dict[str, int]] = field(default_factory=dict)

    def of(self, kind: str) -> dict[str, int]:
        return self.values.get(kind, {})

    @property
    def resident_bytes(self) -> int | None:
        # `memory` is the older name.
        regions = self.of("memory") | self.of("resident")
        return sum(regions.values()) if regions else None


def parse(text: str) -> Client | None:
    lines = {
        key: value.strip() for key, _, value in (line.partition(":") for line in text.splitlines())
    }
    if not lines.get("drm-client-id"):
        return None
    client = Client(lines.get("drm-pdev", ""), lines["drm-client-id"])
    for key, value in lines.items():
        named, amount = _KEY.fullmatch(key), re.fullmatch(r"([0-9]{1,20})\s*(\w*)", value)
        if named and amount and amount[2] in _UNITS:
            client.values.setdefault(named[1], {})[named[2]] = int(amount[1]) * _UNITS[amount[2]]
    return client


def read_clients(process: Path) -> list[Client]:
    """`process` is /proc/PID. Duplicated descriptors repeat a client, which counts once."""
    texts = []
    with suppress(OSError):
        for name, target in rights.read_links(f"{process}/fd").items():
            with suppress(OSError):
                is_gpu = target.startswith("/dev/dri/")
                texts += [rights.read_text(f"{process}/fdinfo/{name}")] if is_gpu else []
    return list({(c.address, c.id): c for c in map(parse, texts) if c}.values())


class BusyMeter:
    """The busy share of the busiest of some kinds of engine.

    Decoders spread over all video engines, so those share their load. Inference does not: one full
    engine of four would read as 25%.
    """

    def __init__(self, engines: tuple[str, ...] = INFERENCE_ENGINES) -> None:
        self._engines = engines
        self._highest: dict[tuple[str, str, str], tuple[int, int]] = {}

    def read(self, clients: Iterable[Client], now_ns: int) -> float | None:
        shares: defaultdict[str, float] = defaultdict(float)
        for client in clients:
            for engine in self._engines:
                if engine in client.of("engine"):
                    busy, clock = client.of("engine")[engine], now_ns
                elif engine in client.of("cycles") and engine in client.of("total-cycles"):
                    busy, clock = client.of("cycles")[engine], client.of("total-cycles")[engine]
                else:
                    continue
                key = (client.address, client.id, engine)
                before = self._highest.get(key)
                # A counter may step back; the higher value holds until it catches up.
                self._highest[key] = (max(busy, before[0]) if before else busy, clock)
                if before and clock > before[1]:
                    count = (
                        client.of("engine-capacity").get(engine) if engine in VIDEO_ENGINES else 1
                    )
                    shares[engine] += max(0, busy - before[0]) / (clock - before[1]) / (count or 1)
        return min(1.0, max(shares.values())) if shares else None
