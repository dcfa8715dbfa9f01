"""What sets a process's speed, apart from the hardware's names. None is not known."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Conditions:
    # The logical cores that it may use, and the efficient ones among them on a CPU of two kinds.
    allowed_cores: int | None = None
    efficient_cores: int | None = None
    # 0 when there is no quota.
    quota_cores: float | None = None
    governor: str | None = None
    energy_preference: str | None = None
    most_mhz: int | None = None
    has_turbo: bool | None = None
    # The CPU package's lasting limit.
    power_limit_w: float | None = None
    # The first Intel GPU's.
    gpu_most_mhz: int | None = None
    microcode: str | None = None
    bios: str | None = None
    # Those of `settings.variables` that are set. None where they could not be read.
    variables: dict[str, str] | None = None
    # Only where reports stand side by side, and a diagnosis has measured it.
    memory_bytes_per_s: float | None = None
