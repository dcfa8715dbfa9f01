"""What follows from a device's kind."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    # It has host and device tensors, and a frame may have to be moved to it.
    own_memory: bool = False
    # A driver compiles for it, and may keep a cache of its own.
    driver_cache: bool = True
    # Its work goes through a queue, which the CPU waits for and which can hang.
    queue: bool = False
    # It takes only fixed shapes, and computes in f16 at best.
    fixed_f16: bool = False


_TRAITS = {
    "CPU": Traits(driver_cache=False),
    "GPU": Traits(own_memory=True, queue=True),
    "NPU": Traits(own_memory=True, fixed_f16=True),
}


def device_kind(device: str | None) -> str:
    """`GPU.1` is a GPU, `AUTO:GPU,CPU` is AUTO, and AUTO's stand-in `(CPU)` is a CPU."""
    return (device or "").strip("()").partition(":")[0].partition(".")[0]


def is_same_device(one: str | None, other: str | None) -> bool:
    """OpenVINO calls its first GPU either GPU or GPU.0."""
    return (one or "").removesuffix(".0") == (other or "").removesuffix(".0")


def traits(device: str | None) -> Traits:
    return _TRAITS.get(device_kind(device), Traits())
