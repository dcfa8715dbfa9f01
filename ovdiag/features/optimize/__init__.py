"""Adds INT8 and smaller inputs to the changes, and saves a model: `ovdiag optimize`."""

from ovdiag.features.feature import Feature
from ovdiag.features.optimize import view
from ovdiag.features.optimize.request import OptimizeRequest

FEATURE = Feature(
    "optimize",
    "measure what would make a model faster: INT8, a smaller input, other settings",
    OptimizeRequest,
    view.view,
)
