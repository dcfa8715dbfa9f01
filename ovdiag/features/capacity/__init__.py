"""Finds how many cameras a box can take: `ovdiag capacity`, and the Cameras tab."""

from ovdiag.features.capacity import view
from ovdiag.features.capacity.request import CapacityRequest
from ovdiag.features.feature import Feature

FEATURE = Feature(
    "capacity",
    "find how many cameras this box can take; --source may be repeated",
    CapacityRequest,
    view.view,
)
