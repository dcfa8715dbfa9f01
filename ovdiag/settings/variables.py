"""The environment variables that bear on speed. No other is ever recorded, so no secret is."""

import re
from collections.abc import Mapping

from ovdiag.errors import BadInputError

INSTRUCTION_LIMITS = ("ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA", "OV_CPU_MAX_ISA")
OF_THE_GPU = (
    "NEOReadDebugKeys", "OverrideGpuAddressSpace", "EnableDirectSubmission", "NEO_CACHE_PERSISTENT",
    "ZE_AFFINITY_MASK", "ZE_FLAT_DEVICE_HIERARCHY", "OV_GPU_RUNTIME", "LIBVA_DRIVER_NAME",
)  # fmt: skip
# OpenVINO's own threads ignore these. The libraries beside it in a program do not.
OF_A_PROGRAM = (
    "OMP_NUM_THREADS", "OMP_WAIT_POLICY", "OMP_PROC_BIND", "GOMP_SPINCOUNT", "KMP_BLOCKTIME",
    "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS",
)  # fmt: skip
NAMES = (
    *INSTRUCTION_LIMITS, "ONEDNN_CPU_ISA_HINTS", "ONEDNN_DEFAULT_FPMATH_MODE", "ONEDNN_VERBOSE",
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY", "OV_CPU_LEGACY_ATTN", "OPENVINO_LOG_LEVEL",
    "MALLOC_ARENA_MAX", "MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_",
    *OF_THE_GPU, *OF_A_PROGRAM,
)  # fmt: skip
_PLAIN = re.compile(r"[\w.,+-]{0,40}", re.ASCII)


def recorded(environment: Mapping[str, str]) -> dict[str, str]:
    """Returns those that are set. An odd value is left out, since it may be anything."""
    values = {name: environment[name] for name in NAMES if environment.get(name)}
    return {name: value if _PLAIN.fullmatch(value) else "…" for name, value in values.items()}


def parse_variable(text: str) -> tuple[str, str]:
    """An empty value takes the variable away."""
    name, has_value, value = (part.strip() for part in text.partition("="))
    if not (has_value and _PLAIN.fullmatch(value)):
        raise BadInputError(f"'{text}' is not NAME=VALUE with a plain word or number.")
    if name not in NAMES:
        raise BadInputError(f"{name} is not among those that bear on speed: {', '.join(NAMES)}.")
    return name, value
