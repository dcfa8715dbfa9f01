"""Names the cause of slowness or memory use, and proves its fix: `ovdiag diagnose`."""

from ovdiag.features.diagnose import view
from ovdiag.features.diagnose.request import DiagnoseRequest
from ovdiag.features.feature import Feature

FEATURE = Feature(
    "diagnose",
    "name the cause of slowness or memory use, prove it, and give the fix",
    DiagnoseRequest,
    view.view,
    has_findings=True,
)
