"""Says why a GPU is missing or held back: `ovdiag doctor`, and the This box tab."""

from ovdiag.features.doctor import view
from ovdiag.features.doctor.request import DoctorRequest
from ovdiag.features.feature import Feature

FEATURE = Feature(
    "doctor",
    "say why the GPU is missing or held back; needs no model or root",
    DoctorRequest,
    view.view,
    has_findings=True,
)
