"""Layers by name or by type, alone or against those of another run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ovdiag.records.finding import Layer
from ovdiag.views.figures import count, duration, percent, printable, table_duration

_MOST_TYPES = 8
# A layer is marked if it stays under this share of the peak, and takes this much of the time.
_SLOW_PEAK_SHARE, _NOTABLE_TIME_SHARE = 0.1, 0.02


@dataclass(frozen=True)
class LayerRow:
    """One layer, or all those of a type. A time is None in a run that has no such layer."""

    name: str
    type: str
    shape: str
    kernel: str
    precision: str
    layers: int
    time_ms: float | None
    other_ms: float | None
    # Of what the device can do, for the layers whose arithmetic is counted.
    peak_share: float | None = None
    is_far_below_peak: bool = False

    @property
    def change_ms(self) -> float | None:
        return (
            None if self.time_ms is None or self.other_ms is None else self.other_ms - self.time_ms
        )


def layer_rows(
    layers: Sequence[Layer],
    others: Sequence[Layer] = (),
    by_type: bool = False,
    peak_gflops: float | None = None,
) -> list[LayerRow]:
    """Devices fuse layers differently, so a name may occur in one run alone."""
    groups: defaultdict[str, tuple[list[Layer], list[Layer]]] = defaultdict(lambda: ([], []))
    for side, each in enumerate((layers, others)):
        for layer in each:
            groups[layer.type if by_type else layer.name][side].append(layer)
    return [_row(name, ours, theirs, peak_gflops) for name, (ours, theirs) in groups.items()]


def _row(name: str, ours: list[Layer], theirs: list[Layer], peak_gflops: float | None) -> LayerRow:
    members = ours or theirs
    slowest = max(members, key=lambda layer: layer.time_ms)
    precision = " → ".join(
        dict.fromkeys(
            max(side, key=lambda x: x.time_ms).precision for side in (ours, theirs) if side
        )
    )
    time_ms, other_ms = (sum(x.time_ms for x in side) if side else None for side in (ours, theirs))
    counted = [layer for layer in ours if layer.gflop]
    most_gflop = (peak_gflops or 0) * total_ms(counted) / 1000
    share = sum(layer.gflop or 0 for layer in counted) / most_gflop if most_gflop else None
    is_notable = sum(layer.share for layer in counted) >= _NOTABLE_TIME_SHARE
    return LayerRow(
        name, slowest.type, slowest.shape, slowest.kernel, precision, len(members),
        time_ms, other_ms, share, is_notable and share is not None and share < _SLOW_PEAK_SHARE,
    )  # fmt: skip


def matching(layers: Sequence[Layer], search: str) -> list[Layer]:
    """Returns the layers that have every word in their name, type, shape, kernel or precision."""
    words = search.lower().replace("×", "x").split()

    def text(x: Layer) -> str:
        return f"{x.name} {x.type} {x.shape} {x.kernel} {x.precision}".lower().replace("×", "x")

    return [layer for layer in layers if all(word in text(layer) for word in words)]


def total_ms(layers: Sequence[Layer]) -> float:
    return sum(layer.time_ms for layer in layers)


def layers_sentence(layers: Sequence[Layer]) -> str:
    return f"{count(len(layers), 'layer')} in {duration(total_ms(layers))}."


def type_rows(layers: Sequence[Layer]) -> list[list[str]]:
    rows = sorted(layer_rows(layers, by_type=True), key=lambda row: -(row.time_ms or 0))
    whole_ms = total_ms(layers) or 1.0
    return [
        [printable(row.name), str(row.layers), table_duration(row.time_ms),
         percent((row.time_ms or 0) / whole_ms)]
        for row in rows[:_MOST_TYPES]
    ]  # fmt: skip
