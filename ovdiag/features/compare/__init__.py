"""Sets two runs against each other: `ovdiag compare`, and saved reports side by side."""

from ovdiag.features.compare import view
from ovdiag.features.compare.request import CompareRequest
from ovdiag.features.feature import Feature

FEATURE = Feature(
    "compare", "set two sets of settings against each other", CompareRequest, view.view
)
