"""Runs one model with one set of settings: `ovdiag run`, and the Live tab."""

from ovdiag.features.feature import Feature
from ovdiag.features.run import view
from ovdiag.features.run.request import RunRequest

FEATURE = Feature(
    "run",
    "run a model and report its fps, latency and memory",
    RunRequest,
    view.view,
    streams_calls=True,
)
