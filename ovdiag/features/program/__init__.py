"""Looks inside the user's own program: `ovdiag trace` and `ovdiag watch`."""

from ovdiag.features.feature import Feature
from ovdiag.features.program import view
from ovdiag.features.program.request import TraceRequest, WatchRequest

TRACE = Feature(
    "trace",
    "start a program and see inside it: where does its time go, and why?",
    TraceRequest,
    view.view,
    has_findings=True,
    is_beside_program=True,
)
WATCH = Feature(
    "watch",
    "look into a running program: where does its time go, and does it leak?",
    WatchRequest,
    has_findings=True,
    is_beside_program=True,
)
