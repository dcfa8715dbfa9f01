"""A model's work, and how near it comes to what its device can do."""

from dataclasses import dataclass

COMPUTE, MEMORY, OVERHEAD = "compute", "memory", "overhead"
INT8 = "INT8"


@dataclass(frozen=True)
class Work:
    """Of one call. A multiplication and its addition are two operations."""

    gflop: float
    # Each weight once, and each tensor that is not fused away, written once and read once.
    traffic_bytes: int
    # The weights and the largest tensor: what would have to fit in a cache.
    footprint_bytes: int
    # The types of the layers whose arithmetic is missing from `gflop`.
    uncounted: tuple[str, ...] = ()
    # The part of the traffic that a batch shares among its frames.
    weight_bytes: int = 0


@dataclass(frozen=True)
class Peak:
    gflops: float
    bytes_per_s: float


@dataclass(frozen=True)
class Headroom:
    """`gflop` is the work of one call. `gflops` is work done in a second."""

    gflop: float
    gflops: float
    peak_gflops: float
    share: float
    # None where the figures cannot tell.
    bound: str | None
    memory_share: float | None = None
    precision: str | None = None
    uncounted: tuple[str, ...] = ()
