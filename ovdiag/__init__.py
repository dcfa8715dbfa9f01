"""Find out why OpenVINO inference is slow or eats memory.

Only the names in `__all__`, the command line and the report format are public.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ovdiag.errors import OvdiagError

if TYPE_CHECKING:
    from ovdiag.api import capacity, compare, diagnose, optimize, run, trace
    from ovdiag.records.report import Report

__all__ = [
    "OvdiagError",
    "Report",
    "capacity",
    "compare",
    "diagnose",
    "load_report",
    "optimize",
    "run",
    "trace",
]


def __getattr__(name: str) -> Any:
    """Imports the API late, so that an engine needs only numpy and OpenVINO."""
    if name not in __all__:
        raise AttributeError(f"module 'ovdiag' has no attribute '{name}'")
    return getattr(importlib.import_module("ovdiag.api"), name)
